# SPDX-License-Identifier: GPL-3.0-or-later
"""Tunnels that somebody else started: by hand, or with `cloudflared service install`."""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import TypedDict

from . import systemd
from . import tunnel_probe as probe
from .errors import ProvisionError
from .files import read_text
from .parsing import as_text
from .tunnel_secret import as_tunnel_id, parse_credentials, parse_token

SERVICE = "cloudflared.service"
UPDATER = ("cloudflared-update.timer", "cloudflared-update.service")
_CONFIG_FOLDERS = ("~/.cloudflared", "~/.cloudflare-warp", "~/cloudflare-warp", "/etc/cloudflared")


class Other(TypedDict):
    """It has no command line, which may hold the token."""

    pid: int  # 0 for a unit that is not running.
    unit: str | None
    starts_at_boot: bool
    tunnel: str | None  # None when its id cannot be told.
    rules: list[dict[str, str]]
    rules_are_remote: bool


def find() -> list[Other]:
    others = list(_running())
    state = systemd.show(SERVICE)
    will_run = state.get("UnitFileState") == "enabled" or systemd.is_busy(SERVICE)
    if will_run and SERVICE not in (other["unit"] for other in others):
        line = re.search(r"^ExecStart=(.*)", read_text(state.get("FragmentPath", "")) or "", re.MULTILINE)
        others.append(_other(0, SERVICE, tunnel_of(line[1].split() if line else [], {}, Path("/"))))
    return others


def parent_of(pid: int) -> str:
    status = read_text(f"/proc/{pid}/status") or ""
    parent = found[1] if (found := re.search(r"^PPid:\s*(\d+)", status, re.MULTILINE)) else "1"
    return f"{(read_text(f'/proc/{parent}/comm') or '').strip()} (process {parent})"


def tunnel_of(argv: Sequence[str], environment: Mapping[str, str], working_folder: Path) -> str | None:
    """Follows cloudflared's precedence: a token, a token file, and then an id or credentials."""
    words = [part for word in argv for part in (word.split("=", 1) if word.startswith("-") else [word])]
    flags = {word.lstrip("-"): value for word, value in zip(words, words[1:]) if word.startswith("-")}

    def content(path: str) -> str:
        file = working_folder / re.sub("^~", lambda _: environment.get("HOME", "/root"), path)
        return as_text(read_text(file) or "")

    usual = (content(f"{folder}/config.{ending}") for folder in _CONFIG_FOLDERS for ending in ("yml", "yaml"))
    config = content(flags["config"]) if "config" in flags else next(filter(None, usual), "")
    keys = dict(re.findall(r"""^([\w-]+):[ \t]*["']?([^\s"']+)""", config, re.MULTILINE))

    def setting(name: str, variable: str) -> str:
        return flags.get(name) or environment.get(variable) or keys.get(name, "")

    with suppress(ProvisionError, OSError):
        if token := setting("token", "TUNNEL_TOKEN") or content(setting("token-file", "TUNNEL_TOKEN_FILE")):
            return parse_token(token).tunnel
        if named := as_tunnel_id(words[-1] if words else "") or as_tunnel_id(keys.get("tunnel", "")):
            return named
        credentials = content(flags.get("cred-file") or setting("credentials-file", "TUNNEL_CRED_FILE"))
        return parse_credentials(credentials.encode("utf-8", "replace")).tunnel
    return None


def _running() -> Iterator[Other]:
    own_namespace = Path("/proc/self/ns/pid").readlink()
    for proc in Path("/proc").glob("[0-9]*"):
        with suppress(OSError):  # It has just ended.
            pid = int(proc.name)
            argv = probe.arguments(pid)
            if not (argv and Path(argv[0]).name.startswith("cloudflared") and {"tunnel", "run"} <= set(argv)):
                continue
            unit = _unit_of(pid)
            # One in a container is its engine's to start and stop.
            if (unit or "").startswith("npuops-cloudflared") or (proc / "ns/pid").readlink() != own_namespace:
                continue
            pairs = (entry.partition("=") for entry in (read_text(proc / "environ") or "").split("\0"))
            yield _other(pid, unit, tunnel_of(argv, {name: value for name, _, value in pairs}, proc / "cwd"))


def _other(pid: int, unit: str | None, tunnel: str | None) -> Other:
    rules, remote = probe.rules(pid)
    return {
        "pid": pid,
        "unit": unit,
        "starts_at_boot": unit is not None and systemd.show(unit).get("UnitFileState") == "enabled",
        "tunnel": tunnel,
        "rules": rules,
        "rules_are_remote": remote,
    }


def _unit_of(pid: int) -> str | None:
    """The unit that exists to run it, and not one such as sshd's or cron's, in which it merely started."""
    groups = read_text(f"/proc/{pid}/cgroup") or ""
    units = re.findall(r"/system\.slice/(?:\S+\.slice/)?([^/\s]+\.service)$", groups, re.MULTILINE)
    return next((unit for unit in set(units) if "cloudflared" in unit or probe.main_pid(unit) == pid), None)
