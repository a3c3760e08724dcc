# SPDX-License-Identifier: GPL-3.0-or-later
"""Asks Docker about its images and containers."""

from __future__ import annotations

import hashlib
import json
import re
from collections.abc import Mapping, Sequence
from typing import Any

from .command import run, tail
from .records import Container, Image

UNIT = "docker.service"
SERVICE_LABEL = "npuops.service"
PORT_LABEL = "npuops.port"
# The local daemon, whatever DOCKER_HOST or root's current context says.
CLI = ("docker", "--host=unix:///var/run/docker.sock")


def info() -> dict[str, Any] | None:
    """None unless the daemon answers."""
    answer = run([*CLI, "info", "--format", "{{json .}}"], timeout=60)
    report = json.loads(answer.stdout) if answer.ok else {}
    return report if report.get("ServerVersion") else None


def program_version(program: str, *arguments: str) -> str | None:
    answer = run([program, *arguments])
    match = re.search(r"(?<!\d)\d+\.\d+\.\d+", answer.stdout)
    return match[0] if answer.ok and match else None


def content_id(layers: Sequence[str]) -> str:
    """Names an image by its layers, since its ID differs between Docker's two image stores."""
    return hashlib.sha256(" ".join(layers).encode()).hexdigest()


def images(references: Sequence[str] | None = None) -> list[Image]:
    if references is None:
        references = sorted(set(run([*CLI, "image", "ls", "--quiet", "--no-trunc"]).stdout.split()))
    return [
        {
            "id": image["Id"],
            "tags": (image.get("RepoTags") or []) + (image.get("RepoDigests") or []),
            "content": content_id(image["RootFS"].get("Layers") or []),
        }
        for image in _inspect("image", references)
    ]


def image_id(reference: str) -> str | None:
    return next((image["id"] for image in images([reference])), None)


def image_id_of(container: str) -> str | None:
    """What it was made from, even if another image has that name now."""
    return next((found["Image"] for found in _inspect("container", [container])), None)


def containers(names: Sequence[str] | None = None) -> list[Container]:
    """The named containers or, by default, all that are running."""
    if names is None:
        names = run([*CLI, "container", "ls", "--quiet"]).stdout.split()
    return [describe(found) for found in _inspect("container", names)]


def container(name: str) -> Container | None:
    return next(iter(containers([name])), None)


def log(name: str, lines: int = 60) -> str:
    return tail(run([*CLI, "logs", f"--tail={lines}", name], merge_output=True).stdout, lines)


def variables(name: str) -> dict[str, str]:
    """A container's environment, which may hold secrets."""
    lines = (line for found in _inspect("container", [name]) for line in found["Config"].get("Env") or [])
    return dict(line.partition("=")[::2] for line in lines)


def _inspect(kind: str, names: Sequence[str]) -> list[dict[str, Any]]:
    # The status is ignored: Docker still prints what it found when one name has gone.
    return json.loads(run([*CLI, kind, "inspect", *names]).stdout or "[]") if names else []


def describe(found: Mapping[str, Any]) -> Container:
    labels = found["Config"].get("Labels") or {}
    devices = [device["PathOnHost"] for device in found["HostConfig"].get("Devices") or []]
    mounts = [mount.get("Source") or "" for mount in found.get("Mounts") or []]
    cards = (re.fullmatch(r"/dev/davinci(\d+)", device) for device in devices)
    return {
        "name": found["Name"].lstrip("/"),
        "image": found["Config"]["Image"],
        "status": found["State"]["Status"],
        "started": found["State"]["StartedAt"],
        "restarts": found["RestartCount"],
        "cards": sorted(int(card[1]) for card in cards if card),
        "uses_npu": any(path.startswith("/dev/davinci") for path in [*devices, *mounts]),
        "service": labels.get(SERVICE_LABEL),
        "port": int(labels[PORT_LABEL]) if PORT_LABEL in labels else None,
        "command": found["Config"].get("Cmd") if SERVICE_LABEL in labels else None,
    }
