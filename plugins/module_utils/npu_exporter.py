# SPDX-License-Identifier: GPL-3.0-or-later
"""npu-exporter: its program, its unit, and the proof that it reports on the chips."""

from __future__ import annotations

import re
import shutil
from pathlib import Path
from typing import TypedDict

from . import archives, service_unit, systemd
from .changes import Changes
from .command import run, tail
from .endpoint import local_address
from .errors import ProvisionError
from .files import read_pairs, read_text, replacing
from .hdk import INSTALL_RECORD, SHARED_NODES, folder
from .local_http import get
from .polling import poll

UNIT = "npuops-npu-exporter.service"
USER = "npuops-exporter"
PROGRAM = "npu-exporter"
PROGRAMS = Path("/opt/npuops/npu-exporter")
LOGS = Path("/var/log/npuops-exporter")

_COMMAND = re.compile(rf"^ExecStart=\S+/([^/\s]+)/{PROGRAM} -ip=(\S+) -port=(\d{{1,5}})\b", re.MULTILINE)
_CHIP = re.compile(r'^npu_chip_info_\w+\{(?:.*,)?id="(\d+)"', re.MULTILINE)


class Setup(TypedDict):
    version: str
    listen: str
    port: int


def program(version: str) -> Path:
    return PROGRAMS / version / PROGRAM


def unit_file() -> Path:
    return systemd.UNIT_FOLDER / UNIT


def unit_text(setup: Setup) -> str:
    driver, group = folder("driver"), read_pairs(INSTALL_RECORD).get("UserGroup", "HwHiAiUser")
    address = f"-ip={setup['listen']} -port={setup['port']}"
    logging = f"-logLevel=1 -maxBackups=2 -logFile={LOGS}/npu-exporter.log"
    return service_unit.render(
        set_by="the npu_exporter_ variables",
        unit=["Description=Prometheus metrics of the Ascend NPUs", "After=network.target", "StartLimitIntervalSec=0"],
        service=[
            "Type=exec",
            "# Nodes can appear minutes after boot. Until then, this is retried. "
            "It names no card, so a lost one does not stop it.",
            f"ExecStartPre=/usr/bin/env ls {SHARED_NODES[0]}",
            f"ExecStart={program(setup['version'])} {address} {logging}",
            "# It exits with 0 when it finds no chip.",
            *service_unit.ALWAYS_RESTART,
            f"Environment=LD_LIBRARY_PATH={driver}/lib64/driver:{driver}/lib64/common:/usr/local/dcmi",
            f"User={USER}",
            f"SupplementaryGroups={group}",
            f"LogsDirectory={LOGS.name}",
            "LogsDirectoryMode=0750",
            *service_unit.sandbox(uses_driver=True),
        ],
    )


def installed() -> Setup | None:
    found = _COMMAND.search(read_text(unit_file()) or "")
    return {"version": found[1], "listen": found[2], "port": int(found[3])} if found else None


def is_program(name: str) -> bool:
    """Of an entry in the vendor's zip."""
    return name.rpartition("/")[2] == PROGRAM


def unpack(archive: Path, version: str) -> None:
    try:
        for entry in archives.entries(archive, is_program):
            with entry.open() as content, replacing(program(version), 0o755) as stream:
                shutil.copyfileobj(content, stream)
            return
    except archives.DAMAGE as error:
        raise ProvisionError(f"{archive} is damaged: {error}.", "Download it again.") from None
    raise ProvisionError(f"{archive} holds no {PROGRAM}.", "Use the vendor's zip as it was downloaded.")


def delete_programs(changes: Changes, keep: str | None) -> None:
    for version in sorted(PROGRAMS.glob("*")):
        if version.name != keep and changes.do(f"delete {version}"):
            shutil.rmtree(version)


def chips_reported(setup: Setup) -> int:
    """0 too when it does not answer."""
    return len(set(_CHIP.findall(get(local_address(setup["listen"]), setup["port"], "/metrics")[1].decode("latin-1"))))


def prove(setup: Setup, timeout: float) -> int:
    """How many chips it reports on. Its metrics are empty until it has made its first round."""
    if chips := poll(lambda: chips_reported(setup), timeout, pause=0.5):
        return chips
    log = run(["journalctl", "--no-pager", "--output=cat", "--lines=15", f"--unit={UNIT}"]).stdout
    raise ProvisionError(
        f"npu-exporter reports on no chip after {timeout:.0f} s:\n{tail(log)}\n",
        f"Check that `npu-smi info` works, and that this version suits the driver. Its own log is in {LOGS}.",
    )
