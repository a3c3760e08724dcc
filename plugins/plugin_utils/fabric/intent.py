# SPDX-License-Identifier: GPL-3.0-or-later
"""Which ports an inventory means to use. Doctor blames no other, and works with an inventory that is broken or bare."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

from ansible.errors import AnsibleError
from ansible.module_utils.parsing.convert_bool import boolean

from ...module_utils.errors import ProvisionError
from ...module_utils.hccn_conf import MOST_CHIPS
from ..settings import forms, plain
from .collisions import VARIABLES, claim_of

Template = Callable[[Any], Any]


@dataclass(frozen=True)
class Intent:
    host: str = "This host"
    fabric: str = "default"
    chips: frozenset[int] = frozenset()


def read_intent(variables: Mapping[str, Any], template: Template) -> Intent:
    host, values = plain(variables["inventory_hostname"]), {}
    for name in (*VARIABLES, "hccn_allow_faults"):
        with suppress(AnsibleError, KeyError):
            values[name] = plain(template(variables[name]))
    claim = claim_of(host, values)
    addressed = () if boolean(values.get("hccn_allow_faults"), strict=False) else claim.addresses
    return Intent(host, claim.fabric, frozenset([*addressed, *_cards_of_groups(variables, template)]))


def _cards_of_groups(variables: Mapping[str, Any], template: Template) -> Iterator[int]:
    """Key by key, since a service's API key may be in a vault that doctor was not given."""
    services, inventory = variables.get("vllm_services"), variables.get("groups", {})
    # A group of one runs an ordinary service.
    shared = [name for name in ("all", *variables.get("group_names", ())) if len(inventory.get(name, ())) > 1]
    with suppress(AnsibleError):
        services = services if isinstance(services, Mapping) else template(services)
    for entry in services.values() if isinstance(services, Mapping) else ():
        with suppress(AnsibleError, ProvisionError):
            if isinstance(entry, Mapping) and template(entry.get("group")) in shared:
                cards = forms.cards(plain(template(entry.get("cards", "all"))), "cards")
                yield from range(MOST_CHIPS) if isinstance(cards, str) else cards
