#!/usr/bin/python
# SPDX-License-Identifier: GPL-3.0-or-later
from __future__ import annotations

DOCUMENTATION = """
module: npu_ready
short_description: Wait until every NPU has come up
author: The npuops.provision contributors
extends_documentation_fragment: npuops.provision.changes
description:
  - Waits for the device nodes, and until C(npu-smi) lists as many chips as the PCI bus shows.
  - It does not wait for a driver that needs a reboot first.
options:
  chips:
    description: How many chips the PCI bus shows.
    type: int
    required: true
  on_board:
    description: The host is a board, which has fewer device nodes.
    type: bool
    default: false
  lacks_nodes:
    description: The shared device nodes that this chip's driver does not make.
    type: list
    elements: str
    default: []
  timeout:
    description: Seconds to wait.
    type: int
    default: 600
"""

EXAMPLES = """
- name: Wait for eight chips
  npuops.provision.npu_ready:
    chips: 8
"""

RETURN = """
ready:
  description: V(false) when the driver waits for a reboot.
  returned: success
  type: bool
"""

from typing import Any

from ansible_collections.npuops.provision.plugins.module_utils.changes import Changes, run_module

from ..module_utils import hdk, pending
from ..module_utils.detached import Job
from ..module_utils.errors import ProvisionError
from ..module_utils.polling import attempts


def wait(changes: Changes, chips: int, on_board: bool, lacks_nodes: list[str], timeout: int) -> dict[str, Any]:
    Job(hdk.JOB, timeout).join()
    for _ in attempts(timeout, pause=2):
        reason = hdk.why_not_ready(chips, on_board=on_board, lacks_nodes=lacks_nodes)
        if not reason or changes.check_mode or pending.reboot_for("driver").owed:
            return {"ready": not reason}
    raise ProvisionError(
        f"The NPUs have not come up after {timeout} s. {reason}",
        f"Read `dmesg` and {hdk.INSTALL_LOG}. A chip that stays away after a cold start needs service. "
        "On a slow host, raise npu_driver_wait, or rollout_timeout for reboot.yml.",
    )


def main() -> None:
    run_module(
        wait,
        chips={"type": "int", "required": True},
        on_board={"type": "bool", "default": False},
        lacks_nodes={"type": "list", "elements": "str", "default": []},
        timeout={"type": "int", "default": 600},
    )


if __name__ == "__main__":
    main()
