# SPDX-License-Identifier: GPL-3.0-or-later
"""The controller's side of npuops.provision.remove: survey, judge, ask for consent, and remove under the lock."""

from __future__ import annotations

from functools import partial
from typing import Any

from ansible.errors import AnsibleActionFail
from ansible.plugins.action import ActionBase
from ansible.utils.display import Display

from ..module_utils.removal import expand
from ..plugin_utils import removal_report
from ..plugin_utils.findings import Findings, refusal
from ..plugin_utils.run_lock import RunLock
from ..plugin_utils.settings import forms, judge_names, plain, read_variable, role_specs
from ..plugin_utils.transfer import Transfer


class ActionModule(ActionBase):
    def run(self, tmp: str | None = None, task_vars: dict[str, Any] | None = None) -> dict[str, Any]:
        super().run(tmp, task_vars)
        _, args = self.validate_argument_spec(
            {
                "components": {"type": "list", "elements": "str", "required": True},
                "confirm": {"type": "bool", "default": False},
                "allow_lockout": {"type": "bool", "default": False},
                "data_dir": {"type": "str"},
                "spared": {"type": "list", "elements": "str", "default": []},
            }
        )
        variables, findings = task_vars or {}, Findings()
        names = forms.lower_words(",".join(args["components"]), "remove_components")
        data_dir = read_variable("preflight", "provision_data_dir", plain(args["data_dir"]), findings)
        spared = [path.strip() for path in args["spared"]]
        # A slip in the variable's name would otherwise leave the default, which is all.
        judge_names(variables, role_specs("remove")["main"]["options"], findings)
        removal_report.judge_components(names, findings)
        for warning in findings.warnings:  # A result would lose them, since the first run ends by asking for consent.
            Display().warning(warning)
        _stop_for(findings)

        lock = RunLock(self, variables)
        with Transfer(self, variables) as transfer:
            request = {"components": expand(names), "data_dir": data_dir, "spared": spared}
            step = partial(transfer.call, "_remove_step", **request, allow_lockout=args["allow_lockout"])
            while True:
                result, findings = plain(step(step="survey")), Findings()
                removal_report.judge(result["parts"], findings, allow_lockout=args["allow_lockout"])
                has_work = any(part["actions"] for part in result["parts"])
                goes_ahead = has_work and args["confirm"] and not (findings.blocking or self._task.check_mode)
                if lock.secure(result["lock"], take=goes_ahead):
                    break
            if goes_ahead:
                result = plain(step(step="remove"))
                removal_report.judge(result["parts"], findings, allow_lockout=args["allow_lockout"])

        lines = removal_report.lines(result["parts"], result["unnamed"], is_done=goes_ahead and not findings.blocking)
        # Printed here, because a callback would quote and fold the lines.
        Display().display("\n  ".join([variables["inventory_hostname"], *lines]))
        if has_work and not (args["confirm"] or self._task.check_mode):
            fix = "If the list above is what you want, run again with -e remove_confirm=true."
            findings.block("removal-unconfirmed", "Removal needs your consent.", fix)
        _stop_for(findings)
        reboot = any(part["reboot_for"] for part in result["parts"])
        outcome = {"components": result["parts"], "confirmed": args["confirm"], "reboot_required": reboot}
        return {"changed": has_work, **outcome}


def _stop_for(findings: Findings) -> None:
    if findings.blocking:
        raise AnsibleActionFail(refusal(findings.blocking, "Nothing was removed from this host"))
