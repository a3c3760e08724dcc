# SPDX-License-Identifier: GPL-3.0-or-later
"""Compares vendor versions such as 25.5.2, 25.0.rc1.1 and 20.10.24+dfsg1."""

from __future__ import annotations

import re

_FIELD = re.compile(r"([a-z]?)(\d{1,20})")


def version_key(version: str) -> tuple[tuple[bool, int], ...]:
    """Sorts 24.1.rc3 before 24.1.0. Case, a leading v, and build marks such as .B030 do not count."""
    text = re.sub(r"^v|\.b\d+$|[+~].*$", "", version.strip().lower())
    return tuple((not letters, int(number)) for letters, number in _FIELD.findall(text))


def same_version(one: str | None, other: str | None) -> bool:
    return one is not None and other is not None and version_key(one) == version_key(other)
