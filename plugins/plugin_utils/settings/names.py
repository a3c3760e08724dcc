# SPDX-License-Identifier: GPL-3.0-or-later
"""Variables that no role has, and what may have been meant."""

from __future__ import annotations

import difflib
import re
from collections.abc import Collection, Iterator, Mapping
from typing import Any

from ..findings import Findings
from .specs import NAMED_ENTRIES, OTHER_ROLES, ROLES, role_specs

_PREFIXES = tuple(f"{role}_" for role in ("provision", *ROLES, *OTHER_ROLES))
# What the roles set. Their registered results are told by their shape.
_FACTS = ("hccn_repairs", "models_replaced", "provision_lock", "provision_plan", "provision_turns")


def did_you_mean(word: str, known: Collection[str]) -> str:
    close = difflib.get_close_matches(word.lower().replace("-", "_"), known, n=1)
    return f"Did you mean {close[0]}? " if close else ""


def judge_names(defined: Mapping[str, Any], guarded: Collection[str], findings: Findings) -> None:
    """Refuses a near miss of one of `guarded`. Without this, a slip in `vllm_services` would remove every service.

    Any other unknown name with a role's prefix may be the operator's own, and only warns. `defined` has the values as
    they were written: none is worked out.
    """
    known = [name for role in (*ROLES, *OTHER_ROLES) for name in role_specs(role)["main"]["options"]]
    ours = [name for name in defined if name in known or name.startswith(_PREFIXES)]
    templates = " ".join(template for name in ours for template in _templates_in(defined[name]))
    for name in sorted(set(defined).difference(known, _FACTS)):
        if name.startswith("_") or _is_registered(defined[name]):
            continue
        seen = f"No role has the variable {name}."
        if meant := _near_miss(name, guarded):
            fix = f"Did you mean {meant}? If it is your own, give it a name that is less alike."
            findings.block("setting-unknown", seen, fix)
        elif name in ours and name not in re.findall(r"\w+", templates):
            fix = f"{_hint(name, known)}It has no effect. If it is your own, give it another prefix."
            findings.warn("setting-unknown", seen, fix)


def _near_miss(name: str, guarded: Collection[str]) -> str | None:
    # `model` is too common a word to be a slip for `models`, and vault_vllm_services is the operator's own.
    alike = [each for each in guarded if "_" in each and abs(len(each) - len(name)) <= 2]
    return next(iter(difflib.get_close_matches(name.lower(), alike, n=1, cutoff=0.9)), None)


def _hint(name: str, known: Collection[str]) -> str:
    prefix = next(prefix for prefix in _PREFIXES if name.startswith(prefix))
    role, rest = prefix[:-1], name.removeprefix(prefix).lower()
    for variable, entry in NAMED_ENTRIES.items():
        if variable.startswith(role) and rest in role_specs(role)[entry]["options"]:
            return f"Did you mean the key {rest} of an entry in {variable}? "
    # The prefix is left out of the comparison, or it alone would make any two names look alike.
    siblings = [each.removeprefix(prefix) for each in known if each.startswith(prefix)]
    close = [each for each in known if "_" in rest and each.endswith(f"_{rest}")]  # Under another role's prefix.
    close = close if len(close) == 1 else [prefix + each for each in difflib.get_close_matches(rest, siblings, n=1)]
    return f"Did you mean {close[0]}? " if close else ""


def _is_registered(value: object) -> bool:
    """Not for any Mapping: hostvars is one, and fails when it is asked for a host that it lacks."""
    return isinstance(value, dict) and isinstance(value.get("changed"), bool)


def _templates_in(value: object) -> Iterator[str]:
    if isinstance(value, str) and "{" in value:
        yield value
    elif isinstance(value, (dict, list)) and not _is_registered(value):
        for each in value.values() if isinstance(value, dict) else value:
            yield from _templates_in(each)
