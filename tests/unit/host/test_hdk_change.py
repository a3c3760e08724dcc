"""What a host keeps of a change that is under way, and how it tells a whole driver."""

import os
import subprocess

import pytest
from ansible_collections.npuops.provision.plugins.module_utils import (
    card_holders,
    hdk,
    hdk_change,
    hdk_flaws,
    hdk_installer,
    pause,
)
from ansible_collections.npuops.provision.plugins.module_utils.changes import Changes
from ansible_collections.npuops.provision.plugins.module_utils.errors import ProvisionError
from ansible_collections.npuops.provision.plugins.module_utils.files import write_text
from ansible_collections.npuops.provision.plugins.module_utils.own_services import OwnService, option
from ansible_collections.npuops.provision.plugins.modules import npu_change


@pytest.fixture
def root(tmp_path, monkeypatch):
    """A whole driver 25.5.2."""
    monkeypatch.setattr(hdk, "INSTALL_RECORD", tmp_path / "install.info")
    monkeypatch.setattr(hdk, "rpm_versions", lambda _: (tmp_path / "rpm").read_text().split())
    monkeypatch.setattr(hdk_change, "RECORD", tmp_path / "change.json")
    for name, value in {"STATE": tmp_path, "MODULES": tmp_path / "modules", "SYSTEM_PATH": str(tmp_path)}.items():
        monkeypatch.setattr(hdk_flaws, name, value)
    record = (f"Path_Param={tmp_path}", "Mode=normal", "Status=complete")
    files = {
        "install.info": "\n".join(f"Driver_Install_{each}" for each in record),
        "driver/version.info": "Version=25.5.2",
        f"modules/{os.uname().release}/updates/drv_pcie_host.ko": "",
        "npu-smi": "",
        "rpm": "25.5.2",
    }
    for name, text in files.items():
        write_text(tmp_path / name, text)
    (tmp_path / "driver/lib64").mkdir()
    return tmp_path


@pytest.mark.parametrize(
    ("damage", "whole", "flaw"),
    [
        ("true", True, ""),
        (": >rpm", True, ""),
        ("sed -i '/Mode\\|Status/d' install.info", True, ""),
        ("sed -i /Status/d install.info", False, "does not call it complete"),
        ("rm npu-smi", False, "npu-smi is missing"),
        ("rmdir driver/lib64", False, "lib64 is missing"),
        ("echo 25.5.1 25.5.2 >rpm", False, "rpm lists 25.5.1 and 25.5.2"),
        ("touch installing-driver", False, ""),
        ("mv modules/* modules/another-kernel", False, ""),
    ],
)
def test_whether_the_driver_is_whole(root, damage, whole, flaw):
    subprocess.run(damage, shell=True, cwd=root, check=True)
    assert hdk_flaws.is_whole("driver", "25.5.2") == whole
    assert [flaw in each for each in hdk_flaws.driver_flaws()] == ([True] if flaw else [])


@pytest.mark.parametrize(
    ("marked_before", "installer", "status", "marked_after"),
    [
        (False, "exit 0", 0, False),
        (False, "exit 1", 1, False),
        (False, "kill -KILL $$", 137, True),
        (True, "exit 1", 1, True),
        (True, "exit 2", 2, False),
    ],
)
def test_the_mark_outlives_only_an_installer_that_was_cut(tmp_path, marked_before, installer, status, marked_after):
    mark = tmp_path / "the mark"
    if marked_before:
        mark.touch()
    write_text(tmp_path / "sync", "#!/bin/sh\n", 0o755)
    argv = hdk_installer.marked(["/bin/sh", "-c", f"test -e '{mark}' || exit 99; {installer}"], mark)
    done = subprocess.run(argv, env={"PATH": f"{tmp_path}:{os.defpath}"}, check=False)
    assert (done.returncode, mark.exists()) == (status, marked_after)


def test_the_record_is_kept_until_it_is_closed(root):
    change = {"previous": "25.5.1", "was_rpm": True, "serving": ["a.service"]}
    hdk_change.write(change)
    assert hdk_change.read() == change
    hdk_change.close()
    assert hdk_change.read() is None


@pytest.mark.parametrize(
    "text", ["", "[]", '{"format": 1}', '{"format": 2, "previous": 1, "was_rpm": 1, "serving": []}']
)
def test_a_record_that_cannot_be_read_is_refused(root, text):
    hdk_change.RECORD.write_text(text)
    with pytest.raises(ProvisionError, match="delete the file"):
        hdk_change.read()


def test_the_watcher_resumes_the_services_once_the_installer_has_been_quiet(tmp_path, monkeypatch):
    for name, value in {"FOLDER": tmp_path, "DROP_INS": tmp_path, "SYSTEM_PATH": f"{tmp_path}:{os.defpath}"}.items():
        monkeypatch.setattr(pause, name, value)
    # An installer runs at the second look, and at no other.
    write_text(tmp_path / "systemctl", '#!/bin/sh\necho "$@" >>calls; [ "$(wc -l <calls)" = 2 ]\n', 0o755)
    write_text(tmp_path / "sleep", "#!/bin/sh\n", 0o755)
    write_text(tmp_path / "units", "a@b.service")
    write_text(drop_in := tmp_path / "a@b.service.d/npuops-paused.conf", "")
    write_text(tmp_path / "resume.sh", pause.resume_script(pause.paused()))
    subprocess.run(["/bin/sh", "-c", pause.watch_script("job", 3)], cwd=tmp_path, check=True)
    calls = (tmp_path / "calls").read_text().splitlines()
    assert calls == [*["is-active --quiet job"] * 5, "daemon-reload", "start --no-block -- a@b.service"]
    assert (pause.paused(), drop_in.exists()) == ([], False)


@pytest.mark.parametrize("line", ["serve --alias m n --port 1", "serve --port=1 --model-id=m"])
def test_a_service_is_read_from_its_command_line(line):
    assert [option(line.split(), *flags) for flags in (["--alias", "--model-id"], ["--port"], ["--host"])] == [
        "m",
        "1",
        "",
    ]


def test_a_rerun_keeps_the_way_back_of_the_run_that_was_cut(root, monkeypatch):
    hdk_change.write(first := {"previous": "24.1.0", "was_rpm": True, "serving": ["npuops-vllm@qwen.service"]})
    monkeypatch.setattr(npu_change.own_services, "find", list)
    monkeypatch.setattr(npu_change.Job, "join", lambda _: None)
    monkeypatch.setattr(npu_change.hdk, "installed_rpm", lambda _: None)
    npu_change.converge(Changes(), "begun", [], 600, 1)
    assert hdk_change.read() == first


@pytest.fixture
def paused(root, monkeypatch):
    """The units that get paused, on a host with one service, and with a container of its own on the cards."""
    units = []
    hdk_change.write({"previous": "25.5.1", "was_rpm": True, "serving": ["a.service"]})
    monkeypatch.setattr(npu_change.own_services, "find", lambda: [OwnService("a.service")])
    monkeypatch.setattr(npu_change.Job, "join", lambda _: None)
    monkeypatch.setattr(pause, "begin", lambda services, *_: units.extend(each.unit for each in services))
    put_on_cards(monkeypatch)
    return units


def put_on_cards(monkeypatch, containers=(), processes=()):
    own = {"name": "npuops-vllm-a", "uses_npu": True, "service": "vllm/a"}
    monkeypatch.setattr(card_holders.docker, "containers", lambda: [own, *containers])
    monkeypatch.setattr(card_holders, "other_processes", lambda: list(processes))


def go_back(restores):
    return npu_change.converge(Changes(), "going_back", [], 600, 1, restores)["held_by"]


TRAINING = {"name": "train", "uses_npu": True, "service": None}


def test_the_way_back_minds_neither_our_containers_nor_those_without_cards(paused, monkeypatch):
    put_on_cards(monkeypatch, [{**TRAINING, "uses_npu": False}])
    assert (go_back("25.5.1"), paused) == ([], ["a.service"])


@pytest.mark.parametrize(
    ("containers", "processes", "named"),
    [
        ([TRAINING], [], "the container train"),
        ([], [{"pid": 7, "name": "python", "container": "privileged"}], "the container privileged"),
        ([], [{"pid": 7, "name": "python", "container": None}], "the process python (PID 7)"),
    ],
)
def test_no_driver_is_put_back_under_other_peoples_work(paused, monkeypatch, containers, processes, named):
    put_on_cards(monkeypatch, containers, processes)
    with pytest.raises(ProvisionError) as refusal:
        go_back("25.5.1")
    assert refusal.value.cause == f"Driver 25.5.1 cannot be put back while these hold the cards: {named}."
    assert (paused, hdk_change.read()["previous"]) == ([], "25.5.1")


@pytest.mark.parametrize("restores", ["25.5.2", None])
def test_other_peoples_work_keeps_no_service_off_a_driver_that_is_still_whole(paused, monkeypatch, restores):
    put_on_cards(monkeypatch, [TRAINING])
    assert (go_back(restores), paused) == (["the container train"], [])
