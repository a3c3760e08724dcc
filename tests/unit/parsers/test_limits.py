"""The limits: as documented, and refused with the input's name, the figure and a fix."""

import json
import re
import tarfile
from itertools import count
from pathlib import Path
from types import SimpleNamespace

import pytest
import yaml
from ansible.errors import AnsibleFilterError
from ansible.parsing.dataloader import DataLoader
from ansible_collections.npuops.provision.plugins.action.preflight import ActionModule
from ansible_collections.npuops.provision.plugins.filter.kernel_verdict import kernel_verdict
from ansible_collections.npuops.provision.plugins.filter.vllm_fit import vllm_fit
from ansible_collections.npuops.provision.plugins.module_utils import (
    archives,
    limits,
    parsing,
    workshop,
)
from ansible_collections.npuops.provision.plugins.module_utils.errors import ProvisionError
from ansible_collections.npuops.provision.plugins.module_utils.model_check import check_model_folder
from ansible_collections.npuops.provision.plugins.module_utils.web import Web
from ansible_collections.npuops.provision.plugins.plugin_utils.findings import Findings
from ansible_collections.npuops.provision.plugins.plugin_utils.vault import read_maybe_vaulted

from lab.mirror import Mirror
from tests.unit import builders, gguf_files
from tests.unit.parsers import readers
from tests.unit.parsers.readers import BINARY, JSON, READERS, saved

PAGE = Path(__file__).parents[3] / "docs/limits.md"
UNITS = {"": 1, "KiB": 2**10, "MiB": 2**20, "GiB": 2**30, "TiB": 2**40}


def test_the_page_states_each_limit_once_and_rightly():
    stated = []
    for figures, names in re.findall(r"^\|.*\|(.*)\| (`MAX.*) \|$", PAGE.read_text(), re.MULTILINE):
        found = re.findall(r"(\d+(?:,\d{3})*) (\wiB)?", figures)
        values = [int(number.replace(",", "")) * UNITS[scale] for number, scale in found]
        stated += zip(re.findall(r"\w+", names), values, strict=True)
    assert sorted(stated) == sorted(each for each in vars(limits).items() if each[0].isupper())


def nested(depth):
    return b'{"a":' * depth + b"1" + b"}" * depth


def aliases(item):
    """Each line has nine of the one before."""
    return "\n".join(["a0: &a0 {k: v}", *(f"a{n + 1}: &a{n + 1} {item(', '.join([f'*a{n}'] * 9))}" for n in range(12))])


def tar_header(size, kind):
    member = tarfile.TarInfo("a")
    member.size, member.type = size, kind
    return member.tobuf(tarfile.GNU_FORMAT)


DEEP, MANY = "64 levels of nesting", "1,000,000 values"
TOO_MUCH = {
    "YAML, deep": ("YAML", b"- " * 400_000, DEEP),
    "YAML, deep by aliases": (
        "YAML",
        b"- &a0 []\n" + b"".join(b"- &a%d [*a%d]\n" % (n + 1, n) for n in range(70)),
        DEEP,
    ),
    "YAML, a cycle": ("YAML", b"&a [*a]", DEEP),
    "YAML, aliases": ("YAML", aliases(lambda items: f"[{items}]").encode(), MANY),
    "YAML, merges": ("YAML", aliases(lambda items: f"{{<<: [{items}]}}").encode(), MANY),
    "JSON, many values": ("manifest", b"[" + b"[]," * 5_000_000 + b"[]]", "10,000,000 values"),
    "tar, a long name": ("tar", tar_header(2**40, tarfile.GNUTYPE_LONGNAME), "1,048,576 bytes"),
    "tar, a pax header": ("tar", tar_header(2**40, tarfile.XHDTYPE), "1,048,576 bytes"),
    "tar, a huge file": ("tar", tar_header(2**41, tarfile.REGTYPE), "1,099,511,627,776 bytes"),
    "image, a pax header": ("image archive", tar_header(2**40, tarfile.XHDTYPE), "1,048,576 bytes"),
    "GGUF, tensors": ("GGUF", gguf_files.start(2**40, 1) + bytes(600), "limit is 131,072"),
    "safetensors, long": ("safetensors", (2**40).to_bytes(8, "little") + b"{}", "100,000,000 bytes"),
    "safetensors, deep": ("safetensors", len(nested(65)).to_bytes(8, "little") + nested(65), DEEP),
    "token": ("tunnel token", b"eyJ" * 30_000, "65,536 bytes"),
    "credentials": ("tunnel credentials", b" " * 70_000, "65,536 bytes"),
    "npu-smi": ("npu-smi info", b"|" * 1_000_001, "1,000,000 characters"),
}
# Their callers name these.
UNNAMED = ("safetensors", "config.json", "tunnel token", "tunnel credentials", "npu-smi info")
RECORDS = ("ledger", "driver change", "firewall record", "service record", "seat")
FORGIVING = ("lock", "completion")


def refusal(name, folder, content):
    with pytest.raises((ProvisionError, AnsibleFilterError)) as caught:
        READERS[name].read(folder, content)
    assert name in UNNAMED or any(each in str(caught.value) for each in (str(folder), "input ", "a/b"))
    return str(caught.value)


@pytest.mark.parametrize("case", TOO_MUCH)
def test_too_much_is_refused(tmp_path, case):
    name, content, limit = TOO_MUCH[case]
    assert limit in refusal(name, tmp_path, content)


@pytest.mark.parametrize("depth", [limits.MAX_DEPTH + 1, 10_000])
@pytest.mark.parametrize("name", JSON)
def test_deep_json(tmp_path, name, depth):
    if name in FORGIVING:
        assert not READERS[name].read(tmp_path, nested(depth))
    else:
        assert ("is damaged" if name in RECORDS else DEEP) in refusal(name, tmp_path, nested(depth))


@pytest.mark.parametrize("name", ["daemon.json", "YAML"])
def test_the_deepest_that_is_allowed(tmp_path, name):
    assert READERS[name].read(tmp_path, nested(limits.MAX_DEPTH)) == json.loads(nested(limits.MAX_DEPTH))


@pytest.mark.parametrize(
    ("name", "limit"),
    [
        *((name, limits.MAX_TEXT_BYTES) for name in (*RECORDS, "daemon.json", "manifest", "scrape targets")),
        *((name, limits.MAX_TEXT_BYTES) for name in ("Packages", "key=value", "grub.cfg")),
        ("config.json", limits.MAX_MODEL_JSON_BYTES),
        ("YAML", limits.MAX_YAML_BYTES),
    ],
)
def test_a_huge_file_is_refused_unread(tmp_path, monkeypatch, name, limit):
    def sparse(path, content):
        with saved(path, content).open("ab") as stream:
            stream.truncate(limit + 1)
        return path

    monkeypatch.setattr(readers, "saved", sparse)
    monkeypatch.setattr(parsing, "joined", None)
    assert f"limit of {limit:,} bytes" in refusal(name, tmp_path, READERS[name].sample)


@pytest.mark.parametrize(("text", "limit"), [(nested(65), DEEP), (aliases(lambda items: f"[{items}]"), MANY)])
def test_a_variable_or_a_filters_input(text, limit):
    value, findings = yaml.safe_load(text), Findings()
    with pytest.raises(AnsibleFilterError, match=f"The input is over the limit of {limit}"):
        vllm_fit(value)
    with pytest.raises(AnsibleFilterError, match=f"provision_knowledge is over the limit of {limit}"):
        kernel_verdict("6.6.0", "25.5.2", value)
    ActionModule._variable(SimpleNamespace(_vars={"models": value}), "models", findings)
    assert [each.seen for each in findings] == [f"models is over the limit of {limit}."]


def test_a_long_kernel_release():
    with pytest.raises(AnsibleFilterError, match="limit of 255 characters"):
        kernel_verdict("6.6." + "0" * 255, "25.5.2")


def test_a_stream_is_read_no_further_than_its_limit():
    asked = count(1)
    assert parsing.joined([b"12", b"34"], "It", 4) == b"1234"
    with pytest.raises(ProvisionError, match="limit of 4 bytes"):
        parsing.joined((b"12" for _ in asked), "It", 4)
    assert next(asked) == 4


def test_a_long_reply_is_refused_and_not_cut():
    with Mirror() as mirror:
        mirror.publish("/sum", b"12345")
        web = Web(str, proxies={})
        assert web.read(f"{mirror.url}/sum", 5) == b"12345"
        with pytest.raises(ProvisionError, match="/sum is over the limit of 4 bytes"):
            web.read(f"{mirror.url}/sum", 4)


def test_a_huge_file_of_credentials(tmp_path):
    with pytest.raises(ProvisionError, match=r"a\.json is over the limit of 65,536 bytes"):
        read_maybe_vaulted(DataLoader(), saved(tmp_path / "a.json", bytes(limits.MAX_SECRET_BYTES + 1)))


@pytest.mark.parametrize("name", ["tar", "zip"])
@pytest.mark.parametrize("constant", ["MAX_ENTRIES", "MAX_UNPACKED_BYTES"])
def test_an_archives_totals(tmp_path, monkeypatch, name, constant):
    monkeypatch.setattr(archives, constant, 1)
    assert "over the limit of 1 " in refusal(name, tmp_path, BINARY[name].sample)


def test_an_entry_too_large_for_memory(tmp_path, monkeypatch):
    monkeypatch.setattr(archives, "MAX_ENTRY_BYTES", 2)
    found = archives.entries(saved(tmp_path / "a.zip", builders.zipped({"small": b"12", "large": b"123"})))
    assert next(found).read() == b"12"
    with pytest.raises(ProvisionError, match=r"large.* limit of 2 bytes"):
        next(found).read()


@pytest.mark.parametrize("name", ["tar", "image archive"])
def test_tar_headers_that_each_lead_to_another(tmp_path, name):
    assert refusal(name, tmp_path, (tar_header(1, tarfile.GNUTYPE_LONGNAME) + b"a".ljust(512, b"\0")) * 1000)


@pytest.mark.parametrize("names", [["a-00001-of-09999.bin", "b-00001-of-09999.bin"], list(map(str, range(10_001)))])
def test_an_index_of_too_many_shards(tmp_path, names):
    saved(tmp_path / "quant.safetensors.index.json", json.dumps({"weight_map": dict(zip(names, names))}).encode())
    causes = [problem["cause"] for problem in check_model_folder(tmp_path)["problems"]]
    assert any("limit of 10,000 files of weights" in cause for cause in causes)


def test_requirements_that_include_themselves(tmp_path):
    with pytest.raises(ProvisionError, match=r"a\.txt is over the limit of 64 levels"):
        list(workshop._requirements(saved(tmp_path / "a.txt", b"-r a.txt\n")))
