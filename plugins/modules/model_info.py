#!/usr/bin/python
# SPDX-License-Identifier: GPL-3.0-or-later
from __future__ import annotations

DOCUMENTATION = """
module: model_info
short_description: Describe a model, and say what is wrong with it
author: The npuops.provision contributors
extends_documentation_fragment: npuops.provision.changes
description:
  - Reads the headers of a GGUF file, or of the weights in a model's folder. It never reads the weights themselves, so
    only a checksum finds damage that keeps a file's length.
  - In a folder it finds shards that are missing or of the wrong length, git-lfs pointers, HTML pages, partial
    downloads, links that lead nowhere, a missing config or tokenizer, and index entries that point outside.
  - A model that is absent or damaged does not fail the task. Test RV(problems).
options:
  path:
    description: A model's folder or a GGUF file, on the host. Any part of a split GGUF model stands for the whole,
      and a model's entry in a hub's cache for its current snapshot.
    type: path
    required: true
  chip:
    description:
      - The chip on which llama.cpp is to run a GGUF model. Give a family such as V(910b), or the name that C(npu-smi)
        shows, such as V(910B4), in any case.
      - By default it is the host's own, if a role of this collection has inspected the host.
    type: str
  image:
    description: The vLLM-Ascend image that is to load a folder's quantisation. Without it, any quantisation that not
      every release takes is a problem.
    type: str
"""

EXAMPLES = """
- name: Check a download before it goes to a 910B
  npuops.provision.model_info:
    path: /srv/downloads/qwen2.5-7b-q4_0-00001-of-00002.gguf
    chip: 910B4
  delegate_to: localhost
  register: model
  failed_when: model.problems | length > 0
"""

RETURN = """
format:
  description: V(gguf), V(safetensors) or V(pytorch). Null when there are no weights to tell by.
  returned: always
  type: str
weight_bytes:
  description: The size of the weights. Of a folder, that of its whole shards. Zero for a GGUF model that is not whole.
  returned: always
  type: int
problems:
  description: What is wrong and what to do about it, naming the file. Empty for a whole model that suits the chip.
  returned: always
  type: list
  elements: str
weights:
  description: The names of the files that hold the weights.
  returned: for a folder
  type: list
  elements: str
path:
  description: The folder that was read. In a hub's cache, the snapshot.
  returned: for a folder
  type: str
config:
  description: The parsed C(config.json), for P(npuops.provision.vllm_fit#filter). Empty if there is none.
  returned: for a folder
  type: dict
quantization:
  description: vLLM's name for the checkpoint's quantisation, such as V(ascend) or V(awq), or null.
  returned: for a folder
  type: str
quantized_cache:
  description: Whether the checkpoint also quantises the KV cache.
  returned: for a folder
  type: bool
parts:
  description: The names of the model's files, the first part first.
  returned: for a whole GGUF model
  type: list
  elements: str
file_bytes:
  description: The size of all parts.
  returned: for a whole GGUF model
  type: int
architecture:
  description: llama.cpp's name for the model's architecture.
  returned: for a whole GGUF model
  type: str
context_length:
  description: The context that the model was trained for, in tokens, or null.
  returned: for a whole GGUF model
  type: int
kv_bytes_per_token:
  description: What a token takes in an F16 cache. Null for hybrid, MLA and sliding-window models.
  returned: for a whole GGUF model
  type: int
multiplied:
  description: The bytes that go through matrix multiplies, by tensor type.
  returned: for a whole GGUF model
  type: dict
  sample: {Q4_K: 3200000000, Q6_K: 1100000000}
experts:
  description: The part of RV(multiplied) that belongs to a mixture of experts.
  returned: for a whole GGUF model
  type: dict
chip:
  description: The family of the chip that the model was judged for.
  returned: for a whole GGUF model, when there is a chip
  type: str
unmultiplied_share:
  description:
    - The share of RV(multiplied), from 0 to 1, that llama.cpp's CANN back end leaves to the CPU. More than a quarter
      is a problem. Null for a chip that the back end is not known to work on.
  returned: for a whole GGUF model, when there is a chip
  type: float
"""

import os
from pathlib import Path
from typing import Any

from ansible_collections.npuops.provision.plugins.module_utils.changes import Changes, run_module

from ..module_utils.errors import ProvisionError
from ..module_utils.gguf import read_gguf
from ..module_utils.model_check import check_model_folder


def describe(changes: Changes, path: str, chip: str | None, image: str | None = None) -> dict[str, Any]:
    """`chip` and `image` are for the action plugin, since what is known about hardware stays on the controller."""
    model = Path(path)
    if os.path.isdir(model):  # noqa: PTH112 - Path.is_dir raises where a parent is closed to this user.
        report: dict[str, Any] = {**check_model_folder(model)}
        problems = filter(None, [*report["problems"], report.pop("no_tokenizer")])
        return {**report, "problems": [f"{each['cause']} {each['fix']}" for each in problems]}
    try:
        return {"format": "gguf", **read_gguf(model), "problems": []}
    except ProvisionError as error:
        return {"format": "gguf" if model.suffix == ".gguf" else None, "weight_bytes": 0, "problems": [str(error)]}


def main() -> None:
    run_module(describe, path={"type": "path", "required": True}, chip={"type": "str"}, image={"type": "str"})


if __name__ == "__main__":
    main()
