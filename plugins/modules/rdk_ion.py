#!/usr/bin/python
# SPDX-License-Identifier: GPL-3.0-or-later
from __future__ import annotations

DOCUMENTATION = """
module: rdk_ion
short_description: Choose how much memory an RDK gives its BPU from the next boot
author: The npuops.provision contributors
extends_documentation_fragment: npuops.provision.changes
description:
  - Runs the vendor's C(hb_switch_ion.sh), unless it has already done so for this mode since the last boot.
  - It does not reboot.
options:
  mode:
    description: The vendor's name for the share.
    type: str
    choices: [cpu_first, balanced, bpu_first]
    required: true
"""

EXAMPLES = """
- name: Make room for a 1.5B model
  npuops.provision.rdk_ion:
    mode: balanced
"""

from ansible_collections.npuops.provision.plugins.module_utils.changes import run_module

from ..module_utils.rdk_ion import switch


def main() -> None:
    run_module(switch, mode={"type": "str", "choices": ["cpu_first", "balanced", "bpu_first"], "required": True})


if __name__ == "__main__":
    main()
