# SPDX-License-Identifier: GPL-3.0-or-later
"""The vendor's hccn_tool, which reads and sets a chip's RoCE port. It serves one caller at a time."""

from __future__ import annotations

import os
import re
import time

from . import hdk
from .command import TIMED_OUT, Result, run, tail, which
from .errors import ProvisionError

_PATTERNS = {
    "ip": r"ipaddr: *([\d.]+)\s+netmask: *([\d.]+)",
    "gateway": r"default gateway: *([\d.]+)",
    "netdetect": r"netdetect addr(?:ess)?: *([\d.]+)",
    "tls": r"tls switch\[([01])\]",
    "link": r"link status: *(\w+)",
    "net_health": r"net health status: *(\w[\w ]*\w)",
}
_UNSET = re.compile(r"no (ip|gateway) was preset")
_RECEIVED = re.compile(r"\d packets transmitted, (\d{1,9}) received")
_BUSY = "hccn_tool is busy"  # Monitors such as npu-exporter call it too.
_TRIES = 20
_PAUSE_SECONDS = 0.5


class Stuck(ProvisionError):
    """The tool hangs or stays busy, so further calls would each wait in vain."""


class HccnTool:
    def __init__(self, path: str, timeout: float = 30) -> None:
        self._path = path
        self._timeout = timeout

    @classmethod
    def find(cls, timeout: float = 30) -> HccnTool | None:
        own = hdk.folder("driver") / "tools/hccn_tool"
        path = str(own) if os.access(own, os.X_OK) else which("hccn_tool")
        return cls(path, timeout) if path else None

    def get(self, chip: int, subject: str) -> tuple[str, ...]:
        """The values in the answer. There are none for what was never set."""
        answer = self._call(chip, f"-{subject}", "-g")
        if found := re.search(_PATTERNS[subject], answer.output):
            return () if found[1] == "0.0.0.0" else found.groups()
        if _UNSET.search(answer.output):
            return ()
        raise _failure(chip, [f"-{subject}", "-g"], answer)

    def set(self, chip: int, subject: str, *words: str) -> None:
        arguments = [f"-{subject}", "-s", *words]
        if not (answer := self._call(chip, *arguments)).ok:
            raise _failure(chip, arguments, answer)

    def ping(self, chip: int, address: str) -> int:
        """How many packets came back. The exit status does not tell."""
        arguments = ["-ping", "-g", "address", address]
        answer = self._call(chip, *arguments)
        if summary := _RECEIVED.search(answer.output):
            return int(summary[1])
        raise _failure(chip, arguments, answer)

    def _call(self, chip: int, *arguments: str) -> Result:
        for _ in range(_TRIES):
            answer = run([self._path, "-i", str(chip), *arguments], timeout=self._timeout)
            if answer.status == TIMED_OUT:
                raise Stuck(f"hccn_tool gave no answer in {self._timeout:.0f} s.", "Run doctor.yml on this host.")
            if _BUSY not in answer.output:
                return answer
            time.sleep(_PAUSE_SECONDS)
        raise Stuck("hccn_tool stays busy.", "End the other program that is calling it, and run again.")


def _failure(chip: int, arguments: list[str], answer: Result) -> ProvisionError:
    said = " ".join(tail(answer.output, 3).split()) or "nothing"
    fix = "Its log is in /var/log/hccn_tool."
    if "is conflicted" in said:
        fix = "Choose another subnet: the chips keep some ranges, such as 192.168.2.0/24, for themselves."
    return ProvisionError(f"`hccn_tool -i {chip} {' '.join(arguments)}` said: {said}", fix)
