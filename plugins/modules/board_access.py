#!/usr/bin/python
# SPDX-License-Identifier: GPL-3.0-or-later
from __future__ import annotations

DOCUMENTATION = """
module: board_access
short_description: Keep SSH logins usable
author: The npuops.provision contributors
extends_documentation_fragment: npuops.provision.changes
description:
  - Adds the system's folders to a PATH that lacks them, in C(/etc/environment), login shells, the accounts' own
    start-up files, sshd's C(SetEnv) and sudo's C(secure_path). The folders that are there stay, and stay first.
  - Reserves memory for sshd and what a login needs, and limits what logins may take together.
  - Nothing is restarted, and no session is dropped.
options:
  login_memory_percent:
    description: The share of the memory that C(user.slice) may take. By default, the limit is left as it is.
    type: int
"""

EXAMPLES = """
- name: Keep SSH logins usable
  npuops.provision.board_access:
    login_memory_percent: 85
"""

from ansible_collections.npuops.provision.plugins.module_utils.changes import Changes, run_module

from ..module_utils import login_path, memory_guard


def converge(changes: Changes, login_memory_percent: int | None) -> None:
    sshd = memory_guard.sshd_unit()
    memory_guard.protect(changes, sshd, login_memory_percent)
    login_path.mend_shells(changes)
    login_path.mend_sudo(changes)
    if sshd:
        login_path.mend_sshd(changes, sshd)


def main() -> None:
    run_module(converge, login_memory_percent={"type": "int"})


if __name__ == "__main__":
    main()
