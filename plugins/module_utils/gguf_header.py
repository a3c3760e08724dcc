# SPDX-License-Identifier: GPL-3.0-or-later
"""The header of one GGUF file: its metadata and the list of its tensors.

Every count and length in a header is checked before it is acted on, so a damaged one costs little time and memory.
"""

from __future__ import annotations

import math
import os
import stat
import struct
from pathlib import Path
from typing import Any, BinaryIO, NamedTuple

from .errors import ProvisionError
from .gguf_types import TENSOR_TYPES
from .limits import (
    MAX_GGUF_KEY_BYTES,
    MAX_GGUF_KEYS,
    MAX_GGUF_NAME_BYTES,
    MAX_GGUF_STRINGS,
    MAX_GGUF_TENSORS,
    MAX_GGUF_VALUE_BYTES,
)

MAGIC = b"GGUF"
VERSIONS = (2, 3)
DEFAULT_ALIGNMENT = 32
DOWNLOAD_AGAIN = "Download or copy it again."

# The format's own limit.
MAX_DIMENSIONS = 4
# Many times what the largest published models need.
MAX_TENSOR_ELEMENTS = 2**44
# Longer values are vocabularies and templates, which are stepped over. A list with a number for each layer is shorter.
KEPT_VALUE_BYTES = 2**11
KEPT_NUMBERS = 2**16

_STRING, _ARRAY = 8, 9
_NUMBERS = {0: "B", 1: "b", 2: "H", 3: "h", 4: "I", 5: "i", 6: "f", 7: "?", 10: "Q", 11: "q", 12: "d"}
_OLDER_MAGICS = (b"lmgg", b"fmgg", b"tjgg")


class Tensor(NamedTuple):
    name: str
    shape: tuple[int, ...]
    type: str
    size: int


class Header(NamedTuple):
    # A value that was stepped over is None.
    metadata: dict[str, Any]
    tensors: list[Tensor]
    file_bytes: int


class _Record(NamedTuple):
    offset: int
    name: str
    shape: tuple[int, ...]
    type_id: int


def read_header(path: Path) -> Header:
    """Read the header, and check that the file is long enough for the tensors that it lists."""
    try:
        status = path.stat()
        # Opening a pipe would wait for ever.
        if not stat.S_ISREG(status.st_mode):
            raise ProvisionError(f"{path} is not a file.", "Name the GGUF file itself.")
        with path.open("rb") as stream:
            _check_kind(path, stream.read(512), status.st_size)
            stream.seek(len(MAGIC))
            return _Reader(path, stream, status.st_size).header()
    except (FileNotFoundError, NotADirectoryError):
        raise ProvisionError(f"{path} does not exist.", "Put the file there, or correct the name.") from None
    except OSError as error:
        raise ProvisionError(
            f"{path} cannot be read: {error.strerror}.", "Check its permissions and its disk."
        ) from error


def _check_kind(path: Path, start: bytes, size: int) -> None:
    """Say what a file is instead, when it is one of the things that a failed download leaves."""
    if not size:
        raise ProvisionError(f"{path} is empty.", DOWNLOAD_AGAIN)
    if MAGIC.startswith(start[: len(MAGIC)]):
        return
    if start.startswith(b"version https://git-lfs"):
        raise ProvisionError(
            f"{path} is a git-lfs pointer, not the model.",
            "Run `git lfs pull` in its clone, or download the file itself.",
        )
    if start.lstrip(b"\xef\xbb\xbf \t\r\n").startswith(b"<"):
        raise ProvisionError(
            f"{path} is an HTML page, not the model.",
            "Download it from its own address (with /resolve/ in it, not /blob/), logged in if the model is gated.",
        )
    if start.startswith(_OLDER_MAGICS):
        raise ProvisionError(
            f"{path} is in the GGML format, which llama.cpp no longer reads.", "Get a GGUF file of the model."
        )
    raise ProvisionError(
        f"{path} is not a GGUF file: it starts with {start[:8]!r}.",
        "Download it again, or make one from the model's folder with convert.yml.",
    )


class _Reader:
    def __init__(self, path: Path, stream: BinaryIO, size: int) -> None:
        self._path = path
        self._stream = stream
        self._size = size
        # Both are shared by all lists, since many lists of a plausible length are absurd too.
        self._strings_left = MAX_GGUF_STRINGS
        self._numbers_left = KEPT_NUMBERS

    def header(self) -> Header:
        self._check_version(self._number("I"))
        tensor_count = self._count("Q", MAX_GGUF_TENSORS, "tensors")
        metadata: dict[str, Any] = {}
        for _ in range(self._count("Q", MAX_GGUF_KEYS, "metadata keys")):
            key = self._text(self._count("Q", MAX_GGUF_KEY_BYTES, "bytes in a key"))
            if not key or key in metadata:
                raise self._damaged(f"the key {key!r} twice" if key else "a key without a name")
            metadata[key] = self._value(self._number("I"))
        records = [self._record() for _ in range(tensor_count)]

        alignment = metadata.get("general.alignment", DEFAULT_ALIGNMENT)
        if not isinstance(alignment, int) or alignment < 1 or alignment & (alignment - 1):
            raise self._damaged("an alignment that is not a power of two")
        end = self._stream.tell()
        return Header(metadata, self._tensors(sorted(records), end + -end % alignment), self._size)

    def _check_version(self, version: int) -> None:
        if version in VERSIONS:
            return
        if int.from_bytes(version.to_bytes(4, "little"), "big") in VERSIONS:
            raise ProvisionError(
                f"{self._path} was made for big-endian machines.", "Get the usual, little-endian file."
            )
        raise ProvisionError(
            f"{self._path} is of GGUF version {version}, and only versions 2 and 3 can be read.",
            "Get another GGUF file of the model, or make one with convert.yml.",
        )

    def _value(self, kind: int) -> Any:
        if kind == _ARRAY:
            return self._list(self._number("I"))
        if kind != _STRING:
            return self._number(self._code(kind))
        length = self._count("Q", MAX_GGUF_VALUE_BYTES, "bytes in a string")
        if length <= KEPT_VALUE_BYTES:
            return self._text(length)
        self._skip(length)
        return None

    def _list(self, kind: int) -> list[Any] | None:
        if kind == _ARRAY:
            raise self._damaged("a list of lists")
        if kind == _STRING:
            count = self._count("Q", self._strings_left, "strings in a list")
            self._strings_left -= count
            self._skip_strings(count)
            return None
        code = self._code(kind)
        width = struct.calcsize(f"<{code}")
        count = self._count("Q", MAX_GGUF_VALUE_BYTES // width, "numbers in a list")
        if count * width > KEPT_VALUE_BYTES or count > self._numbers_left:
            self._skip(count * width)
            return None
        self._numbers_left -= count
        return list(struct.unpack(f"<{count}{code}", self._bytes(count * width)))

    def _skip_strings(self, count: int) -> None:
        """Step over a vocabulary. Nearly all the time is spent here, so the loop calls none of the other methods."""
        read, seek = self._stream.read, self._stream.seek
        left = self._size - self._stream.tell()
        if count * 8 > left:
            raise self._cut_short()
        for _ in range(count):
            length = int.from_bytes(read(8), "little")
            left -= 8 + length
            if length > MAX_GGUF_VALUE_BYTES:
                raise self._damaged(f"{length:,} bytes in a string, and the limit is {MAX_GGUF_VALUE_BYTES:,}")
            if left < 0:
                raise self._cut_short()
            seek(length, os.SEEK_CUR)

    def _record(self) -> _Record:
        name = self._text(self._count("Q", MAX_GGUF_NAME_BYTES, "bytes in a tensor's name"))
        if not name:
            raise self._damaged("a tensor without a name")
        shape = tuple(self._number("Q") for _ in range(self._count("I", MAX_DIMENSIONS, "dimensions in a tensor")))
        if math.prod(length or 1 for length in shape) > MAX_TENSOR_ELEMENTS:
            raise self._damaged(f"the shape {shape} for the tensor {name!r}")
        type_id = self._number("I")
        return _Record(self._number("Q"), name, shape, type_id)

    def _tensors(self, records: list[_Record], data_start: int) -> list[Tensor]:
        """Size the tensors, which come in the order of their offsets."""
        tensors = []
        end = 0
        limits = [record.offset for record in records[1:]] + [self._size - data_start]
        for record, limit in zip(records, limits):
            if record.offset < end:
                raise self._damaged(f"the same bytes for the tensor {record.name!r} and another")
            tensors.append(self._tensor(record, room=limit - record.offset))
            end = record.offset + tensors[-1].size
        if records and data_start + end > self._size:
            raise ProvisionError(
                f"{self._path} is cut short: it has {self._size:,} bytes of {data_start + end:,}.", DOWNLOAD_AGAIN
            )
        return tensors

    def _tensor(self, record: _Record, room: int) -> Tensor:
        known = TENSOR_TYPES.get(record.type_id)
        if not known:
            # Writers leave no gaps but for alignment, so a tensor of a newer type fills the room up to the next.
            return Tensor(record.name, record.shape, f"type {record.type_id}", max(room, 1))
        if math.prod(record.shape[:1]) % known.block_elements:
            raise self._damaged(f"rows for the tensor {record.name!r} that are not whole blocks of {known.name}")
        return Tensor(
            record.name, record.shape, known.name, math.prod(record.shape) // known.block_elements * known.block_bytes
        )

    def _code(self, kind: int) -> str:
        if kind not in _NUMBERS:
            raise self._damaged(f"a value of the unknown type {kind}")
        return _NUMBERS[kind]

    def _count(self, code: str, limit: int, what: str) -> int:
        count: int = self._number(code)
        if count > limit:
            raise self._damaged(f"{count:,} {what}, and the limit is {limit:,}")
        return count

    def _number(self, code: str) -> Any:
        return struct.unpack(f"<{code}", self._bytes(struct.calcsize(f"<{code}")))[0]

    def _text(self, length: int) -> str:
        return self._bytes(length).decode(errors="replace")

    def _bytes(self, length: int) -> bytes:
        content = self._stream.read(length)
        if len(content) < length:
            raise self._cut_short()
        return content

    def _skip(self, length: int) -> None:
        if self._stream.seek(length, os.SEEK_CUR) > self._size:
            raise self._cut_short()

    def _cut_short(self) -> ProvisionError:
        return ProvisionError(
            f"{self._path} is cut short: it ends inside its header, after {self._size:,} bytes.", DOWNLOAD_AGAIN
        )

    def _damaged(self, claim: str) -> ProvisionError:
        return ProvisionError(f"{self._path} is damaged: its header claims {claim}.", DOWNLOAD_AGAIN)
