# SPDX-License-Identifier: GPL-3.0-or-later
"""The systemd units of an RDK's BPU services, and the shell file that finds their runtime."""

from __future__ import annotations

import shlex
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from . import service_unit
from .files import MANAGED

USER = "npuops-rdk"
UNIT_PATTERN = "npuops-rdk-*.service"
PERFORMANCE_UNIT = "npuops-bpu-performance.service"
SHELL_FILE = Path("/etc/npuops/rdk_llm.sh")
NODES = ("/dev/bpu", "/dev/bpu_core0", "/dev/ion", "/dev/ipcdrv", "/dev/dcore0_rpmsg_bpu")
_PERFORMANCE_REGISTERS = ("0x2b047000", "0x2b047004")


def unit_name(service: str) -> str:
    return UNIT_PATTERN.replace("*", service)


def library_variables(runtime: str) -> dict[str, str]:
    """The server needs both: from LD_LIBRARY_PATH alone it builds a wrong path."""
    return {"LD_LIBRARY_PATH": f"{runtime}/lib", "LIBXLM_PATH": f"{runtime}/lib/libxlm.so"}


def render(service: Mapping[str, Any], runtime: str, groups: Sequence[str], stamp: str) -> str:
    variables = {
        "HOME": f"/var/lib/{USER}",
        "PYTHONUNBUFFERED": "1",
        **service["environment"],
        **library_variables(runtime),
        # Inspection reads these from the process, which knows them even when its unit has been deleted.
        "NPUOPS_PORT": service["port"],
        "NPUOPS_STAMP": stamp,
    }
    lend = f"-group root ! -perm -o=rw -exec chgrp {USER} {{}} + -exec chmod g+rw {{}} +"
    return service_unit.render(
        set_by=f"rdk_llm_services.{service['name']}",
        unit=[
            f"Description=BPU service {service['name']}",
            f"After=network.target local-fs.target remote-fs.target {PERFORMANCE_UNIT}",
            "StartLimitIntervalSec=0",
        ],
        service=[
            "Type=exec",
            f"User={USER}",
            *(f"SupplementaryGroups={group}" for group in groups),
            f"StateDirectory={USER}",
            f"WorkingDirectory=/var/lib/{USER}",
            # The data folder may be on /home.
            *service_unit.sandbox(uses_driver=True, ProtectHome="read-only", SystemCallArchitectures=None),
            "DevicePolicy=closed",
            *(f"DeviceAllow={node} rw" for node in NODES),
            f"MemoryMax={service['memory_limit']}",
            "MemorySwapMax=0",
            "OOMScoreAdjust=500",
            *service_unit.environment(variables),
            "# Fails, and is retried, until every node exists. One that only root may use goes to the service's group.",
            f"ExecStartPre=+/usr/bin/find {' '.join(NODES)} {lend}",
            service_unit.exec_start(service["command"]),
            *service_unit.ALWAYS_RESTART,
        ],
    )


def render_performance(devmem: Sequence[str]) -> str:
    writes = (f"ExecStart={' '.join(devmem)} {register} 32 0x99" for register in _PERFORMANCE_REGISTERS)
    return service_unit.render(
        set_by="rdk_llm_performance_mode",
        unit=["Description=Performance mode of the BPU, which a reboot clears"],
        service=["Type=oneshot", "RemainAfterExit=yes", *writes],
    )


def render_shell_file(runtime: str) -> str:
    """Not in profile.d, where the SDK's libraries would hide the system's from every other program."""
    variables = {name: shlex.quote(value) for name, value in library_variables(runtime).items()}
    lines = [
        f"# {MANAGED}. Source this file to use the LLM SDK's runtime in a shell.",
        f"export OELLM_RUNTIME={shlex.quote(runtime)}",
        f"export LD_LIBRARY_PATH={variables['LD_LIBRARY_PATH']}${{LD_LIBRARY_PATH:+:$LD_LIBRARY_PATH}}",
        f"export LIBXLM_PATH={variables['LIBXLM_PATH']}",
        'export PATH="$PATH:$OELLM_RUNTIME/example/oellm_run"',
    ]
    return "\n".join(lines) + "\n"
