# SPDX-License-Identifier: GPL-3.0-or-later
"""The controller's side of npuops.provision.bundle_gather, which is all of it."""

from __future__ import annotations

from contextlib import nullcontext
from typing import Any

from ansible.plugins.action import ActionBase
from ansible.utils.display import Display

from ..module_utils.changes import Changes
from ..plugin_utils.bundle.gather import gather
from ..plugin_utils.bundle.inventory import Inventory
from ..plugin_utils.bundle.manifest import Manifest
from ..plugin_utils.bundle.report import contents, outcome
from ..plugin_utils.file_store import PackageError
from ..plugin_utils.findings import Findings
from ..plugin_utils.locks import exclusive


class ActionModule(ActionBase):
    _requires_connection = False

    def run(self, tmp: str | None = None, task_vars: dict[str, Any] | None = None) -> dict[str, Any]:
        super().run(tmp, task_vars)
        self.validate_argument_spec({})
        changes, say = Changes(self._task.check_mode), Display().display
        inventory = Inventory.of_play(task_vars or {}, self._templar, offline=False)
        findings = inventory.findings
        if not findings.blocking:
            for host, machine in inventory.machines.items():
                say(f"{host} is taken to be: {machine}")
            try:
                # Two runs at once would write to the same unfinished downloads.
                with nullcontext() if changes.check_mode else exclusive("bundle"):
                    findings = Findings([*findings, *gather(inventory, changes, say)])
                folders = dict.fromkeys(paths[0] for paths in inventory.folders.values())
                for line in [] if changes.check_mode else contents(map(Manifest.read, folders)):
                    say(line)
            except PackageError as error:
                findings.block(error.code, error.cause, error.fix)
            except OSError as error:
                findings.block("bundle-unreadable", f"{error}.", "Check that path and its disk, then run again.")
        return {**changes.result(), **outcome(inventory, findings)}
