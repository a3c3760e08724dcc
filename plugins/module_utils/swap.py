# SPDX-License-Identifier: GPL-3.0-or-later
"""The collection's one swap file, which it knows by the label in its header."""

from __future__ import annotations

import os
import re
from pathlib import Path
from typing import TypedDict

from . import systemd
from .changes import Changes
from .command import check, run, tail
from .detached import Job
from .errors import ProvisionError
from .files import MANAGED, make_folder, read_text
from .llama_tree import memory_bytes
from .parsing import understanding

UNIT = "npuops-swap.service"
PLAIN_PATH = re.compile(r"(/[\w .+-]+)+")  # One that needs at most quotes in a unit.
_LABEL = "npuops-swap"
_LABEL_OFFSET, _LABEL_BYTES = 1052, 16
_MARGIN = 256 * 2**20
_UNIT_TEXT = """\
# {managed}
# A service and not a line in fstab: no boot waits for it, even when the file or its disk has gone.
[Unit]
Description=Swap file
RequiresMountsFor={path}

[Service]
Type=simple
ExecStart=/sbin/swapon {path}

[Install]
WantedBy=multi-user.target
"""


class SwapFile(TypedDict):
    path: str
    size: int | None  # None unless the file is there, and ours.
    foreign: bool
    used: int | None  # None unless it is in use.
    at_boot: bool


def describe(path: str) -> SwapFile:
    ours = _is_ours(Path(path))
    return {
        "path": path,
        "size": Path(path).stat().st_size if ours else None,
        "foreign": os.path.lexists(path) and not ours,
        "used": _in_use().get(os.path.realpath(path)) if ours else None,
        "at_boot": read_text(_unit_file()) == _unit_text(path) and systemd.show(UNIT).get("UnitFileState") == "enabled",
    }


def configured() -> SwapFile | None:
    """The file that an earlier run set up."""
    match = re.search(r'^RequiresMountsFor="?([^"\n]+)', read_text(_unit_file()) or "", re.MULTILINE)
    return describe(match[1]) if match else None


def why_not_release(file: SwapFile, available: int) -> ProvisionError | None:
    """swapoff reads all that is in the file back into memory, which would freeze a board that has no room for it."""
    if not file["used"] or file["used"] + _MARGIN <= available:
        return None
    return ProvisionError(
        f"{file['path']} holds {file['used'] >> 20} MiB, and with {available >> 20} MiB of memory available that "
        "cannot safely be taken back.",
        "Stop what uses the memory, or reboot, and run again.",
    )


def taken(path: str) -> ProvisionError:
    return ProvisionError(
        f"{path} exists, and is not a swap file that this collection made.",
        "Set edge_board_swap_path to another path, or remove the file yourself.",
    )


def converge(changes: Changes, path: str, size: int) -> None:
    """The unit names the file from before it is made until after it has gone, so a cut run loses track of none."""
    job = Job("swap", timeout=3600)
    job.join()
    if size and describe(path)["foreign"]:
        raise taken(path)
    old = configured()
    if old and (old["path"] != path or not size):
        _remove(changes, old, job)
    if not size:
        if old and changes.do(f"remove {UNIT}"):
            systemd.retire(UNIT, [_unit_file()])
        return
    file = describe(path)
    if file["size"] != size:
        _remove(changes, file, job)
    changes.write(_unit_file(), _unit_text(path), 0o644)
    if file["size"] != size and changes.do(f"make {size >> 20} MiB of swap in {path}"):
        _create(Path(path), size)
    if (file["size"] != size or file["used"] is None) and changes.do(f"swap to {path}"):
        check(["swapon", path], fix="The kernel must support swap, and edge_board_swap_path be on ext4 or XFS.")
        if systemd.show(UNIT).get("ActiveState") == "failed":  # The last boot found no file.
            systemd.systemctl("reset-failed", UNIT)
    systemd.enable(changes, UNIT)


def _remove(changes: Changes, file: SwapFile, job: Job) -> None:
    path = Path(file["path"])
    if file["used"] is not None:
        if error := why_not_release(file, memory_bytes("MemAvailable")):
            raise error
        if changes.do(f"stop swapping to {path}") and not (result := job.run(["swapoff", str(path)])).ok:
            raise ProvisionError(f"swapoff failed:\n{tail(result.output)}\n", "Free some memory, and run again.")
    for each in [_draft(path), *([] if file["size"] is None else [path])]:
        if each.exists() and changes.do(f"remove {each}"):
            each.unlink()


def _create(path: Path, size: int) -> None:
    make_folder(path.parent)
    draft = _draft(path)
    try:
        with os.fdopen(os.open(draft, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o600), "wb") as stream:
            os.posix_fallocate(stream.fileno(), 0, size)
        check(["mkswap", "--label", _LABEL, str(draft)])
        draft.rename(path)
    finally:
        draft.unlink(missing_ok=True)


def _is_ours(path: Path) -> bool:
    if path.is_symlink() or not path.is_file():
        return False
    with path.open("rb") as stream:
        stream.seek(_LABEL_OFFSET)
        return stream.read(_LABEL_BYTES).rstrip(b"\0") == _LABEL.encode()


def _in_use() -> dict[str, int]:
    table = run(["swapon", "--show=NAME,USED", "--noheadings", "--raw", "--bytes"])
    if not table.ok:
        raise ProvisionError(f"`swapon --show` failed:\n{tail(table.output)}\n", "Put that right and run again.")
    rows = (line.rpartition(" ") for line in table.stdout.splitlines() if line.startswith("/"))
    with understanding("swapon --show"):
        return {_unescaped(name): int(used) for name, _, used in rows}


def _unescaped(name: str) -> str:
    """swapon writes a space, and each byte beyond ASCII, as its hexadecimal code."""
    return os.fsdecode(re.sub(rb"\\x(..)", lambda match: bytes([int(match[1], 16)]), os.fsencode(name)))


def _draft(path: Path) -> Path:
    return path.with_name(f".{path.name}.npuops-partial")


def _unit_file() -> Path:
    return systemd.UNIT_FOLDER / UNIT


def _unit_text(path: str) -> str:
    return _UNIT_TEXT.format(managed=MANAGED, path=systemd.quoted(path))
