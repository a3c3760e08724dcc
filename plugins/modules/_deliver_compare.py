#!/usr/bin/python
# SPDX-License-Identifier: GPL-3.0-or-later
from __future__ import annotations

DOCUMENTATION = """
module: _deliver_compare
short_description: What a host already has of a delivery
author: The npuops.provision contributors
extends_documentation_fragment: [npuops.provision.changes, npuops.provision.delivery]
description:
  - Internal. Use M(npuops.provision.deliver). This is all that a rerun needs, so it is kept small.
options:
  executable:
    description: Make the files executable.
    type: bool
    default: false
"""

EXAMPLES = """
"""

import os
from pathlib import Path
from typing import Any

from ansible_collections.npuops.provision.plugins.module_utils.changes import Changes, run_module

from ..module_utils.delivery import Delivery, host_stamps


def compare(changes: Changes, dest: str, sizes: dict[str, int], deep: bool, executable: bool) -> dict[str, Any]:
    delivery = Delivery(Path(dest), sizes, host_stamps(deep=deep, read_only=changes.check_mode))
    for path in (Path(dest, name) for name in sizes if executable):
        if path.is_file() and not os.access(path, os.X_OK) and changes.do(f"make {path} executable"):
            path.chmod(0o755)
    delivery.delete_unused(changes.do)
    return {"held": delivery.held(), "has_leftovers": delivery.staging.exists()}


def main() -> None:
    run_module(
        compare,
        dest={"type": "path", "required": True},
        sizes={"type": "dict", "required": True},
        deep={"type": "bool", "default": False},
        executable={"type": "bool", "default": False},
    )


if __name__ == "__main__":
    main()
