# SPDX-License-Identifier: GPL-3.0-or-later
"""What preflight has to tell the operator."""

from __future__ import annotations

import textwrap
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

BLOCKING = "blocking"  # The run stops before it changes the host.
PENDING = "pending"  # Something is left undone until the operator consents.
WARNING = "warning"


@dataclass(frozen=True)
class Finding:
    code: str
    severity: str
    seen: str
    fix: str


class Findings:
    def __init__(self, earlier: Iterable[Finding] = ()) -> None:
        self._all = list(earlier)

    def __iter__(self) -> Iterator[Finding]:
        return iter(self._all)

    def add(self, severity: str, code: str, seen: str, fix: str) -> None:
        finding = Finding(code, severity, seen, fix)
        if finding not in self._all:
            self._all.append(finding)

    def block(self, code: str, seen: str, fix: str) -> None:
        self.add(BLOCKING, code, seen, fix)

    def defer(self, code: str, seen: str, fix: str) -> None:
        self.add(PENDING, code, seen, fix)

    def warn(self, code: str, seen: str, fix: str) -> None:
        self.add(WARNING, code, seen, fix)

    @property
    def blocking(self) -> list[Finding]:
        return [finding for finding in self._all if finding.severity == BLOCKING]

    @property
    def warnings(self) -> list[str]:
        """As a task's result has them."""
        return [f"{finding.seen} {finding.fix}" for finding in self._all if finding.severity == WARNING]


def refusal(blocking: list[Finding], verdict: str = "Preflight stopped this host") -> str:
    count = "1 problem" if len(blocking) == 1 else f"{len(blocking)} problems"
    entries = (
        f"{number}. [{finding.code}] {finding.seen}\n{textwrap.indent('Fix: ' + finding.fix, '   ')}"
        for number, finding in enumerate(blocking, 1)
    )
    return "\n\n".join([f"{verdict}, with {count} to fix.", *entries])


def size_text(size: float) -> str:
    return f"{size / 2**30:.1f} GiB" if size >= 2**30 else f"{size / 2**20:.0f} MiB"
