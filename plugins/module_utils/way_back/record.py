# SPDX-License-Identifier: GPL-3.0-or-later
"""What each service ran with when it last passed its proof, and what is now on trial in its place."""

from __future__ import annotations

import json
from collections.abc import Iterable, Mapping
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

from ..errors import ProvisionError
from ..files import read_text, write_text
from ..group.seat import SEAT_FILE, Seat, parse_seat
from ..parsing import parse_json

RECORD = Path("/var/lib/npuops/services.json")
FORMAT = 1


@dataclass(frozen=True)
class File:
    text: str | None  # None when there must be no such file.
    mode: int = 0o644
    owner: str | None = None
    mtime_ns: int | None = None  # Only where a service's stamp depends on it.


@dataclass(frozen=True)
class Read:
    """Large files that a service loads at its start, such as a model's."""

    folder: str
    names: list[str] | None  # None for all that are directly in the folder.
    stamp: str


@dataclass(frozen=True)
class Setup:
    """All that it takes to run one service again, and to prove it."""

    label: str
    cards: list[int]
    port: int
    rules: list[str]  # firewalld's rich rules.
    files: dict[str, File]
    reads: list[Read]
    proof: dict[str, Any]  # The arguments of proof.prove.
    image: str | None = None
    image_id: str | None = None
    runtime: str | None = None  # The folder of an RDK's runtime.

    @property
    def engine(self) -> str:
        return self.label.partition("/")[0]

    @property
    def name(self) -> str:
        return self.label.partition("/")[2]

    @property
    def seat(self) -> Seat | None:
        """None unless the service spans hosts."""
        texts = (file.text for path, file in self.files.items() if Path(path).name == SEAT_FILE)
        return next((parse_seat(text, RECORD) for text in texts if text), None)

    def runs_like(self, other: Setup) -> bool:
        return (self.files, self.reads, self.image_id) == (other.files, other.reads, other.image_id)

    def needs_any(self, cards: Iterable[int], port: int) -> bool:
        return self.port == port or not set(self.cards).isdisjoint(cards)

    def clashes_with(self, other: Setup) -> bool:
        return self.label != other.label and self.needs_any(other.cards, other.port)


@dataclass
class Record:
    proved: dict[str, Setup] = field(default_factory=dict)  # By label. Only a proof replaces one.
    trials: dict[str, list[Setup]] = field(default_factory=dict)  # By engine: all its services, as last applied.

    def proved_of(self, engine: str) -> dict[str, Setup]:
        return {label: setup for label, setup in self.proved.items() if setup.engine == engine}

    def applied(self, engine: str) -> dict[str, Setup]:
        return by_label(self.trials[engine]) if engine in self.trials else self.proved_of(engine)


def by_label(setups: Iterable[Setup]) -> dict[str, Setup]:
    return {setup.label: setup for setup in setups}


def load() -> Record | None:
    text = read_text(RECORD)
    if text is None:
        return None
    try:
        stored = parse_json(text)
        if stored["format"] == FORMAT:
            trials = {engine: list(map(_setup, setups)) for engine, setups in stored["trials"].items()}
            return Record(by_label(map(_setup, stored["proved"])), trials)
    except (ValueError, LookupError, TypeError, AttributeError):
        pass
    raise ProvisionError(
        f"{RECORD} is damaged, or was written by a newer release.",
        "Use that release, or delete the file. The services that answer are then taken as the way back.",
    )


def save(record: Record) -> None:
    stored = {
        "format": FORMAT,
        "proved": [asdict(setup) for _, setup in sorted(record.proved.items())],
        "trials": {engine: list(map(asdict, setups)) for engine, setups in record.trials.items()},
    }
    text = json.dumps(stored, indent=2) + "\n"
    if read_text(RECORD) != text or RECORD.stat().st_mode & 0o077:
        write_text(RECORD, text, 0o600)  # It holds API keys.


def mentions(path: Path) -> bool:
    """Whether a service may have to run from this folder again."""
    return json.dumps(str(path)).strip('"') in (read_text(RECORD) or "")


def _setup(stored: Mapping[str, Any]) -> Setup:
    files = {path: File(**file) for path, file in stored["files"].items()}
    return Setup(**{**stored, "files": files, "reads": [Read(**read) for read in stored["reads"]]})
