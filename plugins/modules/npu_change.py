#!/usr/bin/python
# SPDX-License-Identifier: GPL-3.0-or-later
from __future__ import annotations

DOCUMENTATION = """
module: npu_change
short_description: Take a host out of service for a change of driver or firmware, and back into it
author: The npuops.provision contributors
extends_documentation_fragment: npuops.provision.changes
description:
  - Keeps a record of the previous driver and of the services that answered, until the change has been proved.
  - Only this collection's services are stopped. None is disabled, so a boot brings them back.
options:
  state:
    description:
      - V(begun) writes the record unless there is one, and stops the services that use the cards.
      - V(going_back) does the same, unless other people's containers or processes hold the cards. It then stops
        nothing, and fails if the driver of O(restores) would have to be installed.
      - V(resumed) only starts them, for a service whose other hosts must start too before it can answer.
      - V(proved) starts them, has those on record answer a completion, and only then deletes the record. It does
        nothing while the driver waits for a reboot.
      - V(given_up) does the same but deletes the record first, so that a later run can mend a service that fails.
    type: str
    choices: [begun, going_back, resumed, proved, given_up]
    required: true
  serving:
    description: For V(begun), units that served until another of their hosts was stopped for the same change.
    type: list
    elements: str
    default: []
  restores:
    description: For V(going_back), the version of the driver that is to be put back, if any.
    type: str
  resume_after:
    description: Seconds with no installer running after which the host starts the stopped services by itself.
    type: int
    default: 600
  timeout:
    description: Seconds to wait for each service to become healthy.
    type: int
    default: 3600
"""

EXAMPLES = """
- name: Stop the services
  npuops.provision.npu_change:
    state: begun
"""

RETURN = """
replies:
  description: What each service generated, by its unit.
  returned: success
  type: dict
reboot_required:
  description: Whether a driver or firmware on this host waits for a reboot.
  returned: success
  type: bool
held_by:
  description: Other people's containers and processes that V(going_back) found on the cards.
  returned: success
  type: list
  elements: str
"""

from typing import Any

from ansible_collections.npuops.provision.plugins.module_utils.changes import Changes, run_module

from ..module_utils import card_holders, hdk, hdk_change, hdk_flaws, own_services, pause, pending
from ..module_utils.detached import Job
from ..module_utils.errors import ProvisionError


def converge(
    changes: Changes, state: str, serving: list[str], resume_after: int, timeout: int, restores: str | None = None
) -> dict[str, Any]:
    job = Job(hdk.JOB, timeout)
    job.join()
    replies = {}
    held_by = card_holders.others_now() if state == "going_back" else []
    if held_by:
        _require_no_install(restores, held_by)
    elif state in ("begun", "going_back"):
        _begin(changes, job, serving, resume_after)
    elif not pending.reboot_for("driver").owed:
        if (units := pause.paused()) and changes.do(f"resume {', '.join(units)}"):
            pause.end()
        replies = {} if state == "resumed" else _finish(changes, timeout, give_up=state == "given_up")
    return {"replies": replies, "reboot_required": bool(pending.reboot_reasons()), "held_by": held_by}


def _require_no_install(driver: str | None, held_by: list[str]) -> None:
    if driver and not hdk_flaws.is_whole("driver", driver):
        raise ProvisionError(
            f"Driver {driver} cannot be put back while these hold the cards: {', '.join(held_by)}.",
            "Stop them, which this collection never does, and run again.",
        )


def _begin(changes: Changes, job: Job, serving: list[str], resume_after: int) -> None:
    services = own_services.find()
    if hdk_change.read() is None and changes.do(f"record the previous driver in {hdk_change.RECORD}"):
        hdk_change.write(
            {
                "previous": hdk.installed_version("driver"),
                "was_rpm": hdk.installed_rpm("driver") is not None,
                "serving": [each.unit for each in services if each.unit in serving or each.is_healthy()],
            }
        )
    on_cards = [each for each in services if not each.off_cards]
    if on_cards and changes.do(f"pause {', '.join(each.unit for each in on_cards)}"):
        pause.begin(on_cards, job.unit, resume_after)


def _finish(changes: Changes, timeout: int, *, give_up: bool) -> dict[str, str]:
    change = hdk_change.read()
    has_driver = hdk.installed_version("driver") is not None  # If not, the next run needs the record.
    if change is None or not has_driver or not changes.do(f"prove the services, and delete {hdk_change.RECORD}"):
        return {}
    if give_up:
        hdk_change.close()
    replies = {each.unit: each.prove(timeout) for each in own_services.find() if each.unit in change["serving"]}
    hdk_change.close()
    return replies


def main() -> None:
    run_module(
        converge,
        state={"type": "str", "choices": ["begun", "going_back", "resumed", "proved", "given_up"], "required": True},
        serving={"type": "list", "elements": "str", "default": []},
        restores={"type": "str"},
        resume_after={"type": "int", "default": 600},
        timeout={"type": "int", "default": 3600},
    )


if __name__ == "__main__":
    main()
