#!/usr/bin/python
# SPDX-License-Identifier: GPL-3.0-or-later
from __future__ import annotations

DOCUMENTATION = """
module: _convert_step
short_description: The host's part of M(npuops.provision.convert_models)
author: The npuops.provision contributors
extends_documentation_fragment: npuops.provision.changes
description:
  - Internal. Use the role C(npuops.provision.convert).
options:
  step:
    description: What to do.
    type: str
    choices: [survey, environment, build, convert, quantize, sdk, compile, tidy]
    required: true
  folder:
    description: The work folder. By default, C(cache/convert) in O(data_dir).
    type: path
  data_dir:
    description: The host's data folder. By default, the one that the other roles choose.
    type: path
  tools:
    description: The source, the SDK, and the programs that the operator has named.
    type: dict
    required: true
  orders:
    description: The conversions to survey, to take the step for, or to spare when tidying.
    type: list
    elements: dict
    required: true
"""

EXAMPLES = """
"""

from pathlib import Path
from typing import Any

from ansible_collections.npuops.provision.plugins.module_utils.changes import Changes, run_module

from ..module_utils.command import SYSTEM_PATH
from ..module_utils.detached import Job
from ..module_utils.inspection.storage import choose_data_dir
from ..module_utils.workshop import Order, Tools, Workshop
from ..module_utils.workshop_survey import survey


def take_step(
    changes: Changes, step: str, folder: str | None, data_dir: str | None, tools: Tools, orders: list[Order]
) -> dict[str, Any]:
    workshop = Workshop(Path(folder or f"{data_dir or choose_data_dir()}/cache/convert"), tools)
    job = Job("convert", timeout=12 * 3600)
    if not changes.check_mode:
        job.join()
    if step == "survey":
        return {"survey": survey(workshop.folder, tools, orders, SYSTEM_PATH)}
    if step == "tidy":
        if changes.do(f"tidy {workshop.scratch}"):
            workshop.tidy([order["id"] for order in orders])
        return {}
    for order in orders:
        if changes.do(f"take the {step} step in {workshop.folder}"):
            workshop.take(step, order, job.run, job.log)
    return {}


def main() -> None:
    steps = ["survey", "environment", "build", "convert", "quantize", "sdk", "compile", "tidy"]
    run_module(
        take_step,
        step={"type": "str", "choices": steps, "required": True},
        folder={"type": "path"},
        data_dir={"type": "path"},
        tools={"type": "dict", "required": True},
        orders={"type": "list", "elements": "dict", "required": True},
    )


if __name__ == "__main__":
    main()
