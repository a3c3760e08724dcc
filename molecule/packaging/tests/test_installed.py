"""Each installed form takes a bare host to a completion, from a folder that has no ansible.cfg."""

import json
import re
import shutil
import sys
import tarfile
from pathlib import Path

import pytest
from installing import Controller
from playing import FILES, FLEET, ROOT, ask

from lab import Lab, newest_ansible, paths

OPERATORS_OWN = (
    ".vault-password",
    "files/docker-27.5.1.tgz",
    "reports/doctor.json",
    *(f"inventories/{name}/hosts.yml" for name in ("site", "edge", "external", "example-2")),
)
SHIPPED = {
    *("CHANGELOG.md", "FILES.json", "LICENSE", "MANIFEST.json", "README.md", "README.zh-CN.md", "ansible.cfg"),
    *("docs", "inventories", "meta", "playbooks", "plugins", "roles"),
    *(playbook.name for playbook in ROOT.glob("playbooks/*.yml")),
}
DOCUMENTED = {"module": "plugins/modules/*.py", "filter": "plugins/filter/*.py", "role": "roles/*"}


@pytest.fixture(scope="module")
def from_tarball(tmp_path_factory):
    """On the oldest ansible-core, and built in a clone that an operator has worked in."""
    controller = Controller(Path(sys.executable).parent, tmp_path_factory.mktemp("tar"))
    clone = controller.home / "clone"
    controller.succeed("git", "clone", controller.commit_working_tree(), clone)
    for name in OPERATORS_OWN:
        (clone / name).parent.mkdir(exist_ok=True)
        (clone / name).write_text("the operator's")
    controller.succeed("ansible-galaxy", "collection", "build", clone)
    shutil.rmtree(clone)
    (tarball,) = controller.work.glob("npuops-provision-*.tar.gz")
    controller.succeed("ansible-galaxy", "collection", "install", "--offline", tarball)
    return controller


@pytest.fixture(scope="module")
def from_git(tmp_path_factory):
    """On the newest ansible-core."""
    controller = Controller(newest_ansible.programs(), tmp_path_factory.mktemp("git"))
    repository = controller.commit_working_tree()
    controller.succeed("ansible-galaxy", "collection", "install", f"git+{repository.as_uri()}")
    shutil.rmtree(repository)
    return controller


@pytest.fixture
def bare():
    """Starts a host for one test."""
    yield lambda name: Lab(FLEET).up(name, fresh=True)
    Lab(FLEET).down()


def test_the_tarball_holds_nothing_of_the_labs_or_the_operators(from_tarball):
    with tarfile.open(next(from_tarball.work.glob("*.tar.gz"))) as tarball:
        members = tarball.getmembers()
    names = [Path(member.name).parts for member in members]
    assert {name[0] for name in names} == SHIPPED
    assert {name[1] for name in names if name[0] == "inventories" and name[1:]} == {"example"}
    assert [member.name for member in members if not (member.isfile() or member.isdir())] == []


def test_git_installs_the_same_files(from_tarball, from_git):
    assert from_git.installed() == from_tarball.installed()


@pytest.mark.parametrize("kind", DOCUMENTED)
@pytest.mark.parametrize("form", ["from_tarball", "from_git"])
def test_ansible_doc_lists_and_shows_everything(request, form, kind):
    controller = request.getfixturevalue(form)
    names = sorted(f"npuops.provision.{path.stem}" for path in ROOT.glob(DOCUMENTED[kind]))
    listed = controller.succeed("ansible-doc", "--type", kind, "--list", "npuops.provision").output
    assert sorted(re.findall(r"(?m)^npuops\.provision\.\w+", listed)) == names
    shown = controller.succeed("ansible-doc", "--type", kind, *names).output
    assert sorted(re.findall(rf"(?m)^> {kind.upper()}:? \*?([\w.]+)", shown)) == names
    assert not re.findall(r"UNDOCUMENTED|\[(?:WARNING|ERROR)\].*npuops\.provision.*", listed + shown)


def provision(controller, machine, files, cards):
    """Returns the versions of ansible-core and of the host's Python that did it."""
    controller.write_inventory(
        machine,
        files,
        provision_allow_reboot=True,
        models={"smol": {"huggingface": "HuggingFaceTB/SmolLM2-135M-Instruct"}},
        vllm_services={"smol": {"cards": cards, "max_model_len": 2048}},
    )
    output = controller.play("site", "-vvv").output
    assert "config file = None" in output
    assert "[setting-" not in output  # By default facts are variables too, and none may pass for a mistyped one.
    assert re.search(r"\n +Reply +.*simulated", output)
    assert "simulated" in ask(machine)
    (python,) = set(re.findall(r"SSH: EXEC .*/usr/bin/python([\d.]*) \S+/AnsiballZ_", output))
    return re.search(r"\[core (\S+)\]", output)[1], python


def test_the_tarball_provisions_a_host_on_the_oldest_ansible(from_tarball, bare):
    ansible, _ = provision(from_tarball, bare("a800"), FILES, "0-2")
    assert ansible.startswith("2.19.")


def test_the_git_form_provisions_and_examines_a_host_with_python_3_9_on_the_newest_ansible(from_git, bare):
    assert provision(from_git, bare("duo"), paths.MIXED, [1, 4, 5]) == (newest_ansible.VERSION, "3.9")
    from_git.play("doctor")
    report = json.loads((from_git.work / "reports/doctor.json").read_text())
    assert report["hosts"]["duo"]["findings"] == []
