# SPDX-License-Identifier: GPL-3.0-or-later
"""From the hosts' variables to the list of what they need, each thing once."""

from __future__ import annotations

import re
from collections import ChainMap
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Any
from urllib.parse import unquote

from ansible.errors import AnsibleError
from ansible.template import Templar

from ...module_utils.errors import ProvisionError
from ..findings import Findings
from ..scope import file_folders
from ..settings import ROLES, UNSET, judge_names, plain, read_role, read_settings
from . import huawei, models, software, source_trees
from .machine import Machine
from .manifest import NAME
from .need import Need

_PARTS = (
    huawei.driver,
    huawei.cann,
    huawei.mindcluster,
    software.disc,
    software.debs,
    software.docker,
    software.cloudflared,
    software.rdk_tools,
    source_trees.sources,
    software.images,
    models.models,
)
_BASE_URLS = ("bundle_docker_url", "bundle_github_url", "bundle_openeuler_url", "bundle_rdk_url")
_BASE_URL = re.compile(r"https?://[^\s/@]+(/\S*)?")
_TOKENS = ("models_huggingface_token", "models_modelscope_token")
_ONLY_FOR_FETCHING = (*_TOKENS, "bundle_registry_logins", "bundle_proxy", "bundle_pip_index")
_LOGIN_IN_URL = re.compile(r"(?<=://)[^/\s]+@")


@dataclass
class Order:
    """A need, and the hosts that share it."""

    need: Need
    folders: tuple[Path, ...]  # It is looked for in all, and fetched into the first.
    hosts: list[str] = field(default_factory=list)

    def __str__(self) -> str:
        return f"{self.need.title}, for {', '.join(self.hosts)}"


@dataclass
class Inventory:
    findings: Findings = field(default_factory=Findings)
    machines: dict[str, Machine] = field(default_factory=dict)
    folders: dict[str, tuple[Path, ...]] = field(default_factory=dict)
    is_limited: bool = False  # The run leaves out some of the hosts.
    _orders: dict[tuple[str, tuple[Path, ...]], Order] = field(default_factory=dict)

    @classmethod
    def of_play(cls, task_vars: Mapping[str, Any], templar: Templar, *, offline: bool) -> Inventory:
        inventory, hostvars, own_name = cls(), task_vars["hostvars"], task_vars["inventory_hostname"]
        inventory.is_limited = set(task_vars["ansible_play_hosts_all"]) < set(task_vars["groups"]["all"])
        own = set(hostvars.raw_get(own_name))
        # hostvars leaves out the variables of the play, which all of its hosts have.
        of_play = {name: value for name, value in task_vars.items() if name not in own}
        for host in task_vars["ansible_play_hosts_all"]:
            variables = task_vars if host == own_name else ChainMap(hostvars.raw_get(host), of_play)
            findings = Findings()
            lookup = partial(_value, variables, templar.copy_with_new_env(available_variables=variables), findings)
            given = {name: value for name, value in variables.items() if not (offline and name in _ONLY_FOR_FETCHING)}
            folder = Path(variables["inventory_dir"]) if variables.get("inventory_dir") else None
            inventory.add(host, given, lookup, folder, findings)
        return inventory

    @property
    def orders(self) -> list[Order]:
        return list(self._orders.values())

    @property
    def settings(self) -> Mapping[str, Any]:
        """The first host's, for what concerns the whole bundle."""
        return next(iter(self.machines.values())).settings

    def add(
        self, host: str, given: Mapping[str, Any], value: Callable[[str], Any], folder: Path | None, findings: Findings
    ) -> None:
        """`value` works out each variable in `given`. `folder` is the inventory's."""

        def lookup(name: str) -> Any:
            return value(name) if name in given else UNSET

        settings = read_settings(lookup, ROLES, findings) | read_role("bundle", lookup, findings)
        judge_names(given, settings, findings)
        _judge_settings(settings, findings)
        try:
            if not findings.blocking:
                self._order(host, Machine.of(settings), _folders(settings["provision_files"], folder))
        except ProvisionError as error:
            findings.block("setting-invalid", error.cause, error.fix)
        for finding in findings:
            self.findings.add(finding.severity, finding.code, f"{host}: {finding.seen}", finding.fix)

    def without_secrets(self, text: str) -> str:
        """Clients repeat what they were given in their errors."""
        for settings in (machine.settings for machine in self.machines.values()):
            logins = [*settings["bundle_registry_logins"].values()]
            for url in (settings["bundle_proxy"], settings["bundle_pip_index"]):
                logins += [unquote(login[:-1]) for login in _LOGIN_IN_URL.findall(url or "")]
            for secret in filter(None, [*(settings[name] for name in _TOKENS), *logins]):
                text = text.replace(secret, "********")
        return _LOGIN_IN_URL.sub("", text)

    def _order(self, host: str, machine: Machine, folders: tuple[Path, ...]) -> None:
        needs = [need for part in _PARTS for need in part(machine)]  # A host with a bad setting is not taken in.
        self.machines[host], self.folders[host] = machine, folders
        for need in needs:
            if need.role in machine.settings["bundle_skip"]:
                continue
            order = self._orders.setdefault((need.title, folders), Order(need, folders))
            if None not in (order.need.version, need.version) and order.need.version != need.version:
                seen = f"{order} is {order.need.version}, and this host wants {need.version} under the same name."
                raise ProvisionError(seen, "Make them agree, or give this host its own provision_files.")
            if need.fetch and not order.need.fetch:
                order.need = need
            if host not in order.hosts:
                order.hosts.append(host)


def _folders(names: list[str], inventory: Path | None) -> tuple[Path, ...]:
    """No new bundle is begun in front of one that exists, such as that of a controller which was installed from it."""
    folders = file_folders(names, inventory, Path.cwd())
    existing = [] if folders[0].is_dir() else [folder for folder in folders if (folder / NAME).exists()]
    return tuple(dict.fromkeys([*existing, *folders]))


def _value(variables: Mapping[str, Any], templar: Templar, findings: Findings, name: str) -> Any:
    """The hosts' own secrets are not needed, so their vault may stay in the closed room."""
    value = variables[name]
    if name.endswith("_services") and isinstance(value, Mapping):
        value = {service: _without_key(entry) for service, entry in value.items()}
    try:
        return plain(templar.template(value))
    except AnsibleError as error:
        if name == "cloudflared_token":
            return "unknown"
        fix = "Define what it refers to. A vault also needs --ask-vault-pass or --vault-password-file."
        findings.block("setting-invalid", f"{name} cannot be worked out: {error.message}", fix)
        return UNSET


def _without_key(entry: Any) -> Any:
    return {key: value for key, value in entry.items() if key != "api_key"} if isinstance(entry, Mapping) else entry


def _judge_settings(settings: Mapping[str, Any], findings: Findings) -> None:
    urls = [(name, settings[name]) for name in _BASE_URLS]
    urls += [(f"bundle_registry_mirrors.{key}", url) for key, url in settings["bundle_registry_mirrors"].items()]
    for name in (name for name, url in urls if not _BASE_URL.fullmatch(str(url))):
        findings.block("setting-invalid", f"{name} cannot be used.", "Give an http or https URL without a login.")
    if not all(isinstance(login, str) and ":" in login for login in settings["bundle_registry_logins"].values()):
        findings.block("setting-invalid", "bundle_registry_logins cannot be used.", "Give USER:PASSWORD for each.")
    if not settings["provision_files"]:
        findings.block("setting-invalid", "provision_files names no folder.", "Name the bundle's folder.")
