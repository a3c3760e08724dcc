# SPDX-License-Identifier: GPL-3.0-or-later
"""An installation disc as a dnf repository."""

from __future__ import annotations

from collections.abc import Iterable
from pathlib import Path

from . import systemd
from .changes import Changes
from .errors import ProvisionError
from .files import MANAGED, read_pairs, read_text
from .iso9660 import read_disc
from .records import Disc

REPOSITORY = "npuops-disc"
REPO_FILE = Path(f"/etc/yum.repos.d/{REPOSITORY}.repo")
MOUNT_POINT = Path("/media/npuops")
MOUNT_UNIT = "media-npuops.mount"


def converge(changes: Changes, path: str, signed_by: str) -> None:
    unit_file, unit = systemd.UNIT_FOLDER / MOUNT_UNIT, _mount_unit(path)
    outdated = read_text(unit_file) != unit or not _is_readable()
    if outdated and systemd.is_active(MOUNT_UNIT) and changes.do(f"unmount {MOUNT_POINT}"):
        systemd.systemctl("stop", MOUNT_UNIT)
    changes.write(unit_file, unit, 0o644)
    systemd.enable(changes, MOUNT_UNIT)
    systemd.start(changes, MOUNT_UNIT)
    changes.write(REPO_FILE, _repository(signed_by), 0o644)


def configured_disc() -> str | None:
    source = read_pairs(systemd.UNIT_FOLDER / MOUNT_UNIT).get("What")
    return source.replace("%%", "%") if source else None


def package_name(file_name: str) -> str:
    """`gcc-c++` from `gcc-c++-12.3.1-99.oe2403sp3.aarch64.rpm`."""
    return file_name.rsplit("-", 2)[0]


def describe_disc(path: str, names: Iterable[str]) -> Disc:
    """What a disc is, and which of the named packages it has. It is read without being mounted."""
    try:
        disc = read_disc(path)
    except ProvisionError as error:
        return {"error": error.cause, "release": None, "arch": None, "key": None, "offers": []}
    wanted = set(names)
    usable = disc.has_repodata and disc.keys
    return {
        "error": None if usable else f"{path} is not an installation DVD: it lacks repodata or an RPM-GPG-KEY file.",
        "release": disc.release,
        "arch": disc.arch,
        "key": disc.keys[0] if disc.keys else None,
        "offers": [file for file in disc.packages if package_name(file) in wanted or file[: -len(".rpm")] in wanted],
    }


def _is_readable() -> bool:
    """Virtual media that was detached under its mount gives I/O errors, even once it is back."""
    try:
        return bool((MOUNT_POINT / "repodata/repomd.xml").read_bytes())
    except OSError:
        return False


def _mount_unit(path: str) -> str:
    source = path.replace("%", "%%")
    return f"""\
# {MANAGED}
[Unit]
Description=Installation disc for dnf
# Nothing is ordered after this unit, so a missing disc cannot hold up a boot.
DefaultDependencies=no
After=local-fs.target remote-fs.target
Conflicts=umount.target
Before=umount.target
ConditionPathExists={source}

[Mount]
What={source}
Where={MOUNT_POINT}
Type=iso9660
Options=ro,nofail

[Install]
WantedBy=multi-user.target
"""


def _repository(signed_by: str) -> str:
    return f"""\
# {MANAGED}
[{REPOSITORY}]
name=Installation disc
baseurl=file://{MOUNT_POINT}
enabled=1
gpgcheck=1
gpgkey=file://{MOUNT_POINT}/{signed_by}
skip_if_unavailable=1
"""
