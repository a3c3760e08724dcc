# SPDX-License-Identifier: GPL-3.0-or-later
"""A converted model among the operator's files, and the hidden stamp beside it that says what it was made from."""

from __future__ import annotations

import hashlib
import json
import os
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

from ...module_utils.errors import ProvisionError
from ...module_utils.files import write_text
from ...module_utils.gguf import read_gguf
from ...module_utils.parsing import parse_json, read_bytes
from ...module_utils.stamps import Stamps, sha256

FORMAT = 1
_MARKED_BYTES = 2**12
_FIELDS = {"recipe": dict, "sha256": str, "marks": list}


class Output:
    def __init__(self, path: Path, stamps: Stamps) -> None:
        self.path = path
        self.draft = path.with_name(f".{path.name}.partial")
        self._stamp_file = path.with_name(f".{path.name}.json")
        self._stamps = stamps
        self._is_gguf = path.suffix == ".gguf"

    def is_foreign(self) -> bool:
        """Whether something is there that was not made here, and so must not be replaced."""
        if not os.path.lexists(self.path):
            return False
        stamp = self._stamp()
        if not stamp or not self.path.is_file() or not os.access(self.path, os.R_OK):
            return True
        # A file that differs from the stamp is damaged, unless it is a whole model of its own. Only GGUF can show that.
        return self._mark(self.path) not in stamp["marks"] and (not self._is_gguf or _is_whole(self.path))

    def why_outdated(self, recipe: Mapping[str, str]) -> str | None:
        stamp = self._stamp()
        if not stamp or not self.path.exists():
            return "it is missing"
        if changed := [part for part, value in recipe.items() if stamp["recipe"].get(part) != value]:
            return f"its {' and '.join(changed)} changed"
        return None if self._stamps.sha256(self.path) == stamp["sha256"] else "it is damaged"

    def recipe(self) -> dict[str, str]:
        stamp = self._stamp()
        return stamp["recipe"] if stamp and self._stamps.sha256(self.path) == stamp["sha256"] else {}

    def commit(self, recipe: Mapping[str, str]) -> None:
        """Gives the draft its name, if it is a whole model."""
        try:
            if self._is_gguf:
                read_gguf(self.draft)
        except ProvisionError as error:
            raise ProvisionError(f"{self.path.name} did not arrive whole: {error.cause}", "Run again.") from None
        if self.is_foreign():
            raise ProvisionError(f"{self.path} appeared while the model was converted.", "Move it away and run again.")
        with self.draft.open("rb") as stream:
            os.fsync(stream.fileno())
        # The stamp comes first and owns both files, so a cut before the renaming leaves nothing that looks foreign.
        marks = [self._mark(path) for path in (self.draft, self.path) if path.exists()]
        digest = sha256(self.draft)
        write_text(self._stamp_file, json.dumps({"format": FORMAT, "recipe": recipe, "sha256": digest, "marks": marks}))
        self.draft.replace(self.path)
        self._stamps.remember(self.path, "sha256", digest)

    def _mark(self, path: Path) -> str:
        return _gguf_mark(path) if self._is_gguf else self._stamps.sha256(path)

    def _stamp(self) -> dict[str, Any] | None:
        with suppress(OSError, ValueError, LookupError, TypeError):
            stamp: dict[str, Any] = parse_json(read_bytes(self._stamp_file))
            if stamp["format"] == FORMAT and all(isinstance(stamp[key], kind) for key, kind in _FIELDS.items()):
                return stamp
        return None


def recipe_of(path: Path, stamps: Stamps) -> dict[str, str]:
    """What convert.yml made this very file from. Empty for any other file."""
    return Output(path, stamps).recipe()


def _gguf_mark(path: Path) -> str:
    """Tells one model from another by its size and its first metadata, and stays the same when weights are damaged."""
    with path.open("rb") as stream:
        return f"{path.stat().st_size}-{hashlib.sha256(stream.read(_MARKED_BYTES)).hexdigest()[:16]}"


def _is_whole(path: Path) -> bool:
    try:
        read_gguf(path)
    except ProvisionError:
        return False
    return True
