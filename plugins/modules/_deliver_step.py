#!/usr/bin/python
# SPDX-License-Identifier: GPL-3.0-or-later
from __future__ import annotations

DOCUMENTATION = """
module: _deliver_step
short_description: The host's part of M(npuops.provision.deliver)
author: The npuops.provision contributors
extends_documentation_fragment: [npuops.provision.changes, npuops.provision.delivery]
description:
  - Internal. Use M(npuops.provision.deliver).
options:
  step:
    description: What to do.
    type: str
    choices: [stage, commit, discard]
    required: true
  outdated:
    description: The files to stage.
    type: list
    elements: str
    default: []
  arrived:
    description: What to commit. It has the C(ticket), the files' C(sums), and the receiver's C(receipts).
    type: dict
    default: {}
  uploader:
    description: The ID of the user who will write to the staging folder.
    type: int
    default: 0
  executable:
    description: Give the files mode 755 instead of 644.
    type: bool
    default: false
  claim:
    description: The C(role) and C(data_dir) under which new files go into the host's ledger.
    type: dict
"""

EXAMPLES = """
"""

import inspect
import sys
from pathlib import Path
from typing import Any

from ansible_collections.npuops.provision.plugins.module_utils.changes import Changes, run_module

from ..module_utils import ledger, receiver
from ..module_utils.delivery import Delivery, host_stamps, lend
from ..module_utils.files import write_text
from ..module_utils.way_back.trial import protect


def take_step(
    changes: Changes,
    step: str,
    dest: str,
    sizes: dict[str, int],
    outdated: list[str],
    arrived: dict[str, Any],
    deep: bool,
    uploader: int,
    executable: bool,
    claim: dict[str, str] | None,
) -> dict[str, Any]:
    delivery = Delivery(Path(dest), sizes, host_stamps(deep=deep, read_only=changes.check_mode))
    if step == "stage":
        delivery.require_room(outdated)
        size = sum(sizes[path] for path in outdated)
        is_real = changes.do(f"deliver {dest} ({len(outdated)} of {len(sizes)} files, {size:,} bytes)")
        if is_real:
            protect(Path(dest))
            ledger.claim_delivery(claim, Path(dest), outdated)
        return {"replaces": delivery.replaces(outdated), **(_stage(delivery, outdated, uploader) if is_real else {})}
    if step == "commit":
        receipts = {} if deep else arrived["receipts"]
        delivery.commit(arrived["ticket"], arrived["sums"], receipts, 0o755 if executable else 0o644)
    elif changes.do(f"delete {delivery.staging}, which a cut run left"):
        delivery.discard()
    return {}


def _stage(delivery: Delivery, outdated: list[str], uploader: int) -> dict[str, Any]:
    ticket = delivery.stage(outdated, uploader)
    program, inbox = delivery.workplace / "receiver.py", delivery.workplace / f"inbox-{ticket}"
    write_text(program, inspect.getsource(receiver))
    for earlier in delivery.workplace.glob("inbox-*"):
        earlier.unlink()
    lend(inbox, uploader)
    return {
        "ticket": ticket,
        "receiver": [sys.executable, "-I", str(program), ticket],
        "inbox": str(inbox),
        "files": {path: {"name": delivery.name_in_staging(path), **delivery.partial(path)} for path in outdated},
    }


def main() -> None:
    run_module(
        take_step,
        step={"type": "str", "choices": ["stage", "commit", "discard"], "required": True},
        dest={"type": "path", "required": True},
        sizes={"type": "dict", "required": True},
        outdated={"type": "list", "elements": "str", "default": []},
        arrived={"type": "dict", "default": {}},
        deep={"type": "bool", "default": False},
        uploader={"type": "int", "default": 0},
        executable={"type": "bool", "default": False},
        claim={"type": "dict"},
    )


if __name__ == "__main__":
    main()
