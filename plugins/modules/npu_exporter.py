#!/usr/bin/python
# SPDX-License-Identifier: GPL-3.0-or-later
from __future__ import annotations

DOCUMENTATION = """
module: npu_exporter
short_description: Run Huawei's npu-exporter as an unprivileged unit, and read its metrics
author: The npuops.provision contributors
extends_documentation_fragment: npuops.provision.changes
description:
  - The unit retries until the chips are up. The task fails unless the metrics then tell of a chip.
  - The account C(npuops-exporter) must exist.
options:
  setup:
    description: Its C(version), the address to C(listen) on, and the C(port). Without this, it is removed.
    type: dict
  archive:
    description: The vendor's zip, on the host. Not needed while the program of that version is there.
    type: path
  start:
    description: Start and prove it now. Otherwise it starts at the next boot.
    type: bool
    default: true
  timeout:
    description: Seconds to wait for its metrics.
    type: int
    default: 120
"""

EXAMPLES = """
- name: Serve the chips' metrics on loopback
  npuops.provision.npu_exporter:
    setup: {version: 7.3.0, listen: 127.0.0.1, port: 8082}
    archive: /home/npuops/downloads/Ascend-mindxdl-npu-exporter_7.3.0_linux-aarch64.zip
"""

RETURN = """
summary:
  description: Rows for the run's summary.
  returned: when it was proved
  type: list
"""

from pathlib import Path
from typing import Any

from ansible_collections.npuops.provision.plugins.module_utils.changes import Changes, run_module

from ..module_utils import npu_exporter, pending, systemd
from ..module_utils.errors import ProvisionError
from ..module_utils.files import read_text
from ..module_utils.npu_exporter import UNIT, Setup


def converge(changes: Changes, setup: Setup | None, archive: str | None, start: bool, timeout: int) -> dict[str, Any]:
    if setup is None:
        if npu_exporter.unit_file().exists():
            systemd.remove(changes, UNIT)
        npu_exporter.delete_programs(changes, keep=None)
        return {}
    _install(changes, setup, archive)
    if not start:
        return {}
    if systemd.is_active(UNIT) and pending.restart_of(UNIT).owed and changes.do(f"restart {UNIT}"):
        systemd.systemctl("restart", UNIT)
    systemd.start(changes, UNIT)
    if changes.check_mode:
        return {}
    chips = npu_exporter.prove(setup, timeout)
    npu_exporter.delete_programs(changes, keep=setup["version"])
    return {"summary": [["Metrics", f"npu-exporter reports on {chips} chip{'s' * (chips > 1)}"]]}


def _install(changes: Changes, setup: Setup, archive: str | None) -> None:
    program, text = npu_exporter.program(setup["version"]), npu_exporter.unit_text(setup)
    if not program.is_file():
        if archive is None:
            raise ProvisionError(f"{program} is missing.", "Give the vendor's zip as archive.")
        if changes.do(f"unpack {program}"):
            npu_exporter.unpack(Path(archive), setup["version"])
    if read_text(npu_exporter.unit_file()) != text and systemd.is_active(UNIT):
        if changes.check_mode:
            changes.do(f"restart {UNIT}")
        else:
            pending.restart_of(UNIT).note()
    changes.write(npu_exporter.unit_file(), text, 0o644)
    systemd.enable(changes, UNIT)


def main() -> None:
    run_module(
        converge,
        setup={"type": "dict"},
        archive={"type": "path"},
        start={"type": "bool", "default": True},
        timeout={"type": "int", "default": 120},
    )


if __name__ == "__main__":
    main()
