#!/usr/bin/python
# SPDX-License-Identifier: GPL-3.0-or-later
from __future__ import annotations

DOCUMENTATION = """
module: hccn_ports
short_description: Set the chips' RoCE ports
author: The npuops.provision contributors
extends_documentation_fragment: npuops.provision.changes
description:
  - Calls C(hccn_tool) for each value that differs, mends C(/etc/hccn.conf), and reads the chips again.
  - Other chips, and other keys in that file, stay as they are. It does not ask whether a chip is in use.
options:
  ports:
    description: Each has a C(chip), and C(values) with any of C(address) and C(netmask) together, C(gateway),
      C(netdetect) and C(tls_enable).
    type: list
    elements: dict
    required: true
"""

EXAMPLES = """
- name: Give chip 0 an address
  npuops.provision.hccn_ports:
    ports:
      - chip: 0
        values: {address: 10.20.0.16, netmask: 255.255.0.0}
"""

from typing import Any

from ansible_collections.npuops.provision.plugins.module_utils.changes import Changes, run_module

from ..module_utils import hccn_change


def converge(changes: Changes, ports: list[dict[str, Any]]) -> None:
    wanted = {int(port["chip"]): {key: str(value) for key, value in port["values"].items()} for port in ports}
    hccn_change.converge(changes, wanted)


def main() -> None:
    run_module(converge, ports={"type": "list", "elements": "dict", "required": True})


if __name__ == "__main__":
    main()
