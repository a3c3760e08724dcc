#!/usr/bin/python
# SPDX-License-Identifier: GPL-3.0-or-later
from __future__ import annotations

DOCUMENTATION = """
module: service_trial
short_description: Keep a change of services, or go back to what was last proved
author: The npuops.provision contributors
extends_documentation_fragment: npuops.provision.changes
description:
  - Ends the trial that M(npuops.provision.vllm_services), M(npuops.provision.llama_services) or
    M(npuops.provision.rdk_services) began. Until then, the settings that last passed a proof stay the way back.
  - Check mode begins no trial, so it has none to end.
options:
  engine:
    description: Whose services.
    type: str
    choices: [vllm, llama_cpp, rdk_llm]
    required: true
  step:
    description:
      - V(keep) makes the applied settings the way back, and frees the earlier ones.
      - V(go_back) restores and proves the services that have not O(passed), and any whose cards or port they took.
      - V(prove_groups) proves the services that span hosts, once V(go_back) has run on all of their members.
    type: str
    choices: [keep, go_back, prove_groups]
    required: true
  passed:
    description: For V(go_back), the labels of the services that passed their proof.
    type: list
    elements: str
    default: []
  recalled:
    description: For V(go_back), the labels of the services that go back to an earlier group of hosts.
    type: list
    elements: str
    default: []
  awaited:
    description: For V(keep), the planned services of later engines. One that they replace stays their way back.
    type: list
    elements: dict
    default: []
  zone:
    description: For V(go_back), the zone of the firewall's rules. By default, firewalld's default zone.
    type: str
"""

EXAMPLES = """
- name: Go back, but for the service that passed
  npuops.provision.service_trial:
    engine: vllm
    step: go_back
    passed: [vllm/qwen]
"""

RETURN = """
report:
  description: What runs now, in a line for each service.
  returned: for V(go_back) and V(prove_groups)
  type: str
"""

from typing import Any

from ansible_collections.npuops.provision.plugins.module_utils.changes import Changes, run_module

from ..module_utils.way_back import trial


def end_trial(
    changes: Changes,
    engine: str,
    step: str,
    passed: list[str],
    recalled: list[str],
    awaited: list[dict[str, Any]],
    zone: str | None,
) -> dict[str, Any]:
    if step == "keep":
        if not changes.check_mode:
            trial.keep(changes, engine, awaited)
        return {}
    if step == "prove_groups":
        return {"report": "".join(f"\n- {line}" for line in ([] if changes.check_mode else trial.prove_groups()))}
    lines = [] if changes.check_mode else trial.go_back(changes, engine, passed, zone, recalled)
    heading = "The failure above ends the run." + " What runs now:" * bool(lines)
    return {"report": "\n".join([heading, *(f"- {line}" for line in lines)])}


def main() -> None:
    run_module(
        end_trial,
        engine={"type": "str", "choices": ["vllm", "llama_cpp", "rdk_llm"], "required": True},
        step={"type": "str", "choices": ["keep", "go_back", "prove_groups"], "required": True},
        passed={"type": "list", "elements": "str", "default": []},
        recalled={"type": "list", "elements": "str", "default": []},
        awaited={"type": "list", "elements": "dict", "default": []},
        zone={"type": "str"},
    )


if __name__ == "__main__":
    main()
