#!/usr/bin/python
# SPDX-License-Identifier: GPL-3.0-or-later
from __future__ import annotations

DOCUMENTATION = """
module: services_proof
short_description: Have each service that starts at boot answer a chat completion
author: The npuops.provision contributors
extends_documentation_fragment: npuops.provision.changes
description:
  - Finds this collection's services on the host, with their ports, models and keys. The inventory plays no part.
  - Fails with the log of the first one that does not answer.
options:
  timeout:
    description: Seconds to wait for each service to become healthy.
    type: int
    default: 3600
"""

EXAMPLES = """
- name: Prove the endpoints after a reboot
  npuops.provision.services_proof:
"""

RETURN = """
replies:
  description: What each service generated, by its unit.
  returned: success
  type: dict
"""

from typing import Any

from ansible_collections.npuops.provision.plugins.module_utils.changes import Changes, run_module

from ..module_utils import own_services


def prove(_: Changes, timeout: int) -> dict[str, Any]:
    return {"replies": {each.unit: each.prove(timeout) for each in own_services.find() if each.starts_at_boot}}


def main() -> None:
    run_module(prove, timeout={"type": "int", "default": 3600})


if __name__ == "__main__":
    main()
