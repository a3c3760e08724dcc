"""A host's own downloads, from a simulated hub on loopback. The job runs in the test's process."""

import hashlib
import json
import random
import shutil
import sys
import threading
from contextlib import redirect_stdout
from io import StringIO

import pytest
from ansible_collections.npuops.provision.plugins.module_utils import delivery, download, download_job
from ansible_collections.npuops.provision.plugins.module_utils.changes import Changes
from ansible_collections.npuops.provision.plugins.module_utils.command import Result
from ansible_collections.npuops.provision.plugins.module_utils.errors import ProvisionError

from tests.unit.hub_server import MODEL, Hub

MIB = 2**20
WEIGHTS = "权重 1.safetensors"
FILES = {"config.json": b"{}", "onnx/a.onnx": b"graph", WEIGHTS: random.Random(1).randbytes(3 * MIB)}
HUBS = pytest.mark.parametrize("key", ["huggingface", "modelscope"])


class InlineJob:
    is_running = False

    def __init__(self, name, timeout):
        self.stop, self.wait = lambda: None, lambda seconds: True

    def start(self, argv, properties):
        status = 0
        with pytest.MonkeyPatch.context() as patch, redirect_stdout(StringIO()) as output:
            patch.setattr(sys, "argv", argv[-2:])
            try:
                download_job.main()
            except SystemExit as end:
                status = end.code
        self.result = lambda: Result(status, output.getvalue())


@pytest.fixture
def hubs():
    started = []

    def start():
        started.append(hub := Hub({**FILES, ".gitattributes": b"*"}))
        threading.Thread(target=hub.serve_forever, args=[0.01]).start()
        return hub

    yield start
    for hub in started:
        hub.shutdown()
        hub.server_close()


@pytest.fixture
def hub(hubs):
    return hubs()


@pytest.fixture
def dest(tmp_path):
    return tmp_path / "models/模型 a"


@pytest.fixture
def fetch(hub, dest, tmp_path, monkeypatch):
    monkeypatch.setattr(download, "Job", InlineJob)
    monkeypatch.setattr(download, "FOLDER", tmp_path / "run")
    monkeypatch.setattr(download.standalone, "program", lambda _: {})
    monkeypatch.setattr(delivery, "STAMP_FOLDER", tmp_path / "stamps")
    monkeypatch.setattr(download_job, "PAUSES", (0,))

    def run(key="huggingface", *, token=None, check_mode=False, **source):
        source = {key: MODEL, "endpoint": hub.url, **source}
        changes, stamps = Changes(check_mode), delivery.host_stamps(deep=False, read_only=check_mode)
        job = download.Download(dest, source, token, None)
        if job.start(changes, stamps) and not check_mode:
            assert job.watch(0, stamps) is None
        return changes.actions

    return run


def content(folder):
    return {str(path.relative_to(folder)): path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def cut(hub, fetch, key="huggingface"):
    hub.cuts = [2 * MIB, 0, 0]
    with pytest.raises(ProvisionError, match="ended early"):
        fetch(key)
    hub.sent = 0


@HUBS
def test_a_model_arrives_and_a_rerun_asks_nobody(fetch, hub, dest, key):
    fetch(key)
    assert content(dest) == FILES
    hub.requests.clear()
    assert (fetch(key), hub.requests) == ([], [])
    (dest / "config.json").unlink()
    assert fetch(key) == [f"download {dest} (1 of 3 files, 2 bytes)"]
    assert content(dest) == FILES


def test_check_mode_writes_nothing(fetch, tmp_path):
    assert "3 of 3 files" in fetch(check_mode=True)[-1]
    assert list(tmp_path.iterdir()) == []


def test_patterns_choose_the_files(fetch, dest):
    fetch(include=["*.json", "onnx/*"], exclude=["*.onnx"])
    assert list(content(dest)) == ["config.json"]


@HUBS
@pytest.mark.parametrize(("has_ranges", "sent"), [(True, MIB), (False, 3 * MIB)])
def test_a_cut_download_is_unseen_and_goes_on(fetch, hub, dest, key, has_ranges, sent):
    cut(hub, fetch, key)
    assert not dest.exists()
    hub.has_ranges = has_ranges
    fetch(key)
    assert (hub.sent, content(dest)) == (sent, FILES)


def test_the_rest_is_asked_for_only_of_the_same_file(fetch, hub):
    hub.cuts = [MIB]
    fetch()
    assert (hub.validators[-1], hub.sent) == (f'"{3 * MIB}"', 3 * MIB)


def test_a_damaged_partial_file_starts_over(fetch, hub, dest):
    cut(hub, fetch)
    (dest.parent / ".模型 a.partial/模型 a" / WEIGHTS).write_bytes(bytes(2 * MIB))
    fetch()
    assert content(dest) == FILES


@pytest.mark.parametrize("served", [bytes(3 * MIB), b"<html>"], ids=["other bytes", "a web page"])
def test_wrong_content_is_refused_and_the_hub_is_asked_afresh(fetch, hub, dest, served):
    hub.served_instead[WEIGHTS] = served
    with pytest.raises(ProvisionError, match="does not have the expected checksum"):
        fetch()
    assert not dest.exists()
    hub.files[WEIGHTS] = served
    fetch()
    assert (dest / WEIGHTS).read_bytes() == served


def test_a_small_file_is_checked_by_its_git_name(fetch, hub):
    hub.served_instead["config.json"] = b"[]"
    with pytest.raises(ProvisionError, match=r"config\.json of org/model arrived damaged"):
        fetch()


def test_a_file_by_url(fetch, hub, dest):
    url = f"{hub.url}/api/v1/models/{MODEL}/repo?Revision=master&FilePath={WEIGHTS}"
    with pytest.raises(ProvisionError, match="/repo does not have the expected checksum"):
        fetch("url", url=url, sha256="0" * 64)
    assert not dest.exists()
    fetch("url", url=url, sha256=hashlib.sha256(FILES[WEIGHTS]).hexdigest().upper())
    assert dest.read_bytes() == FILES[WEIGHTS]


@HUBS
def test_a_token_reaches_the_hub_alone_and_is_not_kept(fetch, hub, hubs, tmp_path, key):
    cdn = hubs()
    hub.token, hub.cdn = "s3cret", cdn.url
    with pytest.raises(ProvisionError, match=r"answers 401.*needs a token"):
        fetch(key)
    fetch(key, token="s3cret\n")
    assert {authorization for _, authorization in cdn.requests} == {None}
    assert not any(b"s3cret" in data for data in content(tmp_path).values())


@HUBS
@pytest.mark.parametrize("name", ["../outside.safetensors", "/outside.safetensors"])
def test_a_name_outside_the_folder_is_refused(fetch, hub, tmp_path, key, name):
    hub.files[name] = b"x"
    with pytest.raises(ProvisionError, match="outside its folder"):
        fetch(key)
    assert list(tmp_path.iterdir()) == []


def test_a_full_disk_is_refused_beforehand(fetch, hub, tmp_path, monkeypatch):
    usage = shutil.disk_usage(tmp_path)._replace(free=MIB)
    monkeypatch.setattr(shutil, "disk_usage", lambda _: usage)
    with pytest.raises(ProvisionError, match="no room"):
        fetch()
    assert (hub.sent, list(tmp_path.iterdir())) == (0, [])


@pytest.mark.parametrize(
    "name",
    [
        *("other.safetensors", "chat_template.jinja", "generation_config.json", "added_tokens.json", "vocab.json"),
        *("quant_model_description.json", "adapter_config.json", "additional_chat_templates/tools.jinja"),
    ],
)
def test_another_models_files_are_not_mixed_in(fetch, dest, name):
    (dest / name).parent.mkdir(parents=True)
    (dest / name).touch()
    with pytest.raises(ProvisionError, match=f"lacks: {name}"):
        fetch()
    assert (dest / name).exists()


def test_a_record_counts_only_once_its_download_is_in_place(fetch, dest):
    fetch()
    records = [dest.with_name(".模型 a.download.json"), dest / "config.json"]
    assert download.finished(records) == {str(dest): ["huggingface", MODEL, "main", ["*"], []]}
    (staging := dest.with_name(".模型 a.partial")).mkdir()
    assert download.finished(records) == {}
    staging.rmdir()
    (dest / WEIGHTS).write_bytes(b"an earlier model's")
    assert download.finished(records) == {}


def test_files_that_no_engine_loads_may_stay(fetch, dest):
    (dest / "old").mkdir(parents=True)
    for name in ("notes.txt", "chat_template.jinja.bak", "old/vocab.json", "pytorch_model.bin"):
        (dest / name).touch()
    assert fetch()


@pytest.mark.parametrize("spoil", [lambda _: "{", lambda record: json.dumps({**record, "format": 2})])
def test_a_damaged_record_costs_one_question(fetch, hub, dest, spoil):
    fetch()
    record = dest.with_name(".模型 a.download.json")
    record.write_text(spoil(json.loads(record.read_text())))
    assert fetch() == [f"note what {MODEL} holds in {record}"]
    assert hub.sent == 3 * MIB
