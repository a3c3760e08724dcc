# SPDX-License-Identifier: GPL-3.0-or-later
"""Changes to the Docker daemon, made so that none loses data or leaves it down."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from . import ascend_runtime, docker, docker_edits, docker_root, ledger, pending, systemd
from .changes import Changes
from .command import check, run
from .detached import Job
from .docker_config import CONFIG, read_config, wanted_config, write_config
from .errors import ProvisionError
from .files import read_text, write_text

UNIT_FILE = systemd.UNIT_FOLDER / docker.UNIT
_LABELLED = ("bin/docker*", "bin/containerd*", "bin/ctr", "bin/runc", "lib/docker/cli-plugins/docker-compose")


class Daemon:
    def __init__(self, changes: Changes) -> None:
        self._changes = changes
        self._flags: list[str] = []

    def install_unit(self, text: str | None) -> None:
        if text is not None:
            if read_text(UNIT_FILE) not in (None, text):
                self._owe_restart()
            self._changes.write(UNIT_FILE, text, 0o644)
            self._restore_labels()
        systemd.enable(self._changes, docker.UNIT)
        if text is None and not systemd.is_active(docker.UNIT) and self._changes.do(f"start {docker.UNIT}"):
            # Only a running daemon shows its unit's flags. If it fails, the new settings may be the cure.
            run(["systemctl", "start", docker.UNIT], timeout=600)
        self._flags = docker.daemon_flags() or []

    def copy_data(self, source: str, target: str) -> None:
        info = docker.info()
        if (info is None or info.get("LiveRestoreEnabled")) and docker.containers():
            raise ProvisionError(
                "With live-restore, containers would go on writing while their data is copied.",
                "Stop all containers and run again.",
            )
        if self._changes.do(f"stop Docker, and copy {source} to {target}"):
            if systemd.is_active("docker.socket"):
                systemd.systemctl("stop", "docker.socket")
            systemd.systemctl("stop", docker.UNIT)
            docker_root.copy_root(source, target)

    def add_ascend_runtime(self, package: str, version: str) -> None:
        job = Job(ascend_runtime.JOB, timeout=600)
        job.join()
        if ascend_runtime.is_installed(version):
            return
        if self._changes.do(f"install the Ascend Docker Runtime {version} from {package}"):
            current = read_config()
            found = ascend_runtime.read(current)
            present = found["version"] or ("unknown" if found["is_whole"] else None)
            ledger.claim_package(ascend_runtime.PACKAGE, present, version)
            if not ascend_runtime.can_upgrade(found):
                self._before_edit(current, ascend_runtime.once_registered(current))
            ascend_runtime.install(job, package, version)

    def configure(self, options: Mapping[str, Any], data_root: str | None) -> None:
        current = read_config()
        wanted = wanted_config(current, options, data_root, self._flags)
        keys = sorted(key for key in {*current, *wanted} if current.get(key) != wanted.get(key))
        # Keys without values: the file may hold a proxy's password.
        if keys and self._changes.do(f"set {', '.join(keys)} in {CONFIG}"):
            self._before_edit(current, wanted)
            write_config(wanted)

    def run(self, allow_restart: bool) -> None:
        if not systemd.is_active(docker.UNIT):
            systemd.start(self._changes, docker.UNIT)
        elif pending.restart_of(docker.UNIT).owed:
            if allow_restart or all(container["service"] for container in docker.containers()):
                if self._changes.do(f"restart {docker.UNIT}"):
                    systemd.systemctl("restart", docker.UNIT)
            else:
                self._validate_config()
        if not self._changes.check_mode:
            info = docker.info()
            if info is None:
                raise ProvisionError("Docker runs, but does not answer on its socket.", "Read `journalctl -u docker`.")
            docker_root.mark_used(info["DockerRootDir"])

    @contextmanager
    def restored_on_failure(self) -> Iterator[None]:
        before, was_active = read_text(CONFIG), systemd.is_active(docker.UNIT)
        try:
            yield
        except ProvisionError as error:
            edited = read_text(CONFIG) != before
            if edited and before is None:
                CONFIG.unlink()
            elif edited and before is not None:
                write_text(CONFIG, before)
            if was_active and not systemd.is_active(docker.UNIT):
                run(["systemctl", "reset-failed", docker.UNIT])
                run(["systemctl", "restart", docker.UNIT], timeout=600)
            if not edited:
                raise
            raise ProvisionError(error.cause, f"{CONFIG} was put back. Check docker_engine_options.") from None

    def _before_edit(self, current: Mapping[str, Any], wanted: Mapping[str, Any]) -> None:
        self._owe_restart()
        ledger.claim_files("docker_config", [CONFIG])
        with ledger.editing() as claims:
            docker_edits.note(claims["settings"].setdefault(docker_edits.SETTING, {}), current, wanted)

    def _owe_restart(self) -> None:
        if not self._changes.check_mode and systemd.is_active(docker.UNIT):
            pending.restart_of(docker.UNIT).note()

    def _validate_config(self) -> None:
        """A restart that is put off must not become a Docker that fails at the next boot."""
        if "--validate" in run(["dockerd", "--help"]).output:
            check(["dockerd", "--validate", f"--config-file={CONFIG}"])

    def _restore_labels(self) -> None:
        """systemd cannot execute a program that has the wrong SELinux label."""
        paths = [str(path) for pattern in _LABELLED for path in sorted(Path("/usr/local").glob(pattern))]
        if not paths or not run(["selinuxenabled"]).ok:
            return
        if run(["restorecon", "-n", "-v", *paths]).stdout.strip() and self._changes.do("restore SELinux labels"):
            check(["restorecon", *paths])
