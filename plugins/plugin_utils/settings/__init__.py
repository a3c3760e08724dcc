# SPDX-License-Identifier: GPL-3.0-or-later
"""The operator's variables: checked against the roles' argument specs, spelt one way, and completed with defaults."""

from __future__ import annotations

from .names import did_you_mean, judge_names
from .reading import UNSET, plain, read_role, read_settings, read_variable
from .specs import OTHER_ROLES, ROLES, default_of, role_specs

__all__ = [
    "OTHER_ROLES",
    "ROLES",
    "UNSET",
    "default_of",
    "did_you_mean",
    "judge_names",
    "plain",
    "read_role",
    "read_settings",
    "read_variable",
    "role_specs",
]
