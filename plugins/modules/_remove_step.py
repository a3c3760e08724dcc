#!/usr/bin/python
# SPDX-License-Identifier: GPL-3.0-or-later
from __future__ import annotations

DOCUMENTATION = """
module: _remove_step
short_description: The host's side of a removal
author: The npuops.provision contributors
extends_documentation_fragment: [npuops.provision.changes, npuops.provision.removal]
description:
  - Internal. Use M(npuops.provision.remove).
options:
  step:
    description: V(remove) surveys the host again, and acts only if nothing stands in the way.
    type: str
    choices: [survey, remove]
    required: true
"""

EXAMPLES = """
- name: List what would go
  npuops.provision.remove:
    components: [all]
  check_mode: true
"""

import os
from typing import Any

from ansible_collections.npuops.provision.plugins.module_utils.changes import Changes, run_module

from ..module_utils import removal
from ..module_utils.errors import ProvisionError
from ..module_utils.inspection.storage import choose_data_dir
from ..module_utils.removal.survey import Request
from ..module_utils.run_lock import read_lock


def take_step(
    changes: Changes, step: str, components: list[str], allow_lockout: bool, data_dir: str | None, spared: list[str]
) -> dict[str, Any]:
    if os.geteuid():
        raise ProvisionError("Only root can see what there is to remove.", "Run the play with become: true.")
    lock = read_lock()
    request = Request(components, data_dir or choose_data_dir(), spared)
    is_real = step == "remove" and not changes.check_mode
    if is_real:
        removal.await_jobs(request)
    surveys, unnamed = list(removal.surveys(request)), removal.left_by_name(request)
    parts = [survey.report() for survey in surveys]
    if is_real and not any(part["needed_by"] or (part["cuts_login"] and not allow_lockout) for part in parts):
        for survey in surveys:
            removal.carry_out(changes, survey)
    return {"lock": lock, "parts": parts, "unnamed": unnamed}


def main() -> None:
    run_module(
        take_step,
        step={"type": "str", "choices": ["survey", "remove"], "required": True},
        components={"type": "list", "elements": "str", "required": True},
        allow_lockout={"type": "bool", "default": False},
        data_dir={"type": "str"},
        spared={"type": "list", "elements": "str", "default": []},
    )


if __name__ == "__main__":
    main()
