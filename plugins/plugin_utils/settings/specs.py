# SPDX-License-Identifier: GPL-3.0-or-later
"""The roles, and the argument specs that describe their variables."""

from __future__ import annotations

from collections.abc import Mapping
from copy import deepcopy
from functools import cache
from pathlib import Path
from typing import Any

from ..yaml_files import load_yaml

ROLES_FOLDER = Path(__file__).parents[3] / "roles"
ROLES = (
    "preflight",
    "cloudflared",
    "edge_board",
    "os_repo",
    "toolchain",
    "npu_driver",
    "hccn",
    "cann",
    "docker_engine",
    "models",
    "rdk_llm",
    "om_models",
    "vllm",
    "ascend_blas",
    "llama_cpp",
    "npu_exporter",
)
# Those of other playbooks than site.yml, which preflight does not judge.
OTHER_ROLES = ("bundle", "convert", "doctor", "rollout", "remove")
# Variables that map names to entries. An entry point of the role's argument specs describes one entry.
NAMED_ENTRIES = {
    "convert_models": "conversion",
    "models": "model",
    "vllm_services": "service",
    "llama_cpp_services": "service",
    "om_models": "model",
    "rdk_llm_services": "service",
}
Spec = Mapping[str, Any]


@cache
def role_specs(role: str) -> dict[str, Any]:
    specs: dict[str, Any] = load_yaml(ROLES_FOLDER / role / "meta/argument_specs.yml")["argument_specs"]
    return specs


def default_of(spec: Spec) -> Any:
    """An empty default is left out of the specs, or Ansible would refuse `vllm_services:` with nothing under it."""
    return deepcopy(spec.get("default", {"dict": {}, "list": []}.get(spec["type"])))
