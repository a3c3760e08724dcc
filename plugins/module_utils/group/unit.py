# SPDX-License-Identifier: GPL-3.0-or-later
"""What makes a service's unit run a warden: a drop-in, and a copy of the warden's code."""

from __future__ import annotations

import sys
from pathlib import Path

from .. import files, systemd

CODE_FOLDER = "warden"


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
