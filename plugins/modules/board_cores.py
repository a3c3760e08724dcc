#!/usr/bin/python
# SPDX-License-Identifier: GPL-3.0-or-later
from __future__ import annotations

DOCUMENTATION = """
module: board_cores
short_description: Share a 310B's cores between Linux and the AI CPU
author: The npuops.provision contributors
extends_documentation_fragment: npuops.provision.changes
description:
  - Sets C(cpu-num-cfg) with C(npu-smi), and notes that a reboot is owed.
options:
  split:
    description: The numbers of AI, control and data CPUs. Linux runs on the control CPUs.
    type: str
    choices: ["1:3:0", "0:4:0"]
    required: true
  verify:
    description: After the reboot. Change nothing, wait for C(npu-smi), and fail unless it reports O(split).
    type: bool
    default: false
"""

EXAMPLES = """
- name: Give Linux all four cores
  npuops.provision.board_cores:
    split: "0:4:0"
"""

from ansible_collections.npuops.provision.plugins.module_utils.changes import Changes, run_module

from ..module_utils import cpu_split, ledger
from ..module_utils.errors import ProvisionError
from ..module_utils.polling import poll

DRIVER_WAIT = 180  # sshd can answer before the driver does.


def converge(changes: Changes, split: str, verify: bool) -> None:
    if verify:
        _verify(split)
    elif split != (cpu_split.requested() or cpu_split.reported()) and changes.do(f"share the cores as {split}"):
        ledger.remember_setting("cores", cpu_split.reported() or cpu_split.STOCK)
        cpu_split.request(split)


def _verify(split: str) -> None:
    reported = poll(cpu_split.reported, DRIVER_WAIT, pause=2)
    if reported != split:
        raise ProvisionError(
            f"After the reboot, npu-smi reports {reported or 'nothing'} for the cores, and not {split}.",
            "Switch the board off and on. If that does not help, unset edge_board_all_cores.",
        )


def main() -> None:
    run_module(
        converge,
        split={"type": "str", "choices": [cpu_split.STOCK, cpu_split.ALL_FOR_LINUX], "required": True},
        verify={"type": "bool", "default": False},
    )


if __name__ == "__main__":
    main()
