# SPDX-License-Identifier: GPL-3.0-or-later
"""Remembers what was learnt by reading a large file, until its size or time changes."""

from __future__ import annotations

import hashlib
import json
import os
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any, TypeVar, cast

from .files import read_text, write_text
from .parsing import parse_json

FORMAT = 1
T = TypeVar("T")


class Stamps:
    """A cache only: a stamp that is lost, damaged or of another format costs one more read."""

    def __init__(self, folder: Path, *, read_only: bool = False) -> None:
        self._folder = folder
        self._read_only = read_only

    def recall(self, path: Path, topic: str, learn: Callable[[Path], T]) -> T:
        """`learn(path)`, whose result must survive JSON."""
        key = state_of(path)
        if stamp := self._stamp(path, topic):
            return cast("T", stamp["value"])
        value = learn(path)
        if state_of(path) == key:
            self.remember(path, topic, value)
        return value

    def peek(self, path: Path, topic: str) -> Any:
        """What is known without reading the file, or None."""
        return self._stamp(path, topic).get("value")

    def remember(self, path: Path, topic: str, value: object) -> None:
        if not self._read_only:
            with suppress(OSError):
                stamp = {"format": FORMAT, "key": state_of(path), "value": value}
                write_text(self._file(path, topic), json.dumps(stamp))

    def sha256(self, path: Path) -> str:
        return self.recall(path, "sha256", sha256)

    def _stamp(self, path: Path, topic: str) -> dict[str, Any]:
        with suppress(OSError, ValueError, LookupError, TypeError):
            stamp = parse_json(read_text(self._file(path, topic)) or "")
            if stamp["format"] == FORMAT and stamp["key"] == state_of(path):
                return {"value": stamp["value"]}
        return {}

    def _file(self, path: Path, topic: str) -> Path:
        return self._folder / f"{hashlib.sha256(os.fsencode(path.resolve())).hexdigest()[:32]}.{topic}.json"


class DistrustedStamps(Stamps):
    """For a deep check, which finds the damage that leaves a file's size and times alone."""

    def sha256(self, path: Path) -> str:
        key, value = state_of(path), sha256_from_disk(path)
        if state_of(path) == key:
            self.remember(path, "sha256", value)
        return value


def sha256_from_disk(path: Path) -> str:
    """And not from the kernel's cache, where a good copy may outlive the one on the disk."""
    if hasattr(os, "posix_fadvise"):
        with path.open("rb") as stream:
            os.posix_fadvise(stream.fileno(), 0, 0, os.POSIX_FADV_DONTNEED)
    return sha256(path)


def sha256(path: Path, advance: Callable[[int], None] = lambda size: None) -> str:
    digest = hashlib.sha256()
    with path.open("rb") as stream:
        while block := stream.read(1 << 20):
            digest.update(block)
            advance(len(block))
    return digest.hexdigest()


def state_of(path: Path) -> list[int]:
    # The change time gives away an edit whose modification time was put back.
    status = path.stat()
    return [status.st_size, status.st_mtime_ns, status.st_ctime_ns]
