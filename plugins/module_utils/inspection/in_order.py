# SPDX-License-Identifier: GPL-3.0-or-later
"""Which small steps have nothing to do, so that their roles can spare a call each.

A step is asked through its own check mode, so this cannot miss drift that the step would repair.
"""

from __future__ import annotations

from collections.abc import Callable

from .. import apt, disc_repo, dnf, firewall, model_cache
from ..changes import Changes
from ..errors import ProvisionError
from ..facts import InOrder, Packages


def read_in_order(data_dir: str, packages: Packages) -> InOrder:
    hold_kernel = apt.hold_kernel if apt.is_native() else dnf.hold_kernel
    disc = packages["configured_disc"]
    key = packages["discs"][disc]["key"] if disc else None
    return {
        "disc": disc if key and _is_idle(disc_repo.converge, disc, key) else None,
        "kernel_held": _is_idle(hold_kernel, True),
        "kernel_free": _is_idle(hold_kernel, False),
        "model_cache": _is_idle(model_cache.converge, f"{data_dir}/cache"),
        "vllm_ports_closed": not firewall.has_rules("vllm"),
    }


def _is_idle(step: Callable[..., object], *arguments: object) -> bool:
    preview = Changes(check_mode=True)
    try:
        step(preview, *arguments)
    except (ProvisionError, OSError):
        return False  # The step itself says what is wrong.
    return not preview.actions
