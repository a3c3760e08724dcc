"""llama.cpp: the back end, the build, GGUF models, and services beside vLLM's."""

import json
import os

import pytest
from ansible_collections.npuops.provision.plugins.module_utils.gguf import read_gguf

from tests.unit.gguf_files import gguf, layers
from tests.unit.plan.cann_facts import NO_CANN
from tests.unit.plan.hosts import DATA, GIB, SOURCE, Site, offers, source_archive
from tests.unit.plan.tables import assert_findings, table


@pytest.fixture
def site(site):
    return site.on_llama_cpp()


def serve(site, name="small", **keys):
    site.variables["llama_cpp_services"].setdefault(name, {"model": "small"}).update(keys)
    return site


def weights(site, kind="Q8_0", size=GIB):
    gguf(site.folder / "small.gguf", kind, weight_bytes=size)
    return site


def cut(site):
    os.truncate(site.folder / "small.gguf", 5000)
    return site


def without_npu(site):
    return site.pci("d802", 0).chips([]).facts("npu", driver=None, built_for=[]).facts("cann", **NO_CANN)


def board(site):
    return site.pci("d107", 1).chips([0], "310B4")


def beside_vllm(site, **keys):
    site.variables["models"]["qwen"] = {"modelscope": "Qwen/Qwen3.6-35B-A3B"}
    return site.docker().service(**{"cards": "4-7", **keys})


def running(site, name="small", cards=(0,), port=8080):
    server = {"name": name, "unit": f"npuops-llama-{name}.service", "cards": list(cards), "port": port, "stamp": ""}
    return site.facts("llama_cpp", running=[server], has_services=True).facts("system", listening_ports=[port])


def built(site):
    build = site.plan()["llama_cpp"]["build"]
    record = {"recipe": build["recipe"], "title": build["title"]}
    return site.facts("llama_cpp", builds={build["key"]: record}, current=build["key"])


def on_host(site, path="/srv/small.gguf", **changes):
    found = {"path": path, "exists": True, "readable": True, "gguf": read_gguf(site.folder / "small.gguf")}
    return site.facts("llama_cpp", ggufs={path: {**found, "cause": "", "fix": "", **changes}})


def at_path(site, **changes):
    return on_host(site, **changes).set(models={"small": {"path": "/srv/small.gguf"}})


@table(
    ("arrange", "findings"),
    {
        "a 910B": (lambda s: s, []),
        "no NPU": (without_npu, ["warning no-npu: on the CPU | llama_cpp_backend: cpu"]),
        "no NPU, as meant": (lambda s: without_npu(s).set(llama_cpp_backend="cpu"), []),
        "cards that have gone": (lambda s: s.pci("d802", 0).chips([]), ["blocking no-npu"]),
        "a 310B": (board, []),
        "CANN on a 310B": (
            lambda s: board(s).set(llama_cpp_backend="cann"),
            ["blocking llama-cpp-unsupported: 310B | ascend-blas | llama_cpp_backend: cpu"],
        ),
        "a 310B's card": (lambda s: serve(board(s), cards=0), ["blocking llama-cpp-unsupported: ascend-blas"]),
        "cards in a CPU build": (
            lambda s: serve(s, cards=0).set(llama_cpp_backend="cpu"),
            ["blocking setting-invalid: built for the CPU"],
        ),
        "CANN left out of the run": (
            lambda s: s.facts("cann", **NO_CANN).only("models", "llama_cpp"),
            ["blocking cann-not-working: Run the cann role"],
        ),
        "no source": (lambda s: s.remove(SOURCE), ["blocking package-missing: llama.cpp-TAG.tar.gz | git_ref"]),
        "no source, once built": (lambda s: built(s).remove(SOURCE), []),
        "no source, and new options": (
            lambda s: built(s).remove(SOURCE).set(llama_cpp_cmake_options={"X": 1}),
            ["blocking package-missing"],
        ),
        "two sources": (
            lambda s: s.write("llama.cpp-b2.tar.gz", source_archive(b"2")),
            ["blocking package-ambiguous: llama_cpp_source"],
        ),
        "a source cut short": (lambda s: s.write(SOURCE, source_archive()[:60]), ["blocking package-damaged"]),
        "no cmake to be had": (lambda s: s.lacks("cmake"), ["blocking os-package-missing: cmake"]),
        "no cmake, once built": (lambda s: built(s).lacks("cmake"), []),
        "the back end as an option": (
            lambda s: s.set(llama_cpp_cmake_options={"GGML_CANN": False}),
            ["blocking setting-invalid: llama_cpp_backend"],
        ),
        "no model": (lambda s: s.remove("small.gguf"), ["blocking model-missing: small.gguf | convert.yml"]),
        "a model cut short": (cut, ["blocking model-incomplete: small.gguf | cut short"]),
        "a Hugging Face folder": (
            lambda s: s.remove("small.gguf").model("small"),
            ["blocking model-wrong-form: needs a GGUF file | convert.yml"],
        ),
        "a GGUF for vLLM": (
            lambda s: beside_vllm(s, model="small"),
            ["blocking model-wrong-form: llama_cpp_services"],
        ),
        "Q4_K on a 910B": (lambda s: weights(s, "Q4_K"), ["blocking model-quantisation: Q4_0 | Q8_0 | F16 | none"]),
        "Q4_K on its CPU": (lambda s: serve(weights(s, "Q4_K"), cards="none"), []),
        "a model on the host": (at_path, []),
        "which only root can read": (lambda s: at_path(s, readable=False), ["blocking model-unreadable: /srv/small"]),
        "which is not there": (
            lambda s: at_path(s, gguf=None, exists=False, cause="It is absent.", fix="Put it there."),
            ["blocking model-missing: It is absent."],
        ),
        "an earlier copy": (lambda s: on_host(s, f"{DATA}/models/small").remove("small.gguf"), ["warning model-kept"]),
        "more than the host's memory": (
            lambda s: serve(weights(s, size=15 * GIB), cards="none").memory(16 * GIB),
            ["blocking model-too-large: needs 15.0 GiB | spare 14.4 GiB of its 16.0 GiB"],
        ),
        "two that fit only alone": (
            lambda s: serve(serve(s, cards="none"), "b", cards="none", port=1).memory(2 * GIB),
            ["blocking model-too-large: small needs 1.0 GiB, b needs 1.0 GiB"],
        ),
        "a context over the limit": (
            lambda s: serve(s, cards="none", memory_limit="1.5G", context=2**20),
            ["blocking model-too-large: needs 2.0 GiB, over its limit of 1.5 GiB"],
        ),
        "more than a card": (lambda s: weights(s, size=40 * GIB), ["blocking model-too-large: which have 32.0 GiB"]),
        "but not than two": (lambda s: serve(weights(s, size=40 * GIB), cards=[0, 1]), []),
        "beside vLLM": (beside_vllm, []),
        "on vLLM's card": (
            lambda s: beside_vllm(s, cards="all"),
            ["blocking card-shared: vllm/qwen and llama_cpp/small both want card 0"],
        ),
        "on vLLM's port": (lambda s: beside_vllm(s, port=8080), ["blocking port-shared: port 8080"]),
        "running already": (running, []),
        "running, and left out of the run": (
            lambda s: running(beside_vllm(s), cards=[4]).only("models", "vllm"),
            ["blocking card-held: held by npuops-llama-small.service"],
        ),
        "a key that would be a comment": (lambda s: serve(s, api_key="#abc"), ["blocking setting-invalid: comment"]),
        "an empty key": (lambda s: serve(s, api_key=" "), ["blocking setting-invalid: empty"]),
        "a key as a flag": (lambda s: serve(s, options={"api_key": "x"}), ["blocking setting-invalid: api_key key"]),
        "open without a key": (lambda s: serve(s, listen="::", allow_from=["any"]), ["blocking open-without-key"]),
        "a limit with no unit": (lambda s: serve(s, memory_limit="12"), ["blocking setting-invalid: with its unit"]),
    },
)
def test_findings(site, arrange, findings):
    assert_findings(arrange(site).plan(), findings)


def test_a_minority_of_weights_on_the_cpu_only_warns_and_lowers_what_the_proof_asks(site):
    gguf(site.folder / "small.gguf", {**layers("F16", 6 * 2**20), "output.weight": ("Q6_K", (256, 20000))})
    plan = site.plan()
    assert_findings(plan, ["warning model-quantisation"])
    assert plan["llama_cpp"]["services"][0]["least_npu_bytes"] == pytest.approx(0.9 * 6 * 2**20, rel=0.001)


@table(
    ("arrange", "options"),
    {
        "a 910B": (lambda s: s, {"GGML_CANN": "ON", "SOC_TYPE": "ascend910b", "USE_ACL_GRAPH": "ON"}),
        "a 310P": (lambda s: s.pci("d500", 8), {"GGML_CANN": "ON", "SOC_TYPE": "ascend310p", "USE_ACL_GRAPH": "OFF"}),
        "a 310B": (board, {}),
        "no service on a card": (lambda s: serve(s, cards="none"), {}),
        "no NPU": (without_npu, {}),
        "the operator's": (
            lambda s: s.set(llama_cpp_cmake_options={"-DSOC_TYPE": "ascend910b4", "USE_ACL_GRAPH": None}),
            {"GGML_CANN": "ON", "SOC_TYPE": "ascend910b4"},
        ),
    },
)
def test_the_back_end_follows_the_hardware(site, arrange, options):
    chosen = arrange(site).plan()["llama_cpp"]["build"]["options"]
    assert {name: chosen[name] for name in ("GGML_CANN", "SOC_TYPE", "USE_ACL_GRAPH") if name in chosen} == options


@table(
    ("change", "same"),
    {
        "a service": (lambda s: serve(s, context=512), True),
        "the number of jobs": (lambda s: s.set(llama_cpp_jobs=1), True),
        "the archive's name": (lambda s: s.remove(SOURCE).write("llama.cpp-b9.tgz", source_archive()), True),
        "the source": (lambda s: s.write(SOURCE, source_archive(b"2")), False),
        "an option": (lambda s: s.set(llama_cpp_cmake_options={"GGML_OPENMP": False}), False),
        "the CPU": (lambda s: s.facts("llama_cpp", cpu="another"), False),
        "the system": (lambda s: s.facts("system", release="22.03-LTS-SP4"), False),
        "CANN": (lambda s: s.facts("cann", toolkit="9.0.0", ops="9.0.0"), False),
    },
)
def test_what_makes_another_build(site, change, same):
    built(site)
    plan = change(site).plan()["llama_cpp"]
    assert (plan["build"]["in_place"], plan["compiles"]) == (same, not same)


def test_a_like_hosts_build_needs_no_compiler(site):
    site.lacks("cmake").drive(offers=offers(names=["cmake"]))
    first = site.plan()
    assert first["packages"]["install"]["llama_cpp"] == ["cmake"]
    second = site.write(first["llama_cpp"]["build"]["shared"], b"a build").plan()
    assert (second["packages"]["install"]["llama_cpp"], second["llama_cpp"]["build"]["source"]) == ([], None)


def test_cards_are_counted_from_0_whatever_their_nodes_are_called(site):
    (service,) = serve(site.pci("d802", 4).chips([1, 2, 3, 4]), cards=[2, 3]).plan()["llama_cpp"]["services"]
    assert (service["environment"], service["nodes"]) == ({"ASCEND_RT_VISIBLE_DEVICES": "1,2"}, [1, 2, 3])
    assert " ".join(service["arguments"]).endswith("--device CANN0,CANN1 --n-gpu-layers 999 --split-mode layer")


def test_a_split_model_arrives_as_a_whole(site):
    gguf(site.folder / "big/big.gguf", parts=3)
    plan = site.set(models={"small": {"src": "big"}}).plan()
    parts = [str(site.folder / f"big/big-0000{n}-of-00003.gguf") for n in (1, 2, 3)]
    assert plan["models"]["deliveries"] == [{"src": parts, "dest": f"{DATA}/models/small"}]
    assert plan["llama_cpp"]["services"][0]["model_path"] == f"{DATA}/models/small/big-00001-of-00003.gguf"


def test_what_has_moved_to_vllm_is_given_up_first(site):
    plan = running(beside_vllm(site), cards=[5]).plan()
    assert (plan["findings"], plan["vllm"]["evict"]) == ([], ["npuops-llama-small.service"])


def test_each_host_gets_only_the_runtime_that_it_needs(site, tmp_path):
    def runtimes(plan):
        return plan["cann"]["active"], plan["docker_engine"]["active"]

    assert runtimes(site.plan()) == (True, False)
    assert runtimes(site.set(llama_cpp_backend="cpu", docker_engine_always=True).plan()) == (False, True)
    assert runtimes(Site(tmp_path / "vllm").plan()) == (False, True)


def test_a_host_whose_last_service_has_gone_is_not_taken_for_a_vllm_server(site):
    plan = running(built(without_npu(site))).set(llama_cpp_services=None).plan()
    assert (plan["findings"], plan["docker_engine"]["active"], plan["llama_cpp"]["has_work"]) == ([], False, True)


def test_a_few_kilobytes_of_memory_change_no_service(site):
    before = serve(site, cards="none").memory(15 * GIB).plan()["llama_cpp"]
    assert site.memory(15 * GIB - 8192).plan()["llama_cpp"] == before


def test_the_models_tag_alone_delivers_the_form_that_is_served(site):
    (delivery,) = site.model("small").only("models").plan()["models"]["deliveries"]
    assert delivery["dest"].endswith("small.gguf")


def test_the_key_is_not_in_the_plan(site):
    assert "sk-secret" not in json.dumps(serve(site, api_key="sk-secret").plan())
