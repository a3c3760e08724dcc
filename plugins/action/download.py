# SPDX-License-Identifier: GPL-3.0-or-later
"""The controller's side of npuops.provision.download."""

from __future__ import annotations

from functools import partial
from typing import Any

from ansible.plugins.action import ActionBase

from ..plugin_utils.progress import Progress
from ..plugin_utils.settings import forms
from ..plugin_utils.transfer import Transfer, destination, merged


class ActionModule(ActionBase):
    def run(self, tmp: str | None = None, task_vars: dict[str, Any] | None = None) -> dict[str, Any]:
        super().run(tmp, task_vars)
        _, source = self.validate_argument_spec(
            {
                "dest": {"type": "str", "required": True},
                **{key: {"type": "str"} for key in ("huggingface", "modelscope", "revision", "endpoint")},
                **{key: {"type": "list", "elements": "str"} for key in ("include", "exclude")},
                **{key: {"type": "str"} for key in ("url", "sha256")},
                **{key: {"type": "str", "no_log": True} for key in ("token", "proxy")},
            }
        )
        dest, token, proxy = destination(source.pop("dest")), source.pop("token"), source.pop("proxy")
        source["endpoint"] = source["endpoint"] and forms.base_url(source["endpoint"], "endpoint")
        with Transfer(self, task_vars) as transfer:
            step = partial(transfer.call, "_download_step", dest=str(dest), source=source, token=token, proxy=proxy)
            started = step(step="start", deep=transfer.deep_check, claim=transfer.claim(dest))
            if (work := started["work"]) and not self._task.check_mode:
                progress = Progress(transfer.say, dest.name, work["total"], work["done"])
                while (arrived := step(step="watch")["arrived"]) is not None:
                    progress.advance(arrived - progress.done)
                progress.done = work["total"]
                progress.finish()
            return {**merged([started]), "replaces": work["replaces"] if work else []}
