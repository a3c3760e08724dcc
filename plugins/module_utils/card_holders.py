# SPDX-License-Identifier: GPL-3.0-or-later
"""Other people's containers and processes that hold the cards. No run stops them."""

from __future__ import annotations

from collections.abc import Iterable, Sequence

from . import docker
from .inspection.npu import other_processes
from .records import CardProcess, Container


def others_now() -> list[str]:
    return others_among(docker.containers(), other_processes())


def others_among(containers: Iterable[Container], processes: Sequence[CardProcess]) -> list[str]:
    mapped = {each["name"] for each in containers if each["uses_npu"] and not each["service"]}
    # A privileged one has the cards without mapping any.
    holding = {each["container"] for each in processes if each["container"]}
    return [
        *(f"the container {name}" for name in sorted(mapped | holding)),
        *(f"the process {each['name']} (PID {each['pid']})" for each in processes if not each["container"]),
    ]
