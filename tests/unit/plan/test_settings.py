"""The operator's variables, and the scope of a run."""

import json
from pathlib import Path

import pytest
from ansible_collections.npuops.provision.plugins.plugin_utils.findings import Findings
from ansible_collections.npuops.provision.plugins.plugin_utils.scope import (
    file_folders,
    judge_skipped_tags,
    roles_to_judge,
)
from ansible_collections.npuops.provision.plugins.plugin_utils.settings import ROLES, role_specs

from tests.unit.plan.tables import assert_findings

SECRET = "sk-very-secret"
JUNK = [True, -1, 1.5, "", "~x y", ["x", None], {1: {"x": []}}]


@pytest.mark.parametrize(
    ("variables", "words"),
    [
        ({"npu_driver_format": "deb"}, "npu_driver_format | one of auto, rpm, run"),
        ({"npu_driver_wait": "10m"}, "npu_driver_wait | a whole number"),
        ({"npu_driver_wait": True}, "npu_driver_wait | a whole number"),
        ({"provision_allow_reboot": "maybe"}, "provision_allow_reboot | true or false"),
        ({"npu_driver_version": 25.10}, "npu_driver_version | in quotes"),
        ({"os_repo_iso": False}, "os_repo_iso | in quotes"),
        ({"vllm_image": ["a"]}, "vllm_image | text"),
        ({"toolchain_extra_packages": [{"name": "htop"}]}, "toolchain_extra_packages | a list of texts"),
        ({"vllm_services": [{"name": "qwen"}]}, "vllm_services | a mapping"),
        ({"vllm_services": {"qwen": "all"}}, "vllm_services.qwen must be a mapping | cards"),
        ({"vllm_services": {"Qwen3.6": {}}}, "Qwen3.6 cannot be a name | lower-case"),
        ({"vllm_services": {"../x": {}}}, "cannot be a name"),
        ({"vllm_services": {7: {}}}, "quote a name that is a number"),
        ({"vllm_services": {"qwen": {"port": True}}}, "vllm_services.qwen.port | a whole number"),
        ({"vllm_services": {"qwen": {"api_key": 83}}}, "api_key is a number | quotes"),
        ({"vllm_services": {"qwen": {"extra_args": ["--config", {"a": 1}]}}}, "extra_args | a list of texts"),
        ({"provision_data_dir": "data"}, "provision_data_dir is 'data' | absolute"),
        ({"provision_data_dir": "/data/.."}, "provision_data_dir"),
        ({"docker_engine_data_root": "/a\nb"}, "docker_engine_data_root"),
    ],
    ids=str,
)
def test_wrong_values(site, variables, words):
    assert_findings(site.set(**variables).plan(), [f"blocking setting-invalid: {words}"])


@pytest.mark.parametrize(("key", "meant"), [("max-model-len", "max_model_len"), ("Port", "port"), ("card", "cards")])
def test_a_misspelt_key(site, key, meant):
    expected = f"blocking setting-unknown: vllm_services.qwen has the unknown key {key}. | Did you mean {meant}?"
    assert_findings(site.service(**{key: 1}).plan(), [expected])


def test_a_misspelt_key_in_a_model(site):
    site.variables["models"]["qwen"]["scr"] = "x"
    assert_findings(site.plan(), ["blocking setting-unknown: models.qwen | The keys are src, path"])


def test_text_from_an_ini_inventory_or_the_command_line_is_converted(site):
    plan = site.set(provision_allow_reboot="no", docker_engine_options=None).service(port="8001", cards="0,1").plan()
    assert_findings(plan, [])
    assert (plan["npu_driver"]["may_reboot"], plan["vllm"]["services"][0]["port"]) == (False, 8001)


@pytest.mark.parametrize("junk", JUNK, ids=str)
def test_junk_everywhere_gives_findings_and_no_traceback(site, junk):
    service, model = role_specs("vllm")["service"]["options"], role_specs("models")["model"]["options"]
    names = {name for role in ROLES for name in role_specs(role)["main"]["options"]} - {"provision_knowledge"}
    site.set(**dict.fromkeys(names, junk))
    site.set(models={"qwen": dict.fromkeys(model, junk)}, vllm_services={"qwen": dict.fromkeys(service, junk)})
    assert "setting-invalid" in {each["code"] for each in site.plan()["findings"]}


def test_secrets_stay_out_of_the_plan(site):
    site.service(api_key=SECRET, listen="0.0.0.0").set(docker_engine_options={"proxies": {"http-proxy": SECRET}})
    plan = site.plan()
    assert len(plan["vllm"]["services"]) == 1
    assert SECRET not in json.dumps(plan)


@pytest.mark.parametrize(
    "keys",
    [
        {"apikey": SECRET},
        {f"api_key:{SECRET}": None},
        {"api_key": [SECRET]},
        {"api_key": f"{SECRET} x"},
        {"options": {"api-key": SECRET}},
        {"options": {f"api-key={SECRET}": None}},
        {"options": [SECRET]},
        {"extra_args": ["--api-key", SECRET]},
        {"extra_args": [f"--api-key={SECRET}"]},
        {"extra_args": [f"--api-key {SECRET}"]},
        {"env": {"VLLM_API_KEY": SECRET}},
        {"env": {f"VLLM_API_KEY={SECRET}": None}},
    ],
    ids=str,
)
def test_a_misplaced_secret_is_refused_without_being_shown(site, keys):
    findings = site.service(**keys).plan()["findings"]
    assert [each["severity"] for each in findings] == ["blocking"]
    assert SECRET not in json.dumps(findings)


WORKING = list(ROLES[1:])


@pytest.mark.parametrize(
    ("caller", "in_play", "tags", "skipped", "expected"),
    [
        (None, ROLES, ["all"], [], WORKING),
        ("vllm", ROLES, ["all"], [], WORKING),
        (None, ["preflight"], ["all"], [], WORKING),
        ("models", ["models"], ["all"], [], ["models"]),
        ("models", [], ["all"], [], ["models"]),
        ("models", ["toolchain"], ["all"], [], ["toolchain", "models"]),
        (None, ROLES, ["vllm", "models"], [], ["models", "vllm"]),
        (None, ROLES, ["vllm", "all"], [], WORKING),
        (None, ROLES, ["preflight"], [], WORKING),
        (None, ROLES, ["all"], ["llama_cpp"], [role for role in WORKING if role != "llama_cpp"]),
        (None, ROLES, ["vllm"], ["vllm"], []),
        ("vllm", ROLES, ["models", "serving"], [], ["models", "vllm"]),
    ],
    ids=str,
)
def test_roles_to_judge(caller, in_play, tags, skipped, expected):
    names = ["other.collection.vllm", "docker_engine", *(f"npuops.provision.{role}" for role in in_play)]
    variables = {"ansible_role_names": names, "ansible_run_tags": tags, "ansible_skip_tags": skipped}
    assert roles_to_judge(caller, variables) == ["preflight", *expected]


@pytest.mark.parametrize(("skipped", "refusals"), [(["vllm"], 0), (["vllm", "always"], 1), (["tagged"], 1)])
def test_tags_that_cannot_be_skipped(skipped, refusals):
    judge_skipped_tags({"ansible_skip_tags": skipped}, findings := Findings())
    assert len(findings.blocking) == refusals


@pytest.mark.parametrize(
    ("inventory", "existing", "expected"),
    [
        (
            "ops/inventories/site",
            ["ops/inventories/site/files", "ops/files", "here/files"],
            "ops/inventories/site/files",
        ),
        ("ops/inventories/site", ["ops/files", "here/files"], "ops/files"),
        ("ops/inventories", ["ops/files", "here/files"], "ops/files"),
        ("ops/site", ["ops/files", "here/files"], "here/files"),
        ("ops/inventories/site", [], "here/files"),
        (None, ["here/files"], "here/files"),
    ],
    ids=str,
)
def test_where_a_relative_files_folder_is(tmp_path, inventory, existing, expected):
    for folder in existing:
        (tmp_path / folder).mkdir(parents=True)
    assert file_folders(["files"], inventory and tmp_path / inventory, tmp_path / "here") == [tmp_path / expected]


def test_absolute_and_home_folders(tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path / "home"))
    found = file_folders(["/downloads", "~/npu", "~no-such-user"], None, tmp_path)
    assert found == [Path("/downloads"), tmp_path / "home/npu", tmp_path / "~no-such-user"]


def test_a_variable_left_without_a_value_is_refused_before_its_role_would(site):
    assert_findings(site.set(npu_driver_format=None).plan(), ["blocking setting-invalid: has no value"])
