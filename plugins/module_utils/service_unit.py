# SPDX-License-Identifier: GPL-3.0-or-later
"""The text of a service's unit. Any change to it, even to the order of its lines, restarts the service on hosts."""

from __future__ import annotations

from collections.abc import Iterable, Mapping

from .files import MANAGED
from .systemd import quoted

ALWAYS_RESTART = ("Restart=always", "RestartSec=5")
_SANDBOX = {
    "NoNewPrivileges": "yes",
    "CapabilityBoundingSet": "",
    "ProtectSystem": "strict",
    "ProtectHome": "yes",
    "PrivateTmp": "yes",
    "PrivateDevices": "yes",
    "ProtectControlGroups": "yes",
    "ProtectKernelModules": "yes",
    "ProtectKernelTunables": "yes",
    "RestrictAddressFamilies": "AF_INET AF_INET6 AF_UNIX AF_NETLINK",
    "RestrictNamespaces": "yes",
    "RestrictSUIDSGID": "yes",
    "LockPersonality": "yes",
    "SystemCallArchitectures": "native",
}
_LIFTED_FOR_A_DRIVER = ("PrivateDevices", "ProtectKernelTunables", "RestrictAddressFamilies")


def render(*, set_by: str, unit: Iterable[str], service: Iterable[str]) -> str:
    """One that starts at boot, from the lines of its two sections. `set_by` names the operator's variables."""
    notice = f"# {MANAGED}. Change {set_by} instead; the next run undoes edits here."
    lines = [notice, "[Unit]", *unit, "", "[Service]", *service, "", "[Install]", "WantedBy=multi-user.target"]
    return "\n".join(lines) + "\n"


def sandbox(*, uses_driver: bool = False, **exceptions: str | None) -> list[str]:
    """The strictest settings. An exception gives one another value or, with None, leaves it out."""
    lifted = dict.fromkeys(_LIFTED_FOR_A_DRIVER if uses_driver else ())
    settings: dict[str, str | None] = {**_SANDBOX, **lifted, **exceptions}
    return [f"{name}={value}" for name, value in settings.items() if value is not None]


def environment(variables: Mapping[str, object]) -> list[str]:
    return [f"Environment={quoted(f'{name}={value}')}" for name, value in variables.items()]


def exec_start(argv: Iterable[str]) -> str:
    return f"ExecStart={' '.join(quoted(word.replace('$', '$$')) for word in argv)}"
