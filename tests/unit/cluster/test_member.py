"""A member's files, unit, firewall rules and way back on its host, and what doctor says of it."""

from dataclasses import replace
from types import SimpleNamespace

import pytest
import yaml
from ansible_collections.npuops.provision.plugins.module_utils import docker, firewall, proof, systemd, vllm_project
from ansible_collections.npuops.provision.plugins.module_utils.changes import Changes
from ansible_collections.npuops.provision.plugins.module_utils.command import Result
from ansible_collections.npuops.provision.plugins.module_utils.errors import ProvisionError
from ansible_collections.npuops.provision.plugins.module_utils.group.seat import read_seat
from ansible_collections.npuops.provision.plugins.module_utils.stamps import Stamps
from ansible_collections.npuops.provision.plugins.module_utils.way_back import record, runners, trial
from ansible_collections.npuops.provision.plugins.modules import vllm_services

from tests.unit import model_files
from tests.unit.doctor.patients import Patient

UNIT = "npuops-vllm@qwen.service"
TRUST = 'rule family="ipv4" source address="192.0.2.{}/32" accept'


@pytest.fixture
def host(fleet, tmp_path, monkeypatch):
    """The host b, with systemd, Docker and the firewall replaced."""
    projects, model = tmp_path / "projects", model_files.folder(tmp_path / "model")
    state = SimpleNamespace(active=False, rules=[], image="sha256:1", folder=projects / "qwen", model=model)

    def systemctl(verb, _):
        state.active = {"start": True, "stop": False}.get(verb, state.active)

    def apply(check_mode=False):
        verdict, changes = fleet.judge("pinged"), Changes(check_mode)
        planned = verdict["orders"]["b"]["services"]
        services = [{**each, "model_dir": str(model), "cache_dir": str(tmp_path)} for each in planned]
        for each in services:
            each["compose"] = each["compose"].replace("/home/npuops/models/qwen", str(model))
        vllm_services.converge(changes, services, verdict["groups"], None, {"qwen": "key"}, "unit", [], [], True)
        return changes.actions

    for module, name, value in [
        *((each, "PROJECTS", projects) for each in (vllm_project, runners)),
        *((each, "host_stamps", lambda **_: Stamps(tmp_path / "stamps")) for each in (vllm_services, trial)),
        *((each, "check", lambda *_, **__: "") for each in (vllm_project, systemd)),
        (systemd, "run", lambda *_, **__: Result(0, "")),
        (docker, "run", lambda argv, **_: Result(0, "[]" if "inspect" in argv else "")),
        (vllm_project, "STATUS_FOLDER", tmp_path),
        (vllm_services, "UNIT_TEMPLATE", tmp_path / "template"),
        (record, "RECORD", tmp_path / "services.json"),
        (trial.setups, "answering", list),
        (trial.os, "geteuid", lambda: 0),
        (systemd, "UNIT_FOLDER", tmp_path / "units"),
        (systemd, "systemctl", systemctl),
        (systemd, "enable", lambda *_: None),
        (systemd, "show", lambda _: {"ActiveState": "active" if state.active else "inactive"}),
        (docker, "image_id", lambda _: state.image),
        (firewall, "open_exactly", lambda _, __, rules, ___: setattr(state, "rules", rules)),
    ]:
        monkeypatch.setattr(module, name, value)
    state.apply, state.drop_in = apply, tmp_path / f"units/{UNIT}.d/npuops-group.conf"
    return state


def establish(fleet, host):
    host.apply()
    trial.keep(Changes(), "vllm")
    fleet.running(*fleet.groups["pair"])


def go_back():
    return "".join(trial.go_back(Changes(), "vllm", [], None, ["vllm/qwen"]))


def test_a_worker_gets_a_warden_trusts_its_peers_and_has_no_key(fleet, host):
    fleet.add("c")
    assert host.apply(check_mode=True) == host.apply()
    assert (host.active, host.rules) == (True, [TRUST.format(1), TRUST.format(3)])
    assert "VLLM_API_KEY" not in (host.folder / "service.env").read_text()
    assert f"{host.folder}/warden {host.folder}/compose.yaml" in host.drop_in.read_text()
    assert host.apply() == []


def test_a_warden_stops_before_its_files_change_and_a_leaver_is_no_longer_trusted(fleet, host):
    establish(fleet.add("c"), host)
    fleet.groups["pair"].remove("c")
    actions = host.apply()
    assert (actions[0], actions[-1], host.rules) == (f"stop {UNIT}", f"start {UNIT}", [TRUST.format(1)])
    assert "as a worker of a" in go_back()
    assert (read_seat(host.folder).members, len(host.rules), host.active) == (["a", "b", "c"], 2, True)


def test_a_leaver_keeps_nothing_and_returns_if_its_group_goes_back(fleet, host):
    establish(fleet.add("c"), host)
    fleet.groups["pair"].remove("b")
    host.apply()
    assert (host.folder.exists(), host.drop_in.parent.exists(), host.active, host.rules) == (False, False, False, [])
    go_back()
    assert (read_seat(host.folder).rank, host.drop_in.exists(), host.active, len(host.rules)) == (1, True, True, 2)


def test_a_newcomer_leaves_if_its_group_goes_back(host):
    host.apply()
    assert "was not in its earlier group" in go_back()
    assert (host.folder.exists(), host.active, host.rules) == (False, False, [])


def test_a_member_that_is_left_alone_loses_its_warden(fleet, host):
    establish(fleet, host)
    fleet.groups["pair"].remove("a")
    host.apply()
    assert {path.name for path in host.folder.iterdir()} == {"compose.yaml", "service.env"}
    assert (host.drop_in.exists(), host.rules) == (False, [])


def test_a_proof_that_only_another_member_noted_counts(fleet, host):
    establish(fleet, host)
    fleet.service(max_model_len=4096)
    host.apply()  # Cut after the head had kept it.
    passed = read_seat(host.folder)
    fleet["a"].host["vllm_groups"]["seats"] = [{**fleet["a"].host["vllm_groups"]["seats"][0], "proved": passed.stamp}]
    fleet.service(max_model_len=8192)
    host.apply()
    go_back()
    assert read_seat(host.folder) == passed


def test_a_member_keeps_its_image_and_model_until_the_group_changes(fleet, host):
    def container():
        return yaml.safe_load((host.folder / "compose.yaml").read_text())["services"]["vllm"]

    establish(fleet, host)
    before = container()
    trial.protect_image(before["image"])
    trial.protect(host.model)
    assert container()["image"] == "sha256:1"
    assert ".model.proved-" in container()["volumes"][-1]["source"]
    host.apply()
    assert container() == before


def test_only_a_groups_proof_refuses_repeated_tokens(host, monkeypatch):
    host.apply()
    (host.folder / "group.json").write_text(replace(read_seat(host.folder), rank=0).text())
    monkeypatch.setattr(proof, "await_group", lambda *_: None)
    monkeypatch.setattr(proof.Endpoint, "is_healthy", lambda _: True)
    monkeypatch.setattr(proof.Endpoint, "complete", lambda *_: "the " * 30)
    assert proof.prove(port=1, model="m", container="npuops-vllm-single")
    with pytest.raises(ProvisionError, match=r"(?s)repeated tokens.*hccn\.conf"):
        proof.prove(port=1, model="m", container="npuops-vllm-qwen")


def test_doctor_blames_neither_a_headless_worker_nor_a_host_that_waits():
    worker, waiting = Patient(), Patient()
    worker.service("w", [1], managed=True, expects_port=False)
    assert worker.diagnosis()["findings"] == []
    waiting.service("w", [1], state="stopped", managed=True, awaits="It is not whole: a does not report.")
    (finding,) = waiting.diagnosis()["findings"]
    assert (finding["code"], "a does not report" in finding["seen"]) == ("group-waiting", True)
