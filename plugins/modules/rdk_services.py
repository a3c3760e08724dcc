#!/usr/bin/python
# SPDX-License-Identifier: GPL-3.0-or-later
from __future__ import annotations

DOCUMENTATION = """
module: rdk_services
short_description: Run exactly these services on an RDK's BPU
author: The npuops.provision contributors
extends_documentation_fragment: npuops.provision.changes
description:
  - Keeps one unit for each service, C(npuops-rdk-NAME), and removes those that are not listed.
  - A server is restarted only when its runtime, its program, its settings or its model has changed.
  - Runtimes that earlier runs delivered are deleted once no service uses them.
options:
  services:
    description: The services, as M(npuops.provision.preflight) plans them.
    type: list
    elements: dict
    required: true
  runtime:
    description: The folder of the SDK's runtime. Needed when there are services.
    type: str
    default: ""
  devmem:
    description: The command with which to set performance mode at each boot. Without one, the mode is not set.
    type: list
    elements: str
    default: []
  replaced:
    description: What this run's deliveries return as C(replaces). By it check mode foresees a restart.
    type: list
    elements: str
    default: []
  start:
    description: V(false) leaves the services for the next boot, on a board whose ION memory waits for it.
    type: bool
    default: true
"""

EXAMPLES = """
- name: Run the planned services
  npuops.provision.rdk_services:
    services: "{{ ansible_facts.provision_plan.rdk_llm.services }}"
    runtime: "{{ ansible_facts.provision_plan.rdk_llm.runtime }}"
"""

RETURN = """
on_trial:
  description: Whether the services differ from those last proved. M(npuops.provision.service_trial) ends the trial.
  returned: success
  type: bool
"""

from pathlib import Path
from typing import Any

from ansible_collections.npuops.provision.plugins.module_utils.changes import Changes, run_module

from ..module_utils import rdk_server, rdk_unit, systemd
from ..module_utils.way_back import setups, trial


def converge(
    changes: Changes, services: list[dict[str, Any]], runtime: str, devmem: list[str], replaced: list[str], start: bool
) -> dict[str, Any]:
    if services and not changes.check_mode:
        rdk_server.wait_for_nodes()
    groups = rdk_server.node_groups()
    wanted = [rdk_server.Service(changes, each, runtime, groups, replaced) for each in services]
    on_trial = not changes.check_mode and trial.begin(
        "rdk_llm", [setups.of_rdk_llm(plan, service.unit_text, runtime) for plan, service in zip(services, wanted)]
    )
    for name in sorted(rdk_server.existing_services() - {each["name"] for each in services}):
        systemd.remove(changes, rdk_unit.unit_name(name))
    rdk_server.set_performance_mode(changes, devmem)
    if services:
        changes.write(rdk_unit.SHELL_FILE, rdk_unit.render_shell_file(runtime))
    for service in wanted:
        service.configure()
    if services and start:
        # All stop before any starts, which frees their ports and ION memory for any other.
        for service in wanted:
            service.stop_if_outdated()
        for service in wanted:
            service.start()
        rdk_server.delete_other_runtimes(changes, Path(runtime))
    return {"on_trial": on_trial}


def main() -> None:
    run_module(
        converge,
        services={"type": "list", "elements": "dict", "required": True},
        runtime={"type": "str", "default": ""},
        devmem={"type": "list", "elements": "str", "default": []},
        replaced={"type": "list", "elements": "str", "default": []},
        start={"type": "bool", "default": True},
    )


if __name__ == "__main__":
    main()
