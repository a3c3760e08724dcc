# SPDX-License-Identifier: GPL-3.0-or-later
"""Reading and writing small files."""

from __future__ import annotations

import os
import shutil
import stat
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import IO

from .parsing import as_text, read_bytes

MANAGED = "Managed by npuops.provision"


def read_text(path: str | Path) -> str | None:
    """None when there is no such file. Bytes that are not UTF-8 survive a rewrite."""
    try:
        return read_bytes(path).decode("utf-8", "surrogateescape")
    except (FileNotFoundError, NotADirectoryError, IsADirectoryError):
        return None


def read_end(path: str | Path, size: int = 2**20) -> str:
    """The end of a log. Empty for what is absent, closed, or no regular file."""
    try:
        if not Path(path).is_file():
            return ""
        with Path(path).open("rb") as stream:
            stream.seek(max(os.fstat(stream.fileno()).st_size - size, 0))
            return stream.read(size).decode("utf-8", "replace")
    except OSError:
        return ""


def read_pairs(path: str | Path) -> dict[str, str]:
    return parse_pairs(as_text(read_text(path) or ""))


def parse_pairs(text: str) -> dict[str, str]:
    """`key=value` lines, as in os-release, version.info and `systemctl show`."""
    pairs = (line.partition("=") for line in text.splitlines())
    return {key.strip(): value.strip().strip('"') for key, equals, value in pairs if equals}


def others_can_read(path: Path) -> bool:
    folders = {*path.parents, *path.resolve().parents}
    return bool(path.stat().st_mode & stat.S_IROTH) and all(each.stat().st_mode & stat.S_IXOTH for each in folders)


def nearest_existing(path: Path) -> Path:
    """The path itself, or the closest folder around it that this user can see."""
    return next(each for each in (path, *path.parents) if os.access(each, os.F_OK))


def make_folder(path: Path) -> None:
    """Like `mkdir -p`, with mode 755 even under a hardened umask."""
    if not path.is_dir():
        make_folder(path.parent)
        path.mkdir(exist_ok=True)
        path.chmod(0o755)


@contextmanager
def replacing(path: Path, mode: int | None = None) -> Iterator[IO[bytes]]:
    """A stream that takes the file's place only once it is whole and on disk.

    An existing file keeps its owner, its SELinux label and, unless one is given, its mode.
    """
    path = path.resolve()
    make_folder(path.parent)
    handle, name = tempfile.mkstemp(dir=path.parent, prefix=f".{path.name}.")
    draft = Path(name)
    try:
        with os.fdopen(handle, "wb") as stream:
            if path.exists():
                shutil.copystat(path, draft)
                os.chown(draft, path.stat().st_uid, path.stat().st_gid)
            else:
                draft.chmod(0o644)
            if mode is not None:
                draft.chmod(mode)
            yield stream
            stream.flush()
            os.fsync(handle)
        settle_time(draft)
        draft.replace(path)
        with suppress(OSError):  # Not every filesystem can sync a folder.
            sync(path.parent)
    finally:
        draft.unlink(missing_ok=True)


def sync(path: Path) -> None:
    """Of a file, its content. Of a folder, its names: until then a power cut can undo a rename."""
    handle = os.open(path, os.O_RDONLY)
    try:
        os.fsync(handle)
    finally:
        os.close(handle)


def settle_time(path: Path) -> None:
    """On FUSE and NFS a new file's time is provisional. Left so, it would pass for a change after the next boot."""
    now = time.time_ns()
    os.utime(path, ns=(now, now))


def write_text(path: Path, text: str, mode: int | None = None) -> None:
    with replacing(path, mode) as stream:
        stream.write(text.encode("utf-8", "surrogateescape"))
