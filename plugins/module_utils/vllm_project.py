# SPDX-License-Identifier: GPL-3.0-or-later
"""One vLLM service on a host: a Compose project, and the unit that starts it at boot."""

from __future__ import annotations

import hashlib
import re
import shutil
from collections.abc import Collection
from contextlib import suppress
from pathlib import Path

from . import docker, standalone, systemd
from .changes import Changes
from .command import check
from .files import MANAGED, read_text
from .group import unit as warden_unit
from .group import warden
from .group.seat import SEAT_FILE, STATUS_FOLDER, Seat, read_seat

PROJECTS = Path("/etc/npuops/vllm")
UNIT_TEMPLATE = systemd.UNIT_FOLDER / "npuops-vllm@.service"
COMPOSE_FILE = "compose.yaml"
ENV_FILE = "service.env"
_LOADED_AT_START = {".safetensors", ".bin", ".pt", ".json", ".jinja", ".model", ".txt", ".py"}


def container_name(service: str) -> str:
    return f"npuops-vllm-{service}"


def unit_name(service: str) -> str:
    return f"npuops-vllm@{service}.service"


def seat_of(container: str) -> Seat | None:
    """None unless the container is this host's part of a service that spans hosts."""
    is_ours = container.startswith(container_name(""))
    return read_seat(PROJECTS / container.removeprefix(container_name(""))) if is_ours else None


def service_label(service: str) -> str:
    return f"vllm/{service}"


def existing_services() -> set[str]:
    """Every service that has left a project folder, a unit or a container on this host."""
    names = {path.name for path in PROJECTS.glob("*") if path.is_dir()}
    names |= {path.stem.partition("@")[2] for path in systemd.UNIT_FOLDER.glob("*.wants/npuops-vllm@?*.service")}
    labels = (container["service"] or "" for container in docker.containers())
    return names | {label.partition("/")[2] for label in labels if label.startswith(service_label(""))}


def env_file(api_key: str, model_dir: Path) -> str:
    """The secret, and a stamp that makes Compose replace the container when the model's files change."""
    files = sorted(path for path in model_dir.glob("*") if path.suffix in _LOADED_AT_START and path.is_file())
    listing = [(path.name, path.stat().st_size, path.stat().st_mtime_ns) for path in files]
    lines = [f"# {MANAGED}", f"NPUOPS_MODEL_STAMP={hashlib.sha256(ascii(listing).encode()).hexdigest()[:16]}"]
    if api_key:
        lines.append('VLLM_API_KEY="{}"'.format(re.sub(r'(["\\$])', r"\\\1", api_key)))
    return "\n".join(lines) + "\n"


def api_key_in(env: str) -> str:
    line = re.search(r'^VLLM_API_KEY="(.*)"$', env, re.MULTILINE)
    return re.sub(r"\\(.)", r"\1", line[1]) if line else ""


def needs_restart(model_dir: Path, replaced: Collection[str]) -> bool:
    """`replaced` has the paths that deliveries return."""
    paths = map(Path, replaced)
    return any(path == model_dir or (path.parent == model_dir and path.suffix in _LOADED_AT_START) for path in paths)


class Project:
    def __init__(self, changes: Changes, service: str) -> None:
        self._changes = changes
        self._folder = PROJECTS / service
        self._container = container_name(service)
        self._unit = unit_name(service)
        self._status = STATUS_FOLDER / f"{service}.json"
        self._is_stopped = False
        self._joins: bool | None = None  # Check mode writes no file to tell by.

    def configure(self, compose: str, env: str, seat: str | None = None) -> None:
        """A warden is stopped first, or it could start a round with files that its group has not agreed on."""
        self._joins = bool(seat)
        files = {COMPOSE_FILE: compose, ENV_FILE: env, SEAT_FILE: seat}
        if (seat or self._has_seat) and any(read_text(self._folder / name) != text for name, text in files.items()):
            self._stop_unit()
        if seat:
            self._changes.write(self._folder / SEAT_FILE, seat, 0o644)
        else:
            self.leave_group()
        new_env = self._changes.write(self._folder / ENV_FILE, env, 0o600, secret=True)
        new_compose = self._changes.write(self._folder / COMPOSE_FILE, compose, 0o644)
        if self._changes.check_mode and (new_env or new_compose) and self._running_since():
            self._changes.do(f"restart {self._container}, unless it already runs with these settings")

    def leave_group(self) -> None:
        drop_in = warden_unit.drop_in_path(self._unit)
        if (self._has_seat or drop_in.exists()) and self._changes.do(f"take {self._unit} out of its group"):
            self._stop_unit()
            for path in (drop_in, self._status):
                path.unlink(missing_ok=True)
            with suppress(OSError):  # The operator may have drop-ins too.
                drop_in.parent.rmdir()
            shutil.rmtree(self._folder / warden_unit.CODE_FOLDER, ignore_errors=True)
            check(["systemctl", "daemon-reload"])
            (self._folder / SEAT_FILE).unlink(missing_ok=True)

    def release_all_but(self, cards: list[int], port: int) -> None:
        """Stops a container that holds other cards or another port, since a sibling may be about to take them."""
        current = docker.container(self._container)
        if current and (current["cards"], current["port"]) != (cards, port):
            self.remove_container()

    def release_replaced(self, model_dir: Path) -> None:
        """Stops a container whose mount still shows a folder that a delivery has since replaced."""
        pid = docker.pid_of(self._container)
        with suppress(OSError):  # It does not run, or has another model.
            if pid and not model_dir.samefile(f"/proc/{pid}/root{model_dir}"):
                self.remove_container()

    def foresee(self, model_dir: Path, replaced: Collection[str]) -> None:
        """In check mode a delivery leaves the files as they were, so they cannot tell of the restart."""
        if self._changes.check_mode and needs_restart(model_dir, replaced) and self._running_since():
            self._changes.do(f"restart {self._container}, whose model changes")

    def mounted(self) -> list[Path]:
        return docker.mounted_by(self._container)

    def start(self) -> None:
        if self._has_seat if self._joins is None else self._joins:
            self._install_warden()
        else:
            self._start_container()
        systemd.enable(self._changes, self._unit)
        systemd.start(self._changes, self._unit)

    def _install_warden(self) -> None:
        """New code waits for the unit's next start, since it is no reason to load a model again."""
        for name, source in standalone.program(warden).items():
            self._changes.write(self._folder / warden_unit.CODE_FOLDER / name, source, 0o644, secret=True)
        path, text = warden_unit.drop_in_path(self._unit), warden_unit.drop_in(self._folder / COMPOSE_FILE)
        if read_text(path) != text:
            self._stop_unit()
            self._changes.write(path, text, 0o644)
            if not self._changes.check_mode:
                check(["systemctl", "daemon-reload"])

    def _start_container(self) -> None:
        before = self._running_since()
        if not self._changes.check_mode:
            # Compose knows best whether the container still matches the files and the image.
            check([*self._compose, "up", "--detach", "--remove-orphans"], timeout=600)
        if before is None or before != self._running_since():
            self._changes.do(f"start {self._container}")

    def remove(self) -> None:
        self.leave_group()
        if self._changes.do(f"remove {self._unit} and {self._folder}"):
            systemd.retire(self._unit)
        self.remove_container()
        if not self._changes.check_mode:
            shutil.rmtree(self._folder, ignore_errors=True)

    def remove_container(self) -> None:
        if self._has_seat:
            self._stop_unit()
        if docker.container(self._container) and self._changes.do(f"stop {self._container}"):
            check([*docker.CLI, "stop", self._container], timeout=600)
            check([*docker.CLI, "rm", "--force", self._container])

    def _stop_unit(self) -> None:
        if not self._is_stopped:
            systemd.stop(self._changes, self._unit)
        self._is_stopped = True

    @property
    def _has_seat(self) -> bool:
        return (self._folder / SEAT_FILE).exists()

    @property
    def _compose(self) -> list[str]:
        return [*docker.CLI, "compose", "--file", str(self._folder / COMPOSE_FILE)]

    def _running_since(self) -> str | None:
        current = docker.container(self._container)
        return current["started"] if current and current["status"] == "running" else None
