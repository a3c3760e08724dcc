#!/usr/bin/python
# SPDX-License-Identifier: GPL-3.0-or-later
from __future__ import annotations

DOCUMENTATION = """
module: llama_services
short_description: Run exactly these llama.cpp services
author: The npuops.provision contributors
extends_documentation_fragment: npuops.provision.changes
description:
  - Keeps one unit for each service, C(npuops-llama-NAME), and removes those that are not listed.
  - A server is restarted only when its build, its settings, its key or its model has changed.
options:
  services:
    description: The services, as M(npuops.provision.preflight) plans them.
    type: list
    elements: dict
    required: true
  build:
    description: The key of the build that they run.
    type: str
    default: ""
  api_keys:
    description: Each service's API key, by its name. An empty key means none.
    type: dict
    default: {}
  memory_percent:
    description: The share of the host's memory that all the services together may use.
    type: int
    default: 90
  replaced:
    description: What this run's deliveries return as C(replaces). By it check mode foresees a restart.
    type: list
    elements: str
    default: []
  start:
    description: V(false) only writes the files, for a host whose driver waits for a reboot.
    type: bool
    default: true
"""

EXAMPLES = """
- name: Run the planned services
  npuops.provision.llama_services:
    services: "{{ ansible_facts.provision_plan.llama_cpp.services }}"
    build: "{{ ansible_facts.provision_plan.llama_cpp.build.key }}"
"""

RETURN = """
on_trial:
  description: Whether the services differ from those last proved. M(npuops.provision.service_trial) ends the trial.
  returned: success
  type: bool
"""

from typing import Any

from ansible_collections.npuops.provision.plugins.module_utils.changes import Changes, run_module

from ..module_utils import llama_server, llama_unit, systemd
from ..module_utils.way_back import setups, trial


def converge(
    changes: Changes,
    services: list[dict[str, Any]],
    build: str,
    api_keys: dict[str, str],
    memory_percent: int,
    replaced: list[str],
    start: bool,
) -> dict[str, Any]:
    wanted = {
        each["name"]: llama_server.Service(changes, each, build, api_keys.get(each["name"], "")) for each in services
    }
    if not changes.check_mode:
        trial.recall()  # While the keys are still those of the running servers.
    for service in wanted.values():
        service.write_key()
    on_trial = not changes.check_mode and trial.begin(
        "llama_cpp", [setups.of_llama_cpp(each, wanted[each["name"]].unit_text) for each in services]
    )
    for name in sorted(llama_server.existing_services() - set(wanted)):
        llama_server.remove(changes, name)
    if wanted:
        changes.write(systemd.UNIT_FOLDER / llama_unit.SLICE, llama_unit.render_slice(memory_percent))
        systemd.reload_if_stale(changes, llama_unit.SLICE)
    for service in wanted.values():
        service.configure(replaced)
    if start:
        for service in wanted.values():
            service.start()
    return {"on_trial": on_trial}


def main() -> None:
    run_module(
        converge,
        services={"type": "list", "elements": "dict", "required": True},
        build={"type": "str", "default": ""},
        api_keys={"type": "dict", "default": {}, "no_log": True},
        memory_percent={"type": "int", "default": 90},
        replaced={"type": "list", "elements": "str", "default": []},
        start={"type": "bool", "default": True},
    )


if __name__ == "__main__":
    main()
