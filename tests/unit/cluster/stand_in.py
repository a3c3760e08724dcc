"""An action that takes the place of each module that would touch a host, and notes that it was called."""

import json
from pathlib import Path

from ansible.plugins.action import ActionBase


class ActionModule(ActionBase):
    _requires_connection = False

    def run(self, tmp=None, task_vars=None):
        folder, host, args = Path(task_vars["playbook_dir"]), task_vars["inventory_hostname"], self._task.args
        call = args.get("step") or args.get("state") or self._task.action.rpartition(".")[2]
        if call == "preflight":
            result = {"ansible_facts": json.loads((folder / f"{host}.json").read_text())}
        else:
            result = {"on_trial": True, "report": f"<{call}>", "reboot_required": False, "held_by": []}
            with (folder / "calls").open("a") as calls:
                calls.write(json.dumps([host, call, args]) + "\n")
        if task_vars.get("vanishes") == call:
            return {"unreachable": True, "msg": "gone"}
        return {**result, "failed": task_vars.get("fails") == call}
