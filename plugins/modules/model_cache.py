#!/usr/bin/python
# SPDX-License-Identifier: GPL-3.0-or-later
from __future__ import annotations

DOCUMENTATION = """
module: model_cache
short_description: Make the model hubs' cache, and tell login shells where it is
author: The npuops.provision contributors
extends_documentation_fragment: npuops.provision.changes
description:
  - Creates the folder and writes C(/etc/profile.d/npuops-models.sh), in one call instead of the three that
    M(ansible.builtin.file) and M(ansible.builtin.template) take. An existing folder keeps its owner and mode.
options:
  path:
    description: The cache folder.
    type: path
    required: true
"""

EXAMPLES = """
- name: Keep the hubs' downloads on /data
  npuops.provision.model_cache:
    path: /data/cache
"""

from ansible_collections.npuops.provision.plugins.module_utils.changes import run_module

from ..module_utils.model_cache import converge


def main() -> None:
    run_module(converge, path={"type": "path", "required": True})


if __name__ == "__main__":
    main()
