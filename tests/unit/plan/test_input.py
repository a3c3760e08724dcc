"""Input as people type it: each form gives the clean form's plan, or a message that names the variable and the cause.

Values are written as YAML, and read as Ansible reads an inventory.
"""

import json
import os
import re
import subprocess
import sys
from copy import deepcopy
from pathlib import Path

import pytest
import yaml
from ansible.errors import AnsibleFilterError
from ansible.module_utils.common.arg_spec import ArgumentSpecValidator
from ansible_collections.npuops.provision.plugins.filter.kernel_verdict import kernel_verdict
from ansible_collections.npuops.provision.plugins.filter.vllm_fit import vllm_fit
from ansible_collections.npuops.provision.plugins.plugin_utils.bundle.inventory import Inventory
from ansible_collections.npuops.provision.plugins.plugin_utils.findings import Findings
from ansible_collections.npuops.provision.plugins.plugin_utils.settings import (
    OTHER_ROLES,
    ROLES,
    UNSET,
    read_role,
    role_specs,
)
from ansible_collections.npuops.provision.plugins.plugin_utils.settings.reading import FORMS

from tests.unit import builders, model_files
from tests.unit.plan import hosts
from tests.unit.plan.cann_facts import INSTALLED_CANN
from tests.unit.plan.hosts import ARCHIVE, COMPOSE, DOCKER, DRIVER_RPM, GIB, ISO, MODEL, SOURCE
from tests.unit.plan.tables import assert_findings
from tests.unit.plan.test_cloudflared import BINARY, NO_TUNNEL
from tests.unit.plan.test_edge_board import having
from tests.unit.tunnels import TOKEN

ROOT = Path(__file__).parents[3]
ALL_ROLES = (*ROLES, *OTHER_ROLES)
ROLE_OF = {name: role for role in ALL_ROLES for name in role_specs(role)["main"]["options"]}
QWEN, SMALL, YOLO = "vllm_services.qwen", "llama_cpp_services.small", "om_models.yolo"
RC_DRIVER = "Ascend-hdk-910b-npu-driver-24.1.rc3-1.aarch64.rpm"


def rows(*table):
    return pytest.mark.parametrize(("name", "typed", "expected"), table)


def arranged(site, name):
    """The reference server, or a host on which this variable has an effect."""
    if name.startswith("llama_cpp"):
        site.on_llama_cpp()
    elif name.startswith("om_models"):
        site.orangepi("310B4").only("cann", "om_models").facts("cann", **{**INSTALLED_CANN, "ops_chips": ["310b"]})
        site.write("yolo.onnx", b"\x08\x08 a model").host["om_models"] = {"made": {}}
    elif name.startswith("edge_board"):
        having(site.orangepi().health(0, "OK")).set(edge_board_swap_size="1g")
    elif name.startswith("cloudflared"):
        site.add(BINARY).only("cloudflared").host["cloudflared"] = dict(NO_TUNNEL)
    return site


def put(variables, name, typed):
    """A copy of the variables with this one, which must also pass the check that Ansible makes of a role's."""
    holder = variables = deepcopy(variables)
    *parents, key = name.split(".")
    for parent in parents:
        holder[parent] = holder.get(parent) or {}
        holder = holder[parent]
    holder[key] = yaml.safe_load(typed)
    top = name.partition(".")[0]
    spec = {top: role_specs(ROLE_OF[top])["main"]["options"][top]}
    assert not ArgumentSpecValidator(spec).validate({top: variables[top]}).error_messages
    return variables


def plan_with(site, name, typed):
    site.variables = put(site.variables, name, typed)
    return site.plan()


def assert_same_plan(site, name, typed, clean):
    expected = plan_with(arranged(site, name), name, clean)
    assert [each for each in expected["findings"] if each["severity"] == "blocking"] == []
    assert plan_with(site, name, typed) == expected


def assert_refused(site, name, typed, words):
    assert_findings(plan_with(arranged(site, name), name, typed), [f"blocking setting-invalid: {name} | {words}"])


def setting(name, typed):
    """For the variables of the other playbooks, and for the secrets, which no plan holds."""
    variables, findings = put({}, name, typed), Findings()
    found = read_role(ROLE_OF[name.partition(".")[0]], lambda each: variables.get(each, UNSET), findings)
    assert list(findings) == []
    for key in name.split("."):
        found = found[key]
    return found


def bundle_with(**variables):
    inventory = Inventory()
    inventory.add("host", variables, variables.get, None, Findings())
    return inventory


def fit(**arguments):
    return vllm_fit(model_files.QWEN36_35B, 70 * GIB, **{"chip": "910b", "memory_mb": 32768, **arguments})


@rows(
    *((f"{QWEN}.cards", typed, "[0, 1, 2, 3]") for typed in ("0-3", "0 - 3", "0,1,2,3", "'3, 2, 1, 0'", "[0-1, 2-3]")),
    *((f"{QWEN}.cards", typed, "[0, 1, 2, 3]") for typed in ("0，1，2，3", "[0，1、2，3]", "０－３", "0～3", "0–3")),
    *((f"{QWEN}.cards", typed, "[0, 1, 2, 3]") for typed in ("'[0, 1, 2, 3]'", "0 1 2 3", "[00, 01, '02', 03]")),
    (f"{QWEN}.cards", "' ALL '", "[0-7]"),
    *((f"{SMALL}.cards", typed, "[0, 1]") for typed in ("0,1", '"0,1"')),
    *((f"{SMALL}.cards", typed, "[1]") for typed in ("1", "'1'", "01", "１")),
    (f"{SMALL}.cards", "0", "[0]"),
    (f"{SMALL}.cards", "None", "none"),
    (f"{SMALL}.cards", "Auto", "[0]"),
)
def test_cards(site, name, typed, expected):
    assert_same_plan(site, name, typed, expected)


@rows(
    *((f"{QWEN}.cards", typed, "not a list of cards") for typed in ("''", "[]", "3-1", "-1", "0-9999", "0.1", "no")),
    *((f"{QWEN}.cards", typed, "not a list of cards") for typed in ("[all, 1]", "{0: 1}", "none")),
    *((f"{QWEN}.cards", typed, "names a card twice") for typed in ("0,0", "0-3,2")),
)
def test_what_is_no_list_of_cards(site, name, typed, expected):
    assert_refused(site, name, typed, expected)


def test_cards_that_a_comma_between_braces_has_cut(site):
    plan = plan_with(site.on_llama_cpp(), SMALL, "{cards: 0,1}")
    assert_findings(plan, [f"blocking setting-unknown: {SMALL} | a comma ends the value | [0, 1]"])


@rows(
    *(("npu_driver_version", typed, "25.5.2") for typed in ("v25.5.2", "V25.5.2", '"25.5.2\\n"', "２５。５。２")),
    *(("npu_driver_version", typed, "24.1.rc3") for typed in ("24.1.RC3", "v24.1.Rc3")),
    ("npu_driver_firmware_version", "v7.8.0.7.220", "7.8.0.7.220"),
    ("docker_engine_version", "v27.5.1", "27.5.1"),
)
def test_versions(site, name, typed, expected):
    if "rc" in expected:
        site.add(RC_DRIVER).kernel("5.10.0-60.18.0.50.oe2203.aarch64").lacks().absent_packages.clear()
        site.facts("kernel", has_headers=True)
    assert_same_plan(site, name, typed, expected)


@rows(
    ("cann_version", "8.0", "8.0"),
    ("cann_version", "v8.1.RC1", "8.1.RC1"),
    ("cann_version", "''", None),
    ("npu_exporter_version", "7.12", "7.12"),
    ("docker_engine_version", "27", "27"),
    ("bundle_cloudflared_version", "v2026.8.2", "2026.8.2"),
    ("bundle_compose_version", "V2.40.3", "2.40.3"),
    ("bundle_python", "3.10", "3.10"),
    ("bundle_python", "3.9", "3.9"),
    ("bundle_controller_pythons", "[3.10, 3.11, '3.12']", ["3.10", "3.11", "3.12"]),
    ("bundle_controller_pythons", "3.11， 3.12", ["3.11", "3.12"]),
)
def test_versions_that_can_mean_only_one_thing(name, typed, expected):
    assert setting(name, typed) == expected


@rows(*((name, "25.10", "25.1 or 25.10 | in quotes") for name in ROLE_OF if re.match(r"(?!bundle).*_version$", name)))
def test_a_version_that_has_lost_a_zero(site, name, typed, expected):
    assert_refused(site, name, typed, expected)


@pytest.mark.parametrize(
    ("driver", "knowledge", "name"),
    [
        (25.10, None, "driver_version"),
        ("25.5.2", {"kernels": [{"kernel": "*", "status": "supported", "driver_at_most": 25.10}]}, "driver_at_most"),
        ("25.5.2", {"firmware_for_driver": {25.10: ["7.8"]}}, "firmware_for_driver"),
    ],
    ids=str,
)
def test_a_filters_version_that_has_lost_a_zero(driver, knowledge, name):
    with pytest.raises(AnsibleFilterError, match=rf"{name} .*25\.1 or 25\.10\. Put it in quotes"):
        kernel_verdict("6.6.0", driver, knowledge)


@pytest.mark.parametrize("typed", ["910B", "Ascend910B4", "ASCEND 910b", "ascend-910b", "９１０Ｂ", "910b\n"])
def test_chips(typed):
    assert bundle_with(bundle_chip=typed).machines["host"].chip.family == "910b"
    assert fit(chip=typed) == fit()


@rows(
    *((f"{YOLO}.soc_version", typed, "Ascend310B4") for typed in ("ascend310b4", "ASCEND310B4", "310b4", "310B4")),
    ("provision_knowledge", "{chips: {910B: {title: Ours}}}", "{chips: {910b: {title: Ours}}}"),
)
def test_chips_in_a_plan(site, name, typed, expected):
    assert_same_plan(site, name, typed, expected)


@rows(
    (f"{YOLO}.soc_version", "ascend910prob", "Ascend910ProB"),
    (f"{YOLO}.soc_version", "Ascend910_9391", "Ascend910_9391"),
    ("convert_models.x.march", "Nash-E", "nash-e"),
    ("rdk_llm_services.x.family", "DeepSeek", "deepseek"),
    ("remove_components", "vLLM， Models", ["vllm", "models"]),
    ("npu_exporter_allow_from", "[192.0.2.1，ANY]", ["192.0.2.1", "any"]),
    ("toolchain_extra_packages", "'[htop, NetworkManager]'", ["htop", "NetworkManager"]),
    ("os_repo_iso", "None", "none"),
)
def test_words(name, typed, expected):
    assert setting(name, typed) == expected


@pytest.mark.parametrize("typed", ["'false'", "'no'", "'False'", "'OFF'", "'0'", "0", '"no\\n"'])
def test_every_switch_can_be_turned_off_with_text(typed):
    switches = [name for name, role in ROLE_OF.items() if role_specs(role)["main"]["options"][name]["type"] == "bool"]
    for name in (*switches, "cann_install", f"{QWEN}.allow_unauthenticated", "models.qwen.download"):
        assert setting(name, typed) is False, name


@rows(
    ("provision_allow_reboot", "'no'", "false"),
    ("provision_allow_reboot", "'Yes'", "true"),
    ("npu_driver_install_firmware", "'false'", "false"),
    ("cann_install", "AUTO", "auto"),
)
def test_switches(site, name, typed, expected):
    assert_same_plan(site, name, typed, expected)


@rows(
    *((f"{QWEN}.shm_size", typed, "64g") for typed in ("64G", "64GB", "64 GiB", "６４ｇ")),
    (f"{QWEN}.shm_size", "1T", "1024g"),
    *((f"{SMALL}.memory_limit", typed, "12g") for typed in ("12G", "12288MB", "' 12.0 GiB'")),
    (f"{YOLO}.memory_limit", "4G", "4096m"),
    ("edge_board_swap_size", "8G", "8g"),
    ("edge_board_swap_size", "0", "null"),
    *((f"{SMALL}.context", typed, "8192") for typed in ("8k", "8K", "'8192'", "８ k")),
    (f"{SMALL}.ubatch_size", "0.5k", "512"),
    *((f"{QWEN}.max_model_len", typed, "32K") for typed in ("32 K", "３２Ｋ")),
    (f"{QWEN}.max_model_len", "32768.0", "32768"),
)
def test_sizes(site, name, typed, expected):
    assert_same_plan(site, name, typed, expected)


@rows(
    ("rdk_llm_services.x.memory_limit", "128G", 128 * GIB),
    ("convert_models.x.cache_len", "4k", 4096),
    (f"{SMALL}.context", "256k", 262144),
)
def test_what_a_unit_is_worth(name, typed, expected):
    assert setting(name, typed) == expected


@pytest.mark.parametrize(("typed", "tokens"), [("256k", 256_000), ("256K", 262_144), ("２５６ k", 256_000)])
def test_vllms_own_k_depends_on_its_case(typed, tokens):
    small = {"tensor_parallel": 4, "utilization": 0.6}  # Too little memory, so that the answer quotes the length.
    assert fit(max_model_len=typed, **small) == fit(max_model_len=tokens, **small) != fit(max_model_len=1, **small)


@rows(
    *((f"{QWEN}.shm_size", typed, "with its unit") for typed in ("128", "0g", "g", "1,5g")),
    (f"{SMALL}.context", "8m", "a number of tokens"),
    (f"{SMALL}.context", "yes", "a number of tokens"),
    ("edge_board_swap_size", "1m", "at least"),
    (f"{YOLO}.soc_version", "Atlas", "such as Ascend310B4"),
    ("cann_install", "always", "auto, true or false"),
)
def test_what_cannot_be_read(site, name, typed, expected):
    assert_refused(site, name, typed, expected)


@pytest.mark.parametrize(
    "typed",
    [
        "{0}\n",
        " {0}\r\n",
        "sudo cloudflared service install {0}",
        "sudo dpkg -i cloudflared.deb &&\n\nsudo cloudflared service install {0}\n",
        "docker run cloudflare/cloudflared:latest tunnel --no-autoupdate run --token '{0}'",
    ],
)
def test_a_tunnels_token(site, typed):
    assert_same_plan(site, "cloudflared_token", json.dumps(typed.format(TOKEN)), TOKEN)


@pytest.mark.parametrize(
    "name", [f"{QWEN}.api_key", f"{SMALL}.api_key", "models_huggingface_token", "models_modelscope_token"]
)
@pytest.mark.parametrize("typed", ["|\n  secret\n", '" secret\\r\\n"'])
def test_keys_and_hubs_tokens(name, typed):
    assert setting(name, typed) == "secret"


def test_a_hubs_token_with_its_command_is_refused_without_being_shown(site):
    plan = site.set(models_huggingface_token="hf auth login --token hf_secret").plan()
    assert_findings(plan, ["blocking setting-invalid: models_huggingface_token has a space | the token alone"])
    assert "hf_secret" not in json.dumps(plan)


@rows(
    *(("models.qwen.src", typed, MODEL) for typed in (f"{MODEL}/", f"./{MODEL}/", f"~/files/deep/{MODEL}/")),
    ("models.qwen.src", f"deep//{MODEL}/", MODEL),
    *(("provision_data_dir", typed, "/home/data") for typed in ("/home/data/", "//home//data/.", '"/home/data\\n"')),
    ("docker_engine_data_root", "/home/docker/", "/home/docker"),
    ("edge_board_swap_path", "/home//npuops/swapfile", "/home/npuops/swapfile"),
)
def test_paths(site, monkeypatch, name, typed, expected):
    monkeypatch.setenv("HOME", str(site.folder.parent))
    assert_same_plan(site.remove(MODEL).model(f"deep/{MODEL}"), name, typed, expected)


@rows(
    ("models.qwen.path", "/srv/qwen/", "/srv/qwen"),
    ("models.qwen.path", "/srv/link/../qwen", "/srv/link/../qwen"),
    ("provision_files", "~/npu/, ./more/", ["/home/operator/npu", "more"]),
    ("bundle_accept_changes", "~/npu/a.rpm", ["/home/operator/npu/a.rpm"]),
    ("convert_wheels", "wheels/", "wheels"),
    ("os_repo_iso", "~/Disc.iso", "~/Disc.iso"),  # An absolute one would be the host's.
    ("models_huggingface_endpoint", "https://hub.example/", "https://hub.example"),
)
def test_paths_of_either_machine(monkeypatch, name, typed, expected):
    monkeypatch.setenv("HOME", "/home/operator")
    assert setting(name, typed) == expected


@pytest.mark.parametrize("name", ["provision_data_dir", "docker_engine_data_root", "edge_board_swap_path"])
@pytest.mark.parametrize(("typed", "words"), [("~/data", "the login's home or root's"), ("./data", "absolute")])
def test_a_hosts_path_must_be_absolute(site, name, typed, words):
    assert_refused(site, name, typed, words)


@pytest.mark.parametrize("typed", ["~/qwen", "qwen", "~/qwen.gguf"])
def test_a_model_on_the_host_needs_an_absolute_path(site, typed):
    plan = site.only("models").set(models={"qwen": {"path": typed}}).plan()
    assert_findings(plan, [f"blocking model-missing: models.qwen.path is {typed} | absolute"])


@pytest.mark.parametrize("has_original", [False, True], ids=["alone", "beside the original"])
@pytest.mark.parametrize(
    ("original", "copy"),
    [
        *((DRIVER_RPM, DRIVER_RPM.replace(".rpm", f"{mark}.rpm")) for mark in (" (1)", "(1)", "（2）", " - 副本")),
        (DOCKER, "docker-27.5.1 (1).tgz"),
        (COMPOSE, f"{COMPOSE} (1)"),
        (ARCHIVE, ARCHIVE.replace(".tar", " (1).tar")),
        (ISO, ISO.replace(".iso", " (1).iso")),
        (SOURCE, "llama.cpp-b1 (1).tar.gz"),
        (SOURCE, "llama.cpp-b1.tar (1).gz"),
        ("small.gguf", "small (1).gguf"),
    ],
)
def test_a_browsers_copy(site, original, copy, has_original):
    if original in (SOURCE, "small.gguf"):
        site.on_llama_cpp()
    elif original == ISO:
        site.no_disc().write(ISO, hosts.iso())
    expected = json.dumps(site.plan())
    assert original in expected
    assert '"blocking"' not in expected

    os.link(site.folder / original, site.folder / copy)
    if has_original:
        assert json.dumps(site.plan()) == expected
    else:
        alone = json.dumps(site.remove(original).plan(), ensure_ascii=False).replace(copy, original)
        assert alone == expected


def test_copies_that_differ_are_not_chosen_from(site):
    site.write(DRIVER_RPM.replace(".rpm", " (1).rpm"), builders.rpm() + b"more")
    assert_findings(site.plan(), ["blocking package-ambiguous: (1).rpm | differ"])


def test_nor_do_they_stand_in_for_a_file_that_is_named(site):
    (site.on_llama_cpp().folder / "small.gguf").rename(site.folder / "small (1).gguf")
    site.write("small (2).gguf", (site.folder / "small (1).gguf").read_bytes()[:-1] + b"!")
    assert_findings(site.plan(), ["blocking model-missing: small.gguf"])


def test_each_form_belongs_to_a_variable_or_a_key():
    keys = {key for role in ALL_ROLES for entry in role_specs(role).values() for key in entry["options"]}
    assert {name.rpartition(".")[2] for name in FORMS} <= keys


PLAY = """
- hosts: all
  gather_facts: false
  tasks:
    - import_role: {name: npuops.provision.vllm, tasks_from: prove}  # Only for its variables.
      when: false
    - import_role: {name: npuops.provision.remove}
      when: false
    - copy: {dest: "{{ out }}", content: "{{ seen | to_json }}"}
      vars:
        seen:
          keys: "{{ __vllm_api_keys }}"
          spared: "{{ __remove_given_by_path }}"
          variables: "{{ dict(names | zip(query('vars', *names))) }}"
"""
INI = r"""
here ansible_connection=local npu_driver_hold_kernel=no models='{"qwen": {"path": "/srv/qwen/", "download": false}}'
[all:vars]
mine=0,1
cann_install=false
cann_version=8.0
npu_exporter_version=7.10
bundle_controller_pythons=3.10,3.11
"""


def test_through_an_ini_inventory_and_the_command_line(tmp_path):
    (tmp_path / "play.yml").write_text(PLAY)
    (tmp_path / "hosts.ini").write_text(INI)
    services = r"""vllm_services='{"qwen": {"api_key": "secret ", "ignore_fit": false}}'"""
    names = [name for name in ROLE_OF if f"{name}=" in INI]
    names += ["vllm_services", "llama_cpp_services", "provision_allow_reboot"]
    in_json = {"names": names, "out": str(tmp_path / "out"), "llama_cpp_services": {"small": {"cards": "{{ mine }}"}}}
    extra = [
        services,
        "provision_allow_reboot=false",
        json.dumps(in_json),
        f"ansible_python_interpreter={sys.executable}",
    ]
    done = subprocess.run(
        [sys.executable, "-m", "ansible.cli.playbook", tmp_path / "play.yml", "-i", tmp_path / "hosts.ini"]
        + [word for each in extra for word in ("-e", each)],
        cwd=ROOT,
        env={"HOME": str(tmp_path), "LC_ALL": "C.UTF-8"},
        stdin=subprocess.DEVNULL,
        capture_output=True,
        text=True,
        check=False,
    )
    assert done.returncode == 0, done.stdout + done.stderr
    seen, findings, settings = json.loads((tmp_path / "out").read_text()), Findings(), {}
    assert (seen["keys"], seen["spared"]) == ({"qwen": "secret"}, ["/srv/qwen/"])
    for role in ALL_ROLES:
        settings |= read_role(role, lambda name: seen["variables"].get(name, UNSET), findings)
    assert [each.seen.partition(",")[0] for each in findings] == ["npu_exporter_version was read as the number 7.1"]
    assert [settings[name] for name in ("npu_driver_hold_kernel", "cann_install", "provision_allow_reboot")] == [
        False
    ] * 3
    assert (settings["cann_version"], settings["bundle_controller_pythons"]) == ("8.0", ["3.10", "3.11"])
    assert settings["llama_cpp_services"]["small"]["cards"] == [0, 1]
