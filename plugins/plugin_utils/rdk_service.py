# SPDX-License-Identifier: GPL-3.0-or-later
"""One entry of rdk_llm_services."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any, ClassVar

from . import command_line, listener
from .findings import Findings
from .rdk_families import FAMILIES, Family

_OWN_VARIABLES = ("LD_LIBRARY_PATH", "LIBXLM_PATH")


@dataclass(frozen=True)
class BpuServer(listener.Listener):
    """Its `model` is the .hbm file: a name among the files or, with `on_host`, a path on the board."""

    engine: ClassVar[str] = "rdk_llm"

    on_host: bool
    family: Family | None
    tokenizer: str | None
    template: str | None
    served_name: str
    memory_limit: int | None

    @property
    def where(self) -> str:
        return f"rdk_llm_services.{self.name}"


def read_server(name: str, given: Mapping[str, Any], findings: Findings) -> BpuServer:
    where = f"rdk_llm_services.{name}"
    model = given["path"] or given["src"] or f"{name}.hbm"
    entry = {**given, "model": model, "options": {}, "extra_args": [], "api_key": None}
    for seen, fix in _mistakes(where, entry):
        findings.block("setting-invalid", seen, fix)
    server = BpuServer(
        **listener.common_fields(name, entry),
        cards=[],
        on_host=bool(entry["path"]),
        family=FAMILIES.get(entry["family"]),
        tokenizer=entry["tokenizer"],
        template=entry["template"],
        served_name=entry["served_name"] or name,
        memory_limit=entry["memory_limit"],
    )
    _judge_exposure(server, given, findings)
    return server


def _mistakes(where: str, entry: Mapping[str, Any]) -> Iterator[tuple[str, str]]:
    yield from command_line.mistakes(where, entry, {}, {})
    yield from listener.mistakes(where, entry, [])
    if not entry["family"]:
        yield f"{where} needs a family.", f"Give one of {', '.join(FAMILIES)}. A wrong one garbles the replies."
    if entry["src"] and entry["path"]:
        yield f"{where} has both src and path.", "Keep one of them."
    if not entry["model"].endswith(".hbm"):
        yield (
            f"{where} names {entry['model']}, which is not a .hbm file.",
            "Download one, or make one with convert.yml.",
        )
    if ":" in entry["listen"]:
        yield f"{where}.listen is {entry['listen']}, and the vendor's server has no IPv6.", "Give an IPv4 address."
    if 0 < entry["port"] < 1024:
        yield f"{where}.port is {entry['port']}, which an unprivileged service cannot open.", "Give 1024 or more."
    for variable in _OWN_VARIABLES:
        if variable in entry["env"]:
            yield f"{where}.env sets {variable}.", "Remove it: the role points it at the SDK's runtime."


def _judge_exposure(server: BpuServer, entry: Mapping[str, Any], findings: Findings) -> None:
    otherwise = "Keep it on loopback and reach it through SSH, or serve a GGUF model with llama_cpp_services."
    if entry["api_key"] is not None:
        seen = f"{server.where} has an api_key, but the vendor's server has no authentication and would ignore it."
        findings.block("setting-invalid", seen, f"Remove the key. {otherwise}")
    if not server.is_local and not entry["allow_unauthenticated"]:
        seen = f"{server.where} listens on {server.listen}, and the vendor's server has no authentication."
        findings.block("open-without-key", seen, f"{otherwise} On a trusted network, set allow_unauthenticated: true.")
    if server.is_local and server.allow_from:
        seen = f"{server.where} has allow_from, but listens on loopback, where no other machine can reach it."
        findings.block("setting-invalid", seen, "Set listen: 0.0.0.0 and allow_unauthenticated, or remove allow_from.")
