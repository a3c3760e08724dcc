# SPDX-License-Identifier: GPL-3.0-or-later
"""llama-server services on a host: those that run, and making one run as planned."""

from __future__ import annotations

import hashlib
import shutil
from collections.abc import Collection, Mapping
from pathlib import Path
from typing import Any

from . import llama_builds, llama_unit, systemd
from .cann import ENVIRONMENT_FILE
from .changes import Changes
from .files import read_text
from .llama_unit import KEY_FOLDER, UNIT_PATTERN, USER, unit_name
from .records import LlamaServer

GUARDED_PATH = "/props"  # Older builds leave /v1/models open.


def key_file(name: str) -> Path:
    return KEY_FOLDER / f"{name}.key"


def existing_services() -> set[str]:
    """Every service that has left a unit, a process or a key on this host."""
    return systemd.names_matching(UNIT_PATTERN) | {path.stem for path in KEY_FOLDER.glob("*.key")}


def running(name: str) -> LlamaServer | None:
    variables = systemd.process_variables(unit_name(name))
    if "NPUOPS_STAMP" not in variables:
        return None
    return {
        "name": name,
        "unit": unit_name(name),
        "cards": [int(card) for card in variables["NPUOPS_CARDS"].split(",") if card],
        "port": int(variables["NPUOPS_PORT"]),
        "stamp": variables["NPUOPS_STAMP"],
    }


def remove(changes: Changes, name: str) -> None:
    systemd.remove(changes, unit_name(name), key_file(name))


class Service:
    def __init__(self, changes: Changes, plan: Mapping[str, Any], build_key: str, api_key: str) -> None:
        """Refuses a flag that the build does not take, before anything has changed."""
        self._changes = changes
        self._plan = plan
        self._unit = plan["unit"]
        self._api_key = api_key
        self._is_current = False
        self._key_file = key_file(plan["name"])
        build = llama_builds.read_build(build_key)
        program, known = llama_builds.program(build_key), build["flags"] if build else None
        self._argv = llama_unit.command(plan, program, self._key_file if api_key else None, known)

    @property
    def unit_text(self) -> str:
        """It depends on the key's file, so write that first."""
        return llama_unit.render(self._plan, self._argv, self._stamp())

    def configure(self, replaced: Collection[str] = ()) -> None:
        """Stops a process that is out of date, which frees its cards and port for any service."""
        self._changes.write(systemd.UNIT_FOLDER / self._unit, self.unit_text)
        process = running(self._plan["name"])
        is_to_change = self._changes.check_mode and any(path in replaced for path in self._plan["model_files"])
        self._is_current = process is not None and process["stamp"] == self._stamp() and not is_to_change
        if not self._is_current:
            systemd.stop(self._changes, self._unit)

    def start(self) -> None:
        systemd.enable(self._changes, self._unit)
        if not self._is_current and self._changes.do(f"start {self._unit}"):
            systemd.systemctl("start", self._unit)

    def write_key(self) -> None:
        # With an empty file llama-server asks for no key, so there is either a key or no file.
        if not self._api_key:
            if self._key_file.exists() and self._changes.do(f"delete {self._key_file}"):
                self._key_file.unlink()
            return
        self._changes.write(self._key_file, self._api_key + "\n", 0o600, secret=True)
        if self._key_file.exists() and self._key_file.owner() != USER and self._changes.do(f"give {USER} its key"):
            shutil.chown(self._key_file, USER)

    def _stamp(self) -> str:
        """Changes with anything that the server reads only at its start. It tells nothing of the key itself."""
        unit = llama_unit.render(self._plan, self._argv, "")
        files = [*map(Path, self._plan["model_files"]), self._key_file]
        times = sorted((str(path), path.stat().st_mtime_ns) for path in files if path.exists())
        environment = read_text(ENVIRONMENT_FILE) if self._plan["uses_cann"] else None
        return hashlib.sha256(ascii([unit, times, environment]).encode()).hexdigest()[:16]
