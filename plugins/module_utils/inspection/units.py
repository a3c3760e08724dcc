# SPDX-License-Identifier: GPL-3.0-or-later
"""Model servers outside containers: this collection's units, other people's, and those started from a shell."""

from __future__ import annotations

import re
from collections.abc import Collection, Iterator, Sequence
from fnmatch import fnmatchcase

from .. import llama_unit, rdk_unit, systemd, vllm_project
from ..command import run
from ..files import parse_pairs, read_end
from ..parsing import last_number
from ..redaction import secrets_in
from . import servers
from .containers import LOG_LINES
from .processes import Process
from .servers import Found

_OWN = {llama_unit.UNIT_PATTERN: "llama_cpp", rdk_unit.UNIT_PATTERN: "rdk_llm"}
_PROPERTIES = "ActiveState,ExecMainStatus,InvocationID,MainPID,NRestarts,Result,SubState,UnitFileState"


def examine(on_host: Sequence[Process]) -> list[Found]:
    running = servers.serving(on_host)
    idle = (_of_unit(unit, kind) for unit, kind in _units() if unit not in map(name_of, running))
    return [*map(_of_process, running), *idle]


def without_container(containers: Collection[str]) -> list[Found]:
    """The collection's vLLM services for which Compose could make no container. Their units have the reason."""
    links = systemd.UNIT_FOLDER.glob("*.wants/npuops-vllm@?*.service")
    units = {link.name: vllm_project.container_name(link.stem.partition("@")[2]) for link in links}
    found = [_of_unit(unit, "vllm") for unit in sorted(units) if units[unit] not in containers]
    for each in found:
        if each.facts["state"] == "running":  # Its unit stays active when the container is removed.
            each.facts["state"], each.facts["ending"] = "failed", "has no container"
    return found


def name_of(server: Process) -> str:
    return server.unit if server.unit and _runs_servers(server.unit) else f"{server.name} (pid {server.pid})"


def _runs_servers(unit: str) -> bool:
    """A server that was started from a shell may be in sshd's unit, or cron's."""
    is_local = (systemd.UNIT_FOLDER / unit).is_file() and not unit.startswith(("ssh", "cron", "docker"))
    return is_local or any(fnmatchcase(unit, pattern) for pattern in _OWN)


def _units() -> Iterator[tuple[str, str]]:
    for pattern, kind in _OWN.items():
        yield from ((pattern.replace("*", name), kind) for name in sorted(systemd.names_matching(pattern)))
    for path in sorted(systemd.UNIT_FOLDER.glob("*[!@].service")):
        words = _settings(path.name, "ExecStart")
        starts_container = any(word.endswith(("docker", "podman")) for word in words)
        if not path.name.startswith("npuops-") and not starts_container and (found := servers.kind_within(words)):
            yield path.name, found


def _settings(unit: str, name: str) -> list[str]:
    text = read_end(systemd.UNIT_FOLDER / unit).replace("\\\n", " ")
    lines = re.findall(rf"^{name}=(.*)", text, re.MULTILINE)
    # Once for systemd's quotes, and once for those of a shell that it starts.
    return [word for line in lines for word in servers.words_of(servers.words_of(["-c", line])[1:])]


def _of_unit(unit: str, kind: str, server: Process | None = None) -> Found:
    shown = parse_pairs(run(["systemctl", "show", f"--property={_PROPERTIES}", "--", unit]).stdout)
    facts = servers.new_service(unit, kind, _state(shown), managed=unit.startswith("npuops-"))
    variables = dict(word.partition("=")[::2] for word in _settings(unit, "Environment"))
    restarts = last_number(shown.get("NRestarts", "")) or 0
    facts["log_command"] = f"journalctl -u {unit}"
    facts["cards"] = [int(card) for card in re.findall(r"\d+", variables.get("NPUOPS_CARDS", ""))]
    facts["out_of_memory"] = shown.get("Result") == "oom-kill"
    facts["expects_port"] = True
    if facts["state"] == "failed":
        facts["ending"] = f"exited with status {shown.get('ExecMainStatus')}"
    elif restarts and facts["state"] != "stopped":
        facts["ending"] = f"has died and been restarted {'once' if restarts == 1 else f'{restarts} times'}"
    found = Found(facts, secrets_in(_settings(unit, "ExecStart"), variables))
    if server:
        servers.attach(found, server)
    is_retrying = facts["ending"] and not facts["listens"]
    found.log = _journal(unit, None if is_retrying else shown.get("InvocationID", ""))
    return found


def _state(shown: dict[str, str]) -> str:
    if shown.get("SubState", "").startswith("auto-restart"):
        return "restarting"
    return {"active": "running", "activating": "running", "failed": "failed"}.get(
        shown.get("ActiveState", ""), "stopped"
    )


def _of_process(process: Process) -> Found:
    name, kind = name_of(process), servers.kind_of(process.argv) or ""
    if name == process.unit:
        return _of_unit(name, kind, process)
    found = Found(servers.new_service(name, kind, "running", managed=False))
    servers.attach(found, process)
    return found


def _journal(unit: str, invocation: str | None) -> str:
    """What the service itself wrote in one run or, given none, in all runs of this boot."""
    if invocation == "":
        return ""
    which = [f"_SYSTEMD_INVOCATION_ID={invocation}"] if invocation else ["--boot", f"_SYSTEMD_UNIT={unit}"]
    return run(["journalctl", "--output=cat", f"--lines={LOG_LINES}", *which]).stdout
