# SPDX-License-Identifier: GPL-3.0-or-later
"""One entry of llama_cpp_services, and the command line that it comes to."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, ClassVar

from . import command_line, listener
from .findings import Findings

ALL_LAYERS = 999
_KEYS_OF_FLAGS = {
    "api_key": ("api-key", "api-key-file"),
    "batch_size": ("batch-size", "b"),
    "cards": ("device", "dev", "main-gpu", "mg", "split-mode", "sm"),
    "context": ("ctx-size", "c"),
    "listen": ("host",),
    "lock_memory": ("mlock", "load-mode", "lm"),
    "metrics": ("metrics",),
    "model": ("model", "m"),
    "npu_layers": ("gpu-layers", "n-gpu-layers", "ngl"),
    "port": ("port",),
    "served_name": ("alias", "a"),
    "threads": ("threads", "t"),
    "ubatch_size": ("ubatch-size", "ub"),
}
_OWN_FLAGS = {flag: key for key, flags in _KEYS_OF_FLAGS.items() for flag in flags}
_OWN_VARIABLES = {"LLAMA_API_KEY": "api_key", "ASCEND_RT_VISIBLE_DEVICES": "cards"}
_KEEPS_WEIGHTS_ON_CPU = {"override-tensor", "ot", "cpu-moe", "cmoe", "n-cpu-moe", "ncmoe"}


@dataclass(frozen=True)
class Server(listener.Listener):
    engine: ClassVar[str] = "llama_cpp"

    served_name: str
    context: int | None  # None until the plan has chosen one.
    threads: int | None
    batch_size: int | None
    ubatch_size: int | None
    npu_layers: int | None
    lock_memory: bool
    memory_limit: int | None
    metrics: bool
    bench: bool
    uses_blas: bool

    @property
    def offloads(self) -> bool:
        """Whether its weights move to cards. ascend-blas multiplies them where they lie."""
        return bool(self.cards) and not self.uses_blas

    @property
    def flags(self) -> set[str]:
        return set(command_line.flags_given(self.options, self.extra_args))

    @property
    def is_partly_on_cpu(self) -> bool:
        """By the operator's choice."""
        return self.npu_layers is not None or not self.flags.isdisjoint(_KEEPS_WEIGHTS_ON_CPU)

    def compute_arguments(self, *, device_separator: str = ",") -> list[str]:
        """Those that llama-server and llama-bench share, but for the separator."""
        options: dict[str, Any] = {
            "threads": self.threads,
            "batch-size": self.batch_size,
            "ubatch-size": self.ubatch_size,
        }
        if not self.uses_blas:  # llama.cpp always uses such an accelerator, and puts no layers on it.
            # A named device stops the start when it is missing, where --n-gpu-layers alone falls back to the CPU.
            options |= {
                "device": device_separator.join(f"CANN{index}" for index in range(len(self.cards))) or "none",
                "n-gpu-layers": (self.npu_layers or ALL_LAYERS) if self.cards else 0,
                "split-mode": ("layer" if len(self.cards) > 1 else "none") if self.cards else None,
            }
        return [word for flag, value in options.items() if value is not None for word in (f"--{flag}", str(value))]

    def arguments(self, model_path: str) -> list[str]:
        options = {
            "model": model_path,
            "alias": self.served_name,
            "host": self.listen,
            "port": self.port,
            "ctx-size": self.context,  # The default is the model's whole context, which can be many gigabytes.
            **({"metrics": True} if self.metrics else {}),
            # The lines that prove where the weights are appear only from this level.
            **({"log-verbosity": 4} if self.offloads else {}),
            **{command_line.flag_name(key): value for key, value in self.options.items()},
        }
        given = [word for flag, value in options.items() for word in command_line.words(flag, value)]
        return [*given, *self.compute_arguments(), *self.extra_args]


def read_server(
    name: str,
    entry: Mapping[str, Any],
    usable_cards: Sequence[int],
    default_name: str,
    findings: Findings,
    *,
    uses_blas: bool = False,
) -> Server:
    where = f"llama_cpp_services.{name}"
    for seen, fix in _mistakes(where, entry):
        findings.block("setting-invalid", seen, fix)
    if entry["cards"] in ("auto", "none"):
        cards = list(usable_cards[:1]) if entry["cards"] == "auto" else []
    else:
        cards = list(usable_cards if entry["cards"] == "all" else entry["cards"])
    copied = ("context", "threads", "batch_size", "ubatch_size", "npu_layers", "lock_memory", "metrics", "bench")
    server = Server(
        **listener.common_fields(name, entry),
        **{key: entry[key] for key in copied},
        cards=cards,
        uses_blas=uses_blas,
        served_name=entry["served_name"] or default_name,
        memory_limit=entry["memory_limit"],
    )
    listener.judge_exposure(where, server, entry, findings)
    return server


def _mistakes(where: str, entry: Mapping[str, Any]) -> Iterator[tuple[str, str]]:
    yield from command_line.mistakes(where, entry, _OWN_FLAGS, _OWN_VARIABLES)
    yield from listener.mistakes(where, entry, ["context", "threads", "batch_size", "ubatch_size", "npu_layers"])
    if (entry["api_key"] or "").startswith("#"):
        yield (
            f"{where}.api_key starts with #.",
            "Choose another: llama-server takes it for a comment, and needs no key.",
        )
