# SPDX-License-Identifier: GPL-3.0-or-later
"""Drop-ins that keep the way into a host open when its memory is full."""

from __future__ import annotations

import re
from pathlib import Path

from . import systemd
from .changes import Changes
from .command import check, run
from .files import MANAGED, read_text

CGROUPS = Path("/sys/fs/cgroup")
LOGINS = "user.slice"
_DROP_IN = "10-npuops-memory.conf"  # Before those of `systemctl edit` and `set-property`, which therefore win.
# Without this, the kernel drops the pages of the programs themselves, and a login waits on the SD card for each.
_RESIDENT = "[Service]\nMemoryMin=32M\n"
_SSHD = """\
# No OOMScoreAdjust: sshd exempts its own listener, and would hand the unit's score to all that a login starts.
# A login that has no scope of its own is part of this unit, and its death must not stop the unit.
OOMPolicy=continue
"""
# A unit's MemoryMin counts only as far as its slice's. This covers the units here, and the tunnel.
_SYSTEM = "[Slice]\nMemoryMin=256M\n"


def sshd_unit() -> str | None:
    """Ubuntu's is ssh.service, and sshd.service an alias of it."""
    units = ("ssh.service", "sshd.service")
    return next((unit for unit in units if systemd.show(unit).get("LoadState") == "loaded"), None)


def protect(changes: Changes, sshd: str | None, login_percent: int | None) -> None:
    """systemd applies these to running units when it reloads, so nothing is restarted."""
    drop_ins = {"system.slice": _SYSTEM, "systemd-logind.service": _RESIDENT, "dbus.service": _RESIDENT}
    if sshd:
        drop_ins[sshd] = _RESIDENT + _SSHD
    if login_percent is not None:
        drop_ins[LOGINS] = f"[Slice]\nMemoryMax={login_percent}%\n"
    written = [changes.write(drop_in(unit), f"# {MANAGED}\n{text}", 0o644) for unit, text in drop_ins.items()]
    stale = run(["systemctl", "show", "--property=NeedDaemonReload", "--value", *drop_ins]).stdout.split()
    if (any(written) or "yes" in stale) and changes.do("reload systemd"):
        check(["systemctl", "daemon-reload"])


def has_controller() -> bool:
    return "memory" in (read_text(CGROUPS / "cgroup.controllers") or "").split() or (CGROUPS / "memory").is_dir()


def held_by_logins() -> int:
    """The bytes that the kernel could take from logins only by killing. Version 2 of cgroups first, then version 1."""
    text = read_text(CGROUPS / LOGINS / "memory.stat") or read_text(CGROUPS / "memory" / LOGINS / "memory.stat") or ""
    counts = {name: int(count) for name, count in re.findall(r"^(\w+) (\d{1,20})$", text, re.MULTILINE)}
    keys = ("anon", "shmem") if "anon" in counts else ("total_rss", "total_shmem")
    return sum(counts.get(key, 0) for key in keys)


def drop_in(unit: str) -> Path:
    return systemd.UNIT_FOLDER / f"{unit}.d" / _DROP_IN
