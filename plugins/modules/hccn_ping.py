#!/usr/bin/python
# SPDX-License-Identifier: GPL-3.0-or-later
from __future__ import annotations

DOCUMENTATION = """
module: hccn_ping
short_description: Ping other hosts' chips from this host's RoCE ports
author: The npuops.provision contributors
extends_documentation_fragment: npuops.provision.changes
description:
  - Changes nothing, and does not fail for a ping that is lost, so that the faults of all hosts can be told together.
options:
  probes:
    description: Each has the C(chip) that sends, and the C(address) to ping. Other keys come back as they are.
    type: list
    elements: dict
    required: true
"""

EXAMPLES = """
- name: Ping from chip 0
  npuops.provision.hccn_ping:
    probes:
      - {chip: 0, address: 10.20.0.32}
"""

RETURN = """
ansible_facts:
  description: C(npu_pings) has the probes, each with how many packets were C(received), and the tool's C(error).
  returned: success
  type: dict
"""

from typing import Any

from ansible_collections.npuops.provision.plugins.module_utils.changes import Changes, run_module

from ..module_utils.errors import ProvisionError
from ..module_utils.hccn_tool import HccnTool, Stuck


def ping(changes: Changes, probes: list[dict[str, Any]]) -> dict[str, Any]:
    tool = HccnTool.find()
    trouble = None if tool else "hccn_tool is not installed."
    pings = []
    for probe in probes:
        received, error = 0, trouble
        try:
            if tool and not trouble:
                # A port that has just got its address may lose the first round.
                received = tool.ping(probe["chip"], probe["address"]) or tool.ping(probe["chip"], probe["address"])
        except ProvisionError as failure:
            error = failure.cause
            trouble = error if isinstance(failure, Stuck) else None
        pings.append({**probe, "received": received, "error": error})
    return {"ansible_facts": {"npu_pings": pings}}


def main() -> None:
    run_module(ping, probes={"type": "list", "elements": "dict", "required": True})


if __name__ == "__main__":
    main()
