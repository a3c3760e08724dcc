# SPDX-License-Identifier: GPL-3.0-or-later
"""The operator's downloads on the controller."""

from __future__ import annotations

import os
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

from ..module_utils.errors import ProvisionError
from ..module_utils.stamps import Stamps
from ..module_utils.versions import same_version, version_key
from .artifact import Artifact, identify, original_name
from .cache import cache_folder
from .package_check import check_package
from .vendor_zip import CacheError, Zipped, kinds_in, packages_in

_DEEPEST = 4


def controller_stamps() -> Stamps:
    return Stamps(cache_folder() / "stamps")


def with_home(name: str) -> Path:
    """Expands ~. Path.expanduser would raise for a user that does not exist."""
    return Path(os.path.expanduser(name))  # noqa: PTH111


def visible_files(path: Path) -> list[Path]:
    """A file, or a folder's files without .git and the hidden leftovers of download tools."""
    if not path.is_dir():
        return [path]
    found = []
    for folder, folders, files in os.walk(path, followlinks=True):
        folders[:] = [name for name in folders if not name.startswith(".")]
        found += [Path(folder, name) for name in files if not name.startswith(".")]
    return sorted(found)


class PackageError(ProvisionError):
    def __init__(self, code: str, cause: str, fix: str) -> None:
        super().__init__(cause, fix)
        self.code = code


@dataclass(frozen=True)
class Download:
    path: Path
    artifact: Artifact
    zipped: Zipped | None = None  # Until it is picked, its path goes through the zip and cannot be opened.
    problem: ProvisionError | None = None  # It stands for what an unreadable zip should hold.

    @property
    def version(self) -> str:
        return self.artifact.version or ""

    @property
    def size(self) -> int:
        return self.zipped.size if self.zipped else self.path.stat().st_size


@dataclass(frozen=True)
class Wanted:
    """A package that a host needs, and the words for asking the operator about it."""

    kind: str
    title: str
    example: str
    source: str
    arch: str
    chip: str | None = None
    version: str | None = None
    version_variable: str | None = None
    formats: Sequence[str] = ()  # Those that can be used, best first.

    def misfit(self, artifact: Artifact) -> tuple[str, str] | None:
        """The code and the words for why a file's name rules it out."""
        if artifact.chip and self.chip and artifact.chip != self.chip:
            return "package-wrong-chip", f"is for the {artifact.chip} chip, and this host has the {self.chip}"
        if artifact.arch and artifact.arch != self.arch:
            return "package-wrong-arch", f"is for {artifact.arch}, and this host is {self.arch}"
        if self.version and not same_version(artifact.version, self.version):
            return "package-missing", f"is not version {self.version}"
        if self.formats and artifact.format not in self.formats:
            return "package-missing", f"is not in the form {' or '.join(self.formats)}"
        return None

    @property
    def advice(self) -> str:
        return f"Get it from {self.source}; its name is like {self.example}."


class FileStore:
    """Folders, subfolders and vendor zips. A file hides one with the same relative path in a later folder."""

    def __init__(self, folders: Sequence[Path], stamps: Stamps) -> None:
        self.folders = folders
        self.stamps = stamps
        self._zips: dict[Path, list[Download]] = {}

    def __str__(self) -> str:
        places = (str(folder) if folder.is_dir() else f"{folder} (no such folder)" for folder in self.folders)
        return " or ".join(places) or "provision_files, which names no folder"

    def of_kind(self, kind: str) -> list[Download]:
        found = [download for download in self._downloads if not kinds_in(download.artifact)]
        for archive in (download for download in self._downloads if kind in kinds_in(download.artifact)):
            if archive.path not in self._zips:
                self._zips[archive.path] = self._look_into(archive)
            found += self._zips[archive.path]
        return [download for download in found if download.artifact.kind == kind]

    def named(self, name: str) -> Path | None:
        """A file or folder by its absolute path, its path in one of the folders, or its name in any subfolder."""
        return next(self.all_named(name), None)

    def all_named(self, name: str) -> Iterator[Path]:
        """Where nothing has the name, a browser's only copy of that file stands in. Of several, any may be meant."""
        direct = [path for folder in self.folders if os.access(path := folder / with_home(name), os.F_OK)]
        yield from direct
        yield from (deeper := [path for path in self._paths if path.name == name])
        if not direct and not deeper:
            copies = [path for path in self._paths if original_name(path.name) == name and path.is_file()]
            if len(copies) == 1:
                yield copies[0]

    def versions(self, wanted: Wanted) -> list[str]:
        """The versions that would fit, going by names alone."""
        fitting = [each for each in self.of_kind(wanted.kind) if not wanted.misfit(each.artifact)]
        return sorted(_versions(fitting), key=version_key)

    def versions_asked_for(self, wanted: Wanted) -> list[str]:
        """The version that the inventory names, or else those that the operator has put among the files."""
        return [wanted.version] if wanted.version else self.versions(wanted)

    def is_satisfied(self, wanted: Wanted, installed: str | None) -> bool:
        """With no version named, what is installed stays unless the files have only other versions."""
        asked = self.versions_asked_for(wanted)
        return installed is not None and (not asked or any(same_version(installed, each) for each in asked))

    def pick(self, wanted: Wanted) -> Download:
        """The one whole file that fits."""
        fitting, misfits = [], []
        for download in self.of_kind(wanted.kind):
            if misfit := wanted.misfit(download.artifact):
                misfits.append((misfit[0], f"{download.path.name} {misfit[1]}."))
            else:
                fitting.append(download)
        if len(set(map(version_key, _versions(fitting)))) > 1:
            names = ", ".join(download.path.name for download in fitting)
            choose = f"Set {wanted.version_variable}, or keep" if wanted.version_variable else "Keep"
            raise PackageError("package-ambiguous", f"More than one {wanted.title} fits: {names}.", f"{choose} one.")
        damaged = []
        for copies in _best_first(fitting, wanted):
            whole = []
            for candidate in copies:
                try:
                    download, arch = self._examine(candidate)
                except ProvisionError as error:
                    code = "disk-full" if isinstance(error, CacheError) else "package-damaged"
                    damaged.append(PackageError(code, error.cause, error.fix))
                    continue
                if arch in (None, wanted.arch):
                    whole.append(download)
                else:
                    seen = f"{download.path.name} holds programs for {arch}, and this host is {wanted.arch}."
                    misfits.append(("package-wrong-arch", seen))
            if whole:
                return _only(whole, wanted)
        if damaged:
            raise damaged[0]
        code = misfits[0][0] if misfits else "package-missing"
        cause = " ".join([f"There is no {wanted.title} for this host in {self}.", *(seen for _, seen in misfits)])
        raise PackageError(code, cause, wanted.advice)

    def _examine(self, download: Download) -> tuple[Download, str | None]:
        """The download as a file of its own, and the architecture that its content is for."""
        if download.problem:
            raise download.problem
        path, artifact = download.zipped.unpack(self.stamps) if download.zipped else download.path, download.artifact
        try:
            return Download(path, artifact), self.stamps.recall(path, "arch", lambda _: check_package(path, artifact))
        except ProvisionError as error:
            raise ProvisionError(error.cause.replace(str(path), str(download.path)), error.fix) from None

    def _look_into(self, archive: Download) -> list[Download]:
        try:
            packages = packages_in(archive.path, archive.artifact, self.stamps)
        except ProvisionError as error:
            first, *others = (replace(archive.artifact, kind=kind, format="run") for kind in kinds_in(archive.artifact))
            promised = [first, *(replace(each, version=None) for each in others)]
            return [Download(archive.path, each, problem=error) for each in promised]
        return [Download(archive.path / each.name, each.artifact, each) for each in packages]

    @cached_property
    def _downloads(self) -> list[Download]:
        originals_first = sorted(self._paths, key=lambda path: original_name(path.name) != path.name)
        named = ((path, identify(path.name)) for path in originals_first)
        return [Download(path, artifact) for path, artifact in named if artifact and path.is_file()]

    @cached_property
    def _paths(self) -> list[Path]:
        found: dict[Path, Path] = {}
        for folder in self.folders:
            for path in _walk(folder, _DEEPEST):
                found.setdefault(path.relative_to(folder), path)
        return list(found.values())


def _versions(downloads: Sequence[Download]) -> set[str]:
    """An unreadable zip does not tell the version of its firmware."""
    return {each.version for each in downloads if each.version or not each.problem}


def _best_first(fitting: list[Download], wanted: Wanted) -> Iterator[list[Download]]:
    """Groups to choose from. Nothing is unpacked while a loose copy will do, and then only one at a time."""
    for form in wanted.formats or sorted({each.artifact.format for each in fitting}):
        copies = [each for each in fitting if each.artifact.format == form]
        yield [each for each in copies if not each.zipped]
        if zipped := [each for each in copies if each.zipped]:
            first = _only(zipped, wanted)
            yield [first]
            yield from ([each] for each in zipped if each is not first)


def _only(copies: list[Download], wanted: Wanted) -> Download:
    """Copies of one download, such as a browser's `name (1).rpm`, count as one."""
    if len({copy.size for copy in copies}) > 1:
        names = ", ".join(str(copy.path) for copy in copies)
        raise PackageError(
            "package-ambiguous", f"These files are each a {wanted.title}, and differ: {names}.", "Keep one."
        )
    return min(copies, key=lambda copy: len(copy.path.name))


def _walk(folder: Path, depth: int) -> Iterator[Path]:
    if depth and os.access(folder, os.R_OK | os.X_OK) and folder.is_dir():
        for path in sorted(folder.iterdir()):
            if not path.name.startswith("."):
                yield path
                if not os.access(path / "config.json", os.F_OK):  # No package lives inside a model.
                    yield from _walk(path, depth - 1)
