#!/usr/bin/python
# SPDX-License-Identifier: GPL-3.0-or-later
from __future__ import annotations

DOCUMENTATION = """
module: docker_static
short_description: Install Docker's programs from the static archive
author: The npuops.provision contributors
extends_documentation_fragment: npuops.provision.changes
description:
  - Unpacks the archive's C(docker/) folder into C(/usr/local/bin), without needing C(tar).
  - Replacing a running daemon's programs leaves a restart owed, which M(npuops.provision.docker_daemon) makes.
options:
  archive:
    description: The archive, on the host.
    type: path
    required: true
"""

EXAMPLES = """
- name: Install Docker
  npuops.provision.docker_static:
    archive: /home/npuops/downloads/docker-27.5.1.tgz
"""

from pathlib import Path, PurePosixPath

from ansible_collections.npuops.provision.plugins.module_utils.changes import Changes, run_module

from ..module_utils import docker, ledger, pending, systemd
from ..module_utils.archives import plain_files
from ..module_utils.files import replacing

PROGRAMS = Path("/usr/local/bin")


def converge(changes: Changes, archive: str) -> None:
    if changes.check_mode and not Path(archive).exists():
        changes.do(f"install Docker in {PROGRAMS} from {archive}")
        return
    programs = _read_programs(archive)
    # dockerd tells the installed version, so it goes last: a run that is cut is then repeated.
    for name in sorted(programs, key=lambda name: name == "dockerd"):
        path = PROGRAMS / name
        if not (path.is_file() and path.read_bytes() == programs[name]) and changes.do(f"install {path}"):
            if path.exists() and systemd.is_active(docker.UNIT):
                pending.restart_of(docker.UNIT).note()
            ledger.claim_files("docker_engine", [path])
            with replacing(path, 0o755) as stream:
                stream.write(programs[name])


def _read_programs(archive: str) -> dict[str, bytes]:
    found = ((PurePosixPath(entry.name), entry) for entry in plain_files(Path(archive)))
    return {path.name: entry.read() for path, entry in found if path.parent.name == "docker"}


def main() -> None:
    run_module(converge, archive={"type": "path", "required": True})


if __name__ == "__main__":
    main()
