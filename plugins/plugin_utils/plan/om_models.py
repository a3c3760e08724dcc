# SPDX-License-Identifier: GPL-3.0-or-later
"""Which ONNX models have to be converted for the host's chip, and atc's arguments for each."""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from ...module_utils import om_files
from .. import command_line
from ..file_store import PackageError, visible_files
from . import builds, cann, memory
from .case import Case, Plan

_ONNX = "5"  # atc's number for the framework.
_OWN_FLAGS = ("framework", "input_shape", "model", "output", "soc_version")
# The names that npu-smi gives to several chips, which atc tells apart.
_VAGUE_NAMES = ("Ascend910",)
_NOT_MODELS = (b"<", b"version https://git-lfs")
_ROOM_PER_INPUT_BYTE = 2  # The result, and atc's intermediate files.

Entry = Mapping[str, Any]


@dataclass(frozen=True)
class Input:
    source: Path
    files: Mapping[str, Path]  # By their paths in the model's folder on the host.
    model: str


def questions(settings: Mapping[str, Any]) -> dict[str, Any] | None:
    return {"names": list(settings["om_models"])} if settings["om_models"] else None


def plan(case: Case, earlier: Plan) -> Plan:
    planned: Plan = {"conversions": [], "summary": []}
    if not case.settings["om_models"]:
        return planned
    if case.settings["om_models_jobs"] < 1:
        case.findings.block("setting-invalid", "om_models_jobs is less than 1.", "Give 1 or more.")
    version = cann.version_for(case, earlier, "om_models")
    for name, entry in case.settings["om_models"].items():
        for seen, fix in _mistakes(f"om_models.{name}", entry):
            case.findings.block("setting-invalid", seen, fix)
        soc = entry["soc_version"] or _detected_soc(case)
        conversion = _conversion(case, name, entry, soc, version)
        if soc:
            planned["conversions"] += [conversion] if conversion else []
            planned["summary"].append(["OM model", f"{om_files.output(case.data_dir, name)}, for the {soc}"])
    return planned


def _conversion(case: Case, name: str, entry: Entry, soc: str | None, cann_version: str | None) -> Plan | None:
    """None when the host has the file, or it cannot be made."""
    flags = {"framework": _ONNX, "soc_version": soc, "input_shape": entry["input_shape"], **_options(entry)}
    recipe = builds.digest([flags, cann_version])
    made = facts["made"].get(name) if (facts := case.host["om_models"]) else None
    try:
        given = _input(case, name, entry)
    except PackageError as error:
        if error.code == "model-missing" and made and made["recipe"] == recipe:
            seen = f"{error.cause} The host keeps the .om that an earlier run made."
            case.findings.warn("model-kept", seen, "Put the input back, or remove the entry, which deletes nothing.")
        else:
            case.findings.block(error.code, error.cause, error.fix)
        return None
    sums = {path: case.files.stamps.sha256(file) for path, file in given.files.items()}
    key = builds.digest([recipe, sums.pop(given.model), sums])
    if made and made["key"] == key:
        return None

    stored = f"downloads/onnx/{name}"
    folder, sizes = f"{case.data_dir}/{stored}", {path: file.stat().st_size for path, file in given.files.items()}
    room = sum(case.bytes_to_send(f"{stored}/{path}", size) for path, size in sizes.items())
    case.need_room(f"{case.data_dir}/downloads", room + _ROOM_PER_INPUT_BYTE * sum(sizes.values()), f"{name}.om")
    values = {flag: f"{folder}/{value}" if value in given.files else value for flag, value in flags.items() if value}
    return {
        "name": name,
        "key": key,
        "recipe": recipe,
        "delivery": {"src": str(given.source), "dest": folder if given.source.is_dir() else f"{folder}/{given.model}"},
        "arguments": [f"--model={folder}/{given.model}", *(f"--{flag}={value}" for flag, value in values.items())],
        "output": om_files.output(case.data_dir, name),
        "jobs": case.settings["om_models_jobs"],
        "memory_percent": memory.spare_percent(case),
        "memory_limit": entry["memory_limit"],
        "timeout": entry["timeout"],
    }


def _options(entry: Entry) -> dict[str, str]:
    return {str(key).lstrip("-").replace("-", "_"): command_line.text(value) for key, value in entry["options"].items()}


def _mistakes(where: str, entry: Entry) -> Iterator[tuple[str, str]]:
    for flag in _options(entry):
        if flag in _OWN_FLAGS:
            yield f"{where}.options has {flag}, which the role sets.", "Use the keys src, input_shape and soc_version."
        elif not re.fullmatch(r"\w+", flag, re.ASCII):
            yield f"{where}.options has a key that is no flag's name.", "Write each option as `flag: value`."
    if any(value in (None, "") or isinstance(value, (list, dict)) for value in entry["options"].values()):
        yield f"{where}.options has a value that is empty, a list or a mapping.", "Give each as atc takes it, as text."
    if entry["timeout"] < 1:
        yield f"{where}.timeout is {entry['timeout']}.", "Give 1 or more."


def _detected_soc(case: Case) -> str | None:
    npu = case.host["npu"]
    names = sorted({f"Ascend{chip['name'].removeprefix('Ascend')}" for chip in npu["chips"] if chip["name"]})
    if len(names) == 1 and names[0] not in _VAGUE_NAMES:
        return names[0]
    fix = "Set soc_version in each entry of om_models, such as Ascend310B4 or Ascend910_9391."
    if names:
        case.findings.block("om-soc-unknown", f"npu-smi's name, {' and '.join(names)}, is not enough for atc.", fix)
    elif "npu_driver" in case.roles and not case.board:  # The host is judged again once that role has run.
        seen = "om_models waits for the driver, which tells the chip's name."
        case.findings.defer("om-soc-unknown", seen, "Run again once the driver is up.")
    else:
        case.findings.block("om-soc-unknown", f"npu-smi names no chip. {npu['error'] or ''}".strip(), fix)
    return None


def _input(case: Case, name: str, entry: Entry) -> Input:
    sought = entry["src"] or f"{name}.onnx"
    source = case.files.named(sought)
    if source is None:
        seen = f"There is no {sought} for om_models.{name} in {case.files}."
        raise PackageError("model-missing", seen, "Put it there, or set its src.")
    top = source if source.is_dir() else source.parent
    files = {str(path.relative_to(top)): path for path in visible_files(source)}
    models = [path for path in files if path.lower().endswith(".onnx") or not source.is_dir()]
    if len(models) != 1:
        seen = f"{source} holds {' and '.join(models) or 'no .onnx file'}."
        code = "package-ambiguous" if models else "model-incomplete"
        raise PackageError(code, seen, "Name an ONNX file, or a folder that has just one.")
    for path, file in files.items():
        _require_content(file, is_model=path == models[0])
    return Input(source, files, models[0])


def _require_content(file: Path, *, is_model: bool) -> None:
    try:
        with file.open("rb") as stream:
            start = stream.read(64).lstrip()
    except OSError as error:
        raise PackageError("model-incomplete", f"{file} cannot be read: {error.strerror}.", "Put that right.") from None
    if is_model and (not start or start.startswith(_NOT_MODELS)):
        seen = f"{file} is empty, a web page or a git-lfs pointer, and not an ONNX model."
        raise PackageError("model-incomplete", seen, "Download it again.")
