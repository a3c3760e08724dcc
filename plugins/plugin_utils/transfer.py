# SPDX-License-Identifier: GPL-3.0-or-later
"""What action plugins do on a host: call modules, and move large files both ways."""

from __future__ import annotations

import multiprocessing
import os
from collections.abc import Sequence
from functools import partial
from pathlib import Path, PurePosixPath
from types import TracebackType
from typing import Any

from ansible.errors import AnsibleActionFail
from ansible.module_utils.parsing.convert_bool import boolean
from ansible.plugins.action import ActionBase
from ansible.utils.display import Display

from ..module_utils.errors import ProvisionError
from .channels import login_user, send
from .file_store import controller_stamps
from .findings import size_text
from .progress import Progress
from .settings import ROLES
from .shipment import Shipment


class Transfer:
    """Use it in a `with` block, which removes the temporary folder that Ansible may make on the host."""

    def __init__(self, action: ActionBase, task_vars: dict[str, Any] | None) -> None:
        self._action = action
        self._task_vars = task_vars or {}

    def __enter__(self) -> Transfer:
        return self

    def __exit__(self, kind: type | None, error: BaseException | None, traceback: TracebackType | None) -> None:
        self._action._remove_tmp_path(self._action._connection._shell.tmpdir)

    def call(self, module: str, **arguments: Any) -> dict[str, Any]:
        """Runs one of this collection's modules. Its failure is the task's."""
        # Ansible's workers outlive a killed run, whose lock the next run may already have.
        if (run := multiprocessing.parent_process()) and run.pid != os.getppid():
            raise AnsibleActionFail("The run has ended, so this task takes no further step.")
        name = f"npuops.provision.{module}"
        result: dict[str, Any] = self._action._execute_module(name, arguments, task_vars=self._task_vars)
        result.pop("invocation", None)
        if result.get("failed"):
            raise AnsibleActionFail(result.pop("msg", f"{name} failed."), result=result)
        return result

    def say(self, text: str) -> None:
        Display().display(f"[{self._task_vars.get('inventory_hostname')}] {text}")

    @property
    def deep_check(self) -> bool:
        wanted = self._action._templar.template(self._task_vars.get("provision_deep_check", False))
        try:
            return bool(boolean(wanted))
        except TypeError:
            raise AnsibleActionFail("provision_deep_check must be true or false.") from None

    def claim(self, dest: PurePosixPath) -> dict[str, str] | None:
        """Whose the files are in the host's ledger. What an operator's own task brings is not the collection's."""
        role = self._action._task._role
        name = role.get_name().removeprefix("npuops.provision.") if role and role._role_collection else None
        if name not in ROLES:
            return None
        data_dir = self._task_vars["ansible_facts"]["npu_host"]["storage"]["data_dir"]
        return {"role": "models" if dest.is_relative_to(f"{data_dir}/models") else name, "data_dir": data_dir}

    def deliver(self, src: str | Path, dest: str, *, executable: bool = False) -> dict[str, Any]:
        target, deep = destination(dest), self.deep_check
        try:
            shipment = Shipment(Path(src), controller_stamps(), deep=deep)
            wanted = {"dest": str(target), "sizes": shipment.sizes, "executable": executable, "deep": deep}
            return self._deliver(shipment, wanted, target)
        except ProvisionError as error:
            raise AnsibleActionFail(str(error)) from None
        except OSError as error:
            where = error.filename or src
            raise AnsibleActionFail(f"{where} cannot be read on the controller: {error.strerror}.") from None

    def _deliver(self, shipment: Shipment, wanted: dict[str, Any], target: PurePosixPath) -> dict[str, Any]:
        step, title = partial(self.call, "_deliver_step", **wanted, claim=self.claim(target)), target.name
        results = [compared := self.call("_deliver_compare", **wanted)]
        outdated, sent = shipment.outdated(compared["held"]), 0
        if outdated and self._action._task.check_mode:
            results.append(step(step="stage", outdated=outdated))
        elif outdated:
            results.append(staged := step(step="stage", outdated=outdated, uploader=login_user(self._action)))
            if kept := shipment.resume(staged["files"]):
                self.say(f"{title}: going on after the {size_text(kept)} that had arrived")
            progress = Progress(self.say, title, sum(shipment.sizes[path] for path in outdated), kept)
            receipts = send(self._action, staged["receiver"], staged["inbox"], shipment.frames(progress.advance))
            step(step="commit", arrived={"ticket": staged["ticket"], "sums": shipment.sums(), "receipts": receipts})
            progress.finish()
            sent = progress.done - kept
        elif compared["has_leftovers"]:
            results.append(step(step="discard"))
        return {**merged(results), "outdated": len(outdated), "sent": sent, "replaces": results[-1].get("replaces", [])}

    def collect(self, remote: str, local: Path) -> None:
        """Fetches a file that the login user can read. It takes its name only when it has all arrived."""
        local.parent.mkdir(parents=True, exist_ok=True)
        draft = local.with_name(f".{local.name}.{os.getpid()}.partial")
        try:
            self._action._connection.fetch_file(remote, str(draft))
            draft.replace(local)
        finally:
            draft.unlink(missing_ok=True)


def destination(dest: str) -> PurePosixPath:
    path = PurePosixPath(dest)
    if not path.is_absolute() or path.name in ("", ".."):
        raise AnsibleActionFail(f"dest is {dest}. Give the absolute path of a file or folder.")
    return path


def merged(results: Sequence[dict[str, Any]]) -> dict[str, Any]:
    """One task's result, from those of the modules that it called."""
    actions, diff = ([each for result in results for each in result[key]] for key in ("actions", "diff"))
    # The first call may have discovered the host's Python, which later tasks would otherwise look for again.
    facts = {key: value for key, value in results[0].items() if key == "ansible_facts"}
    return {"changed": bool(actions), "actions": actions, "diff": diff, **facts}
