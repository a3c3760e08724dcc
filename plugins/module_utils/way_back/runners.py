# SPDX-License-Identifier: GPL-3.0-or-later
"""Stops a service, and runs one again from its record. vLLM has a container, and the other engines have a unit."""

from __future__ import annotations

import json
import os
import re
import shutil
from collections.abc import Mapping
from pathlib import Path

from .. import docker, supervised, systemd
from ..changes import Changes
from ..command import check
from ..errors import ProvisionError
from ..files import read_text, write_text
from ..vllm_project import COMPOSE_FILE, PROJECTS, Project
from .record import File, Setup

Copies = Mapping[str, Path]  # What stands in for each folder whose files have been replaced.


class InContainer:
    def __init__(self, changes: Changes, setup: Setup) -> None:
        self._changes = changes
        self._setup = setup
        self._project = Project(changes, setup.name)

    def log(self) -> str:
        return supervised.Container(self._setup.proof["container"]).log_end()

    def stop(self) -> None:
        self._project.remove_container()

    def remove(self) -> None:
        self._project.remove()

    def restore(self, copies: Copies) -> None:
        image = self._image()
        if self._setup.seat is None:
            self._project.leave_group()
        for path, file in self._setup.files.items():
            is_compose = Path(path).name == COMPOSE_FILE
            _put(self._changes, path, File(redirect_compose(file.text or "", image, copies)) if is_compose else file)

    def start(self) -> None:
        self._project.start()

    def _image(self) -> str:
        """Its name, or its ID once another image has taken the name."""
        name, wanted = str(self._setup.image), str(self._setup.image_id)
        for reference in (name, wanted):
            if docker.image_id(reference) == wanted:
                return reference
        raise ProvisionError(f"Its image, once {name}, has been deleted.", "Put that image's archive among the files.")


class InUnit:
    def __init__(self, changes: Changes, setup: Setup) -> None:
        self._changes = changes
        self._setup = setup
        self._unit = setup.proof["unit"]

    def log(self) -> str:
        return supervised.Unit(self._unit).log_end()

    def stop(self) -> None:
        systemd.stop(self._changes, self._unit)

    def remove(self) -> None:
        if self._changes.do(f"remove {self._unit}"):
            systemd.retire(self._unit, map(Path, self._setup.files))

    def restore(self, copies: Copies) -> None:
        for path, file in self._setup.files.items():
            is_unit = Path(path).name == self._unit
            _put(self._changes, path, File(redirect_unit(file.text or "", copies)) if is_unit else file)
        check(["systemctl", "daemon-reload"])

    def start(self) -> None:
        systemd.enable(self._changes, self._unit)
        systemd.start(self._changes, self._unit)


def runner(changes: Changes, setup: Setup) -> InContainer | InUnit:
    return (InContainer if setup.image else InUnit)(changes, setup)


def pin_member(setup: Setup, image: str | None, copies: Copies) -> None:
    """Has a group's member go on with this image or model, should it restart before all members have the new one."""
    path = PROJECTS / setup.name / COMPOSE_FILE
    if setup.seat and (text := read_text(path)):
        write_text(path, redirect_compose(text, image, copies))


def redirect_compose(text: str, image: str | None, copies: Copies) -> str:
    """The host has no YAML parser, but every value in this file is quoted, on a line of its own."""

    def quoted(value: object) -> str:
        return json.dumps(str(value).replace("$", "$$"), ensure_ascii=False)

    for folder, copy in copies.items():
        text = text.replace(f" source: {quoted(folder)}\n", f" source: {quoted(copy)}\n")
    return re.sub(r"(?m)^(    image: ).*", lambda line: line[1] + quoted(image), text, count=1) if image else text


def redirect_unit(text: str, copies: Copies) -> str:
    """The service finds the earlier files at their usual path."""

    def quoted(path: object) -> str:
        return '"{}"'.format(systemd.quoted(str(path)).removeprefix('"').removesuffix('"'))

    binds = "".join(f"BindReadOnlyPaths={quoted(copy)}:{quoted(folder)}\n" for folder, copy in copies.items())
    return text.replace("\n[Service]\n", f"\n[Service]\n{binds}", 1)


def _put(changes: Changes, name: str, file: File) -> None:
    path = Path(name)
    if file.text is None:
        if path.exists() and changes.do(f"delete {path}"):
            path.unlink()
        return
    changes.write(path, file.text, file.mode, secret=not file.mode & 0o044)
    if file.owner:
        shutil.chown(path, file.owner)
    if file.mtime_ns:
        os.utime(path, ns=(file.mtime_ns, file.mtime_ns))
