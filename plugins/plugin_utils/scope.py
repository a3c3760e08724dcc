# SPDX-License-Identifier: GPL-3.0-or-later
"""What a run covers: which roles, and which folders of downloads."""

from __future__ import annotations

import os
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from .file_store import with_home
from .findings import Findings
from .settings import ROLES

_PREFIX = "npuops.provision."


def roles_to_judge(caller: str | None, variables: Mapping[str, Any]) -> list[str]:
    """The roles that will run: those in the play, less those that tags leave out. Preflight alone judges all."""
    in_play = {
        name.removeprefix(_PREFIX) for name in variables.get("ansible_role_names", []) if name.startswith(_PREFIX)
    }
    working = set(ROLES) - {"preflight"}
    roles = ((in_play | {caller}) & working) or working
    run_tags = set(variables.get("ansible_run_tags", []))
    tagged = working if run_tags & {"all", "tagged"} else run_tags
    roles = ((tagged & roles) or roles) - set(variables.get("ansible_skip_tags", []))
    return [role for role in ROLES if role in roles or role in ("preflight", caller)]


def judge_skipped_tags(variables: Mapping[str, Any], findings: Findings) -> None:
    """Ansible marks a role's end with a task tagged `always`. Without it, `meta: end_role` crashes the whole run."""
    for tag in sorted({"always", "tagged"}.intersection(variables.get("ansible_skip_tags", []))):
        seen = f"--skip-tags {tag} leaves out tasks that the roles depend on."
        findings.block("setting-invalid", seen, "Name the tags of the roles to skip instead.")


def goes_all_at_once(variables: Mapping[str, Any]) -> bool:
    """Whether the play takes several hosts, with neither a rollout's turns nor a `serial` that leaves some waiting."""
    batch, in_play = (len(variables.get(name, ())) for name in ("ansible_play_batch", "ansible_play_hosts"))
    return 1 < batch == in_play and "__rollout_turns" not in variables


def file_folders(given: Sequence[str], inventory: Path | None, working: Path) -> list[Path]:
    """A relative folder is looked for beside the inventory, then beside its `inventories` folder, then here.

    A controller that was installed from a bundle also has that bundle, wherever it has been moved to.
    """
    around = [inventory, *inventory.parents] if inventory else []
    bases = [*around[:1], *(folder.parent for folder in around if folder.name == "inventories"), working]
    found = []
    for name in given:
        candidates = [base / with_home(name) for base in bases]
        found.append(next((path for path in candidates if path.is_dir()), candidates[-1]).resolve())
    if (bundle := os.environ.get("NPUOPS_BUNDLE")) and Path(bundle).resolve() not in found:
        found.append(Path(bundle).resolve())
    return found
