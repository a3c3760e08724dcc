# SPDX-License-Identifier: GPL-3.0-or-later
"""What the collection has put on this host, as against what it found there. Only removal acts on it.

A claim is written before the change, so a run that is cut loses track of nothing. It may therefore name what is absent.
"""

from __future__ import annotations

import json
import os
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any, TypedDict

from .errors import ProvisionError
from .files import read_text, write_text
from .parsing import parse_json
from .versions import same_version

FILE = Path("/var/lib/npuops/ledger.json")
FORMAT = 1
_FOUND = "found"


class Ledger(TypedDict):
    """Paths are real ones, with no symbolic link in them when they were claimed."""

    files: dict[str, list[str]]  # By the role that brought them.
    places: dict[str, list[str]]  # Where each role delivered. A delivery keeps hidden folders beside its place.
    folders: list[str]
    data_dirs: list[str]
    docker_roots: list[str]
    versions: dict[str, list[str]]  # Of each vendor's package.
    settings: dict[str, Any]  # What they were before.


def read() -> Ledger:
    ledger = Ledger(files={}, places={}, folders=[], data_dirs=[], docker_roots=[], versions={}, settings={})
    if (text := read_text(FILE)) is None:
        return ledger
    try:
        stored = parse_json(text)
        if stored.pop("format") == FORMAT and all(type(stored[key]) is type(each) for key, each in ledger.items()):
            ledger.update(stored)
            return ledger
    except (ValueError, LookupError, TypeError, AttributeError):
        pass
    raise ProvisionError(
        f"{FILE} is damaged, or was written by a newer release.",
        "Use that release, or delete the file. remove.yml then takes what it listed for other people's.",
    )


@contextmanager
def editing() -> Iterator[Ledger]:
    ledger = read()
    before = json.dumps(ledger)
    yield ledger
    if json.dumps(ledger) != before:
        # Private, since an earlier setting may be a proxy's password.
        write_text(FILE, json.dumps({"format": FORMAT, **ledger}, indent=1) + "\n", 0o600)


def claim_files(role: str, paths: Iterable[Path]) -> None:
    """Those that do not exist yet, and the folders that they need. A file that is only replaced stays its owner's."""
    with editing() as ledger:
        _claim_files(ledger, role, paths)


def claim_delivery(claim: Mapping[str, str] | None, dest: Path, names: Iterable[str]) -> None:
    """`claim` has the `role` and the `data_dir`. It is None for a delivery of the operator's own."""
    if claim:
        with editing() as ledger:
            _add(ledger["data_dirs"], [os.path.realpath(claim["data_dir"])])
            _add(ledger["places"].setdefault(claim["role"], []), [str(dest.resolve())])
            _claim_files(ledger, claim["role"], (dest / name for name in names))


def claim_docker_root(root: str) -> None:
    with editing() as ledger:
        _add(ledger["docker_roots"], [os.path.realpath(root)])


def claim_package(name: str, present: str | None, version: str) -> None:
    """Before a vendor's installer runs. What was only upgraded stays its owner's, even if the upgrade then fails."""
    with editing() as ledger:
        was_found = present is not None and not owns_package(ledger, name, present)
        _add(ledger["versions"].setdefault(name, []), [_FOUND if was_found else version])


def owns_package(ledger: Ledger, name: str, present: str | None) -> bool:
    """`present` is None for one that is half installed."""
    versions = ledger["versions"].get(name, [])
    return _FOUND not in versions and any(present is None or same_version(present, each) for each in versions)


def remember_setting(name: str, before: object) -> None:
    with editing() as ledger:
        ledger["settings"].setdefault(name, before)


def _claim_files(ledger: Ledger, role: str, paths: Iterable[Path]) -> None:
    new = [path.resolve() for path in paths if not os.path.lexists(path)]
    _add(ledger["files"].setdefault(role, []), map(str, new))
    _add(ledger["folders"], (str(each) for each in {up for path in new for up in path.parents} if not each.exists()))


def _add(known: list[str], more: Iterable[str]) -> None:
    known[:] = sorted({*known, *more})
