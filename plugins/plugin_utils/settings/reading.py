# SPDX-License-Identifier: GPL-3.0-or-later
"""From the operator's variables to settings."""

from __future__ import annotations

import re
from collections.abc import Callable, Collection, Mapping
from typing import Any

from ansible.module_utils.common.arg_spec import ArgumentSpecValidator

from ...module_utils.errors import ProvisionError
from ..findings import Findings
from . import forms
from .names import did_you_mean
from .specs import NAMED_ENTRIES, ROLES, Spec, default_of, role_specs

Form = Callable[[object, str], Any]

# The variables, and the keys of entries, that may be spelt in more ways than their type in the specs allows for.
# Ansible checks a variable against its spec before a role starts, so its form may take nothing that its type refuses.
_NAMES_BY_FORM: dict[Form, tuple[str, ...]] = {
    forms.api_key: ("api_key",),
    forms.base_url: (
        *("bundle_docker_url", "bundle_github_url", "bundle_openeuler_url", "bundle_rdk_url"),
        *("models_huggingface_endpoint", "models_modelscope_endpoint"),
    ),
    forms.cards: ("vllm_services.cards",),
    forms.cards_or_cpu: ("llama_cpp_services.cards",),
    forms.compose_size: ("shm_size",),
    forms.controller_paths: ("bundle_accept_changes", "provision_files"),
    forms.disc: ("os_repo_iso",),
    forms.host_path: ("docker_engine_data_root", "provision_data_dir"),
    forms.host_path_or_nothing: ("edge_board_swap_path",),
    forms.hub_token: ("models_huggingface_token", "models_modelscope_token"),
    forms.lower_words: ("allow_from", "npu_exporter_allow_from", "remove_components"),
    forms.path: (
        *("ascend_blas_source", "cloudflared_credentials_file", "llama_cpp_source", "rdk_llm_sdk", "rdk_llm_server"),
        *("convert_hbm_python", "convert_output", "convert_python", "convert_quantize", "convert_wheels"),
        *("convert_work_dir", "path", "src", "template", "tokenizer"),
    ),
    forms.python_version: ("bundle_python",),
    forms.python_versions: ("bundle_controller_pythons",),
    forms.size: ("memory_limit",),
    forms.size_or_nothing: ("edge_board_swap_size",),
    forms.soc_version: ("soc_version",),
    forms.switch_or_auto: ("cann_install",),
    forms.tokens: ("batch_size", "cache_len", "chunk_size", "context", "ubatch_size"),
    forms.version: (
        *("bundle_cloudflared_version", "bundle_compose_version", "cann_version", "docker_engine_version"),
        *("docker_engine_ascend_runtime_version", "npu_driver_firmware_version", "npu_driver_version"),
        "npu_exporter_version",
    ),
    forms.vllm_length: ("max_model_len",),
    forms.word: ("bundle_chip", "bundle_controller_arch", "family", "format", "march", "parallel"),
    forms.words: ("toolchain_extra_packages",),
}
FORMS = {name: form for form, names in _NAMES_BY_FORM.items() for name in names}
# The roles whose variables a role's plan depends on, even when they do not run.
_ALSO_READS = {
    "ascend_blas": ("llama_cpp", "models"),
    "cloudflared": ("vllm", "llama_cpp", "rdk_llm"),
    "llama_cpp": ("models", "ascend_blas"),
    "models": ("llama_cpp",),  # Which form of a model to deliver depends on what serves it.
    "rdk_llm": ("llama_cpp", "models"),
    "vllm": ("models",),
}
_ENGINES = {"vllm", "llama_cpp", "rdk_llm"}  # They must know which of their services a tunnel publishes.
# Where the default would draw findings of its own: cards that another service has, or a port that has no key.
_IN_PLACE_OF_BAD: dict[str, Any] = {"cards": (), "api_key": "refused"}
# Names become parts of paths, unit names and Compose project names.
_NAME = re.compile(r"[a-z0-9][a-z0-9_-]{0,62}")
_TYPE_WORDS = {
    "str": "text, in quotes if YAML would read it as something else",
    "int": "a whole number",
    "float": "a number",
    "bool": "true or false",
    "dict": "a mapping",
    "list": "a list of texts",
}
UNSET = object()


def read_settings(lookup: Callable[[str], Any], roles: Collection[str], findings: Findings) -> dict[str, Any]:
    """Every role's variables. `lookup` gives a variable's value, or UNSET; it is asked only about `roles`.

    A bad value is reported and replaced by its default, so that the rest can still be judged.
    """
    relevant = {*roles, *(other for role in roles for other in _ALSO_READS.get(role, ()))}

    def lookup_little(name: str) -> Any:
        return lookup(name) if name == "cloudflared_ingress" and not _ENGINES.isdisjoint(roles) else UNSET

    settings: dict[str, Any] = {}
    for role in ROLES:
        settings |= read_role(role, lookup if role in relevant else lookup_little, findings)
    return settings


def read_role(role: str, lookup: Callable[[str], Any], findings: Findings) -> dict[str, Any]:
    """One role's variables, whether or not preflight judges that role."""
    options = role_specs(role)["main"].get("options", {})
    return {name: read_variable(role, name, lookup(name), findings) for name in options}


def read_variable(role: str, name: str, value: Any, findings: Findings) -> Any:
    specs = role_specs(role)
    spec = specs["main"]["options"][name]
    if value is None and spec.get("default") is not None:  # The role's own check would fail, but only later.
        findings.block("setting-invalid", f"{name} has no value.", "Give it one, or remove the line.")
    setting = _checked(name, value, spec, FORMS.get(name), findings)
    if name in NAMED_ENTRIES:
        return _entries(name, setting, specs[NAMED_ENTRIES[name]]["options"], findings)
    return setting


def plain(value: Any) -> Any:
    """The same data in built-in types, without the tags and laziness that Ansible gives to variables."""
    if isinstance(value, Mapping):
        return {plain(key): plain(each) for key, each in value.items()}
    if isinstance(value, (list, tuple)):
        return [plain(each) for each in value]
    if isinstance(value, str):
        return value.encode("utf-8", "surrogatepass").decode("utf-8", "surrogatepass")
    if isinstance(value, (int, float)) and not isinstance(value, bool):
        return int(value) if isinstance(value, int) else float(value)
    return value


def _entries(variable: str, entries: Mapping[Any, Any], specs: Mapping[str, Spec], findings: Findings) -> Any:
    checked = {}
    for name, entry in entries.items():
        where = f"{variable}.{name}"
        if not isinstance(name, str) or not _NAME.fullmatch(name):
            fix = "Use lower-case letters, digits, - and _, and quote a name that is a number."
            findings.block("setting-invalid", f"{_shown(name)} cannot be a name in {variable}.", fix)
        elif not isinstance(entry, (Mapping, type(None))):
            findings.block("setting-invalid", f"{where} must be a mapping.", f"Its keys are {', '.join(specs)}.")
        else:
            checked[name] = _entry(variable, where, entry or {}, specs, findings)
    return checked


def _entry(
    variable: str, where: str, entry: Mapping[Any, Any], specs: Mapping[str, Spec], findings: Findings
) -> dict[str, Any]:
    for key in (key for key in entry if key not in specs):
        hint = did_you_mean(_shown(key), specs)
        if isinstance(key, int) and entry[key] is None:  # {cards: 0,1}
            hint = "Between braces a comma ends the value, so write a list such as [0, 1]. "
        seen = f"{where} has the unknown key {_shown(key)}."
        findings.block("setting-unknown", seen, f"{hint}The keys are {', '.join(specs)}.")
    checked = {}
    for key, spec in specs.items():
        form = FORMS.get(f"{variable}.{key}") or FORMS.get(key)
        checked[key] = _checked(f"{where}.{key}", entry.get(key, UNSET), spec, form, findings)
    if "api_key" in specs and entry.get("api_key", UNSET) is None:
        checked["api_key"] = ""  # An empty key must be refused, and not taken for no key.
    return checked


def _shown(key: object) -> str:
    """Without a space after its colon, `{api_key:secret}` is one key, which must not be printed whole."""
    return re.sub(r"(?<=[:=\s]).+", "...", str(key), flags=re.DOTALL)


def _checked(name: str, value: Any, spec: Spec, form: Form | None, findings: Findings) -> Any:
    default = default_of(spec)
    if value is UNSET or value is None or (type(value) is type(default) and value == default):
        return default
    try:
        spelt = form(value, name) if form else _typed(value, name, spec)
        if "choices" in spec:
            _require_choices(spelt, name, spec["choices"])
    except ProvisionError as error:
        findings.block("setting-invalid", error.cause, error.fix)
        return _IN_PLACE_OF_BAD.get(name.rpartition(".")[2], default)
    return default if spelt is None else spelt


def _typed(value: Any, name: str, spec: Spec) -> Any:
    rules = {key: spec[key] for key in ("type", "elements") if key in spec}
    result = ArgumentSpecValidator({"value": rules}).validate({"value": value})
    if result.error_messages or _changes_meaning(value, spec):
        wanted = "a list of mappings" if spec.get("elements") == "dict" else _TYPE_WORDS[spec["type"]]
        raise forms.unusable(name, f"one of {', '.join(spec['choices'])}" if "choices" in spec else wanted)
    return result.validated_parameters["value"]


def _require_choices(value: Any, name: str, choices: Collection[str]) -> None:
    if any(each not in choices for each in (value if isinstance(value, list) else [value])):
        raise forms.unusable(name, f"one of {', '.join(choices)}")


def _changes_meaning(value: Any, spec: Spec) -> bool:
    """What Ansible converts without complaint: `no` to "False", 25.10 to "25.1", a mapping to Python's spelling."""
    kind = spec["type"]
    if spec.get("elements") == "dict":
        return not (isinstance(value, list) and all(isinstance(each, dict) for each in value))
    if kind == "list":
        items = value if isinstance(value, list) else [value]
        return any(each is None or isinstance(each, (bool, list, dict)) for each in items)
    if kind == "str":
        return isinstance(value, (bool, float, list, dict))
    return kind in ("int", "float") and isinstance(value, bool)
