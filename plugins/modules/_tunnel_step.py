#!/usr/bin/python
# SPDX-License-Identifier: GPL-3.0-or-later
from __future__ import annotations

DOCUMENTATION = """
module: _tunnel_step
short_description: The host's part of M(npuops.provision.tunnel)
author: The npuops.provision contributors
extends_documentation_fragment: npuops.provision.changes
description:
  - Internal. Use M(npuops.provision.tunnel).
options:
  step:
    description: What to do.
    type: str
    choices: [converge, watch, confirm, conclude]
    required: true
  tunnel:
    description: The tunnel, as M(npuops.provision.preflight) plans it.
    type: dict
  secret:
    description: Its token, or its credentials as JSON.
    type: str
"""

EXAMPLES = """
"""

from typing import Any

from ansible_collections.npuops.provision.plugins.module_utils.changes import Changes, run_module

from ..module_utils import tunnel_change, tunnel_job


def take_step(changes: Changes, step: str, tunnel: dict[str, Any], secret: str) -> dict[str, Any]:
    if step == "converge":
        if tunnel_change.JOB.is_running:
            return {"earlier_switch": True}
        if tunnel_change.converge(changes, tunnel, secret):
            return {"switching": True}
        return tunnel_change.state()
    if step == "conclude":
        return {**tunnel_change.conclusion(tunnel), **tunnel_change.state()}
    if step == "confirm":
        tunnel_job.CONFIRMED.touch()
    return tunnel_change.progress()


def main() -> None:
    run_module(
        take_step,
        step={"type": "str", "choices": ["converge", "watch", "confirm", "conclude"], "required": True},
        tunnel={"type": "dict"},
        secret={"type": "str", "no_log": True},
    )


if __name__ == "__main__":
    main()
