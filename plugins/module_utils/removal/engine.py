# SPDX-License-Identifier: GPL-3.0-or-later
"""Docker, and its data. One that the collection only adopted loses nothing but the collection's additions."""

from __future__ import annotations

from functools import partial
from pathlib import Path

from .. import docker, docker_config, docker_edits, docker_root, ledger, systemd
from ..command import which
from ..docker_daemon import UNIT_FILE
from ..files import MANAGED, read_text
from . import paths, runtime, users
from .survey import Survey

_COUNTED = {"container(s)": "containers/*", "volume(s)": "volumes/*/_data"}


def is_ours() -> bool:
    return MANAGED in (read_text(UNIT_FILE) or "")


def docker_engine(survey: Survey) -> None:
    if is_ours():
        survey.needed_by += users.other_containers()
        survey.retire(docker.UNIT)
        survey.lasting.append(
            "Docker's bridge and packet filter rules last until a reboot. Packages of the system stay."
        )
    files = survey.delete_brought_by("docker_engine")
    if survey.steps:
        survey.needed_by += users.staying_services(survey, "vllm")
    if runtime.is_ours(survey) and not survey.is_going("ascend_runtime"):
        survey.needed_by.append("the Ascend Docker Runtime (the component ascend_runtime)")
    daemon = which("dockerd")
    stays = daemon is not None and Path(daemon) not in files
    if stays:
        survey.stays.append(f"Docker ({daemon}), which the ledger does not list as the collection's.")
    _restore_config(survey, docker_stays=stays and not is_ours())


def docker_data(survey: Survey) -> None:
    claimed = list(map(Path, survey.claims["docker_roots"]))
    info = docker.info()
    for root in (each for each in claimed if any(path.name != "lost+found" for path in each.glob("*"))):
        if link := paths.link_on_the_way(root):
            survey.stays.append(f"{link}, which is a symbolic link, and all behind it.")
        elif foreign := docker_root.foreign_entries(str(root)):
            survey.stays.append(f"{root}, which now holds other files ({', '.join(foreign[:3])}).")
        else:
            counts = ", ".join(f"{len(list(root.glob(glob)))} {kind}" for kind, glob in _COUNTED.items())
            survey.step(f"delete {root}/ with all images ({counts})", partial(_delete_root, root))
            if _is_configured(root) and not (is_ours() and survey.is_going("docker_engine")):
                survey.needed_by.append("Docker (the component docker_engine)")
            survey.needed_by += users.other_containers(stopped_too=True) if _is_configured(root) else []
    if info and Path(info["DockerRootDir"]) not in claimed:
        survey.stays.append(f"{info['DockerRootDir']}, which the collection did not start empty.")


def _is_configured(root: Path) -> bool:
    """Whether a Docker that the host has would use it."""
    flags = docker.daemon_flags()
    has_docker = flags is not None or systemd.show(docker.UNIT).get("LoadState") == "loaded"
    return has_docker and Path(docker_root.configured_root(flags or [])).resolve() == root


def _delete_root(root: Path) -> None:
    # Without its mark, what a cut deletion leaves would pass for other people's files.
    docker_root.mark_unused(str(root), "Docker's data, which is being deleted.")
    paths.delete_tree(root, last=docker_root.UNUSED_COPY)
    with ledger.editing() as claims:
        claims["docker_roots"].remove(str(root))


def _restore_config(survey: Survey, *, docker_stays: bool) -> None:
    edits = dict(survey.claims["settings"].get(docker_edits.SETTING, {}))
    if not edits:
        return
    if docker_stays and edits.pop('["data-root"]', None):
        survey.stays.append(f"data-root in {docker_config.CONFIG}, since Docker's data is there now.")
    current = docker_config.read_config()
    wanted = docker_edits.undone(edits, current)
    # Keys without values: the file may hold a proxy's password.
    keys = sorted(key for key in {*current, *wanted} if current.get(key) != wanted.get(key))
    if not wanted and str(docker_config.CONFIG.resolve()) in survey.claims["files"].get("docker_config", []):
        survey.delete_brought_by("docker_config")
    elif keys:
        survey.step(f"restore {', '.join(keys)} in {docker_config.CONFIG}", partial(docker_config.write_config, wanted))
    if keys and docker_stays:
        survey.reboot_for.append("Docker to read its settings again (its restart will do)")
    survey.forget(settings=[docker_edits.SETTING])
