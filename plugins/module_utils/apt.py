# SPDX-License-Identifier: GPL-3.0-or-later
"""dpkg and apt: what is installed, and what installing more would take."""

from __future__ import annotations

import os
import re
import tempfile
from collections.abc import Collection, Sequence
from functools import cached_property
from pathlib import Path
from typing import TypedDict

from .changes import Changes
from .command import Result, run, which
from .errors import ProvisionError
from .files import MANAGED, make_folder, read_pairs, read_text, write_text
from .polling import poll

DATABASE = Path("/var/lib/dpkg")
LOCK_WAIT = 1800  # Ubuntu's unattended upgrades can take this long after a board's first boot.
_QUIET = ["env", "DEBIAN_FRONTEND=noninteractive", "APT_LISTCHANGES_FRONTEND=none", "NEEDRESTART_SUSPEND=1"]
REPAIR_COMMAND = [*_QUIET, "dpkg", "--force-confdef", "--force-confold", "--configure", "--pending"]
_USABLE = ("installed", "triggers-pending", "triggers-awaited")
_STEP = re.compile(r"^Inst (\S+) (?:\[(\S+)\] )?\((\S+) ", re.MULTILINE)
_INSTALLED_ROW = re.compile(r"^(\S+)\t(\S+)\t(\S*)\t(\S*)\t(.*)", re.MULTILINE)
_REMOVAL = re.compile(r"^(?:Remv|Purg) (\S+)", re.MULTILINE)
# Read after the host's own configuration, so its sources, keys, proxies and pins all hold.
_CONFIG = """\
Dir::State::Lists "{folder}/lists";
Dir::Cache "{folder}";
Dir::Cache::Archives "{folder}/archives";
Dir::Cache::pkgcache "pkgcache.bin";
#clear APT::Update::Pre-Invoke;
#clear APT::Update::Post-Invoke;
#clear APT::Update::Post-Invoke-Success;
Acquire::Languages "none";
Acquire::IndexTargets::deb::DEP-11::DefaultEnabled "false";
Acquire::IndexTargets::deb::CNF::DefaultEnabled "false";
Acquire::IndexTargets::deb-src::Sources::DefaultEnabled "false";
Acquire::http::Timeout "20";
Acquire::https::Timeout "20";
Acquire::Retries "1";
APT::Cmd::Pattern-Only "true";
APT::Install-Recommends "false";
APT::Get::AutomaticRemove "false";
APT::Get::Fix-Broken "true";
DPkg::Use-Pty "false";
DPkg::Lock::Timeout "{lock_wait}";
DPkg::Options {{ "--force-confdef"; "--force-confold"; }};
"""
_ONLY_FOLDER = 'Dir::Etc::SourceList "{folder}/sources.list";\nDir::Etc::SourceParts "{folder}/none";\n'
INDEX = "Packages"  # In a folder of .deb files.
# The images, and the packages that would pull in a newer one. The headers of one kernel can still be installed.
_KERNELS = "linux-(image-|generic|virtual|headers-[a-z])"
_HOLD_NOTE = f"{MANAGED}. A new kernel would boot without the NPU driver."
KERNEL_HOLD = {
    Path("/etc/apt/preferences.d/npuops-kernel"): (
        f"Explanation: {_HOLD_NOTE}\nPackage: /^{_KERNELS}/\nPin: version *\nPin-Priority: -1\n"
    ),
    # unattended-upgrades sets priorities of its own.
    Path("/etc/apt/apt.conf.d/52npuops-kernel"): (
        f'// {_HOLD_NOTE}\nUnattended-Upgrade::Package-Blacklist:: "{_KERNELS}";\n'
    ),
}


class Forecast(TypedDict):
    """What installing something would do to the packages that are there."""

    error: str | None  # Why apt cannot install it.
    upgrades: list[str]  # As name=version.
    removes: list[str]


class Offer(TypedDict):
    failures: list[str]  # What apt said of the sources that it could not read.
    packages: dict[str, Forecast]


class Sources:
    """The host's sources, with package lists of their own in an empty folder.

    The lists that a board's image came with promise packages that may be out of reach. These have only what answered.
    With `debs`, that folder of .deb files is the only source. Like the other downloads, it is trusted unsigned.
    """

    def __init__(self, folder: Path, debs: Path | None = None) -> None:
        self._config = folder / "apt.conf"
        for name in ("lists", "archives"):
            make_folder(folder / name / "partial")
        folder.chmod(0o755)  # apt downloads as the user _apt.
        if debs:
            make_folder(folder / "none")
            (folder / "debs").symlink_to(debs)  # Its own path may need quoting.
            write_text(folder / "sources.list", f"deb [trusted=yes] file:{folder}/debs ./\n")
        config = _CONFIG + (_ONLY_FOLDER if debs else "")
        write_text(self._config, config.format(folder=folder, lock_wait=LOCK_WAIT))

    def update_command(self) -> list[str]:
        return self._apt_get("update")

    def install_commands(self, packages: Sequence[str]) -> list[list[str]]:
        """A half-installed package needs --reinstall, which apt refuses for one that is merely not configured."""
        steps = [["--reinstall", "--", *self._repairs]] if self._repairs else []
        return [self._apt_get("install", "--assume-yes", "--no-remove", *step) for step in [*steps, ["--", *packages]]]

    def forecast(self, packages: Sequence[str]) -> Forecast:
        return read_forecast(packages, self._simulate([*packages, *self._repairs]))

    @cached_property
    def _repairs(self) -> list[str]:
        """What an interrupted installation still lacks. apt works that out only when it is named no package."""
        states = run(["dpkg-query", "--show", r"--showformat=${binary:Package} ${db:Status-Status}\n"]).stdout
        halves = re.findall(r"^(\S+) half-installed$", states, re.MULTILINE)
        return [*halves, *(name for name, _, _ in _STEP.findall(self._simulate([]).output))]

    def _simulate(self, packages: Sequence[str]) -> Result:
        # Only at --quiet=0 does apt say which package it took for a virtual one.
        options = ["--simulate", "--quiet=0", "--option=Dir::Log::Planner="]
        return run(self._apt_get(*options, "install", "--", *packages), timeout=600)

    def _apt_get(self, *arguments: str) -> list[str]:
        return [*_QUIET, "apt-get", f"--config-file={self._config}", *arguments]


def is_native() -> bool:
    """Whether apt manages this system. Any distribution can have the other family's tools installed."""
    release = read_pairs("/etc/os-release")
    family = {release.get("ID"), *release.get("ID_LIKE", "").split()}
    return not family.isdisjoint({"debian", "ubuntu"}) and which("apt-get") is not None


def missing(packages: Sequence[str]) -> list[str]:
    """Those of the names, or `name=version` forms, that are not installed and configured."""
    if not packages:
        return []
    columns = r"${db:Status-Status}\t${Package}\t${Architecture}\t${Version}\t${Provides}\n"
    present = installed_names(run(["dpkg-query", "--show", f"--showformat={columns}"]).stdout)
    return [name for name in packages if name not in present]


def installed_names(listing: str) -> set[str]:
    """Every spelling by which the usable packages can be asked for."""
    names: set[str] = set()
    for status, package, arch, version, provides in _INSTALLED_ROW.findall(listing):
        if status in _USABLE:
            names.update(name + suffix for name in (package, f"{package}:{arch}") for suffix in ("", f"={version}"))
            names.update(each.split()[0] for each in provides.split(",") if each.strip())
    return names


def owner(path: str) -> str | None:
    match = re.search(r"^([\w.+-]+)(?::\w+)?: /", run(["dpkg-query", "--search", path]).stdout, re.MULTILINE)
    return match[1] if match else None


def hold_kernel(changes: Changes, held: bool) -> None:
    """In files of its own, so that the operator's holds are never touched."""
    for path, text in KERNEL_HOLD.items():
        if held and read_text(path) != text and changes.do(f"hold the kernel in {path}"):
            write_text(path, text)
        elif not held and path.exists() and changes.do(f"release the kernel in {path}"):
            path.unlink()


def offered(packages: Sequence[str], index: str | None = None) -> Offer:
    """What the sources can give now, or else a folder with this index. Leaves no list, cache or log behind."""
    with tempfile.TemporaryDirectory(prefix="npuops-") as scratch:
        debs = Path(scratch, "index")
        if index is not None:
            write_text(debs / INDEX, index)
        sources = Sources(Path(scratch), None if index is None else debs)
        failures = source_failures(run(sources.update_command(), timeout=900))
        return {"failures": failures, "packages": {name: sources.forecast([name]) for name in packages}}


def source_failures(update: Result) -> list[str]:
    """An unreachable source is only a warning to `apt-get update`, which then exits 0."""
    text = re.sub(r"(?<=://)[^/\s]*@", "", update.output)  # A source or proxy may have a password.
    lines = re.findall(r"^(?:E:|W:(?= Failed to fetch| GPG error)) (?!Some index files)(.+)", text, re.MULTILINE)
    return [" ".join(line.split()) for line in lines or ([] if update.ok else text.splitlines()[-1:])]


def read_forecast(packages: Sequence[str], simulation: Result) -> Forecast:
    text = simulation.output
    if not simulation.ok:
        reasons = re.findall(r"^(?:E: |\s.*?(?=(?:Pre)?Depends: |Conflicts: |Breaks: ))(.+)", text, re.MULTILINE)
        return {"error": "; ".join(each.rstrip(".") for each in reasons) or text[-300:], "upgrades": [], "removes": []}
    # apt reads a trailing + or - as an order about another package.
    unknown = [name for name in packages if not _is_mentioned(re.split("[:=]", name)[0], text)]
    return {
        "error": f"Unable to locate package {', '.join(unknown)}" if unknown else None,
        "upgrades": [f"{name}={new}" for name, old, new in _STEP.findall(text) if old not in ("", new)],
        "removes": _REMOVAL.findall(text),
    }


def unasked(forecast: Forecast, packages: Collection[str]) -> str | None:
    """What an installation would do beyond these packages, as the end of a sentence."""
    upgrades = [each for each in forecast["upgrades"] if each not in packages]
    effects = {"remove": forecast["removes"], "upgrade": [each.partition("=")[0] for each in upgrades]}
    return " and ".join(f"{verb} {', '.join(names)}" for verb, names in effects.items() if names) or None


def was_interrupted() -> bool:
    """apt refuses to work while dpkg's journal has entries."""
    return any(entry.name.isdigit() for entry in (DATABASE / "updates").glob("*"))


def wait_for_lock(seconds: float = LOCK_WAIT) -> None:
    if not poll(lambda: not any(_is_locked(DATABASE / name) for name in ("lock-frontend", "lock")), seconds):
        raise ProvisionError(
            f"Another program has held dpkg's lock in {DATABASE} for {seconds:.0f} s.",
            "`lslocks` names it. Let it finish, and run again.",
        )


def _is_locked(path: Path) -> bool:
    try:
        with path.open("rb") as stream:
            os.lockf(stream.fileno(), os.F_TEST, 0)
    except FileNotFoundError:
        return False
    except (BlockingIOError, PermissionError):
        return True
    return False


def _is_mentioned(name: str, simulation: str) -> bool:
    name = re.escape(name)
    pattern = rf"^(?:Inst|Conf) {name}[ :]|^{name}(?::\S+)? is already|instead of '{name}'"
    return re.search(pattern, simulation, re.MULTILINE) is not None
