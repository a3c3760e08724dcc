#!/usr/bin/python
# SPDX-License-Identifier: GPL-3.0-or-later
from __future__ import annotations

DOCUMENTATION = """
module: kernel_hold
short_description: Keep updates from changing the kernel
author: The npuops.provision contributors
extends_documentation_fragment: npuops.provision.changes
description:
  - With dnf, adds C(kernel*) to the exclusions in C(/etc/dnf/dnf.conf), and keeps those that are there.
  - The versionlock plugin is not used, because a minimal system may lack it.
  - With apt, writes C(/etc/apt/preferences.d/npuops-kernel), and C(/etc/apt/apt.conf.d/52npuops-kernel) for
    unattended-upgrades. Holds made with C(apt-mark) are left alone.
options:
  held:
    description: V(false) releases a hold that this module made.
    type: bool
    default: true
"""

EXAMPLES = """
- name: Hold the kernel
  npuops.provision.kernel_hold:
"""

from ansible_collections.npuops.provision.plugins.module_utils.changes import run_module

from ..module_utils import apt, dnf


def main() -> None:
    run_module(apt.hold_kernel if apt.is_native() else dnf.hold_kernel, held={"type": "bool", "default": True})


if __name__ == "__main__":
    main()
