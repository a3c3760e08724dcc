#!/usr/bin/python
# SPDX-License-Identifier: GPL-3.0-or-later
from __future__ import annotations

DOCUMENTATION = """
module: disc_repo
short_description: Mount an installation disc as a dnf repository
author: The npuops.provision contributors
extends_documentation_fragment: npuops.provision.changes
description:
  - Writes a mount unit and a repository file, and mounts the disc on C(/media/npuops). No other repository is touched.
options:
  path:
    description: The drive or ISO file.
    type: str
    required: true
  signed_by:
    description: The name of the file on the disc that has its packages' public key.
    type: str
    required: true
"""

EXAMPLES = """
- name: Offer the disc to dnf
  npuops.provision.disc_repo:
    path: /dev/sr0
    signed_by: RPM-GPG-KEY-openEuler
"""

from ansible_collections.npuops.provision.plugins.module_utils.changes import run_module

from ..module_utils.disc_repo import converge


def main() -> None:
    run_module(converge, path={"type": "str", "required": True}, signed_by={"type": "str", "required": True})


if __name__ == "__main__":
    main()
