# SPDX-License-Identifier: GPL-3.0-or-later
"""The shape of one host's diagnosis, the fact `npu_diagnosis`. It holds no secret."""

from __future__ import annotations

from typing import TypedDict

from ...module_utils.hccn import Port

OK = "ok"
WARNING = "warning"
BROKEN = "broken"
ABSENT = "absent"  # Not on this host, and no fault.
UNCHECKED = "unchecked"  # A broken layer below it stands in the way.


class Layer(TypedDict):
    name: str
    status: str
    detail: str


class Holder(TypedDict):
    pid: int | None  # None for a container that maps the card, and has no process on it.
    name: str | None
    memory_mb: int | None
    container: str | None


class Chip(TypedDict):
    node: int | None  # The N of /dev/davinciN.
    npu_id: int | None
    chip_id: int | None
    name: str | None
    health: str | None
    memory_used_mb: int | None
    memory_total_mb: int | None
    aicore_percent: int | None
    holders: list[Holder]


class Service(TypedDict):
    name: str  # Of its container or unit.
    kind: str  # vllm, llama_cpp, rdk_llm, or container for any other that uses the NPUs.
    managed: bool
    image: str | None
    state: str
    cards: list[int]
    endpoint: str | None
    probe: str | None


class Roce(TypedDict):
    fabric: str
    ports: list[Port]
    needed: list[int]  # The chips whose ports have to work.


class Finding(TypedDict):
    code: str
    severity: str  # blocking or warning.
    layer: str
    seen: str
    fix: str


class Diagnosis(TypedDict):
    machine: str
    system: str
    versions: dict[str, str | None]  # kernel, driver, firmware, cann and docker.
    layers: list[Layer]
    first_broken: str | None
    chips: list[Chip]
    roce: Roce
    services: list[Service]
    findings: list[Finding]  # Those that block come first, each kind in the order of the layers.
