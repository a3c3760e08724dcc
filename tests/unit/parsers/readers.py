"""Each parser as a function of a scratch folder and some bytes, with a sample that it accepts."""

import json
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from unittest.mock import patch

from ansible_collections.npuops.provision.plugins.filter.npu_smi import npu_smi
from ansible_collections.npuops.provision.plugins.module_utils import (
    cpu_split,
    docker_config,
    files,
    firewall,
    grub,
    hccn_conf,
    hccn_tool,
    hdk_change,
    ledger,
    llama_log,
    log_causes,
    model_files,
    origins,
    run_lock,
    tunnel_others,
    tunnel_secret,
)
from ansible_collections.npuops.provision.plugins.module_utils.command import Result
from ansible_collections.npuops.provision.plugins.module_utils.endpoint import _generated_text
from ansible_collections.npuops.provision.plugins.module_utils.gguf import read_gguf
from ansible_collections.npuops.provision.plugins.module_utils.group import seat
from ansible_collections.npuops.provision.plugins.module_utils.npu_smi import board_firmware, health_codes
from ansible_collections.npuops.provision.plugins.module_utils.stamps import Stamps
from ansible_collections.npuops.provision.plugins.module_utils.way_back import record
from ansible_collections.npuops.provision.plugins.module_utils.web import Web
from ansible_collections.npuops.provision.plugins.plugin_utils import deb_folder, sources, targets_file, wheels
from ansible_collections.npuops.provision.plugins.plugin_utils.bundle import manifest, registry, web
from ansible_collections.npuops.provision.plugins.plugin_utils.file_store import FileStore
from ansible_collections.npuops.provision.plugins.plugin_utils.image_archive import read_images
from ansible_collections.npuops.provision.plugins.plugin_utils.yaml_files import load_yaml

from tests.unit import builders, gguf_files
from tests.unit.model_files import shard
from tests.unit.tunnels import CREDENTIALS, TOKEN, TUNNEL

SUM = "ab" * 32
URL = "http://127.0.0.1:9"  # Never asked.
SEAT = seat.Seat("qwen", ["a", "b"], ["10.0.0.1", "10.0.0.2"], 0, "stamp", 1, "c", [], "127.0.0.1", 8000, "m", 1, 1)
SETUP = {"label": "vllm/a", "cards": [0], "port": 1, "rules": [], "files": {"/a": {"text": ""}}, "proof": {}}
CONFIG = {"architecture": "arm64", "rootfs": {"diff_ids": [f"sha256:{SUM}"]}}


@dataclass(frozen=True)
class Reader:
    sample: bytes
    read: Callable[[Path, bytes], object]


def saved(path, content):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(content)
    return path


def as_json(document):
    return json.dumps(document, indent=2, ensure_ascii=False).encode() + b"\n"


def with_one_value_replaced(document, new):
    yield new
    if isinstance(document, dict):
        for key, value in document.items():
            yield from ({**document, key: each} for each in with_one_value_replaced(value, new))
    elif isinstance(document, list):
        for at, value in enumerate(document):
            yield from ([*document[:at], each, *document[at + 1 :]] for each in with_one_value_replaced(value, new))


def of_file(sample, read, name="input"):
    return Reader(sample, lambda folder, content: read(saved(folder / name, content)))


def of_text(sample, read):
    """As Ansible decodes a file or a program's output."""
    return Reader(sample, lambda _, content: read(content.decode("utf-8", "surrogateescape")))


def of_fixed_file(sample, module, constant, read):
    def run(path):
        with patch.object(module, constant, path):
            return read()

    return of_file(sample, run)


def of_reply(sample, read):
    def run(folder, content):
        with patch.object(Web, "read", return_value=content):
            return read(folder)

    return Reader(sample, run)


def _debs(index):
    saved(index.with_name("a.deb"), b"deb")
    return deb_folder.find(FileStore([index.parents[1]], Stamps(index.parent)), "debs")


def _firewall(path):
    with patch.object(firewall, "RECORD_FOLDER", path.parent):
        return firewall.recorded(path.stem)


def _grub(path):
    with patch.object(grub, "FOLDER", path.parent):
        return grub.next_kernel()


def _hccn_tool(text):
    with patch.object(hccn_tool, "run", return_value=Result(0, text)):
        tool = hccn_tool.HccnTool("hccn_tool")
        return tool.get(0, "ip"), tool.get(0, "link"), tool.ping(0, "10.0.0.2")


def _listing(hub):
    return lambda _: origins.origin_of({hub: "a/b", "endpoint": URL}, None, None).listing()


def _pull(folder, content):
    """The one document answers for the index, the manifest and the configuration."""
    with (
        patch.object(registry._Repository, "document", return_value=content),
        patch.object(registry._Repository, "download") as download,
        patch.object(registry, "_write_archive"),
    ):
        (folder / ".layers").mkdir(exist_ok=True)
        registry.pull("a/b:1", "aarch64", folder / "image.tar", lambda _: None, {"docker.io": URL}, {})
    return [call.args[0] for call in download.call_args_list]


def _image(folder, content):
    members = {"c.json": as_json(CONFIG), "l.tar": b"layer", "manifest.json": content}
    return read_images(saved(folder / "input", builders.tar(members)))


def _wheel(folder, content):
    path = saved(folder / "input", builders.zipped({"a-1.dist-info/METADATA": content}))
    return wheels.Wheel(path, None, frozenset()).metadata


def _gguf():
    keys = b"".join(gguf_files.string(key) + gguf_files.value(held) for key, held in gguf_files.LLAMA.items())
    header = gguf_files.start(1, len(gguf_files.LLAMA)) + keys + gguf_files.record("output.weight", (8, 2), "F32", 0)
    return header + bytes(-len(header) % 32 + 64)


_TREE = {"top/a.txt": b"a", "top/b": "a.txt", "top/" + "long" * 30: b"c"}
_NPU_SMI = (Path(__file__).parent / "npu_smi_samples/a2.txt").read_bytes()
_TARGET = {"targets": ["a:1"], "labels": {"__meta_npuops_format": "1", "host": "机房", "component": "vllm"}}
_LEDGER = {"files": {}, "places": {}, "folders": ["/a"], "data_dirs": [], "docker_roots": [], "versions": {}}

JSON = {
    "daemon.json": of_fixed_file(as_json({"data-root": "/数据"}), docker_config, "CONFIG", docker_config.read_config),
    "manifest": of_file(
        as_json({"format": 1, "files": {"模型/a": {"size": 1, "sha256": SUM, "version": "1", "images": []}}}),
        lambda path: manifest.Manifest.read(path.parent).entries,
        manifest.NAME,
    ),
    "scrape targets": of_file(as_json([_TARGET]), targets_file._read),
    "tunnel credentials": Reader(
        as_json(json.loads(CREDENTIALS)), lambda _, content: tunnel_secret.parse_credentials(content)
    ),
    "config.json": of_file(as_json({"model_type": "qwen3"}), model_files.read_json),
    "image manifest": Reader(as_json([{"Config": "c.json", "RepoTags": ["a:1"], "Layers": ["l.tar"]}]), _image),
    "registry": Reader(as_json({**CONFIG, "config": {"digest": ""}, "layers": [{"digest": f"sha256:{SUM}"}]}), _pull),
    "Hugging Face": of_reply(
        as_json({"sha": "1", "siblings": [{"rfilename": "a", "size": 1, "lfs": {"sha256": SUM}}]}),
        _listing("huggingface"),
    ),
    "ModelScope": of_reply(
        as_json({"Data": {"Files": [{"Type": "blob", "Path": "a", "Size": 1, "Sha256": SUM}]}}), _listing("modelscope")
    ),
    "completion": of_text(as_json({"choices": [{"message": {"content": "Hello"}}]}), _generated_text),
    "ledger": of_fixed_file(as_json({"format": 1, **_LEDGER, "settings": {}}), ledger, "FILE", ledger.read),
    "lock": of_fixed_file(as_json({"format": 1, "run": "a"}), run_lock, "FILE", lambda: run_lock.read_lock()["holder"]),
    "driver change": of_fixed_file(
        as_json({"format": 1, "previous": "25.5.2", "was_rpm": True, "serving": ["a"]}),
        *(hdk_change, "RECORD", hdk_change.read),
    ),
    "firewall record": of_file(as_json({"format": 1, "rules": [{"zone": "a", "rule": "b"}]}), _firewall, "vllm.json"),
    "service record": of_fixed_file(
        as_json({"format": 1, "proved": [{**SETUP, "reads": []}], "trials": {}}), record, "RECORD", record.load
    ),
    "seat": of_file(SEAT.text().encode(), lambda path: seat.read_seat(path.parent), seat.SEAT_FILE),
}
TEXT = {
    "YAML": of_file("chips:\n  910b: &a {title: 昇腾}\nsame: *a\nfix: |\n  one\n  two\n".encode(), load_yaml),
    "checksum": of_reply(f"{SUM}  a.iso\n".encode(), lambda _: web.published_sha256(URL, print)),
    "Packages": of_file(b"Filename: ./a.deb\nSize: 3\n\nPackage: b\n", _debs, "debs/Packages"),
    "wheel metadata": Reader(b"Requires-Python: >=3.9\nRequires-Dist: b>=1; python_version < '3.12'\n\nText\n", _wheel),
    "key=value": of_file(b'Version=25.5.2\nNAME="openEuler"\n', files.read_pairs),
    "tunnel token": of_text(f"{TOKEN}\n".encode(), tunnel_secret.parse_token),
    "tunnel's config.yml": of_file(
        f"tunnel: {TUNNEL}\n".encode(), lambda path: tunnel_others.tunnel_of(["--config", path.name], {}, path.parent)
    ),
    "npu-smi info": of_text(_NPU_SMI, npu_smi),
    "npu-smi board": of_text(b"Firmware Version : 7.8.0.2.212\n", board_firmware),
    "npu-smi health": of_text(b"Error Code : 80E01801 0x80CB8009\n", health_codes),
    "npu-smi cores": of_text(
        b"Current AI CPU number : 1\nCurrent control CPU number : 3\nCurrent data CPU number : 0\n", cpu_split.parse
    ),
    "hccn_tool": of_text(
        b"ipaddr:10.0.0.1\nnetmask:255.255.255.0\nlink status: UP\n3 packets transmitted, 3 received\n", _hccn_tool
    ),
    "hccn.conf": of_text(b"address_0=10.0.0.1\nnetmask_0=255.255.255.0\n", lambda text: hccn_conf.entries(text, 0)),
    "grub.cfg": of_file(b"set default=\"0\"\nmenuentry 'a' --id b {\nlinux /vmlinuz-6.6\n}\n", _grub, "grub.cfg"),
    "llama-server's log": of_text(b"load: CANN0 model buffer size =  4.5 MiB\n", llama_log.buffer_bytes),
    "a service's log": of_text(b"a.cpp:9 aclError:507015 key=abc\nNPU out of memory\n", log_causes.explain),
}
BINARY = {
    "tar": of_file(builders.tar(_TREE), sources.member_names),
    "tar.gz": of_file(builders.tgz(_TREE), sources.member_names),
    "zip": of_file(builders.zipped(_TREE), sources.member_names),
    "image archive": of_file(
        builders.tar({"c.json": as_json(CONFIG), "l.tar": b"l", "manifest.json": JSON["image manifest"].sample}),
        read_images,
    ),
    "GGUF": of_file(_gguf(), read_gguf),
    "safetensors": of_file(shard(), lambda path: model_files.check_file(path) or path, "a.safetensors"),
}
READERS = {**JSON, **TEXT, **BINARY}
