"""The operator's downloads for the reference host: their names, and the least content that passes for each."""

import hashlib
import json
from pathlib import Path

from tests.unit import builders, model_files
from tests.unit.plan.reference_host import offers

DRIVER_RPM = "Ascend-hdk-910b-npu-driver-25.5.2-1.aarch64.rpm"
DRIVER_RUN = "Ascend-hdk-910b-npu-driver_25.5.2_linux-aarch64.run"
FIRMWARE_RPM = "Ascend-hdk-910b-npu-firmware-7.8.0.7.220-1.noarch.rpm"
FIRMWARE_RUN = "Ascend-hdk-910b-npu-firmware_7.8.0.7.220.run"
DOCKER = "docker-27.5.1.tgz"
COMPOSE = "docker-compose-linux-aarch64"
ISO = "openEuler-24.03-LTS-SP3-aarch64-dvd.iso"
ARCHIVE = "vllm-ascend-v0.18.0-aarch64.tar"
IMAGE = "quay.io/ascend/vllm-ascend:v0.18.0"
SOURCE = "llama.cpp-b1.tar.gz"
MODEL = "Qwen3.6-35B-A3B"
MODEL_FILES = model_files.files(model_files.QWEN36_35B)


def iso(release="24.03-LTS-SP3"):
    tree = {"Packages": dict.fromkeys(offers(), b""), "repodata": {"repomd.xml": b""}, "RPM-GPG-KEY-openEuler": b""}
    return builders.iso(tree, f"openEuler-{release}-aarch64")


def image_archive(tag=IMAGE, build="a", arch="arm64"):
    """Archives with the same `build` hold the same layers."""
    config = json.dumps({"architecture": arch, "rootfs": {"diff_ids": [f"sha256:{build}"]}}).encode()
    name = f"{hashlib.sha256(config).hexdigest()}.json"
    manifest = [{"Config": name, "RepoTags": [tag] if tag else None, "Layers": ["layer.tar"]}]
    return builders.tar({"layer.tar": b"l" * 5000, name: config, "manifest.json": json.dumps(manifest).encode()})


def source_archive(version=b"1"):
    return builders.tgz({"llama.cpp/CMakeLists.txt": version, "llama.cpp/ggml/CMakeLists.txt": b""})


def whole_file(name):
    if name.endswith(".rpm"):
        return builders.rpm("noarch" if "noarch" in name else "aarch64")
    if name.endswith(".tgz"):
        return builders.tgz({"docker/dockerd": builders.elf()})
    makers = {".run": lambda: b"#!/bin/bash\n", ".iso": iso, ".tar": image_archive}
    return makers.get(Path(name).suffix, builders.elf)()
