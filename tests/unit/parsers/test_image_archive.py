"""Reading archives from `docker save`."""

import bz2
import gzip
import hashlib
import json
import lzma
import os
import tarfile
import time
import tracemalloc
from contextlib import suppress

import pytest
from ansible_collections.npuops.provision.plugins.module_utils.errors import ProvisionError
from ansible_collections.npuops.provision.plugins.plugin_utils.image_archive import Image, read_images
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.unit.builders import overwrite, tar

TAG = "example.org/vllm-ascend:v0.18.0"
BASE, TOP = b"base" * 400, b"top" * 100


def digest(content):
    return hashlib.sha256(content).hexdigest()


def config(*layers, arch="arm64"):
    return json.dumps({"architecture": arch, "rootfs": {"diff_ids": [f"sha256:{digest(x)}" for x in layers]}}).encode()


def manifest(*images):
    return json.dumps([{"Config": name, "RepoTags": tags, "Layers": layers} for name, tags, layers in images]).encode()


CONFIG = config(BASE, TOP)
CONFIG_NAME = f"{digest(CONFIG)}.json"
LEGACY = {
    "a/layer.tar": BASE,
    "b/layer.tar": TOP,
    CONFIG_NAME: CONFIG,
    "manifest.json": manifest((CONFIG_NAME, [TAG], ["a/layer.tar", "b/layer.tar"])),
}
BLOBS = {f"blobs/sha256/{digest(content)}": content for content in (CONFIG, BASE, TOP)}
OCI = {**BLOBS, "manifest.json": manifest((next(iter(BLOBS)), [TAG], list(BLOBS)[1:])), "oci-layout": b"{}"}
REPACKED = {f"./{name}": content for name, content in reversed(LEGACY.items())}
IMAGE = Image([TAG], f"sha256:{digest(CONFIG)}", "aarch64", [f"sha256:{digest(BASE)}", f"sha256:{digest(TOP)}"], 1900)


def without(members, name):
    return {other: content for other, content in members.items() if other != name}


@pytest.mark.parametrize(
    "compress", [bytes, gzip.compress, bz2.compress, lzma.compress], ids=["tar", "gz", "bz2", "xz"]
)
@pytest.mark.parametrize("members", [LEGACY, OCI, REPACKED], ids=["legacy", "oci", "repacked"])
def test_image(saved, members, compress):
    assert read_images(saved(compress(tar(members)))) == [IMAGE]


def test_second_image_untagged_and_with_a_repeated_layer(saved):
    other = config(BASE, BASE, arch="amd64")
    entries = [(CONFIG_NAME, [TAG], ["a/layer.tar", "b/layer.tar"]), ("c.json", None, ["a/layer.tar", "c/layer.tar"])]
    members = {**LEGACY, "c.json": other, "c/layer.tar": "../a/layer.tar", "manifest.json": manifest(*entries)}
    assert read_images(saved(tar(members))) == [
        IMAGE,
        Image([], f"sha256:{digest(other)}", "x86_64", [IMAGE.layers[0]] * 2, len(BASE)),
    ]


def header(name, size, kind=tarfile.REGTYPE):
    info = tarfile.TarInfo(name)
    info.size, info.type = size, kind
    return info.tobuf(tarfile.GNU_FORMAT)


def test_plain_archive_is_read_by_seeking(tmp_path):
    size = 200 * 2**30  # A hole, which takes no room but would take a minute to read.
    with (tmp_path / "big.tar").open("wb") as stream:
        stream.write(header("a/layer.tar", size))
        stream.seek(size, os.SEEK_CUR)
        stream.write(tar(without(LEGACY, "a/layer.tar")))
    started = time.process_time()
    assert read_images(tmp_path / "big.tar")[0].size == size + len(TOP)
    assert time.process_time() - started < 1


def test_compressed_archive_is_read_in_little_memory(saved):
    path = saved(gzip.compress(tar({**OCI, list(BLOBS)[1]: bytes(48 * 2**20)}), compresslevel=1))
    tracemalloc.start()
    try:
        read_images(path)
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert peak < 12 * 2**20


@pytest.mark.parametrize("compress", [bytes, gzip.compress], ids=["tar", "gz"])
def test_every_cut_is_noticed(saved, compress):
    # With the manifest first, nothing but the walk itself can notice.
    content = compress(tar(REPACKED)).rstrip(b"\x00")
    for size in [*range(512, len(content), 128), *range(len(content) - 9, len(content))]:
        with pytest.raises(ProvisionError, match="download is cut short"):
            read_images(saved(content[:size]))


BAD = {
    "names b/layer.tar, which is missing": tar(without(LEGACY, "b/layer.tar")),
    "names a/layer.tar, which is missing": tar({**LEGACY, "a/layer.tar": "layer.tar"}),
    "does not match its checksum": tar({**LEGACY, CONFIG_NAME: config(BASE, TOP, arch="amd64")}),
    "needs 2 layers": tar({**LEGACY, "manifest.json": manifest((CONFIG_NAME, [TAG], ["a/layer.tar"]))}),
    "not a list of images": tar({"manifest.json": b"[]"}),
    "description is incomplete": tar({"manifest.json": b'[{"Config": 1, "Layers": []}]'}),
    "is not JSON": tar({"manifest.json": b"[{"}),
    "levels of nesting": tar({"manifest.json": b"[" * 100_000}),
    "docker export": tar({".dockerenv": b"", "etc/hostname": b"box"}),
    "container's files": gzip.compress(b"".join(header(f"usr/{number}", 0) for number in range(20_001)), 1),
    "OCI archive without": tar(without(OCI, "manifest.json")),
    "has no manifest.json": tar({"notes.txt": b"hello"}),
    "not a tar archive": b"PK\x03\x04" * 300,
    "zstd -d": b"\x28\xb5\x2f\xfd" + bytes(600),
    "is empty": b"",
    "tar header before byte": overwrite(tar(REPACKED), [(1024, ord("!"))]),
    "more than 1024 GiB": header("a/layer.tar", 2**41),
    "a header claims": header("long name", 2**30, tarfile.GNUTYPE_LONGNAME),
}


@pytest.mark.parametrize("cause", BAD)
def test_bad_archive(saved, cause):
    with pytest.raises(ProvisionError, match=f"download.*{cause}"):
        read_images(saved(BAD[cause]))


JSON = st.recursive(
    st.none() | st.integers() | st.sampled_from(["", "c.json", "a/layer.tar", "arm64"]),
    lambda inner: (
        st.lists(inner, max_size=2)
        | st.dictionaries(st.sampled_from(["Config", "Layers", "RepoTags", "rootfs", "diff_ids"]), inner, max_size=3)
    ),
    max_leaves=4,
)


@settings(derandomize=True, database=None, deadline=None, max_examples=150)
@given(st.just("c.json") | JSON, JSON, JSON, JSON, JSON)
def test_odd_documents_raise_nothing_but_provision_error(saved, name, tags, layers, arch, rootfs):
    description = json.dumps({"architecture": arch, "rootfs": rootfs}).encode()
    with suppress(ProvisionError):
        read_images(saved(tar({**LEGACY, "c.json": description, "manifest.json": manifest((name, tags, layers))})))
