#!/usr/bin/python
# SPDX-License-Identifier: GPL-3.0-or-later
from __future__ import annotations

DOCUMENTATION = """
module: npu_package
short_description: Install the Ascend driver or firmware
author: The npuops.provision contributors
extends_documentation_fragment: npuops.provision.changes
description:
  - Runs the vendor's RPM or C(.run) installer unless that version is installed whole and, for the driver, built for
    the running kernel. It then checks that the version is there.
  - The installer goes on when the connection drops, and a later run waits for it.
  - Firmware is left for later while a new driver waits for a reboot.
options:
  component:
    description: What the package holds.
    type: str
    choices: [driver, firmware]
    required: true
  path:
    description: The package, on the host.
    type: path
    required: true
  version:
    description: The package's version.
    type: str
    required: true
  run_options:
    description: More flags for the first install of a C(.run) package. An upgrade inherits them.
    type: list
    elements: str
    default: []
  timeout:
    description: Seconds to wait for the installer, which is never killed.
    type: int
    default: 1800
"""

EXAMPLES = """
- name: Install the driver
  npuops.provision.npu_package:
    component: driver
    path: /home/npuops/downloads/Ascend-hdk-910b-npu-driver-25.5.2-1.aarch64.rpm
    version: 25.5.2
"""

RETURN = """
reboot_required:
  description: Whether a driver or firmware on this host waits for a reboot.
  returned: success
  type: bool
"""

from typing import Any

from ansible_collections.npuops.provision.plugins.module_utils.changes import Changes, run_module

from ..module_utils import hdk, hdk_flaws, hdk_installer, ledger, pending
from ..module_utils.detached import Job


def converge(
    changes: Changes, component: str, path: str, version: str, run_options: list[str], timeout: int
) -> dict[str, Any]:
    job = Job(hdk.JOB, timeout)
    job.join()
    installed = hdk.installed_version(component)
    # Firmware is flashed through a running driver.
    must_wait = component == "firmware" and pending.reboot_for("driver").owed
    would_need_reboot = False
    if not hdk_flaws.is_whole(component, version) and not must_wait:
        if changes.do(f"install NPU {component} {version} from {path}"):
            ledger.claim_package(component, installed, version)
            hdk_installer.install(job, component, path, version, run_options)
        else:
            would_need_reboot = component == "firmware" or installed is not None
    return {"reboot_required": would_need_reboot or bool(pending.reboot_reasons())}


def main() -> None:
    run_module(
        converge,
        component={"type": "str", "choices": ["driver", "firmware"], "required": True},
        path={"type": "path", "required": True},
        version={"type": "str", "required": True},
        run_options={"type": "list", "elements": "str", "default": []},
        timeout={"type": "int", "default": 1800},
    )


if __name__ == "__main__":
    main()
