# SPDX-License-Identifier: GPL-3.0-or-later
"""A project's source as one archive on the controller: from an archive or a folder among the files, or a git ref."""

from __future__ import annotations

import gzip
import hashlib
import io
import os
import re
import shutil
import subprocess
import tarfile
import tempfile
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from ..module_utils.archives import DAMAGE, plain_files
from ..module_utils.errors import ProvisionError
from ..module_utils.files import replacing
from .artifact import original_name
from .cache import cache_folder
from .file_store import FileStore, PackageError
from .locks import exclusive

_COMMIT = re.compile(r"[0-9a-f]{40}")


@dataclass(frozen=True)
class Project:
    name: str
    role: str  # Has the variables ROLE_source, ROLE_git_repo and ROLE_git_ref.
    marks: Sequence[str]  # Files that its tree must have.
    advice: str
    has_submodules: bool = False

    def is_named(self, settings: Mapping[str, Any]) -> bool:
        return bool(settings[f"{self.role}_source"] or settings[f"{self.role}_git_ref"])

    def title(self, settings: Mapping[str, Any], archive: Path) -> str:
        """With the ref, or with what the name of the archive or folder adds to the project's."""
        name = original_name(Path(settings[f"{self.role}_source"] or archive.name).name)
        version = re.sub(rf"^{re.escape(self.name)}-?|\.(tar\.gz|tgz|zip)$", "", name)
        return f"{self.name} {settings[f'{self.role}_git_ref'] or version}".strip()

    def archive_name(self, repository: str, ref: str) -> str:
        """Under this name a bundle carries a git ref to a controller that has no network."""
        label = re.sub(r"[^\w.-]", "_", ref)[:20]
        return f"{self.name}-{label}-{_identity(f'{repository} {ref}')}.tar.gz"

    def find(self, settings: Mapping[str, Any], files: FileStore, suits: Callable[[Path], bool] | None = None) -> Path:
        """`suits` chooses among the archives that are found by their names alone."""
        name, repository, ref = (settings[f"{self.role}_{key}"] for key in ("source", "git_repo", "git_ref"))
        if name and ref:
            seen = f"Both {self.role}_source and {self.role}_git_ref are set."
            raise PackageError("setting-invalid", seen, "Keep one.")
        if ref and not repository:
            raise PackageError("setting-invalid", f"{self.role}_git_ref is set alone.", f"Set {self.role}_git_repo.")
        if ref:
            source = files.named(self.archive_name(repository, ref)) or self._from_git(repository, ref)
        else:
            source = self._from_files(name, files, suits)
        if source.is_dir():
            self._require_marks(source, [mark for mark in self.marks if (source / mark).is_file()])
            return self._from_folder(source)
        files.stamps.recall(source, f"{self.role}-source", lambda path: self._require_marks(path, member_names(path)))
        return source

    def _require_marks(self, source: Path, names: Sequence[str]) -> None:
        if not {*names, *(name.partition("/")[2] for name in names)}.issuperset(self.marks):
            raise PackageError("package-damaged", f"{source.name} does not hold {self.name}'s source.", self.advice)

    def _from_files(self, name: str | None, files: FileStore, suits: Callable[[Path], bool] | None) -> Path:
        if name:
            found = list(filter(None, [files.named(name)]))
        else:
            found = [each.path for each in files.of_kind(f"{self.role}_source") if not suits or suits(each.path)]
        if not found:
            seen = f"There is no {name or f'suitable {self.name} source archive'} in {files}."
            raise PackageError("package-missing", seen, self.advice)
        if len({files.stamps.sha256(path) for path in found if path.is_file()}) > 1:
            seen = f"There is more than one {self.name} source archive: {', '.join(path.name for path in found)}."
            raise PackageError("package-ambiguous", seen, f"Set {self.role}_source, or keep one.")
        return found[0]

    def _from_folder(self, folder: Path) -> Path:
        """Packed again only when a file has been touched."""
        stem = f"{self.name}-{_identity(folder.resolve())}"
        try:
            paths = _tree(folder)
            state = _identity([(str(path), path.stat().st_size, path.stat().st_ctime_ns) for path in paths])
            archive = cache_folder() / "sources" / state / f"{stem}.tar.gz"
            with exclusive(stem):
                if not archive.exists():
                    for outdated in archive.parents[1].glob(f"*/{archive.name}"):
                        shutil.rmtree(outdated.parent)
                    _pack(folder, paths, archive, self.name)
        except OSError as error:
            fix = "Check that this user can read it, and that the controller's disk has room."
            raise PackageError("package-damaged", f"{folder} cannot be packed: {error}.", fix) from None
        return archive

    def _from_git(self, repository: str, ref: str) -> Path:
        """Fetched once. Only a tag or a commit is taken, since a branch would move under the hosts."""
        archive = cache_folder() / "sources" / self.archive_name(repository, ref)
        with exclusive(archive.name):
            if not archive.exists():
                archive.parent.mkdir(parents=True, exist_ok=True)
                with tempfile.TemporaryDirectory(dir=archive.parent) as clone:
                    wanted = ref if _COMMIT.fullmatch(ref) else f"refs/tags/{ref}"
                    self._git(ref, "init", clone)
                    self._git(ref, "-C", clone, "remote", "add", "--", "origin", _absolute(repository))
                    self._git(ref, "-C", clone, "fetch", "--depth=1", "origin", wanted)
                    self._git(ref, "-C", clone, "checkout", "--quiet", "FETCH_HEAD")
                    if self.has_submodules:
                        self._git(ref, "-C", clone, "submodule", "--quiet", "update", "--init", "--recursive")
                    _pack(Path(clone), _tree(Path(clone)), archive, self.name)
        return archive

    def _git(self, ref: str, *arguments: str) -> None:
        environment = {**os.environ, "GIT_TERMINAL_PROMPT": "0"}
        try:
            done = subprocess.run(["git", *arguments], env=environment, capture_output=True, text=True, check=False)
            problem = done.returncode and (done.stderr.strip().splitlines() or ["git failed"])[0]
        except OSError:
            problem = "git is not installed on the controller"
        if problem:
            raise PackageError(
                "source-unreachable",
                f"{self.name} {ref} cannot be fetched: {re.sub(r'//[^/@ ]+@', '//', str(problem))}",
                f"Set {self.role}_git_ref to a tag or a full 40-digit commit, not a branch. On a controller with no "
                "network, bring it with bundle.yml, or put a source archive among the files instead.",
            )


def member_names(archive: Path) -> list[str]:
    """Of its files, and not its folders."""
    try:
        return [entry.name for entry in plain_files(archive)]
    except ProvisionError as error:
        raise PackageError("package-damaged", error.cause, error.fix) from None
    except (*DAMAGE, OSError):
        seen = f"{archive.name} is cut short, or is not a .tar.gz or .zip archive."
        raise PackageError("package-damaged", seen, "Download it again.") from None


def _tree(top: Path) -> list[Path]:
    """A clone's files, without git's own and without what building it by hand has left."""
    found = []
    for folder, folders, names in os.walk(top):
        folders[:] = [name for name in folders if name != ".git" and not Path(folder, name, "CMakeCache.txt").exists()]
        found += [Path(folder, name) for name in names if name != ".git"]
    return sorted(path for path in found if path.is_file())


def _pack(folder: Path, paths: Sequence[Path], archive: Path, top: str) -> None:
    """With no times or owners, so that the same files always make the same build."""
    with (
        replacing(archive) as stream,
        gzip.GzipFile("", "wb", 6, stream, mtime=0) as packed,
        tarfile.open(fileobj=packed, mode="w") as tar,
    ):
        for path in paths:
            content, member = path.read_bytes(), tarfile.TarInfo(f"{top}/{path.relative_to(folder)}")
            member.size, member.mode = len(content), 0o755 if path.stat().st_mode & 0o100 else 0o644
            tar.addfile(member, io.BytesIO(content))


def _absolute(repository: str) -> str:
    return str(Path(repository).absolute()) if os.access(repository, os.F_OK) else repository


def _identity(value: object) -> str:
    return hashlib.sha256(os.fsencode(str(value))).hexdigest()[:12]
