# SPDX-License-Identifier: GPL-3.0-or-later
"""Read an installation disc without mounting it, so that it can be judged before a host changes.

The layout is that of ECMA-119. Long names come from Rock Ridge or else from Joliet, as they do
when Linux mounts the disc.
"""

from __future__ import annotations

import configparser
import errno
import os
import re
import stat
import struct
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import BinaryIO

from .architectures import uname_arch
from .archives import inside
from .errors import ProvisionError
from .limits import MAX_DIRECTORY_BYTES, MAX_HEADER_BYTES
from .parsing import as_text

SECTOR = 2048
MAX_DESCRIPTORS = 64
MAX_CONTINUATIONS = 8  # A name has at most 255 bytes.

_FIRST_DESCRIPTOR_SECTOR = 16
_PRIMARY, _SUPPLEMENTARY, _TERMINATOR = 1, 2, 255
_JOLIET_ESCAPES = (b"%/@", b"%/C", b"%/E")
_ROOT_RECORD = slice(156, 190)
# Length, first sector, size, flags and name length. Each number's big-endian twin is skipped.
_RECORD = struct.Struct("<BxI4xI4x7xB6xB")
_CONTINUATION = struct.Struct("<4xI4xI4xI4x")
_DIRECTORY_FLAG = 0x02
_SELF_AND_PARENT = (b"\x00", b"\x01")

_LABEL_RELEASE = re.compile(r"\d\d\.\d\d(?:\.\d+)?(?:-LTS)?(?:-SP\d+)?", re.IGNORECASE)
_LABEL_ARCH = re.compile(r"aarch64|arm64|x86[-_]64|amd64|riscv64|loongarch64|ppc64le", re.IGNORECASE)
_GET_AGAIN = "Download or attach the image again, and compare its SHA-256 with the publisher's."
_ATTACH = "Attach the installation disc as virtual media, or give the path of an ISO file."


@dataclass(frozen=True)
class Disc:
    """What an installation disc is for, and what it holds."""

    label: str
    release: str | None  # Such as "24.03-LTS-SP3".
    arch: str | None
    packages: list[str]  # The names of the RPM files in Packages/.
    keys: list[str]  # The names of the RPM-GPG-KEY* files in the root.
    has_repodata: bool


@dataclass(frozen=True)
class _Entry:
    sector: int
    size: int
    is_directory: bool
    identifier: bytes
    system_use: bytes


def read_disc(path: str) -> Disc:
    """Describe an ISO file, or the disc in a block device such as /dev/sr0."""
    try:
        mode = Path(path).stat().st_mode
        if not (stat.S_ISREG(mode) or stat.S_ISBLK(mode)):
            raise ProvisionError(f"{path} is neither a file nor a block device.", _ATTACH)
        with Path(path).open("rb") as stream:
            if stat.S_ISBLK(mode) and stream.seek(0, os.SEEK_END) == 0:
                raise OSError(errno.ENOMEDIUM, "No medium found")
            return _describe(_Volume(path, stream))
    except FileNotFoundError:
        raise ProvisionError(f"{path} does not exist.", _ATTACH) from None
    except OSError as error:
        # Controllers may run macOS, which has no number for this error.
        if errno.errorcode.get(error.errno or 0) == "ENOMEDIUM":
            raise ProvisionError(f"There is no disc in {path}.", _ATTACH) from None
        raise ProvisionError(
            f"{path} cannot be read: {error.strerror}.",
            "Check its permissions and, for virtual media, that the console session is still connected.",
        ) from None


def _describe(volume: _Volume) -> Disc:
    root = volume.list_directory(volume.root)
    release, arch = _read_treeinfo(volume, root.get(".treeinfo"))
    release = release or _find(_LABEL_RELEASE, volume.label)
    arch = arch or _find(_LABEL_ARCH, volume.label)
    return Disc(
        label=volume.label,
        release=release,
        arch=uname_arch(arch) if arch else None,
        packages=sorted(name for name in volume.list_directory(root.get("Packages")) if name.endswith(".rpm")),
        keys=sorted(name for name, entry in root.items() if name.startswith("RPM-GPG-KEY") and not entry.is_directory),
        has_repodata="repomd.xml" in volume.list_directory(root.get("repodata")),
    )


def _read_treeinfo(volume: _Volume, entry: _Entry | None) -> tuple[str | None, str | None]:
    """Return the release and architecture in .treeinfo. A broken one is as good as none: the label remains."""
    if entry is None or entry.size > MAX_HEADER_BYTES:
        return None, None
    treeinfo = configparser.ConfigParser(interpolation=None, strict=False)
    try:
        treeinfo.read_string(as_text(volume.read(entry.sector, entry.size)))
    except configparser.Error:
        return None, None
    return (
        treeinfo.get("general", "version", fallback=None) or treeinfo.get("release", "version", fallback=None),
        treeinfo.get("general", "arch", fallback=None) or treeinfo.get("tree", "arch", fallback=None),
    )


def _find(pattern: re.Pattern[str], text: str) -> str | None:
    match = pattern.search(text)
    return match.group() if match else None


class _Volume:
    """The file system on a disc."""

    def __init__(self, path: str, stream: BinaryIO) -> None:
        self._path = path
        self._stream = stream
        self._size = stream.seek(0, os.SEEK_END)  # stat() gives 0 for a block device.
        primary, joliet = self._find_descriptors()
        declared_size = int.from_bytes(primary[80:84], "little") * SECTOR
        if self._size < declared_size:
            raise ProvisionError(f"{path} is cut short: it has {self._size} of {declared_size} bytes.", _GET_AGAIN)
        self.label = primary[40:72].decode("ascii", "replace").strip(" \x00")
        self.root = self._parse_record(primary[_ROOT_RECORD])
        self._encoding = "latin-1"
        # Rock Ridge announces itself in the root's own record, with the bytes to skip in all others.
        announcement = self._parse_record(self.read(self.root.sector, SECTOR)).system_use
        self._rock_ridge_skip = announcement[6] if announcement[:2] == b"SP" and len(announcement) > 6 else None
        if self._rock_ridge_skip is None and joliet:
            self.root = self._parse_record(joliet[_ROOT_RECORD])
            self._encoding = "utf-16-be"

    def read(self, sector: int, size: int, offset: int = 0) -> bytes:
        start = sector * SECTOR + offset
        if start + size > self._size:
            raise self._damaged("a record points beyond its end")
        self._stream.seek(start)
        return self._stream.read(size)

    def list_directory(self, directory: _Entry | None) -> dict[str, _Entry]:
        """Return the entries of a directory by name. What is absent, or is a file, has none."""
        if directory is None or not directory.is_directory:
            return {}
        if directory.size > MAX_DIRECTORY_BYTES:
            raise self._damaged(
                f"a directory claims to have {directory.size:,} bytes, and the limit is {MAX_DIRECTORY_BYTES:,}"
            )
        entries = self._parse_records(self.read(directory.sector, directory.size))
        named = ((self._name(entry), entry) for entry in entries if entry.identifier not in _SELF_AND_PARENT)
        return {inside(self._path, name): entry for name, entry in named}

    def _find_descriptors(self) -> tuple[bytes, bytes | None]:
        primary = joliet = None
        self._stream.seek(_FIRST_DESCRIPTOR_SECTOR * SECTOR)
        for _ in range(MAX_DESCRIPTORS):
            descriptor = self._stream.read(SECTOR)
            if len(descriptor) < SECTOR or descriptor[1:6] != b"CD001" or descriptor[0] == _TERMINATOR:
                break
            if descriptor[0] == _PRIMARY:
                primary = primary or descriptor
            elif descriptor[0] == _SUPPLEMENTARY and descriptor[88:91] in _JOLIET_ESCAPES:
                joliet = descriptor
        if primary is None:
            raise ProvisionError(f"{self._path} ({self._size} bytes) is not an ISO 9660 image.", _GET_AGAIN)
        return primary, joliet

    def _parse_records(self, directory: bytes) -> Iterator[_Entry]:
        position = 0
        while position < len(directory):
            length = directory[position]
            if length:
                yield self._parse_record(directory[position : position + length])
            # No record straddles two sectors: zeros fill the rest of the first.
            position += length or SECTOR - position % SECTOR

    def _parse_record(self, record: bytes) -> _Entry:
        if len(record) <= _RECORD.size:
            raise self._damaged("a directory record is incomplete")
        length, sector, size, flags, name_length = _RECORD.unpack_from(record)
        name_end = _RECORD.size + name_length
        system_use = record[name_end + name_end % 2 : length]
        return _Entry(sector, size, bool(flags & _DIRECTORY_FLAG), record[_RECORD.size : name_end], system_use)

    def _name(self, entry: _Entry) -> str:
        if self._rock_ridge_skip is not None:
            fields = self._system_use_fields(entry.system_use[self._rock_ridge_skip :])
            name = b"".join(field[5:] for field in fields if field.startswith(b"NM"))
            if name:
                return name.decode("utf-8", "replace")
        return entry.identifier.decode(self._encoding, "replace").partition(";")[0].rstrip(".")

    def _system_use_fields(self, area: bytes) -> Iterator[bytes]:
        """Yield a record's Rock Ridge fields, including those that overflowed into continuation areas."""
        for _ in range(MAX_CONTINUATIONS):
            continuation = None
            while len(area) >= 4 and area[2] >= 4 and not area.startswith(b"ST"):
                field, area = area[: area[2]], area[area[2] :]
                if field.startswith(b"CE") and len(field) == _CONTINUATION.size:
                    continuation = _CONTINUATION.unpack(field)
                yield field
            if continuation is None:
                return
            sector, offset, size = continuation
            area = self.read(sector, min(size, SECTOR), offset)
        raise self._damaged("a file name never ends")

    def _damaged(self, detail: str) -> ProvisionError:
        return ProvisionError(f"The file system of {self._path} is damaged: {detail}.", _GET_AGAIN)
