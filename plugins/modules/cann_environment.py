#!/usr/bin/python
# SPDX-License-Identifier: GPL-3.0-or-later
from __future__ import annotations

DOCUMENTATION = """
module: cann_environment
short_description: Give shells and systemd units CANN's environment
author: The npuops.provision contributors
extends_documentation_fragment: npuops.provision.changes
description:
  - Sources the vendor's C(set_env.sh) scripts in a clean shell, and writes what they set to C(/etc/npuops/cann.env),
    for a unit's C(EnvironmentFile=), and to C(/etc/profile.d/npuops-cann.sh).
  - One marked line at the top of C(/etc/bashrc) or C(/etc/bash.bashrc) brings it to commands that come over SSH.
options: {}
"""

EXAMPLES = """
- name: Write CANN's environment
  npuops.provision.cann_environment:
"""

from ansible_collections.npuops.provision.plugins.module_utils.changes import Changes, run_module

from ..module_utils import cann, cann_environment
from ..module_utils.detached import Job
from ..module_utils.errors import ProvisionError
from ..module_utils.files import read_text


def converge(changes: Changes) -> None:
    Job(cann.JOB, timeout=3600).join()
    tree = cann.Tree.find()
    if tree.toolkit:
        variables = cann_environment.read(tree)
        changes.write(cann.ENVIRONMENT_FILE, cann_environment.for_systemd(variables), 0o644)
        changes.write(cann_environment.PROFILE, cann_environment.for_shells(variables), 0o644)
    elif changes.do(f"write {cann.ENVIRONMENT_FILE} and {cann_environment.PROFILE}"):
        # Check mode goes on, since an earlier task would have installed the toolkit.
        raise ProvisionError(f"There is no CANN toolkit in {tree.root}.", "Install it first, as the cann role does.")
    for path in cann_environment.BASHRC_FILES:
        if (text := read_text(path)) is not None:
            changes.write(path, cann_environment.hooked(text))


def main() -> None:
    run_module(converge)


if __name__ == "__main__":
    main()
