# SPDX-License-Identifier: GPL-3.0-or-later
"""Prometheus's file of scrape targets. Each host replaces its own entries, so one that is not in the run keeps them."""

from __future__ import annotations

import hashlib
import ipaddress
import json
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any
from urllib.parse import quote

from ..module_utils.changes import Changes
from ..module_utils.errors import ProvisionError
from ..module_utils.files import read_text
from ..module_utils.parsing import LimitError, as_text, parse_json
from .listener import parse_address, url
from .locks import exclusive

FORMAT = "1"
COMPONENTS = ("npu_exporter", "vllm", "llama_cpp", "cloudflared")
OWN_LABELS = ("host", "component", "service", "model")
# Prometheus drops these after relabelling. The first also tells the collection's entries from other people's.
_FORMAT_LABEL, _KEY_LABEL = "__meta_npuops_format", "__meta_npuops_needs_key"
Group = dict[str, Any]


@dataclass(frozen=True)
class Host:
    name: str
    address: str  # Where Prometheus reaches it.
    components: Mapping[str, Sequence[Mapping[str, Any]]]  # Those whose entries to replace.
    labels: Mapping[str, Any] = field(default_factory=dict)


def without_workers(components: Mapping[str, Any], seated: Sequence[Mapping[str, Any]]) -> dict[str, Any]:
    """Of a service on several hosts, only the head has an API server. `seated` has the services with their ranks."""
    ranks = {service["name"]: service["seat"]["rank"] for service in seated if service.get("seat")}
    shared = {each["labels"]["service"] for each in components.get("vllm", []) if each["in_group"]}
    if not shared <= ranks.keys():  # Check mode may get no further than that.
        return {name: targets for name, targets in components.items() if name != "vllm"}
    workers = {name for name in shared if ranks[name]}
    return {
        name: [each for each in targets if name != "vllm" or each["labels"]["service"] not in workers]
        for name, targets in components.items()
    }


def loopback_file(file: Path, host: str) -> Path:
    """For a Prometheus on that host. Anywhere else, 127.0.0.1 would be another machine."""
    return file.with_name(f"{file.stem}-loopback") / f"{quote(host, safe='')}.json"


def update(changes: Changes, file: Path, host: Host, inventory: Collection[str]) -> list[list[str]]:
    """Returns rows for the summary. The entries of hosts that are not in `inventory` go."""
    own_file, groups = loopback_file(file, host.name), list(_groups(host))

    def stays(labels: Mapping[str, str]) -> bool:
        is_replaced = labels["host"] == host.name and labels["component"] in host.components
        return labels["host"] in inventory and not is_replaced

    with exclusive(f"targets-{hashlib.sha256(bytes(file.resolve())).hexdigest()[:16]}"):
        shared = _merged(file, stays, [group for is_local, group in groups if not is_local])
        local = _merged(own_file, stays, [group for is_local, group in groups if is_local])
        _save(changes, file, shared, keep_empty=True)
        _save(changes, own_file, local)
        for other in sorted({*own_file.parent.glob("*.json")} - {loopback_file(file, name) for name in inventory}):
            _save(changes, other, _merged(other, stays, []))

    rows = [["Targets", f"{_names(shared, host) or 'none'} in {file}"]]
    return [*rows, ["  Loopback", f"{_names(local, host)} in {own_file}"]] if _names(local, host) else rows


def _groups(host: Host) -> Iterator[tuple[bool, Group]]:
    """Each with whether only the host itself can reach it."""
    for component, targets in host.components.items():
        for target in targets:
            listen = ipaddress.ip_address(target["listen"])
            address = host.address if listen.is_unspecified else str(listen)
            labels = {
                **{name: str(value) for name, value in host.labels.items()},
                **{"host": host.name, "component": component, **target["labels"], _FORMAT_LABEL: FORMAT},
                **({_KEY_LABEL: "true"} if target["needs_key"] else {}),
            }
            parsed = parse_address(address)
            group = {"targets": [url(address, target["port"]).removeprefix("http://")], "labels": labels}
            yield bool(parsed and ipaddress.ip_address(parsed).is_loopback), group


def _merged(file: Path, stays: Callable[[Mapping[str, str]], bool], new: list[Group]) -> list[Group]:
    present = _read(file)
    ours = [group for group in present if _is_ours(group) and stays(group["labels"])]
    ordered = sorted([*ours, *new], key=lambda group: [group["labels"].get(name, "") for name in OWN_LABELS])
    return [*(group for group in present if not _is_ours(group)), *ordered]


def _read(file: Path) -> list[Group]:
    cause = f"{file} is not a list of scrape targets, or was written by a newer release."
    try:
        groups = parse_json(as_text(read_text(file) or "").strip() or "[]", file)
        ours = [group["labels"] for group in groups if _is_ours(group)]
        if isinstance(groups, list) and all(
            each[_FORMAT_LABEL] == FORMAT and each["host"] and each["component"] for each in ours
        ):
            return groups
    except LimitError as error:
        cause = error.cause
    except (ValueError, LookupError, TypeError, AttributeError):
        pass
    raise ProvisionError(cause, "Set another provision_targets_file, or delete this one and run site.yml on all hosts.")


def _is_ours(group: Group) -> bool:
    return _FORMAT_LABEL in (group.get("labels") or {})


def _save(changes: Changes, file: Path, groups: list[Group], *, keep_empty: bool = False) -> None:
    if groups or keep_empty:
        # A byte-order mark is an editor's, and no part of JSON.
        if not file.exists() or groups != _read(file) or (read_text(file) or "").startswith("\ufeff"):
            changes.write(file, json.dumps(groups, indent=2, ensure_ascii=False) + "\n")
    elif file.exists() and changes.do(f"delete {file}"):
        file.unlink()


def _names(groups: list[Group], host: Host) -> str:
    own = (group["labels"] for group in groups if _is_ours(group) and group["labels"]["host"] == host.name)
    return ", ".join("/".join(filter(None, [each["component"], each.get("service")])) for each in own)
