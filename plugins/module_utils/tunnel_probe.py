# SPDX-License-Identifier: GPL-3.0-or-later
"""Asks a running cloudflared how it is, whoever started it. Part of the detached switch, so it needs no Ansible."""

from __future__ import annotations

import re
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

from . import tcp_table
from .command import run, tail
from .files import read_text
from .local_http import get
from .parsing import last_number, parse_json

REJECTED, UNREACHABLE, CRASHING = "rejected", "unreachable", "crashing"
# cloudflared's own words, in supervisor/ and edgediscovery/. Over QUIC, it does not log why the edge said no.
_REJECTION = re.compile(r"Register tunnel error|Unauthorized|control stream encountered a failure")
_NO_ROUTE = re.compile(r"Could not lookup srv|[Ff]ailed to dial|Unable to establish connection|DialContext error")


def main_pid(unit: str) -> int:
    """0 when the unit has no process."""
    shown = run(["systemctl", "show", "--property=MainPID", "--value", "--", unit]).stdout
    return last_number(shown) or 0


def arguments(pid: int) -> list[str]:
    """Empty once the process has ended. They may hold a token."""
    with suppress(OSError):
        return (read_text(f"/proc/{pid}/cmdline") or "").split("\0")[:-1]
    return []


def connections(pid: int) -> int:
    """How many connections to the edge are up."""
    return int(_ask(pid, "/ready").get("readyConnections", 0))


def rules(pid: int) -> tuple[list[dict[str, str]], bool]:
    """The ingress rules in force, and whether they came from the dashboard."""
    answer = _ask(pid, "/config")
    ingress = answer.get("config", {}).get("ingress") or []
    found = [{key: str(rule.get(key) or "") for key in ("hostname", "path", "service")} for rule in ingress]
    return found, answer.get("version", -1) >= 0


def trouble(unit: str, since: float) -> tuple[str, str]:
    """Why a unit has no connection, and the end of its log."""
    argv = ["journalctl", "--no-pager", "--output=cat", "--lines=200", f"--since=@{since:.3f}", f"--unit={unit}"]
    log = run(argv).stdout
    return classify(log, has_died=bool(re.search(r"Main process exited|Failed with result", log))), tail(log, 12)


def classify(log: str, *, has_died: bool) -> str:
    """With no route to the edge cloudflared may exit, or may dial in silence."""
    for line in reversed(log.splitlines()):
        if _REJECTION.search(line):
            return REJECTED
        if _NO_ROUTE.search(line):
            return UNREACHABLE
    return CRASHING if has_died else UNREACHABLE


def _ask(pid: int, path: str) -> dict[str, Any]:
    """Only the process's own ports are asked, so another program on the metrics port cannot speak for it."""
    for address, port in _listeners(pid):
        with suppress(ValueError):
            if isinstance(answer := parse_json(get(address, port, path)[1]), dict):
                return answer
    return {}


def _listeners(pid: int) -> Iterator[tuple[str, int]]:
    sockets = set()
    with suppress(OSError):
        for descriptor in Path(f"/proc/{pid}/fd").iterdir():
            with suppress(OSError):
                sockets.add(descriptor.readlink().name)
    for table in ("tcp", "tcp6"):
        for address, port, link in tcp_table.listeners(read_text(f"/proc/net/{table}") or ""):
            if link in sockets:
                yield "localhost" if address.is_unspecified else str(address), port
