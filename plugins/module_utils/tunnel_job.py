# SPDX-License-Identifier: GPL-3.0-or-later
"""The detached program that carries out a switch with systemd, and the files through which it is followed."""

from __future__ import annotations

import json
import os
import signal
import subprocess
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import asdict, dataclass
from pathlib import Path

from . import tunnel_probe as probe
from .command import check, run
from .files import read_text, replacing, write_text
from .polling import poll
from .tunnel_switch import switch

FOLDER = Path("/run/npuops/tunnel")
ORDER, AWAITING, CONFIRMED, OUTCOME = (FOLDER / name for name in ("order", "awaiting", "confirmed", "outcome"))
UNIT_FOLDER, TRIAL_FOLDER = Path("/etc/systemd/system"), Path("/run/systemd/system")
REPLACED = Path("/var/lib/npuops/cloudflared/replaced")
PATIENCE = 30  # Seconds for a tunnel that is rejected or crashes, and for one whose fate decides nothing.
_STOP_SECONDS = 35  # cloudflared's own grace period is 30.


@dataclass(frozen=True)
class Order:
    unit: str
    unit_text: str
    trial: str
    trial_text: str
    old_units: list[str]  # Those that run now.
    old_processes: list[int]  # Started by hand.
    retired_units: list[str]  # Other people's, which must not start again.
    has_old: bool
    allow_unproven: bool
    may_go_forward: bool
    ready_timeout: int
    confirm_timeout: int


class HandStarted:
    """A process, with what it takes to start it again as it was."""

    def __init__(self, pid: int) -> None:
        proc = Path(f"/proc/{pid}")
        self.pid, self._argv, self._owner = pid, probe.arguments(pid), proc.stat()
        self._program, self._folder = (proc / "exe").readlink(), (proc / "cwd").readlink()
        if not self._program.exists():  # An upgrade has replaced it since.
            self._program = REPLACED / "cloudflared"
            with replacing(self._program, 0o755) as copy:
                copy.write((proc / "exe").read_bytes())
        pairs = (entry.partition("=") for entry in (read_text(proc / "environ") or "").split("\0"))
        self._environment = {name: value for name, _, value in pairs if name}

    def stop(self) -> None:
        for number in (signal.SIGTERM, signal.SIGKILL):
            if not self._has_ended():
                with suppress(ProcessLookupError):
                    os.kill(self.pid, number)
                _wait(self._has_ended, _STOP_SECONDS)

    def restart(self) -> None:
        if self._has_ended():
            with suppress(OSError):  # It then counts as not ready.
                self.pid = subprocess.Popen(
                    self._argv,
                    executable=self._program,
                    cwd=self._folder if self._folder.is_dir() else "/",
                    env=self._environment,
                    user=self._owner.st_uid,
                    group=self._owner.st_gid,
                    extra_groups=[],
                    stdin=subprocess.DEVNULL,
                    stdout=subprocess.DEVNULL,
                    stderr=subprocess.DEVNULL,
                    start_new_session=True,
                ).pid

    def _has_ended(self) -> bool:
        return probe.arguments(self.pid) != self._argv


class SystemdTunnels:
    def __init__(self, order: Order) -> None:
        self._order = order
        self._processes = []
        for pid in order.old_processes:
            with suppress(FileNotFoundError, ProcessLookupError):
                self._processes.append(HandStarted(pid))

    def start_trial(self) -> tuple[str, str] | None:
        write_text(TRIAL_FOLDER / self._order.trial, self._order.trial_text)
        check(["systemctl", "daemon-reload"])
        return start_and_wait(self._order.trial, self._order.ready_timeout)

    def stop_trial(self) -> None:
        _remove_trial(self._order.trial)

    def trial_is_ready(self) -> bool:
        return _is_ready(self._order.trial)

    def old_is_ready(self) -> bool:
        pids = [*map(probe.main_pid, self._order.old_units), *(process.pid for process in self._processes)]
        return any(map(probe.connections, pids))

    def stop_old(self) -> None:
        if self._order.old_units:
            check(["systemctl", "stop", "--", *self._order.old_units], timeout=600)
        for process in self._processes:
            process.stop()

    def restore_old(self) -> bool:
        if self._order.old_units:
            run(["systemctl", "start", "--no-block", "--", *self._order.old_units])
        for process in self._processes:
            process.restart()
        return _wait(self.old_is_ready, self._order.ready_timeout)

    def controller_confirms(self) -> bool:
        AWAITING.touch()
        try:
            return _wait(CONFIRMED.exists, self._order.confirm_timeout)
        finally:
            AWAITING.unlink()

    def commit(self) -> tuple[str, str] | None:
        order = self._order
        if (UNIT_FOLDER / order.unit).is_symlink():  # Masked.
            (UNIT_FOLDER / order.unit).unlink()
        write_text(UNIT_FOLDER / order.unit, order.unit_text, 0o644)
        check(["systemctl", "enable", "--", order.unit])
        os.sync()  # The new tunnel must be sure to boot before the old one is disabled.
        for unit in order.retired_units:
            _retire(unit)
        for unit in order.old_units:
            _remove_trial(unit)
        check(["systemctl", "daemon-reload"])
        return start_and_wait(order.unit, order.ready_timeout if order.has_old else min(order.ready_timeout, PATIENCE))


def start_and_wait(unit: str, seconds: float) -> tuple[str, str] | None:
    """The trouble and the log, unless the unit becomes ready."""
    since = time.time()
    run(["systemctl", "start", "--", unit])
    while not _wait(lambda: _is_ready(unit), min(seconds, PATIENCE)):
        failure = probe.trouble(unit, since)
        # Where UDP is blocked, the protocol auto takes up to four minutes to fall back.
        if failure[0] != probe.UNREACHABLE or time.time() - since >= seconds:
            return failure
    return None


def main() -> None:
    order = Order(**json.loads(ORDER.read_text()))
    terms = {name: getattr(order, name) for name in ("has_old", "allow_unproven", "may_go_forward")}
    outcome = switch(SystemdTunnels(order), **terms)
    write_text(OUTCOME, json.dumps(asdict(outcome)))


def _is_ready(unit: str) -> bool:
    return probe.connections(probe.main_pid(unit)) > 0


def _remove_trial(unit: str) -> None:
    if unit.startswith("npuops-") and (TRIAL_FOLDER / unit).exists():
        check(["systemctl", "stop", "--", unit])
        (TRIAL_FOLDER / unit).unlink()
        check(["systemctl", "daemon-reload"])


def _retire(unit: str) -> None:
    """Its file is kept where only root can read it, since it may hold the token."""
    run(["systemctl", "disable", "--now", "--", unit])
    path = UNIT_FOLDER / unit
    if (text := read_text(path)) and not path.is_symlink():
        write_text(REPLACED / unit, text, 0o600)
        path.unlink()


def _wait(condition: Callable[[], bool], seconds: float) -> bool:
    return bool(poll(condition, seconds, pause=0.25))
