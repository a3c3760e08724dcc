# SPDX-License-Identifier: GPL-3.0-or-later
"""A host's place in a service that spans hosts, and what its warden last said of the group."""

from __future__ import annotations

import json
import time
from dataclasses import asdict, dataclass, field
from pathlib import Path

from ..errors import ProvisionError
from ..files import read_text, write_text
from ..parsing import parse_json

FORMAT = 1
SEAT_FILE = "group.json"
STATUS_FOLDER = Path("/run/npuops/vllm")
GATHERING, LOADING, SERVING, GARBLED = "gathering", "loading", "serving", "garbled"
_STALE_SECONDS = 30


@dataclass(frozen=True)
class Seat:
    service: str
    members: list[str]  # Inventory names, by rank.
    addresses: list[str]
    rank: int
    stamp: str  # Stands for the settings of all members. Only those with the same one start together.
    warden_port: int
    container: str
    devices: list[str]
    address: str  # This and the rest tell the head how to ask its engine.
    port: int
    model: str
    start_timeout: int
    reply_timeout: int

    @property
    def is_head(self) -> bool:
        return self.rank == 0

    @property
    def peers(self) -> list[str]:
        return [address for rank, address in enumerate(self.addresses) if rank != self.rank]

    def text(self) -> str:
        return json.dumps({"format": FORMAT, **asdict(self)}, indent=2) + "\n"


@dataclass(frozen=True)
class Status:
    """Times are those of the host's monotonic clock, which all of its processes share."""

    stamp: str
    written: float
    phase: str
    heard: float  # Every member has reported since.
    absent: list[str] = field(default_factory=list)  # Why each member that the group lacks is not there.
    fault: str = ""  # What ended the last round that failed.
    fault_time: float = 0
    logs: dict[str, str] = field(default_factory=dict)  # Of the members that it concerned.

    @property
    def hindrance(self) -> str:
        """While the group is gathering."""
        absent = f"It is not whole: {'; '.join(self.absent)}." if self.absent else "Its members are getting ready."
        return absent + (f" Its last failure: {self.fault}" if self.fault else "")


def parse_seat(text: str, origin: object) -> Seat:
    try:
        stored = parse_json(text)
        if stored.pop("format") == FORMAT:
            return Seat(**stored)
    except (ValueError, LookupError, TypeError, AttributeError):
        pass
    raise ProvisionError(
        f"{origin} is damaged, or was written by a newer release.",
        "Use that release, or delete the file and run site.yml on the whole group.",
    )


def read_seat(project: Path) -> Seat | None:
    """None for a service of one host."""
    text = read_text(project / SEAT_FILE)
    return None if text is None else parse_seat(text, project / SEAT_FILE)


def write_status(service: str, status: Status) -> None:
    write_text(STATUS_FOLDER / f"{service}.json", json.dumps({"format": FORMAT, **asdict(status)}), 0o600)


def read_status(seat: Seat) -> Status | None:
    """None unless a warden with these settings runs."""
    try:
        stored = parse_json(read_text(STATUS_FOLDER / f"{seat.service}.json") or "")
        status = Status(**stored) if stored.pop("format") == FORMAT else None
    except (ValueError, LookupError, TypeError, AttributeError):
        return None
    is_current = status and status.stamp == seat.stamp and time.monotonic() - status.written < _STALE_SECONDS
    return status if is_current else None


def is_serving(seat: Seat) -> bool:
    status = read_status(seat)
    return status is not None and status.phase == SERVING
