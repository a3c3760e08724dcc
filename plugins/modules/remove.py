#!/usr/bin/python
# SPDX-License-Identifier: GPL-3.0-or-later
from __future__ import annotations

DOCUMENTATION = """
module: remove
short_description: Take the collection's work off a host
author: The npuops.provision contributors
extends_documentation_fragment: [npuops.provision.changes, npuops.provision.removal]
description:
  - Prints what goes, what stays, what cannot be undone and what needs a reboot.
  - Removes nothing if something that stays needs one of the components.
options:
  confirm:
    description: Without this, the task fails after it has listed what would go.
    type: bool
    default: false
"""

EXAMPLES = """
- name: Remove the vLLM services
  npuops.provision.remove:
    components: [vllm]
    confirm: true
"""

RETURN = """
components:
  description: For each, its C(name), its C(actions), what C(stays), and what is C(lasting).
  returned: success
  type: list
  elements: dict
confirmed:
  description: Whether O(confirm) gave consent.
  returned: success
  type: bool
reboot_required:
  description: Whether part of the removal takes effect only at the next boot.
  returned: success
  type: bool
"""
