# SPDX-License-Identifier: GPL-3.0-or-later
"""The kernel_verdict filter."""

from __future__ import annotations

DOCUMENTATION = """
name: kernel_verdict
short_description: Tell whether an Ascend driver works on a kernel
description:
  - Judges by the kernel's release, not only by the service pack. A pair that nobody has reported on is untested.
positional: driver_version, knowledge
options:
  _input:
    description: A kernel release, as C(uname -r) prints it.
    type: str
    required: true
  driver_version:
    description: The driver's version.
    type: str
    required: true
  knowledge:
    description: More rules, in the shape of the C(provision_knowledge) variable. They come before the collection's.
    type: dict
"""

EXAMPLES = """
- name: Refuse a kernel that the driver cannot use
  ansible.builtin.assert:
    that: verdict.status != 'incompatible'
    fail_msg: "{{ verdict.reason }} {{ verdict.fix }}"
  vars:
    verdict: "{{ ansible_facts.kernel | npuops.provision.kernel_verdict('25.5.2') }}"
"""

RETURN = """
_value:
  description: The verdict.
  type: dict
  contains:
    status:
      description: V(supported), V(untested) or V(incompatible).
      type: str
    reason:
      description: The evidence.
      type: str
    fix:
      description: What to do. Empty for a supported pair.
      type: str
"""

import re
from collections.abc import Callable, Mapping
from dataclasses import asdict
from typing import Any

from ansible.errors import AnsibleFilterError

from ..module_utils.errors import ProvisionError
from ..plugin_utils.knowledge import Knowledge
from ..plugin_utils.settings import forms


def kernel_verdict(
    kernel: object, driver_version: object, knowledge: Mapping[str, Any] | None = None
) -> dict[str, str]:
    release = str(kernel).strip()
    if not re.fullmatch(r"\d+\.\d+\S*", release):
        raise AnsibleFilterError(f"{kernel!r} is not a kernel release. Give the output of `uname -r`.")
    try:
        driver = forms.version(driver_version, "driver_version") if isinstance(driver_version, (str, float)) else None
        if not driver or not re.fullmatch(r"\d+(\.\w+)+", driver):
            raise ProvisionError(f"{driver_version!r} is not a driver version.", "Give one such as '25.5.2'.")
        return asdict(Knowledge(knowledge).kernel_verdict(release, driver))
    except ProvisionError as error:
        raise AnsibleFilterError(str(error)) from None


class FilterModule:
    def filters(self) -> dict[str, Callable[..., Any]]:
        return {"kernel_verdict": kernel_verdict}
