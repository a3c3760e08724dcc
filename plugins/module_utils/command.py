# SPDX-License-Identifier: GPL-3.0-or-later
"""Runs programs on a host, whatever environment the SSH login left."""

from __future__ import annotations

import os
import selectors
import shlex
import shutil
import subprocess
import time
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass

from .errors import ProvisionError
from .limits import MAX_OUTPUT_BYTES

# A login may have no PATH at all, and sudo's secure_path often lacks /usr/local/bin.
SYSTEM_PATH = "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin"
NOT_FOUND = 127
TIMED_OUT = 124
CUT_OFF = 141  # As by `| head`.
_BLOCK = 2**16
_SECONDS_TO_DIE = 2


@dataclass(frozen=True)
class Result:
    status: int
    stdout: str
    stderr: str = ""

    @property
    def ok(self) -> bool:
        return self.status == 0

    @property
    def output(self) -> str:
        return (self.stdout + self.stderr).strip()


def which(program: str) -> str | None:
    return shutil.which(program, path=SYSTEM_PATH)


def run(
    argv: Sequence[str],
    *,
    timeout: float = 120,
    merge_output: bool = False,
    environment: Mapping[str, str] | None = None,
    user: int | None = None,
) -> Result:
    """Never raises: a missing, stuck or endless program gets the status that a shell would give it."""
    try:
        process = subprocess.Popen(
            argv,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT if merge_output else subprocess.PIPE,
            env={**os.environ, "PATH": SYSTEM_PATH, "LC_ALL": "C", **(environment or {})},
            user=user,
            group=user,
            extra_groups=None if user is None else [],
        )
    except OSError as error:
        return Result(NOT_FOUND, "", f"{argv[0]}: {error.strerror}")
    deadline = time.monotonic() + timeout
    try:
        stdout, stderr = _read(process, deadline)
        if len(stdout) + len(stderr) > MAX_OUTPUT_BYTES:
            complaint = f"{argv[0]} was stopped, as its output is over the limit of {MAX_OUTPUT_BYTES:,} bytes"
            return Result(CUT_OFF, _text(stdout[: stdout.rfind(b"\n") + 1]), complaint)
        status = process.wait(deadline - time.monotonic())
    except (TimeoutError, subprocess.TimeoutExpired):
        return Result(TIMED_OUT, "", f"{argv[0]} gave no answer in {timeout:.0f} s")
    finally:
        _abandon(process)
    return Result(status, _text(stdout), _text(stderr))


def _read(process: subprocess.Popen[bytes], deadline: float) -> tuple[bytearray, bytearray]:
    """Until both pipes are closed, as `communicate` does, or the limit is passed."""
    stdout, stderr = bytearray(), bytearray()
    with selectors.PollSelector() as pipes:
        for pipe, content in ((process.stdout, stdout), (process.stderr, stderr)):
            if pipe:
                pipes.register(pipe, selectors.EVENT_READ, content)
        while pipes.get_map() and len(stdout) + len(stderr) <= MAX_OUTPUT_BYTES:
            if (left := deadline - time.monotonic()) <= 0:
                raise TimeoutError
            for ready, _ in pipes.select(left):
                if block := os.read(ready.fd, _BLOCK):
                    ready.data.extend(block)
                else:
                    pipes.unregister(ready.fileobj)
    return stdout, stderr


def _text(content: bytearray) -> str:
    return with_newlines(content.decode("utf-8", "replace"))


def with_newlines(text: str) -> str:
    """Each state of a progress bar becomes a line."""
    return text.replace("\r\n", "\n").replace("\r", "\n")


def _abandon(process: subprocess.Popen[bytes]) -> None:
    """A program that is stuck in a driver outlives SIGKILL, and subprocess.run would wait for it for ever."""
    process.kill()
    with suppress(subprocess.TimeoutExpired):
        process.wait(_SECONDS_TO_DIE)
    for stream in filter(None, (process.stdout, process.stderr)):
        stream.close()


def check(argv: Sequence[str], *, timeout: float = 120, fix: str = "Put that right and run again.") -> str:
    """The standard output of a program that has to succeed."""
    result = run(argv, timeout=timeout)
    if not result.ok:
        raise ProvisionError(f"`{shlex.join(argv)}` failed:\n{tail(result.output)}\n", fix)
    return result.stdout


def tail(text: str, lines: int = 30) -> str:
    return "\n".join(text.strip().splitlines()[-lines:])
