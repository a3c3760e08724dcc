#!/usr/bin/python
# SPDX-License-Identifier: GPL-3.0-or-later
from __future__ import annotations

DOCUMENTATION = """
module: llama_bench
short_description: Measure a llama.cpp service's speed
author: The npuops.provision contributors
extends_documentation_fragment: npuops.provision.changes
description:
  - Runs C(llama-bench) with the service's model, cards, user and memory limit. It loads a second copy of the model.
options:
  service:
    description: The service, as M(npuops.provision.preflight) plans it.
    type: dict
    required: true
  build:
    description: The key of the build that it runs.
    type: str
    required: true
"""

EXAMPLES = """
- name: Measure the first service
  npuops.provision.llama_bench:
    service: "{{ ansible_facts.provision_plan.llama_cpp.services[0] }}"
    build: "{{ ansible_facts.provision_plan.llama_cpp.build.key }}"
"""

RETURN = """
prompt_speed:
  description: Tokens a second, reading a prompt of 128.
  returned: success
  type: float
generation_speed:
  description: Tokens a second, generating 32.
  returned: success
  type: float
"""

from typing import Any

from ansible_collections.npuops.provision.plugins.module_utils.changes import Changes, run_module
from ansible_collections.npuops.provision.plugins.module_utils.parsing import printed_json

from ..module_utils import llama_builds, llama_unit
from ..module_utils.command import run, tail
from ..module_utils.detached import LOG_FOLDER
from ..module_utils.errors import ProvisionError
from ..module_utils.files import read_end, read_text, write_text

_WORKLOAD = ["--n-prompt", "128", "--n-gen", "32", "--repetitions", "2", "--output", "json"]
_FIX = "Check that there is memory for a second copy of the model, or remove the service's bench key."


def measure(_: Changes, service: dict[str, Any], build: str) -> dict[str, Any]:
    properties = [f"--property={setting}" for setting in llama_unit.confinement(service)]
    variables = [f"--setenv={name}={value}" for name, value in llama_unit.variables(service).items()]
    words = [str(llama_builds.program(build, "llama-bench")), *service["bench_arguments"], *_WORKLOAD]
    # Files, because SELinux policies may refuse to pass a pipe to systemd.
    figures, log = LOG_FOLDER / "llama-bench.json", LOG_FOLDER / "llama-bench.log"
    for stream, path in (("StandardOutput", figures), ("StandardError", log)):
        write_text(path, "")
        properties.append(f"--property={stream}=file:{path}")
    runner = ["systemd-run", "--quiet", "--collect", "--wait", *properties, *variables]
    result = run([*runner, *(word.replace("$", "$$") for word in words)], timeout=3600)
    try:
        speeds = {
            "generation_speed" if test["n_gen"] else "prompt_speed": test["avg_ts"]
            for test in printed_json(read_text(figures) or "")
        }
        return {name: speeds[name] for name in ("prompt_speed", "generation_speed")}
    except (ValueError, LookupError, TypeError):
        output = result.output + read_end(log)
        raise ProvisionError(f"llama-bench gave no figures:\n{tail(output)}\n", _FIX) from None


def main() -> None:
    run_module(measure, service={"type": "dict", "required": True}, build={"type": "str", "required": True})


if __name__ == "__main__":
    main()
