# SPDX-License-Identifier: GPL-3.0-or-later
"""The options that both of a delivery's modules on the host take."""

from __future__ import annotations


class ModuleDocFragment:
    DOCUMENTATION = """
options:
  dest:
    description: The path of the file or folder.
    type: path
    required: true
  sizes:
    description: Each file's size, by its path in O(dest), or by C(.) when O(dest) is the file.
    type: dict
    required: true
  deep:
    description: Read every file, whatever is remembered of it.
    type: bool
    default: false
"""
