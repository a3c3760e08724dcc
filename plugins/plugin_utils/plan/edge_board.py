# SPDX-License-Identifier: GPL-3.0-or-later
"""What keeps a board reachable, and the swap and cores that the inventory asks for."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from ...module_utils import cpu_split, swap
from ...module_utils.inspection.edge_board import Facts
from ..findings import size_text
from .case import Case, Plan

_MIB = 2**20
_LEAST_SWAP = 16 * _MIB
_LEAST_LOGIN_PERCENT = 25  # Ansible's own modules run in a login.
_NO_SWAP_FILES = ("tmpfs", "devtmpfs", "ramfs", "vfat", "exfat", "fuseblk", "nfs", "nfs4", "cifs", "btrfs", "zfs")


def questions(settings: Mapping[str, Any]) -> dict[str, Any] | None:
    if settings["edge_board_enabled"] is False:
        return None
    path = settings["edge_board_swap_path"]
    return {"swap_path": path if _is_plain(path) else None, "cores": settings["edge_board_all_cores"] is not None}


def plan(case: Case, earlier: Plan) -> Plan:
    facts = case.host["edge_board"]
    if facts is None or case.settings["edge_board_enabled"] is False:
        return {"active": False}
    if not (case.board or case.settings["edge_board_enabled"]):
        if asked := [name for name in ("edge_board_swap_size", "edge_board_all_cores") if case.settings[name]]:
            seen = f"This host is not a known board, so nothing is done for {' and '.join(asked)}."
            case.findings.warn("not-a-board", seen, "Set it for boards only, or set edge_board_enabled: true.")
        return {"active": False}
    percent, swap_size = _login_percent(case, facts), _swap_size(case)
    rows = [["Swap", f"{size_text(swap_size)} in {facts['swap']['path']}"]] if swap_size else []
    return {
        "active": True,
        "login_memory_percent": percent,
        "swap": None if swap_size is None else _swap(case, facts, swap_size),
        "cores": _cores(case, facts),
        "summary": rows,
    }


def _login_percent(case: Case, facts: Facts) -> int | None:
    """None leaves the ceiling as it is."""
    percent: int = case.settings["edge_board_login_memory_percent"]
    ceiling = case.host["system"]["memory"] * percent // 100
    if not _LEAST_LOGIN_PERCENT <= percent <= 100:
        fix = f"Give a number from {_LEAST_LOGIN_PERCENT} to 100."
        case.findings.block("setting-invalid", f"edge_board_login_memory_percent is {percent}.", fix)
    elif not facts["memory_controller"]:
        case.findings.warn(
            "memory-unguarded",
            "The kernel has no memory controller, so no memory limit or reserve has any effect.",
            "Boot a kernel that has CONFIG_MEMCG, without cgroup_disable=memory.",
        )
    elif facts["login_memory"] > ceiling:
        case.findings.defer(
            "login-memory-in-use",
            f"Programs started from logins hold {size_text(facts['login_memory'])}, so the ceiling of "
            f"{size_text(ceiling)} was not set: it would kill one of them.",
            "Stop them and run again, or raise edge_board_login_memory_percent.",
        )
        return None
    return percent


def _swap_size(case: Case) -> int | None:
    """In whole MiB. 0 is no swap, and None a mistake."""
    size: int = case.settings["edge_board_swap_size"] or 0
    if 0 < size < _LEAST_SWAP:
        fix = f"Give at least {size_text(_LEAST_SWAP)}, such as 8g."
        case.findings.block("setting-invalid", f"edge_board_swap_size is {size_text(size)}.", fix)
        return None
    return size // _MIB * _MIB


def _swap(case: Case, facts: Facts, size: int) -> Plan | None:
    """None when there is nothing to do."""
    file, old = facts["swap"], facts["configured_swap"]
    if size and not _swap_can_go_there(case, facts):
        return None
    going = [old] if old and (old["path"] != file["path"] or not size) else []
    if size and file["size"] != size:
        going.append(file)
        if (growth := size - (file["size"] or 0)) > 0:
            case.need_room(file["path"], growth, "swap")
    for each in going:
        if error := swap.why_not_release(each, facts["available_memory"]):
            case.findings.block("swap-in-use", error.cause, error.fix)
    has_work = going or (size and (file["used"] is None or not file["at_boot"]))
    return {"path": file["path"], "size": size} if has_work else None


def _swap_can_go_there(case: Case, facts: Facts) -> bool:
    path = case.settings["edge_board_swap_path"] or facts["swap"]["path"]
    if not _is_plain(path):
        fix = "Set edge_board_swap_path to a file's absolute path, of letters, digits, spaces and the signs . _ + -"
        case.findings.block("setting-invalid", f"The swap file cannot be {path!r}.", fix)
    elif facts["swap"]["foreign"]:
        error = swap.taken(path)
        case.findings.block("swap-path-taken", error.cause, error.fix)
    elif facts["swap_filesystem"] in _NO_SWAP_FILES:
        seen = f"{path} is on {facts['swap_filesystem']}, where this collection cannot make a swap file."
        case.findings.block("swap-filesystem", seen, "Set edge_board_swap_path to a place on ext4 or XFS.")
    else:
        return True
    return False


def _is_plain(path: str | None) -> bool:
    return bool(path and swap.PLAIN_PATH.fullmatch(path))


def _cores(case: Case, facts: Facts) -> Plan | None:
    """None when there is nothing to do."""
    all_cores, requested = case.settings["edge_board_all_cores"], facts["requested_cores"]
    if not (case.board and case.board.chip == "310b"):
        if all_cores:
            seen = "edge_board_all_cores is set, but only a 310B board keeps a core from Linux."
            case.findings.block("cores-unsupported", seen, "Remove it from this host.")
        return None
    if all_cores is None:
        if requested:
            _defer_reboot(case, "Reboot the host.")
        return None
    if facts["cores"] is None:
        seen = "`npu-smi info -t cpu-num-cfg -i 0 -c 0` does not say how the cores are shared."
        case.findings.block("cores-unreadable", seen, "Run it on the host to see why, or unset edge_board_all_cores.")
        return None
    split = cpu_split.ALL_FOR_LINUX if all_cores else cpu_split.STOCK
    sets = split != (requested or facts["cores"])
    if all_cores and (sets or case.settings["om_models"]):
        case.findings.warn(
            "no-ai-cpu",
            "With all four cores given to Linux the chip has no AI CPU, so a model with AI CPU operators cannot run.",
            "If a model needs them, set edge_board_all_cores: false.",
        )
    reboots = bool(sets or requested)
    if reboots and case.reboot_obstacle:
        _defer_reboot(case, case.reboot_obstacle)
        reboots = False
    return {"split": split, "reboots": reboots} if sets or reboots else None


def _defer_reboot(case: Case, fix: str) -> None:
    case.findings.defer("reboot-pending", "The new sharing of the CPU cores will take effect only after a reboot.", fix)
