# SPDX-License-Identifier: GPL-3.0-or-later
"""The profile that points the hubs' caches at the data folder."""

from __future__ import annotations

from pathlib import Path
from shlex import quote

from .changes import Changes
from .files import MANAGED

PROFILE = Path("/etc/profile.d/npuops-models.sh")


def converge(changes: Changes, path: str) -> None:
    changes.make_folder(Path(path))
    changes.write(PROFILE, _profile(path), 0o644)


def _profile(cache: str) -> str:
    return f"""\
# {MANAGED}
# Keeps model downloads off the root partition, for those who can write to the cache and have chosen no other.
if [ -w {quote(cache)} ]; then
    [ -n "${{MODELSCOPE_CACHE:-}}" ] || export MODELSCOPE_CACHE={quote(f"{cache}/modelscope")}
    [ -n "${{HF_HOME:-}}" ] || export HF_HOME={quote(f"{cache}/huggingface")}
fi
"""
