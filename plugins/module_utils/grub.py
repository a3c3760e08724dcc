# SPDX-License-Identifier: GPL-3.0-or-later
"""Which kernel GRUB boots next, on a system without grubby. It reads the menu as update-grub writes it."""

from __future__ import annotations

import re
import shlex
from dataclasses import dataclass, field
from pathlib import Path

from .files import read_pairs, read_text

FOLDER = Path("/boot/grub")


@dataclass
class _Entry:
    names: list[str]  # Its title, and its id.
    kernel: str | None = None
    entries: list[_Entry] = field(default_factory=list)


def next_kernel() -> str | None:
    """None when there is no such menu, or its default cannot be followed to a kernel."""
    config, saved = read_text(FOLDER / "grub.cfg") or "", read_pairs(FOLDER / "grubenv")
    defaults = re.findall(r'^[ \t]*set default="(.*)"$', config, re.MULTILINE)
    default = saved.get("next_entry") or (defaults[-1] if defaults else "0")
    if default == "${saved_entry}":
        default = saved.get("saved_entry") or "0"
    try:
        entry = _menu(config)
        for step in default.split(">"):
            named = [each for each in entry.entries if step in each.names]
            entry = entry.entries[int(step)] if step.isdecimal() else named[0]
    except (IndexError, ValueError):
        return None
    return entry.kernel


def _menu(config: str) -> _Entry:
    path = [top := _Entry([])]
    for line in map(str.strip, config.splitlines()):
        if re.match(r"(menuentry|submenu)\s.*\{$", line):
            words = shlex.split(line)
            ids = [word for before, word in zip(words, words[1:]) if before in ("$menuentry_id_option", "--id")]
            path[-1].entries.append(entry := _Entry([words[1], *ids]))
            path.append(entry)
        elif line == "}" and len(path) > 1:  # At the top, it ends a function.
            path.pop()
        elif image := re.match(r"linux\s+\S*/vmlinuz-(\S+)", line):
            path[-1].kernel = image[1]
    return top
