# SPDX-License-Identifier: GPL-3.0-or-later
"""CANN as a host has it: where each component lies, and where it records its version."""

from __future__ import annotations

import platform
import re
from dataclasses import dataclass
from pathlib import Path
from typing import TypedDict

from .files import read_pairs, read_text
from .hdk import DEFAULT_ROOT

ENVIRONMENT_FILE = Path("/etc/npuops/cann.env")
INSTALL_RECORD = Path("/etc/Ascend/ascend_cann_install.info")
JOB = "cann"

_KERNEL_FOLDERS = "opp/built-in/op_impl/ai_core/tbe/kernel"
_FAMILY_BY_SOC = {"910_93": "a3"}


class Python(TypedDict):
    version: str
    glibc: str
    packages: dict[str, str]


class Cann(TypedDict):
    root: str
    toolkit: str | None
    ops: str | None
    ops_chips: list[str]  # The families that the operators are for. Empty when they do not say.
    nnal: str | None
    private: bool  # Closed to other users, as after an install without --install-for-all.
    environment: bool
    python: Python | None  # The system's, which the vendor's installers and tools run.


def is_ops_generation(version: str) -> bool:
    """8.5.0 renamed the `kernels` package to `ops`, and moved the tree. Its alphas came before that."""
    release = [int(number) for number in re.findall(r"\d+", version)[:2]]
    return release >= [8, 5] and not version.lower().startswith("8.5.0.alpha")


@dataclass(frozen=True)
class Tree:
    """A folder that CANN is, or will be, installed under."""

    root: Path

    @classmethod
    def find(cls) -> Tree:
        recorded = cls(Path(read_pairs(INSTALL_RECORD).get("Install_Path") or DEFAULT_ROOT))
        return recorded if recorded.toolkit else cls(Path(DEFAULT_ROOT))

    @property
    def home(self) -> Path:
        """The link to the current toolkit. An older generation may still lie beside the newer."""
        newer = self.root / "cann"
        return newer if _record(newer, "toolkit") else self.root / "ascend-toolkit/latest"

    @property
    def toolkit_script(self) -> Path:
        return self.root / ("cann" if self.home.name == "cann" else "ascend-toolkit") / "set_env.sh"

    @property
    def nnal_script(self) -> Path:
        return self.root / "nnal/atb/set_env.sh"

    @property
    def toolkit(self) -> str | None:
        return _record(self.home, "toolkit").get("version") if self.toolkit_script.is_file() else None

    @property
    def ops(self) -> str | None:
        # The `Version` of a kernels package is an internal number, such as 8.2.0.0.201 for 8.2.RC1.
        kernels = read_pairs(self.home / "opp_kernel/version.info")
        return _record(self.home, "ops").get("version") or kernels.get("version_dir")

    @property
    def ops_chips(self) -> list[str]:
        if named := re.fullmatch(r"ascend-cann-(\w+)-ops", _record(self.home, "ops").get("package_name", "").lower()):
            socs = [named[1]]
        else:
            socs = [folder.name.removeprefix("ascend") for folder in (self.home / _KERNEL_FOLDERS).glob("ascend*")]
        return sorted(_FAMILY_BY_SOC.get(soc, soc) for soc in socs)

    @property
    def nnal(self) -> str | None:
        record = read_text(self.root / "nnal/atb/latest/version.info") or ""
        found = re.search(r"^[ \t]*Ascend-cann-atb\s*:\s*(\S+)", record, re.MULTILINE)
        return found[1] if found and self.nnal_script.is_file() else None

    def version(self, component: str) -> str | None:
        return {"toolkit": self.toolkit, "ops": self.ops, "nnal": self.nnal}[component]


def _record(home: Path, package: str) -> dict[str, str]:
    return read_pairs(home / f"{platform.machine()}-linux" / f"ascend_{package}_install.info")
