# SPDX-License-Identifier: GPL-3.0-or-later
"""Compares the wanted tunnel with the host's, and hands a difference to the detached switch."""

from __future__ import annotations

import json
import shutil
import socket
import stat
import sys
import time
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any

from . import command, standalone, systemd, tunnel_job, tunnel_others, tunnel_unit
from . import tunnel_probe as probe
from .changes import Changes
from .detached import Job
from .errors import ProvisionError
from .files import read_text, write_text
from .tunnel_others import Other
from .tunnel_unit import UNIT, USER, Setup
from .versions import version_key

JOB = Job("tunnel", timeout=3600)
OLDEST_WITH_TOKEN_FILE = "2025.4.0"
_RECENT_SECONDS = 600
_UNTOUCHED = "The running tunnel was not touched."


def converge(changes: Changes, tunnel: dict[str, Any], secret: str) -> bool:
    """Whether it has started a switch, which goes on after it returns."""
    port = tunnel["metrics_port"]
    number = tunnel_unit.installed_number() or tunnel_unit.next_number()
    setup = Setup(number, tunnel["program"], tunnel["id"], tunnel["secret_kind"])
    others, is_new_secret = _to_replace(tunnel), read_text(setup.secret) != secret
    preview = Changes(check_mode=True)
    if is_new_secret or not _is_private(setup.secret):
        preview.do(f"store the tunnel's {setup.secret_kind}")
    preview.write(setup.config, tunnel["config"])
    preview.write(tunnel_job.UNIT_FOLDER / UNIT, setup.unit_text(port))
    if probe.arguments(probe.main_pid(UNIT)) not in ([], setup.command(port)):
        preview.do(f"restart {UNIT}, which runs with other arguments")
    for other in others:
        preview.do(f"take over from {other['unit'] or 'process ' + str(other['pid'])}")
    for trial in tunnel_unit.trials():
        preview.do(f"stop {trial}")
    if preview.actions:
        changes.adopt(preview)
        if not changes.check_mode:
            setup = replace(setup, number=tunnel_unit.next_number())
            _stage(setup, tunnel, secret)
            _start_switch(setup, tunnel, others, may_go_forward=is_new_secret)
        return not changes.check_mode
    systemd.enable(changes, UNIT)
    if not systemd.is_busy(UNIT) and changes.do(f"start {UNIT}"):
        tunnel_job.start_and_wait(UNIT, min(tunnel["ready_timeout"], tunnel_job.PATIENCE))
    return False


def progress() -> dict[str, Any]:
    if JOB.is_running:
        return {"switching": True, "awaiting": tunnel_job.AWAITING.exists()}
    return {"switching": False}


def conclusion(tunnel: dict[str, Any]) -> dict[str, Any]:
    """How the last switch ended. Call it once that is over."""
    tunnel_unit.remove_unused()
    if outcome := read_text(tunnel_job.OUTCOME):
        left = [tunnel_others.parent_of(other["pid"]) for other in _to_replace(tunnel) if other["pid"]]
        return {"outcome": json.loads(outcome), "parents_of_others": left}
    if not tunnel_job.ORDER.exists():
        raise ProvisionError("The host rebooted while its tunnel was being changed.", "Run again.")
    raise ProvisionError(
        f"The change of the tunnel broke off:\n{command.tail(JOB.result().stdout, 12)}\n",
        "Whatever tunnel was ready has been left running. Put the cause right and run again.",
    )


def state() -> dict[str, Any]:
    connections = probe.connections(probe.main_pid(UNIT))
    trouble, log = (None, "") if connections else probe.trouble(UNIT, time.time() - _RECENT_SECONDS)
    program = tunnel_unit.installed_program()
    return {
        "connections": connections,
        "trouble": trouble,
        "log": log,
        "version": program and tunnel_unit.version(program),
    }


def _is_private(path: Path) -> bool:
    try:
        return stat.S_IMODE(path.stat().st_mode) == 0o600 and path.owner() == USER
    except KeyError:  # Its account was deleted.
        return False


def _to_replace(tunnel: dict[str, Any]) -> list[Other]:
    return [each for each in tunnel_others.find() if tunnel["replace_others"] or each["tunnel"] == tunnel["id"]]


def _stage(setup: Setup, tunnel: dict[str, Any], secret: str) -> None:
    try:
        write_text(setup.config, tunnel["config"], 0o644)
        write_text(setup.secret, secret, 0o600)
        shutil.chown(setup.secret, USER)
        _validate(setup, has_rules=tunnel["has_rules"])
    except BaseException:
        tunnel_unit.remove_unused()
        raise


def _start_switch(setup: Setup, tunnel: dict[str, Any], others: list[Other], *, may_go_forward: bool) -> None:
    foreign = [unit for other in others if (unit := other["unit"])]
    updater = list(tunnel_others.UPDATER) if tunnel_others.SERVICE in foreign else []
    units = list(dict.fromkeys([UNIT, *tunnel_unit.trials(), *foreign]))
    order = tunnel_job.Order(
        unit=UNIT,
        unit_text=setup.unit_text(tunnel["metrics_port"]),
        trial=tunnel_unit.TRIALS.replace("*", str(setup.number)),
        trial_text=setup.unit_text(_free_port()),
        old_units=[unit for unit in units if systemd.is_busy(unit) or unit in tunnel_unit.trials()],
        old_processes=[other["pid"] for other in others if not other["unit"]],
        retired_units=[*updater, *foreign],
        has_old=bool(others or tunnel_unit.installed_text() or any(map(systemd.is_busy, units))),
        may_go_forward=may_go_forward,
        **{key: tunnel[key] for key in ("allow_unproven", "ready_timeout", "confirm_timeout")},
    )
    shutil.rmtree(tunnel_job.FOLDER, ignore_errors=True)
    write_text(tunnel_job.ORDER, json.dumps(asdict(order)))
    program = standalone.install(tunnel_job, tunnel_job.FOLDER / "code")
    JOB.start([sys.executable, "-I", str(program)], ["OOMScoreAdjust=-900"])


def _validate(setup: Setup, *, has_rules: bool) -> None:
    version = tunnel_unit.version(setup.program)
    if version is None:
        answer = command.tail(command.run([setup.program, "--version"]).output, 5)
        raise ProvisionError(f"The cloudflared among the files does not run here: {answer}", "Download it again.")
    if setup.secret_kind == "token" and version_key(version) < version_key(OLDEST_WITH_TOKEN_FILE):
        raise ProvisionError(
            f"cloudflared {version} cannot read a token from a file. {_UNTOUCHED}",
            f"Put {OLDEST_WITH_TOKEN_FILE} or later among the files.",
        )
    if has_rules:
        verdict = command.run([setup.program, "tunnel", "--config", str(setup.config), "ingress", "validate"])
        # It exits 0 after a key that it does not know, which it would then ignore.
        if not verdict.ok or "unused keys" in verdict.output:
            raise ProvisionError(
                f"cloudflared refuses the rules:\n{command.tail(verdict.output)}\n{_UNTOUCHED}",
                "Correct cloudflared_ingress or cloudflared_options.",
            )


def _free_port() -> int:
    with socket.socket() as listener:
        listener.bind(("127.0.0.1", 0))
        port: int = listener.getsockname()[1]
    return port
