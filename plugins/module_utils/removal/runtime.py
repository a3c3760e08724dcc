# SPDX-License-Identifier: GPL-3.0-or-later
"""The Ascend Docker Runtime. Its own uninstaller would not give Docker its earlier default runtime back."""

from __future__ import annotations

import json
from collections.abc import Mapping
from functools import partial
from typing import Any

from .. import ascend_runtime, docker, docker_config, docker_edits, ledger, pending, systemd
from ..ascend_runtime import MOUNT_LISTS, NAME, PACKAGE, PROGRAM
from ..errors import ProvisionError
from .survey import Survey


def is_ours(survey: Survey) -> bool:
    if PACKAGE not in survey.claims["versions"]:
        return False
    return ledger.owns_package(survey.claims, PACKAGE, ascend_runtime.read({})["version"])


def runtime(survey: Survey) -> None:
    if not is_ours(survey):
        if _is_present():
            survey.stays.append("The Ascend Docker Runtime, which the ledger does not list as the collection's.")
        return
    current = docker_config.read_config()
    wanted = unregistered(survey.claims["settings"].get(docker_edits.SETTING, {}), current)
    if wanted != current:
        survey.step(f"take the runtime {NAME} out of {docker_config.CONFIG}", partial(_write_config, wanted))
        if not survey.is_going("docker_engine"):
            survey.reboot_for.append("Docker to read its settings again (its restart will do)")
    survey.delete(MOUNT_LISTS / "base.list", MOUNT_LISTS / "ub_driver.list", PROGRAM.parent)
    survey.folders.append(MOUNT_LISTS)
    survey.needed_by += _containers_made_with_it(survey)
    survey.forget(packages=[PACKAGE])


def unregistered(edits: docker_edits.Edits, current: Mapping[str, Any]) -> dict[str, Any]:
    """Docker does not start with a default runtime that it does not know."""
    config = dict(current)
    if others := {name: each for name, each in (config.pop("runtimes", None) or {}).items() if name != NAME}:
        config["runtimes"] = others
    if config.get("default-runtime") == NAME:
        del config["default-runtime"]
        if (before := edits.get(json.dumps(["default-runtime"]), {}).get("before")) in ("runc", *others):
            config["default-runtime"] = before
    return config


def _is_present() -> bool:
    try:
        return PROGRAM.exists() or ascend_runtime.registered_program(docker_config.read_config()) is not None
    except ProvisionError:
        return False


def _containers_made_with_it(survey: Survey) -> list[str]:
    """A container keeps the runtime that was the default when it was made, and cannot start without it."""
    if not docker.info():
        is_there = systemd.show(docker.UNIT).get("LoadState") == "loaded" and not survey.is_going("docker_engine")
        return ["a stopped Docker, which cannot say whether a container needs it (start it)"] * is_there
    users = docker.made_with(NAME)
    return [f"the container {each['name']}" for each in users if not (each["service"] and survey.is_going("vllm"))]


def _write_config(config: Mapping[str, Any]) -> None:
    if systemd.is_active(docker.UNIT):
        pending.restart_of(docker.UNIT).note()
    docker_config.write_config(config)
