#!/usr/bin/python
# SPDX-License-Identifier: GPL-3.0-or-later
from __future__ import annotations

DOCUMENTATION = """
module: os_packages
short_description: Install the operating system's packages
author: The npuops.provision contributors
extends_documentation_fragment: npuops.provision.changes
description:
  - Installs those of the packages that are missing, with dnf or apt. Unreachable repositories are passed over.
  - Unlike M(ansible.builtin.dnf) and M(ansible.builtin.apt), it goes on when the connection drops, and its check mode
    works before the repository exists.
  - With dnf it upgrades nothing that it need not. The exclusions in C(dnf.conf), such as the kernel hold, do not apply.
  - With apt it removes nothing, and upgrades only what O(names) has with a version. It waits for dpkg's lock, finishes
    an interrupted installation first, and leaves the host's package lists as they are.
options:
  names:
    description: Package names, each with or without C(-version-release.arch) for dnf, or C(=version) for apt.
    type: list
    elements: str
    required: true
  from_disc:
    description: Use only the repository that M(npuops.provision.disc_repo) made.
    type: bool
    default: false
  from_folder:
    description: With apt, use only this folder of C(.deb) files, which has a C(Packages) index.
    type: path
"""

EXAMPLES = """
- name: Install a compiler
  npuops.provision.os_packages:
    names: [gcc, make]
"""

import shutil
from pathlib import Path

from ansible_collections.npuops.provision.plugins.module_utils.changes import Changes, run_module

from ..module_utils import apt, dnf
from ..module_utils.command import tail
from ..module_utils.detached import Job
from ..module_utils.disc_repo import REPOSITORY
from ..module_utils.errors import ProvisionError

APT_FOLDER = Path("/var/cache/npuops/apt")


def converge(changes: Changes, names: list[str], from_disc: bool, from_folder: str | None) -> None:
    if apt.is_native():
        _with_apt(changes, names, Path(from_folder) if from_folder else None)
    else:
        _with_dnf(changes, names, from_disc)


def _with_dnf(changes: Changes, names: list[str], from_disc: bool) -> None:
    job = Job("dnf", timeout=3600)
    job.join()
    missing = dnf.missing(names)
    if not missing or not changes.do(f"install {', '.join(missing)}"):
        return
    result = job.run(dnf.install_command(missing, REPOSITORY if from_disc else None))
    if still_missing := dnf.missing(missing):
        fix = "Put the cause right and run again."
        if "GPG" in result.output:
            fix = "The packages are not signed with their repository's key. Get a genuine ISO or mirror."
        raise ProvisionError(f"dnf did not install {', '.join(still_missing)}:\n{tail(result.output)}\n", fix)


def _with_apt(changes: Changes, names: list[str], debs: Path | None) -> None:
    job = Job("apt", timeout=3600 + apt.LOCK_WAIT)
    job.join()
    if apt.missing(names) and not changes.check_mode:
        apt.wait_for_lock()
        if apt.was_interrupted() and changes.do("finish an interrupted dpkg"):
            job.run(apt.REPAIR_COMMAND)  # What this cannot configure lacks a dependency, which apt then fetches.
    missing = apt.missing(names)
    if not missing or not changes.do(f"install {', '.join(missing)}"):
        return
    shutil.rmtree(APT_FOLDER, ignore_errors=True)
    try:
        _install_from(apt.Sources(APT_FOLDER, debs), missing, job)
    finally:
        if not job.is_running:
            shutil.rmtree(APT_FOLDER, ignore_errors=True)


def _install_from(sources: apt.Sources, names: list[str], job: Job) -> None:
    failures = apt.source_failures(job.run(sources.update_command()))
    forecast = sources.forecast(names)
    if forecast["error"]:
        cause = "\n".join([f"apt cannot install {', '.join(names)}: {forecast['error']}.", *failures, ""])
        raise ProvisionError(cause, "Check the names and the sources in /etc/apt, and run again.")
    if effects := apt.unasked(forecast, names):
        raise ProvisionError(
            f"To install {', '.join(names)}, apt would {effects}.",
            f"If that is acceptable, run `apt-get update && apt-get install {' '.join(names)}` on the host.",
        )
    output = "\n".join(job.run(command).output for command in sources.install_commands(names))
    if still_missing := apt.missing(names):
        cause = f"apt did not install {', '.join(still_missing)}:\n{tail(output)}\n"
        raise ProvisionError(cause, "Put the cause right and run again.")


def main() -> None:
    run_module(
        converge,
        names={"type": "list", "elements": "str", "required": True},
        from_disc={"type": "bool", "default": False},
        from_folder={"type": "path"},
    )


if __name__ == "__main__":
    main()
