# SPDX-License-Identifier: GPL-3.0-or-later
"""Deletion that follows no symbolic link and enters no other mount."""

from __future__ import annotations

import os
import re
import shutil
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from ..errors import ProvisionError
from ..files import read_text


def link_on_the_way(path: Path) -> Path | None:
    return next((each for each in (*reversed(path.parents), path) if each.is_symlink()), None)


def mounts_in(folder: Path) -> list[Path]:
    # Only a space or a line feed separates: the kernel escapes those in a name, and not all other white space.
    names = re.findall(r"^(?:[^ \n]+ ){4}([^ \n]+)", read_text("/proc/self/mountinfo") or "", re.MULTILINE)
    points = (Path(re.sub(r"\\([0-7]{3})", lambda code: chr(int(code[1], 8)), name)) for name in names)
    return sorted(point for point in points if folder in point.parents)


def delete_file(path: Path) -> None:
    _refuse_links(path.parent)
    path.unlink(missing_ok=True)


def delete_tree(folder: Path, last: str = "") -> None:
    """A mount point is emptied, and stays. `last` names the entry by which a rerun would know the folder."""
    _refuse_links(folder)
    if mounts := mounts_in(folder):
        raise ProvisionError(f"{mounts[0]} is mounted, so {folder} was not deleted.", "Unmount it, and run again.")
    for path in sorted(folder.iterdir(), key=lambda path: path.name == last) if folder.is_dir() else ():
        if path.is_symlink() or not path.is_dir():
            path.unlink()
        elif path.name != "lost+found":
            shutil.rmtree(path)
    delete_empty([str(folder)])


def delete_empty(folders: Iterable[str]) -> list[str]:
    """Returns those that are still there."""
    inner_first = sorted(folders, reverse=True)
    for folder in map(Path, inner_first):
        if not link_on_the_way(folder):
            with suppress(OSError):
                folder.rmdir()
    return sorted(filter(os.path.lexists, inner_first))


def _refuse_links(folder: Path) -> None:
    if link := link_on_the_way(folder):
        raise ProvisionError(f"{link} has become a symbolic link, so nothing behind it was deleted.", "Run again.")
