# SPDX-License-Identifier: GPL-3.0-or-later
"""Has Ansible pack the modules that a run will need, while the controller would only wait for the inspection.

Ansible packs each module at its first use in a run, and keeps it for the other tasks and hosts. That is a fifth of a
rerun's time. Nothing depends on this: a module that is not packed yet is packed by its task.
"""

from __future__ import annotations

import os
from collections.abc import Collection, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

from ansible import constants
from ansible.plugins.action import ActionBase

# What every run on a host that serves with vLLM calls, in the order of use.
_MODULES = {
    "preflight": ["_lock_step"],
    "docker_engine": ["docker_daemon"],
    "models": ["_deliver_compare"],
    "vllm": ["vllm_services", "endpoint_proof"],
}


def pack_ahead(action: ActionBase, task_vars: Mapping[str, Any], roles: Collection[str]) -> None:
    """Once in a run, in a process of its own."""
    try:
        Path(constants.DEFAULT_LOCAL_TMP, "packing-ahead").touch(exist_ok=False)
        if os.fork():
            return
    except OSError:
        return
    try:
        # The package is the same for any Python. Naming one keeps this process from looking for it on the host.
        variables = {**task_vars, "ansible_python_interpreter": "/usr/bin/python3"}
        for name in (name for role in roles for name in _MODULES.get(role, [])):
            with suppress(Exception):  # Its task will meet the same error, and report it.
                action._configure_module(f"npuops.provision.{name}", {}, variables)
    finally:
        os._exit(0)
