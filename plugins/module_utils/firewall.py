# SPDX-License-Identifier: GPL-3.0-or-later
"""Opens ports in firewalld or ufw, and closes only what it opened."""

from __future__ import annotations

import ipaddress
import json
import re
from collections.abc import Collection, Iterable
from pathlib import Path
from typing import Any

from . import systemd, ufw
from .changes import Changes
from .command import check
from .errors import ProvisionError
from .files import read_text, write_text
from .parsing import parse_json, understanding

RECORD_FOLDER = Path("/var/lib/npuops/firewall")
FORMAT = 1
Rule = tuple[str, str]  # A zone, and a rich rule as firewalld prints it.
UFW = "(ufw)"  # It has no zones, so its rules are recorded under a name that no zone can have.
# Each rule goes into both, because a reload would drop other people's runtime rules.
_CONFIGURATIONS = {"permanent": ["--permanent"], "runtime": []}


def rich_rule(port: int, source: str) -> str:
    scope = ""
    if source != "any":
        scope = f'family="ipv{ipaddress.ip_network(source).version}" source address="{source}" '
    return f'rule {scope}port port="{port}" protocol="tcp" accept'


def trust(address: str) -> str:
    """For a peer whose ports cannot be listed, since vLLM picks most of them as it starts."""
    return f'rule family="ipv4" source address="{address}/32" accept'


def recorded(owner: str) -> set[Rule]:
    path = RECORD_FOLDER / f"{owner}.json"
    text = read_text(path)
    if text is None:
        return set()
    try:
        record = parse_json(text)
        if record["format"] == FORMAT:
            return {(rule["zone"], rule["rule"]) for rule in record["rules"]}
    except (ValueError, LookupError, TypeError):
        pass
    raise ProvisionError(
        f"{path} is damaged, or was written by a newer release.",
        "Use that release, or delete the file and remove unwanted rich rules with firewall-cmd.",
    )


def has_rules(owner: str) -> bool:
    try:
        return bool(recorded(owner))
    except ProvisionError:
        return True  # So that converge gets to say what is wrong.


def openings_for(owner: str, port: int) -> list[dict[str, Any]]:
    """What was opened for this port."""
    rules = sorted(rule for _, rule in recorded(owner) if f' port="{port}" ' in rule)
    sources = (re.search(r'source address="(.+?)"', rule) for rule in rules)
    return [{"port": port, "source": source[1] if source else "any"} for source in sources]


def open_exactly(changes: Changes, owner: str, rules: Collection[str], zone: str | None) -> None:
    """In this zone of firewalld, or else its default one, or in ufw. Does nothing while neither is running."""
    if systemd.is_active("firewalld.service"):
        if rules and not zone:
            zone = _default_zone()
        converge(changes, owner, {(str(zone), rule) for rule in rules})
    elif (rules or recorded(owner)) and ufw.is_active():
        _converge_ufw(changes, owner, set(rules))


def out_of_reach(owner: str) -> str | None:
    """The firewall that has rules of this owner, and is not the one that is running."""
    holders = {"ufw" if zone == UFW else "firewalld" for zone, _ in recorded(owner)}
    running = "firewalld" if systemd.is_active("firewalld.service") else "ufw" if ufw.is_active() else None
    return min(holders - {running}, default=None)


def converge(changes: Changes, owner: str, wanted: set[Rule]) -> None:
    of_ufw = {each for each in recorded(owner) if each[0] == UFW}
    ours = recorded(owner) - of_ufw
    zones = {zone for zone, _ in ours | wanted}
    present = {name: _listed(zones, flags) for name, flags in _CONFIGURATIONS.items()}
    # A rule that somebody else made first stays theirs.
    claimed = ours | (wanted - present["permanent"])
    _record(changes, owner, claimed | of_ufw)
    for name, flags in _CONFIGURATIONS.items():
        for verb, rules in (("add", wanted - present[name]), ("remove", (ours - wanted) & present[name])):
            for zone, rule in sorted(rules):
                if changes.do(f"{verb} in zone {zone} ({name}): {rule}"):
                    check(["firewall-cmd", *flags, f"--zone={zone}", f"--{verb}-rich-rule={rule}"])
    _record(changes, owner, (claimed & wanted) | of_ufw)


def _converge_ufw(changes: Changes, owner: str, wanted: set[str]) -> None:
    of_firewalld = {each for each in recorded(owner) if each[0] != UFW}
    ours = {rule for _, rule in recorded(owner) - of_firewalld}
    present = ufw.present(ours | wanted)
    # To ufw an address is the same with and without /32, so what is still wanted under another spelling stays.
    kept = {ufw.words(rule): rule for rule in wanted}
    going = {rule for rule in ours & present if ufw.words(rule) not in kept}
    # It lists any, 0.0.0.0/0 and ::/0 alike, so one of them may only seem to be there until another has gone.
    hidden = {rule for rule in wanted if ufw.as_shown(rule) in map(ufw.as_shown, going)}
    claimed = ours | (wanted - present) | hidden
    _record(changes, owner, of_firewalld | {(UFW, rule) for rule in claimed})
    steps = (("add", ufw.add, wanted - present), ("remove", ufw.remove, going), ("add", ufw.add, hidden))
    for verb, act, rules in steps:
        for rule in sorted(rules):
            if changes.do(f"{verb} in ufw: allow {ufw.words(rule)}"):
                act(rule)
    _record(changes, owner, of_firewalld | {(UFW, kept[each]) for each in map(ufw.words, claimed) if each in kept})


@understanding("firewall-cmd --get-default-zone")
def _default_zone() -> str:
    (zone,) = check(["firewall-cmd", "--get-default-zone"]).strip().rpartition("\n")[2].split()
    return zone


def _listed(zones: Iterable[str], flags: list[str]) -> set[Rule]:
    return {
        (zone, rule.strip())
        for zone in zones
        for rule in check(["firewall-cmd", *flags, f"--zone={zone}", "--list-rich-rules"]).splitlines()
    }


def _record(changes: Changes, owner: str, rules: set[Rule]) -> None:
    if not changes.check_mode and rules != recorded(owner):
        record = {"format": FORMAT, "rules": [{"zone": zone, "rule": rule} for zone, rule in sorted(rules)]}
        write_text(RECORD_FOLDER / f"{owner}.json", json.dumps(record, indent=2) + "\n")
