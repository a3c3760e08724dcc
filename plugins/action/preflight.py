# SPDX-License-Identifier: GPL-3.0-or-later
"""The controller's side of npuops.provision.preflight: inspect, judge, and hand the plan to the roles."""

from __future__ import annotations

import hashlib
from collections.abc import Mapping
from functools import cached_property, partial
from pathlib import Path
from typing import Any

from ansible.errors import AnsibleError
from ansible.plugins.action import ActionBase

from ..module_utils.errors import ProvisionError
from ..module_utils.parsing import LimitError, check_nesting
from ..plugin_utils import vllm_group
from ..plugin_utils.file_store import FileStore, controller_stamps
from ..plugin_utils.findings import Findings, refusal
from ..plugin_utils.knowledge import Knowledge
from ..plugin_utils.other_hosts import variables_of_others
from ..plugin_utils.packing import pack_ahead
from ..plugin_utils.plan import make_plan, questions
from ..plugin_utils.plan.case import Case
from ..plugin_utils.plan.cloudflared import TUNNEL_VARIABLES
from ..plugin_utils.run_lock import RunLock
from ..plugin_utils.scope import file_folders, goes_all_at_once, judge_skipped_tags, roles_to_judge
from ..plugin_utils.settings import ROLES, UNSET, judge_names, plain, read_settings, role_specs
from ..plugin_utils.transfer import Transfer
from ..plugin_utils.vault import read_maybe_vaulted

# Ansible imports this before it forks a worker for each task, so the workers find the specs read.
for _role in ROLES:
    role_specs(_role)


class ActionModule(ActionBase):
    def run(self, tmp: str | None = None, task_vars: dict[str, Any] | None = None) -> dict[str, Any]:
        super().run(tmp, task_vars)
        _, args = self.validate_argument_spec(
            {
                "role": {"type": "str"},
                "refresh": {"type": "bool", "default": False},
                "rollout": {"type": "str", "choices": ["upgrade", "reboot"]},
            }
        )
        self._vars = task_vars or {}
        findings = Findings()
        roles = ["preflight"] if args["rollout"] == "reboot" else roles_to_judge(args["role"], self._vars)
        settings = read_settings(lambda name: self._variable(name, findings), roles, findings)
        groups = self._vars["groups"], self._vars["group_names"]
        settings["vllm_services"] = vllm_group.for_host(settings["vllm_services"], *groups, findings)

        basis = hashlib.sha256(ascii([self._task.get_play()._uuid, roles, settings]).encode()).hexdigest()
        previous = self._vars.get("ansible_facts", {}).get("provision_plan", {})
        if previous.get("basis") == basis and not args["refresh"] and self._lock.is_in_order:
            return {"changed": False}

        judge_names(self._vars, settings, findings)
        judge_skipped_tags(self._vars, findings)
        try:
            knowledge = Knowledge(settings["provision_knowledge"])
        except ProvisionError as error:
            findings.block("setting-invalid", error.cause, error.fix)
            knowledge = Knowledge()
        inventory = Path(self._vars["inventory_dir"]) if self._vars.get("inventory_dir") else None
        files = FileStore(file_folders(settings["provision_files"], inventory, Path.cwd()), controller_stamps())
        extra_vars = self._task.get_variable_manager().extra_vars
        asked = questions(roles, settings, knowledge, args["rollout"])
        if settings["vllm_services"] and not self._task.delegate_to:
            pack_ahead(self, self._vars, roles)
        facts: dict[str, Any] = {}
        deb_index = None
        for ask_mirrors in (False, True):
            facts |= self._inspect({**asked, "ask_mirrors": ask_mirrors, "deb_index": deb_index})
            case = Case(
                roles,
                settings,
                facts["npu_host"],
                files,
                knowledge,
                Findings(findings),
                self._vars.get("ansible_run_tags", ()),
                partial(read_maybe_vaulted, self._loader),
                partial(variables_of_others, TUNNEL_VARIABLES, self._vars, extra_vars, self._templar),
                name=plain(self._vars["inventory_hostname"]),
                reached_at=self._reached_at(),
                rollout=args["rollout"],
                all_at_once=not args["rollout"] and goes_all_at_once(self._vars),
            )
            plan = make_plan(case)
            if not plan.get("packages", {}).get("ask_mirrors"):
                break
            deb_index = plan["packages"].get("deb_index")

        if not self._lock.secure(facts["provision_lock"], take=not case.findings.blocking):
            return self.run(tmp, task_vars)
        result = {"changed": False, "warnings": case.findings.warnings}
        if case.findings.blocking:
            return {**result, "failed": True, "msg": refusal(case.findings.blocking)}
        return {
            **result,
            "findings": plan["findings"],
            "ansible_facts": {**facts, "provision_plan": {**plan, "basis": basis}},
        }

    @cached_property
    def _lock(self) -> RunLock:
        return RunLock(self, self._vars)

    def _reached_at(self) -> str:
        return str(plain(self._templar.template(self._vars.get("ansible_host", self._vars["inventory_hostname"]))))

    def _variable(self, name: str, findings: Findings) -> Any:
        if name not in self._vars:
            return UNSET
        try:
            check_nesting(self._vars[name], name)  # Templating expands every alias.
            return plain(self._templar.template(self._vars[name]))
        except LimitError as error:
            findings.block("setting-invalid", error.cause, "Check its indentation and its aliases.")
            return UNSET
        except AnsibleError as error:
            fix = "Define what it refers to. A vault also needs --ask-vault-pass or --vault-password-file."
            findings.block("setting-invalid", f"{name} cannot be worked out: {error.message}", fix)
            return UNSET

    def _inspect(self, arguments: Mapping[str, Any]) -> dict[str, Any]:
        """`npu_host`, and the Python that Ansible discovered, which later tasks would otherwise look for again."""
        with Transfer(self, self._vars) as transfer:
            facts: dict[str, Any] = plain(transfer.call("host_facts", **arguments)["ansible_facts"])
        return facts
