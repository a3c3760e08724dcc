#!/usr/bin/python
# SPDX-License-Identifier: GPL-3.0-or-later
from __future__ import annotations

DOCUMENTATION = """
module: ascend_blas_library
short_description: Build the ascend-blas library, and install it under /usr/local
author: The npuops.provision contributors
extends_documentation_fragment: npuops.provision.changes
description:
  - The compiler has no network and a memory limit, and goes on when the connection drops. A later run takes it up.
  - The installed files are replaced only by a build that has made the library and its header.
options:
  build:
    description: The build, as M(npuops.provision.preflight) plans it. Its source must have been delivered.
    type: dict
    required: true
  timeout:
    description: Seconds to wait for the build, which is then left running.
    type: int
    default: 7200
"""

EXAMPLES = """
- name: Build the library
  npuops.provision.ascend_blas_library:
    build: "{{ ansible_facts.provision_plan.ascend_blas.build }}"
"""

import shutil
from typing import Any

from ansible_collections.npuops.provision.plugins.module_utils.changes import Changes, run_module

from ..module_utils import ascend_blas
from ..module_utils.cmake_job import CMakeJob
from ..module_utils.detached import Job


def converge(changes: Changes, build: dict[str, Any], timeout: int) -> None:
    library = ascend_blas.installed()
    if library and library["key"] == build["key"]:
        return
    if not changes.do(f"build {build['title']}, and install it under {ascend_blas.PREFIX}"):
        return
    job = Job("ascend-blas-build", timeout)
    cmake = CMakeJob("ascend-blas", job, build)
    stage = cmake.work / "stage"
    if not cmake.is_under_way():
        tree = cmake.unpack(ascend_blas.MARKS)
        shutil.rmtree(stage, ignore_errors=True)
        cmake.start(tree, ["install"], {"DESTDIR": str(stage)})
    job.join()
    cmake.require_success()
    ascend_blas.install(stage, build)
    cmake.clean_up()


def main() -> None:
    run_module(converge, build={"type": "dict", "required": True}, timeout={"type": "int", "default": 7200})


if __name__ == "__main__":
    main()
