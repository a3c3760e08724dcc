"""The real roles' tasks on several local hosts, with one fork, and stand-ins for the modules that would touch them."""

import json
import subprocess
import sys
from pathlib import Path

import pytest
import yaml

ROOT = Path(__file__).parents[3]
REAL = ("cluster_check", "group_outcome")
STAND_INS = (
    *("preflight", "deliver", "image_load", "hccn_ping", "vllm_services", "firewall_ports", "endpoint_proof"),
    *("service_trial", "npu_change", "npu_package", "npu_ready"),
)
VLLM = [{"import_role": {"name": "npuops.provision.vllm"}, "tags": "vllm"}]
DRIVER = [
    {"npuops.provision.preflight": {}, "tags": "always"},
    {"import_role": {"name": "npuops.provision.npu_driver", "tasks_from": "change"}, "tags": "npu_driver"},
]
ORDER = ["vllm_services", "endpoint_proof", "go_back", "prove_groups"]


class Run:
    def __init__(self, calls, output):
        self.calls, self.output = calls, output

    def of(self, host):
        return " ".join(call for name, call, _ in self.calls if name == host and call not in ("deliver", "image_load"))

    def arguments(self, host, call):
        return next(args for *which, args in self.calls if which == [host, call])


@pytest.fixture
def play(fleet, tmp_path):
    collection = tmp_path / "collections/ansible_collections/npuops/provision"
    (collection / "plugins/action").mkdir(parents=True)
    shared = ("roles", "meta", "plugins/modules", "plugins/module_utils", "plugins/plugin_utils")
    for path in (*shared, *(f"plugins/action/{name}.py" for name in (*REAL, "npu_setback"))):
        (collection / path).symlink_to(ROOT / path)
    for name in STAND_INS:
        (collection / f"plugins/action/{name}.py").write_text(Path(__file__).with_name("stand_in.py").read_text())

    def run(tasks, *flags, keywords=None, **troubles):
        for host, facts in fleet.facts().items():
            (tmp_path / f"{host}.json").write_text(json.dumps(facts))
        hosts = {name: {"vllm_services": {"qwen": {}}, **troubles.get(name, {})} for name in fleet.sites}
        groups = {name: {"hosts": dict.fromkeys(members)} for name, members in fleet.groups.items()}
        (tmp_path / "hosts.yml").write_text(yaml.safe_dump({"all": {"hosts": hosts, "children": groups}}))
        only = {"hosts": "all", "gather_facts": False, "tasks": tasks, **(keywords or {})}
        (tmp_path / "play.yml").write_text(yaml.safe_dump([only]))
        (tmp_path / "calls").write_text("")
        done = subprocess.run(
            [sys.executable, "-m", "ansible.cli.playbook", "-c", "local", "-f1", "-i", "hosts.yml", "play.yml", *flags],
            cwd=tmp_path,
            env={"HOME": str(tmp_path), "LC_ALL": "C.UTF-8"},
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
            check=False,
        )
        return Run(list(map(json.loads, (tmp_path / "calls").read_text().splitlines())), done.stdout + done.stderr)

    return run


def test_each_group_keeps_its_change_or_goes_back_as_one(fleet, play):
    for group in ("cd", "ef", "gh", "ij"):
        fleet.add(*group, group=group)
    fleet.add("k", "single", group=None).running("c", "d", "k")["single"].service()
    run = play(
        VLLM,
        c={"fails": "endpoint_proof"},
        f={"fails": "vllm_services"},
        h={"vanishes": "vllm_services"},
        i={"vanishes": "endpoint_proof"},
    )
    back = "go_back prove_groups"
    assert {host: run.of(host).removeprefix("hccn_ping ").removeprefix("vllm_services") for host in fleet.sites} == {
        **{"a": " endpoint_proof keep", "b": " keep"},
        **{"c": f" endpoint_proof {back}", "d": f" {back}", "k": f" {back}"},  # k was leaving the group.
        **{"e": f" {back}", "f": f" {back}"},
        **{"g": f" {back}", "h": ""},
        **{"i": " endpoint_proof", "j": ""},  # i has the new settings, so j keeps them too.
        "single": " firewall_ports endpoint_proof keep",
    }, run.output
    steps = [call for host, call, _ in run.calls if call in ORDER and host != "single"]
    assert steps == sorted(steps, key=ORDER.index)
    assert run.arguments("k", "go_back")["recalled"] == ["vllm/qwen"]
    assert run.arguments("c", "go_back")["passed"] == []
    assert "--headless" in run.arguments("b", "vllm_services")["services"][0]["compose"]
    assert "The change failed on f. <go_back><prove_groups>" in run.output


def test_no_member_changes_while_another_is_missing(fleet, play):
    fleet.add("c", "d", group="cd").add("e", "f", group="ef").running("a", "b")
    run = play(VLLM, "--tags", "vllm", "--limit", "!b", c={"fails": "image_load"}, f={"vanishes": "preflight"})
    assert not any(map(run.of, fleet.sites)), run.output
    for reason in ("b: left out by --limit", "c: failed or unreachable", "f: failed or unreachable"):
        assert reason in run.output


@pytest.mark.parametrize(("keywords", "reason"), [({"serial": 1}, "serial"), ({"strategy": "free"}, "not linear")])
def test_a_play_that_would_split_a_group_is_refused(play, keywords, reason):
    run = play(VLLM, keywords=keywords)
    assert not run.of("a") + run.of("b"), run.output
    assert reason in run.output


def test_a_group_changes_its_driver_or_goes_back_as_one(fleet, play):
    fleet.add("c", "d", group="cd").running("a", "b").running("c", "d")
    for site in fleet.sites.values():
        site.add("Ascend-hdk-910b-npu-driver-25.5.1-1.aarch64.rpm").driver("25.5.1").set(npu_driver_version="25.5.2")
        site.set(npu_driver_allow_replace=True, provision_allow_reboot=False)
        assert not site.plan()["npu_driver"]["may_reboot"]  # The reboot task is the real one.
    run = play(DRIVER, "--tags", "npu_driver", d={"fails": "npu_ready"})
    assert run.of("a") == run.of("b") == "begun npu_package npu_ready resumed proved", run.output
    assert run.of("c") == "begun npu_package npu_ready resumed going_back npu_package npu_ready resumed given_up"
    assert run.arguments("b", "begun")["serving"] == ["u"]
    steps = [call for host, call, _ in run.calls if host in "ab" and call in ("resumed", "proved")]
    assert steps == ["resumed", "resumed", "proved", "proved"]
