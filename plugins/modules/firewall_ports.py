#!/usr/bin/python
# SPDX-License-Identifier: GPL-3.0-or-later
from __future__ import annotations

DOCUMENTATION = """
module: firewall_ports
short_description: Open exactly these TCP ports in firewalld or ufw
author: The npuops.provision contributors
extends_documentation_fragment: npuops.provision.changes
description:
  - Adds a rich rule for each port and source, at once and for good, and removes those that it added earlier and
    that are no longer listed. It never reloads firewalld, and never removes a rule that somebody else made.
  - Where ufw runs instead, it gets the same rules. The module does nothing while neither is running.
options:
  owner:
    description: A name for this set of rules, which is recorded under C(/var/lib/npuops/firewall).
    type: str
    required: true
  openings:
    description: Each with a C(port), and a C(source) that is an address, a network or V(any).
    type: list
    elements: dict
    required: true
  zone:
    description: The zone. By default, firewalld's default zone.
    type: str
"""

EXAMPLES = """
- name: Let one network in
  npuops.provision.firewall_ports:
    owner: vllm
    openings:
      - {port: 8000, source: 192.0.2.0/24}
"""

from typing import Any

from ansible_collections.npuops.provision.plugins.module_utils.changes import Changes, run_module

from ..module_utils import firewall


def converge(changes: Changes, owner: str, openings: list[dict[str, Any]], zone: str | None) -> None:
    firewall.open_exactly(changes, owner, [firewall.rich_rule(**opening) for opening in openings], zone)


def main() -> None:
    run_module(
        converge,
        owner={"type": "str", "required": True},
        openings={"type": "list", "elements": "dict", "required": True},
        zone={"type": "str"},
    )


if __name__ == "__main__":
    main()
