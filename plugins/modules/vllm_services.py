#!/usr/bin/python
# SPDX-License-Identifier: GPL-3.0-or-later
from __future__ import annotations

DOCUMENTATION = """
module: vllm_services
short_description: Run exactly these vLLM services
author: The npuops.provision contributors
extends_documentation_fragment: npuops.provision.changes
description:
  - Keeps one Compose project for each service under C(/etc/npuops/vllm), started at boot by C(npuops-vllm@NAME).
  - Stops and removes the services of this collection that are not listed. Other containers are never touched.
  - A container is replaced only when its settings, its image or its model's files have changed.
options:
  services:
    description: The services, as M(npuops.provision.preflight) plans them.
    type: list
    elements: dict
    required: true
  groups:
    description:
      - What the members of each service that spans hosts share, from M(npuops.provision.cluster_check).
      - With it, the firewall is set here, before any member starts. A member's unit runs a warden, which starts
        the container once the whole group is ready.
    type: dict
  zone:
    description: With O(groups), the zone of the firewall's rules. By default, firewalld's default zone.
    type: str
  api_keys:
    description: Each service's API key, by its name. An empty key means none.
    type: dict
    default: {}
  unit:
    description: The text of the template unit.
    type: str
    required: true
  evict:
    description: The units of another engine whose cards or ports these services take. They are stopped and disabled.
    type: list
    elements: str
    default: []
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
  npuops.provision.vllm_services:
    services: "{{ ansible_facts.provision_plan.vllm.services }}"
    unit: "{{ lookup('ansible.builtin.template', 'npuops-vllm@.service.j2') }}"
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

from ..module_utils import docker, firewall, systemd
from ..module_utils.delivery import host_stamps
from ..module_utils.folder_swap import delete_unused
from ..module_utils.group.seat import Seat
from ..module_utils.vllm_project import UNIT_TEMPLATE, Project, env_file, existing_services
from ..module_utils.way_back import setups, trial


def converge(
    changes: Changes,
    services: list[dict[str, Any]],
    groups: dict[str, Any] | None,
    zone: str | None,
    api_keys: dict[str, str],
    unit: str,
    evict: list[str],
    replaced: list[str],
    start: bool,
) -> dict[str, Any]:
    projects = {service["name"]: Project(changes, service["name"]) for service in services}
    seats = {each["name"]: _seat(each, groups) for each in services if groups and "seat" in each}
    keys = {name: "" if name in seats and not seats[name].is_head else api_keys.get(name, "") for name in projects}
    envs = {each["name"]: env_file(keys[each["name"]], Path(each["model_dir"])) for each in services}
    wanted = [
        setups.of_vllm(each, envs[name], keys[name], docker.image_id(each["image"]), seats.get(name))
        for name, each in zip(projects, services)
    ]
    if groups and not changes.check_mode:
        trial.catch_up(changes, [stamp for group in groups.values() for stamp in group["proved"]])
    on_trial = not changes.check_mode and trial.begin("vllm", wanted)
    existing = existing_services()
    beside_mounts = {path.resolve().parent for name in existing for path in Project(changes, name).mounted()}
    for other in evict:
        if (systemd.is_busy(other) or systemd.show(other).get("UnitFileState") == "enabled") and changes.do(
            f"stop and disable {other}"
        ):
            systemd.retire(other)
    for name in sorted(existing - set(projects)):
        Project(changes, name).remove()
    if services:
        changes.write(UNIT_TEMPLATE, unit, 0o644)
    for service in services:
        project = projects[service["name"]]
        changes.make_folder(Path(service["cache_dir"]))
        project.release_all_but(service["cards"], service["port"])
        project.release_replaced(Path(service["model_dir"]))
        project.foresee(Path(service["model_dir"]), replaced)
        seat = seats.get(service["name"])
        project.configure(service["compose"], envs[service["name"]], seat.text() if seat else None)
    if groups is not None:
        firewall.open_exactly(changes, "vllm", [rule for setup in wanted for rule in setup.rules], zone)
    if start:
        for project in projects.values():
            project.start()
    for folder in sorted(beside_mounts):
        delete_unused(folder, host_stamps(deep=False, read_only=changes.check_mode), changes.do)
    return {"on_trial": on_trial}


def _seat(service: dict[str, Any], groups: dict[str, Any]) -> Seat:
    group = groups[service["seat"]["group"]]
    return Seat(
        service=service["name"],
        model=service["served_name"],
        **{key: service["seat"][key] for key in ("rank", "devices")},
        **{key: group[key] for key in ("members", "addresses", "stamp", "warden_port")},
        **{key: service[key] for key in ("container", "address", "port", "start_timeout", "reply_timeout")},
    )


def main() -> None:
    run_module(
        converge,
        services={"type": "list", "elements": "dict", "required": True},
        groups={"type": "dict"},
        zone={"type": "str"},
        api_keys={"type": "dict", "default": {}, "no_log": True},
        unit={"type": "str", "required": True},
        evict={"type": "list", "elements": "str", "default": []},
        replaced={"type": "list", "elements": "str", "default": []},
        start={"type": "bool", "default": True},
    )


if __name__ == "__main__":
    main()
