# SPDX-License-Identifier: GPL-3.0-or-later
"""The vllm_fit filter."""

from __future__ import annotations

DOCUMENTATION = """
name: vllm_fit
short_description: Tell whether vLLM-Ascend can serve a model on some cards
description:
  - Refuses only what cannot work, warns where it is tight, and says when it cannot tell. C(docs/fit.md) has the method.
options:
  _input:
    description: The model's parsed C(config.json). M(npuops.provision.model_info) returns it as C(config).
    type: dict
    required: true
  weight_bytes:
    description: The size of the weights, as M(npuops.provision.model_info) returns it.
    type: int
    required: true
  chip:
    description: The chip's name as P(npuops.provision.npu_smi#filter) gives it, such as V(910B4), or its family.
    type: str
    required: true
  memory_mb:
    description: One chip's memory, which P(npuops.provision.npu_smi#filter) gives as C(memory_total_mb).
    type: int
    required: true
  tensor_parallel:
    description: By default, the largest size that O(cards) and the model allow. Without O(cards), the smallest that
      fits.
    type: int
  max_model_len:
    description: The longest context, as V(32768), V(32K) or V(auto). By default, the model's own limit.
    type: raw
  utilization:
    description: vLLM's C(gpu-memory-utilization).
    type: float
    default: 0.9
  cards:
    description: How many cards there are. Without it, sizes up to 16 are considered.
    type: int
  nodes:
    description: How many hosts serve the model together, each with O(cards) cards, which must then be given.
    type: int
    default: 1
  parallel:
    description: How it is spread over O(nodes), as in a service's C(parallel).
    type: str
    choices: [pipeline, data]
    default: pipeline
  options:
    description: Other flags of C(vllm serve), as in a service's C(options).
    type: dict
  knowledge:
    description: More knowledge, in the shape of the C(provision_knowledge) variable.
    type: dict
"""

EXAMPLES = """
- name: Read the model
  npuops.provision.model_info:
    path: /srv/models/Qwen3-32B
  register: model

- name: Refuse a model that four 910B4 cards cannot serve
  ansible.builtin.assert:
    that: fit.fits is not false
    fail_msg: "{{ fit.problems | join(' ') }}"
  vars:
    fit: >-
      {{ model.config | npuops.provision.vllm_fit(weight_bytes=model.weight_bytes, chip='910B4', memory_mb=32768,
                                                  tensor_parallel=4, max_model_len=32768) }}
"""

RETURN = """
_value:
  description: The verdict.
  type: dict
  contains:
    fits:
      description: False for what cannot work, and null where that cannot be told.
      type: bool
    verdict:
      description: V(fits), V(tight), V(unknown) or V(refused).
      type: str
    tensor_parallel:
      description: The size that was judged.
      type: int
    pipeline_parallel:
      description: The number of stages, on all hosts together.
      type: int
    data_parallel:
      description: The number of replicas, on all hosts together. Each has a cache of its own.
      type: int
    kv_bytes_per_token:
      description: What a token takes in each card's cache. Null where that cannot be told.
      type: int
    max_tokens:
      description: An estimate of how many tokens the cache holds. Null where that cannot be told.
      type: int
    problems:
      description: Why it cannot work and what would, or why that cannot be told. Empty when it fits.
      type: list
      elements: str
    warnings:
      description: Where it is tight, and what else may go wrong.
      type: list
      elements: str
"""

from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import replace
from typing import Any

from ansible.errors import AnsibleFilterError

from ..module_utils.errors import ProvisionError
from ..module_utils.parsing import check_nesting
from ..plugin_utils.chip_fit import choose_chip
from ..plugin_utils.fit import verdict
from ..plugin_utils.fit.architecture import Architecture
from ..plugin_utils.fit.flags import LENGTH, Flags, tokens
from ..plugin_utils.fit.layout import DATA, PIPELINE, Layout
from ..plugin_utils.fit.memory import Card, Deployment
from ..plugin_utils.fit.verdict import FITS, REFUSED, TIGHT, UNKNOWN, Fit
from ..plugin_utils.knowledge import Chip, Knowledge
from ..plugin_utils.settings import forms, plain

_CARDS_IN_THE_LARGEST_HOST = 16
_MOST_CARDS = 1024


def vllm_fit(
    config: object,
    weight_bytes: object = None,
    chip: object = None,
    memory_mb: object = None,
    tensor_parallel: object = None,
    max_model_len: object = None,
    utilization: object = None,
    *,
    cards: object = None,
    nodes: object = None,
    parallel: object = None,
    options: object = None,
    knowledge: Mapping[str, Any] | None = None,
) -> dict[str, Any]:
    try:
        for name, value in (("The input", config), ("options", options), ("knowledge", knowledge)):
            check_nesting(value, name)
        known = Knowledge(plain(knowledge))
        parsed = _mapping("The input", config, "Give the model's config.json, parsed with from_json.")
        model = Architecture(parsed, known.vllm.architectures)
        deployment = Deployment(
            model=model,
            weight_bytes=_whole("weight_bytes", weight_bytes, 2**60, "the size of the weights in bytes"),
            chip=_chip(chip, known),
            memory_mb=_whole("memory_mb", memory_mb, 2**24, "one chip's memory in MB, such as 32768"),
            length=model.default_length if max_model_len is None else _length(max_model_len),
            utilization=_utilization(0.9 if utilization is None else utilization),
            flags=Flags({} if options is None else _mapping("options", options, "Write each as `flag: value`.")),
            knowledge=known.vllm,
        )
        count = _cards("cards", cards)
        deployment = replace(deployment, layout=_layout(nodes, parallel, count, deployment.flags))
        return _result(deployment, _cards("tensor_parallel", tensor_parallel), count)
    except ProvisionError as error:
        raise AnsibleFilterError(str(error)) from None


def _result(deployment: Deployment, tensor: int | None, cards: int | None) -> dict[str, Any]:
    chip, flags, available = deployment.chip, deployment.flags, cards or _CARDS_IN_THE_LARGEST_HOST
    if tensor is None and cards:
        tensor = verdict.widest_split(deployment.model, flags, cards)
    card = Card(deployment, tensor or verdict.narrowest_fit(deployment, available))
    needed = card.tensor * card.pipeline * card.data // (deployment.layout.nodes if deployment.layout else 1)
    fit = verdict.judge(deployment, card.tensor, available)
    if chip.vllm == "incompatible" and chip.image_suffix is None:
        fit = Fit(REFUSED, f"vLLM-Ascend does not run on the {chip.title}.", chip.vllm_fix)
    elif cards and needed > cards:
        fit = Fit(REFUSED, f"The parallel sizes need {needed} cards, and there are {cards}.", "Lower them.")
    doubts = [fit if fit.verdict == TIGHT else None, verdict.over_limit(deployment), *verdict.cautions(card)]
    idle = [f"It uses {needed} of the {cards} cards, and the rest idle."] if cards and needed < cards else []
    bytes_per_token, max_tokens = verdict.figures(card)
    return {
        "fits": {FITS: True, TIGHT: True, UNKNOWN: None, REFUSED: False}[fit.verdict],
        "verdict": fit.verdict,
        "tensor_parallel": card.tensor,
        "pipeline_parallel": card.pipeline,
        "data_parallel": card.data,
        "kv_bytes_per_token": bytes_per_token,
        "max_tokens": max_tokens,
        "problems": [str(fit)] if fit.verdict in (UNKNOWN, REFUSED) else [],
        "warnings": [*(str(each) for each in doubts if each), *idle],
    }


def _layout(nodes: object, parallel: object, cards: int | None, flags: Flags) -> Layout | None:
    count = 1 if nodes is None else _whole("nodes", nodes, 2**16, "the number of hosts, or leave it out")
    parallel = None if parallel is None else forms.word(parallel, "parallel")
    if parallel not in (None, PIPELINE, DATA):
        raise ProvisionError(f"parallel is {parallel!r}.", f"Give {PIPELINE} or {DATA}.")
    if count == 1:
        return None
    if cards is None:
        raise ProvisionError("nodes is given without cards.", "Give the number of cards in each host.")
    if flags.pipeline * flags.data > 1:
        raise ProvisionError("options has a parallel size, which follows from nodes and cards.", "Remove it.")
    return Layout(str(parallel or PIPELINE), count, cards)


def _mapping(name: str, value: object, fix: str) -> dict[str, Any]:
    if not isinstance(value, Mapping):
        raise ProvisionError(f"{name} is not a mapping.", fix)
    return dict(plain(value))


def _number(value: object) -> float | None:
    """Templates and indexes give numbers as text, and sizes as floats."""
    with suppress(ValueError):
        return float(str(value))
    return None


def _whole(name: str, value: object, most: int, meaning: str) -> int:
    number = _number(value)
    if number is None or not 1 <= number <= most or not number.is_integer():
        raise ProvisionError(f"{name} is {'missing' if value is None else repr(value)}.", f"Give {meaning}.")
    return int(number)


def _cards(name: str, value: object) -> int | None:
    return None if value is None else _whole(name, value, _MOST_CARDS, "a number of cards, or leave it out")


def _utilization(value: object) -> float:
    number = _number(value)
    if number is None or not 0 < number <= 1:
        raise ProvisionError(f"utilization is {value!r}.", "Give a share such as 0.9.")
    return number


def _length(value: object) -> int | None:
    if not LENGTH.fullmatch(text := forms.vllm_length(value, "max_model_len")):
        raise ProvisionError(f"max_model_len is {value!r}.", "Give a number of tokens, such as 32768 or 32K.")
    return tokens(text)


def _chip(name: object, knowledge: Knowledge) -> Chip:
    if not (chip := choose_chip("" if name is None else str(name).strip(), None, knowledge)):
        raise ProvisionError("chip is missing.", "Give npu-smi's name for it, such as 910B4.")
    return chip


class FilterModule:
    def filters(self) -> dict[str, Callable[..., Any]]:
        return {"vllm_fit": vllm_fit}
