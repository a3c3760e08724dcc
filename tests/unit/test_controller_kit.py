"""The kit for an offline controller. The real pip fills it, from a folder of tiny wheels."""

import io
import os
import platform
import shutil
import subprocess
import sys
import tarfile
import zipfile
from pathlib import Path

import pytest
from ansible.release import __version__ as ansible_version
from ansible_collections.npuops.provision.plugins.module_utils.errors import ProvisionError
from ansible_collections.npuops.provision.plugins.plugin_utils.controller_kit import ControllerKit
from ansible_collections.npuops.provision.plugins.plugin_utils.controller_kit.collection import PARTS, Collection
from ansible_collections.npuops.provision.plugins.plugin_utils.scope import file_folders

ROOT = Path(__file__).parents[2]
THIS_PYTHON = "{}.{}".format(*sys.version_info)


def wheel(folder, name, version, tag="py3-none-any", needs=()):
    lines = ["Metadata-Version: 2.1", f"Name: {name}", f"Version: {version}", *(f"Requires-Dist: {n}" for n in needs)]
    with zipfile.ZipFile(folder / f"{name}-{version}-{tag}.whl", "w") as zipped:
        zipped.writestr(f"{name}.py", "content")
        zipped.writestr(f"{name}-{version}.dist-info/METADATA", "\n".join(lines))
        zipped.writestr(f"{name}-{version}.dist-info/WHEEL", f"Wheel-Version: 1.0\nTag: {tag}")


@pytest.fixture(scope="module")
def index(tmp_path_factory):
    folder = tmp_path_factory.mktemp("index")
    wheel(folder, "ansible_core", ansible_version, needs=["cryptography", 'late; python_version == "3.99"'])
    for name in ("pip", "late"):
        wheel(folder, name, "1.0")
    for arch in ("aarch64", "x86_64"):
        for version in ("1.0", "999.0"):
            wheel(folder, "cryptography", version, f"cp311-abi3-manylinux2014_{arch}")
    return {"PIP_CONFIG_FILE": os.devnull, "PIP_NO_INDEX": "1", "PIP_FIND_LINKS": str(folder)}


@pytest.fixture(scope="module")
def bundle(tmp_path_factory, index):
    folder = tmp_path_factory.mktemp("离线 包")
    ControllerKit(folder, environment=index).write()
    return folder


def test_a_whole_kit_is_left_alone_and_needs_no_index(bundle):
    kit = ControllerKit(bundle, environment={"PIP_NO_INDEX": "1", "PIP_FIND_LINKS": ""})
    before = {path: path.stat().st_ctime_ns for path in bundle.rglob("*") if path.is_file()}
    assert kit.write() == []
    assert {path: path.stat().st_ctime_ns for path in kit.files()} == before


def test_the_wheels_are_for_the_named_controller_and_replace_the_others(bundle, index, tmp_path):
    arch = "aarch64" if platform.machine() == "x86_64" else "x86_64"
    shutil.copytree(bundle, tmp_path, dirs_exist_ok=True)
    (tmp_path / "controller/notes.txt").touch()
    ControllerKit(tmp_path, arch, ["3.99"], index).write()
    assert sorted(path.name for path in (tmp_path / "controller/wheels").iterdir()) == [
        f"ansible_core-{ansible_version}-py3-none-any.whl",
        f"cryptography-1.0-cp311-abi3-manylinux2014_{arch}.whl",
        "late-1.0-py3-none-any.whl",
        "pip-1.0-py3-none-any.whl",
    ]
    assert (tmp_path / "controller/notes.txt").exists()
    assert f"The wheels are for Linux on {arch}" in refusal(tmp_path, tmp_path / "new", sys.executable)


def test_a_damaged_wheel_is_replaced(bundle, index, tmp_path):
    shutil.copytree(bundle, tmp_path, dirs_exist_ok=True)
    path = tmp_path / "controller/wheels/pip-1.0-py3-none-any.whl"
    whole = path.read_bytes()
    path.write_bytes(whole.replace(b"content", b"contenT"))
    assert ControllerKit(tmp_path, environment=index).write()
    assert path.read_bytes() == whole


def test_a_preview_writes_nothing(tmp_path):
    assert len(ControllerKit(tmp_path, "arm64", ["3.13", "3.14.4"]).pending()) == 4
    assert not any(tmp_path.iterdir())


def test_a_failure_of_pip_is_quoted(tmp_path, index):
    with pytest.raises(ProvisionError, match=r"(?s)on riscv64:.*No matching distribution found for cryptography"):
        ControllerKit(tmp_path, "riscv64", environment=index).write()


@pytest.mark.parametrize("python", ["3.10", 3.1, "3", "latest"])
def test_a_python_that_cannot_run_ansible_is_refused(tmp_path, python):
    with pytest.raises(ProvisionError, match=r"needs Python >=3\.1\d\. Name such a version"):
        ControllerKit(tmp_path, pythons=[python])


def test_the_oldest_python_is_that_of_the_ansible_at_work(tmp_path, monkeypatch):
    monkeypatch.setattr(f"{ControllerKit.__module__}.metadata", lambda _: {"Requires-Python": ">=3.13"})
    assert ControllerKit(tmp_path, pythons=["3.13"]).pending()
    with pytest.raises(ProvisionError, match=r"cannot run on Python 3\.12: .* needs Python >=3\.13"):
        ControllerKit(tmp_path, pythons=["3.12"])


def refusal(bundle, home, python):
    command = ["sh", bundle / "controller/install.sh", home]
    done = subprocess.run(command, env={**os.environ, "PYTHON": str(python)}, capture_output=True, check=False)
    assert done.returncode == 1
    return done.stderr.decode()


@pytest.mark.parametrize(
    ("script", "words"),
    [
        ("echo 3.9", "is Python 3.9, which is too old"),
        ("echo 3.98", "is Python 3.98, which the wheels do not match"),
        (f'[ "$2" != "import venv" ] && echo {THIS_PYTHON}', "has no venv module"),
        ("exit 127", "There is no working"),
    ],
)
def test_the_installer_refuses_an_unfit_python(bundle, tmp_path, script, words):
    python = tmp_path / "python"
    python.write_text(f"#!/bin/sh\n{script}\n")
    python.chmod(0o755)
    assert words in refusal(bundle, tmp_path / "new", python)
    assert not (tmp_path / "new").exists()


def test_the_installer_refuses_a_folder_in_use(bundle, tmp_path):
    (tmp_path / "thesis.tex").touch()
    assert "is in use" in refusal(bundle, tmp_path, sys.executable)


def test_the_tarball_is_the_same_from_a_used_clone_and_from_its_own_installation(tmp_path):
    clone = tmp_path / "clone"
    clone.mkdir()
    for part in (*PARTS, "galaxy.yml"):
        (shutil.copytree if (ROOT / part).is_dir() else shutil.copy)(ROOT / part, clone / part)
    packed = Collection(clone).pack()
    for name in ("files/a", "inventories/site/a", ".lab/a", ".venv/a", "vault.yml", "playbooks/group_vars/all.yml"):
        (clone / name).parent.mkdir(parents=True, exist_ok=True)
        (clone / name).write_text("the operator's")
    assert Collection(clone).pack() == packed
    with tarfile.open(fileobj=io.BytesIO(packed)) as tar:
        assert {"playbooks/site.yml", "ansible.cfg"} <= set(tar.getnames())
        assert not any(member.mtime or member.name.endswith(".pyc") for member in tar)

    (tmp_path / "kit.tar.gz").write_bytes(packed)
    install = ["galaxy", "collection", "install", "--offline", "--force", "-p", "installed", "./kit.tar.gz"]
    subprocess.run([sys.executable, "-m", "ansible", *install], cwd=tmp_path, check=True, stdin=subprocess.DEVNULL)
    assert Collection(tmp_path / "installed/ansible_collections/npuops/provision").pack() == packed


def test_an_installed_controller_also_looks_in_its_bundle(tmp_path, monkeypatch):
    monkeypatch.setenv("NPUOPS_BUNDLE", str(tmp_path / "moved"))
    assert file_folders(["files"], None, tmp_path) == [tmp_path / "files", tmp_path / "moved"]
    assert file_folders(["moved"], None, tmp_path) == [tmp_path / "moved"]
