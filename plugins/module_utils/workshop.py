# SPDX-License-Identifier: GPL-3.0-or-later
"""The folder in which models are converted, on the controller or on a host.

Each step makes one thing under a draft name and renames it last, and its name holds a hash of what it was made from.
So whatever exists is whole and current, even if the run that started the step was cut.
"""

from __future__ import annotations

import hashlib
import re
import shlex
import shutil
import sys
from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TypedDict, cast

from .command import Result, tail
from .errors import ProvisionError
from .files import make_folder, write_text
from .gguf import read_gguf
from .limits import MAX_DEPTH
from .llama_tree import OFFLINE_OPTIONS, build_command, configure_command, jobs, unpack
from .parsing import LimitError, as_text, read_bytes
from .workshop_hbm import PYTHON, HbmOptions, compile_commands

CONVERTER = "convert_hf_to_gguf.py"
REQUIREMENTS = "requirements/requirements-convert_hf_to_gguf.txt"
UNQUANTIZED = ("F16", "BF16", "F32")
_QUANTIZER = "llama-quantize"
# The work folder may be one that the operator also uses, so nothing is deleted that has another kind of name.
_SCRATCH_NAME = re.compile(r"[0-9a-f]{16}(-\w+\.gguf|\.hbm)?(\.partial)?")

Runner = Callable[[Sequence[str]], Result]


class Tools(TypedDict):
    """Paths are those of the machine that converts."""

    source_id: str
    source: str | None
    wheels: str | None
    python: str | None
    quantize: str | None
    sdk_id: str
    sdk: str | None  # The folder of oellm_build's wheels.
    hbm_python: str | None


class Order(TypedDict):
    # Stands for the model's files together with the source, or with the SDK and its options.
    id: str
    quantization: str
    hbm: HbmOptions | None  # None for a GGUF file.
    model: str | None


@dataclass(frozen=True)
class _Recipe:
    commands: list[list[str]]
    fix: str


class Workshop:
    def __init__(self, folder: Path, tools: Tools) -> None:
        self.folder = folder
        self.scratch = folder / "scratch"
        self._tools = tools
        interpreter = hashlib.sha256(f"{sys.base_prefix} {sys.version}".encode()).hexdigest()[:8]
        self._venv = folder / f"venv-{tools['source_id']}-{interpreter}"
        self._python = Path(tools["python"] or self._venv / "bin/python")
        self._quantizer = Path(tools["quantize"] or folder / f"{_QUANTIZER}-{tools['source_id']}")
        self._sdk_venv = folder / f"venv-{tools['sdk_id']}"

    def result(self, order: Order) -> Path:
        if order["hbm"]:
            return self.scratch / f"{order['id']}.hbm"
        return self.scratch / f"{order['id']}-{order['quantization']}.gguf"

    def steps(self, orders: Sequence[Order]) -> list[list[str]]:
        """What is left to do for each order, once those before it are done."""
        planned: set[Path] = set()

        def is_lacking(product: Path) -> bool:
            lacking = product not in planned and not product.exists()
            planned.add(product)
            return lacking

        def for_hbm(order: Order) -> dict[str, bool]:
            compiles = is_lacking(self.result(order))
            return {"sdk": compiles and is_lacking(self._sdk_venv / "bin/python"), "compile": compiles}

        def for_gguf(order: Order) -> dict[str, bool]:
            quantized = order["quantization"] not in UNQUANTIZED
            quantizes = quantized and is_lacking(self.result(order))
            converts = (quantizes or not quantized) and is_lacking(self._unquantized(order))
            # The tools come first, so that a failing build wastes no conversion.
            return {
                "environment": converts and not self._tools["python"] and is_lacking(self._python),
                "build": quantizes and not self._tools["quantize"] and is_lacking(self._quantizer),
                "convert": converts,
                "quantize": quantizes,
            }

        needs = (for_hbm(order) if order["hbm"] else for_gguf(order) for order in orders)
        return [[step for step, is_needed in needed.items() if is_needed] for needed in needs]

    def take(self, step: str, order: Order, run: Runner, log: Path) -> None:
        make_folder(self.scratch)
        recipes = {
            "environment": self._environment,
            "build": self._build,
            "convert": self._convert,
            "quantize": self._quantize,
            "sdk": self._sdk_environment,
            "compile": self._compile,
        }
        recipe = recipes[step](order)
        # One shell runs them all, so that the renaming does not depend on this process.
        done = run(["/bin/sh", "-c", " && ".join(map(shlex.join, recipe.commands))])
        if not done.ok:
            # The kernel kills without a word.
            killed = " It was killed, most likely for lack of memory." if done.status in (-9, 137) else ""
            raise ProvisionError(
                f"The {step} step failed with status {done.status}:\n{tail(done.output)}\n",
                f"The whole log is {log}.{killed} {recipe.fix}",
            )
        if step in ("convert", "quantize"):
            _check(self._unquantized(order) if step == "convert" else self.result(order), step)

    def tidy(self, keep: Collection[str]) -> None:
        """Deletes the copies and results of all orders but those with these IDs. The tools stay."""
        for path in self.scratch.glob("*"):
            if _SCRATCH_NAME.fullmatch(path.name) and not path.name.startswith(tuple(keep)):
                if path.is_dir():
                    shutil.rmtree(path)
                else:
                    path.unlink()

    def _environment(self, order: Order) -> _Recipe:
        fix = "Without a network, set convert_wheels. Or set convert_python to a Python that has the packages."
        if self._tools["wheels"]:
            fix = f"convert_wheels must hold all of {REQUIREMENTS}, for this machine and its Python."
        return _Recipe(self._venv_commands(sys.executable, self._venv, self._tree() / REQUIREMENTS, []), fix)

    def _sdk_environment(self, order: Order) -> _Recipe:
        sdk, python = Path(str(self._tools["sdk"])), self._tools["hbm_python"] or PYTHON
        commands = self._venv_commands(python, self._sdk_venv, sdk / "requirements.txt", sorted(sdk.glob("*.whl")))
        fix = "Without a network, convert_wheels must hold what the SDK's oellm_build folder requires, for Python 3.10."
        return _Recipe(commands, fix)

    def _venv_commands(self, python: str, venv: Path, requirements: Path, wheels: list[Path]) -> list[list[str]]:
        draft, options = _draft(venv), ["--disable-pip-version-check", "--no-input"]
        if self._tools["wheels"]:
            # An older pip asks the indexes that a requirements file names, whatever its command line says.
            offline = self.folder / "offline-requirements.txt"
            write_text(offline, "\n".join(_requirements(requirements)) + "\n")
            requirements = offline
            options += ["--no-index", "--find-links", self._tools["wheels"]]
        install = [f"{draft}/bin/python", "-I", "-m", "pip", "install", *options]
        return [
            ["rm", "-rf", draft, str(venv)],
            [python, "-I", "-m", "venv", draft],
            [*install, "--requirement", str(requirements)],
            *([[*install, *map(str, wheels)]] if wheels else []),
            # Only the first lines of the scripts in bin/ remember the old name, and none of them is used.
            ["mv", draft, str(venv)],
        ]

    def _compile(self, order: Order) -> _Recipe:
        options = cast("HbmOptions", order["hbm"])
        commands = compile_commands(self._sdk_venv, str(order["model"]), options, self.result(order))
        return _Recipe(commands, "Check the entry's family against the model, and the memory and disk that are free.")

    def _build(self, order: Order) -> _Recipe:
        build = self.folder / f"build-{self._tools['source_id']}"
        commands = [
            configure_command(self._tree(), build, OFFLINE_OPTIONS),
            build_command(build, [_QUANTIZER], jobs()),
            ["mv", str(build / "bin" / _QUANTIZER), str(self._quantizer)],
            ["rm", "-rf", str(build)],
        ]
        return _Recipe(commands, f"Put that right, or set convert_quantize to a {_QUANTIZER} that is already built.")

    def _convert(self, order: Order) -> _Recipe:
        made = self._unquantized(order)
        # -E keeps the operator's PYTHONPATH out of the environment that was made for this.
        python = [str(self._python)] if self._tools["python"] else [str(self._python), "-E"]
        arguments = [str(order["model"]), "--outfile", _draft(made), "--outtype", _precision(order).lower()]
        commands = [["env", "HF_HUB_OFFLINE=1", *python, str(self._tree() / CONVERTER), *arguments], *_publish(made)]
        return _Recipe(commands, "Check that the download is complete, and that this llama.cpp is new enough for it.")

    def _quantize(self, order: Order) -> _Recipe:
        made = self.result(order)
        command = [str(self._quantizer), str(self._unquantized(order)), _draft(made), order["quantization"]]
        return _Recipe([command, *_publish(made)], f"Choose another quantization, or a newer {_QUANTIZER}.")

    def _unquantized(self, order: Order) -> Path:
        return self.result({**order, "quantization": _precision(order)})

    def _tree(self) -> Path:
        return unpack(Path(str(self._tools["source"])), self.folder / f"source-{self._tools['source_id']}")


def _precision(order: Order) -> str:
    return order["quantization"] if order["quantization"] in UNQUANTIZED else "F16"


def _draft(path: Path) -> str:
    return f"{path}.partial"


def _publish(path: Path) -> list[list[str]]:
    """The mode lets the login user fetch what root has made."""
    return [["chmod", "644", _draft(path)], ["mv", _draft(path), str(path)]]


def _check(made: Path, step: str) -> None:
    try:
        read_gguf(made)
    except ProvisionError as error:
        made.unlink(missing_ok=True)
        raise ProvisionError(
            f"The {step} step reported success, but {error.cause}", "Check the free space there, and run again."
        ) from None


def _requirements(path: Path, depth: int = 1) -> Iterator[str]:
    """The lines of a requirements file and of those that it includes, without the indexes."""
    if depth > MAX_DEPTH:
        raise LimitError(path, MAX_DEPTH, "levels of inclusion")
    for line in as_text(read_bytes(path)).splitlines():
        option, _, value = line.strip().partition(" ")
        if option in ("-r", "--requirement"):
            yield from _requirements(path.parent / value.strip(), depth + 1)
        elif not option.startswith(("-i", "--index-url", "--extra-index-url")):
            yield line
