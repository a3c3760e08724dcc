# SPDX-License-Identifier: GPL-3.0-or-later
"""An entry of convert_models that asks for a .hbm file, checked before hours of compiling."""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from ...module_utils.model_files import read_json
from ...module_utils.workshop_hbm import HbmOptions
from ..findings import Findings
from ..rdk_families import FAMILIES, is_named_large

OWN_KEYS = ("family", "march", "model_name", "device")
# As oellm_build checks them.
_RANGES = {"chunk_size": (128, 2048), "cache_len": (256, 4096)}


def read_options(name: str, entry: Mapping[str, Any], folder: Path | None, findings: Findings) -> HbmOptions | None:
    """`folder` is the model's, if it is whole."""
    where = f"convert_models.{name}"
    mistakes = list(_mistakes(where, entry))
    for seen, fix in mistakes:
        findings.block("setting-invalid", seen, fix)
    if mistakes or not folder:
        return None
    model_name = entry["model_name"] or _model_name(where, entry["family"], folder, findings)
    if not model_name:
        return None
    if is_named_large(model_name) and entry["march"] == "nash-e":
        seen = f"{where} is a 7B model, which runs only on the S100P, and nash-e is the S100."
        findings.block("model-too-large", seen, "Set march: nash-m for an S100P, or use a 1.5B or 1.8B model.")
        return None
    return HbmOptions(
        model_name=model_name,
        march=entry["march"],
        chunk_size=entry["chunk_size"],
        cache_len=entry["cache_len"],
        device=entry["device"],
    )


def _mistakes(where: str, entry: Mapping[str, Any]) -> Iterator[tuple[str, str]]:
    if not entry["family"] and not entry["model_name"]:
        yield f"{where} needs a family.", f"Give one of {', '.join(FAMILIES)}."
    if not entry["march"]:
        yield f"{where} needs a march.", "Give nash-e for the S100, or nash-m for the S100P."
    if entry["quantization"].upper() != "Q8_0":
        yield f"{where} has a quantization, which is for GGUF files.", "Remove it. A .hbm file has 8-bit weights."
    if entry["device"] is not None and not re.fullmatch(r"cpu|cuda(:\d+)?", entry["device"]):
        yield f"{where}.device is {entry['device']}.", "Give cpu, cuda or cuda:N."
    outside = {key: limits for key, limits in _RANGES.items() if not limits[0] <= entry[key] <= limits[1]}
    for key, (least, most) in outside.items():
        yield f"{where}.{key} is {entry[key]}.", f"Give {least} to {most}."
    chunk_size, cache_len = entry["chunk_size"], entry["cache_len"]
    if not outside and (cache_len % chunk_size or cache_len == chunk_size):
        seen = f"{where}.cache_len is {cache_len}, and its chunk_size is {chunk_size}."
        yield seen, "Make cache_len two or more whole chunks."


def _model_name(where: str, family_name: str, folder: Path, findings: Findings) -> str | None:
    family, config = FAMILIES[family_name], read_json(folder / "config.json")
    architecture, width = config.get("model_type"), config.get("hidden_size")
    if architecture == family.architecture and isinstance(width, int) and width in family.compiler_names:
        return family.compiler_names[width]
    findings.block(
        "model-wrong-form",
        f"Of the family {family.name}, the SDK compiles {' and '.join(family.compiler_names.values())}. {folder.name} "
        f"is not that: its model_type is {architecture or 'missing'} and its hidden_size {width or 'missing'}.",
        f"Check {where}.family. If your SDK knows this model, set model_name to its name in `oellm_build --help`.",
    )
    return None
