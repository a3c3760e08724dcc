#!/usr/bin/python
# SPDX-License-Identifier: GPL-3.0-or-later
from __future__ import annotations

DOCUMENTATION = """
module: _lock_step
short_description: The host's side of the run lock
author: The npuops.provision contributors
extends_documentation_fragment: npuops.provision.changes
description:
  - Internal to M(npuops.provision.preflight). The lock is no change to the host, and check mode does not take it.
options:
  step:
    description: V(watch) waits for a sign of the holder's life. V(take) takes the lock.
    type: str
    choices: [watch, take]
    required: true
  holder:
    description: Who takes it.
    type: dict
  owner:
    description: The ID of the user who logs in.
    type: int
  seen:
    description: The lock as it was before the host was inspected.
    type: dict
"""

EXAMPLES = """
- name: Take the lock, as every role does
  npuops.provision.preflight:
"""

from typing import Any

from ansible_collections.npuops.provision.plugins.module_utils.changes import Changes, run_module

from ..module_utils import run_lock


def act(changes: Changes, step: str, holder: dict[str, Any], owner: int, seen: run_lock.LockState) -> dict[str, Any]:
    if step == "take":
        return {"taken": not changes.check_mode and run_lock.take(holder, owner, seen)}
    state, is_alive = run_lock.watch()
    return {"lock": state, "is_alive": is_alive}


def main() -> None:
    run_module(
        act,
        step={"type": "str", "choices": ["watch", "take"], "required": True},
        holder={"type": "dict"},
        owner={"type": "int"},
        seen={"type": "dict"},
    )


if __name__ == "__main__":
    main()
