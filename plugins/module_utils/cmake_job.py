# SPDX-License-Identifier: GPL-3.0-or-later
"""Builds a CMake project in a detached job that has no network."""

from __future__ import annotations

import re
import shlex
import shutil
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from . import job_limits, llama_tree
from .cann import ENVIRONMENT_FILE
from .command import tail
from .detached import KILLED, Job
from .errors import ProvisionError
from .files import read_pairs

_OUT_OF_MEMORY = "The compiler ran out of memory. Set llama_cpp_jobs: 1, stop what else runs, or add swap."
_FIXES = {
    "Killed signal": _OUT_OF_MEMORY,
    "or higher is required": "Install a newer cmake.",
    "No space left": "Make room in provision_data_dir.",
}


class CMakeJob:
    """`build` is the plan's: key, work_dir, source, options, jobs, memory_percent and uses_cann."""

    def __init__(self, project: str, job: Job, build: Mapping[str, Any]) -> None:
        self._project = project
        self._job = job
        self._build = build
        self.work = Path(build["work_dir"], f"{project}-{build['key']}")
        self.objects = self.work / "objects"

    def is_under_way(self) -> bool:
        """As an earlier run left it."""
        return self._job.is_running and self.work.is_dir()

    def unpack(self, marks: Sequence[str]) -> Path:
        """Clears away other builds. The objects of this one stay, so that it resumes."""
        self._job.stop()
        for other in set(self.work.parent.glob(f"{self._project}-*")) - {self.work}:
            shutil.rmtree(other)
        return llama_tree.unpack(Path(self._build["source"]["dest"]), self.work / "source", marks)

    def start(self, tree: Path, targets: Sequence[str], variables: Mapping[str, str] | None = None) -> None:
        build = self._build
        limit = job_limits.memory_limit(build["memory_percent"]) if build["memory_percent"] else None
        steps = [
            llama_tree.configure_command(tree, self.objects, build["options"]),
            llama_tree.build_command(self.objects, targets, build["jobs"] or llama_tree.jobs(free_bytes=limit)),
        ]
        variables = {**(_cann_variables() if build["uses_cann"] else {}), **(variables or {})}
        environment = ["env", *(f"{name}={value}" for name, value in variables.items())]
        script = " && ".join(map(shlex.join, steps))
        self._job.start([*environment, "/bin/sh", "-c", script], job_limits.properties(limit))

    def progress(self, patience: float) -> str | None:
        """What the build is doing after at most this many seconds, or None when it is over."""
        if self._job.wait(patience):
            return None
        percents = re.findall(r"^\[ *(\d+%|\d+/\d+)\]", self._job.log_end(), re.MULTILINE)
        return percents[-1] if percents else "configuring"

    def require_success(self, fixes: Mapping[str, str] | None = None) -> None:
        """`fixes` adds the project's own, by what shows in the log."""
        result = self._job.result()
        if result.ok:
            return
        errors = [line for line in result.output.splitlines() if re.search(r"\berror\b", line, re.IGNORECASE)]
        otherwise = _OUT_OF_MEMORY if result.status == KILLED else "Put the cause right."
        fix = next((fix for sign, fix in {**_FIXES, **(fixes or {})}.items() if sign in result.output), otherwise)
        shown = dict.fromkeys([*errors[:5], *tail(result.output, 20).splitlines()])
        raise ProvisionError(
            f"{self._project} did not build:\n" + "\n".join(shown) + "\n",
            f"{fix} The whole log is in {self._job.log}. Running services were not touched.",
        )

    def unused_options(self) -> list[str]:
        return unused_options(self._job.log_end())

    def clean_up(self) -> None:
        shutil.rmtree(self.work, ignore_errors=True)


def _cann_variables() -> dict[str, str]:
    variables = read_pairs(ENVIRONMENT_FILE)
    # In a static build, CMake tells the linker the names of CANN's libraries but not their folder.
    return {**variables, "LIBRARY_PATH": f"{variables.get('ASCEND_TOOLKIT_HOME')}/lib64"}


def unused_options(cmake_output: str) -> list[str]:
    match = re.search(r"variables were not used by the project:\n\n((?: +\w+\n)+)", cmake_output)
    return match[1].split() if match else []
