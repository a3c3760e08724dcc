#!/usr/bin/python
# SPDX-License-Identifier: GPL-3.0-or-later
from __future__ import annotations

DOCUMENTATION = """
module: om_model
short_description: Convert an ONNX model to an .om file with atc
author: The npuops.provision contributors
extends_documentation_fragment: npuops.provision.changes
description:
  - Does nothing while the file is the one that the same input, options, chip and CANN made.
  - C(atc) has no network and a memory limit, and goes on when the connection drops. A later run takes it up.
  - The file is replaced only by a finished one.
options:
  conversion:
    description: The conversion, as M(npuops.provision.preflight) plans it. Its input must have been delivered.
    type: dict
    required: true
"""

EXAMPLES = """
- name: Convert the first model
  npuops.provision.om_model:
    conversion: "{{ ansible_facts.provision_plan.om_models.conversions[0] }}"
"""

from pathlib import Path
from typing import Any

from ansible_collections.npuops.provision.plugins.module_utils.changes import Changes, run_module

from ..module_utils import atc, om_files


def converge(changes: Changes, conversion: dict[str, Any]) -> None:
    record = om_files.made(Path(conversion["output"]))
    if record and record["key"] == conversion["key"]:
        return
    if changes.do(f"make {conversion['output']} with atc {' '.join(conversion['arguments'])}"):
        atc.Conversion(conversion).run()


def main() -> None:
    run_module(converge, conversion={"type": "dict", "required": True})


if __name__ == "__main__":
    main()
