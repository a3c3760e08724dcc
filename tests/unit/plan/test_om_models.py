"""ONNX models for atc: what is refused, what atc is told, and what makes it run again."""

import pytest

from tests.unit.plan.cann_facts import INSTALLED_CANN, NO_CANN
from tests.unit.plan.hosts import DATA, Site
from tests.unit.plan.tables import assert_findings, table

ONNX = b"\x08\x08 a model"
INPUT = f"{DATA}/downloads/onnx/yolo"


@pytest.fixture
def site(site):
    site.orangepi("310B4").only("cann", "om_models").facts("cann", **{**INSTALLED_CANN, "ops_chips": ["310b"]})
    site.host["om_models"] = {"made": {}}
    return site.write("yolo.onnx", ONNX).set(om_models={"yolo": {"input_shape": "images:1,3,640,640"}})


def entry(site, **keys):
    site.variables["om_models"]["yolo"].update(keys)
    return site


def made(site):
    (conversion,) = site.plan()["om_models"]["conversions"]
    return site.facts("om_models", made={"yolo": conversion})


def in_folder(site):
    site.model("export", {"net.onnx": ONNX, "net.onnx.data": b"w", "aipp.cfg": b"a"})
    return entry(site, src="export", options={"insert-op-conf": "aipp.cfg"})


@table(
    ("arrange", "findings"),
    {
        "a file": (lambda s: s, []),
        "no file": (lambda s: s.remove("yolo.onnx"), ["blocking model-missing: yolo.onnx"]),
        "no file, once made": (lambda s: made(s).remove("yolo.onnx"), ["warning model-kept"]),
        "no file, and a new shape": (
            lambda s: entry(made(s).remove("yolo.onnx"), input_shape="images:2,3,640,640"),
            ["blocking model-missing"],
        ),
        "a web page": (lambda s: s.write("yolo.onnx", b"\n<!DOCTYPE html>"), ["blocking model-incomplete: web page"]),
        "a folder of two": (
            lambda s: in_folder(s).write("export/b.onnx", ONNX),
            ["blocking package-ambiguous: b.onnx and net.onnx"],
        ),
        "the role's own flag": (lambda s: entry(s, options={"--output": "x"}), ["blocking setting-invalid: output"]),
        "a list": (lambda s: entry(s, options={"dynamic_batch_size": [1, 2]}), ["blocking setting-invalid: as text"]),
        "a limit with no unit": (lambda s: entry(s, memory_limit="4"), ["blocking setting-invalid: with its unit"]),
        "no chip's name": (lambda s: entry(s, soc_version="Atlas"), ["blocking setting-invalid: Ascend310B4"]),
        "a silent npu-smi": (lambda s: s.chips([]), ["blocking om-soc-unknown: soc_version"]),
        "with the chip named": (lambda s: entry(s.chips([]), soc_version="Ascend310B1"), []),
        "no CANN": (lambda s: s.facts("cann", **NO_CANN).only("om_models"), ["blocking cann-not-working: om_models"]),
        "a full disk": (lambda s: s.disk("/", 2**29), ["blocking disk-full: yolo.om"]),
    },
)
def test_findings(site, arrange, findings):
    assert_findings(arrange(site).plan(), findings)


def test_atc_is_told_the_chip_and_cann_is_set_up_for_it(site):
    plan = site.plan()
    assert " ".join(plan["om_models"]["conversions"][0]["arguments"]) == (
        f"--model={INPUT}/yolo.onnx --framework=5 --soc_version=Ascend310B4 --input_shape=images:1,3,640,640"
    )
    assert plan["om_models"]["summary"] == [["OM model", f"{DATA}/om/yolo.om, for the Ascend310B4"]]
    assert plan["cann"]["active"]


def test_an_option_can_name_a_file_in_the_models_folder(site):
    (conversion,) = in_folder(site).plan()["om_models"]["conversions"]
    assert (conversion["delivery"]["dest"], conversion["arguments"][-1]) == (
        INPUT,
        f"--insert_op_conf={INPUT}/aipp.cfg",
    )


@table(
    ("change", "again"),
    {
        "nothing": (lambda s: s, False),
        "its bounds": (lambda s: entry(s, memory_limit="1g", timeout=5).set(om_models_jobs=2), False),
        "the same chip, named": (lambda s: entry(s, soc_version="Ascend310B4"), False),
        "the model": (lambda s: s.write("export/net.onnx", ONNX * 2), True),
        "its weights": (lambda s: s.write("export/net.onnx.data", b"x"), True),
        "the shape": (lambda s: entry(s, input_shape="images:2,3,640,640"), True),
        "an option": (lambda s: entry(s, options={}), True),
        "the chip": (lambda s: s.chips([0], "310B1"), True),
        "CANN": (lambda s: s.facts("cann", toolkit="9.0.0", ops="9.0.0"), True),
        "the file on the host": (lambda s: s.facts("om_models", made={}), True),
    },
)
def test_what_converts_again(site, change, again):
    assert bool(change(made(in_folder(site))).plan()["om_models"]["conversions"]) == again


def test_a_server_converts_once_its_driver_names_the_chip(tmp_path):
    server = Site(tmp_path).write("yolo.onnx", ONNX).set(om_models={"yolo": None}).facts("cann", **INSTALLED_CANN)
    bare = server.plan()
    assert_findings(bare, ["pending om-soc-unknown: waits for the driver"])
    assert bare["om_models"]["conversions"] == []
    assert server.driver().plan()["om_models"]["conversions"][0]["arguments"][-1] == "--soc_version=Ascend910B4"
    assert_findings(server.chips(range(8), "Ascend910").plan(), ["blocking om-soc-unknown: Ascend910_9391"])
