"""The Compose file of a service."""

import json
import re

import pytest
import yaml
from ansible_collections.npuops.provision.plugins.plugin_utils import compose
from ansible_collections.npuops.provision.plugins.plugin_utils.findings import Findings
from ansible_collections.npuops.provision.plugins.plugin_utils.settings import UNSET, read_settings
from ansible_collections.npuops.provision.plugins.plugin_utils.vllm_service import read_service
from hypothesis import example, given, settings
from hypothesis import strategies as st

from tests.unit.plan.hosts import example_plan

DEFAULTS = read_settings(lambda name: {"s": None} if name == "vllm_services" else UNSET, ["vllm"], Findings())
AWKWARD = [
    "$HOME ${X:-y} $$ $",
    'it\'s "quoted" \\ `x`',
    "a # b",
    '{"method": "mtp", "n": [1, 2]}',
    "{{ jinja }}\n  second line\n",
    "你好，世界 🙂",
    *("1e3", "no", "null", "0o17", "1_000", "2026-07-04", "12:30", "~", "*", "", " "),
]


def container(text):
    """The service as Compose reads it, for which every `$` that is not doubled starts a variable."""
    assert "$" not in text.replace("$$", "")
    return yaml.safe_load(text.replace("$$", "$"))["services"]["vllm"]


def planned(plan, index=0):
    return container(plan["vllm"]["services"][index]["compose"])


def rendered(**keys):
    service = read_service("s", {**DEFAULTS["vllm_services"]["s"], **keys}, range(8), "name", Findings())
    return compose.dump(compose.describe(service, "image", "/model", [], selinux=False), service.name)


def mounts(service):
    return {each["target"]: (each["source"], each.get("read_only", False)) for each in service["volumes"]}


def test_the_example_is_the_manuals_deployment(tmp_path):
    service = planned(example_plan(tmp_path))
    assert service["image"] == "quay.io/ascend/vllm-ascend:v0.18.0"
    assert (service["network_mode"], service["shm_size"], service["pull_policy"]) == ("host", "128g", "never")
    nodes = "davinci0 davinci1 davinci2 davinci3 davinci4 davinci5 davinci6 davinci7 davinci_manager devmm_svm hisi_hdc"
    assert service["devices"] == [f"/dev/{node}" for node in nodes.split()]
    driver = [
        "/usr/local/dcmi",
        "/usr/local/Ascend/driver/tools/hccn_tool",
        "/usr/local/bin/npu-smi",
        "/usr/local/Ascend/driver/lib64",
        "/usr/local/Ascend/driver/version.info",
        "/etc/ascend_install.info",
        "/etc/hccn.conf",
    ]
    assert mounts(service) == {
        **{path: (path, False) for path in driver},
        "/root/.cache": ("/home/npuops/cache", False),
        "/home/npuops/models/qwen": ("/home/npuops/models/qwen", True),
    }
    assert all(each["bind"] == {"create_host_path": False} for each in service["volumes"])
    assert service["environment"] == {
        "VLLM_ALLOW_LONG_MAX_MODEL_LEN": "1",
        "PYTORCH_NPU_ALLOC_CONF": "max_split_size_mb:256",
        "HCCL_OP_EXPANSION_MODE": "HOST",
        "HCCL_IF_BASE_PORT": "60000",
        "HF_HUB_OFFLINE": "1",
        "VLLM_NO_USAGE_STATS": "1",
        "VLLM_ENGINE_READY_TIMEOUT_S": "1800",
    }
    command = (
        "vllm serve /home/npuops/models/qwen --host 127.0.0.1 --port 8000 --served-model-name Qwen/Qwen3.6-35B-A3B "
        "--tensor-parallel-size 8 --gpu-memory-utilization 0.9 --max-model-len 262144 "
        "--reasoning-parser qwen3 --enable-auto-tool-choice --tool-call-parser qwen3_coder"
    )
    assert service["command"] == command.split()
    assert service["healthcheck"]["test"][-1] == "http://127.0.0.1:8000/health"
    assert not {"entrypoint", "privileged", "security_opt"} & service.keys()


def test_a_second_service_has_its_own_cards_and_hccl_ports(site):
    service = planned(site.service(cards="0-3").service("b", cards=[5, 4], port=8001, listen="::1").plan(), 1)
    assert service["devices"][:3] == ["/dev/davinci4", "/dev/davinci5", "/dev/davinci_manager"]
    assert service["environment"]["HCCL_IF_BASE_PORT"] == "60064"
    assert service["healthcheck"]["test"][-1] == "http://[::1]:8001/health"


@pytest.mark.parametrize("version", ["25.5.2", None])
def test_mounts_follow_what_the_host_has(site, version):
    site.driver(version).docker(selinux=True).service(volumes=["/srv/$a:/lora:ro", "/srv/$a:/root/.cache"])
    site.paths({"/etc/hccn.conf": "missing", "/srv/$a": "folder"})
    service = planned(site.paths({"/usr/local/bin/npu-smi": "missing", "/usr/local/sbin/npu-smi": "file"}).plan())
    found = mounts(service)
    assert "/etc/hccn.conf" not in found
    assert found["/usr/local/bin/npu-smi"] == ("/usr/local/sbin/npu-smi", False)
    assert (found["/lora"], found["/root/.cache"]) == (("/srv/$a", True), ("/srv/$a", False))
    assert len(found) == len(service["volumes"])
    assert service["security_opt"] == ["label=disable"]


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"--max_num_seqs": 0}, ["--max-num-seqs", "0"]),
        ({"enforce-eager": None}, ["--enforce-eager"]),
        ({"enable-prefix-caching": False}, ["--no-enable-prefix-caching"]),
        ({"no-async-scheduling": False}, ["--async-scheduling"]),
        ({"seed": -1}, ["--seed=-1"]),
        ({"lora-modules": ["a=/a", {"name": "b"}]}, ["--lora-modules", "a=/a", '{"name": "b"}']),
        ({"additional_config": {"a_b": True, "名": None}}, ["--additional-config", '{"a_b": true, "名": null}']),
        ({"compilation_config.cudagraph_mode": "FULL"}, ["--compilation-config.cudagraph_mode", "FULL"]),
    ],
    ids=str,
)
def test_options_become_flags(options, words):
    base = container(rendered())["command"]
    assert container(rendered(options=options, extra_args=["-O3"]))["command"] == [*base, *words, "-O3"]


@pytest.mark.parametrize(
    ("keys", "size"),
    [
        ({"cards": [0, 1, 2]}, "3"),
        ({"options": {"data_parallel_size": 2, "pipeline-parallel-size": "2"}}, "2"),
        ({"extra_args": ["--data-parallel-size", "2"]}, "4"),
        ({"extra_args": ["--pipeline-parallel-size=2", "-dp", "4"]}, "1"),
    ],
    ids=str,
)
def test_tensor_parallel_takes_the_cards_that_are_left(keys, size):
    command = container(rendered(**keys))["command"]
    assert command[command.index("--tensor-parallel-size") + 1] == size


def test_a_null_removes_a_variable():
    assert "HF_HUB_OFFLINE" not in container(rendered(env={"HF_HUB_OFFLINE": None}))["environment"]


@pytest.mark.parametrize("text", AWKWARD)
def test_awkward_text_goes_from_the_inventory_to_the_container(site, text):
    plan = site.service(options={"chat-template": text}, extra_args=[text], env={"TEXT": text}).plan()
    service = planned(plan)
    assert service["command"][-3:] == ["--chat-template", text, text]
    assert service["environment"]["TEXT"] == text
    # PyYAML reads a bare 1e3 or 0o17 as text, and Compose does not.
    assert re.search(r'^ +TEXT: ".*"$', plan["vllm"]["services"][0]["compose"], re.MULTILINE)


@settings(derandomize=True, database=None, deadline=None, max_examples=60)
@given(st.text(st.characters(codec="utf-8", exclude_characters="\0") | st.sampled_from("$\"'\\#{}\n- :")))
@example("-\x85\u2028\ufeff\r\n")
def test_any_text_round_trips(text):
    service = container(rendered(options={"config": {"key": text}, "text": text}, env={"TEXT": text}))
    at = service["command"].index("--config")
    assert json.loads(service["command"][at + 1]) == {"key": text}
    assert service["command"][at + 2 :] == ([f"--text={text}"] if text.startswith("-") else ["--text", text])
    assert service["environment"]["TEXT"] == text
