# SPDX-License-Identifier: GPL-3.0-or-later
"""BPU services on an RDK: those that run, and making one run as planned."""

from __future__ import annotations

import hashlib
import shutil
import stat
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, TypedDict

from . import rdk_unit, systemd
from .changes import Changes
from .errors import ProvisionError
from .polling import attempts
from .rdk_unit import NODES, PERFORMANCE_UNIT, UNIT_PATTERN, USER, unit_name
from .way_back.record import mentions

FOLDER = "rdk_llm"  # In the data folder.
RUNTIME_PATTERN = "sdk-*"
SERVER_PROGRAM = "openai_server.py"
_NODE_WAIT = 120


class Running(TypedDict):
    name: str
    unit: str
    port: int
    stamp: str


def existing_services() -> set[str]:
    return systemd.names_matching(UNIT_PATTERN)


def running(name: str) -> Running | None:
    variables = systemd.process_variables(unit_name(name))
    if "NPUOPS_STAMP" not in variables:
        return None
    port, stamp = int(variables["NPUOPS_PORT"]), variables["NPUOPS_STAMP"]
    return {"name": name, "unit": unit_name(name), "port": port, "stamp": stamp}


def delete_other_runtimes(changes: Changes, runtime: Path) -> None:
    """But for one that is a service's way back."""
    for other in sorted(set(runtime.parent.glob(RUNTIME_PATTERN)) - {runtime}):
        if not mentions(other) and changes.do(f"delete {other}"):
            shutil.rmtree(other)


def wait_for_nodes() -> None:
    for _ in attempts(_NODE_WAIT):
        if not (missing := [node for node in NODES if not Path(node).exists()]):
            return
    raise ProvisionError(
        f"After {_NODE_WAIT} s the board still lacks {', '.join(missing)}.",
        "Look for the BPU's driver in `dmesg`. It comes with the vendor's image.",
    )


def node_groups() -> list[str]:
    """The groups to which the image gives the BPU. Root's is never joined."""
    nodes = (path for path in map(Path, NODES) if path.exists())
    closed = (path for path in nodes if not path.stat().st_mode & stat.S_IWOTH)
    return sorted({path.group() for path in closed} - {"root", USER})


def set_performance_mode(changes: Changes, devmem: Sequence[str]) -> None:
    """With no `devmem` the unit goes, and the registers stay as they are until the next boot."""
    path = systemd.UNIT_FOLDER / PERFORMANCE_UNIT
    if devmem:
        changes.write(path, rdk_unit.render_performance(devmem))
        systemd.enable(changes, PERFORMANCE_UNIT)
        systemd.start(changes, PERFORMANCE_UNIT)
    elif path.exists():
        systemd.remove(changes, PERFORMANCE_UNIT)


class Service:
    def __init__(
        self,
        changes: Changes,
        plan: Mapping[str, Any],
        runtime: str,
        groups: Sequence[str],
        replaced: Sequence[str] = (),
    ) -> None:
        self._changes = changes
        self._unit = plan["unit"]
        reads = [f"{runtime}/lib", *plan["reads"]]
        stamp = _stamp(rdk_unit.render(plan, runtime, groups, ""), reads)
        self.unit_text = rdk_unit.render(plan, runtime, groups, stamp)
        process = running(plan["name"])
        is_to_change = changes.check_mode and any(path in reads or str(Path(path).parent) in reads for path in replaced)
        self._is_current = process is not None and process["stamp"] == stamp and not is_to_change

    def configure(self) -> None:
        self._changes.write(systemd.UNIT_FOLDER / self._unit, self.unit_text)
        systemd.enable(self._changes, self._unit)

    def stop_if_outdated(self) -> None:
        if not self._is_current:
            systemd.stop(self._changes, self._unit)

    def start(self) -> None:
        if not self._is_current and self._changes.do(f"start {self._unit}"):
            systemd.systemctl("start", self._unit)


def _stamp(unit: str, reads: Sequence[str]) -> str:
    """Changes with anything that the server reads only at its start."""
    files = (file for path in map(Path, reads) for file in (path, *path.glob("*")) if file.is_file())
    times = sorted((str(file), file.stat().st_mtime_ns) for file in files)
    return hashlib.sha256(ascii([unit, times]).encode()).hexdigest()[:16]
