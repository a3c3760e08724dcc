# SPDX-License-Identifier: GPL-3.0-or-later
"""The ascend-blas library as a host has it. The llama.cpp fork looks for it under /usr/local, and nowhere else."""

from __future__ import annotations

import json
import shutil
from collections.abc import Mapping
from pathlib import Path
from typing import Any, TypedDict

from .errors import ProvisionError
from .files import read_text, replacing, write_text
from .parsing import parse_json
from .stamps import sha256

PREFIX = Path("/usr/local")
LIBRARY = "lib/libascblas.a"
RECORD = Path("/var/lib/npuops/ascend-blas.json")
FORMAT = 1
MARKS = ("CMakeLists.txt",)


class Library(TypedDict):
    format: int
    key: str
    recipe: str  # Stands for all that made it, but its source.
    title: str
    files: dict[str, str]  # SHA-256 sums, by path under the prefix.


def recorded() -> Library | None:
    try:
        record: Library = parse_json(read_text(RECORD) or "")
        return record if record["format"] == FORMAT and record["files"][LIBRARY] else None
    except (ValueError, LookupError, TypeError):
        return None


def installed() -> Library | None:
    """None unless every file that the record names is as it was installed."""
    record = recorded()
    return record if record and all(_is_intact(name, digest) for name, digest in record["files"].items()) else None


def install(stage: Path, build: Mapping[str, Any]) -> None:
    """From where `make install` put it, given DESTDIR. Nothing is replaced unless the library is among it."""
    top = stage / PREFIX.relative_to("/")
    files = {str(path.relative_to(top)): path for path in sorted(top.rglob("*")) if path.is_file()}
    if LIBRARY not in files or not any(name.startswith("include/") for name in files):
        raise ProvisionError(
            f"{build['title']} installs {', '.join(list(files)[:10]) or 'nothing'} under {PREFIX}, "
            f"and the fork needs {LIBRARY} and its header.",
            "Pin a newer commit: older ones call the library libascend_blas.a. Nothing was installed.",
        )
    earlier = recorded()
    for name, digest in earlier["files"].items() if earlier else ():
        if name not in files and _is_intact(name, digest):  # A stale header would hide a mismatch with the fork.
            (PREFIX / name).unlink()
    for name, path in files.items():
        with path.open("rb") as built, replacing(PREFIX / name, 0o755 if path.stat().st_mode & 0o100 else 0o644) as to:
            shutil.copyfileobj(built, to)
    sums = {name: sha256(path) for name, path in files.items()}
    record = {"format": FORMAT, **{key: build[key] for key in ("key", "recipe", "title")}, "files": sums}
    write_text(RECORD, json.dumps(record, indent=2) + "\n")


def _is_intact(name: str, digest: str) -> bool:
    return (PREFIX / name).is_file() and sha256(PREFIX / name) == digest
