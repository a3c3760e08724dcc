# SPDX-License-Identifier: GPL-3.0-or-later
"""The options that `remove` hands on to its step on the host."""

from __future__ import annotations


class ModuleDocFragment:
    DOCUMENTATION = """
options:
  components:
    description: What to remove, as in the C(remove_components) of the role C(remove).
    type: list
    elements: str
    required: true
  allow_lockout:
    description: Remove the tunnel even if the run came in by it.
    type: bool
    default: false
  data_dir:
    description: A data folder to look in, beside those in the ledger of the host.
    type: str
  spared:
    description: Paths on the host that stay, whoever brought them.
    type: list
    elements: str
    default: []
"""
