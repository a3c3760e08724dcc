# SPDX-License-Identifier: GPL-3.0-or-later
"""The record of a change of driver or firmware that has not been proved yet.

The installer removes the old driver first. After a power cut only this record knows what to go back to.
"""

from __future__ import annotations

import json
from pathlib import Path

from .errors import ProvisionError
from .files import read_text, write_text
from .parsing import parse_json
from .records import DriverChange

RECORD = Path("/var/lib/npuops/driver-change.json")
FORMAT = 1


def read() -> DriverChange | None:
    if (text := read_text(RECORD)) is None:
        return None
    try:
        kept = parse_json(text)
        if kept["format"] == FORMAT:
            return {"previous": kept["previous"], "was_rpm": kept["was_rpm"], "serving": list(kept["serving"])}
    except (ValueError, LookupError, TypeError):
        pass
    raise ProvisionError(
        f"{RECORD} is damaged, or was written by a newer version of this collection.",
        "Use that version, or delete the file. Without it a run does not know the previous driver.",
    )


def write(change: DriverChange) -> None:
    write_text(RECORD, json.dumps({"format": FORMAT, **change}, indent=2) + "\n")


def close() -> None:
    RECORD.unlink(missing_ok=True)
