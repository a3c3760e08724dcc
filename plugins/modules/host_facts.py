#!/usr/bin/python
# SPDX-License-Identifier: GPL-3.0-or-later
from __future__ import annotations

DOCUMENTATION = """
module: host_facts
short_description: Read an NPU host in one call
author: The npuops.provision contributors
extends_documentation_fragment: npuops.provision.changes
description:
  - Reads the system, its kernels, the NPUs from the PCI bus up, packages, CANN, Docker, llama.cpp and disks.
  - Works before any driver exists, and changes nothing but the stamps that spare it reading a model again.
options:
  data_dir:
    description: Where large files live. By default, a folder on the largest filesystem in C(/etc/fstab).
    type: str
  packages:
    description: Packages to look for, beside the running kernel's headers.
    type: list
    elements: str
    default: []
  apt_packages:
    description: Packages to look for instead, where apt manages the system.
    type: list
    elements: str
    default: []
  discs:
    description: Drives and ISO files to read as sources of packages.
    type: list
    elements: str
    default: []
  ask_mirrors:
    description: Ask the host's own repositories what they offer. This is slow when they are unreachable.
    type: bool
    default: false
  deb_index:
    description: The C(Packages) index of a folder of C(.deb) files, about which O(ask_mirrors) asks apt instead.
    type: str
  docker_root:
    description: The data-root that Docker is meant to have.
    type: str
  folders:
    description: Model folders to check, beside those that were delivered.
    type: list
    elements: str
    default: []
  ggufs:
    description: GGUF files whose headers to read, beside those that were delivered.
    type: list
    elements: str
    default: []
  paths:
    description: Paths to classify as file, folder, other or missing.
    type: list
    elements: str
    default: []
  parts:
    description: The roles whose own facts to read too, each with a mapping of what its plan asks.
    type: dict
    default: {}
"""

EXAMPLES = """
- name: Read the host
  npuops.provision.host_facts:

- name: Show its chips
  ansible.builtin.debug:
    var: ansible_facts.npu_host.npu.chips
"""

RETURN = """
ansible_facts:
  description: C(npu_host), with the keys C(system), C(board), C(kernel), C(npu), C(packages), C(cann), C(docker),
    C(llama_cpp), C(storage) and C(in_order), and one for each role that O(parts) can name. C(provision_lock) says
    which run had the host last.
  returned: always
  type: dict
"""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import Any

from ansible_collections.npuops.provision.plugins.module_utils.changes import Changes, run_module

from ..module_utils.docker_config import DEFAULT_ROOT
from ..module_utils.facts import HostFacts
from ..module_utils.hdk import DEFAULT_ROOT as DRIVER_ROOT
from ..module_utils.inspection import (
    ascend_blas,
    cloudflared,
    edge_board,
    npu_exporter,
    om_models,
    own_services,
    rdk_llm,
    vllm_groups,
)
from ..module_utils.inspection.cann import read_cann
from ..module_utils.inspection.engine import read_docker
from ..module_utils.inspection.hccn import read_hccn
from ..module_utils.inspection.in_order import read_in_order
from ..module_utils.inspection.llama_cpp import read_llama_cpp
from ..module_utils.inspection.npu import read_npu
from ..module_utils.inspection.packages import read_packages
from ..module_utils.inspection.storage import choose_data_dir, read_storage
from ..module_utils.inspection.system import read_board, read_kernel, read_system
from ..module_utils.run_lock import read_lock

_PARTS: dict[str, Callable[..., Any]] = {
    "ascend_blas": ascend_blas.read,
    "cloudflared": cloudflared.read,
    "edge_board": edge_board.read,
    "hccn": read_hccn,
    "npu_exporter": npu_exporter.read,
    "om_models": om_models.read,
    "own_services": own_services.read,
    "rdk_llm": rdk_llm.read,
    "vllm_groups": vllm_groups.read,
}


def inspect(
    changes: Changes,
    data_dir: str | None,
    packages: list[str],
    apt_packages: list[str],
    discs: list[str],
    ask_mirrors: bool,
    deb_index: str | None,
    docker_root: str | None,
    folders: list[str],
    ggufs: list[str],
    paths: list[str],
    parts: dict[str, dict[str, Any]],
) -> dict[str, Any]:
    lock = read_lock()  # First, so that it shows any run that could change what is read below.
    data_dir = data_dir or choose_data_dir()
    roots = [DEFAULT_ROOT, f"{data_dir}/docker"]
    kernel, board = read_kernel(), read_board()
    with ThreadPoolExecutor() as pool:  # Each part mostly waits for a program; npu-smi takes seconds.
        npu = pool.submit(read_npu)
        sources = pool.submit(read_packages, packages, apt_packages, kernel, discs, ask_mirrors, deb_index)
        system = pool.submit(read_system)
        cann = pool.submit(read_cann)
        llama_cpp = pool.submit(read_llama_cpp, data_dir, ggufs)
        own = {role: pool.submit(_PARTS[role], data_dir, board, **asked) for role, asked in parts.items()}
        docker = read_docker(docker_root, roots)
    targets = [DRIVER_ROOT, *roots, docker["root"], docker_root or docker["root"]]
    answers = {role: answer.result() for role, answer in own.items()}
    if answers.get("edge_board"):
        targets.append(answers["edge_board"]["swap"]["path"])
    facts: HostFacts = {
        "system": system.result(),
        "board": board,
        "kernel": kernel,
        "npu": npu.result(),
        "packages": sources.result(),
        "cann": cann.result(),
        "docker": docker,
        "llama_cpp": llama_cpp.result(),
        "storage": read_storage(data_dir, targets, folders, paths, check_mode=changes.check_mode),
        "in_order": read_in_order(data_dir, sources.result()),
        "ascend_blas": answers.get("ascend_blas"),
        "cloudflared": answers.get("cloudflared"),
        "edge_board": answers.get("edge_board"),
        "hccn": answers.get("hccn"),
        "npu_exporter": answers.get("npu_exporter"),
        "om_models": answers.get("om_models"),
        "own_services": answers.get("own_services"),
        "rdk_llm": answers.get("rdk_llm"),
        "vllm_groups": answers.get("vllm_groups"),
    }
    return {"ansible_facts": {"npu_host": facts, "provision_lock": lock}}


def main() -> None:
    texts = {"type": "list", "elements": "str", "default": []}
    run_module(
        inspect,
        data_dir={"type": "str"},
        packages=texts,
        apt_packages=texts,
        discs=texts,
        ask_mirrors={"type": "bool", "default": False},
        deb_index={"type": "str"},
        docker_root={"type": "str"},
        folders=texts,
        ggufs=texts,
        paths=texts,
        parts={"type": "dict", "default": {}},
    )


if __name__ == "__main__":
    main()
