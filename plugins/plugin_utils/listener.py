# SPDX-License-Identifier: GPL-3.0-or-later
"""What services of every engine have in common: a model, cards, a port, and who may reach it."""

from __future__ import annotations

import ipaddress
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, ClassVar

from ..module_utils.endpoint import local_address
from .findings import Findings


@dataclass(frozen=True)
class Listener:
    engine: ClassVar[str]  # The name of the role that runs it.

    name: str
    model: str
    cards: list[int]
    listen: str
    port: int
    allow_from: list[str]
    options: Mapping[str, Any]
    extra_args: list[str]
    env: Mapping[str, Any]
    start_timeout: int
    reply_timeout: int

    @property
    def label(self) -> str:
        return f"{self.engine}/{self.name}"

    @property
    def is_local(self) -> bool:
        return ipaddress.ip_address(self.listen).is_loopback

    @property
    def local_address(self) -> str:
        """Where the host itself reaches the service."""
        return local_address(self.listen)

    @property
    def local_url(self) -> str:
        return url(self.local_address, self.port)

    @property
    def openings(self) -> list[dict[str, Any]]:
        return [{"port": self.port, "source": source} for source in self.allow_from]

    def plan(self) -> dict[str, Any]:
        """What the proof, the way back and the summary need."""
        keys = ("name", "label", "cards", "listen", "port", "openings", "start_timeout", "reply_timeout")
        return {**{key: getattr(self, key) for key in keys}, "address": self.local_address}


def url(address: str, port: int) -> str:
    return f"http://[{address}]:{port}" if ":" in address else f"http://{address}:{port}"


def common_fields(name: str, entry: Mapping[str, Any]) -> dict[str, Any]:
    """Those of a Listener but its cards, with harmless values for what `mistakes` reports."""
    return {
        **{key: entry[key] for key in ("port", "options", "extra_args", "env", "start_timeout", "reply_timeout")},
        "name": name,
        "model": entry["model"] or name,
        "listen": parse_address(entry["listen"]) or "127.0.0.1",
        "allow_from": [source for source in map(parse_source, entry["allow_from"]) if source],
    }


def mistakes(where: str, entry: Mapping[str, Any], counts: Sequence[str]) -> Iterator[tuple[str, str]]:
    """`counts` names the engine's own keys that must be 1 or more."""
    if not 1 <= entry["port"] <= 65535:
        yield f"{where}.port is {entry['port']}.", "Give a port from 1 to 65535."
    for key in (*counts, "start_timeout", "reply_timeout"):
        if entry[key] is not None and entry[key] < 1:
            yield f"{where}.{key} is {entry[key]}.", "Give 1 or more."
    if not parse_address(entry["listen"]):
        yield f"{where}.listen is {entry['listen']}.", "Give one of the host's IP addresses, or 0.0.0.0 for all."
    for source in entry["allow_from"]:
        if not parse_source(source):
            yield f"{where}.allow_from has {source}.", "Give an address, a network such as 192.0.2.0/24, or any."
    if entry["api_key"] is not None and not re.fullmatch(r"[!-~]+", entry["api_key"]):
        yield (
            f"{where}.api_key is empty, or has a space or a character that an HTTP header cannot carry.",
            "Give a key of visible ASCII characters. An empty key would switch authentication off.",
        )


def judge_exposure(where: str, service: Listener, entry: Mapping[str, Any], findings: Findings) -> None:
    if not service.is_local and entry["api_key"] is None and not entry["allow_unauthenticated"]:
        findings.block(
            "open-without-key",
            f"{where} listens on {service.listen} with no API key.",
            "Set its api_key, or set allow_unauthenticated: true.",
        )
    if service.is_local and service.allow_from:
        findings.block(
            "setting-invalid",
            f"{where} has allow_from, but listens on loopback, where no other machine can reach it.",
            "Set listen: 0.0.0.0 and an api_key, or remove allow_from.",
        )


def parse_address(text: str) -> str | None:
    try:
        return str(ipaddress.ip_address("127.0.0.1" if text == "localhost" else text.strip()))
    except ValueError:
        return None


def parse_source(text: str) -> str | None:
    """Strict, so that 192.0.2.7/24 does not quietly let a whole network in."""
    try:
        return "any" if text == "any" else str(ipaddress.ip_network(text.strip()))
    except ValueError:
        return None
