# SPDX-License-Identifier: GPL-3.0-or-later
"""The controller's side of npuops.provision.convert_models."""

from __future__ import annotations

from contextlib import nullcontext
from pathlib import Path
from typing import Any

from ansible.errors import AnsibleError
from ansible.plugins.action import ActionBase

from ..module_utils.changes import Changes
from ..module_utils.errors import ProvisionError
from ..plugin_utils.cache import cache_folder
from ..plugin_utils.conversion.batch import Batch
from ..plugin_utils.conversion.request import read_request
from ..plugin_utils.conversion.sites import Controller, Host, Site
from ..plugin_utils.conversion.variables import read_variables
from ..plugin_utils.file_store import FileStore, controller_stamps
from ..plugin_utils.findings import Findings, refusal
from ..plugin_utils.locks import exclusive
from ..plugin_utils.scope import file_folders
from ..plugin_utils.settings import UNSET, plain, read_variable
from ..plugin_utils.transfer import Transfer


class ActionModule(ActionBase):
    def run(self, tmp: str | None = None, task_vars: dict[str, Any] | None = None) -> dict[str, Any]:
        super().run(tmp, task_vars)
        self.validate_argument_spec({})
        self._vars = task_vars or {}
        changes = Changes(self._task.check_mode)
        try:
            # Two runs at once would tidy away each other's work.
            with nullcontext() if changes.check_mode else exclusive("convert"), Transfer(self, task_vars) as transfer:
                outcome = self._convert(changes, transfer)
        except ProvisionError as error:
            outcome = {"failed": True, "msg": str(error)}
        except OSError as error:
            outcome = {"failed": True, "msg": f"{error}. Check that path and its disk, then run again."}
        return {**changes.result(), **outcome}

    def _convert(self, changes: Changes, transfer: Transfer) -> dict[str, Any]:
        findings = Findings()
        hosts = self._vars["groups"]["all"]
        settings = read_variables(lambda name: self._variable(name, findings), self._vars, hosts, findings)
        files = FileStore(self._folders(settings["provision_files"]), controller_stamps())
        output_folder = self._folders([settings["convert_output"] or next(iter(settings["provision_files"]), "")])[0]
        request = read_request(settings, files, output_folder, findings)

        if not settings["convert_host"] or settings["convert_host"] in hosts:
            batch = Batch(request, settings, self._site(settings, transfer, findings))
            batch.judge(findings)
            if not findings.blocking:
                batch.carry_out(changes, transfer.say)
                made = {each.name: str(each.output.path) for each in request.conversions}
                return {"files": made, "warnings": findings.warnings}
        return {"failed": True, "msg": refusal(findings.blocking), "warnings": findings.warnings}

    def _site(self, settings: dict[str, Any], transfer: Transfer, findings: Findings) -> Site:
        name, folder = settings["convert_host"], settings["convert_work_dir"]
        if not name:
            return Controller(Path(folder or cache_folder() / "convert"))
        if self._task.delegate_to != name:
            raise ProvisionError(f"The task is not delegated to {name}.", "Use the role npuops.provision.convert.")
        typed = plain(self._vars["hostvars"][name].get("provision_data_dir"))
        return Host(name, transfer, folder, read_variable("preflight", "provision_data_dir", typed, findings))

    def _folders(self, names: list[str]) -> list[Path]:
        # The implicit localhost has no inventory_dir.
        sources = (Path(source) for source in self._vars.get("ansible_inventory_sources", []))
        inventory = next((path if path.is_dir() else path.parent for path in sources if path.exists()), None)
        return file_folders(names, inventory, Path.cwd())

    def _variable(self, name: str, findings: Findings) -> Any:
        try:
            return plain(self._templar.template(self._vars[name])) if name in self._vars else UNSET
        except AnsibleError as error:
            findings.block("setting-invalid", f"{name} cannot be worked out: {error.message}", "Define what it needs.")
            return UNSET
