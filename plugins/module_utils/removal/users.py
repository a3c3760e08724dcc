# SPDX-License-Identifier: GPL-3.0-or-later
"""Who would still need a component once the others that were asked for have gone."""

from __future__ import annotations

import os
from collections.abc import Collection
from pathlib import Path

from .. import docker, llama_server, llama_unit, rdk_server, rdk_unit, systemd, vllm_project
from ..files import read_text
from ..inspection import processes
from .survey import Survey


def staying_services(survey: Survey, engine: str, mentioning: str = "") -> list[str]:
    """The collection's own, running or not, whose settings hold this text."""
    if survey.is_going(engine):
        return []
    return [f"the {engine} service {name}" for name, file in _settings(engine) if mentioning in (read_text(file) or "")]


def other_containers(*, stopped_too: bool = False) -> list[str]:
    names = docker.container_ids(stopped_too=stopped_too)
    return [f"the container {each['name']}" for each in docker.containers(names) if not each["service"]]


def of_paths(targets: Collection[Path]) -> list[str]:
    """Other people's containers that mount these files or folders, and their processes that have one open."""
    if not targets:
        return []
    wanted = set(targets)
    around = {folder for path in wanted for folder in path.parents} - {Path("/")}
    found = []
    for container in (each["name"] for each in docker.containers() if not each["service"]):
        sources = (Path(os.path.realpath(source)) for source in docker.mounted_by(container))
        if any(source in around or not wanted.isdisjoint([source, *source.parents]) for source in sources):
            found.append(f"the container {container}")
    for process in processes.running():
        # In a container the same paths name the image's files.
        is_others = process.has_host_root and not process.is_own
        if is_others and any(not wanted.isdisjoint([path, *path.parents]) for path in process.files):
            found.append(f"the process {process.name} (PID {process.pid})")
    return found


def _settings(engine: str) -> list[tuple[str, Path]]:
    if engine == "vllm":
        names = sorted(vllm_project.existing_services())
        return [(name, vllm_project.PROJECTS / name / vllm_project.COMPOSE_FILE) for name in names]
    if engine == "llama_cpp":
        return [(name, systemd.UNIT_FOLDER / llama_unit.unit_name(name)) for name in llama_server.existing_services()]
    return [(name, systemd.UNIT_FOLDER / rdk_unit.unit_name(name)) for name in rdk_server.existing_services()]
