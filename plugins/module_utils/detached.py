# SPDX-License-Identifier: GPL-3.0-or-later
"""Long jobs that go on when the SSH connection drops."""

from __future__ import annotations

import re
import shlex
from collections.abc import Sequence
from pathlib import Path

from . import systemd
from .command import SYSTEM_PATH, Result, check, run, with_newlines
from .errors import ProvisionError
from .files import read_end, read_text, write_text
from .limits import MAX_LOG_BYTES
from .parsing import last_number
from .polling import attempts

JOB_FOLDER = Path("/run/npuops/jobs")
LOG_FOLDER = Path("/var/log/npuops")
KILLED = 137
_COLOUR = re.compile(r"\x1b\[[0-9;]*m")


class Job:
    """One command at a time under a name, in a transient systemd unit."""

    def __init__(self, name: str, timeout: float) -> None:
        self.unit = f"npuops-job-{name}.service"
        self.log = LOG_FOLDER / f"{name}.log"
        self._script = JOB_FOLDER / f"{name}.sh"
        self._status = JOB_FOLDER / f"{name}.status"
        self._timeout = timeout

    @property
    def is_running(self) -> bool:
        return systemd.is_busy(self.unit)

    def wait(self, seconds: float) -> bool:
        """Whether the job is over, after at most this long."""
        return any(not self.is_running for _ in attempts(seconds, 0.1, slowing_to=2))

    def join(self) -> None:
        """Waits until the job is over. Call it before reading state that an earlier run's job may be changing."""
        if not self.wait(self._timeout):
            # Killing an installer, above all a firmware flash, does more harm than waiting.
            raise ProvisionError(
                f"{self.unit} has not finished after {self._timeout:.0f} s, and was left running.",
                f"Follow {self.log}. The next run waits for it again.",
            )

    def stop(self) -> None:
        if self.is_running:
            systemd.systemctl("stop", self.unit)

    def start(self, argv: Sequence[str], properties: Sequence[str] = ()) -> None:
        self.join()
        self._status.unlink(missing_ok=True)
        write_text(self.log, "")
        # A script, because systemd would expand $ and % in a command line.
        script = [
            f"export PATH={SYSTEM_PATH} HOME=/root LC_ALL=C",
            f"{shlex.join(argv)} >{self.log} 2>&1",
            f"echo $? >{self._status}",
        ]
        write_text(self._script, "\n".join(script) + "\n", 0o600)
        # A daemon that the last job started keeps its unit loaded and its name taken. It runs the same script.
        if systemd.show(self.unit).get("LoadState") == "loaded" and run(["systemctl", "start", self.unit]).ok:
            return
        # KillMode spares the daemons that an installer starts.
        settings = [f"--property={setting}" for setting in ("KillMode=process", *properties)]
        check(["systemd-run", "--quiet", "--collect", f"--unit={self.unit}", *settings, "/bin/sh", str(self._script)])

    def log_end(self) -> str:
        return _COLOUR.sub("", with_newlines(read_end(self.log, MAX_LOG_BYTES)))

    def result(self) -> Result:
        status = last_number(read_text(self._status) or "")
        return Result(KILLED if status is None else status, self.log_end())

    def run(self, argv: Sequence[str]) -> Result:
        self.start(argv)
        self.join()
        return self.result()
