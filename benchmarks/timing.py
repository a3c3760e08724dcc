"""Runs one command on the controller, and measures its time and memory."""

from __future__ import annotations

import contextlib
import os
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from lab import LabError

ROOT = Path(__file__).parents[1]
ANSIBLE_PLAYBOOK = Path(sys.executable).with_name("ansible-playbook")
_SAMPLE_SECONDS = 0.25


@dataclass(frozen=True)
class Run:
    seconds: float
    largest_process_mib: float
    all_processes_mib: float  # Sampled, with shared pages counted once.
    output: str


def timed(command: Sequence[str | Path], settings: Mapping[str, str], expected: str = "") -> Run:
    """Fails unless the command succeeds and prints `expected`. The caller's ANSIBLE_ variables are left out."""
    environment = {name: value for name, value in os.environ.items() if not name.startswith("ANSIBLE_")}
    with tempfile.TemporaryFile("w+") as log:
        start = time.monotonic()
        process = subprocess.Popen(
            command, cwd=ROOT, env={**environment, **settings}, stdin=subprocess.DEVNULL, stdout=log, stderr=log
        )
        with _sampling(process.pid) as samples:
            _, status, usage = os.wait4(process.pid, 0)
            seconds, process.returncode = time.monotonic() - start, os.waitstatus_to_exitcode(status)
        log.seek(0)
        output = log.read()
    if expected not in output or process.returncode:
        raise LabError(f"{command[0]} did not do what was to be timed:\n{output[-4000:]}")
    return Run(seconds, usage.ru_maxrss / 1024, max(samples, default=0) / 1024, output)


@contextlib.contextmanager
def _sampling(pid: int) -> Iterator[list[int]]:
    samples: list[int] = []
    ended = threading.Event()

    def sample() -> None:
        while not ended.wait(_SAMPLE_SECONDS):
            samples.append(_family_kib(pid))

    threading.Thread(target=sample, daemon=True).start()
    try:
        yield samples
    finally:
        ended.set()


def _family_kib(pid: int) -> int:
    process = Path("/proc", str(pid))
    try:
        own = int((process / "smaps_rollup").read_text().partition("Pss:")[2].split()[0])
        children = [int(child) for file in process.glob("task/*/children") for child in file.read_text().split()]
    except (OSError, IndexError):  # It has ended.
        return 0
    return own + sum(map(_family_kib, children))
