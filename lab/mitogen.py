"""Mitogen, which the benchmark and a scenario try in place of Ansible's own way of running modules."""

from __future__ import annotations

import sysconfig
from pathlib import Path

SETTINGS = {
    "ANSIBLE_STRATEGY_PLUGINS": str(Path(sysconfig.get_path("purelib"), "ansible_mitogen/plugins/strategy")),
    "ANSIBLE_STRATEGY": "mitogen_linear",
}
