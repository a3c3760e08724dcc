# SPDX-License-Identifier: GPL-3.0-or-later
"""Check that a download is whole and of the format that its name promises, before any host gets it."""

from __future__ import annotations

import os
import re
import struct
import zipfile
from collections.abc import Callable
from pathlib import Path
from typing import BinaryIO

from ..module_utils.architectures import uname_arch
from ..module_utils.errors import ProvisionError
from ..module_utils.iso9660 import read_disc
from ..module_utils.limits import MAX_DEB_MEMBERS, MAX_DOCKER_BYTES, MAX_HEADER_BYTES, MAX_RPM_TAGS
from .artifact import Artifact
from .downloads import cut_short, damaged, open_download, wrong_format
from .tar_stream import walk

_RPM_LEAD_BYTES = 96
_RPM_HEADER_MAGIC = b"\x8e\xad\xe8\x01"
_RPM_SIGNATURE_SIZE, _RPM_SIGNATURE_LONG_SIZE, _RPM_ARCH = 1000, 270, 1022

_MAKESELF_SIZES = re.compile(rb'^filesizes="([\d ]{1,200})"', re.MULTILINE)
# Newer headers keep their length in a variable. Older ones write it out wherever they use it.
_MAKESELF_LINES = re.compile(rb'^skip="?(\d{1,9})\b|\boffset=(?:`|\$\()head -n "?(\d{1,9})\b', re.MULTILINE)

_ELF_MAGIC = b"\x7fELF"
_ELF_HEADER_BYTES = 64
_ELF_MACHINES = {3: "i686", 21: "ppc64le", 22: "s390x", 40: "armv7l", 62: "x86_64", 183: "aarch64", 243: "riscv64"}
# By class (32 or 64 bits): where the header locates the two tables, and a segment's offset and size in the file.
_ELF_LAYOUTS = {1: ("28xII6xHHHH", "4xI8xI"), 2: ("32xQQ6xHHHH", "8xQ16xQ")}


class _File:
    """A download, in which reading past the end means that it is cut short."""

    def __init__(self, path: Path, stream: BinaryIO) -> None:
        self.path = path
        self.stream = stream
        self.size = stream.seek(0, os.SEEK_END)

    def require_size(self, size: int) -> None:
        if self.size < size:
            raise cut_short(self.path, f"it has {self.size} bytes, and its headers call for at least {size}")

    def require_magic(self, magic: bytes, description: str) -> None:
        if self.head(len(magic)) != magic:
            raise wrong_format(self.path, description)

    def head(self, size: int) -> bytes:
        return self.read(0, min(size, self.size))

    def read(self, offset: int, size: int) -> bytes:
        self.require_size(offset + size)
        self.stream.seek(offset)
        return self.stream.read(size)

    def unpack(self, layout: str, offset: int) -> tuple[int, ...]:
        return struct.unpack(layout, self.read(offset, struct.calcsize(layout)))


def check_package(path: Path, artifact: Artifact) -> str | None:
    """Return the architecture that the file's content is for, or None if it does not say.

    Raises ProvisionError if the file is not whole, or not of its format. Image archives get only
    the checks common to all downloads, since `read_images` has to pass through them anyway.
    """
    with open_download(path) as stream:
        check = _check_docker if artifact.kind == "docker" else _CHECKS.get(artifact.format)
        return check(_File(path, stream)) if check else None


def _check_rpm(file: _File) -> str | None:
    file.require_magic(b"\xed\xab\xee\xdb", "an RPM package")
    signature, signature_end = _read_rpm_header(file, _RPM_LEAD_BYTES)
    header_start = signature_end + -signature_end % 8
    # Either tag counts the bytes of the main header and the payload.
    for tag, layout in ((_RPM_SIGNATURE_SIZE, ">I"), (_RPM_SIGNATURE_LONG_SIZE, ">Q")):
        if tag in signature:
            file.require_size(header_start + file.unpack(layout, signature[tag])[0])
    header, header_end = _read_rpm_header(file, header_start)
    if _RPM_ARCH not in header:
        return None
    value = file.read(header[_RPM_ARCH], min(32, header_end - header[_RPM_ARCH]))
    arch = value.partition(b"\x00")[0].decode("ascii", "replace")
    return None if arch in ("noarch", "") else uname_arch(arch)


def _read_rpm_header(file: _File, start: int) -> tuple[dict[int, int], int]:
    """Return where in the file each tag's value lies, and where the header ends."""
    count, store_size = file.unpack(">8xII", start)
    if file.read(start, 4) != _RPM_HEADER_MAGIC:
        raise damaged(file.path, f"there is no valid RPM header at byte {start}")
    if count > MAX_RPM_TAGS:
        raise damaged(file.path, f"there is no valid RPM header at byte {start}, of at most {MAX_RPM_TAGS:,} tags")
    index = file.read(start + 16, count * 16)
    store = start + 16 + len(index)
    file.require_size(store + store_size)
    offsets = {tag: store + offset for tag, offset in struct.iter_unpack(">I4xI4x", index) if offset < store_size}
    return offsets, store + store_size


def _check_run(file: _File) -> None:
    file.require_magic(b"#!", "a self-extracting installer")
    script = file.head(MAX_HEADER_BYTES)
    if script.partition(b"\n")[0].endswith(b"\r"):
        raise ProvisionError(
            f"{file.path} has Windows line endings, so it was changed in transit.", "Copy it again in binary mode."
        )
    sizes, length = _MAKESELF_SIZES.search(script), _MAKESELF_LINES.search(script)
    if sizes is None:
        return
    line_count = int(length[1] or length[2]) if length else 0
    *header_lines, rest = script.split(b"\n", line_count)
    if len(header_lines) < line_count and file.size == len(script):
        raise cut_short(file.path, "it ends within its shell header")
    # More than this is no fault: a signature may follow the payload.
    file.require_size(len(script) - len(rest) + sum(int(size) for size in sizes[1].split()))


def _check_docker(file: _File) -> str | None:
    file.require_magic(b"\x1f\x8b", "a gzip archive")
    members = walk(file.path, max_bytes=MAX_DOCKER_BYTES, wanted=lambda _name, _size: _ELF_HEADER_BYTES)
    daemons = [member for member in members if member.name == "docker/dockerd"]
    if not daemons:
        raise ProvisionError(
            f"{file.path} does not hold docker/dockerd.", "Use Docker's static archive for Linux, docker-VERSION.tgz."
        )
    return _elf_machine(daemons[-1].content)


def _check_elf(file: _File) -> str | None:
    file.require_magic(_ELF_MAGIC, "a Linux executable")
    header = file.read(0, _ELF_HEADER_BYTES)
    if header[4] not in _ELF_LAYOUTS:
        raise damaged(file.path, "its ELF header is invalid")
    header_layout, segment_layout = (_elf_byte_order(header) + layout for layout in _ELF_LAYOUTS[header[4]])
    segments_at, sections_at, segment_size, segments, section_size, sections = file.unpack(header_layout, 0)
    file.require_size(sections_at + sections * section_size)
    # A stripped or packed binary may have no section table, but none can do without its segments.
    for index in range(segments):
        offset, size = file.unpack(segment_layout, segments_at + index * segment_size)
        file.require_size(offset + size if size else 0)
    return _elf_machine(header)


def _elf_machine(header: bytes) -> str | None:
    if len(header) < _ELF_HEADER_BYTES or not header.startswith(_ELF_MAGIC):
        return None
    (machine,) = struct.unpack_from(_elf_byte_order(header) + "H", header, 18)
    # An unknown machine must differ from the host's, where None would mean that any host will do.
    return _ELF_MACHINES.get(machine, f"ELF machine {machine}")


def _elf_byte_order(header: bytes) -> str:
    return ">" if header[5] == 2 else "<"


def _check_deb(file: _File) -> None:
    magic = b"!<arch>\n"
    file.require_magic(magic, "a Debian package")
    position = len(magic)
    for _ in range(MAX_DEB_MEMBERS):
        header = file.read(position, 60)
        if not header[48:58].strip().isdigit():
            break
        position += len(header) + int(header[48:58])
        file.require_size(position)
        if header.startswith(b"data.tar"):
            return
        position += position % 2
    raise damaged(file.path, f"it has no data archive among its first {MAX_DEB_MEMBERS} members")


def _check_zip(file: _File) -> None:
    file.require_magic(b"PK\x03\x04", "a zip archive")
    if not zipfile.is_zipfile(file.stream):
        raise cut_short(file.path, "the table of contents at its end is missing")


def _check_iso(file: _File) -> str | None:
    return read_disc(str(file.path)).arch


_CHECKS: dict[str, Callable[[_File], str | None]] = {
    "binary": _check_elf,
    "deb": _check_deb,
    "iso": _check_iso,
    "rpm": _check_rpm,
    "run": _check_run,
    "zip": _check_zip,
}
