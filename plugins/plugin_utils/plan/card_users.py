# SPDX-License-Identifier: GPL-3.0-or-later
"""Who holds the cards that an installer needs, and whether a run may stop them."""

from __future__ import annotations

from ...module_utils import card_holders
from .case import Case


def own(case: Case) -> list[str]:
    containers = [each["name"] for each in case.host["docker"]["containers"] if each["uses_npu"] and each["service"]]
    return [*containers, *(server["unit"] for server in case.host["llama_cpp"]["running"] if server["cards"])]


def others(case: Case) -> list[str]:
    return card_holders.others_among(case.host["docker"]["containers"], case.host["npu"]["processes"])


def in_the_way(case: Case) -> tuple[str, str] | None:
    """Those that this run will not stop, and the fix."""
    npu = case.host["npu"]
    if theirs := others(case):
        return ", ".join(theirs), "Stop them, which this collection never does, and run again."
    if not (ours := ", ".join(own(case))):
        return None
    is_begun = npu["change"] or npu["cut"]
    if case.all_at_once and not is_begun:
        in_turns = "Run upgrade.yml, which stops them in turns, or name one host with --limit"
        return ours, f"This run would stop them on all its hosts at once. {in_turns}."
    if not (case.settings["npu_driver_allow_replace"] or is_begun):
        return ours, "Set npu_driver_allow_replace: true, and the run stops them for as long as it needs."
    if not case.settings["provision_allow_reboot"]:
        fix = "Set provision_allow_reboot: true, since they may not start again before a reboot"
        return ours, f"{fix}. Or stop them yourself (a vLLM service with `systemctl stop npuops-vllm@NAME`)."
    return (ours, case.reboot_obstacle) if case.reboot_obstacle else None
