# SPDX-License-Identifier: GPL-3.0-or-later
"""The one way from bytes to text and JSON: within the limits, and however an editor saved them."""

from __future__ import annotations

import json
import os
import re
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from .errors import ProvisionError
from .limits import MAX_DEPTH, MAX_EXPANDED_VALUES, MAX_JSON_VALUES, MAX_TEXT_BYTES

_BLOCK = 2**16  # Files in /proc/sys refuse a large read.
_CONTAINERS = (dict, list, tuple)
_JSON_START = re.compile(r'^(?:\{|\[\s*[]{"]|null$)', re.MULTILINE)  # Not the bracket of "[WARN]".


class LimitError(ProvisionError, ValueError):
    """Also a ValueError, so that a reader which forgives a damaged document forgives this one too."""

    def __init__(self, origin: object, most: int, unit: str) -> None:
        self.excess = f"is over the limit of {most:,} {unit}."
        super().__init__(f"{origin} {self.excess}", "Check that it is the right one, and get or write it again.")


def joined(blocks: Iterable[bytes], origin: object, most: int) -> bytes:
    """Asks for no block beyond the limit."""
    content = bytearray()
    for block in blocks:
        content += block
        if len(content) > most:
            raise LimitError(origin, most, "bytes")
    return bytes(content)


def read_bytes(path: str | Path, most: int = MAX_TEXT_BYTES) -> bytes:
    with Path(path).open("rb") as stream:
        if os.fstat(stream.fileno()).st_size > most:
            raise LimitError(path, most, "bytes")
        return joined(iter(lambda: stream.read(_BLOCK), b""), path, most)  # A device or a pipe states no size.


def as_text(content: bytes | str, errors: str = "replace") -> str:
    """Without a byte-order mark or CRLF. Bytes are UTF-8, or the UTF-16 that PowerShell's `>` writes."""
    text = content if isinstance(content, str) else content.decode(json.detect_encoding(content), errors)
    return text.lstrip("\ufeff").replace("\r\n", "\n")


def parse_json(content: bytes | str, origin: object = "The JSON", most: int = MAX_TEXT_BYTES, **options: Any) -> Any:
    """Raises ValueError, which is a LimitError for what is too large or too deep."""
    if len(content) > most:
        raise LimitError(origin, most, "bytes")
    text = as_text(content, "surrogateescape")
    # Parsed, a value takes some thirty times the room of its text.
    if sum(map(text.count, ",[{")) > MAX_JSON_VALUES:
        raise LimitError(origin, MAX_JSON_VALUES, "values")
    try:
        document = json.loads(text, **options)
    except RecursionError:
        raise LimitError(origin, MAX_DEPTH, "levels of nesting") from None
    check_nesting(document, origin, MAX_JSON_VALUES)
    return document


def printed_json(output: str) -> Any:
    """A program's JSON, after any lines of warning. Raises ValueError."""
    start = _JSON_START.search(output)
    return parse_json(output[start.start() :] if start else "")


def last_number(output: str) -> int | None:
    """The count that a program's last line starts with."""
    found = re.match(r"\d{1,20}(?!\S)", output.strip().rpartition("\n")[2])
    return int(found[0]) if found else None


@contextmanager
def understanding(command: str) -> Iterator[None]:
    """Around code that takes a program's output apart. The output is not quoted, since it may hold a secret."""
    try:
        yield
    except (ValueError, LookupError, TypeError, AttributeError, OverflowError):
        raise ProvisionError(
            f"What `{command}` printed is cut short, or not in its usual form.",
            "Run it on the host, put right what it or a wrapper around it reports, and run again.",
        ) from None


def check_nesting(value: object, origin: object, most: int = MAX_EXPANDED_VALUES) -> None:
    """Makes a value safe for recursive code. What YAML's aliases share counts each time, and a cycle is too deep."""
    level, count = [value], 0
    for _ in range(MAX_DEPTH + 1):
        containers = [each for each in level if isinstance(each, _CONTAINERS)]
        if not containers:
            return
        count += sum(map(len, containers))
        if count > most:
            raise LimitError(origin, most, "values")
        level = [inner for each in containers for inner in (each.values() if isinstance(each, dict) else each)]
    raise LimitError(origin, MAX_DEPTH, "levels of nesting")
