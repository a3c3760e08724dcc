# SPDX-License-Identifier: GPL-3.0-or-later
"""What the operator's variables and files ask for."""

from __future__ import annotations

import difflib
import hashlib
import json
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from ...module_utils.model_files import DamageError, read_json
from ...module_utils.model_folder import read_model_folder
from ...module_utils.workshop import CONVERTER, REQUIREMENTS, UNQUANTIZED, Order
from ...module_utils.workshop_hbm import HbmOptions
from ..file_store import FileStore, PackageError, visible_files
from ..findings import Findings
from ..llama_source import find_source
from ..rdk_downloads import compiler_of, find_sdk
from ..sources import member_names
from . import hbm
from .output import Output

# llama-quantize's names, each with about the bits that it takes for a weight.
QUANTIZATIONS = {
    **dict.fromkeys(("Q1_0", "TQ1_0"), 2),
    **dict.fromkeys(("Q2_0", "TQ2_0", "Q2_K"), 3),
    **dict.fromkeys(("IQ3_S", "IQ3_M", "Q3_K", "Q3_K_S", "Q3_K_M", "Q3_K_L"), 4),
    **dict.fromkeys(("IQ4_NL", "IQ4_XS", "MXFP4_MOE", "Q4_0", "Q4_1", "Q4_K", "Q4_K_S", "Q4_K_M"), 5),
    **dict.fromkeys(("Q5_0", "Q5_1", "Q5_K", "Q5_K_S", "Q5_K_M"), 6),
    "Q6_K": 7,
    "Q8_0": 9,
    "F16": 16,
    "BF16": 16,
    "F32": 32,
}
_NEED_IMATRIX = ("IQ1_S", "IQ1_M", "IQ2_XXS", "IQ2_XS", "IQ2_S", "IQ2_M", "IQ3_XXS", "IQ3_XS", "Q2_K_S")
_LFS_POINTER = b"version https://git-lfs"
_HBM_BYTES_PER_WEIGHT = 1.2  # The vendor's 1.5B models have 1.8 GB.
_HBM_SCRATCH_FACTOR = 6  # An estimate: the compiler keeps several forms of both of the model's stages.


@dataclass(frozen=True)
class Model:
    folder: Path
    digest: str
    size: int
    # Estimated from the files' sizes.
    weight_count: int


@dataclass(frozen=True)
class Conversion:
    name: str
    model: Model
    output: Output
    # All that decides the result. Where it is made, and with whose programs, does not count.
    recipe: dict[str, str]
    order: Order
    result_bytes: int
    scratch_bytes: int


@dataclass(frozen=True)
class Request:
    source: Path | None
    source_id: str
    sdk: Path | None  # The folder of oellm_build's wheels, whose name stands for the SDK.
    wheels: Path | None
    conversions: list[Conversion]


def read_request(settings: Mapping[str, Any], files: FileStore, output_folder: Path, findings: Findings) -> Request:
    """Whatever cannot be done is reported and left out, so that the rest can still be judged."""
    entries = settings["convert_models"]
    if not entries and not findings.blocking:
        fix = "Set it in the inventory's group_vars/all or with -e, like {qwen: {src: Qwen3-8B, quantization: Q8_0}}."
        findings.block("setting-invalid", "convert_models names no model.", fix)
    formats = {entry["format"] for entry in entries.values()}
    source = _source(settings, files, findings) if "gguf" in formats else None
    source_id = files.stamps.sha256(source)[:16] if source else ""
    sdk = _sdk(settings, files, findings) if "hbm" in formats else None
    conversions = []
    for name, entry in entries.items():
        model = _model(name, entry["src"] or name, files, findings)
        output = Output(output_folder / f"{name}.{entry['format']}", files.stamps)
        conversion = None
        if entry["format"] == "hbm":
            options = hbm.read_options(name, entry, model.folder if model else None, findings)
            if model and options:
                conversion = _to_hbm(name, model, output, sdk.name if sdk else "", options)
        elif (quantization := _quantization(name, entry, findings)) and model:
            conversion = _to_gguf(name, model, output, source_id, quantization)
        if output.is_foreign():
            seen = f"{output.path} exists, and there is no record that convert.yml made it."
            findings.block("convert-output-taken", seen, f"Move or delete it, or rename convert_models.{name}.")
        elif conversion:
            conversions.append(conversion)
    wheels = files.named(settings["convert_wheels"]) if settings["convert_wheels"] else None
    return Request(source, source_id, sdk, wheels, conversions)


def _to_gguf(name: str, model: Model, output: Output, source_id: str, quantization: str) -> Conversion:
    recipe = {"input files": model.digest, "source": source_id, "quantization": quantization}
    order = Order(id=_digest([model.digest, source_id]), quantization=quantization, hbm=None, model=None)
    size = model.weight_count * QUANTIZATIONS[quantization] // 8
    unquantized = 0 if quantization in UNQUANTIZED else 2 * model.weight_count
    return Conversion(name, model, output, recipe, order, size, size + unquantized)


def _to_hbm(name: str, model: Model, output: Output, sdk_id: str, options: HbmOptions) -> Conversion:
    deciding = {flag: str(value) for flag, value in options.items() if flag != "device"}
    recipe = {"input files": model.digest, "SDK": sdk_id, **deciding}
    order = Order(id=_digest(recipe), quantization="", hbm=options, model=None)
    size = int(model.weight_count * _HBM_BYTES_PER_WEIGHT)
    return Conversion(name, model, output, recipe, order, size, size * _HBM_SCRATCH_FACTOR)


def _sdk(settings: Mapping[str, Any], files: FileStore, findings: Findings) -> Path | None:
    try:
        return compiler_of(find_sdk(settings["rdk_llm_sdk"], files), files)
    except PackageError as error:
        findings.block(error.code, error.cause, error.fix)
        return None


def _source(settings: Mapping[str, Any], files: FileStore, findings: Findings) -> Path | None:
    try:
        source = find_source(settings, files)
    except PackageError as error:
        findings.block(error.code, error.cause, error.fix)
        return None
    if missing := files.stamps.recall(source, "converter", _missing_from):
        seen = f"{source.name} has no {' and no '.join(missing)}."
        findings.block("package-damaged", seen, "Use a complete source archive of a recent llama.cpp.")
    return source


def _missing_from(archive: Path) -> list[str]:
    names = member_names(archive)
    return [part for part in (CONVERTER, REQUIREMENTS) if not any(f"/{name}".endswith(f"/{part}") for name in names)]


def _quantization(name: str, entry: Mapping[str, Any], findings: Findings) -> str | None:
    if for_hbm := [key for key in hbm.OWN_KEYS if entry[key] is not None]:
        seen = f"convert_models.{name} has {' and '.join(for_hbm)}, which only a .hbm file takes."
        findings.block("setting-invalid", seen, "Set its format: hbm, or remove that.")
        return None
    given: str = entry["quantization"]
    wanted = given.upper()
    if wanted in QUANTIZATIONS:
        return wanted
    if wanted in _NEED_IMATRIX:
        why, hint = "which needs an importance matrix, and convert.yml makes none", ""
    else:
        close = difflib.get_close_matches(wanted, QUANTIZATIONS, n=1)
        why, hint = "which is unknown", f"Did you mean {close[0]}? " if close else ""
    seen = f"convert_models.{name}.quantization is {given!r}, {why}."
    findings.block("setting-invalid", seen, f"{hint}Give one of {', '.join(QUANTIZATIONS)}.")
    return None


def _model(name: str, src: str, files: FileStore, findings: Findings) -> Model | None:
    folder = files.named(src)
    if not folder or not folder.is_dir():
        where = "on the controller" if Path(src).is_absolute() else f"in {files}"
        fix = f"Set convert_models.{name}.src to the folder that holds the model's config.json."
        findings.block("model-missing", f"There is no folder {src} {where}.", fix)
        return None
    listing, problems = read_model_folder(folder)
    if problems:
        findings.block("model-incomplete", " ".join(problem.cause for problem in problems), problems[-1].fix)
        return None
    try:
        # The results may be written into the model's own folder.
        paths = [path for path in visible_files(folder) if path.suffix not in (".gguf", ".hbm")]
        # A clone may rightly leave other formats, in subfolders, unfetched.
        if pointers := [
            path.name for path in paths if _is_used(path, folder, listing["weights"]) and _is_pointer(path)
        ]:
            seen = f"In {folder}, these are git-lfs pointers and not the files: {', '.join(pointers[:5])}."
            findings.block("model-incomplete", seen, "Run `git lfs pull` there, or download the model again.")
            return None
        sums = {str(path.relative_to(folder)): files.stamps.sha256(path) for path in paths}
        weight_count = listing["weight_bytes"] // _bytes_per_weight(folder / "config.json")
    except OSError as error:
        fix = "Check its permissions. If it is a link that leads nowhere, download the model again with --local-dir."
        findings.block("model-incomplete", f"{error.filename} cannot be read: {error.strerror}.", fix)
    except DamageError as error:
        findings.block("model-incomplete", f"{folder}/config.json {error.cause}", error.fix)
    else:
        return Model(folder, _digest(sums), sum(path.stat().st_size for path in paths), weight_count)
    return None


def _is_used(path: Path, folder: Path, weights: list[str]) -> bool:
    return path.parent == folder and (path.name in weights or path.name.startswith("tokenizer"))


def _is_pointer(path: Path) -> bool:
    with path.open("rb") as stream:
        return stream.read(len(_LFS_POINTER)) == _LFS_POINTER


def _bytes_per_weight(config_file: Path) -> int:
    config = read_json(config_file)
    return 4 if "float32" in (config.get("dtype"), config.get("torch_dtype")) else 2


def _digest(value: object) -> str:
    return hashlib.sha256(json.dumps(value, sort_keys=True).encode()).hexdigest()[:16]
