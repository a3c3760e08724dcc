# SPDX-License-Identifier: GPL-3.0-or-later
"""Docker: whose it is, where its data is, and what it runs."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path

from .. import apt, ascend_runtime, dnf, docker, pending, systemd
from ..command import run, which
from ..docker_config import DEFAULT_ROOT, read_config
from ..docker_root import configured_root, foreign_entries, holds_data, is_unused_copy
from ..errors import ProvisionError
from ..facts import Docker
from ..files import MANAGED, read_text
from ..parsing import last_number

_STATIC_ESSENTIALS = ("docker", "dockerd", "containerd", "containerd-shim-runc-v2", "runc")


def read_docker(wanted_root: str | None, other_roots: Sequence[str]) -> Docker:
    daemon, client = which("dockerd"), which("docker")
    unit = systemd.show(docker.UNIT)
    unit_text = read_text(unit["FragmentPath"]) if unit.get("FragmentPath") else None
    flags = docker.daemon_flags()
    info = docker.info() if flags is not None else None
    try:
        config, root, config_error = read_config(), configured_root(flags or []), None
    except ProvisionError as error:
        config, root, config_error = {}, DEFAULT_ROOT, error.cause
    if wanted_root and Path(wanted_root).resolve() == Path(info["DockerRootDir"] if info else root).resolve():
        root = wanted_root
    elif info and Path(info["DockerRootDir"]) != Path(root).resolve():
        root = info["DockerRootDir"]
    moving = wanted_root not in (None, root) and holds_data(root)
    others = [path for path in (wanted_root, *other_roots) if path and not is_unused_copy(path)]
    return {
        "daemon": daemon,
        "client": client,
        "version": docker.program_version(daemon, "--version") if daemon else None,
        "package": (apt.owner if apt.is_native() else dnf.owner)(program) if (program := daemon or client) else None,
        "snap": Path("/snap/docker/current").exists(),
        "other_containerd": next((path for path in ("/usr/bin/containerd",) if Path(path).exists()), None),
        "static_files_whole": all(Path("/usr/local/bin", name).is_file() for name in _STATIC_ESSENTIALS),
        "unit": None if unit_text is None else unit["FragmentPath"],
        "unit_is_ours": MANAGED in (unit_text or ""),
        "unit_active": unit.get("ActiveState") == "active",
        "daemon_flags": flags,
        "config_error": config_error,
        "answers": info is not None,
        "restart_owed": info is not None and pending.restart_of(docker.UNIT).owed,
        "storage_driver": info["Driver"] if info else None,
        "root": root,
        "roots_with_data": sorted(filter(holds_data, {root, *others})),
        "foreign_in_wanted_root": foreign_entries(wanted_root) if wanted_root else [],
        "root_bytes": _bytes_under(root) if moving else None,
        "compose": docker.program_version(client, "compose", "version") if client else None,
        "selinux": info is not None and "name=selinux" in (info.get("SecurityOptions") or []),
        "ascend_runtime": ascend_runtime.read(config),
        "images": docker.images() if info else [],
        "containers": docker.containers() if info else [],
    }


def _bytes_under(folder: str) -> int | None:
    return last_number(run(["du", "--summarize", "--one-file-system", "--block-size=1", folder], timeout=900).stdout)
