#!/usr/bin/python
# SPDX-License-Identifier: GPL-3.0-or-later
from __future__ import annotations

DOCUMENTATION = """
module: docker_daemon
short_description: Configure and run the Docker daemon
author: The npuops.provision contributors
extends_documentation_fragment: npuops.provision.changes
description:
  - Merges settings into C(/etc/docker/daemon.json), adds log rotation where none is chosen, and has Docker run now
    and at boot.
  - If Docker does not start with the new settings, the old ones are put back.
options:
  unit:
    description: The text of C(docker.service). Leave it out for a Docker that has a unit of its own.
    type: str
  options:
    description: Settings to merge. A null removes its key.
    type: dict
    default: {}
  data_root:
    description: Where Docker keeps its data. By default it stays where it is.
    type: str
  copy_data_from:
    description: The present data-root, to be copied to O(data_root) while Docker is stopped. It is not deleted.
    type: str
  ascend_runtime:
    description: The Ascend Docker Runtime to install first, with its C(version) and the C(dest) of its package on the
      host. This accepts the vendor's EULA.
    type: dict
  allow_restart:
    description: Restart Docker even when that stops containers which are not this collection's.
    type: bool
    default: false
"""

EXAMPLES = """
- name: Use a registry mirror
  npuops.provision.docker_daemon:
    options:
      registry-mirrors: [https://mirror.example.com]
"""

from typing import Any

from ansible_collections.npuops.provision.plugins.module_utils.changes import Changes, run_module

from ..module_utils import docker_root, ledger
from ..module_utils.docker_daemon import Daemon


def converge(
    changes: Changes,
    unit: str | None,
    options: dict[str, Any],
    data_root: str | None,
    copy_data_from: str | None,
    ascend_runtime: dict[str, str] | None,
    allow_restart: bool,
) -> None:
    daemon = Daemon(changes)
    daemon.install_unit(unit)
    # A root that had data, or that is filled with a copy of some, may hold other people's.
    if unit and data_root and not (changes.check_mode or copy_data_from or docker_root.is_in_use(data_root)):
        ledger.claim_docker_root(data_root)
    with daemon.restored_on_failure():
        if data_root and copy_data_from:
            daemon.copy_data(copy_data_from, data_root)
        if ascend_runtime:
            daemon.add_ascend_runtime(ascend_runtime["dest"], ascend_runtime["version"])
        daemon.configure(options, data_root)
        daemon.run(allow_restart)


def main() -> None:
    run_module(
        converge,
        unit={"type": "str"},
        options={"type": "dict", "default": {}},
        data_root={"type": "str"},
        copy_data_from={"type": "str"},
        ascend_runtime={"type": "dict"},
        allow_restart={"type": "bool", "default": False},
    )


if __name__ == "__main__":
    main()
