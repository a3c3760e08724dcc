# SPDX-License-Identifier: GPL-3.0-or-later
"""Files on the controller that the operator may have encrypted with ansible-vault."""

from __future__ import annotations

from pathlib import Path

from ansible.errors import AnsibleError
from ansible.parsing.dataloader import DataLoader

from ..module_utils.errors import ProvisionError
from ..module_utils.limits import MAX_SECRET_BYTES
from ..module_utils.parsing import LimitError


def read_maybe_vaulted(loader: DataLoader, path: Path) -> bytes:
    if path.is_file() and path.stat().st_size > MAX_SECRET_BYTES:
        raise LimitError(path, MAX_SECRET_BYTES, "bytes")
    try:
        content: bytes = loader._get_file_contents(str(path))[0]
    except AnsibleError as error:
        fix = "A vault needs --ask-vault-pass or --vault-password-file."
        raise ProvisionError(f"It cannot be read: {error.message}", fix) from None
    return content
