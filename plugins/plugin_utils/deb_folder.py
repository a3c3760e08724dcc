# SPDX-License-Identifier: GPL-3.0-or-later
"""A folder of .deb files among the downloads, which stands in for Ubuntu's mirrors behind an air gap."""

from __future__ import annotations

import re
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

from ..module_utils.apt import INDEX
from ..module_utils.limits import MAX_NAME_LENGTH
from ..module_utils.parsing import LimitError, as_text, read_bytes
from .file_store import FileStore, PackageError

_MAKE_INDEX = f"apt-ftparchive packages . >{INDEX}"


@dataclass(frozen=True)
class DebFolder:
    path: Path
    index: str
    files: list[Path]  # The index among them.


def folder_name(system: str, arch: str) -> str:
    """ubuntu-22.04-aarch64-debs, for ubuntu-22.04.5-LTS-Jammy-Jellyfish. So each host finds only its own."""
    release = re.match(r"[^-]*(-\d+(\.\d+)?)?", system.lower())
    return f"{release[0] if release else system}-{arch}-debs"


def recipe(name: str, packages: Iterable[str]) -> str:
    """With no record of what is installed, apt fetches every dependency too."""
    return (
        f"On a connected machine or in a container with the same release and architecture, in a new folder {name}, "
        "run `apt-get update && apt-get install apt-utils && apt-get install --download-only --no-install-recommends "
        f'-o Dir::State::status=/dev/null -o Dir::Cache::archives="$PWD" {" ".join(packages)} && {_MAKE_INDEX} '
        "&& rm -r lock partial`. Put that folder among the files."
    )


def find(files: FileStore, name: str) -> DebFolder | None:
    """apt checks each file's hash against the index as it installs."""
    if (path := next((each for each in files.all_named(name) if each.is_dir()), None)) is None:
        return None
    fix = f"Copy the folder again, or run `{_MAKE_INDEX}` in it."
    try:
        index = as_text(read_bytes(path / INDEX))
    except LimitError as error:
        raise PackageError("package-damaged", error.cause, fix) from None
    except OSError as error:
        raise PackageError("package-damaged", f"{path / INDEX} cannot be read: {error.strerror}.", fix) from None
    listed = [dict(re.findall(r"^(Filename|Size): (.+)$", each, re.MULTILINE)) for each in index.split("\n\n")]
    sizes = {each["Filename"].removeprefix("./"): each.get("Size") for each in listed if "Filename" in each}
    if not sizes or any("/" in file or len(file.encode()) > MAX_NAME_LENGTH for file in sizes):
        raise PackageError("package-damaged", f"{path / INDEX} does not list files that lie beside it.", fix)
    found = {file: str((path / file).stat().st_size) for file in sizes if (path / file).is_file()}
    if wrong := [file for file, size in sizes.items() if found.get(file, "") != size]:
        seen = f"These files in {path} are missing, or not of the size that {INDEX} gives: {', '.join(wrong)}."
        raise PackageError("package-damaged", seen, fix)
    return DebFolder(path, index, [path / file for file in (*sizes, INDEX)])
