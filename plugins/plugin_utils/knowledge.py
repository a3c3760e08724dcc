# SPDX-License-Identifier: GPL-3.0-or-later
"""Answers from knowledge.yml, and from what an inventory adds to it."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field
from fnmatch import fnmatchcase
from pathlib import Path
from typing import Any

from ..module_utils.errors import ProvisionError
from ..module_utils.facts import HostFacts
from ..module_utils.limits import MAX_NAME_LENGTH
from ..module_utils.parsing import LimitError, check_nesting
from ..module_utils.versions import same_version, version_key
from .settings import forms
from .yaml_files import load_yaml

STATUSES = ("supported", "untested", "incompatible")


@dataclass(frozen=True)
class Verdict:
    status: str
    reason: str
    fix: str


@dataclass(frozen=True)
class Chip:
    family: str
    title: str
    pci_devices: list[str] = field(default_factory=list)
    two_chips_when_subsystem: str | None = None
    npu_smi_prefix: str | None = None
    driver: str = "package"
    caveat: str = ""
    package_stem: str | None = None
    full_server: int | None = None
    roce: bool = False
    vllm: str = "untested"
    vllm_fix: str = ""
    image_suffix: str | None = None
    memory_mb: list[int] = field(default_factory=list)
    idle_memory_mb: int | None = None
    card_groups: dict[str, int] = field(default_factory=dict)
    lacks_nodes: list[str] = field(default_factory=list)
    vllm_dtype: str | None = None
    vllm_visible_bytes: dict[int, int] = field(default_factory=dict)
    vllm_cache_share: float = 1
    vllm_square_mask: bool = False
    vllm_suggested_length: int | None = None
    llama_cpp: str = "untested"
    llama_cpp_fix: str = "Set llama_cpp_backend: cpu."
    llama_cpp_options: dict[str, str] = field(default_factory=dict)
    llama_cpp_types: list[str] = field(default_factory=list)
    llama_cpp_expert_types: list[str] = field(default_factory=list)
    harmless_alarms: list[str] = field(default_factory=list)
    evidence: str = ""

    def __post_init__(self) -> None:
        _require_list(f"pci_devices of the chip {self.family}", self.pci_devices)
        sizes = [*self.memory_mb, *self.vllm_visible_bytes.values(), *self.card_groups.values()]
        sizes += [size for size in (self.idle_memory_mb, self.full_server) if size is not None]
        if not all(isinstance(size, int) and size > 0 for size in sizes) or not 0 < self.vllm_cache_share <= 1:
            raise ValueError(f"the memory sizes of the chip {self.family} must be whole numbers, and its share 0 to 1")


@dataclass(frozen=True)
class VllmKnowledge:
    architectures: list[str]
    working_gib: dict[str, float]
    quantizations: list[str]
    also_accepts: dict[str, list[str]]
    least_driver: dict[str, str]

    def __post_init__(self) -> None:
        for names in (self.architectures, self.quantizations, [*self.also_accepts], *self.also_accepts.values()):
            _require_list("each set of names under vllm", names)
        if not all(size > 0 for size in self.working_gib.values()):
            raise ValueError("each working_gib must be above 0")

    def working_bytes(self, case: str) -> int:
        return int(self.working_gib[case] * 2**30)


@dataclass(frozen=True)
class Board:
    name: str
    title: str
    chip: str | None = None
    soc: str | None = None
    ids: list[str] = field(default_factory=list)
    march: str | None = None
    performance_mode: bool = False
    evidence: str = ""

    def __post_init__(self) -> None:
        _require_list(f"ids of the board {self.name}", self.ids)


@dataclass(frozen=True)
class KernelRule:
    kernel: str
    status: str
    driver: str | None = None
    driver_at_most: str | None = None
    evidence: str = "The inventory says so."
    fix: str = "Boot another kernel, or use another driver."

    def __post_init__(self) -> None:
        if self.status not in STATUSES:
            raise ValueError(f"a kernel's status must be one of {', '.join(STATUSES)}")
        for key in (key for key in ("driver", "driver_at_most") if getattr(self, key) is not None):
            forms.version(getattr(self, key), f"A kernel's {key} in provision_knowledge")

    def covers(self, kernel: str, driver: str) -> bool:
        return (
            fnmatchcase(kernel.lower(), str(self.kernel).lower())
            and (self.driver is None or same_version(driver, str(self.driver)))
            and (self.driver_at_most is None or version_key(driver) <= version_key(str(self.driver_at_most)))
        )


class Knowledge:
    def __init__(self, extra: Mapping[str, Any] | None = None) -> None:
        known = load_yaml(Path(__file__).with_suffix(".yml"))
        extra = extra or {}
        check_nesting(extra, "provision_knowledge")
        try:
            if unknown := set(extra) - set(known):
                raise ValueError(f"{', '.join(map(str, unknown))} is not one of {', '.join(known)}")
            self.chips = [Chip(family, **entry) for family, entry in _merged("chips", known, extra).items()]
            self.boards = [Board(name, **entry) for name, entry in _merged("boards", known, extra).items()]
            self._systems = {name: each["title"] for name, each in _merged("systems", known, extra).items()}
            self._kernels = [KernelRule(**rule) for rule in [*extra.get("kernels", []), *known["kernels"]]]
            self._firmware = {**known["firmware_for_driver"], **extra.get("firmware_for_driver", {})}
            self.packages: dict[str, list[str]] = {**known["packages"], **extra.get("packages", {})}
            self.apt_packages: dict[str, list[str]] = {**known["apt_packages"], **extra.get("apt_packages", {})}
            self.container_mounts: dict[str, Any] = {**known["container_mounts"], **extra.get("container_mounts", {})}
            self.vllm = VllmKnowledge(**_extended(known["vllm"], extra.get("vllm", {})))
            self._check_shapes()
        except KeyError as error:
            raise ProvisionError(f"An entry in provision_knowledge lacks {error}.", "Add that key.") from None
        except (TypeError, ValueError, AttributeError) as error:
            raise ProvisionError(
                f"provision_knowledge cannot be used: {error}.",
                "Give it the shape of the collection's plugins/plugin_utils/knowledge.yml.",
            ) from None

    def _check_shapes(self) -> None:
        for name, names in (*self._firmware.items(), *self.packages.items(), *self.apt_packages.items()):
            _require_list(f"the entry for {name}", names)
        for driver in self._firmware:
            forms.version(driver, "A driver under firmware_for_driver in provision_knowledge")
        for path, rule in self.container_mounts.items():
            if not isinstance(rule, Mapping) or rule.get("kind") not in ("file", "folder"):
                raise ValueError(f"the mount {path} must have a kind, file or folder")
            if not all(isinstance(each, str) and each.startswith("/") for each in (path, rule.get("or_from", path))):
                raise ValueError(f"the mount {path} must have absolute paths")

    @property
    def proven_drivers(self) -> list[str]:
        """The versions that are known to work on some kernel."""
        return [str(rule.driver) for rule in self._kernels if rule.driver and rule.status == "supported"]

    def system_verdict(self, system: str) -> Verdict:
        """`system` is a name like openEuler-24.03-LTS-SP3."""
        if any(fnmatchcase(system.lower(), pattern.lower()) for pattern in self._systems):
            return Verdict("supported", "", "")
        return Verdict(
            "untested",
            f"This collection is untested on {system}. It knows {', '.join(map(str, self._systems.values()))}.",
            "If a package has another name there, amend packages or apt_packages in provision_knowledge. "
            "Once it works, add it under systems.",
        )

    def kernel_verdict(self, kernel: str, driver: str) -> Verdict:
        if max(len(kernel), len(driver)) > MAX_NAME_LENGTH:
            raise LimitError("The kernel's release or the driver's version", MAX_NAME_LENGTH, "characters")
        for rule in self._kernels:
            if rule.covers(kernel, driver):
                reason = f"Driver {driver} on kernel {kernel} is {rule.status}. {rule.evidence}"
                return Verdict(rule.status, reason, "" if rule.status == "supported" else rule.fix)
        return Verdict(
            "untested",
            f"Driver {driver} on kernel {kernel} is untested: no report says whether it builds and loads.",
            "Check the pair with Huawei, and record it under kernels in provision_knowledge.",
        )

    def firmware_for(self, driver: str) -> list[str]:
        pairs = self._firmware.items()
        return [each for known, firmware in pairs if same_version(str(known), driver) for each in firmware]

    def chips_in(self, host: HostFacts) -> dict[str, int]:
        """How many chips of each family a host has. A board has no PCI bus, so npu-smi or its driver speaks for it."""
        npu = host["npu"]
        counts: dict[str, int] = {}
        for chip in self.chips:
            functions = [function for function in npu["pci"] if function["device"] in chip.pci_devices]
            count = sum(2 if each["subsystem_device"] == chip.two_chips_when_subsystem else 1 for each in functions)
            if not count and chip.npu_smi_prefix:
                count = sum((each["name"] or "").startswith(chip.npu_smi_prefix) for each in npu["chips"])
            if count:
                counts[chip.family] = count
        if not counts and host["board"]["driver"] and not npu["chips"]:
            return {next(board.chip for board in self.boards if board.chip): 1}
        return counts

    def board_of(self, host: HostFacts) -> Board | None:
        """Among boards with one SoC the id decides, or failing that the name that the host gives."""
        facts, chips = host["board"], self.chips_in(host)
        names = f"{facts['soc'] or ''} {facts['model'] or ''}".upper().replace("_", " ").split()
        family = [board for board in self.boards if board.soc and board.soc.upper() in names]
        by_id = [board for board in self.boards if (facts["id"] or "").lower().startswith(tuple(board.ids))]
        by_chip = [board for board in self.boards if board.chip in chips]
        return next(iter([*by_chip, *(by_id if family else []), *reversed(family)]), None)

    def chip(self, family: str) -> Chip:
        return next(chip for chip in self.chips if chip.family == family)


def _merged(section: str, known: Mapping[str, Any], extra: Mapping[str, Any]) -> dict[str, Any]:
    """An inventory's entry amends the known one of its name, in any case."""
    entries = dict(known[section])
    for name, entry in extra.get(section, {}).items():
        key = next((each for each in entries if str(each).lower() == str(name).lower()), str(name))
        entries[key] = {**entries.get(key, {}), **entry}
    return entries


def _extended(known: Mapping[str, Any], extra: Mapping[str, Any]) -> dict[str, Any]:
    """An inventory's lists and mappings add to the known ones."""
    entries = dict(known)
    for key, more in extra.items():
        entries[key] = known[key] + more if isinstance(known.get(key), list) else {**known.get(key, {}), **more}
    return entries


def _require_list(subject: str, value: object) -> None:
    if not isinstance(value, list) or not all(isinstance(each, str) for each in value):
        raise ValueError(f"{subject} must be a list of texts")
