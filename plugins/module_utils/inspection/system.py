# SPDX-License-Identifier: GPL-3.0-or-later
"""The operating system, its kernels, and the board that it may run on."""

from __future__ import annotations

import os
import re
from pathlib import Path

from .. import apt, grub, systemd, tcp_table, ufw
from ..command import run, which
from ..facts import Board, Kernel, System
from ..files import parse_pairs, read_pairs, read_text
from ..llama_tree import memory_bytes

_APPARMOR = Path("/sys/kernel/security/apparmor")
_BOARD_DRIVER = "/var/davinci/driver/version.info"


def read_system() -> System:
    release = read_pairs("/etc/os-release")
    return {
        "id": release.get("ID", "unknown"),
        "name": release.get("PRETTY_NAME", "an unknown system"),
        "release": "-".join(re.findall(r"[\w.]+", release.get("VERSION", ""))),
        "arch": os.uname().machine,
        "memory": memory_bytes("MemTotal"),
        "memory_available": memory_bytes("MemAvailable"),
        "virtual": run(["systemd-detect-virt", "--vm"]).stdout.strip() not in ("", "none"),
        "dnf": which("dnf") is not None and not apt.is_native(),
        "apt": apt.is_native(),
        "firewalld": systemd.show("firewalld.service").get("ActiveState") == "active",
        "ufw": ufw.is_active(),
        "apparmor": _value("/sys/module/apparmor/parameters/enabled") == "Y" and _APPARMOR.is_dir(),
        "listening_ports": _listening_ports(),
    }


def read_board() -> Board:
    driver = read_text(_BOARD_DRIVER)
    return {
        "soc": _value("/sys/class/boardinfo/soc_name"),
        "id": _value("/sys/class/boardinfo/adc_boardid"),
        "model": _value("/sys/firmware/devicetree/base/model"),
        "driver": None if driver is None else parse_pairs(driver).get("Version", "unknown"),
    }


def read_kernel() -> Kernel:
    running = os.uname().release
    default = re.search(r"vmlinuz-(\S+)", run(["grubby", "--default-kernel"]).stdout)
    return {
        "running": running,
        "next_boot": default[1] if default else grub.next_kernel(),
        "installed": sorted(path.name.removeprefix("vmlinuz-") for path in Path("/boot").glob("vmlinuz-*")),
        "has_headers": Path("/lib/modules", running, "build").is_dir(),
        "compiler": compiler_in(read_text(f"/boot/config-{running}") or ""),
        "signed_modules_only": (read_text("/sys/module/module/parameters/sig_enforce") or "").strip() == "Y",
    }


def compiler_in(kernel_config: str) -> str | None:
    """Ubuntu builds its later kernels with a newer gcc than its usual one, and their modules call for it by name."""
    match = re.search(r'^CONFIG_CC_VERSION_TEXT="\S*?(gcc-\d+) ', kernel_config, re.MULTILINE)
    return match[1] if match else None


def _value(path: str) -> str | None:
    return (read_text(path) or "").strip("\0 \n") or None


def _listening_ports() -> list[int]:
    tables = (read_text(f"/proc/net/{name}") or "" for name in ("tcp", "tcp6"))
    return sorted({each.port for table in tables for each in tcp_table.listeners(table)})
