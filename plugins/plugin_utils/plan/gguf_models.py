# SPDX-License-Identifier: GPL-3.0-or-later
"""Models that are GGUF files, whole or split."""

from __future__ import annotations

import re
from pathlib import Path, PurePosixPath

from ...module_utils.errors import ProvisionError
from ...module_utils.facts import GgufFile
from ...module_utils.gguf import read_gguf
from .case import Case, Plan

_LATER_PART = re.compile(r"-(?!00001)\d{5}-of-\d{5}\.gguf$")


def is_gguf(name: str) -> bool:
    return name.lower().endswith(".gguf")


def is_gguf_source(path: Path) -> bool:
    """A GGUF file, or a folder of them as a hub's download leaves it."""
    if not path.is_dir():
        return is_gguf(path.name)
    return bool(_models_in(path)) and not any(path.glob("*.safetensors"))


def was_delivered(case: Case, name: str) -> bool:
    return _folder(case, name) in case.host["llama_cpp"]["ggufs"]


def on_host(case: Case, name: str, path: str) -> Plan | None:
    if not path.startswith("/"):
        fix = "Give the absolute path of a file on the host, or use src for one on the controller."
        case.findings.block("model-missing", f"models.{name}.path is {path}, which is not absolute.", fix)
        return None
    found: GgufFile = case.host["llama_cpp"]["ggufs"][path]
    if found["gguf"] is None:
        code = "model-incomplete" if found["exists"] else "model-missing"
        case.findings.block(code, f"The model {name}, on the host, cannot be used. {found['cause']}", found["fix"])
        return None
    first = str(PurePosixPath(found["path"]).with_name(found["gguf"]["parts"][0]))
    return {"form": "gguf", "deliveries": [], "path": first, "gguf": found["gguf"], "readable": found["readable"]}


def delivered(case: Case, name: str, source: Path | None) -> Plan | None:
    if source is None or "models" not in case.roles:
        return _earlier_copy(case, name)
    if source.is_dir():
        source, *others = _models_in(source)
        if others:
            seen = f"{source.parent} holds several models: {', '.join(path.name for path in (source, *others))}."
            case.findings.block("package-ambiguous", seen, f"Name one of them in models.{name}.src.")
            return None
    try:
        gguf = read_gguf(source)
    except ProvisionError as error:
        case.findings.block("model-incomplete", f"The model {name} cannot be used. {error.cause}", error.fix)
        return None
    parts, folder = [source.with_name(part) for part in gguf["parts"]], _folder(case, name)
    if to_send := sum(case.bytes_to_send(f"models/{name}/{part.name}", part.stat().st_size) for part in parts):
        case.need_room(f"{case.data_dir}/models", to_send, f"the model {name}")
    # The parts go as one delivery, so that no service finds some of the old and some of the new.
    first = f"{folder}/{parts[0].name}"
    delivery = {"src": list(map(str, parts)), "dest": folder} if parts[1:] else {"src": str(parts[0]), "dest": first}
    return {"form": "gguf", "deliveries": [delivery], "path": first, "gguf": gguf, "readable": True}


def _earlier_copy(case: Case, name: str) -> Plan | None:
    if not was_delivered(case, name):
        case.findings.block("model-missing", f"The model {name} is not on the host.", "Run the models role first.")
        return None
    model = on_host(case, name, _folder(case, name))
    if model and "models" in case.roles:
        seen = f"The GGUF file of {name} is not in {case.files}, so it is the host's earlier copy."
        case.findings.warn("model-kept", seen, f"If that is meant, set its path to {model['path']}.")
    return model


def _folder(case: Case, name: str) -> str:
    return f"{case.data_dir}/models/{name}"


def _models_in(folder: Path) -> list[Path]:
    return sorted(path for path in folder.iterdir() if is_gguf(path.name) and not _LATER_PART.search(path.name))
