"""Model folders, as downloads go wrong."""

import io
import json
import os
import zipfile

import pytest
from ansible_collections.npuops.provision.plugins.module_utils import model_check
from ansible_collections.npuops.provision.plugins.module_utils.model_check import check_model_folder
from ansible_collections.npuops.provision.plugins.module_utils.stamps import Stamps
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from tests.unit import model_files
from tests.unit.model_files import shard
from tests.unit.plan.tables import table

FIRST, SECOND, THIRD = (f"model-0000{number}-of-00003.safetensors" for number in (1, 2, 3))
INDEX = "model.safetensors.index.json"
POINTER = b"version https://git-lfs.github.com/spec/v1\noid sha256:" + b"0" * 64 + b"\nsize 4000000000\n"
NO_SHARDS = dict.fromkeys([FIRST, SECOND, THIRD, INDEX])
QUICK = settings(
    derandomize=True,
    database=None,
    deadline=None,
    max_examples=80,
    suppress_health_check=[HealthCheck.function_scoped_fixture],
)


@pytest.fixture
def folder(tmp_path):
    return model_files.folder(tmp_path / "千问 模型", shards=3)


def index(*names):
    return json.dumps({"weight_map": dict(enumerate(names))}).encode()


def with_header(value):
    text = json.dumps(value).encode()
    return len(text).to_bytes(8, "little") + text


def checkpoint():
    stream = io.BytesIO()
    with zipfile.ZipFile(stream, "w") as archive:
        archive.writestr("data.pkl", bytes(100))
    return stream.getvalue()


def causes(folder, stamps=None):
    return [problem["cause"] for problem in check_model_folder(folder, stamps)["problems"]]


def change(folder, changes):
    """Bytes are a file's content, a text is a link's target, and None removes the file."""
    for name, content in changes.items():
        path = folder / name
        path.parent.mkdir(exist_ok=True)
        path.unlink(missing_ok=True)
        if content is not None:
            path.symlink_to(content) if isinstance(content, str) else path.write_bytes(content)


@table(
    ("changes", "expected"),
    {
        "whole": ({}, []),
        "a shard is missing": ({SECOND: None}, [f"{SECOND} is missing"]),
        "and the index too": ({SECOND: None, INDEX: None}, [f"{SECOND} is missing"]),
        "all are": (dict.fromkeys([FIRST, SECOND, THIRD]), [FIRST, SECOND, THIRD]),
        "a series from 0": ({THIRD: None, INDEX: None, FIRST.replace("1", "0"): shard()}, []),
        "cut in the data": ({FIRST: shard()[:-1]}, [f"{FIRST} is cut short: it has {len(shard()) - 1} bytes"]),
        "cut in the header": ({FIRST: shard()[:20]}, ["cut short within its header"]),
        "too long": ({FIRST: shard() + b"x"}, ["is too long"]),
        "empty": ({FIRST: b""}, ["is empty"]),
        "zeroed": ({FIRST: bytes(500)}, ["is not a safetensors file"]),
        "a header of gigabytes": ({FIRST: (2**33).to_bytes(8, "little") + b"{}"}, ["is not a safetensors file"]),
        "offsets that are no numbers": ({FIRST: with_header({"w": {"data_offsets": [0, "1"]}})}, ["damaged"]),
        "many at once": (
            {FIRST: POINTER, SECOND: b"\n<!DOCTYPE html><p>Log in", THIRD: "../../blobs/1f", "config.json": None},
            ["has no config.json", f"{FIRST} is a git-lfs pointer", f"{SECOND} is an HTML", "link to ../../blobs/1f"],
        ),
        "a link to itself": ({FIRST: FIRST}, [f"{FIRST} is a link"]),
        "ModelScope's leftover": ({FIRST: None, f"{FIRST}.incomplete": b"x"}, [f"{FIRST} is only partly"]),
        "its older one": ({"tokenizer.json": None, "._____temp/tokenizer.json": b"{"}, ["tokenizer.json is only"]),
        "aria2's, beside a file of full length": ({f"{FIRST}.aria2": b"x"}, [f"{FIRST} is only partly"]),
        "a leftover of a finished file": ({f"{FIRST}.incomplete": b"x", f"._____temp/{SECOND}": b"x"}, []),
        "files that nothing loads": ({"logo.png": POINTER, "onnx/m.onnx": POINTER, f"._{FIRST}": b"x"}, []),
        "a tokenizer that is a pointer": ({"tokenizer.model": POINTER}, ["tokenizer.model is a git-lfs pointer"]),
        "or cut": ({"tokenizer.json": b'{"a": {}'}, ["tokenizer.json is not a JSON object"]),
        "a config from Notepad": ({"config.json": b"\xef\xbb\xbf{}"}, ["config.json starts with a byte-order mark"]),
        "a config nested without end": (
            {"config.json": b"[" * 100_000},
            ["config.json is over the limit of 64 levels"],
        ),
        "an index without a map": ({INDEX: b"{}"}, [f"{INDEX} has no weight_map"]),
        "entries that point outside": (
            {INDEX: index(FIRST, "../x.safetensors", "/x.safetensors")},
            ["'../x.safetensors', which is outside", "'/x.safetensors', which is outside"],
        ),
        "or name no file": ({INDEX: index("a\0b", "x" * 300)}, ["no file's name", "cannot be read"]),
        "a Chinese shard": ({**NO_SHARDS, INDEX: index("权重 1.safetensors"), "权重 1.safetensors": shard()}, []),
        "ModelSlim's index": (
            {
                **NO_SHARDS,
                "q.safetensors.index.json": index("a.safetensors", "b.safetensors"),
                "a.safetensors": shard(),
            },
            ["b.safetensors is missing"],
        ),
        "PyTorch": ({**NO_SHARDS, "pytorch_model.bin": checkpoint(), "training_args.bin": b"x"}, []),
        "PyTorch, cut": ({**NO_SHARDS, "pytorch_model.bin": checkpoint()[:-30]}, ["pytorch_model.bin is cut short"]),
        "PyTorch left unfetched beside safetensors": ({"pytorch_model.bin": POINTER}, []),
    },
)
def test_problems(folder, changes, expected):
    change(folder, changes)
    found = causes(folder)
    assert len(found) == len(expected), found
    assert all(words in cause and str(folder) in cause for words, cause in zip(expected, found)), found


@pytest.mark.parametrize("changes", [{}, {INDEX: None}], ids=["by the index", "by the names"])
def test_weights_that_are_there_twice_count_once(folder, changes):
    change(folder, {"consolidated.safetensors": shard(5000), **changes})
    assert check_model_folder(folder)["weight_bytes"] == 3 * len(shard())


def test_a_pipe_is_not_opened(folder):
    (folder / FIRST).unlink()
    os.mkfifo(folder / FIRST)
    assert causes(folder) == [f"{folder / FIRST} is not a regular file."]


def test_a_hubs_cache_stands_for_its_current_snapshot(tmp_path):
    old = model_files.folder(tmp_path / "snapshots/old")
    assert check_model_folder(tmp_path)["path"] == str(old)
    new = model_files.folder(tmp_path / "snapshots/new")
    assert "several revisions: new, old" in causes(tmp_path)[0]
    change(tmp_path, {"refs/main": b"new\n"})
    assert (check_model_folder(tmp_path)["path"], causes(tmp_path)) == (str(new), [])


def test_a_large_file_is_read_again_only_when_it_has_changed(folder, tmp_path, monkeypatch):
    model_files.sparse_shard(folder / FIRST, 2**36)
    stamps, read, check_file = Stamps(tmp_path / "stamps"), [], model_check.check_file
    assert causes(folder, stamps) == []
    monkeypatch.setattr(model_check, "check_file", lambda path: read.append(path.name) or check_file(path))
    assert (causes(folder, stamps), FIRST in read) == ([], False)
    os.truncate(folder / FIRST, 2**35)
    assert all("cut short" in causes(folder, stamps)[0] for _ in range(2))
    assert read.count(FIRST) == 1


@QUICK
@given(st.integers(0, 300), st.integers(0, 400))
def test_a_shard_is_whole_at_one_length_only(folder, size, length):
    change(folder, {FIRST: (shard(size) + bytes(400))[:length], SECOND: shard(size)})
    assert [FIRST in cause for cause in causes(folder)] == ([] if length == len(shard(size)) else [True])


WORDS = st.sampled_from(["weight_map", "data_offsets", "quantization_config", "quant_method", "text_config", "..", ""])
JSON = st.recursive(
    st.none() | st.integers() | st.floats() | WORDS | st.text(st.characters(), max_size=5),
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(WORDS, inner, max_size=2),
    max_leaves=6,
)


@QUICK
@given(JSON, JSON, st.lists(st.text(st.characters() | st.sampled_from("./"), max_size=6), max_size=3), st.binary())
def test_any_content_gets_a_report(folder, config, header, names, noise):
    files = {"config.json": json.dumps(config).encode(), FIRST: with_header(header), SECOND: noise}
    change(folder, {**files, INDEX: index(FIRST, SECOND, *names)})
    report = check_model_folder(folder)
    assert any(SECOND in problem["cause"] for problem in report["problems"])
    assert all(os.path.normpath(folder / name).startswith(str(folder)) for name in report["weights"])
    json.dumps(report, allow_nan=False, ensure_ascii=False).encode()
