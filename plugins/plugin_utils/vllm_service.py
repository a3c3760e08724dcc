# SPDX-License-Identifier: GPL-3.0-or-later
"""One entry of vllm_services, with what it leaves out derived and what cannot work refused."""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, ClassVar

from . import command_line, listener, vllm_group
from .findings import Findings
from .fit.flags import LENGTH, Flags
from .fit.layout import Layout

HCCL_FIRST_PORT = 60000
HCCL_PORT_COUNT = 16
# Flags and variables that the collection must know about, and the key that sets each.
_OWN_FLAGS = {
    "api-key": "api_key",
    "gpu-memory-utilization": "gpu_memory_utilization",
    "host": "listen",
    "max-model-len": "max_model_len",
    "model": "model",
    "port": "port",
    "served-model-name": "served_name",
    "tensor-parallel-size": "tensor_parallel",
    "tp": "tensor_parallel",
}
_OWN_VARIABLES = {"VLLM_API_KEY": "api_key", "HCCL_IF_BASE_PORT": "hccl_port"}
_VISIBILITY_VARIABLES = ("ASCEND_VISIBLE_DEVICES", "ASCEND_RT_VISIBLE_DEVICES")
_VOLUME = re.compile(r"(/[^:]*):(/[^:]*)(?::(ro|rw))?")


@dataclass(frozen=True)
class Service(listener.Listener):
    engine: ClassVar[str] = "vllm"

    served_names: list[str]
    image: str | None
    tensor_parallel: int
    picks_tensor_parallel: bool  # The model may then lower it.
    max_model_len: str | None
    gpu_memory_utilization: float
    hccl_ports: range
    shm_size: str
    volumes: list[tuple[str, str, bool]]
    ignore_fit: bool
    is_sound: bool  # False when one of its values was refused, which leaves no sense in judging its fit.
    spread: vllm_group.Spread | None = None  # None on one host.

    @property
    def layout(self) -> Layout | None:
        return Layout(self.spread.form, self.spread.nodes, len(self.cards)) if self.spread else None

    @property
    def flags(self) -> Flags:
        return Flags(self.options, self.extra_args)

    @property
    def cards_needed(self) -> int:
        if self.layout:
            return self.tensor_parallel * self.layout.local(self.tensor_parallel)
        return self.tensor_parallel * self.flags.pipeline * self.flags.data

    @property
    def cards_text(self) -> str:
        sizes = f"tensor {self.tensor_parallel} x pipeline {self.flags.pipeline} x data {self.flags.data}"
        if self.layout:
            sizes = f"tensor {self.tensor_parallel} x {self.layout.local(self.tensor_parallel)} on each host"
        return f"vllm_services.{self.name} needs {self.cards_needed} cards ({sizes}), and has {len(self.cards)}"


def volume_sources(entry: Mapping[str, Any]) -> list[str]:
    return [match[1] for volume in entry["volumes"] if (match := _VOLUME.fullmatch(volume))]


def read_service(
    name: str, entry: Mapping[str, Any], all_cards: Sequence[int], default_name: str, findings: Findings
) -> Service:
    """Reports what is wrong, and fills in harmless values for it so that the rest can still be judged."""
    where = f"vllm_services.{name}"
    mistakes, flags = list(_mistakes(where, entry)), Flags(entry["options"], entry["extra_args"])
    cards = list(all_cards if entry["cards"] == "all" else entry["cards"])
    if spread := vllm_group.read_spread(entry, min(cards, default=0)):
        mistakes += vllm_group.mistakes(where, entry, spread)
    for seen, fix in mistakes:
        findings.block("setting-invalid", seen, fix)
    # Services share no card, so the first card gives each its own ports, whichever others come and go.
    hccl_port = entry["hccl_port"] or HCCL_FIRST_PORT + HCCL_PORT_COUNT * min(cards, default=0)
    service = Service(
        **listener.common_fields(name, entry),
        served_names=entry["served_name"] or [default_name],
        image=entry["image"],
        cards=cards,
        tensor_parallel=max(entry["tensor_parallel"] or len(cards) // (flags.pipeline * flags.data), 1),
        picks_tensor_parallel=entry["tensor_parallel"] is None,
        max_model_len=entry["max_model_len"],
        gpu_memory_utilization=entry["gpu_memory_utilization"],
        hccl_ports=range(hccl_port, hccl_port + HCCL_PORT_COUNT),
        shm_size=entry["shm_size"],
        volumes=[(m[1], m[2], m[3] == "ro") for m in map(_VOLUME.fullmatch, entry["volumes"]) if m],
        ignore_fit=entry["ignore_fit"],
        is_sound=bool(cards) and not mistakes,
        spread=spread,
    )
    if 0 < len(cards) < service.cards_needed:
        findings.block("too-few-cards", f"{service.cards_text}.", "Give it more cards, or lower tensor_parallel.")
    listener.judge_exposure(where, service, entry, findings)
    for variable in _VISIBILITY_VARIABLES:
        if variable in service.env:
            seen = f"{where}.env sets {variable}, but the container has only its own cards, numbered from 0."
            findings.warn("visibility-variable", seen, "Remove it, and choose cards with the cards key.")
    return service


def _mistakes(where: str, entry: Mapping[str, Any]) -> Iterator[tuple[str, str]]:
    yield from command_line.mistakes(where, entry, _OWN_FLAGS, _OWN_VARIABLES)
    yield from listener.mistakes(where, entry, ["tensor_parallel"])
    highest = 65536 - HCCL_PORT_COUNT
    if entry["hccl_port"] is not None and not 1 <= entry["hccl_port"] <= highest:
        yield f"{where}.hccl_port is {entry['hccl_port']}.", f"Give a port from 1 to {highest}."
    if entry["max_model_len"] is not None and not LENGTH.fullmatch(entry["max_model_len"]):
        yield f"{where}.max_model_len is {entry['max_model_len']}.", "Give a number of tokens, such as 32768 or 32K."
    if not 0 < entry["gpu_memory_utilization"] <= 1:
        yield f"{where}.gpu_memory_utilization is {entry['gpu_memory_utilization']}.", "Give a share such as 0.9."
    for volume in entry["volumes"]:
        if not _VOLUME.fullmatch(volume):
            yield f"{where}.volumes has {volume}.", "Write /on/host:/in/container, with :ro for read-only."
