# SPDX-License-Identifier: GPL-3.0-or-later
"""Docker's containers that have to do with the NPUs, running or not: how each was made, and how it fares."""

from __future__ import annotations

import calendar
import os
import re
import stat
import time
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

from .. import docker, log_causes, systemd
from ..command import run, which
from ..docker_config import read_config
from ..errors import ProvisionError
from ..examination import Engine, Make
from ..files import read_end
from ..own_services import option
from ..parsing import understanding
from ..redaction import secrets_in
from . import servers
from .processes import Process
from .servers import Found

LOG_LINES = 5000
VISIBILITY_VARIABLES = ("ASCEND_VISIBLE_DEVICES", "ASCEND_RT_VISIBLE_DEVICES")
_STOPPED_ON_REQUEST = (0, 130, 137, 143)
_CANN_LOGS = "ascend/log/debug"
_MOST_CANN_LOGS = 16

Inspected = Mapping[str, Any]


def read_engine(timeout: float) -> tuple[Engine, list[Inspected]]:
    """Docker is asked only while it runs: with socket activation, a question would start it."""
    unit, daemon = systemd.show(docker.UNIT), which("dockerd")
    runs = docker.daemon_flags() is not None or unit.get("ActiveState") == "active"
    containers = _inspect_all(timeout) if runs else None
    has_failed = unit.get("Result", "success") != "success"
    try:
        read_config()
        config_error = None
    except ProvisionError as error:
        config_error = error.cause
    engine: Engine = {
        "version": docker.program_version(daemon, "--version") if daemon else None,
        "installed": bool(daemon) or runs,
        "state": "stopped" if not runs else "hangs" if containers is None else "answers",
        "expected": has_failed or unit.get("UnitFileState") == "enabled",
        "config_error": config_error,
        "complaint": _complaint() if has_failed and not runs else None,
    }
    return engine, containers or []


def _complaint() -> str | None:
    return log_causes.last_complaint(run(["journalctl", "--output=cat", "-n40", f"_SYSTEMD_UNIT={docker.UNIT}"]).stdout)


def _inspect_all(timeout: float) -> list[Inspected] | None:
    listed = run([*docker.CLI, "container", "ls", "--all", "--quiet"], timeout=timeout)
    if not listed.ok or not (ids := docker.ids_in(listed.stdout)):
        return [] if listed.ok else None
    answer = run([*docker.CLI, "container", "inspect", *ids], timeout=timeout)
    try:
        found = docker.read_inspection(answer)
    except ProvisionError:
        return None
    return list(found) if (found or answer.stdout) and all(map(_is_whole, found)) else None


def _is_whole(container: Inspected) -> bool:
    with suppress(ProvisionError):
        return bool(docker.describe(container) and container.get("Id"))
    return False


def name_of(container: Inspected) -> str:
    return str(container["Name"]).lstrip("/")


@understanding("docker container inspect")
def concerns_npus(container: Inspected) -> bool:
    is_server = servers.kind_within(_words(container)) is not None
    return is_server or docker.describe(container)["uses_npu"] or bool(_runtime_cards(container))


def examine(container: Inspected, inside: Sequence[Process], timeout: float) -> list[Found]:
    """One service for each server in it, which may have been started from a shell. With none, the container itself."""
    found = [_describe(container, server) for server in servers.serving(inside)] or [_describe(container, None)]
    log, secrets = _log(container, found[0], timeout), {secret for each in found for secret in each.secrets}
    for each in found:
        each.log, each.secrets = log, secrets
    return found


@understanding("docker container inspect")
def _describe(container: Inspected, server: Process | None) -> Found:
    known, state, words = docker.describe(container), container["State"], _words(container)
    kind = servers.kind_within(words)
    # The restarts of a container say nothing of a server that was started in it later.
    ending = _ending(container) if kind or state["Status"] != "running" else None
    now = {"running": "running", "restarting": "restarting", "paused": "paused"}.get(state["Status"])
    now = now or ("failed" if ending else "stopped")
    facts = servers.new_service(known["name"], kind or "container", now, managed=known["service"] is not None)
    changed = state["StartedAt"] if now == "running" else max(state["FinishedAt"], container["Created"])
    facts["image"], facts["ending"], facts["out_of_memory"] = known["image"], ending, bool(state.get("OOMKilled"))
    facts["seconds"] = int(time.time() - _seconds(changed))
    facts["log_command"] = f"docker logs {known['name']}"
    facts["cards"] = sorted({*known["cards"], *_runtime_cards(container)})
    facts["make"] = read_make(container, servers.words_of(server.argv) if server else words)
    facts["expects_port"] = kind is not None and "--headless" not in words
    found = Found(facts, secrets_in(words, _environment(container)))
    if server:
        networks = ((container.get("NetworkSettings") or {}).get("Networks") or {}).values()
        servers.attach(found, server, next(filter(None, (each.get("IPAddress") for each in networks)), None))
    return found


def _ending(container: Inspected) -> str | None:
    state, restarts = container["State"], container["RestartCount"]
    if state["Status"] in ("running", "paused", "restarting"):
        return f"has died and been restarted {'once' if restarts == 1 else f'{restarts} times'}" if restarts else None
    if state.get("Error"):
        return "could not be started"
    is_stopped = state["ExitCode"] in _STOPPED_ON_REQUEST and not state.get("OOMKilled")
    return None if is_stopped else f"exited with status {state['ExitCode']}"


def _log(container: Inspected, found: Found, timeout: float) -> str:
    """Of its last run. While it is on its way up from a death, of the runs since it last served."""
    state = container["State"]
    if state.get("Error"):
        return str(state["Error"])
    if found.facts["state"] == "stopped":
        return ""
    is_retrying = found.facts["state"] != "failed" and found.facts["ending"] and not found.facts["listens"]
    began, started = state["StartedAt"], _seconds(state["StartedAt"])
    # A server that was started from the container's shell is not to blame for the attempts before it.
    if found.facts["state"] == "running" and (later := int(time.time()) - (found.facts["seconds"] or 0) - 2) > started:
        began = started = later
    since = [] if is_retrying else [f"--since={began}"]
    command = [*docker.CLI, "logs", f"--tail={LOG_LINES}", *since, container["Id"]]
    log = run(command, timeout=timeout, merge_output=True).stdout
    return f"{_cann_logs(container, started)}\n{log}"


def _cann_logs(container: Inspected, started: int) -> str:
    """HCCL gives some causes only here."""
    if not container["State"].get("Pid"):
        return ""
    process = Process(container["State"]["Pid"])
    folder = process.path(f"{process.environment.get('HOME', '/root')}/{_CANN_LOGS}")
    times = {}
    for parent, _, names in os.walk(folder):
        for path in (Path(parent, name) for name in names):
            with suppress(OSError):
                if stat.S_ISREG((status := path.lstat()).st_mode) and status.st_mtime >= started:
                    times[path] = status.st_mtime
    return "\n".join(map(read_end, sorted(times, key=times.__getitem__)[-_MOST_CANN_LOGS:]))


def read_make(container: Inspected, words: Sequence[str]) -> Make:
    host, environment = container["HostConfig"], _environment(container)
    nodes = [device["PathOnHost"] for device in host.get("Devices") or []]
    dropped, added = (
        {name.upper().removeprefix("CAP_") for name in host.get(key) or []} for key in ("CapDrop", "CapAdd")
    )
    drops = (
        not host.get("Privileged") and bool(dropped & {"ALL", "DAC_OVERRIDE"}) and not added & {"ALL", "DAC_OVERRIDE"}
    )
    user, _, group = (container["Config"].get("User") or "0").partition(":")
    ids = [{"root": "0"}.get(each, each) for each in (user, group or "0", *(host.get("GroupAdd") or []))]
    # Only the image knows the numbers behind names.
    is_judged = all(map(str.isdecimal, ids)) and (drops or ids[0] != "0")
    dtype = option(words, "--dtype")
    return {
        "nodes": nodes,
        "mounts": {mount["Destination"]: mount.get("Source", "") for mount in container.get("Mounts") or []},
        "privileged": bool(host.get("Privileged")),
        "ascend_runtime": _has_ascend_runtime(container),
        "closed_nodes": [node for node in nodes if is_judged and _is_closed(node, [int(each) for each in ids])],
        "non_root": ids[0] != "0",
        "visible": {
            name: environment[name] if re.fullmatch(r"[\d, -]{1,100}", environment[name]) else "..."
            for name in VISIBILITY_VARIABLES
            if environment.get(name)
        },
        "dtype": dtype if re.fullmatch(r"auto|half|b?float\d*", dtype) else None,
        "quantized": bool(option(words, "--quantization", "-q")),
        "transfers_cache": bool(option(words, "--kv-transfer-config")),
        "spans_hosts": _spans_hosts(words),
    }


def _spans_hosts(words: Sequence[str]) -> bool:
    local = option(words, "--data-parallel-size-local", "-dpl")
    has_remote_ranks = bool(local) and local != option(words, "--data-parallel-size", "-dp")
    return has_remote_ranks or "--headless" in words or option(words, "--nnodes") not in ("", "1")


def _is_closed(node: str, ids: Sequence[int]) -> bool:
    """`ids` has the user, then the groups."""
    try:
        status = Path(node).stat()
    except OSError:
        return False
    shift = 6 if status.st_uid == ids[0] else 3 if status.st_gid in ids[1:] else 0
    return status.st_mode >> shift & 0o6 != 0o6


def _has_ascend_runtime(container: Inspected) -> bool:
    """Docker records the default runtime in a container when it is made."""
    return "ascend" in (container["HostConfig"].get("Runtime") or "")


def _runtime_cards(container: Inspected) -> list[int]:
    named = _environment(container).get(VISIBILITY_VARIABLES[0], "") if _has_ascend_runtime(container) else ""
    ranges = (re.fullmatch(r"(?:Ascend\w+-)?(\d{1,3})(?:-(\d{1,3}))?", part.strip()) for part in named.split(","))
    return [card for each in ranges if each for card in range(int(each[1]), int(each[2] or each[1]) + 1)]


def _words(container: Inspected) -> list[str]:
    return servers.words_of([container.get("Path") or "", *(container.get("Args") or [])])


def _environment(container: Inspected) -> dict[str, str]:
    return dict(each.partition("=")[::2] for each in container["Config"].get("Env") or [])


def _seconds(stamp: str) -> int:
    return calendar.timegm(time.strptime(stamp[:19], "%Y-%m-%dT%H:%M:%S"))
