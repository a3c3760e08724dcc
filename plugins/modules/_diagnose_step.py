#!/usr/bin/python
# SPDX-License-Identifier: GPL-3.0-or-later
from __future__ import annotations

DOCUMENTATION = """
module: _diagnose_step
short_description: The host's side of npuops.provision.diagnose
author: The npuops.provision contributors
extends_documentation_fragment: npuops.provision.changes
description:
  - Internal. Reads the host and changes nothing. Use M(npuops.provision.diagnose).
options:
  paths:
    description: Paths to classify as file, folder, other or missing.
    type: list
    elements: str
    required: true
  timeout:
    description: As for M(npuops.provision.diagnose).
    type: int
    required: true
  probe:
    description: As for M(npuops.provision.diagnose).
    type: bool
    required: true
  reply_timeout:
    description: As for M(npuops.provision.diagnose).
    type: int
    required: true
"""

EXAMPLES = """
- name: Diagnose the host, which calls this module
  npuops.provision.diagnose:
"""

RETURN = """
examination:
  description: What was found, without secrets.
  returned: success
  type: dict
"""

import os
from typing import Any

from ansible_collections.npuops.provision.plugins.module_utils.changes import Changes, run_module

from ..module_utils.errors import ProvisionError
from ..module_utils.inspection.examine import examine


def step(_: Changes, **asked: Any) -> dict[str, Any]:
    if os.geteuid() != 0:  # Any other user would take all that is closed to it for broken.
        raise ProvisionError("Only root can see the NPUs' nodes, logs and holders.", "Run with become: true.")
    return {"examination": examine(**asked)}


def main() -> None:
    run_module(
        step,
        paths={"type": "list", "elements": "str", "required": True},
        timeout={"type": "int", "required": True},
        probe={"type": "bool", "required": True},
        reply_timeout={"type": "int", "required": True},
    )


if __name__ == "__main__":
    main()
