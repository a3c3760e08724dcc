# SPDX-License-Identifier: GPL-3.0-or-later
"""The tunnel's unit and files. Each change gets a numbered folder, so the one before stays whole to go back to."""

from __future__ import annotations

import re
import shutil
from dataclasses import dataclass
from pathlib import Path

from . import service_unit
from .command import run
from .files import read_text
from .tunnel_job import TRIAL_FOLDER, UNIT_FOLDER

UNIT = "npuops-cloudflared.service"
TRIALS = "npuops-cloudflared-trial-*.service"
USER = "npuops-tunnel"
SETUPS = Path("/etc/npuops/cloudflared")
PROGRAMS = Path("/opt/npuops/cloudflared")
SECRET_FILES = {"token": "token", "credentials": "credentials.json"}


@dataclass(frozen=True)
class Setup:
    """One way to run the tunnel."""

    number: int
    program: str
    tunnel: str
    secret_kind: str

    @property
    def folder(self) -> Path:
        return SETUPS / str(self.number)

    @property
    def config(self) -> Path:
        return self.folder / "config.yml"

    @property
    def secret(self) -> Path:
        return self.folder / SECRET_FILES[self.secret_kind]

    def command(self, metrics_port: int) -> list[str]:
        # An SSH session never ends by itself, so a longer grace period would only delay each change.
        common = ["--config", str(self.config), "--metrics", f"127.0.0.1:{metrics_port}", "--grace-period", "5s"]
        by_token = ["--token-file", str(self.secret)]
        by_credentials = ["--credentials-file", str(self.secret), self.tunnel]
        how = by_token if self.secret_kind == "token" else by_credentials
        return [self.program, "--no-autoupdate", "tunnel", *common, "run", *how]

    def unit_text(self, metrics_port: int) -> str:
        return service_unit.render(
            set_by="the cloudflared_ variables",
            unit=[f"Description=Cloudflare Tunnel {self.tunnel}", "After=network.target", "StartLimitIntervalSec=0"],
            service=[
                "# With Type=notify, a start would time out whenever the edge is out of reach.",
                "Type=exec",
                f"ExecStart={' '.join(self.command(metrics_port))}",
                *service_unit.ALWAYS_RESTART,
                "TimeoutStopSec=15",
                "OOMScoreAdjust=-900",
                "MemoryMin=64M",
                f"User={USER}",
                *service_unit.sandbox(),
            ],
        )


def installed_text() -> str:
    return read_text(UNIT_FOLDER / UNIT) or ""


def installed_number() -> int:
    """0 when there is no unit."""
    found = re.search(rf"{SETUPS}/(\d+)/", installed_text())
    return int(found[1]) if found else 0


def installed_program() -> Path | None:
    found = re.search(rf"^ExecStart=({PROGRAMS}/\S+)", installed_text(), re.MULTILINE)
    return Path(found[1]) if found and Path(found[1]).is_file() else None


def next_number() -> int:
    taken = (int(path.name) for path in SETUPS.glob("*") if path.name.isdigit())
    return max([installed_number(), *taken]) + 1


def trials() -> list[str]:
    return sorted(path.name for path in TRIAL_FOLDER.glob(TRIALS))


def command_overrides() -> list[str]:
    drop_ins = sorted(path for folder in (UNIT_FOLDER, TRIAL_FOLDER) for path in folder.glob(f"{UNIT}.d/*.conf"))
    return [str(path) for path in drop_ins if re.search(r"^[ \t]*ExecStart\s*=", read_text(path) or "", re.MULTILINE)]


def version(program: str | Path) -> str | None:
    found = re.search(r"cloudflared version (\S+)", run([str(program), "--version"], timeout=30).stdout)
    return found[1] if found else None


def remove_unused() -> None:
    """Deletes the folders and programs that no unit names, and with them old and rejected secrets."""
    units = installed_text() + "".join(read_text(TRIAL_FOLDER / name) or "" for name in trials())
    for folder in (*SETUPS.glob("*/"), *PROGRAMS.glob("*/")):
        if folder.is_dir() and f"{folder}/" not in units:
            shutil.rmtree(folder)
