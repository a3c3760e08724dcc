"""bundle.yml, without Ansible."""

import hashlib
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from ansible_collections.npuops.provision.plugins.module_utils.errors import ProvisionError
from ansible_collections.npuops.provision.plugins.plugin_utils.bundle.clients import HUBS
from ansible_collections.npuops.provision.plugins.plugin_utils.bundle.manifest import NAME
from ansible_collections.npuops.provision.plugins.plugin_utils.bundle.need import Job
from ansible_collections.npuops.provision.plugins.plugin_utils.file_store import FileStore, controller_stamps
from ansible_collections.npuops.provision.plugins.plugin_utils.llama_source import LLAMA_CPP
from ansible_collections.npuops.provision.plugins.plugin_utils.plan.ascend_blas import PROJECT
from ansible_collections.npuops.provision.plugins.plugin_utils.sources import member_names

from lab.mirror import Mirror
from tests.unit import builders, model_files, rdk_files
from tests.unit.bundle.world import COMPOSE_URL, DOCKER_URL, ISO_URL, MODEL, SERVER
from tests.unit.gguf_files import gguf
from tests.unit.plan.hosts import ARCHIVE, COMPOSE, DRIVER_RPM, FIRMWARE_RPM, IMAGE, ISO
from tests.unit.rdk_files import zipped

SHARD = f"{MODEL}/model-00002-of-00002.safetensors"
DOCKER = "aarch64/docker-27.5.1.tgz"


def state(folder):
    return {path: path.stat().st_ctime_ns for path in folder.rglob("*")}


def test_the_manifest_describes_every_file_and_the_image(world):
    assert world.sign_in_at_huawei().bundle().codes == []
    files = {str(path.relative_to(world.folder)): path.read_bytes() for path in state(world.folder) if path.is_file()}
    del files[NAME]
    listed = world.manifest["files"]
    assert world.manifest["format"] == 1
    assert {name: (each["size"], each["sha256"]) for name, each in listed.items()} == {
        name: (len(content), hashlib.sha256(content).hexdigest()) for name, content in files.items()
    }
    assert {DRIVER_RPM, DOCKER, COMPOSE, ISO, SHARD, f"{MODEL}/说明 文件.txt"} < set(listed)
    assert listed[ARCHIVE]["images"] == [{"id": world.image_ids["arm64"], "tags": [IMAGE], "arch": "aarch64"}]


def test_a_rerun_changes_nothing_asks_nobody_and_reads_no_large_file(world, monkeypatch):
    world.sign_in_at_huawei().bundle()
    before, opened, real_open = (state(world.folder), len(world.mirror.calls), world.hub_calls), set(), Path.open
    monkeypatch.setattr(Path, "open", lambda path, *args, **named: opened.add(path) or real_open(path, *args, **named))
    assert world.bundle().actions == []
    assert (state(world.folder), len(world.mirror.calls), world.hub_calls) == before
    assert opened.isdisjoint(world.folder / name for name in (DRIVER_RPM, DOCKER, COMPOSE, ISO, ARCHIVE))


def test_check_mode_foretells_the_run_and_touches_nothing(world):
    foretold = world.bundle(check=True)
    assert (world.folder.exists(), world.mirror.calls, world.hub_calls) == (False, [], [])
    done = world.bundle()
    assert (foretold.actions, foretold.codes) == (done.actions, done.codes)


def test_files_behind_a_login_are_named_and_taken_in_later(world):
    first = world.bundle()
    assert first.codes == ["package-missing"] * 2
    assert all(text in first.message for text in (DRIVER_RPM, FIRMWARE_RPM, "hiascend.com/hardware/firmware-drivers"))
    name = "Ascend-hdk-910b-npu_25.5.2_linux-aarch64.zip"
    world.put(name, zipped({DRIVER_RPM: builders.rpm(), FIRMWARE_RPM: builders.rpm("noarch")}))
    second = world.bundle()
    assert (list(second.findings), second.actions) == ([], [f"write {world.folder / NAME}"])
    assert name in world.manifest["files"]


def test_every_failure_is_listed_and_the_rest_is_fetched(world):
    world.mirror.files[DOCKER_URL] = b"<!DOCTYPE html><html>Sign in to the network</html>"
    world.mirror.files[COMPOSE_URL] += b"!"
    del world.mirror.files[ISO_URL]
    result = world.sign_in_at_huawei().bundle()
    assert result.codes == ["fetch-failed"] * 3
    assert all(text in result.message for text in ("is an HTML page", "published SHA-256", "answers 404"))
    assert {ARCHIVE, SHARD} < set(world.manifest["files"])
    assert not any((world.folder / name).exists() for name in (DOCKER, COMPOSE, ISO))


def test_a_cut_run_is_resumed_by_the_next(world):
    world.mirror.cuts[ISO_URL] = [5000, 0, 0, 0]
    assert world.sign_in_at_huawei().bundle().codes == ["fetch-failed"]
    assert world.bundle().actions == [f"fetch {ISO}"]
    assert sum(call.sent for call in world.mirror.calls if call.path == ISO_URL) == len(world.mirror.files[ISO_URL])
    assert not list(world.folder.glob("**/.*"))


def test_lost_and_damaged_downloads_are_fetched_again_and_no_others(world):
    world.sign_in_at_huawei().bundle()
    whole = world.manifest
    (world.folder / MODEL / "说明 文件.txt").unlink()
    world.flip(SHARD)
    world.flip(COMPOSE)
    foretold, result = world.bundle(check=True), world.bundle()
    assert (result.codes, world.manifest, world.verify().codes) == ([], whole, [])
    assert foretold.actions == result.actions
    assert world.hub_calls[-1]["argv"][3:-2] == ["--include", Path(SHARD).name, "说明 文件.txt"]
    assert (world.folder / f".{COMPOSE}.changed").exists()


def test_a_repair_does_not_mix_revisions(world):
    world.sign_in_at_huawei().bundle()
    (world.folder / SHARD).unlink()
    (world.hub / MODEL / "master" / Path(SHARD).name).write_bytes(model_files.shard(7))
    assert "all are of one revision" in world.bundle().message
    assert SHARD in world.manifest["files"]
    shutil.rmtree(world.folder / MODEL)
    assert world.bundle().codes == world.verify().codes == []


def test_a_changed_file_of_the_operators_needs_consent(world):
    world.sign_in_at_huawei().bundle()
    world.flip(DRIVER_RPM)
    assert world.bundle().codes == world.verify().codes == ["bundle-damaged"]
    assert world.bundle(bundle_accept_changes=[DRIVER_RPM]).codes == world.verify().codes == []


def test_a_file_put_there_by_hand_is_used_and_never_overwritten(world):
    world.put(COMPOSE, builders.elf() + b"mine")
    world.put(DOCKER, other_arch := builders.tgz({"docker/dockerd": builders.elf(62)}))
    assert "is in the way" in world.sign_in_at_huawei().bundle().message
    assert (world.folder / DOCKER).read_bytes() == other_arch
    assert COMPOSE_URL not in [call.path for call in world.mirror.calls]


def test_another_version_replaces_the_one_before(world):
    world.sign_in_at_huawei().bundle()
    world.mirror.publish(COMPOSE_URL.replace("2.40.3", "2.40.4"), builders.elf() + b"new")
    model_files.folder(world.hub / MODEL / "v2")
    result = world.bundle(bundle_compose_version="2.40.4", models={"qwen": {"modelscope": MODEL, "revision": "v2"}})
    assert result.codes == []
    assert (world.folder / COMPOSE).read_bytes().endswith(b"new")
    assert {path.name for path in (world.folder / MODEL).iterdir()} == set(model_files.files({}))


def test_two_owners_models_of_one_name_stay_apart(world):
    model_files.folder(world.hub / "Other/Qwen3-8B/master")
    models = {**SERVER["models"], "other": {"modelscope": "Other/Qwen3-8B"}}
    assert world.sign_in_at_huawei().bundle(models=models).codes == []
    assert {SHARD, "Other/Qwen3-8B/model.safetensors"} < set(world.manifest["files"])


def test_a_token_goes_by_the_environment_and_is_shown_nowhere(world, capsys):
    models = {**SERVER["models"], "gated": {"modelscope": "No/Such"}}
    result = world.bundle(models=models, models_modelscope_token="s3cret")
    assert "has no No/Such for the token ********" in result.message
    assert {(call["token"], call["endpoint"]) for call in world.hub_calls} == {("s3cret", world.mirror.url)}
    assert "s3cret" not in str(
        [result.shown, world.manifest, capsys.readouterr(), [c["argv"] for c in world.hub_calls]]
    )


def test_a_model_that_is_not_whole_stays_out(world):
    (world.hub / MODEL / "master" / Path(SHARD).name).unlink()
    assert "gave no whole model" in world.bundle().message
    assert not (world.folder / MODEL).exists()


def test_hf_does_not_pass_off_a_cut_download_as_done(world, monkeypatch):
    """The real client, with no hub to ask."""
    monkeypatch.setenv("HF_HOME", str(world.tmp / "hf"))
    monkeypatch.setenv("HF_HUB_OFFLINE", "1")
    job = Job(world.tmp, print)
    folder, settings = model_files.folder(world.tmp / "cut"), world.inventory().settings
    with pytest.raises(ProvisionError, match="not known to be whole"):
        HUBS[1].download(job, MODEL, folder, ["--revision=main"], settings)


def test_one_gguf_file_is_taken_from_a_repository_of_many(world):
    for name in ("q4.gguf", "q8.gguf"):
        gguf(world.hub / MODEL / "master" / name, "Q8_0", weight_bytes=2**16)
    world.hosts = {"pi": {**LLAMA, "bundle_chip": "310b", "models": {"m": {"modelscope": MODEL, "src": "q8.gguf"}}}}
    result = world.bundle(bundle_skip=["controller", "llama_cpp"])
    assert (result.codes, result.warnings) == ([], ["bundle-board-packages"])
    assert list(world.manifest["files"]) == ["q8.gguf"]


def test_the_rdk_gets_its_tools_and_cloudflared(world):
    world.mirror.publish(f"/rdk/llm_s100/1.0.0/{rdk_files.SDK}", rdk_files.sdk())
    server = zipped({"oellm_server-main/openai_server.py": "print()"})
    world.mirror.publish("/github/D-Robotics/oellm_server/archive/refs/heads/main.zip", server)
    cloudflared = "/github/cloudflare/cloudflared/releases/download/2026.8.2/cloudflared-linux-arm64"
    world.mirror.publish(cloudflared, builders.elf())
    world.put("m.hbm", b"model")
    world.hosts = {"rdk": {"cloudflared_token": "t", "rdk_llm_services": {"m": {"template": "mine.jinja"}}}}
    assert world.bundle().codes == ["tokenizer-missing"]
    world.put("mine.jinja", b"{{ messages }}")
    assert list(world.bundle().findings) == []
    assert len(world.manifest["files"]) == 5


def test_a_name_that_a_manifest_would_refuse_is_left_out(world):
    world.sign_in_at_huawei().put("from\\windows.txt", b"text")
    assert world.bundle().warnings == ["bundle-unlisted"]
    assert world.verify().codes == []


def test_an_absent_client_is_named(world, monkeypatch):
    monkeypatch.setenv("PATH", "")
    monkeypatch.setattr(sys, "executable", str(world.tmp / "python"))
    assert "pip install modelscope" in world.bundle().message


def test_downloads_go_through_the_proxy(world):
    with Mirror() as proxy:
        proxy.files = world.mirror.files
        world.bundle(bundle_proxy=proxy.url)
    assert world.mirror.calls == []
    assert {DOCKER, ARCHIVE} < set(world.manifest["files"])
    assert "http_proxy" not in os.environ


def repository(folder, names, *commands):
    for name in names:
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).touch()
    commit = ["-c", "user.name=a", "-c", "user.email=a@example.org", "commit", "-m", "a"]
    for command in (["init"], *commands, ["add", "."], commit, ["tag", "v1"]):
        subprocess.run(["git", "-C", folder, *command], check=True, capture_output=True)
    return str(folder)


def test_git_refs_come_with_their_submodules_and_are_found_later_without_git(world, monkeypatch):
    monkeypatch.setenv("GIT_ALLOW_PROTOCOL", "file")
    git = world.tmp / "git"
    submodule = ["submodule", "add", repository(git / "catlass", ["catlass.hpp"]), "deps/catlass"]
    world.hosts["a800"] = {
        "bundle_skip": ["controller", "cann"],
        "llama_cpp_install": True,
        "llama_cpp_backend": "ascend_blas",
        "llama_cpp_git_repo": repository(git / "fork", [*LLAMA_CPP.marks, "ggml/src/ggml-ascendrc/a.cpp"]),
        "ascend_blas_git_repo": repository(git / "blas", PROJECT.marks, submodule),
        **dict.fromkeys(["llama_cpp_git_ref", "ascend_blas_git_ref"], "v1"),
    }
    assert world.verify().codes == ["package-missing"] * 2
    assert world.bundle().codes == []
    for gone in (git, world.tmp / "cache"):
        shutil.rmtree(gone)
    archive = PROJECT.find(world.inventory().settings, FileStore([world.folder], controller_stamps()))
    assert "ascend-blas/deps/catlass/catlass.hpp" in member_names(archive)
    assert world.verify().codes == []


def test_wheels_are_for_the_hosts_python_and_not_this_one(world, monkeypatch):
    for name in [name for name in os.environ if name.startswith("PIP_")]:
        monkeypatch.delenv(name)
    monkeypatch.setenv("PIP_CONFIG_FILE", os.devnull)
    monkeypatch.setenv("PIP_DISABLE_PIP_VERSION_CHECK", "1")
    wheels = {
        "fast-1-cp310-cp310-manylinux2014_aarch64.whl": 'Requires-Dist: old; python_version < "3.11"\n',
        "fast-1-cp311-cp311-manylinux2014_x86_64.whl": "",
        "old-1-py3-none-any.whl": "",
    }
    for name, more in wheels.items():
        package = name.partition("-")[0]
        texts = {
            "METADATA": f"Metadata-Version: 2.1\nName: {package}\nVersion: 1\n{more}",
            "WHEEL": "Wheel-Version: 1.0",
        }
        world.mirror.publish_wheel(name, zipped({f"{package}-1.dist-info/{key}": text for key, text in texts.items()}))
    world.hosts = {"pi": {"bundle_chip": "310b", "cann_install": "true", "cann_python_packages": ["fast"]}}
    assert [each.code for each in world.bundle().findings] == ["bundle-board-packages"]
    assert sorted(world.manifest["files"]) == [f"wheels/{name}" for name in wheels if "x86_64" not in name]


def test_a_link_out_of_the_folder_is_not_taken_for_part_of_it(world):
    world.sign_in_at_huawei()
    (world.folder / DRIVER_RPM).rename(world.tmp / DRIVER_RPM)
    (world.folder / DRIVER_RPM).symlink_to(world.tmp / DRIVER_RPM)
    assert world.bundle().warnings == ["bundle-outside"]
    assert DRIVER_RPM not in world.manifest["files"]


SERVER_ROLES = {"npu_driver": 2, "os_repo": 1, "docker_engine": 2}
LLAMA = {"models": {"m": {"src": "m.gguf"}}, "llama_cpp_services": {"m": {}}}


@pytest.mark.parametrize(
    ("variables", "machine", "needs"),
    [
        ({}, "aarch64 server, Ascend 910B, openEuler-24.03-LTS-SP3, Python 3.11", SERVER_ROLES),
        ({**SERVER, "bundle_arch": "amd64"}, "x86_64 server", {**SERVER_ROLES, "models": 1, "vllm": 1}),
        ({"models": {"m": {"path": "/m"}}, "os_repo_iso": "/dev/sr0"}, "", {"npu_driver": 2, "docker_engine": 2}),
        (
            {"bundle_skip": ["npu_driver", "os_repo"], "cloudflared_token": "t"},
            "",
            {"docker_engine": 2, "cloudflared": 1},
        ),
        (LLAMA, "910B", {"npu_driver": 2, "os_repo": 1, "cann": 3, "llama_cpp": 1, "models": 1}),
        ({**LLAMA, "bundle_chip": "none"}, "server, no Ascend chip", {"os_repo": 1, "llama_cpp": 1, "models": 1}),
        ({**LLAMA, "edge_board_swap_size": "4g"}, "board, Ascend 310B, ubuntu-22.04", {"llama_cpp": 1, "models": 1}),
        (
            {**LLAMA, "llama_cpp_backend": "ascend_blas"},
            "board, Ascend 310B, ubuntu-22.04, Python 3.10",
            {"cann": 3, "llama_cpp": 1, "ascend_blas": 1, "models": 1},
        ),
        ({"om_models": {"m": {"soc_version": "Ascend310B1"}}}, "310B", {"cann": 1, "om_models": 1}),
        ({"rdk_llm_services": {"m": {"family": "qwen2.5"}}}, "board, no Ascend chip", {"rdk_llm": 3}),
    ],
)
def test_needs_follow_from_the_variables(world, variables, machine, needs):
    world.hosts = {"one": variables, "twin": variables}
    inventory = world.inventory()
    roles = [order.need.role for order in inventory.orders]
    assert machine in str(inventory.machines["one"])
    assert {role: roles.count(role) for role in roles} == needs
    assert all(order.hosts == ["one", "twin"] for order in inventory.orders)


@pytest.mark.parametrize(
    ("variables", "names"),
    [
        ({"bundle_chip": "310p", "bundle_arch": "x86_64"}, ["Ascend-hdk-310p-npu-driver-25.5.2-1.x86-64.rpm"]),
        ({"bundle_chip": "310p"}, ["quay.io/ascend/vllm-ascend:v0.18.0-310p"]),
        (
            {"npu_driver_version": "25.5.1", "npu_driver_format": "run"},
            ["Ascend-hdk-910b-npu-firmware_7.8.0.6.201.run"],
        ),
        ({"cann_install": "true"}, [f"Ascend-cann-{it}_8.5.0_linux-aarch64.run" for it in ("toolkit", "910b-ops")]),
    ],
)
def test_missing_files_are_named_exactly(world, variables, names):
    message = world.verify(**variables).message
    assert all(name in message for name in names)


@pytest.mark.parametrize(
    "variables",
    [
        {"bundle_chip": "911b"},
        {"bundle_arch": "sparc"},
        {"bundle_arhc": "x86_64"},
        {"bundle_python": 3.20},
        {"bundle_system": "kylin-v10"},
        {"bundle_skip": ["driver"]},
        {"bundle_docker_url": "file:///tmp"},
        {"bundle_github_url": "http://me:s3cret@127.0.0.1"},
        {"bundle_registry_logins": {"quay.io": "s3cret"}},
        {"models": {"qwen": {"huggingface": "../up"}}},
        {"bundle_compose_version": "2.0.0"},
        {"provision_files": []},
    ],
)
def test_a_bad_setting_is_refused_with_its_host(world, variables):
    world.hosts["second"] = {**SERVER, **variables}
    (finding,) = world.inventory().findings.blocking
    assert finding.seen.startswith("second: ")
    assert "s3cret" not in str(finding)
