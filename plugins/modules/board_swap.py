#!/usr/bin/python
# SPDX-License-Identifier: GPL-3.0-or-later
from __future__ import annotations

DOCUMENTATION = """
module: board_swap
short_description: Keep one swap file, or none
author: The npuops.provision contributors
extends_documentation_fragment: npuops.provision.changes
description:
  - Makes the file, swaps to it now and at each boot, and removes the one that it made before at another path.
  - It never overwrites a file that it did not make, and never takes back more swap than the memory has room for.
options:
  path:
    description: The file's absolute path, of letters, digits and the signs C(. _ + -).
    type: str
    required: true
  size:
    description: Its size in bytes. V(0) removes it.
    type: int
    required: true
"""

EXAMPLES = """
- name: Swap to a file of 8 GiB
  npuops.provision.board_swap:
    path: /swapfile
    size: "{{ '8G' | human_to_bytes }}"
"""

from ansible_collections.npuops.provision.plugins.module_utils.changes import Changes, run_module

from ..module_utils import swap
from ..module_utils.errors import ProvisionError


def converge(changes: Changes, path: str, size: int) -> None:
    if size and not swap.PLAIN_PATH.fullmatch(path):
        raise ProvisionError(f"The swap file cannot be {path!r}.", "Give an absolute path without unusual signs.")
    swap.converge(changes, path, size)


def main() -> None:
    run_module(converge, path={"type": "str", "required": True}, size={"type": "int", "required": True})


if __name__ == "__main__":
    main()
