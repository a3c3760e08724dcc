# SPDX-License-Identifier: GPL-3.0-or-later
"""Walk a tar archive once, from front to back, and prove that it is whole.

tarfile alone does not: it takes a truncated header for the end of the archive, and stops
before the checksum of a compressed stream.
"""

from __future__ import annotations

import bz2
import gzip
import lzma
import tarfile
import zlib
from collections.abc import Callable, Iterator
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path
from typing import Any, BinaryIO, cast

from ..module_utils.archives import BoundedTarInfo, tar_link_target, tar_name
from ..module_utils.errors import ProvisionError
from ..module_utils.limits import MAX_IMAGE_MEMBERS
from ..module_utils.parsing import LimitError
from .downloads import cut_short, damaged, open_download, wrong_format

_CHUNK_BYTES = 2**20
_ZSTD_MAGIC = b"\x28\xb5\x2f\xfd"
_DECOMPRESSORS: dict[bytes, Callable[[BinaryIO], Any]] = {
    b"\x1f\x8b": gzip.open,
    b"BZh": bz2.open,
    b"\xfd7zXZ\x00": lzma.open,
}


@dataclass(frozen=True)
class Member:
    """A file or a link in an archive, with its paths normalised."""

    name: str
    size: int
    link_target: str | None
    content: bytes  # As much of the beginning as was asked for.


class TooManyMembersError(ProvisionError):
    """The archive holds a file system, not a handful of large files."""


def walk(path: Path, *, max_bytes: int, wanted: Callable[[str, int], int]) -> Iterator[Member]:
    """Yield the files and links of a plain or compressed archive of at most `max_bytes` unpacked.

    `wanted(name, size)` says how many bytes of a file to read. The rest is passed over, by
    seeking if the archive is plain.
    """
    with open_download(path) as stream, closing(_Source(path, stream, max_bytes)) as source:
        try:
            archive = tarfile.TarFile(fileobj=cast(BinaryIO, source), tarinfo=BoundedTarInfo)
        except (LimitError, RecursionError) as error:
            raise _unreadable(path, error) from None
        except (tarfile.TarError, ValueError):
            raise wrong_format(path, "a tar archive") from None
        try:
            yield from _members(path, archive, source, wanted)
        except (tarfile.TarError, ValueError, RecursionError) as error:
            raise _unreadable(path, error) from None
        source.check_end()


def _unreadable(path: Path, error: Exception) -> ProvisionError:
    detail = error.cause.rstrip(".") if isinstance(error, LimitError) else error
    return damaged(path, f"its tar structure cannot be read ({detail})")


def _members(
    path: Path, archive: tarfile.TarFile, source: _Source, wanted: Callable[[str, int], int]
) -> Iterator[Member]:
    for count, info in enumerate(archive):
        if count == MAX_IMAGE_MEMBERS:
            raise TooManyMembersError(
                f"{path} holds more than {MAX_IMAGE_MEMBERS} files.",
                "Check that it is the archive that its name promises.",
            )
        name = tar_name(path, info)
        if info.isfile():
            yield Member(name, info.size, None, source.read(min(info.size, wanted(name, info.size))))
        elif target := tar_link_target(path, info):
            yield Member(name, 0, target, b"")


class _Source:
    """The unpacked bytes of an archive as tarfile wants them, forwards only and within bounds."""

    def __init__(self, path: Path, stream: BinaryIO, max_bytes: int) -> None:
        magic = stream.read(8)
        stream.seek(0)
        if magic.startswith(_ZSTD_MAGIC):
            raise ProvisionError(f"{path} is compressed with zstd.", "Unpack it with `zstd -d`, to a .tar file.")
        decompress = next((opener for prefix, opener in _DECOMPRESSORS.items() if magic.startswith(prefix)), None)
        self._path = path
        self._compressed = decompress is not None
        self._stream: BinaryIO = decompress(stream) if decompress else stream
        self._max_bytes = max_bytes
        self._position = 0
        self._last_read = b""

    def tell(self) -> int:
        return self._position

    def close(self) -> None:
        self._stream.close()

    def read(self, size: int) -> bytes:
        if size < 0:
            raise damaged(self._path, f"a header claims to have {size} bytes")
        is_first_block = self._position == 0
        self._last_read = self._read_up_to(size)
        # A file too short for one header is better called no archive at all, which tarfile does.
        if len(self._last_read) < size and not is_first_block:
            raise cut_short(self._path, "it ends before its tar archive does")
        return self._last_read

    def seek(self, position: int) -> None:
        if position < self._position:
            raise damaged(self._path, "a member has a negative size")
        self._check_bound(position)
        if not self._compressed:
            self._position = self._stream.seek(position)
        while self._position < position:
            self.read(min(_CHUNK_BYTES, position - self._position))

    def check_end(self) -> None:
        """Check that the walk ended at the end marker, and that the compressed stream's checksum holds."""
        if any(self._last_read):
            raise damaged(self._path, f"the tar header before byte {self._position} is invalid")
        while self._compressed and self._read_up_to(_CHUNK_BYTES):
            pass

    def _read_up_to(self, size: int) -> bytes:
        try:
            data = self._stream.read(size)
        except EOFError:
            raise cut_short(self._path, "it ends before its compressed data does") from None
        except (OSError, zlib.error, lzma.LZMAError) as error:
            raise damaged(self._path, f"it cannot be unpacked ({error})") from None
        self._position += len(data)
        self._check_bound(self._position)
        return data

    def _check_bound(self, position: int) -> None:
        if position > self._max_bytes:
            raise damaged(self._path, f"it claims to unpack to more than {self._max_bytes // 2**30} GiB")
