#!/usr/bin/python
# SPDX-License-Identifier: GPL-3.0-or-later
from __future__ import annotations

DOCUMENTATION = """
module: endpoint_proof
short_description: Wait for a service, and have it answer a chat completion
author: The npuops.provision contributors
extends_documentation_fragment: npuops.provision.changes
description:
  - Waits for C(/health), asks for a completion, and checks that a request without the API key is refused.
  - Fails with the service's log and any known cause in it, and does so at once if the service dies.
options:
  container:
    description: The service's container. Give this or O(unit).
    type: str
  unit:
    description: The service's systemd unit.
    type: str
  address:
    description: Where the service listens, as seen from the host.
    type: str
    default: 127.0.0.1
  port:
    description: The service's port.
    type: int
    required: true
  model:
    description: The name under which the model is served.
    type: str
    required: true
  api_key:
    description: The service's API key, if it has one.
    type: str
    default: ""
  guarded_path:
    description: A path that must be refused without the key.
    type: str
    default: /v1/models
  least_npu_bytes:
    description: For llama.cpp, how much of the weights its log must show on the NPU.
    type: int
    default: 0
  forbid_acl_errors:
    description: For llama.cpp on ascend-blas, which answers even when calls to the NPU fail. Its log must show none.
    type: bool
    default: false
  start_timeout:
    description: Seconds to wait until the service is healthy.
    type: int
    default: 1800
  reply_timeout:
    description: Seconds to wait for the completion.
    type: int
    default: 180
"""

EXAMPLES = """
- name: Prove the endpoint
  npuops.provision.endpoint_proof:
    container: npuops-vllm-qwen
    port: 8000
    model: Qwen/Qwen3.6-35B-A3B
"""

RETURN = """
completion:
  description: The text that the model generated.
  returned: success
  type: str
weights:
  description: Where the weights are.
  returned: with O(least_npu_bytes)
  type: str
"""

from typing import Any

from ansible_collections.npuops.provision.plugins.module_utils.changes import Changes, run_module

from ..module_utils import proof


def prove(_: Changes, **arguments: Any) -> dict[str, Any]:
    return proof.prove(**arguments)


def main() -> None:
    run_module(
        prove,
        container={"type": "str"},
        unit={"type": "str"},
        address={"type": "str", "default": "127.0.0.1"},
        port={"type": "int", "required": True},
        model={"type": "str", "required": True},
        api_key={"type": "str", "default": "", "no_log": True},
        guarded_path={"type": "str", "default": "/v1/models"},
        least_npu_bytes={"type": "int", "default": 0},
        forbid_acl_errors={"type": "bool", "default": False},
        start_timeout={"type": "int", "default": 1800},
        reply_timeout={"type": "int", "default": 180},
    )


if __name__ == "__main__":
    main()
