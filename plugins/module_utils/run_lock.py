# SPDX-License-Identifier: GPL-3.0-or-later
"""The record of which run is changing this host.

The run's keeper on the controller touches the file every few seconds, and sets its time to zero when the run is over.
Only changes of that time are judged, never its age, since a board's clock can jump by years.
"""

from __future__ import annotations

import errno
import fcntl
import json
import os
import time
from pathlib import Path
from typing import Any, TypedDict

from . import systemd
from .files import write_text
from .limits import MAX_TEXT_BYTES
from .parsing import parse_json

FILE = Path("/var/lib/npuops.lock")  # Not under /run, because a run keeps it through a reboot.
FORMAT = 1
OVER = 0
SILENCE = 60
_TUNNEL_JOB = "npuops-job-tunnel.service"


class LockState(TypedDict):
    holder: dict[str, Any]  # Empty when the record is missing, damaged or of another format.
    beat: int


def read_lock() -> LockState:
    try:
        with FILE.open("rb") as stream:
            beat, text = os.fstat(stream.fileno()).st_mtime_ns, stream.read(MAX_TEXT_BYTES)
    except FileNotFoundError:
        return {"holder": {}, "beat": OVER}
    try:
        record = parse_json(text)
    except ValueError:
        record = None
    is_known = isinstance(record, dict) and record.get("format") == FORMAT
    return {"holder": record if is_known else {}, "beat": beat}


def watch(silence: float = SILENCE) -> tuple[LockState, bool]:
    """The lock, and whether its holder gave a sign of life before it ended or this many seconds had passed."""
    first, deadline = read_lock(), time.monotonic() + silence
    while (state := read_lock()) == first and state["beat"] != OVER and time.monotonic() < deadline:
        time.sleep(0.5)
        if systemd.is_busy(_TUNNEL_JOB):  # The holder may be cut off by its own change of the tunnel.
            deadline = time.monotonic() + silence
    return state, state != first and state["beat"] != OVER


def take(holder: dict[str, Any], owner: int, seen: LockState) -> bool:
    """Takes the lock, unless another run has had it or renewed it since it was `seen`."""
    folder = os.open(FILE.parent, os.O_RDONLY)
    try:
        fcntl.flock(folder, fcntl.LOCK_EX)
        state = read_lock()
        is_renewed = state["beat"] not in (seen["beat"], OVER) and state["holder"].get("run") != holder["run"]
        if state["holder"] != seen["holder"] or is_renewed:
            return False
        _write(json.dumps({**holder, "format": FORMAT}) + "\n")
        os.chown(FILE, owner, -1)  # The keeper logs in without sudo.
        return True
    finally:
        os.close(folder)


def _write(text: str) -> None:
    try:
        write_text(FILE, text, 0o644)
    except OSError as error:
        if error.errno != errno.ENOSPC:
            raise
        FILE.write_text(text)  # The old record's block will do, so that a full disk can still be cleared.
