"""Variables that no role has: which stop a run, which warn, and what is suggested."""

from pathlib import Path

import pytest
import yaml
from ansible_collections.npuops.provision.plugins.plugin_utils.findings import Findings
from ansible_collections.npuops.provision.plugins.plugin_utils.settings import (
    OTHER_ROLES,
    ROLES,
    UNSET,
    judge_names,
    read_settings,
    role_specs,
)

from tests.unit.plan.tables import assert_findings

ROOT = Path(__file__).parents[3]
ALL_ROLES = (*ROLES, *OTHER_ROLES)
ROLE_OF = {name: role for role in ALL_ROLES for name in role_specs(role)["main"]["options"]}


def names_judged(variables):
    findings = Findings()
    judge_names(variables, read_settings(lambda _: UNSET, ROLES, findings), findings)
    return {"findings": [vars(each) for each in findings]}


@pytest.mark.parametrize(
    ("name", "severity", "words"),
    [
        ("vllm_service", "blocking", "Did you mean vllm_services?"),
        ("vllm_servcies", "blocking", "Did you mean vllm_services?"),
        ("provision_alow_reboot", "blocking", "Did you mean provision_allow_reboot?"),
        ("VLLM_IMAGE", "blocking", "Did you mean vllm_image?"),
        ("provision_reboot", "warning", "Did you mean provision_allow_reboot?"),
        ("npu_driver_allow_reboot", "warning", "Did you mean provision_allow_reboot?"),
        ("docker_engine_root", "warning", "Did you mean docker_engine_data_root?"),
        ("rollout_bacth", "warning", "Did you mean rollout_batch?"),
        ("doctor_prob", "warning", "Did you mean doctor_probe?"),
        ("vllm_port", "warning", "Did you mean the key port of an entry in vllm_services?"),
        ("vllm_owner", "warning", "It has no effect."),
    ],
)
def test_an_unknown_variable(name, severity, words):
    assert_findings(names_judged({name: 1}), [f"{severity} setting-unknown: {name} | {words}"])


@pytest.mark.parametrize(
    "variables",
    [
        dict.fromkeys(ROLE_OF),
        dict.fromkeys(["vault_vllm_services", "my_docker_engine_options", "model", "docker_users", "npu_host"]),
        {"vllm_api_key": "secret", "vllm_services": {"qwen": {"api_key": "{{ vllm_api_key }}"}}},
        {"vllm_service": {"changed": False, "stdout": "registered by the operator"}},
    ],
    ids=["every role's", "another prefix", "one that ours refer to", "a result"],
)
def test_variables_that_draw_no_finding(variables):
    assert_findings(names_judged(variables), [])


def test_what_the_roles_set_draws_no_finding():
    def set_by(node):
        if isinstance(node, dict):
            yield from ((name, 1) for key in ("ansible.builtin.set_fact", "vars") for name in node.get(key, ()))
            yield from [(node["register"], {"changed": False})] if "register" in node else ()
        for each in node.values() if isinstance(node, dict) else node if isinstance(node, list) else ():
            yield from set_by(each)

    files = [*ROOT.glob("roles/*/tasks/*.yml"), *ROOT.glob("playbooks/*.yml")]
    variables = dict(set_by([yaml.load(file.read_bytes(), yaml.CSafeLoader) for file in files]))
    assert {"vllm_proofs", "hccn_repairs"} <= set(variables)
    assert_findings(names_judged(variables), [])
