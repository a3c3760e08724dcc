# SPDX-License-Identifier: GPL-3.0-or-later
"""How bundle.yml and verify.yml end."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import asdict, replace
from typing import Any

from ..findings import Findings, refusal, size_text
from .inventory import Inventory
from .manifest import Manifest


def outcome(inventory: Inventory, findings: Findings) -> dict[str, Any]:
    told = Findings(replace(each, seen=inventory.without_secrets(each.seen)) for each in findings)
    result: dict[str, Any] = {"warnings": told.warnings}
    if told.blocking:
        return {**result, "failed": True, "msg": refusal(told.blocking, "The bundle is not ready")}
    return {**result, "findings": list(map(asdict, told))}


def contents(manifests: Iterable[Manifest]) -> list[str]:
    return [
        f"{each.folder}: {len(each.entries)} files, {size_text(sum(entry.size for entry in each.entries.values()))}"
        for each in manifests
    ]
