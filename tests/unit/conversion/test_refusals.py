"""Bad input to convert.yml is refused together, with cause and fix, before anything changes."""

import shutil
from types import SimpleNamespace

import pytest

from tests.unit import tiny_llama_cpp as tiny
from tests.unit.gguf_files import gguf


def assert_refused(operator, code, words, **variables):
    before = operator.everything()
    (finding,) = operator.convert(**variables).refused
    assert finding.code == code
    assert words in f"{finding.seen} {finding.fix}"
    assert operator.everything() == before


@pytest.mark.parametrize(
    ("variables", "code", "words"),
    [
        ({"convert_models": {}}, "setting-invalid", "names no model"),
        ({"convert_models": ["smol"]}, "setting-invalid", "Give a mapping"),
        ({"convert_models": {"../smol": None}}, "setting-invalid", "cannot be a name"),
        ({"convert_models": {"smol": "Q8_0"}}, "setting-invalid", "src, format, quantization"),
        ({"convert_models": {"smol": {"quantisation": "Q8_0"}}}, "setting-unknown", "Did you mean quantization?"),
        ({"convert_models": {"smol": {"quantization": "q4km"}}}, "setting-invalid", "Did you mean Q4_K_M?"),
        ({"convert_models": {"smol": {"quantization": "IQ2_XS"}}}, "setting-invalid", "importance matrix"),
        ({"convert_models": {"qwen": None}}, "model-missing", "no folder qwen in"),
        ({"convert_models": {"smol": {"src": "/absent"}}}, "model-missing", "/absent on the controller"),
        ({"convert_hosts": "a800"}, "setting-unknown", "Did you mean convert_host?"),
        ({"convert_host": "a80"}, "setting-invalid", "Did you mean a800?"),
        ({"convert_host": "a800", "convert_work_dir": "work"}, "setting-invalid", "absolute path on a800"),
        ({"provision_files": []}, "setting-invalid", "Set convert_output"),
        ({"llama_cpp_source": "absent.tar.gz"}, "package-missing", "absent.tar.gz"),
        ({"convert_python": None, "convert_wheels": "smol"}, "package-missing", "pip download"),
        ({"convert_python": "/absent/python"}, "convert-tool-missing", "convert_python does not run"),
        ({"convert_quantize": "/absent/quantize"}, "convert-tool-missing", "is not a program"),
        ({"convert_work_dir": f"{__file__}/work"}, "setting-invalid", "Set convert_work_dir"),
        ({"convert_output": __file__}, "setting-invalid", "Set convert_output"),
    ],
)
def test_bad_variables(operator, variables, code, words):
    assert_refused(operator, code, words, **variables)


@pytest.mark.parametrize(
    ("change", "code", "words"),
    [
        (lambda o: (o.model / "config.json").unlink(), "model-incomplete", "no config.json"),
        (lambda o: (o.model / "config.json").write_text("<html>"), "model-incomplete", "an HTML page"),
        (lambda o: (o.model / "model.safetensors").unlink(), "model-incomplete", "no weights"),
        (lambda o: (o.model / "tokenizer.json").symlink_to("absent"), "model-incomplete", "tokenizer.json"),
        (lambda o: (o.model / "model.safetensors").write_text("version https://git-lfs"), "model-incomplete", "pull"),
        (lambda o: tiny.source(o.source, without="convert_hf_to_gguf.py"), "package-damaged", "convert_hf_to_gguf.py"),
        (lambda o: gguf(o.output), "convert-output-taken", "rename convert_models.smol"),
        (lambda o: o.output.mkdir(), "convert-output-taken", "smol.gguf exists"),
        (lambda o: o.output.symlink_to("absent"), "convert-output-taken", "smol.gguf exists"),
        (lambda o: (o.home / "torch.py").unlink(), "convert-tool-missing", "lacks torch"),
    ],
)
def test_bad_files(operator, change, code, words):
    change(operator)
    assert_refused(operator, code, words)


def test_a_compiler_is_needed_only_to_quantise(operator, monkeypatch):
    monkeypatch.setenv("PATH", str(operator.home))
    assert_refused(operator, "convert-tool-missing", "without cmake, make, c++", convert_quantize=None)
    unquantised = {"smol": {"quantization": "F16"}}
    assert not operator.convert(check_mode=True, convert_quantize=None, convert_models=unquantised).refused


def test_both_folders_need_room(operator, monkeypatch):
    monkeypatch.setattr(shutil, "disk_usage", lambda _: SimpleNamespace(free=2**29))
    work, output = operator.convert().refused
    assert (work.code, output.code) == ("disk-full", "disk-full")
    assert "convert_work_dir" in work.fix
    assert "convert_output" in output.fix


def test_all_problems_come_together(operator):
    models = {"smol": None, "qwen": {"quantization": "Q9"}}
    refused = operator.convert(convert_models=models, llama_cpp_source="absent.zip", convert_quantize="/absent").refused
    codes = sorted(finding.code for finding in refused)
    assert codes == ["convert-tool-missing", "model-missing", "package-missing", "setting-invalid"]
