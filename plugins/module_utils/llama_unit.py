# SPDX-License-Identifier: GPL-3.0-or-later
"""A llama-server's systemd unit, in the flags that its build understands."""

from __future__ import annotations

import grp
import re
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from . import service_unit
from .cann import ENVIRONMENT_FILE
from .errors import ProvisionError
from .files import MANAGED, read_pairs
from .hdk import INSTALL_RECORD, SHARED_NODES

USER = "npuops-llama"
KEY_FOLDER = Path("/etc/npuops/llama.cpp")
SLICE = "npuops-llama.slice"
UNIT_PATTERN = "npuops-llama-*.service"
_BOARD_GROUPS = ("HwBaseUser", "HwDmUser")  # Huawei's guides for the 310B put a service's account in these too.
_OLD_MEMORY_CGROUP = Path("/sys/fs/cgroup/memory")
# Newer builds have --load-mode in the place of the older flags.
_LOADING = {
    "map": ([], []),
    "copy": (["--load-mode", "none"], ["--no-mmap"]),
    "lock": (["--load-mode", "mlock"], ["--no-mmap", "--mlock"]),
}


def unit_name(service: str) -> str:
    return UNIT_PATTERN.replace("*", service)


def command(
    service: Mapping[str, Any], program: Path, key_file: Path | None, known: Mapping[str, str] | None
) -> list[str]:
    """`known` has the build's flags; None, in check mode, for a build that is still to be made."""
    newer, older = _LOADING[service["loading"]]
    optional = service["optional_flags"].items()
    arguments = [
        *(word for flag, values in optional if known is None or flag in known for word in (flag, *values)),
        *(newer if known is None or "--load-mode" in known else older),
        *(["--api-key-file", str(key_file)] if key_file else []),
        *service["arguments"],
    ]
    arguments = list(_with_switch_values(arguments, known or {}))
    flags = (word.replace("_", "-") for word in arguments if re.fullmatch(r"--?[A-Za-z][\w-]*", word))
    if known is not None and (unknown := [flag for flag in flags if flag not in known]):
        raise ProvisionError(
            f"The service {service['name']} has {', '.join(unknown)}, which this build of llama-server does not take.",
            f"`{program} --help` lists its flags. Running services were not touched.",
        )
    return [str(program), *arguments]


def _with_switch_values(arguments: list[str], known: Mapping[str, str]) -> Iterator[str]:
    """YAML reads `flash-attn: on` as true, which gives a bare flag, but this flag wants the word."""
    switches = {flag for flag, placeholder in known.items() if "on|off" in placeholder}
    for word, following in zip(arguments, [*arguments[1:], "--"]):
        if word in switches and following.startswith("--"):
            yield from (word, "on")
        elif word.startswith("--no-") and word not in known and word.replace("no-", "", 1) in switches:
            yield from (word.replace("no-", "", 1), "off")
        else:
            yield word


def render_slice(memory_percent: int) -> str:
    return f"# {MANAGED}\n[Unit]\nDescription=All llama.cpp services\n\n[Slice]\nMemoryMax={memory_percent}%\n"


def variables(service: Mapping[str, Any]) -> dict[str, str]:
    return {"HOME": f"/var/lib/{USER}", **service["environment"]}


def confinement(service: Mapping[str, Any]) -> list[str]:
    """Who it runs as, and its limits. A model that outgrows its limit takes down the service, and not the host."""
    settings = [f"User={USER}", f"StateDirectory={USER}", "NoNewPrivileges=yes", "ProtectSystem=full"]
    settings += [f"Slice={SLICE}", "MemorySwapMax=0", f"OOMScoreAdjust={1000 if service['on_board'] else 500}"]
    if service["memory_limit"]:
        settings.append(f"MemoryMax={service['memory_limit']}")
    if service["loading"] == "lock":
        settings.append("LimitMEMLOCK=infinity")
    if service["uses_cann"]:
        settings.append(f"EnvironmentFile={ENVIRONMENT_FILE}")
        # A CANN build opens every card that it can, whatever --device says.
        settings.append(f"SupplementaryGroups={_device_groups(service)}" if service["cards"] else "PrivateDevices=yes")
    return settings


def _device_groups(service: Mapping[str, Any]) -> str:
    existing = {group.gr_name for group in grp.getgrall()} if service["on_board"] else set()
    more = (name for name in _BOARD_GROUPS if name in existing)
    return " ".join([read_pairs(INSTALL_RECORD).get("UserGroup", "HwHiAiUser"), *more])


def render(service: Mapping[str, Any], argv: list[str], stamp: str) -> str:
    # Inspection reads these from the process, which knows them even when its unit has been deleted.
    own = {"NPUOPS_CARDS": ",".join(map(str, service["cards"])), "NPUOPS_PORT": service["port"], "NPUOPS_STAMP": stamp}
    return service_unit.render(
        set_by=f"llama_cpp_services.{service['name']}",
        unit=[
            f"Description=llama.cpp service {service['name']}",
            "After=network.target local-fs.target remote-fs.target",
            "StartLimitIntervalSec=0",
        ],
        service=[
            "Type=exec",
            *confinement(service),
            *service_unit.environment({**variables(service), **own}),
            *_wait_for_nodes(service),
            *_keep_out_of_swap(service),
            service_unit.exec_start(argv),
            *service_unit.ALWAYS_RESTART,
        ],
    )


def _wait_for_nodes(service: Mapping[str, Any]) -> list[str]:
    if not service["nodes"]:
        return []
    shared = SHARED_NODES[:1] if service["on_board"] else SHARED_NODES  # A board has only the manager.
    return [
        "# Nodes can appear minutes after boot, and chips are counted from the lowest. Until then, this is retried.",
        f"ExecStartPre=/usr/bin/env ls {' '.join([*(f'/dev/davinci{node}' for node in service['nodes']), *shared])}",
    ]


def _keep_out_of_swap(service: Mapping[str, Any]) -> list[str]:
    if not (service["on_board"] and _OLD_MEMORY_CGROUP.is_dir()):
        return []
    return [
        "# MemorySwapMax has no effect under cgroup v1.",
        f'ExecStartPre=-+/bin/sh -c "echo 0 >{_OLD_MEMORY_CGROUP}/npuops.slice/{SLICE}/%n/memory.swappiness"',
    ]
