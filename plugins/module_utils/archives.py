# SPDX-License-Identifier: GPL-3.0-or-later
"""Reads tar and zip archives, and refuses any entry that points outside its folder.

Nothing in the collection makes a symbolic link from an archive, so judging each entry by itself is enough.
"""

from __future__ import annotations

import gzip
import posixpath
import re
import stat
import tarfile
import zipfile
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import IO, cast

from .errors import ProvisionError
from .limits import MAX_ENTRIES, MAX_ENTRY_BYTES, MAX_HEADER_BYTES, MAX_UNPACKED_BYTES
from .parsing import LimitError

try:
    from lzma import LZMAError
except ImportError:  # A Python that was compiled by hand often lacks it.
    from zlib import error as LZMAError  # type: ignore[assignment]

# What reading a damaged archive raises. zipfile has RuntimeError for a password or an unknown compression.
DAMAGE = (
    tarfile.TarError,
    zipfile.BadZipFile,
    gzip.BadGzipFile,
    zlib.error,
    LZMAError,
    EOFError,
    RuntimeError,
    ValueError,
)

_ABSOLUTE = re.compile(r"/|[A-Za-z]:/")
_ZIP_NAME_IS_UTF8 = 0x800
_MAX_LINK_BYTES = 4096
_EXTENDED_HEADERS = (
    tarfile.GNUTYPE_LONGNAME,
    tarfile.GNUTYPE_LONGLINK,
    tarfile.XHDTYPE,
    tarfile.XGLTYPE,
    tarfile.SOLARIS_XHDTYPE,
)


class UnsafeEntryError(ProvisionError):
    def __init__(self, container: Path | str, entry: str) -> None:
        super().__init__(
            f"{container} has an entry outside its folder: {entry}.",
            "Get a genuine copy, or make it again with relative paths and links, and with / between folders.",
        )


class BoundedTarInfo(tarfile.TarInfo):
    """tarfile reads a long name or a pax header whole, however long it claims to be."""

    def _proc_member(self, tar: tarfile.TarFile) -> tarfile.TarInfo:  # tarfile's hook for subclasses.
        if self.type in _EXTENDED_HEADERS and not 0 <= self.size <= MAX_HEADER_BYTES:
            raise LimitError(f"a header claims {self.size:,} bytes, which", MAX_HEADER_BYTES, "bytes")
        return super()._proc_member(tar)  # type: ignore[misc, no-any-return]


@dataclass(frozen=True)
class Entry:
    """A file or a link, with its paths normalised. It can be opened until the next entry is asked for."""

    name: str
    size: int
    mode: int
    link_target: str | None
    open: Callable[[], IO[bytes]]

    def read(self, limit: int = -1) -> bytes:
        if limit < 0 and self.size > MAX_ENTRY_BYTES:
            raise LimitError(f"{_shown(self.name)}, in an archive,", MAX_ENTRY_BYTES, "bytes")
        with self.open() as content:
            return content.read(limit)


def inside(container: Path | str, name: str) -> str:
    """The normalised name of an entry in an archive, a manifest or any other list of files."""
    if _is_rooted_or_ambiguous(name) or ".." in name.split("/"):
        raise UnsafeEntryError(container, _shown(name))
    return posixpath.normpath(name)


def entries(archive: Path, wanted: Callable[[str], object] = bool) -> Iterator[Entry]:
    """The files and links whose names are wanted. Every name is judged, and where the wanted links lead."""
    with archive.open("rb") as stream:
        is_zip = stream.read(2) == b"PK"
    return _zip_entries(archive, wanted) if is_zip else _tar_entries(archive, wanted)


def plain_files(archive: Path) -> Iterator[Entry]:
    """Links are judged, and then left out."""
    return (entry for entry in entries(archive) if not entry.link_target)


def tar_name(archive: Path, member: tarfile.TarInfo) -> str:
    return inside(archive, _tar_text(member.name))


def tar_link_target(archive: Path, member: tarfile.TarInfo) -> str | None:
    if not (member.issym() or member.islnk()):
        return None
    return _link_target(archive, tar_name(archive, member), _tar_text(member.linkname), is_symbolic=member.issym())


def _tar_entries(archive: Path, wanted: Callable[[str], object]) -> Iterator[Entry]:
    with _naming(archive), tarfile.open(archive, tarinfo=BoundedTarInfo) as tar:
        size = 0
        for count, member in enumerate(tar, 1):
            _check_totals(count, size := size + member.size)
            name = tar_name(archive, member)
            if wanted(name) and ((target := tar_link_target(archive, member)) or member.isfile()):
                content = cast("Callable[[], IO[bytes]]", partial(tar.extractfile, member))
                yield Entry(name, member.size, member.mode, target, content)
        while tar.fileobj.read(2**20):  # A compressed stream's checksum is at its end.
            pass


def _zip_entries(archive: Path, wanted: Callable[[str], object]) -> Iterator[Entry]:
    with _naming(archive), zipfile.ZipFile(archive) as zipped:
        _check_totals(len(zipped.infolist()), sum(member.file_size for member in zipped.infolist()))
        for member in zipped.infolist():
            name = member.orig_filename
            name = inside(archive, name if member.flag_bits & _ZIP_NAME_IS_UTF8 else _decoded(name.encode("cp437")))
            if wanted(name) and not member.is_dir():
                mode, target = member.external_attr >> 16, None
                if stat.S_ISLNK(mode):
                    with zipped.open(member) as link:
                        target = _link_target(archive, name, _decoded(link.read(_MAX_LINK_BYTES)), is_symbolic=True)
                yield Entry(name, member.file_size, mode, target, partial(zipped.open, member))


def _check_totals(count: int, size: int) -> None:
    if count > MAX_ENTRIES:
        raise LimitError("it", MAX_ENTRIES, "entries")
    if size > MAX_UNPACKED_BYTES:
        raise LimitError("unpacked, it", MAX_UNPACKED_BYTES, "bytes")


@contextmanager
def _naming(archive: Path) -> Iterator[None]:
    """As a ValueError, a limit would pass for DAMAGE."""
    try:
        yield
    except LimitError as error:
        raise ProvisionError(f"{archive} cannot be read: {error.cause}", error.fix) from None


def _link_target(archive: Path, name: str, target: str, *, is_symbolic: bool) -> str:
    """From the top of the archive, which is where a hard link starts."""
    path = posixpath.normpath(posixpath.join(posixpath.dirname(name) if is_symbolic else "", target))
    if _is_rooted_or_ambiguous(target) or ".." in path.split("/"):
        raise UnsafeEntryError(archive, f"{_shown(name)}, a link to {_shown(target)}")
    return path


def _is_rooted_or_ambiguous(name: str) -> bool:
    """A backslash separates folders for some tools, and a NUL ends the name."""
    return bool(_ABSOLUTE.match(name)) or "\\" in name or "\0" in name


def _tar_text(text: str) -> str:
    return _decoded(text.encode("utf-8", "surrogateescape"))


def _decoded(name: bytes) -> str:
    """Chinese Windows writes GBK, in which half of a character can look like a backslash."""
    for encoding in ("utf-8", "gb18030"):
        with suppress(UnicodeDecodeError):
            return name.decode(encoding)
    return name.decode("cp437")


def _shown(name: str) -> str:
    return name if name.isprintable() else ascii(name)
