# SPDX-License-Identifier: GPL-3.0-or-later
"""Chooses, among the operator's wheels, those that give a host's Python the packages it lacks."""

from __future__ import annotations

import email
import re
import shlex
from collections import defaultdict, deque
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path

from packaging import tags
from packaging.requirements import Requirement
from packaging.specifiers import SpecifierSet
from packaging.utils import canonicalize_name, parse_wheel_filename
from packaging.version import InvalidVersion, Version

from ..module_utils.archives import DAMAGE, entries
from ..module_utils.errors import ProvisionError
from ..module_utils.limits import MAX_HEADER_BYTES
from ..module_utils.parsing import as_text
from .downloads import damaged, open_download

_METADATA = re.compile(r"[^/]+\.dist-info/METADATA")
# The names that three glibc versions had before PEP 600.
_OLD_PLATFORMS = {17: "manylinux2014", 12: "manylinux2010", 5: "manylinux1"}


@dataclass(frozen=True)
class Target:
    """A host's CPython."""

    version: str
    arch: str
    glibc: str
    installed: Mapping[str, str]  # Versions, by canonical name.

    def __str__(self) -> str:
        return f"Python {self._short_version} on {self.arch}"

    @cached_property
    def tags(self) -> frozenset[tags.Tag]:
        release = Version(self.version).release[:2]
        interpreter = "cp{}{}".format(*release)
        platforms = [f"linux_{self.arch}", *self._manylinux(range(self._glibc_minor + 1))]
        binary = tags.cpython_tags(release, [interpreter], platforms)
        return frozenset([*binary, *tags.compatible_tags(release, interpreter, platforms)])

    def needs(self, requirement: Requirement, extras: Iterable[str] = ()) -> bool:
        """Whether its marker holds on the host. What is not given here, `packaging` takes from the controller."""
        markers = {
            "implementation_name": "cpython",
            "implementation_version": self.version,
            "os_name": "posix",
            "platform_machine": self.arch,
            "platform_python_implementation": "CPython",
            "platform_system": "Linux",
            "python_full_version": self.version,
            "python_version": self._short_version,
            "sys_platform": "linux",
        }
        marker = requirement.marker
        return marker is None or any(marker.evaluate({**markers, "extra": extra}) for extra in ("", *extras))

    def download_command(self, requirements: Iterable[str], folder: Path) -> str:
        return shlex.join(["pip", *self.download_arguments(requirements, folder)])

    def download_arguments(self, requirements: Iterable[str], folder: Path) -> list[str]:
        # pip takes these platforms literally, and they are the two that projects build for.
        platforms = self._manylinux(minor for minor in (17, 28) if minor <= self._glibc_minor)
        options = [f"--python-version={self._short_version}", *(f"--platform={each}" for each in platforms)]
        return ["download", "--only-binary=:all:", *options, f"--dest={folder}", *requirements]

    @property
    def _short_version(self) -> str:
        return ".".join(self.version.split(".")[:2])

    @property
    def _glibc_minor(self) -> int:
        return int(self.glibc.split(".")[1]) if self.glibc else 0

    def _manylinux(self, glibc_minors: Iterable[int]) -> list[str]:
        names = (name for minor in glibc_minors for name in (_OLD_PLATFORMS.get(minor), f"manylinux_2_{minor}"))
        return [f"{name}_{self.arch}" for name in names if name]


@dataclass
class Wheel:
    path: Path
    version: Version
    tags: frozenset[tags.Tag]

    @cached_property
    def metadata(self) -> tuple[SpecifierSet, list[Requirement]]:
        """The Pythons that it runs on, and what it depends on."""
        with open_download(self.path):
            try:
                (text,) = (each.read(MAX_HEADER_BYTES) for each in entries(self.path, _METADATA.fullmatch))
                fields = email.message_from_string(as_text(text))
                pythons = SpecifierSet(fields.get("Requires-Python", ""))
                return pythons, [Requirement(each) for each in fields.get_all("Requires-Dist", [])]
            except DAMAGE:
                raise damaged(self.path, "it is cut short, or has no valid metadata") from None


@dataclass
class Choice:
    wheels: dict[str, Wheel] = field(default_factory=dict)
    problems: dict[str, str] = field(default_factory=dict)  # A sentence for each package that cannot be had.
    pins: list[str] = field(default_factory=list)  # The installed packages that stood in the way.


def allows(specifier: SpecifierSet, version: str | Version) -> bool:
    try:
        return specifier.contains(Version(str(version)), prereleases=True)
    except InvalidVersion:  # Distributions patch versions freely.
        return True


class Wheelhouse:
    """Never replaces an installed package, since the system's own tools may rest on it."""

    def __init__(self, paths: Iterable[Path], target: Target) -> None:
        self._target = target
        self._wheels: dict[str, list[Wheel]] = defaultdict(list)
        for path in paths:
            with suppress(ValueError):
                name, version, _, wheel_tags = parse_wheel_filename(path.name)
                self._wheels[name].append(Wheel(path, version, wheel_tags))

    def choose(self, requirements: Sequence[Requirement]) -> Choice:
        """The newest wheels that agree. Limits on versions only accumulate, so this ends without backtracking."""
        limits: dict[str, SpecifierSet] = defaultdict(SpecifierSet)
        for requirement in requirements:
            limits[canonicalize_name(requirement.name)] &= requirement.specifier
        while (choice := self._attempt(requirements, limits)) is None:
            pass
        return choice

    def _attempt(self, requirements: Sequence[Requirement], limits: dict[str, SpecifierSet]) -> Choice | None:
        """None when a new limit rules out a wheel that was already chosen."""
        choice, seen = Choice(), set()
        queue = deque((requirement, "") for requirement in requirements)
        while queue:
            requirement, parent = queue.popleft()
            name = canonicalize_name(requirement.name)
            if installed := self._target.installed.get(name):
                if not allows(requirement.specifier, installed):
                    choice.problems[name] = f"{parent} needs {name}{requirement.specifier}; the host has {installed}."
                    choice.pins.append(f"{name}=={installed}")
                continue
            limits[name] &= requirement.specifier
            if name in choice.wheels and not allows(limits[name], choice.wheels[name].version):
                return None
            if (key := (name, frozenset(requirement.extras))) in seen:
                continue
            seen.add(key)
            usable, objections = self._sort_out(name, limits[name])
            if not usable:
                needed_by = f", which {parent} needs" if parent else ""
                choice.problems[name] = " ".join([f"No wheel gives {name}{limits[name]}{needed_by}.", *objections])
                continue
            best = max(usable, key=lambda wheel: (self._can_be_met(wheel, limits), wheel.version))
            wheel = choice.wheels.setdefault(name, best)
            queue += [(each, wheel.path.name) for each in self._dependencies(wheel, requirement.extras)]
        return choice

    def _sort_out(self, name: str, limit: SpecifierSet) -> tuple[list[Wheel], list[str]]:
        """A package's usable wheels, and what is wrong with the others."""
        verdicts = [(wheel, self._objection(wheel, limit)) for wheel in self._wheels.get(name, [])]
        return [wheel for wheel, objection in verdicts if not objection], [text for _, text in verdicts if text]

    def _objection(self, wheel: Wheel, limit: SpecifierSet) -> str | None:
        if self._target.tags.isdisjoint(wheel.tags):
            return f"{wheel.path.name} is for another Python or platform."
        if not allows(limit, wheel.version):
            return f"{wheel.path.name} is another version."
        try:
            pythons, _ = wheel.metadata
        except ProvisionError as error:
            return error.cause
        return None if allows(pythons, self._target.version) else f"{wheel.path.name} needs Python {pythons}."

    def _dependencies(self, wheel: Wheel, extras: Iterable[str] = ()) -> list[Requirement]:
        return [each for each in wheel.metadata[1] if self._target.needs(each, extras)]

    def _can_be_met(self, wheel: Wheel, limits: Mapping[str, SpecifierSet]) -> bool:
        def is_available(requirement: Requirement) -> bool:
            name = canonicalize_name(requirement.name)
            if installed := self._target.installed.get(name):
                return allows(requirement.specifier, installed)
            return bool(self._sort_out(name, requirement.specifier & limits.get(name, SpecifierSet()))[0])

        return all(map(is_available, self._dependencies(wheel)))
