"""Whatever a parser is given, it returns a result or raises an error of ours. What we write, we read back."""

import json
import re
from contextlib import suppress
from unittest.mock import patch

import pytest
import yaml
from ansible.errors import AnsibleFilterError
from ansible_collections.npuops.provision.plugins.filter.artifact import artifact
from ansible_collections.npuops.provision.plugins.filter.kernel_verdict import kernel_verdict
from ansible_collections.npuops.provision.plugins.filter.npu_smi import npu_smi
from ansible_collections.npuops.provision.plugins.filter.vllm_fit import vllm_fit
from ansible_collections.npuops.provision.plugins.module_utils import docker_config, hccn_conf, tunnel_secret
from ansible_collections.npuops.provision.plugins.module_utils.errors import ProvisionError
from ansible_collections.npuops.provision.plugins.module_utils.parsing import parse_json
from ansible_collections.npuops.provision.plugins.module_utils.versions import version_key
from ansible_collections.npuops.provision.plugins.module_utils.way_back import record
from ansible_collections.npuops.provision.plugins.plugin_utils.bundle.manifest import Entry, Manifest
from ansible_collections.npuops.provision.plugins.plugin_utils.settings import forms, reading
from ansible_collections.npuops.provision.plugins.plugin_utils.sources import member_names
from ansible_collections.npuops.provision.plugins.plugin_utils.yaml_files import load_yaml
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.unit import builders
from tests.unit.model_files import QWEN3_8B
from tests.unit.parsers.readers import JSON, READERS, SETUP, SUM, TEXT, as_json, saved, with_one_value_replaced
from tests.unit.tunnels import token

seeded = settings(derandomize=True, database=None, deadline=None, max_examples=25)

TEXTS = st.text(st.characters(codec="utf-8") | st.sampled_from('\ufeff\r\n"\\/[{'), max_size=8)
SCALARS = st.none() | st.booleans() | st.integers() | st.floats(allow_nan=False) | TEXTS
VALUES = st.recursive(
    SCALARS, lambda inner: st.lists(inner, max_size=2) | st.dictionaries(TEXTS, inner, max_size=2), max_leaves=4
)
ODD_VALUES = [
    None,
    True,
    -1,
    2**70,
    1.5,
    float("inf"),
    "",
    "a",
    "\0",
    "\ud800",
    "../a",
    [],
    [[]],
    [None],
    {},
    {"a": {}},
]
SPLICES = st.sampled_from([b"", b"\0", b"\xff\xfe", b"\n", b".", b"'", b"9" * 400, b"9" * 5000, b"[" * 2000])
NAMES = st.text(st.characters(codec="utf-8", categories=["L", "N"]), min_size=1, max_size=8)


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("scratch")


def survives(name, folder, content):
    with suppress(ProvisionError, AnsibleFilterError):
        READERS[name].read(folder, content)


@pytest.mark.parametrize("name", READERS)
def test_the_sample_is_accepted(folder, name):
    assert READERS[name].read(folder, READERS[name].sample)


@pytest.mark.parametrize("name", READERS)
@seeded
@given(noise=st.binary(max_size=20), splice=SPLICES, chance=st.randoms(use_true_random=True))
def test_noise_and_damage(folder, name, noise, splice, chance):
    sample = READERS[name].sample
    survives(name, folder, noise)
    for insert in (noise, splice):
        at = chance.randrange(len(sample.rstrip(b"\0")))
        survives(name, folder, sample[:at])
        survives(name, folder, sample[:at] + insert + sample[at:])
        survives(name, folder, sample[:at] + insert + sample[at + len(insert) :])


@pytest.mark.parametrize("name", TEXT)
@pytest.mark.parametrize("digits", [400, 5000])
def test_a_text_with_any_one_number_huge(folder, name, digits):
    sample = TEXT[name].sample
    for number in list(re.finditer(rb"\d+", sample))[:40]:
        survives(name, folder, sample[: number.start()] + b"9" * digits + sample[number.end() :])


@pytest.mark.parametrize("name", JSON)
def test_a_document_with_any_one_value_of_another_type(folder, name):
    for new in ODD_VALUES:
        for document in with_one_value_replaced(json.loads(JSON[name].sample), new):
            survives(name, folder, json.dumps(document).encode())


FILTERS = {
    artifact: {"name": "Ascend-hdk-910b-npu-driver_25.5.2_linux-aarch64.run"},
    kernel_verdict: {"kernel": "6.6.0-132.oe2403sp3.aarch64", "driver_version": "25.5.2", "knowledge": None},
    npu_smi: {"text": READERS["npu-smi info"].sample.decode(), "in_container": None},
    vllm_fit: {
        **{"config": QWEN3_8B, "weight_bytes": 2**34, "chip": "910B4", "memory_mb": 32768},
        **dict.fromkeys(["tensor_parallel", "max_model_len", "utilization", "cards", "nodes", "parallel", "options"]),
        "knowledge": None,
    },
}


@pytest.mark.parametrize(
    "text", ["9" * 5000, "9" * 400 + "k", "1." + "9" * 5000], ids=["whole", "with a unit", "dotted"]
)
@pytest.mark.parametrize("function", FILTERS, ids=lambda function: function.__name__)
def test_a_filter_with_any_one_argument_huge(function, text):
    for name in FILTERS[function]:
        with suppress(AnsibleFilterError):
            json.dumps(function(**{**FILTERS[function], name: text}))


@pytest.mark.parametrize("function", FILTERS, ids=lambda function: function.__name__)
@settings(seeded, max_examples=60)
@given(data=st.data())
def test_a_filter_with_any_one_argument(function, data):
    name = data.draw(st.sampled_from(sorted(FILTERS[function])))
    value = data.draw(st.sampled_from(ODD_VALUES) | VALUES)
    with suppress(AnsibleFilterError):
        json.dumps(function(**{**FILTERS[function], name: value}))


@settings(seeded, max_examples=150)
@given(st.sampled_from([*ODD_VALUES, "9" * 5000]) | VALUES | st.text("019.-~, kKgv/０，[]", max_size=8))
def test_every_form_of_a_variable_takes_a_value_or_names_the_variable(value):
    for form in dict.fromkeys(reading.FORMS.values()):
        try:
            form(value, "the_name")
        except ProvisionError as error:
            assert "the_name" in error.cause


@seeded
@given(st.sets(st.integers(0, forms.HIGHEST_NODE), min_size=1), st.sampled_from([",", "，", " "]))
def test_cards_round_trip(cards, separator):
    assert forms.cards(separator.join(map(str, cards)), "cards") == sorted(cards)


@pytest.mark.parametrize("text", ["0-999999999999", "0-1023," * 10_000], ids=["one range", "many ranges"])
def test_a_huge_range_of_cards(text):
    with pytest.raises(ProvisionError):
        forms.cards(text, "cards")


@seeded
@given(st.lists(st.integers(0, 10**6), min_size=1), st.text() | st.just("9" * 5000))
def test_versions(numbers, text):
    assert [number for _, number in version_key(".".join(map(str, numbers)))] == numbers
    assert version_key(f" {text}\n") == version_key(text)


@seeded
@given(VALUES, st.sampled_from(["utf-8", "utf-8-sig", "utf-16"]))
def test_json_and_yaml_round_trip(folder, value, encoding):
    assert parse_json(as_json(value).decode().encode(encoding)) == value
    assert load_yaml(saved(folder / "a.yml", yaml.safe_dump(value).encode(encoding))) == value


@seeded
@given(st.dictionaries(TEXTS, VALUES, max_size=3))
def test_daemon_json_round_trips(folder, config):
    with patch.object(docker_config, "CONFIG", folder / "daemon.json"):
        docker_config.write_config(config)
        assert docker_config.read_config() == config


@seeded
@given(st.dictionaries(NAMES, st.builds(Entry, st.integers(0), st.just(SUM), st.none() | NAMES), max_size=3))
def test_a_manifest_round_trips(folder, entries):
    written = Manifest(folder, entries)
    saved(written.path, written.text.encode())
    assert Manifest.read(folder) == written


@seeded
@given(st.dictionaries(TEXTS, st.builds(record.File, st.none() | TEXTS), max_size=3))
def test_a_service_record_round_trips(folder, files):
    setup = record.Setup(**{**SETUP, "files": files, "reads": [record.Read("/a", None, "stamp")]})
    with patch.object(record, "RECORD", folder / "services.json"):
        record.save(written := record.Record({setup.label: setup}, {"vllm": [setup]}))
        assert record.load() == written


@seeded
@given(st.text(), st.integers(0, 15), st.ip_addresses(v=4).map(str))
def test_hccn_conf_round_trips(text, chip, address):
    assert hccn_conf.entries(hccn_conf.edited(text, chip, {"address": address}), chip)["address"] == address


@seeded
@given(st.uuids().map(str), st.integers(0, 150))
def test_a_wrapped_token_round_trips(tunnel, at):
    assert tunnel_secret.parse_token(f"{token(tunnel)[:at]}\r\n{token(tunnel)[at:]}").tunnel == tunnel


@seeded
@given(st.dictionaries(NAMES, st.binary(), min_size=1, max_size=3), st.sampled_from([builders.tgz, builders.zipped]))
def test_an_archives_names_round_trip(folder, members, pack):
    assert member_names(saved(folder / "archive", pack(members))) == list(members)
