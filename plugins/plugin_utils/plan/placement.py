# SPDX-License-Identifier: GPL-3.0-or-later
"""Whether the services' cards and ports exist, and are theirs alone."""

from __future__ import annotations

from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from itertools import combinations

from ..findings import BLOCKING, WARNING
from ..listener import Listener
from ..settings.forms import HIGHEST_NODE
from .case import Case
from .hardware import chips_by_card, health_by_card, is_unfit

_LIST_NODES = "first run with --tags os_repo,toolchain,npu_driver, and list /dev/davinci*"


@dataclass(frozen=True)
class Holder:
    """Something that runs on the host, and holds cards or a port."""

    title: str
    label: str | None  # Only for a service that this run may stop or move.
    cards: list[int]
    port: int | None


def all_cards(case: Case) -> list[int]:
    """Until the driver has made every node, they are assumed to count from 0."""
    nodes = case.host["npu"]["nodes"]
    return nodes if len(nodes) >= case.chip_count else list(range(case.chip_count))


def judge(case: Case, services: Sequence[Listener]) -> None:
    """The services of all engines together."""
    holders = list(_holders(case))
    for one, other in combinations(services, 2):
        _judge_pair(case, one, other)
    for service in services:
        _judge_numbers(case, service)
        _judge_cards(case, service, holders)
        _judge_port(case, service, {holder.port for holder in holders if holder.label})
        _judge_firewall(case, service)


def _holders(case: Case) -> Iterator[Holder]:
    for container in case.host["docker"]["containers"]:
        label = container["service"] if "vllm" in case.roles else None
        yield Holder(f"the container {container['name']}", label, container["cards"], container["port"])
    for server in case.host["llama_cpp"]["running"]:
        label = f"llama_cpp/{server['name']}" if "llama_cpp" in case.roles else None
        yield Holder(server["unit"], label, server["cards"], server["port"])
    for each in case.host["rdk_llm"]["running"] if case.host["rdk_llm"] else []:
        yield Holder(each["unit"], f"rdk_llm/{each['name']}" if "rdk_llm" in case.roles else None, [], each["port"])


def _judge_pair(case: Case, one: Listener, other: Listener) -> None:
    names = (one.name, other.name) if one.engine == other.engine else (one.label, other.label)
    both = f"The services {' and '.join(names)}"
    if shared := sorted(set(one.cards) & set(other.cards)):
        case.findings.block(
            "card-shared",
            f"{both} both want {_cards(shared)}, and a card serves only the first that takes it.",
            "Give each its own cards. A vLLM service without a cards key takes all.",
        )
    elif one.cards and other.cards and set(getattr(one, "hccl_ports", ())) & set(getattr(other, "hccl_ports", ())):
        fix = "Set their hccl_port values 16 or more apart, or remove them."
        case.findings.block("port-shared", f"{both} have overlapping HCCL ports.", fix)
    if one.port == other.port:
        case.findings.block("port-shared", f"{both} both want port {one.port}.", "Give each its own port.")


def _judge_numbers(case: Case, service: Listener) -> None:
    nodes = case.host["npu"]["nodes"]
    # Only the npu_driver role waits for nodes that are not there yet.
    awaited = len(nodes) < case.chip_count and ("npu_driver" in case.roles or not nodes)
    existing = all_cards(case) if awaited else nodes
    if not existing or not (absent := sorted(set(service.cards) - set(existing))):
        return
    wants = f"The service {service.name} wants {_cards(absent)}"
    if not awaited or _counts_from_zero(case):
        fix = f"Choose among those.{_npu_id_hint(case, absent)}"
        if not nodes:
            fix += f" If this host numbers them otherwise, {_LIST_NODES}."
        case.findings.block("card-missing", f"{wants}, but the host has {_cards(existing)}.", fix)
    elif len(service.cards) > case.chip_count or absent[-1] > HIGHEST_NODE:
        seen = f"{wants}, but the host has {case.chip_count} in all, each known by the N of its /dev/davinciN."
        case.findings.block("card-missing", seen, f"Remove its cards key to take all, or {_LIST_NODES}.")
    else:
        seen = f"{wants}, and only the driver can tell how this host numbers its {case.chip_count}."
        case.findings.warn("cards-unconfirmed", seen, "It is judged again once the driver is up.")


def _counts_from_zero(case: Case) -> bool:
    """A guest, or a server with empty slots, may have any numbers."""
    is_full = case.chip and case.chip.full_server and case.chip_count >= case.chip.full_server
    return bool(case.board or (is_full and not case.host["system"]["virtual"]))


def _npu_id_hint(case: Case, absent: Collection[int]) -> str:
    """For an operator who has read the numbers off npu-smi."""
    meant = {card: chip["npu_id"] for card, chip in chips_by_card(case).items() if chip["npu_id"] in absent}
    hints = [
        f"its NPU {npu_id} is {_cards([card for card in meant if meant[card] == npu_id])}"
        for npu_id in sorted(set(meant.values()))
    ]
    return f" A card is the N of /dev/davinciN, which npu-smi does not show: {'; '.join(hints)}." if hints else ""


def _judge_cards(case: Case, service: Listener, holders: Sequence[Holder]) -> None:
    """Trouble with a card that the service uses already only warns, since stopping the run would not mend it."""
    in_use = [card for holder in holders if holder.label == service.label for card in holder.cards]
    for card, health in health_by_card(case).items():
        if card in service.cards and is_unfit(case, health):
            case.findings.add(
                WARNING if card in in_use else BLOCKING,
                "card-unhealthy",
                f"The service {service.name} wants card {card}, which reports {health}.",
                "Give it other cards, or have the card repaired. A reboot clears some alarms.",
            )
    for holder in holders:
        if not holder.label and (held := sorted(set(service.cards) & set(holder.cards))):
            case.findings.add(
                WARNING if set(held) <= set(in_use) else BLOCKING,
                "card-held",
                f"The service {service.name} wants {_cards(held)}, held by {holder.title}.",
                "Stop that, which this run will not do, or give the service other cards.",
            )


def _judge_port(case: Case, service: Listener, ours: Collection[int | None]) -> None:
    if service.port in case.host["system"]["listening_ports"] and service.port not in ours:
        case.findings.block(
            "port-taken",
            f"The service {service.name} wants port {service.port}, on which something else listens.",
            f"Give it another port, or stop what `ss -ltnp 'sport = :{service.port}'` shows.",
        )


def _judge_firewall(case: Case, service: Listener) -> None:
    if not service.is_local and not service.allow_from and case.firewall:
        case.findings.warn(
            "firewall-closed",
            f"The service {service.name} listens on {service.listen}, but {case.firewall} was not opened for it.",
            "List the clients' networks in its allow_from.",
        )
    judge_unguarded(case, f"The service {service.name}", service.allow_from)


def judge_unguarded(case: Case, title: str, allow_from: Collection[str]) -> None:
    if set(allow_from) - {"any"} and not case.firewall:
        on_apt = case.host["system"]["apt"]
        start = "Allow SSH in ufw, enable it" if on_apt else "Start firewalld"
        case.findings.warn(
            "firewall-off",
            f"{title} has allow_from, but {'ufw' if on_apt else 'firewalld'} is not running, so "
            "anyone can reach its port.",
            f"{start} and run again, or restrict the port by other means.",
        )


def _cards(cards: Sequence[int]) -> str:
    return f"card{'s' if len(cards) > 1 else ''} {', '.join(map(str, cards))}"
