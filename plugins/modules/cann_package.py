#!/usr/bin/python
# SPDX-License-Identifier: GPL-3.0-or-later
from __future__ import annotations

DOCUMENTATION = """
module: cann_package
short_description: Install CANN's toolkit, operators or NNAL
author: The npuops.provision contributors
extends_documentation_fragment: npuops.provision.changes
description:
  - Runs the vendor's C(.run) installer unless that version is installed, and then checks that it is.
  - Running it accepts the vendor's licence. The toolkit must come first.
  - The installer goes on when the connection drops, and a later run waits for it.
options:
  component:
    description: What the package holds. V(ops) also stands for the C(kernels) packages of CANN 8.3 and older.
    type: str
    choices: [toolkit, ops, nnal]
    required: true
  path:
    description: The package, on the host.
    type: path
    required: true
  version:
    description: The package's version.
    type: str
    required: true
  chip:
    description: The family that operators are for, such as V(910b). Those of another do not count as installed.
    type: str
  timeout:
    description: Seconds to wait for the installer, which is never killed.
    type: int
    default: 3600
"""

EXAMPLES = """
- name: Install the operators
  npuops.provision.cann_package:
    component: ops
    path: /home/npuops/downloads/Ascend-cann-910b-ops_8.5.0_linux-aarch64.run
    version: 8.5.0
    chip: 910b
"""

from ansible_collections.npuops.provision.plugins.module_utils.changes import Changes, run_module

from ..module_utils import cann, cann_installer, ledger
from ..module_utils.detached import Job


def converge(changes: Changes, component: str, path: str, version: str, chip: str | None, timeout: int) -> None:
    job = Job(cann.JOB, timeout)
    job.join()
    tree = cann.Tree.find()
    if cann_installer.is_installed(tree, component, version, chip):
        return
    if changes.do(f"install CANN's {cann_installer.TITLES[component]} {version} from {path}"):
        ledger.claim_package(component, tree.version(component), version)
        cann_installer.install(job, tree, component, path, version, chip)


def main() -> None:
    run_module(
        converge,
        component={"type": "str", "choices": ["toolkit", "ops", "nnal"], "required": True},
        path={"type": "path", "required": True},
        version={"type": "str", "required": True},
        chip={"type": "str"},
        timeout={"type": "int", "default": 3600},
    )


if __name__ == "__main__":
    main()
