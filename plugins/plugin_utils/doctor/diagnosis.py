# SPDX-License-Identifier: GPL-3.0-or-later
"""Judges an examined host, layer by layer."""

from __future__ import annotations

from collections.abc import Callable, Iterator

from ...module_utils import examination
from ..fabric.intent import Intent
from ..findings import BLOCKING, Findings
from ..knowledge import Knowledge
from . import chip_layers, driver_layers, endpoint_layer, roce_layer, service_layers
from .chart import Chart, Note
from .record import BROKEN, WARNING, Chip, Diagnosis, Finding, Holder, Layer, Service

# Each rests on those before it.
LAYERS: dict[str, Callable[[Chart], Note]] = {
    "pci": driver_layers.pci,
    "kernel": driver_layers.running_kernel,
    "module": driver_layers.module,
    "nodes": driver_layers.nodes,
    "npu-smi": chip_layers.npu_smi,
    "firmware": chip_layers.firmware,
    "roce": roce_layer.roce,
    "cann": chip_layers.cann,
    "docker": service_layers.docker,
    "container": service_layers.containers,
    "endpoint": endpoint_layer.endpoints,
}
_CARD_LAYERS = ("pci", "nodes", "npu-smi")


def paths_to_classify(knowledge: Knowledge) -> list[str]:
    mounts = knowledge.container_mounts
    return [*mounts, *(mount["or_from"] for mount in mounts.values() if "or_from" in mount)]


def diagnose(seen: examination.Examination, knowledge: Knowledge, intent: Intent | None = None) -> Diagnosis:
    chart = Chart.of(seen, knowledge)
    chart.intent = intent or chart.intent
    layers: list[Layer] = []
    findings: list[Finding] = []
    for name, judge in LAYERS.items():
        chart.case.findings = Findings()
        note = judge(chart)
        found, blocking = list(chart.findings), chart.findings.blocking
        chart.has_lost_cards |= name in _CARD_LAYERS and any(each.code != "card-unhealthy" for each in blocking)
        status = BROKEN if blocking else WARNING if found else note.status
        detail = ", ".join(dict.fromkeys(each.code for each in blocking or found)) or note.detail
        layers.append({"name": name, "status": status, "detail": detail})
        findings += [
            {"code": each.code, "severity": each.severity, "layer": name, "seen": each.seen, "fix": each.fix}
            for each in found
        ]
    npu = seen["npu"]
    return {
        "machine": _machine(chart),
        "system": seen["system"]["name"],
        "versions": {
            "kernel": seen["kernel"]["running"],
            "driver": npu["driver"] or seen["board"]["driver"],
            "firmware": npu["running_firmware"] or npu["firmware"],
            "cann": seen["cann"]["toolkit"],
            "docker": seen["engine"]["version"],
        },
        "layers": layers,
        "first_broken": next((layer["name"] for layer in layers if layer["status"] == BROKEN), None),
        "chips": [_chip(chart, card) for card in sorted({*chart.chips, *npu["nodes"]})],
        "roce": roce_layer.record(chart),
        "services": [_service(chart, service) for service in seen["services"]],
        "findings": sorted(findings, key=lambda finding: finding["severity"] != BLOCKING),
    }


def _machine(chart: Chart) -> str:
    case = chart.case
    if case.board:
        return case.board.title
    kinds = (f"{number} x {case.knowledge.chip(family).title}" for family, number in case.chip_counts.items())
    return ", ".join(kinds) or "No NPU"


def _chip(chart: Chart, card: int) -> Chip:
    listed = chart.chips.get(card, {})
    return {
        "node": card if card in chart.seen["npu"]["nodes"] else None,
        "npu_id": listed.get("npu_id"),
        "chip_id": listed.get("chip_id"),
        "name": listed.get("name"),
        "health": listed.get("health"),
        "memory_used_mb": listed.get("memory_used_mb"),
        "memory_total_mb": listed.get("memory_total_mb"),
        "aicore_percent": listed.get("aicore_percent"),
        "holders": list(_holders(chart, card)),
    }


def _holders(chart: Chart, card: int) -> Iterator[Holder]:
    """To map a card is to hold it, for other containers and for the driver's installer."""
    users = chart.users_of(card)
    for user in users:
        yield {"pid": user["pid"], "name": user["name"], "memory_mb": user["memory_mb"], "container": user["container"]}
    mapping = (
        each for each in chart.seen["services"] if card in each["cards"] and each["state"] in ("running", "paused")
    )
    for name in dict.fromkeys(each["name"] for each in mapping if each["make"]):
        if not any(user["container"] == name for user in users):
            yield {"pid": None, "name": None, "memory_mb": None, "container": name}


def _service(chart: Chart, service: examination.Service) -> Service:
    return {
        "name": service["name"],
        "kind": service["kind"],
        "managed": service["managed"],
        "image": service["image"],
        "state": service["state"],
        "cards": service["cards"] or chart.cards_used_by(service["name"]),
        "endpoint": service["endpoint"],
        "probe": endpoint_layer.probe_text(service["probe"]),
    }
