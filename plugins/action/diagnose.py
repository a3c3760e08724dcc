# SPDX-License-Identifier: GPL-3.0-or-later
"""The controller's side of npuops.provision.diagnose: have the host examined, and judge what was found."""

from __future__ import annotations

from typing import Any

from ansible.errors import AnsibleActionFail
from ansible.plugins.action import ActionBase

from ..module_utils.errors import ProvisionError
from ..plugin_utils.doctor.diagnosis import diagnose, paths_to_classify
from ..plugin_utils.fabric.intent import read_intent
from ..plugin_utils.findings import Findings
from ..plugin_utils.knowledge import Knowledge
from ..plugin_utils.settings import ROLES, judge_names, plain, role_specs
from ..plugin_utils.transfer import Transfer


class ActionModule(ActionBase):
    def run(self, tmp: str | None = None, task_vars: dict[str, Any] | None = None) -> dict[str, Any]:
        super().run(tmp, task_vars)
        _, args = self.validate_argument_spec(
            {
                "probe": {"type": "bool", "default": False},
                "timeout": {"type": "int", "default": 30},
                "reply_timeout": {"type": "int", "default": 120},
            }
        )
        for name in ("timeout", "reply_timeout"):
            if (args[name] or 0) < 1:
                raise AnsibleActionFail(f"The doctor's {name} is {args[name]}. Give 1 second or more.")
        try:
            knowledge = Knowledge(plain(self._templar.template((task_vars or {}).get("provision_knowledge"))))
        except ProvisionError as error:
            raise AnsibleActionFail(str(error)) from None
        with Transfer(self, task_vars) as transfer:
            result = plain(transfer.call("_diagnose_step", paths=paths_to_classify(knowledge), **args))
        diagnosis = diagnose(result["examination"], knowledge, read_intent(task_vars or {}, self._templar.template))
        facts = {**result.get("ansible_facts", {}), "npu_diagnosis": diagnosis}
        slips = Findings()
        guarded = [name for role in (*ROLES, "doctor") for name in role_specs(role)["main"]["options"]]
        judge_names(task_vars or {}, guarded, slips)
        warnings = [f"{slip.seen} {slip.fix}" for slip in slips]  # No name stops a diagnosis.
        return {"changed": False, "ansible_facts": facts, "warnings": warnings}
