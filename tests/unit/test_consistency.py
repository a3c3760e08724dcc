"""What is written down twice agrees, and code for hosts can run on them."""

import ast
import fnmatch
import importlib
import json
import os
import subprocess
import sys
from pathlib import Path

import pytest
import yaml
from ansible_collections.npuops.provision.plugins.plugin_utils.settings import (
    OTHER_ROLES,
    ROLES,
    default_of,
    role_specs,
)

ROOT = Path(__file__).parents[2]
PACKAGE = "ansible_collections.npuops.provision.plugins"
HOST_CODE = sorted([*ROOT.glob("plugins/modules/*.py"), *ROOT.glob("plugins/module_utils/**/*.py")])
NEWER_THAN_39 = {"tomllib"}


def names(pattern):
    return sorted(path.stem for path in ROOT.glob(pattern))


def test_preflight_knows_every_role():
    assert sorted([*ROLES, *OTHER_ROLES]) == names("roles/*")


@pytest.mark.parametrize("role", [*ROLES, *OTHER_ROLES])
def test_defaults_agree_with_the_argument_specs(role):
    defaults = yaml.safe_load((ROOT / "roles" / role / "defaults/main.yml").read_text())
    assert defaults == {name: default_of(spec) for name, spec in role_specs(role)["main"]["options"].items()}


class SpecGiven(Exception):
    pass


def argument_spec(name, monkeypatch):
    """What the module, or its action plugin, validates its arguments against."""

    def capture(spec):
        raise SpecGiven(spec)

    with pytest.raises(SpecGiven) as given:
        if name in names("plugins/action/*.py"):
            action = importlib.import_module(f"{PACKAGE}.action.{name}").ActionModule
            monkeypatch.setattr("ansible.plugins.action.ActionBase.run", lambda *_: {})
            monkeypatch.setattr(action, "validate_argument_spec", staticmethod(capture))
            object.__new__(action).run()
        else:
            module = importlib.import_module(f"{PACKAGE}.modules.{name}")
            monkeypatch.setattr(module, "run_module", lambda _, **spec: capture(spec))
            module.main()
    return given.value.args[0]


def rules(options):
    keys = ("type", "elements", "choices", "default", "required")
    return {name: {key: option[key] for key in keys if key in option} for name, option in options.items()}


def documented_options(documentation):
    options, fragments = documentation["options"], documentation.get("extends_documentation_fragment", [])
    for name in [fragments] if isinstance(fragments, str) else fragments:
        fragment = importlib.import_module(f"{PACKAGE}.doc_fragments.{name.rpartition('.')[2]}").ModuleDocFragment
        options = {**yaml.safe_load(fragment.DOCUMENTATION)["options"], **options}
    return options


@pytest.mark.parametrize("name", names("plugins/modules/*.py"))
def test_documentation_agrees_with_the_argument_spec(name, monkeypatch):
    documentation = yaml.safe_load(importlib.import_module(f"{PACKAGE}.modules.{name}").DOCUMENTATION)
    spec = argument_spec(name, monkeypatch)
    assert documentation["module"] == name
    assert rules(documented_options(documentation)) == rules(spec)
    assert all(option.get("no_log") for key, option in spec.items() if "api_key" in key)


@pytest.mark.parametrize(
    ("kind", "pattern"), [("module", "plugins/modules/*.py"), ("filter", "plugins/filter/*.py"), ("role", "roles/*")]
)
def test_ansible_doc_loads_everything(kind, pattern, tmp_path):
    expected = [f"npuops.provision.{name}" for name in names(pattern)]
    done = subprocess.run(
        [sys.executable, "-m", "ansible.cli.doc", "--json", "--type", kind, *expected],
        cwd=ROOT,
        env={**os.environ, "ANSIBLE_HOME": str(tmp_path), "LC_ALL": "C.UTF-8"},
        stdin=subprocess.DEVNULL,
        capture_output=True,
        text=True,
        check=False,
    )
    # ansible-core 2.22 warns of a collection of its own.
    complaints = [line for line in done.stderr.splitlines() if "_protomatter" not in line]
    assert (done.returncode, complaints) == (0, [])
    assert sorted(json.loads(done.stdout)) == expected


@pytest.mark.parametrize("path", HOST_CODE, ids=lambda path: str(path.relative_to(ROOT / "plugins")))
def test_host_code_is_python_39_and_needs_nothing_installed(path):
    standard = sys.stdlib_module_names - NEWER_THAN_39
    for node in ast.walk(ast.parse(path.read_text(), feature_version=(3, 9))):
        if isinstance(node, ast.ImportFrom) and node.level:
            target = path.parents[node.level - 1].joinpath(*(node.module or "").split("."))
            assert target.is_relative_to(ROOT / "plugins/module_utils")
        elif isinstance(node, (ast.Import, ast.ImportFrom)):
            for name in [node.module] if isinstance(node, ast.ImportFrom) else [each.name for each in node.names]:
                is_ansibles = name.startswith(("ansible.module_utils.", f"{PACKAGE}.module_utils."))
                assert name.partition(".")[0] in standard or is_ansibles


@pytest.mark.parametrize("path", sorted(ROOT.glob("plugins/modules/*.py")), ids=lambda path: path.stem)
def test_a_module_with_code_has_the_absolute_import_by_which_mitogen_knows_it(path):
    source = path.read_text()
    assert ("def main(" in source) == (f"from {PACKAGE}.module_utils.changes import " in source)


def sent_with(path, found):
    """The module_utils that Ansible packs with a file. It follows imports for type checking too."""
    for node in ast.walk(ast.parse(path.read_text())):
        if isinstance(node, ast.ImportFrom) and node.level:
            base = path.parents[node.level - 1].joinpath(*(node.module or "").split("."))
            for target in (each.with_suffix(".py") for each in [base, *(base / name.name for name in node.names)]):
                if target.exists() and target not in found:
                    found.add(target)
                    sent_with(target, found)
    return found


@pytest.mark.parametrize("name", ["_lock_step", "_deliver_compare", "docker_daemon", "vllm_services", "endpoint_proof"])
def test_a_reruns_modules_do_not_carry_the_inspection(name):
    sent = sent_with(ROOT / f"plugins/modules/{name}.py", set())
    assert ROOT / "plugins/module_utils/errors.py" in sent
    assert [path.name for path in sent if path.parent.name == "inspection"] == []


def test_the_tarball_takes_no_inventory_but_the_example():
    patterns = yaml.safe_load((ROOT / "galaxy.yml").read_text())["build_ignore"]
    starts = ["example"[:length] for length in range(8)]
    paths = [
        f"inventories/{name}" for name in (*starts[1:], *(f"{start}-prod" for start in starts), "example/hosts.yml")
    ]
    taken = [path for path in paths if not any(fnmatch.fnmatch(path, pattern) for pattern in patterns)]
    assert taken == ["inventories/example", "inventories/example/hosts.yml"]


def test_site_runs_the_roles_that_preflight_judges_in_their_order():
    (play,) = yaml.safe_load((ROOT / "playbooks/site.yml").read_text())
    imported = [(task["ansible.builtin.import_role"]["name"], task["tags"][-1]) for task in play["tasks"]]
    assert imported == [(f"npuops.provision.{role}", role) for role in ROLES]
