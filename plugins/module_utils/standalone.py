# SPDX-License-Identifier: GPL-3.0-or-later
"""Code that must outlive its module, which Ansible deletes when it ends: a detached job's, or a warden's."""

from __future__ import annotations

import ast
import inspect
import sys
from collections.abc import Iterator
from importlib.util import resolve_name
from pathlib import Path
from types import ModuleType

from .files import write_text


def program(entry: ModuleType) -> dict[str, str]:
    """The files, by path, of a folder that Python runs as `entry.main()`."""
    files = {"__main__.py": f"from {_name(entry)} import main\n\nmain()\n"}
    waiting = [entry]
    while waiting:
        module = waiting.pop()
        if (path := f"{_name(module).replace('.', '/')}.py") not in files:
            files[path] = inspect.getsource(module)
            waiting += _imported_by(module, files[path])
    return files


def install(entry: ModuleType, folder: Path) -> Path:
    for path, source in program(entry).items():
        write_text(folder / path, source)
    return folder


def _name(module: ModuleType) -> str:
    return f"npuops.{module.__name__.partition('.module_utils.')[2]}"


def _imported_by(module: ModuleType, source: str) -> Iterator[ModuleType]:
    for node in ast.parse(source).body:
        if isinstance(node, ast.ImportFrom) and node.level:
            base = resolve_name("." * node.level + (node.module or ""), module.__name__.rpartition(".")[0])
            for name in (base, *(f"{base}.{each.name}" for each in node.names)):
                if name in sys.modules and not hasattr(sys.modules[name], "__path__"):
                    yield sys.modules[name]
