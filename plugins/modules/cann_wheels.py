#!/usr/bin/python
# SPDX-License-Identifier: GPL-3.0-or-later
from __future__ import annotations

DOCUMENTATION = """
module: cann_wheels
short_description: Install the Python packages that CANN needs
author: The npuops.provision contributors
extends_documentation_fragment: npuops.provision.changes
description:
  - Installs wheels into the system's Python with pip, without the network, and then checks that it has them.
  - A package that is there, in any version, is left alone. pip goes on when the connection drops.
options:
  paths:
    description: The wheels on the host, with those that they depend on.
    type: list
    elements: path
    required: true
"""

EXAMPLES = """
- name: Install a package
  npuops.provision.cann_wheels:
    paths: [/home/npuops/downloads/wheels/decorator-5.2.1-py3-none-any.whl]
"""

from ansible_collections.npuops.provision.plugins.module_utils.changes import Changes, run_module

from ..module_utils import cann
from ..module_utils.cann_python import install_command, not_installed, package_name
from ..module_utils.command import tail
from ..module_utils.detached import Job
from ..module_utils.errors import ProvisionError


def converge(changes: Changes, paths: list[str]) -> None:
    job = Job(cann.JOB, timeout=3600)
    job.join()
    missing = not_installed(paths)
    if not missing or not changes.do(f"install the Python packages {', '.join(map(package_name, missing))}"):
        return
    result = job.run(install_command(missing))
    if still_missing := not_installed(missing):
        raise ProvisionError(
            f"pip did not install {', '.join(map(package_name, still_missing))}:\n{tail(result.output)}\n",
            "Put the cause right and run again.",
        )


def main() -> None:
    run_module(converge, paths={"type": "list", "elements": "path", "required": True})


if __name__ == "__main__":
    main()
