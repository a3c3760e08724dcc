#!/usr/bin/python
# SPDX-License-Identifier: GPL-3.0-or-later
from __future__ import annotations

DOCUMENTATION = """
module: _download_step
short_description: The host's part of M(npuops.provision.download)
author: The npuops.provision contributors
extends_documentation_fragment: npuops.provision.changes
description:
  - Internal. Use M(npuops.provision.download).
options:
  step:
    description: What to do.
    type: str
    choices: [start, watch]
    required: true
  dest:
    description: The path of the file or folder.
    type: path
    required: true
  source:
    description: What to download, in the options of M(npuops.provision.download).
    type: dict
    required: true
  token:
    description: The origin's access token.
    type: str
  proxy:
    description: The URL of an HTTP proxy.
    type: str
  deep:
    description: Read every file, whatever is remembered of it.
    type: bool
    default: false
  claim:
    description: The C(role) and C(data_dir) under which new files go into the host's ledger.
    type: dict
"""

EXAMPLES = """
"""

from pathlib import Path
from typing import Any

from ansible_collections.npuops.provision.plugins.module_utils.changes import Changes, run_module

from ..module_utils.delivery import host_stamps
from ..module_utils.download import Download
from ..module_utils.way_back.trial import protect

_WATCH_SECONDS = 10


def take_step(
    changes: Changes,
    step: str,
    dest: str,
    source: dict[str, Any],
    token: str | None,
    proxy: str | None,
    deep: bool,
    claim: dict[str, str] | None,
) -> dict[str, Any]:
    download = Download(Path(dest), source, token, proxy, claim)
    stamps = host_stamps(deep=deep, read_only=changes.check_mode)
    if step == "start":
        return {"work": download.start(changes, stamps, protect)}
    return {"arrived": download.watch(_WATCH_SECONDS, stamps)}


def main() -> None:
    run_module(
        take_step,
        step={"type": "str", "choices": ["start", "watch"], "required": True},
        dest={"type": "path", "required": True},
        source={"type": "dict", "required": True},
        token={"type": "str", "no_log": True},
        proxy={"type": "str", "no_log": True},
        deep={"type": "bool", "default": False},
        claim={"type": "dict"},
    )


if __name__ == "__main__":
    main()
