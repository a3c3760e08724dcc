# SPDX-License-Identifier: GPL-3.0-or-later
"""Asks Docker about its images and containers."""

from __future__ import annotations

import hashlib
import re
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

from .command import CUT_OFF, TIMED_OUT, Result, run, tail
from .errors import ProvisionError
from .parsing import last_number, printed_json, understanding
from .records import Container, Image

UNIT = "docker.service"
SERVICE_LABEL = "npuops.service"
PORT_LABEL = "npuops.port"
# The local daemon, whatever DOCKER_HOST or root's current context says.
CLI = ("docker", "--host=unix:///var/run/docker.sock")
GONE = re.compile(r"no such (?:container|object)", re.IGNORECASE)
_INSPECT = "docker container inspect"


def daemon_flags() -> list[str] | None:
    """The command line of the host's own dockerd, or None when it is not running."""
    with suppress(OSError, ValueError):
        process = Path("/proc", str(int(Path("/var/run/docker.pid").read_text())))
        if (process / "comm").read_text().strip() == "dockerd":
            return (process / "cmdline").read_text().rstrip("\0").split("\0")[1:]
    return None


def info() -> dict[str, Any] | None:
    """None unless the daemon answers."""
    answer = run([*CLI, "info", "--format", "{{json .}}"], timeout=60)
    if not answer.ok:
        return None
    with understanding("docker info"):
        report: dict[str, Any] = printed_json(answer.stdout)
        if not report.get("ServerVersion"):
            return None
        _require(str, report["DockerRootDir"], report["Driver"])
    return report


def program_version(program: str, *arguments: str) -> str | None:
    answer = run([program, *arguments])
    match = re.search(r"(?<!\d)\d+\.\d+\.\d+", answer.stdout)
    return match[0] if answer.ok and match else None


def content_id(layers: Sequence[str]) -> str:
    """Names an image by its layers, since its ID differs between Docker's two image stores."""
    return hashlib.sha256(" ".join(layers).encode()).hexdigest()


def images(references: Sequence[str] | None = None) -> list[Image]:
    if references is None:
        references = sorted(set(ids_in(run([*CLI, "image", "ls", "--quiet", "--no-trunc"]).stdout)))
    if not references:
        return []
    # The status is ignored: Docker still prints what it found when one name has gone.
    answer = run([*CLI, "image", "inspect", *references])
    with understanding("docker image inspect"):
        return [
            {
                "id": image["Id"],
                "tags": (image.get("RepoTags") or []) + (image.get("RepoDigests") or []),
                "content": content_id(image["RootFS"].get("Layers") or []),
            }
            for image in (printed_json(answer.stdout) if answer.ok or answer.stdout else [])
        ]


def image_id(reference: str) -> str | None:
    return next((image["id"] for image in images([reference])), None)


def image_id_of(container: str) -> str | None:
    """What it was made from, even if another image has that name now."""
    with understanding(_INSPECT):
        return next((found["Image"] for found in _inspect([container])), None)


def ids_in(listing: str) -> list[str]:
    return re.findall(r"^(?:sha256:)?[0-9a-f]{12,64}$", listing, re.MULTILINE)


def container_ids(*, stopped_too: bool = False) -> list[str]:
    answer = run([*CLI, "container", "ls", "--quiet", *(["--all"] if stopped_too else [])])
    if not answer.ok:
        _require_no_daemon(answer)
    return ids_in(answer.stdout)


def containers(names: Sequence[str] | None = None) -> list[Container]:
    """The named containers or, by default, all that are running. Raises when a running Docker does not say."""
    return [describe(found) for found in _inspect(container_ids() if names is None else names)]


def container(name: str) -> Container | None:
    return next(iter(containers([name])), None)


def log(name: str, lines: int = 60) -> str:
    return tail(run([*CLI, "logs", f"--tail={lines}", name], merge_output=True).stdout, lines)


def variables(name: str) -> dict[str, str]:
    """A container's environment, which may hold secrets."""
    with understanding(_INSPECT):
        lines = (line for found in _inspect([name]) for line in found["Config"].get("Env") or [])
        return dict(line.partition("=")[::2] for line in lines)


def mounted_by(name: str) -> list[Path]:
    """The host's files and folders that a container mounts."""
    with understanding(_INSPECT):
        return [Path(source) for found in _inspect([name]) for source in _mount_sources(found)]


def pid_of(name: str) -> int:
    """0 unless it runs."""
    with understanding(_INSPECT):
        return next((int(found["State"]["Pid"]) for found in _inspect([name])), 0)


def made_with(runtime: str) -> list[Container]:
    """Running or not."""
    with understanding(_INSPECT):
        every = _inspect(container_ids(stopped_too=True))
        return [describe(found) for found in every if found["HostConfig"].get("Runtime") == runtime]


def _inspect(names: Sequence[str]) -> list[dict[str, Any]]:
    return read_inspection(run([*CLI, "container", "inspect", *names])) if names else []


def read_inspection(answer: Result) -> list[dict[str, Any]]:
    """When one name has gone, Docker fails and still prints the others."""
    errors = re.findall(r"^error.*", answer.stderr, re.IGNORECASE | re.MULTILINE)
    if not answer.ok and not (errors and all(map(GONE.search, errors))):
        _require_no_daemon(answer)
        return []
    with understanding(_INSPECT):
        found: list[dict[str, Any]] = printed_json(answer.stdout) if answer.ok or answer.stdout.strip() else []
        _require(list, found)
        _require(dict, *found)
    return found


def _require_no_daemon(failure: Result) -> None:
    """Only where no Docker runs does a failed question mean that there is no container."""
    was_reached = failure.status in (TIMED_OUT, CUT_OFF) or "response from daemon" in failure.stderr
    if was_reached or daemon_flags() is not None:
        raise ProvisionError(
            f"Docker did not say which containers it has:\n{tail(failure.stderr, 5)}\n",
            "Read `journalctl -u docker`, and run again once `docker ps` answers.",
        )


def _require(kind: type, *values: object) -> None:
    if not all(isinstance(value, kind) for value in values):
        raise TypeError


def _mount_sources(found: Mapping[str, Any]) -> list[str]:
    return [mount["Source"] for mount in found.get("Mounts") or [] if mount.get("Source")]


@understanding(_INSPECT)
def describe(found: Mapping[str, Any]) -> Container:
    _require(str, found["Config"]["Image"], found["State"]["Status"], found["State"]["StartedAt"])
    labels = found["Config"].get("Labels") or {}
    devices = [device["PathOnHost"] for device in found["HostConfig"].get("Devices") or []]
    cards = (re.fullmatch(r"/dev/davinci(\d+)", device) for device in devices)
    return {
        "name": found["Name"].lstrip("/"),
        "image": found["Config"]["Image"],
        "status": found["State"]["Status"],
        "started": found["State"]["StartedAt"],
        "restarts": found["RestartCount"],
        "cards": sorted(int(card[1]) for card in cards if card),
        "uses_npu": any(path.startswith("/dev/davinci") for path in [*devices, *_mount_sources(found)]),
        "service": labels.get(SERVICE_LABEL),
        "port": last_number(labels.get(PORT_LABEL) or ""),
        "command": found["Config"].get("Cmd") if SERVICE_LABEL in labels else None,
    }
