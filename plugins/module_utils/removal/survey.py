# SPDX-License-Identifier: GPL-3.0-or-later
"""One component's removal, worked out before anything changes. The list that is shown is the list that is run."""

from __future__ import annotations

import glob
import os
from collections.abc import Callable, Iterable, Sequence
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

from .. import systemd
from ..changes import Changes
from ..ledger import Ledger
from . import paths

_HEX = "[0-9a-f]" * 16
_BESIDE_A_PLACE = (".{}.partial", f".{{}}.old-{_HEX}", ".{}.download.json")


class Request(NamedTuple):
    components: Sequence[str]
    data_dir: str
    spared: Sequence[str] = ()  # The models that the inventory gives by path.


class Step(NamedTuple):
    actions: list[str]
    take: Callable[[], object]


class Survey:
    def __init__(self, name: str, request: Request, claims: Ledger) -> None:
        self.name = name
        self.request = request
        self.claims = claims
        self.steps: list[Step] = []
        self.needed_by: list[str] = []  # What stays, and would break.
        self.stays: list[str] = []
        self.lasting: list[str] = []  # What removal cannot undo. It is said only beside steps.
        self.reboot_for: list[str] = []
        self.cuts_login = False
        self.folders: list[Path] = []  # The collection's own, which go once they are empty.
        self._roles: list[str] = []
        self._packages: list[str] = []
        self._settings: list[str] = []

    @property
    def data_dirs(self) -> list[Path]:
        return sorted(map(Path, {*self.claims["data_dirs"], os.path.realpath(self.request.data_dir)}))

    def is_going(self, component: str) -> bool:
        return component in self.request.components

    def step(self, action: str, take: Callable[[], object]) -> None:
        self.steps.append(Step([action], take))

    def converge(self, work: Callable[[Changes], object]) -> None:
        """A step of code that the roles use too."""
        if actions := preview(work):
            self.steps.append(Step(actions, lambda: work(Changes())))

    def stop_jobs(self, pattern: str) -> None:
        """For builds and downloads, whose results would only be deleted."""
        units = f"npuops-job-{pattern}*.service"
        for unit in sorted(units.replace("*", rest) for rest in systemd.names_matching(units)):
            self.step(f"stop {unit}", partial(_stop_job, unit))

    def retire(self, unit: str) -> None:
        file = systemd.UNIT_FOLDER / unit
        if file.exists() or any(systemd.UNIT_FOLDER.glob(f"*.wants/{unit}")) or systemd.is_busy(unit):
            self.step(f"remove {unit}", partial(systemd.retire, unit, [file]))

    def delete(self, *targets: Path) -> None:
        """Files, and whole folders, that are known to be the collection's."""
        for path in filter(self._may_delete, targets):
            if not path.is_dir():
                self.step(f"delete {path}", partial(paths.delete_file, path))
            elif mounts := paths.mounts_in(path) or [path] * os.path.ismount(path):
                self.stays.append(f"{path}, since {mounts[0]} is a mount point.")
            else:
                self.step(f"delete {path}/", partial(paths.delete_tree, path))

    def delete_brought_by(self, role: str) -> list[Path]:
        """The files that the ledger gives to a role, one by one, so that other people's among them stay."""
        self._roles.append(role)
        claimed = (path for path in map(Path, self.claims["files"].get(role, [])) if not path.is_dir())
        files = list(filter(self._may_delete, claimed))
        places = list(map(Path, self.claims["places"].get(role, [])))
        groups: dict[Path, list[Path]] = {}
        for file in files:
            groups.setdefault(next((place for place in places if place in file.parents), file), []).append(file)
        for place, group in groups.items():
            what = place if group == [place] else f"the collection's {len(group)} file(s) in {place}/"
            self.step(f"delete {what}", partial(_delete_files, group))
        for place in places:
            for pattern in _BESIDE_A_PLACE:
                self.delete(*sorted(place.parent.glob(pattern.format(glob.escape(place.name)))))
        return files

    def forget(self, packages: Iterable[str] = (), settings: Iterable[str] = ()) -> None:
        """These leave the ledger once every step has been taken."""
        self._packages += packages
        self._settings += settings

    def release(self, claims: Ledger) -> None:
        for role in self._roles:
            for listed in (claims["files"], claims["places"]):
                if left := list(filter(os.path.lexists, listed.pop(role, []))):
                    listed[role] = left
        for name in self._packages:
            claims["versions"].pop(name, None)
        for name in self._settings:
            claims["settings"].pop(name, None)

    def report(self) -> dict[str, Any]:
        return {
            "name": self.name,
            "actions": [action for step in self.steps for action in step.actions],
            "needed_by": sorted(set(self.needed_by)) if self.steps else [],
            "cuts_login": self.cuts_login,
            "stays": list(dict.fromkeys(self.stays)),
            "lasting": self.lasting if self.steps else [],
            "reboot_for": self.reboot_for,
        }

    def _may_delete(self, path: Path) -> bool:
        if not os.path.lexists(path):
            return False
        if link := paths.link_on_the_way(path):
            self.stays.append(f"{link}, which is a symbolic link, and all behind it.")
        elif model := next((each for each in self.request.spared if _overlaps(path, Path(each))), None):
            self.stays.append(f"{model}, which the inventory gives by path.")
        else:
            return True
        return False


def preview(work: Callable[[Changes], object]) -> list[str]:
    """What it would do, as its check mode says."""
    work(changes := Changes(check_mode=True))
    return changes.actions


def _overlaps(path: Path, model: Path) -> bool:
    """A model that is given as one file may have more parts beside it."""
    model = Path(os.path.realpath(model))
    is_sibling = model.suffix == path.suffix == ".gguf" and model.parent == path.parent
    return is_sibling or path.is_relative_to(model) or model.is_relative_to(path)


def _delete_files(files: Iterable[Path]) -> None:
    for file in files:
        paths.delete_file(file)


def _stop_job(unit: str) -> None:
    if systemd.is_busy(unit):
        systemd.systemctl("stop", unit)
