# SPDX-License-Identifier: GPL-3.0-or-later
"""llama.cpp's source tree: unpacking it, and the commands that build it."""

from __future__ import annotations

import os
import re
import shutil
from collections.abc import Mapping, Sequence
from pathlib import Path

from .archives import DAMAGE, plain_files
from .errors import ProvisionError
from .files import make_folder, read_text

# No download in any tree, old or new, and programs that run without libraries beside them.
OFFLINE_OPTIONS = {
    "CMAKE_BUILD_TYPE": "Release",
    "BUILD_SHARED_LIBS": "OFF",
    "LLAMA_CURL": "OFF",
    "LLAMA_OPENSSL": "OFF",
    "LLAMA_BUILD_UI": "OFF",
    "LLAMA_USE_PREBUILT_UI": "OFF",
    "LLAMA_BUILD_TESTS": "OFF",
    "LLAMA_BUILD_EXAMPLES": "OFF",
}
MARKS = ("CMakeLists.txt", "ggml/CMakeLists.txt")
_BYTES_PER_JOB = 2 * 2**30  # Room for the compiler on the largest of the server's files.


def unpack(archive: Path, folder: Path, marks: Sequence[str] = MARKS) -> Path:
    """The top of the tree. A folder that is there already is kept, so that a build can resume."""
    if not folder.is_dir():
        draft = folder.with_name(f".{folder.name}.partial")
        shutil.rmtree(draft, ignore_errors=True)
        make_folder(draft)
        try:
            _extract(archive, draft)
        except DAMAGE as error:
            raise ProvisionError(f"{archive.name} cannot be unpacked: {error}.", "Download it again.") from None
        draft.rename(folder)
    for top in (folder, *sorted(folder.iterdir())):
        if all((top / mark).is_file() for mark in marks):
            return top
    raise ProvisionError(f"{archive.name} does not hold the expected source.", "Use a source archive, not a build.")


def configure_command(tree: Path, build: Path, options: Mapping[str, str]) -> list[str]:
    return ["cmake", "-S", str(tree), "-B", str(build), *(f"-D{name}={value}" for name, value in options.items())]


def build_command(build: Path, targets: Sequence[str], job_count: int) -> list[str]:
    return ["cmake", "--build", str(build), "--parallel", str(job_count), "--target", *targets]


def jobs(cores: int | None = None, free_bytes: int | None = None) -> int:
    """As many compilers as both the cores and the free memory can carry."""
    cores = cores or os.cpu_count() or 1
    free_bytes = memory_bytes("MemAvailable") if free_bytes is None else free_bytes
    return max(1, min(cores, free_bytes // _BYTES_PER_JOB))


def memory_bytes(field: str) -> int:
    found = re.search(rf"^{field}: +(\d{{1,20}}) kB", read_text("/proc/meminfo") or "", re.MULTILINE)
    return int(found[1]) * 1024 if found else 0


def _extract(archive: Path, folder: Path) -> None:
    """Only plain files, and only inside the folder. Their time is now, since make distrusts files from the future."""
    for entry in plain_files(archive):
        path = folder / entry.name
        make_folder(path.parent)
        path.write_bytes(entry.read())
        path.chmod(0o755 if entry.mode & 0o100 else 0o644)
