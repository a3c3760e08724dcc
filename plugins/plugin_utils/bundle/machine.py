# SPDX-License-Identifier: GPL-3.0-or-later
"""What a host is, as far as its variables tell."""

from __future__ import annotations

import re
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

from ...module_utils.architectures import uname_arch
from ...module_utils.errors import ProvisionError
from ..chip_fit import choose_chip
from ..knowledge import Chip, Knowledge

_REFERENCE_CHIP, _BOARD_CHIP, _NO_CHIP = "910b", "310b", "none"
_REFERENCE_SYSTEM, _BOARD_SYSTEM = "openEuler-24.03-LTS-SP3", "ubuntu-22.04"
_PYTHONS = {"openeuler-24.03": "3.11", "openeuler-22.03": "3.9", "ubuntu-22.04": "3.10", "ubuntu-24.04": "3.12"}
_GO_ARCH = {"aarch64": "arm64", "x86_64": "amd64"}
_BOARD_VARIABLES = ("edge_board_enabled", "edge_board_swap_size", "edge_board_swap_path", "edge_board_all_cores")


@dataclass(frozen=True)
class Machine:
    settings: Mapping[str, Any]
    knowledge: Knowledge
    arch: str
    chip: Chip | None
    is_board: bool
    system: str
    python: str
    cann_choice: bool | None  # None for auto.

    @classmethod
    def of(cls, settings: Mapping[str, Any]) -> Machine:
        knowledge = Knowledge(settings["provision_knowledge"])
        chip = _chip(settings, knowledge)
        is_board = chip.driver == "board" if chip else bool(settings["rdk_llm_services"]) or _tunes_board(settings)
        system = settings["bundle_system"] or (_BOARD_SYSTEM if is_board else _REFERENCE_SYSTEM)
        if not re.fullmatch(r"[A-Za-z]+-[\w.-]+", system):
            raise ProvisionError(f"bundle_system is {system!r}.", f"Give a name like {_REFERENCE_SYSTEM}.")
        python = settings["bundle_python"] or _PYTHONS.get("-".join(system.lower().split("-")[:2]), "")
        if not re.fullmatch(r"3\.\d+", python):
            raise ProvisionError(f"The Python of {system} is not known.", 'Set bundle_python, such as "3.11".')
        arch = uname_arch(settings["bundle_arch"])
        cann_choice = None if settings["cann_install"] == "auto" else settings["cann_install"]
        return cls(settings, knowledge, arch, chip, is_board, system, python, cann_choice)

    def __str__(self) -> str:
        kind, chip = "board" if self.is_board else "server", self.chip.title if self.chip else "no Ascend chip"
        return f"{self.arch} {kind}, {chip}, {self.system}, Python {self.python}"

    @property
    def go_arch(self) -> str:
        return _GO_ARCH[self.arch]

    @property
    def image_suffix(self) -> str:
        return (self.chip and self.chip.image_suffix) or ""

    @property
    def is_openeuler(self) -> bool:
        return self.system.lower().startswith("openeuler-")

    @property
    def has_apt(self) -> bool:
        return self.system.lower().startswith(("ubuntu-", "debian-"))

    @property
    def takes_driver(self) -> bool:
        return self.chip is not None and not self.is_board

    @property
    def takes_cann(self) -> bool:
        is_used = self.llama_backend in ("cann", "ascend_blas") or bool(self.settings["om_models"])
        return self.chip is not None and (is_used if self.cann_choice is None else self.cann_choice)

    @property
    def wants_llama_cpp(self) -> bool:
        return bool(self.settings["llama_cpp_services"] or self.settings["llama_cpp_install"])

    @property
    def llama_backend(self) -> str | None:
        asked = str(self.settings["llama_cpp_backend"])
        if not self.wants_llama_cpp or asked != "auto":
            return asked if self.wants_llama_cpp else None
        cards = {str(entry["cards"]) for entry in self.settings["llama_cpp_services"].values()}
        return "cann" if self.chip and self.chip.llama_cpp != "incompatible" and cards != {"none"} else "cpu"


def _chip(settings: Mapping[str, Any], knowledge: Knowledge) -> Chip | None:
    name = _chip_implied(settings) if settings["bundle_chip"] == "auto" else settings["bundle_chip"]
    if name == _NO_CHIP:
        return None
    with suppress(ProvisionError):
        if chip := choose_chip(name, None, knowledge):
            return chip
    families = ", ".join([*(each.family for each in knowledge.chips), _NO_CHIP])
    raise ProvisionError(f"bundle_chip is {name}.", f"Give auto, or one of {families}.")


def _chip_implied(settings: Mapping[str, Any]) -> str:
    if settings["rdk_llm_services"]:
        return _NO_CHIP
    socs = [str(entry["soc_version"]).lower() for entry in settings["om_models"].values()]
    is_310b = settings["llama_cpp_backend"] == "ascend_blas" or any(_BOARD_CHIP in soc for soc in socs)
    return _BOARD_CHIP if is_310b or _tunes_board(settings) else _REFERENCE_CHIP


def _tunes_board(settings: Mapping[str, Any]) -> bool:
    return not settings["vllm_services"] and any(settings[name] for name in _BOARD_VARIABLES)
