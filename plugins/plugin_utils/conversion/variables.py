# SPDX-License-Identifier: GPL-3.0-or-later
"""The variables that a conversion reads: the convert role's own, and the few that it shares with other roles."""

from __future__ import annotations

from collections.abc import Callable, Collection, Mapping
from pathlib import Path
from typing import Any

from ..file_store import with_home
from ..findings import Findings
from ..settings import UNSET, did_you_mean, judge_names, read_role

_SHARED = {
    "preflight": ("provision_files",),
    "llama_cpp": ("llama_cpp_source", "llama_cpp_git_repo", "llama_cpp_git_ref"),
    "rdk_llm": ("rdk_llm_sdk",),
}
_PATHS = ("convert_work_dir", "convert_python", "convert_quantize", "convert_hbm_python")


def read_variables(
    lookup: Callable[[str], Any], defined: Mapping[str, Any], hosts: Collection[str], findings: Findings
) -> dict[str, Any]:
    settings = read_role("convert", lookup, findings)
    judge_names(defined, settings, findings)
    shared = [name for names in _SHARED.values() for name in names]
    for role, names in _SHARED.items():
        # A mistake in the role's other variables is no reason to refuse a conversion.
        its_own = read_role(role, lambda name: lookup(name) if name in shared else UNSET, findings)
        settings |= {name: its_own[name] for name in names}

    host = settings["convert_host"]
    if host == "localhost":
        host = settings["convert_host"] = None
    if host and host not in hosts:
        fix = f"{did_you_mean(host, hosts)}Name one of its hosts, or unset convert_host to convert on the controller."
        findings.block("setting-invalid", f"convert_host is {host}, which is not in the inventory.", fix)
    for name in (name for name in _PATHS if settings[name]):
        if not host:
            # Not resolved, since a virtual environment's python is a link that must keep its place.
            settings[name] = str(Path(with_home(settings[name])).absolute())
        elif not settings[name].startswith("/"):
            findings.block("setting-invalid", f"{name} is {settings[name]!r}.", f"Give an absolute path on {host}.")
            settings[name] = None
    if not settings["provision_files"] and not settings["convert_output"]:
        findings.block("setting-invalid", "provision_files names no folder to write to.", "Set convert_output.")
    return settings
