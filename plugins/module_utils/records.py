# SPDX-License-Identifier: GPL-3.0-or-later
"""The parts of a host's facts that changing it needs too.

They are apart from facts.py, because Ansible sends a module all that it imports, even for type checking.
"""

from __future__ import annotations

from typing import TypedDict


class DriverChange(TypedDict):
    previous: str | None  # The driver's version before the change.
    was_rpm: bool
    serving: list[str]  # The units that were healthy then.


class CardProcess(TypedDict):
    pid: int
    name: str
    container: str | None


class Disc(TypedDict):
    error: str | None
    release: str | None
    arch: str | None
    key: str | None
    offers: list[str]  # Package files, of the names that were asked about.


class Image(TypedDict):
    id: str
    tags: list[str]
    content: str


class Container(TypedDict):
    name: str
    image: str
    status: str
    started: str
    restarts: int
    cards: list[int]
    uses_npu: bool
    service: str | None  # Set on this collection's own containers.
    port: int | None
    command: list[str] | None  # Only of those too: another's may hold a secret.


class LlamaBuild(TypedDict):
    format: int
    title: str
    recipe: str  # Stands for all that made the build, but its source.
    programs: dict[str, int]
    flags: dict[str, str]


class LlamaServer(TypedDict):
    name: str
    unit: str
    cards: list[int]
    port: int
    stamp: str
