# SPDX-License-Identifier: GPL-3.0-or-later
"""The host's processes, from /proc alone, so that neither npu-smi nor Docker has to answer."""

from __future__ import annotations

import os
import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from .. import tcp_table
from ..parsing import last_number
from ..redaction import printable

PROC = Path("/proc")
_PARENT, _START_TICKS = 1, 19  # Among the fields of `stat` that follow the name.


@dataclass(frozen=True)
class Process:
    """It may end at any moment, and then has no name, command or files."""

    pid: int

    @cached_property
    def name(self) -> str:
        return printable(self._read("comm").rstrip("\n"))

    @cached_property
    def argv(self) -> list[str]:
        return self._read("cmdline").rstrip("\0").split("\0")

    @cached_property
    def environment(self) -> dict[str, str]:
        return dict(each.partition("=")[::2] for each in self._read("environ").split("\0") if each)

    @property
    def parent(self) -> int:
        return self._stat(_PARENT)

    @property
    def seconds(self) -> int:
        """Since it started."""
        uptime = float((PROC / "uptime").read_text().split()[0])
        return int(uptime - self._stat(_START_TICKS) / os.sysconf("SC_CLK_TCK"))

    @cached_property
    def container_id(self) -> str | None:
        ids = re.findall(r"\b[0-9a-f]{64}\b", self._cgroup)
        return ids[-1] if ids else None

    @property
    def unit(self) -> str | None:
        found = re.search(r"/([^/]+\.service)$", self._cgroup)
        return found[1] if found else None

    @property
    def is_own(self) -> bool:
        """In one of the collection's units."""
        return (self.unit or "").startswith("npuops-")

    @property
    def files(self) -> set[Path]:
        """Those that it has open or mapped."""
        return set(map(Path, [*self._open_files, *re.findall(r" (/.*)$", self._read("maps"), re.MULTILINE)]))

    @property
    def has_host_root(self) -> bool:
        with suppress(OSError):
            return self.path("/").samefile("/")
        return False

    @property
    def has_node_open(self) -> bool:
        """Be it only the manager's."""
        return any(target.startswith("/dev/davinci") for target in self._open_files)

    @property
    def cards(self) -> list[int]:
        """The N of each /dev/davinciN that it has open."""
        nodes = (re.fullmatch(r"/dev/davinci(\d+)", target) for target in self._open_files)
        return sorted({int(node[1]) for node in nodes if node})

    @property
    def has_host_network(self) -> bool:
        return _link(PROC / str(self.pid) / "ns/net") == _link(PROC / "self/ns/net")

    @property
    def listening(self) -> dict[int, str]:
        """The addresses of its own listening sockets, by port."""
        sockets = (each for table in ("net/tcp6", "net/tcp") for each in tcp_table.listeners(self._read(table)))
        return {each.port: str(each.address) for each in sockets if each.link in self._open_files}

    def lineage(self) -> Iterator[Process]:
        """Itself, then its parent, and so on."""
        process = self
        while process.pid:
            yield process
            process = Process(process.parent)

    def path(self, name: str) -> Path:
        """A file as the process sees it."""
        return PROC / str(self.pid) / ("root" if name.startswith("/") else "cwd") / name.lstrip("/")

    @cached_property
    def _open_files(self) -> set[str]:
        with suppress(OSError):
            return {_link(descriptor) for descriptor in (PROC / str(self.pid) / "fd").iterdir()}
        return set()

    @cached_property
    def _cgroup(self) -> str:
        """Its place in systemd's tree, under either version of cgroups."""
        places: dict[str, str] = dict(re.findall(r"^\d+:([^:\n]*):(.*)", self._read("cgroup"), re.MULTILINE))
        return places.get("name=systemd") or places.get("", "")

    def _stat(self, field: int) -> int:
        fields = self._read("stat").rpartition(")")[2].split()
        return last_number("".join(fields[field : field + 1])) or 0

    def _read(self, name: str) -> str:
        try:
            return (PROC / str(self.pid) / name).read_bytes().decode("utf-8", "replace")
        except OSError:
            return ""


def running() -> list[Process]:
    return [Process(pid) for pid in sorted(int(path.name) for path in PROC.glob("[0-9]*"))]


def _link(path: Path) -> str:
    try:
        return str(path.readlink())
    except OSError:
        return ""
