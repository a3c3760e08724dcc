# SPDX-License-Identifier: GPL-3.0-or-later
"""Whether a model's folder is whole. The same code runs on the controller and on hosts."""

from __future__ import annotations

import os
import re
from collections.abc import Callable, Collection, Iterator
from fnmatch import fnmatchcase
from pathlib import Path, PurePosixPath
from typing import Any, TypedDict

from .errors import ProvisionError
from .limits import MAX_SHARDS
from .model_files import DOWNLOAD_AGAIN, DamageError, check_file, read_json
from .model_folder import FIX_FOLDER, no_weights, weights_among
from .parsing import LimitError
from .stamps import Stamps

CONFIG = "config.json"
MODELSLIM = "quant_model_description.json"
_INDEXES = {"safetensors": "model.safetensors.index.json", "pytorch": "pytorch_model.bin.index.json"}
_TOKENIZERS = ("tokenizer.json", "*.model", "tokenizer.model.v*", "*.tiktoken", "vocab.*", "tekken.json")
# A clone may rightly leave pictures and other formats unfetched, so only these are checked beside the weights.
_ALSO_LOADED = (
    *_TOKENIZERS,
    *("tokenizer_config.json", "special_tokens_map.json", "merges.txt", "chat_template.*"),
    *("generation_config.json", "*processor_config.json"),
)
# Loaders take these up because they are there, whichever model they came with.
_LOADED_IF_PRESENT = (
    *_ALSO_LOADED,
    *(CONFIG, "params.json", "*.safetensors", "*.index.json", "added_tokens.json", "adapter_config.json"),
    *(MODELSLIM, "*quant_config.json", "quantize_config.json", "modules.json", "sentence_*_config.json"),
)
_MORE_TEMPLATES = "additional_chat_templates/*.jinja"
_BACKUP_SUFFIXES = (".bak", ".old", ".orig", "~")
_PARTIAL_SUFFIXES = (".incomplete", ".part", ".partial", ".crdownload")
_MODELSCOPE_TEMP = "._____temp"
_SHARD = re.compile(r"(.*)-\d{5}-of-(0\d{4})(\.\w+)", re.ASCII)
_WORTH_A_STAMP = 2**20
_FINISH = "Finish the download."


class Problem(TypedDict):
    cause: str
    fix: str


class ModelReport(TypedDict):
    path: str  # In a hub's cache, the snapshot.
    format: str | None
    weights: list[str]
    weight_bytes: int
    config: dict[str, Any]
    quantization: str | None  # By the name that vLLM has for the method.
    quantized_cache: bool
    problems: list[Problem]
    no_tokenizer: Problem | None  # Apart from the rest, since a service may take its tokenizer from elsewhere.


def check_model_folder(folder: Path, stamps: Stamps | None = None) -> ModelReport:
    """Reports every problem, and raises for none."""
    try:
        folder = snapshot_of(folder)
        return _Folder(folder, stamps).report()
    except ProvisionError as error:
        problem = Problem(cause=error.cause, fix=error.fix)
    except OSError as error:
        problem = Problem(cause=f"{folder} cannot be read: {error.strerror}.", fix="Check its permissions.")
    return ModelReport(
        path=str(folder),
        format=None,
        weights=[],
        weight_bytes=0,
        config={},
        quantization=None,
        quantized_cache=False,
        problems=[problem],
        no_tokenizer=None,
    )


def foreign_files(present: Collection[str], own: Collection[str]) -> list[str]:
    """Of the paths in a folder, those that an engine would load with a model whose files are `own`."""
    names = [path for path in {*present, *own} if "/" not in path and not path.startswith(".")]
    loaded = {*_matching(names, _LOADED_IF_PRESENT), *weights_among(names)[1]}
    loaded |= {path for path in present if fnmatchcase(path, _MORE_TEMPLATES)}
    return sorted(path for path in loaded - set(own) if not path.endswith(_BACKUP_SUFFIXES))


def snapshot_of(folder: Path) -> Path:
    """The folder itself, unless it is a model's entry in a hub's cache: then its current revision."""
    if os.path.lexists(folder / CONFIG) or not (folder / "snapshots").is_dir():
        return folder
    snapshots = {path.name: path for path in sorted((folder / "snapshots").iterdir()) if path.is_dir()}
    if (main := folder / "refs/main").is_file():
        with main.open(errors="replace") as stream:
            if current := snapshots.get(stream.read(256).strip()):
                return current
    if not snapshots:
        raise ProvisionError(f"{folder} is a hub's cache with no snapshot.", _FINISH)
    if len(snapshots) > 1:
        seen = f"{folder} is a hub's cache with several revisions: {', '.join(snapshots)}."
        raise ProvisionError(seen, "Name one of the folders in its snapshots.")
    return next(iter(snapshots.values()))


class _Folder:
    def __init__(self, path: Path, stamps: Stamps | None) -> None:
        self._path = path
        self._stamps = stamps
        self._names = sorted(each.name for each in path.iterdir() if not each.name.startswith("."))
        self._partial = dict(self._partial_downloads())
        self._problems: list[Problem] = []

    def report(self) -> ModelReport:
        expected = sorted({*self._names, *self._partial})
        config = self._config(expected)
        form, weights = self._weights(expected)
        whole = [name for name in weights if self._read(name, "file", _checked) is not None]
        for name in _matching(expected, _ALSO_LOADED):
            self._read(name, "file", _checked)
        slim = self._read(MODELSLIM, "modelslim", _modelslim) if MODELSLIM in expected else None
        declared = _declared_quantization(config)
        method = declared.get("quant_method")
        no_tokenizer = Problem(
            cause=f"{self._path} has no tokenizer, such as tokenizer.json or tokenizer.model.",
            fix="Download the model's small files too.",
        )
        return ModelReport(
            path=str(self._path),
            format=form,
            weights=weights,
            weight_bytes=sum((self._path / name).stat().st_size for name in whole),
            config=config,
            quantization="ascend" if MODELSLIM in expected else method.lower() if isinstance(method, str) else None,
            quantized_cache=bool((slim and slim["quantized_cache"]) or declared.get("kv_cache_scheme")),
            problems=self._problems,
            no_tokenizer=None if _matching(expected, _TOKENIZERS) else no_tokenizer,
        )

    def _config(self, expected: list[str]) -> dict[str, Any]:
        if CONFIG in expected:
            return self._read(CONFIG, "config", read_json) or {}
        self._add(f"{self._path} has no {CONFIG}.", FIX_FOLDER)
        return {}

    def _weights(self, expected: list[str]) -> tuple[str | None, list[str]]:
        """Those that should be there. vLLM would load what it finds, and may not miss the rest."""
        form, found = weights_among(expected)
        for kind, index in _INDEXES.items():
            if index in expected and form in (kind, None) and (listed := self._listed_in(index)):
                return kind, listed
        # ModelSlim names its index otherwise, and vLLM then loads every shard.
        others = [name for name in _matching(expected, ("*.safetensors.index.json",)) if name not in _INDEXES.values()]
        found += [name for index in others for name in self._listed_in(index)]
        if not found:
            error = no_weights(self._path, expected)
            self._add(error.cause, error.fix)
            return None, []
        series = {match.groups() for match in map(_SHARD.fullmatch, found) if match}
        if sum(int(count) for _, count, _ in series) > MAX_SHARDS:
            raise LimitError(self._path, MAX_SHARDS, "files of weights")
        for stem, count, suffix in series:
            # Some series count from 0, so that their last number is one less than their length.
            last = int(count) - (f"{stem}-00000-of-{count}{suffix}" in found)
            found += [f"{stem}-{number:05}-of-{count}{suffix}" for number in range(1, last + 1)]
        return form or "safetensors", sorted(set(found))

    def _listed_in(self, index: str) -> list[str]:
        inside = []
        for name in (self._read(index, "index", _index) or {}).get("files", []):
            if name.startswith("/") or ".." in PurePosixPath(name).parts:
                self._add(f"{self._path / index} names {name!r}, which is outside the folder.", DOWNLOAD_AGAIN)
            elif re.search(r"[\x00-\x1f\ud800-\udfff]", name):
                self._add(f"{self._path / index} names {name!r}, which is no file's name.", DOWNLOAD_AGAIN)
            else:
                inside.append(str(PurePosixPath(name)))
        return sorted(set(inside))

    def _partial_downloads(self) -> Iterator[tuple[str, str]]:
        """Each file that a download tool has not finished, with what gives that away."""
        temp = self._path / _MODELSCOPE_TEMP
        for each in temp.iterdir() if temp.is_dir() else ():
            if each.name not in self._names:
                yield each.name, f"{_MODELSCOPE_TEMP}/{each.name}"
        for name in self._names:
            final = PurePosixPath(name).stem
            # aria2 gives a file its name and full length at once, and keeps its progress beside it.
            if name.endswith(".aria2") or (name.endswith(_PARTIAL_SUFFIXES) and final not in self._names):
                yield final, name

    def _read(self, name: str, topic: str, learn: Callable[[Path], dict[str, Any]]) -> dict[str, Any] | None:
        """What `learn` finds in the file, or None once its problem is noted."""
        path = self._path / name
        try:
            if name in self._partial:
                raise DamageError(f"is only partly downloaded, as {self._partial[name]} shows.", _FINISH)
            _require_file(path)
            if self._stamps and path.stat().st_size >= _WORTH_A_STAMP:
                outcome = self._stamps.recall(path, f"model-{topic}", lambda each: _outcome(learn, each))
            else:
                outcome = _outcome(learn, path)
        except DamageError as error:
            outcome = {"cause": error.cause, "fix": error.fix}
        except OSError as error:
            outcome = {"cause": f"cannot be read: {error.strerror}.", "fix": "Check its name and permissions."}
        if "cause" in outcome:
            self._add(f"{path} {outcome['cause']}", outcome["fix"])
        return outcome.get("content")

    def _add(self, cause: str, fix: str) -> None:
        self._problems.append(Problem(cause=cause, fix=fix))


def _matching(names: list[str], patterns: tuple[str, ...]) -> list[str]:
    finished = (name for name in names if not name.endswith((*_PARTIAL_SUFFIXES, ".aria2")))
    return [name for name in finished if any(fnmatchcase(name, pattern) for pattern in patterns)]


def _require_file(path: Path) -> None:
    if path.is_symlink() and not path.exists():
        fix = "Copy a hub's cache with its blobs folder, or download the model again with --local-dir."
        raise DamageError(f"is a link to {path.readlink()}, which is not there.", fix)
    if not path.exists():
        raise DamageError("is missing.", _FINISH)
    if not path.is_file():
        raise DamageError("is not a regular file.")


def _outcome(learn: Callable[[Path], dict[str, Any]], path: Path) -> dict[str, Any]:
    """In a form that a stamp can hold."""
    try:
        return {"content": learn(path)}
    except DamageError as error:
        return {"cause": error.cause, "fix": error.fix}


def _checked(path: Path) -> dict[str, Any]:
    check_file(path)
    return {}


def _index(path: Path) -> dict[str, Any]:
    shards = read_json(path).get("weight_map")
    if not isinstance(shards, dict) or not shards or not all(isinstance(name, str) for name in shards.values()):
        raise DamageError("has no weight_map from tensors to files.")
    if len(files := set(shards.values())) > MAX_SHARDS:
        raise DamageError(f"is over the limit of {MAX_SHARDS:,} files of weights.")
    return {"files": sorted(files)}


def _modelslim(path: Path) -> dict[str, Any]:
    description = read_json(path)
    return {"quantized_cache": description.get("kv_cache_type") == "C8" or bool(description.get("fa_quant_type"))}


def _declared_quantization(config: dict[str, Any]) -> dict[str, Any]:
    holders = (each for each in (config, config.get("text_config")) if isinstance(each, dict))
    declared = (each.get("quantization_config") for each in holders)
    return next((each for each in declared if isinstance(each, dict)), {})
