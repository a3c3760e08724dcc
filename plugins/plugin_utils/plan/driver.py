# SPDX-License-Identifier: GPL-3.0-or-later
"""Which of driver and firmware to install, in which order, whether to reboot, and the way back."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import PurePosixPath

from ...module_utils import hdk
from ...module_utils.versions import same_version
from ..file_store import Wanted
from . import card_users, driver_repair, firmware, hardware, kernel
from .case import Case, Plan
from .hdk_packages import driver_at_hand, driver_formats, how_to_supply, to_install, wanted_for

_INSTALLED_BYTES = 2**30  # The installer's own floor is 300 MB, after it has unpacked itself.


def plan(case: Case) -> Plan:
    npu = case.host["npu"]
    if case.chip is None and not case.has_driver:
        # The hardware stops the run, and the kernel is still worth reporting with it.
        named = case.settings["npu_driver_version"]
        kernel.judge_build(case, [named] if named else [each.version for each in case.files.of_kind("npu_driver")])
    if case.chip is None or case.chip.driver == "board":
        return {"builds": False, "has_work": False, "manages_kernel": False}

    wanted = wanted_for(case, "driver", driver_formats(case))
    keeps = case.files.is_satisfied(wanted, npu["driver"])
    replaces = not keeps and _may_replace_driver(case, wanted)
    driver = _new_driver(case, wanted) if replaces else driver_repair.package(case)
    builds = replaces or driver is not None
    version = driver["version"] if driver else wanted.version if replaces else npu["driver"]
    if builds:
        _judge_build(case, [version] if version else case.files.versions(wanted))
    # Firmware is flashed through a running driver. The role asks again once that is up.
    flash = None
    if replaces or (keeps and case.driver_works):
        form = PurePosixPath(driver["dest"]).suffix[1:] if driver else None
        flash = firmware.choose(case, version, form, new_driver=replaces)
    next_boot_is_safe = kernel.next_boot_keeps_driver(case, version, building=builds)
    _judge_reboot(case, next_boot_is_safe)

    # The vendor's order: a new host takes the driver first, and one that has a driver takes the firmware first.
    packages = [each for each in (driver, to_install(case, flash) if flash else None) if each]
    may_reboot = next_boot_is_safe and not case.reboot_obstacle
    reboots = may_reboot and bool(npu["reboot_reasons"])
    settled = min(len(npu["chips"]), len(npu["nodes"])) >= case.chip_count and not npu["change"]
    way_back = _way_back(case, version) if builds or npu["change"] else None
    return {
        "builds": builds,
        "packages": packages[::-1] if case.driver_works else packages,
        "chips": case.chip_count,
        "lacks_nodes": case.chip.lacks_nodes,
        "may_reboot": may_reboot,
        "reboots": reboots,
        "has_work": bool(packages) or reboots or not (settled or "driver" in npu["reboot_reasons"]),
        "manages_kernel": case.host["system"]["dnf"] or case.host["system"]["apt"],
        "holds_kernel": case.settings["npu_driver_hold_kernel"],
        # A first install has no services to stop, and nothing to go back to.
        "guarded": bool(npu["change"] or (packages and (case.has_driver or card_users.own(case)))),
        "way_back": [way_back] if way_back else [],
        "can_restore": bool(way_back) or (case.driver_works and not builds),
        "if_it_fails": _if_it_fails(case) if builds else "",
    }


def judge_refused_rebuild(case: Case, planned: Plan) -> None:
    """Once all else is judged. Whatever stops a build for this kernel, such as its headers, there is a way back."""
    if planned["builds"] and kernel.is_stranded(case) and case.findings.blocking:
        kernel.refuse_stranded(case, "It can be built for this kernel once the other problems are fixed.")


def _may_replace_driver(case: Case, wanted: Wanted) -> bool:
    if not case.has_driver:
        return True
    others = case.files.versions_asked_for(wanted)
    if others and not case.settings["npu_driver_allow_replace"]:
        installed = case.host["npu"]["driver"] or "of unknown version"
        case.findings.defer(
            "driver-differs",
            f"The host has driver {installed}, not {' or '.join(others)}. It was kept.",
            "Set npu_driver_allow_replace: true to replace it. upgrade.yml does so one host at a time.",
        )
        return False
    return bool(others)


def _new_driver(case: Case, wanted: Wanted) -> Plan | None:
    npu = case.host["npu"]
    lost = npu["change"]["previous"] if npu["change"] and not npu["driver"] else None
    # The files may never have had the driver that a cut repair removed, or have others beside it.
    if lost and case.files.is_satisfied(wanted, lost) and (found := driver_at_hand(case, lost)):
        return found
    download = case.pick(wanted)
    return to_install(case, download) if download else None


def _way_back(case: Case, version: str | None) -> Plan | None:
    """The package of the driver that last worked."""
    npu = case.host["npu"]
    if not (npu["change"] or case.driver_works):
        return None
    previous = npu["change"]["previous"] if npu["change"] else npu["driver"]
    if same_version(previous, version):
        return None
    found = driver_at_hand(case, previous) if previous else None
    if not found and not npu["change"]:
        supply = how_to_supply(case, previous or "VERSION")
        case.findings.warn(
            "no-way-back",
            f"The package of the host's driver, {previous or 'of unknown version'}, is not at hand. The installer "
            "removes that driver before it builds the new one, so a failed build would leave none.",
            f"{supply if previous else ''} To upgrade without it, set npu_driver_allow_no_way_back: true.".strip(),
        )
    return found


def _if_it_fails(case: Case) -> str:
    if not kernel.is_stranded(case):
        return ""
    return (
        f"To return to the earlier kernel: {kernel.way_back(case)} Then run site.yml, which installs the driver there."
    )


def _judge_build(case: Case, candidates: Sequence[str]) -> None:
    # A damaged file still tells its version, so the kernel is judged in the same run.
    hardware.judge_platform(case)
    kernel.judge_build(case, candidates)
    case.need_room(hdk.DEFAULT_ROOT, _INSTALLED_BYTES, "the installed driver")
    running = case.host["kernel"]["running"]
    if not case.host["kernel"]["has_headers"]:
        if "toolchain" not in case.roles:
            seen = f"The headers of the running kernel, {running}, are not installed."
            case.findings.block("headers-missing", seen, "Run the toolchain role first.")
        elif (headers := kernel.headers_package(case)) not in case.host["packages"]["missing"]:
            seen = f"{headers} is installed, but /lib/modules/{running}/build does not lead to its headers."
            mend = "apt-get install --reinstall" if case.host["system"]["apt"] else "rpm -e"
            case.findings.block("headers-missing", seen, f"Run `{mend} {headers}`, and run again.")
    if in_the_way := card_users.in_the_way(case):
        users, fix = in_the_way
        case.findings.block("npu-in-use", f"The driver cannot be installed while these hold the cards: {users}.", fix)


def _judge_reboot(case: Case, next_boot_is_safe: bool) -> None:
    reasons = case.host["npu"]["reboot_reasons"]
    fix = case.reboot_obstacle if next_boot_is_safe else "Put the next boot's kernel right, and run again."
    if reasons and fix:
        case.findings.defer(
            "reboot-pending",
            f"The new {' and '.join(reasons)} will take effect only after a reboot.",
            fix,
        )
