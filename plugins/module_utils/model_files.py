# SPDX-License-Identifier: GPL-3.0-or-later
"""What can be told about one file of a model without reading its weights."""

from __future__ import annotations

import codecs
import re
import zipfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from .errors import ProvisionError
from .limits import MAX_MODEL_JSON_BYTES
from .parsing import LimitError, parse_json, read_bytes

DOWNLOAD_AGAIN = "Download that file again."
_HEAD_BYTES = 256
_LFS_POINTER = b"version https://git-lfs.github.com/spec/"
_WEB_PAGE = re.compile(rb"(\xef\xbb\xbf)?\s*<(!doctype html|html|head|body|\?xml)\b", re.IGNORECASE)


class DamageError(ProvisionError):
    """Its cause lacks the subject, since one blob may have several names."""

    def __init__(self, cause: str, fix: str = DOWNLOAD_AGAIN) -> None:
        super().__init__(cause, fix)


def check_file(path: Path) -> None:
    """By its suffix. Of an unknown kind, only that it is not what a failed download leaves."""
    checks: dict[str, Callable[[Path], object]] = {
        ".safetensors": _check_safetensors,
        ".bin": _check_pytorch,
        ".pt": _check_pytorch,
        ".json": read_json,
    }
    checks.get(path.suffix, _head)(path)


def read_json(path: Path) -> dict[str, Any]:
    head = _head(path)
    if head.startswith((codecs.BOM_UTF8, codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        raise DamageError("starts with a byte-order mark, which loaders refuse.", "Save it as plain UTF-8.")
    with _within_limits():
        content = _json_object(read_bytes(path, MAX_MODEL_JSON_BYTES))
    if content is None:
        raise DamageError("is not a JSON object: it is cut short, or something else.")
    return content


def _head(path: Path) -> bytes:
    with path.open("rb") as stream:
        head = stream.read(_HEAD_BYTES)
    if not head:
        raise DamageError("is empty.")
    if head.startswith(_LFS_POINTER):
        raise DamageError("is a git-lfs pointer, and not the file.", "Run `git lfs pull` there, or download it again.")
    if _WEB_PAGE.match(head):
        raise DamageError("is an HTML page, and not the file.", "Download it again, past any login or proxy page.")
    return head


@contextmanager
def _within_limits() -> Iterator[None]:
    try:
        yield
    except LimitError as error:
        raise DamageError(error.excess) from None


def _json_object(raw: bytes) -> dict[str, Any] | None:
    try:
        # Loaders take only UTF-8, and some configs hold Infinity.
        content = parse_json(raw.decode(), most=MAX_MODEL_JSON_BYTES, parse_constant=lambda _: None)
    except LimitError:
        raise
    except ValueError:
        return None
    return content if isinstance(content, dict) else None


def _check_safetensors(path: Path) -> None:
    """The format is a length, that much JSON, and data up to the last offset that the JSON names."""
    head, size = _head(path), path.stat().st_size
    length = int.from_bytes(head[:8], "little")
    if size > 8 and head[8:9] != b"{":
        raise DamageError("is not a safetensors file.")
    if size > 8 and length > MAX_MODEL_JSON_BYTES:
        raise DamageError(f"is not a safetensors file: its header is over the limit of {MAX_MODEL_JSON_BYTES:,} bytes.")
    if size < 8 + length or size <= 8:
        raise DamageError(f"is cut short within its header, at {size:,} bytes.")
    with _within_limits(), path.open("rb") as stream:
        stream.seek(8)
        whole = 8 + length + _data_bytes(_json_object(stream.read(length)))
    if size != whole:
        what = "cut short" if size < whole else "too long"
        raise DamageError(f"is {what}: it has {size:,} bytes, and its header implies {whole:,}.")


def _data_bytes(header: dict[str, Any] | None) -> int:
    damaged = DamageError("has a damaged safetensors header.")
    if header is None:
        raise damaged
    end = 0
    for tensor in (tensor for name, tensor in header.items() if name != "__metadata__"):
        offsets = tensor.get("data_offsets") if isinstance(tensor, dict) else None
        if not isinstance(offsets, list) or list(map(type, offsets)) != [int, int]:
            raise damaged
        if not 0 <= offsets[0] <= offsets[1] < 2**64:
            raise damaged
        end = max(end, offsets[1])
    return end


def _check_pytorch(path: Path) -> None:
    """A zip archive, whose directory comes last. The older form is a pickle, whose length nothing states."""
    head = _head(path)
    if not head.startswith((b"PK", b"\x80")):
        raise DamageError("is not a PyTorch file.")
    if head.startswith(b"PK") and not zipfile.is_zipfile(path):
        raise DamageError("is cut short: its archive has no end.")
