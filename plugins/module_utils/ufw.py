# SPDX-License-Identifier: GPL-3.0-or-later
"""Ubuntu's firewall, which is given the same rules as firewalld in its own words."""

from __future__ import annotations

import re
from collections.abc import Iterable

from .command import check, run
from .errors import ProvisionError


def is_active() -> bool:
    """Its unit is active even while the firewall is disabled."""
    return "Status: active" in run(["ufw", "status"]).stdout.splitlines()


def present(rich_rules: Iterable[str]) -> set[str]:
    """Those of the rules that ufw has, whoever made them."""
    actions = _actions()
    return {rule for rule in rich_rules if actions.get(as_shown(rule)) in ("allow", "limit")}


def add(rich_rule: str) -> None:
    # ufw would overwrite the rule that says otherwise.
    if (action := _actions().get(shown := as_shown(rich_rule))) in ("deny", "reject"):
        raise ProvisionError(
            f"ufw has the rule `{action} {shown}`, and the inventory asks to allow just that.",
            f"Run `ufw delete {action} {shown}`, or change the inventory.",
        )
    check(["ufw", "allow", *words(rich_rule).split()])


def remove(rich_rule: str) -> None:
    check(["ufw", "delete", "allow", *words(rich_rule).split()])


def words(rich_rule: str) -> str:
    parts = dict(re.findall(r'\b(\w+)="(.*?)"', rich_rule))
    source = re.sub(r"/128$" if parts.get("family") == "ipv6" else r"/32$", "", parts.get("address", "any"))
    if "port" not in parts:
        return f"from {source}"
    return f"from {source} to any port {parts['port'].replace('-', ':')} proto {parts['protocol']}"


def as_shown(rich_rule: str) -> str:
    return re.sub(r"^from (?:any|0\.0\.0\.0/0|::/0) to any port (\S+) proto (\w+)$", r"\1/\2", words(rich_rule))


def _actions() -> dict[str, str]:
    listing = check(["ufw", "show", "added"])
    rules = re.findall(r"^ufw (\w+) (?:log(?:-all)? )?(.+?)(?: comment '.*')?$", listing, re.MULTILINE)
    return {rule: action for action, rule in rules}
