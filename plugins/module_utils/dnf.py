# SPDX-License-Identifier: GPL-3.0-or-later
"""rpm and dnf: what is installed, what is on offer, and what is held back."""

from __future__ import annotations

import re
import tempfile
from collections.abc import Sequence
from pathlib import Path

from .changes import Changes
from .command import run
from .files import read_text, write_text

CONFIG = Path("/etc/dnf/dnf.conf")
KERNEL_PATTERN = "kernel*"
# An unreachable repository is passed over for this command alone; its file stays as it is.
_TOLERANT = ["--setopt=*.skip_if_unavailable=1", "--disableexcludes=main"]
_HOLD_NOTE = f"# npuops.provision added {KERNEL_PATTERN} below: a new kernel would boot without the NPU driver."
_EXCLUDE_LINE = re.compile(r"(exclude|excludepkgs)\s*=(.*)")


def missing(packages: Sequence[str]) -> list[str]:
    """Those of the names, or `name-version-release.arch` forms, that are not installed."""
    if not packages:
        return []
    answer = run(["rpm", "-q", *packages])
    absent = set(re.findall(r"^package (\S+) is not installed$", answer.stdout, re.MULTILINE))
    return [name for name in packages if name in absent or not answer.stdout]


def owner(path: str) -> str | None:
    answer = run(["rpm", "-qf", "--qf", "%{NAME}\n", path])
    name = re.search(r"^\S+$", answer.stdout, re.MULTILINE)
    return name[0] if answer.ok and name else None


def offered(packages: Sequence[str]) -> list[str]:
    """The matching package files in the host's own repositories. Leaves no cache or log behind."""
    with tempfile.TemporaryDirectory(prefix="npuops-") as scratch:
        settings = [f"--setopt={key}={scratch}" for key in ("cachedir", "logdir", "persistdir")]
        settings += ["--setopt=*.timeout=10", "--setopt=*.retries=1"]
        query = ["repoquery", "--quiet", "--qf", "%{name}-%{version}-%{release}.%{arch}.rpm", *packages]
        listing = run(["dnf", *_TOLERANT, *settings, *query], timeout=900).stdout
    return [word for word in listing.split() if word.endswith(".rpm")]


def install_command(packages: Sequence[str], repository: str | None) -> list[str]:
    only = ["--disablerepo=*", f"--enablerepo={repository}"] if repository else []
    return ["dnf", "--assumeyes", *_TOLERANT, *only, "--refresh", "install", *packages]


def hold_kernel(changes: Changes, held: bool) -> None:
    current = read_text(CONFIG) or ""
    wanted = with_kernel_hold(current) if held else without_kernel_hold(current)
    # No diff of the text: the file may hold a proxy's password.
    if wanted != current and changes.do(f"{'hold' if held else 'release'} the kernel in {CONFIG}"):
        write_text(CONFIG, wanted)


def with_kernel_hold(config: str) -> str:
    """dnf.conf with kernels among the exclusions of [main]. All else stays as typed."""
    lines = config.splitlines()
    if "[main]" not in map(str.strip, lines):
        lines.insert(0, "[main]")
    start = [line.strip() for line in lines].index("[main]") + 1
    end = next((at for at in range(start, len(lines)) if lines[at].lstrip().startswith("[")), len(lines))
    found = [(at, match) for at in range(start, end) if (match := _EXCLUDE_LINE.fullmatch(lines[at].rstrip()))]
    if any(KERNEL_PATTERN in match[2].replace(",", " ").split() for _, match in found[-1:]):
        return config
    if found:
        at, match = found[-1]  # Of repeated keys, dnf reads the last.
        lines[at : at + 1] = [_HOLD_NOTE, f"{match[0]} {KERNEL_PATTERN}"]
    else:
        lines[start:start] = [_HOLD_NOTE, f"exclude={KERNEL_PATTERN}"]
    return "\n".join(lines) + "\n"


def without_kernel_hold(config: str) -> str:
    """Undoes with_kernel_hold. A hold that somebody else made stays."""
    pattern = re.escape(KERNEL_PATTERN)
    own_line = rf"{re.escape(_HOLD_NOTE)}\nexclude={pattern}\n"
    shared_line = rf"{re.escape(_HOLD_NOTE)}\n(.*) {pattern}(?=\s)"
    extended_line = rf"{re.escape(_HOLD_NOTE)}\n(exclude=){pattern}[ ,]+"
    return re.sub(extended_line, r"\1", re.sub(shared_line, r"\1", re.sub(own_line, "", config)))
