# SPDX-License-Identifier: GPL-3.0-or-later
"""Docker's data-root: where it is, whether it holds anything, and copying it."""

from __future__ import annotations

import shutil
from collections.abc import Sequence
from pathlib import Path

from .command import tail
from .detached import Job
from .docker_config import DEFAULT_ROOT, flag_value, read_config
from .errors import ProvisionError
from .files import write_text

UNUSED_COPY = ".npuops-unused-copy"
_DATA = (
    "image/*/imagedb/content/sha256/*",
    "containerd/daemon/io.containerd.content.v1.content/blobs/sha256/*",
    "containers/*",
    "volumes/*/_data",
)


def configured_root(flags: Sequence[str]) -> str:
    return str(flag_value(flags, "data-root") or read_config().get("data-root") or DEFAULT_ROOT)


def holds_data(root: str) -> bool:
    """Whether there are images, containers or volumes there."""
    return any(next(Path(root).glob(pattern), None) for pattern in _DATA)


def is_in_use(root: str) -> bool:
    return holds_data(root) or bool(foreign_entries(root))


def is_unused_copy(root: str) -> bool:
    """Whether this is a copy, perhaps cut short, that Docker has never run on."""
    return Path(root, UNUSED_COPY).exists()


def foreign_entries(root: str) -> list[str]:
    """What a folder holds that is not Docker's. dockerd closes its root to other users."""
    if is_unused_copy(root) or Path(root, "network/files/local-kv.db").exists() or holds_data(root):
        return []
    return sorted(path.name for path in Path(root).glob("*") if path.name != "lost+found")


def copy_root(source: str, target: str) -> None:
    """Copies a stopped Docker's data, and leaves the source as it is."""
    job = Job("docker-copy", timeout=6 * 3600)
    job.join()
    if foreign_entries(target) or (holds_data(target) and not is_unused_copy(target)):
        raise ProvisionError(f"{target} is in use.", "Choose an empty folder for docker_engine_data_root.")
    mark_unused(target, f"A copy of {source}, which Docker has not yet used.")
    for name in (path.name for path in Path(source).iterdir() if path.name != "lost+found"):
        shutil.rmtree(Path(target, name), ignore_errors=True)  # What an earlier copy left may be stale.
    result = job.run(["cp", "--archive", f"{source}/.", target])
    if not result.ok:
        raise ProvisionError(
            f"Copying {source} to {target} failed:\n{tail(result.output)}\n",
            f"Docker still uses {source}, which is untouched. Put the cause right and run again.",
        )


def mark_unused(root: str, why: str) -> None:
    write_text(Path(root, UNUSED_COPY), why + "\n")


def mark_used(root: str) -> None:
    Path(root, UNUSED_COPY).unlink(missing_ok=True)
