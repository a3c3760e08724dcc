# SPDX-License-Identifier: GPL-3.0-or-later
"""The .om files on a host, each with a record of what it was made from."""

from __future__ import annotations

import json
import os
from pathlib import Path
from typing import TypedDict

from .delivery import STAMP_FOLDER
from .files import make_folder, read_text, write_text
from .parsing import parse_json
from .stamps import Stamps, sha256

FORMAT = 1


class Record(TypedDict):
    format: int
    key: str
    recipe: str  # Stands for all that made the file, but its input.
    sha256: str


def output(data_dir: str, name: str) -> str:
    return f"{data_dir}/om/{name}.om"


def made(path: Path) -> Record | None:
    """None unless the file is still the one that its record describes."""
    try:
        record: Record = parse_json(read_text(_record(path)) or "")
        if record["format"] != FORMAT or not (record["key"] and record["recipe"]):
            return None
        return record if Stamps(STAMP_FOLDER, read_only=True).sha256(path) == record["sha256"] else None
    except (OSError, ValueError, LookupError, TypeError):
        return None


def publish(result: Path, path: Path, key: str, recipe: str) -> None:
    """Moves a finished file into place. After a cut between the two steps, the old record no longer matches."""
    record: Record = {"format": FORMAT, "key": key, "recipe": recipe, "sha256": sha256(result)}
    result.chmod(0o644)
    with result.open("rb") as stream:
        os.fsync(stream.fileno())
    make_folder(path.parent)
    result.replace(path)
    write_text(_record(path), json.dumps(record, indent=2) + "\n")
    Stamps(STAMP_FOLDER).remember(path, "sha256", record["sha256"])


def _record(path: Path) -> Path:
    return path.with_name(f".{path.name}.json")
