# SPDX-License-Identifier: GPL-3.0-or-later
"""What makes a service's unit run a warden: a drop-in, and a copy of the warden's code."""

from __future__ import annotations

import inspect
import sys
from pathlib import Path

from .. import command, docker, endpoint, errors, facts, files, limits, parsing, polling, redaction, systemd
from . import engine, rounds, seat, warden

CODE_FOLDER = "warden"
_CODE = (
    command,
    docker,
    endpoint,
    errors,
    facts,
    files,
    limits,
    parsing,
    polling,
    redaction,
    engine,
    rounds,
    seat,
    warden,
)


def drop_in_path(unit: str) -> Path:
    return systemd.UNIT_FOLDER / f"{unit}.d" / "npuops-group.conf"


def drop_in(compose_file: Path) -> str:
    """The container stops after the warden, however that ended."""
    words = [sys.executable, "-I", "-B", "-X", "utf8", str(compose_file.parent / CODE_FOLDER), str(compose_file)]
    return f"""\
# {files.MANAGED}
[Service]
Type=simple
RemainAfterExit=no
ExecStart=
ExecStart={" ".join(map(systemd.quoted, words))}
ExecStop=
ExecStopPost=-/usr/bin/env docker compose stop
Restart=always
"""


def code() -> dict[str, str]:
    """By path. Ansible deletes a module's code when the module ends."""
    paths = (module.__name__.partition(".module_utils.")[2].replace(".", "/") for module in _CODE)
    sources = {f"npuops/{path}.py": inspect.getsource(module) for path, module in zip(paths, _CODE)}
    return {**sources, "__main__.py": "from npuops.group.warden import main\n\nmain()\n"}
