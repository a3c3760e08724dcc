import json
import subprocess
import sys
from pathlib import Path

import pytest
from ansible_collections.npuops.provision.plugins.module_utils import apt, dnf, docker_edits, ledger, removal
from ansible_collections.npuops.provision.plugins.module_utils.changes import Changes
from ansible_collections.npuops.provision.plugins.module_utils.errors import ProvisionError
from ansible_collections.npuops.provision.plugins.module_utils.removal import ascend, paths, tunnel, users
from ansible_collections.npuops.provision.plugins.module_utils.removal.survey import Request, Survey
from ansible_collections.npuops.provision.plugins.modules import _remove_step
from ansible_collections.npuops.provision.plugins.plugin_utils import removal_report
from ansible_collections.npuops.provision.plugins.plugin_utils.findings import Findings
from ansible_collections.npuops.provision.plugins.plugin_utils.settings import role_specs

ROOT = Path(__file__).parents[3]


@pytest.fixture(autouse=True)
def data(tmp_path, monkeypatch):
    monkeypatch.setattr(ledger, "FILE", tmp_path / "ledger.json")
    (tmp_path / "data").mkdir()
    return tmp_path / "data"


def put(*files):
    for file in files:
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_text("x")


def deliver(data, name="qwen", files=("config.json", "sub/weights")):
    dest = data / "models" / name
    ledger.claim_delivery({"role": "models", "data_dir": str(data)}, dest, files)
    put(*(dest / file for file in files))
    return dest


def survey_of(data, *spared):
    survey = Survey("models", Request(["models"], str(data), list(map(str, spared))), ledger.read())
    survey.delete_brought_by("models")
    return survey


def remove(data, *spared):
    removal.carry_out(Changes(), survey := survey_of(data, *spared))
    return survey


def tree(folder):
    return sorted(str(path.relative_to(folder)) for path in folder.rglob("*"))


def test_all_that_was_brought_goes_with_its_folders_and_leftovers(data):
    dest = deliver(data, "q[1]")
    put(dest.with_name(".q[1].partial") / "half", dest.with_name(".q[1].old-0123456789abcdef") / "old")
    remove(data)
    assert tree(data) == []
    assert not survey_of(data).steps
    assert ledger.read()["files"] == {}


def test_other_peoples_files_stay_even_one_that_a_delivery_replaced(data):
    put(data / "models/qwen/config.json", data / "models/theirs/weights", data / "models/.qwen.old-mine")
    before = tree(data)
    deliver(data)
    remove(data)
    assert tree(data) == before


@pytest.mark.parametrize("moved", ["models", "models/qwen", "models/qwen/sub"])
def test_nothing_is_deleted_through_a_later_link(data, tmp_path, moved):
    deliver(data)
    (data / moved).rename(elsewhere := tmp_path / "elsewhere")
    (data / moved).symlink_to(elsewhere)
    before = tree(elsewhere)
    assert f"{data / moved}, which is a symbolic link" in remove(data).stays[0]
    assert tree(elsewhere) == before


def test_a_link_made_after_the_survey_is_not_followed_either(data, tmp_path):
    deliver(data)
    survey = survey_of(data)
    (data / "models").rename(tmp_path / "elsewhere")
    (data / "models").symlink_to(tmp_path / "elsewhere")
    with pytest.raises(ProvisionError, match="symbolic link"):
        removal.carry_out(Changes(), survey)
    assert (tmp_path / "elsewhere/qwen/config.json").exists()


def test_a_data_folder_that_was_a_link_all_along_is_cleared(data, tmp_path):
    (link := tmp_path / "link").symlink_to(data)
    deliver(link)
    remove(link)
    assert tree(data) == []


def test_a_tree_loses_its_links_and_not_their_targets_and_no_mount_is_entered(data, monkeypatch):
    put(data / "theirs/file", data / "ours/sub/file")
    for link in ("ours/link", "ours/sub/link"):
        (data / link).symlink_to(data / "theirs")
    with monkeypatch.context() as patch, pytest.raises(ProvisionError, match="is mounted"):
        patch.setattr(paths, "read_text", lambda _: f"1 2 0:3 / {data}/ours/a\\040b rw\n")
        paths.delete_tree(data / "ours")
    assert (data / "ours/sub/file").exists()
    paths.delete_tree(data / "ours")
    assert tree(data) == ["theirs", "theirs/file"]


@pytest.mark.parametrize("given", ["qwen", "qwen/a-00001-of-00002.gguf"])
def test_a_delivered_model_that_is_now_given_by_path_stays_whole(data, given):
    kept = deliver(data, files=["a-00001-of-00002.gguf", "a-00002-of-00002.gguf"])
    gone = deliver(data, "other")
    remove(data, data / "models" / given)
    assert (len(tree(kept)), gone.exists()) == (2, False)


def test_a_cut_removal_is_finished_by_the_next(data):
    deliver(data, "one")
    deliver(data, "two")
    survey_of(data).steps[0].take()
    assert len(remove(data).steps) == 1
    assert tree(data) == []


def test_a_process_that_has_a_file_open_is_named(data, monkeypatch):
    monkeypatch.setattr(users.docker, "containers", list)
    dest = deliver(data)
    with (dest / "config.json").open() as file:
        reader = subprocess.Popen([sys.executable, "-c", "input()"], stdin=subprocess.PIPE, stdout=file)
    with reader:
        found, unrelated = users.of_paths([dest]), users.of_paths([dest / "sub"])
        reader.kill()
    assert [f"(PID {reader.pid})" in each for each in found] == [True]
    assert unrelated == []


@pytest.mark.parametrize(
    ("installs", "present", "is_ours"),
    [
        ([], "1.0", False),
        ([(None, "1.0")], "1.0", True),
        ([(None, "1.0")], None, True),
        ([(None, "1.0"), ("1.0", "2.0")], "2.0", True),
        ([(None, "1.0")], "3.0", False),  # Replaced by hand.
        ([("1.0", "2.0")], "2.0", False),
        ([("1.0", "2.0"), (None, "1.0")], "1.0", False),  # Put back after a failed upgrade.
    ],
)
def test_a_package_is_ours_only_if_a_run_was_its_first_installer(installs, present, is_ours):
    for found, version in installs:
        ledger.claim_package("driver", found, version)
    assert ledger.owns_package(ledger.read(), "driver", present) == is_ours


@pytest.mark.parametrize("manager", [apt, dnf])
@pytest.mark.parametrize(
    ("driver", "is_held", "is_released", "is_listed"),
    [
        ("ours", True, True, False),
        (None, True, True, False),
        ("theirs", True, False, True),
        ("theirs", False, False, False),
    ],
)
def test_the_kernel_stays_held_for_a_driver_that_stays(
    data, monkeypatch, manager, driver, is_held, is_released, is_listed
):
    monkeypatch.setattr(apt, "is_native", lambda: manager is apt)
    monkeypatch.setattr(apt, "KERNEL_HOLD", {data / "preferences": "a pin"})
    monkeypatch.setattr(dnf, "CONFIG", data / "dnf.conf")
    monkeypatch.setattr(ascend, "_has", lambda name: name == "driver" and driver is not None)
    monkeypatch.setattr(ascend.hdk, "installed_version", lambda _: "1.0")
    monkeypatch.setattr(ascend.hdk, "installed_rpm", lambda _: None)
    monkeypatch.setattr(ascend.card_holders, "others_now", list)
    manager.hold_kernel(Changes(), is_held)
    ledger.claim_package("driver", "0.9" if driver == "theirs" else None, "1.0")
    ascend.driver(survey := Survey("npu_driver", Request(removal.expand(["all"]), str(data)), ledger.read()))
    report = survey.report()
    assert any(each.startswith("release the kernel") for each in report["actions"]) == is_released
    assert any("npu_driver_hold_kernel: false" in each for each in report["stays"]) == is_listed


@pytest.mark.parametrize("text", ["", "[]", '{"format": 2}', '{"format": 1, "files": []}'])
def test_a_damaged_ledger_names_the_fix(text):
    ledger.FILE.write_text(text)
    with pytest.raises(ProvisionError, match="delete the file"):
        ledger.read()


@pytest.mark.parametrize(
    ("states", "now", "restored"),
    [
        ([{}, {"a": 1, "log": {"x": "1"}}], {"a": 1, "log": {"x": "1"}}, {}),
        ([{"a": 0}, {"a": 1}, {"a": 2}], {"a": 2, "theirs": 1}, {"a": 0, "theirs": 1}),
        ([{"a": 0}, {"a": 1}, {"a": 2}], {"a": 1}, {"a": 0}),  # The last edit failed, and was put back.
        ([{}, {"a": 1}], {"a": 5}, {"a": 5}),
        ([{}, {"log": {"x": "1"}}], {"log": {"x": "1", "y": "2"}}, {"log": {"y": "2"}}),
        ([{"a": {"b": 1}}, {}], {}, {"a": {"b": 1}}),
        ([{"a": False}, {"a": True}], {"a": True}, {"a": False}),
    ],
)
def test_only_our_edits_of_daemon_json_are_undone(states, now, restored):
    edits = {}
    for current, wanted in zip(states, states[1:], strict=False):
        docker_edits.note(edits, current, wanted)
    assert docker_edits.undone(json.loads(json.dumps(edits)), now) == restored


def test_all_leaves_data_and_the_tunnel_which_goes_last():
    assert set(removal.COMPONENTS) - set(removal.expand(["all"])) == {
        "models",
        "om_models",
        "docker_data",
        "cloudflared",
    }
    assert removal.expand(["cloudflared", "npu_driver", "vllm"]) == ["vllm", "npu_driver", "cloudflared"]


def test_each_component_is_documented():
    spec = " ".join(role_specs("remove")["main"]["options"]["remove_components"]["description"])
    page = (ROOT / "docs/removing.md").read_text()
    assert [name for name in removal.COMPONENTS if f"V({name})" not in spec or f"`{name}`" not in page] == []


@pytest.mark.parametrize(
    ("names", "fix"),
    [
        (["vlm"], "Did you mean vllm?"),
        (["all", "llama.cpp"], "Did you mean llama_cpp?"),
        (["docker"], "Did you mean docker_engine or docker_data?"),
        (["driver"], "Did you mean npu_driver?"),
        ([""], "The components are all, vllm"),
        ([], "The components are all, vllm"),
    ],
)
def test_a_wrong_component_is_refused(names, fix):
    removal_report.judge_components(names, findings := Findings())
    assert [each.fix.startswith(fix) for each in findings.blocking] == [True]


@pytest.mark.parametrize(
    ("connection", "expected"),
    [
        ("127.0.0.1 5 127.0.0.1 22", True),
        ("::1 5 ::1 22", True),
        ("192.0.2.1 5 192.0.2.1 22", True),
        ("192.0.2.9 5 192.0.2.1 22", False),
        (None, False),
    ],
)
def test_a_login_from_the_host_itself_may_be_the_tunnels(connection, expected):
    assert tunnel.may_be_through_tunnel(connection) == expected


@pytest.mark.parametrize("carrier", ["main", "trial"])
def test_whichever_unit_carries_the_login_is_not_stopped_under_it(data, monkeypatch, carrier):
    units = {"main": tunnel.tunnel_unit.UNIT, "trial": "npuops-trial.service"}
    monkeypatch.setattr(tunnel.systemd, "UNIT_FOLDER", data)
    monkeypatch.setattr(tunnel.tunnel_job, "TRIAL_FOLDER", data)
    monkeypatch.setattr(tunnel.tunnel_unit, "trials", lambda: [units["trial"]])
    monkeypatch.setattr(tunnel.systemd, "is_busy", lambda unit: unit == units[carrier])
    monkeypatch.setattr(tunnel, "_ssh_connection", lambda: "127.0.0.1 5 127.0.0.1 22")
    put(*(data / unit for unit in units.values()))
    tunnel.cloudflared(survey := Survey("cloudflared", Request(["cloudflared"], str(data)), ledger.read()))
    assert survey.cuts_login
    assert [action for action in survey.report()["actions"] if units[carrier] in action] == [
        f"remove {units[carrier]}, and stop it when this run has ended"
    ]


@pytest.mark.parametrize(
    ("obstacle", "check_mode", "allow_lockout", "goes"),
    [
        ({}, False, False, True),
        ({}, True, False, False),
        ({"needed_by": ["the container train"]}, False, True, False),
        ({"cuts_login": True}, False, False, False),
        ({"cuts_login": True}, False, True, True),
    ],
)
def test_the_host_judges_again_just_before_it_removes(data, monkeypatch, obstacle, check_mode, allow_lockout, goes):
    def component(survey):
        survey.delete_brought_by("models")
        vars(survey).update(obstacle)

    monkeypatch.setattr(removal, "COMPONENTS", {"models": removal.Component(component)})
    monkeypatch.setattr(_remove_step.os, "geteuid", lambda: 0)
    dest = deliver(data)
    _remove_step.take_step(Changes(check_mode=check_mode), "remove", ["models"], allow_lockout, str(data), [])
    assert dest.exists() != goes
