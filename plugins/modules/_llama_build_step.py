#!/usr/bin/python
# SPDX-License-Identifier: GPL-3.0-or-later
from __future__ import annotations

DOCUMENTATION = """
module: _llama_build_step
short_description: The host's part of M(npuops.provision.llama_build)
author: The npuops.provision contributors
extends_documentation_fragment: npuops.provision.changes
description:
  - Internal. Use M(npuops.provision.llama_build).
options:
  step:
    description: What to do.
    type: str
    choices: [look, compile, watch, unpack, pack, finish]
    required: true
  build:
    description: The build, as M(npuops.provision.preflight) plans it.
    type: dict
    required: true
"""

EXAMPLES = """
"""

import shutil
from pathlib import Path
from typing import Any

from ansible_collections.npuops.provision.plugins.module_utils.changes import Changes, run_module

from ..module_utils import llama_builds
from ..module_utils.llama_compile import Compilation
from ..module_utils.llama_tree import OFFLINE_OPTIONS

_SECONDS_BETWEEN_REPORTS = 20


def take_step(changes: Changes, step: str, build: dict[str, Any]) -> dict[str, Any]:
    key, work_dir = build["key"], Path(build["work_dir"])
    archive = work_dir / f"{key}.tar.gz"
    compilation = Compilation(build)

    def install(programs: list[Path]) -> None:
        title, recipe = build["title"], build["recipe"]
        llama_builds.install(key, programs, title, recipe, uses_cann=build["uses_cann"], device=build["device"])

    if step == "look":
        installed = llama_builds.read_build(key) is not None
        if not installed:
            changes.do(f"install {build['title']}, {'from source' if build['source'] else 'as a like host built it'}")
        elif llama_builds.current() != key:
            changes.do(f"go back to {build['title']}")
        return {"installed": installed, "archive": str(archive)}
    if step == "compile":
        compilation.begin()
    elif step == "watch":
        if progress := compilation.progress(_SECONDS_BETWEEN_REPORTS):
            return {"progress": progress}
        install(compilation.programs())
        compilation.clean_up()
        # Those that keep the build offline include names from other releases.
        return {"unused": [name for name in compilation.unused_options() if name not in OFFLINE_OPTIONS]}
    elif step == "unpack":
        install(llama_builds.unpack(archive, work_dir / key))
    elif step == "pack":
        llama_builds.pack(key, archive)
    else:
        llama_builds.make_current(key)
        shutil.rmtree(work_dir / key, ignore_errors=True)
        archive.unlink(missing_ok=True)
    return {}


def main() -> None:
    steps = ["look", "compile", "watch", "unpack", "pack", "finish"]
    run_module(
        take_step, step={"type": "str", "choices": steps, "required": True}, build={"type": "dict", "required": True}
    )


if __name__ == "__main__":
    main()
