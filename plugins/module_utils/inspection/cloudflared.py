# SPDX-License-Identifier: GPL-3.0-or-later
"""A host's tunnels: this collection's, and other people's."""

from __future__ import annotations

import http
import pwd
import socket
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any, TypedDict

from .. import local_http, systemd, tunnel_others, tunnel_unit
from .. import tunnel_probe as probe
from ..command import run
from ..stamps import sha256

if TYPE_CHECKING:
    from ..facts import Board


class Facts(TypedDict):
    installed: bool
    runs: bool
    starts_at_boot: bool
    overridden_by: list[str]  # Drop-ins that replace the unit's command.
    has_account: bool
    program: str | None
    program_sha256: str | None
    unit_text: str
    rules: list[dict[str, str]]
    rules_are_remote: bool
    others: list[tunnel_others.Other]
    own_names: list[str]
    open_ports: list[int]  # Those of `guarded` that answer without a key.


def read(data_dir: str, board: Board, guarded: Sequence[Mapping[str, Any]]) -> Facts:
    text, program = tunnel_unit.installed_text(), tunnel_unit.installed_program()
    rules, remote = probe.rules(probe.main_pid(tunnel_unit.UNIT)) if text else ([], False)
    answers = {each["port"]: local_http.get(each["address"], each["port"], each["path"])[0] for each in guarded}
    return {
        "installed": bool(text),
        "runs": bool(text) and systemd.is_busy(tunnel_unit.UNIT),
        "starts_at_boot": bool(text) and systemd.show(tunnel_unit.UNIT).get("UnitFileState") == "enabled",
        "overridden_by": tunnel_unit.command_overrides(),
        "has_account": any(account.pw_name == tunnel_unit.USER for account in pwd.getpwall()),
        "program": str(program) if program else None,
        "program_sha256": sha256(program) if program else None,
        "unit_text": text,
        "rules": rules,
        "rules_are_remote": remote,
        "others": tunnel_others.find(),
        "own_names": [socket.gethostname(), *run(["hostname", "--all-ip-addresses"]).stdout.split()],
        "open_ports": [port for port, status in answers.items() if status == http.HTTPStatus.OK],
    }
