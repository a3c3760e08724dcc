# SPDX-License-Identifier: GPL-3.0-or-later
"""Tell from a download's file name what it is."""

from __future__ import annotations

import re
from dataclasses import dataclass

from ..module_utils.architectures import uname_arch
from ..module_utils.limits import MAX_NAME_LENGTH


@dataclass(frozen=True)
class Artifact:
    """What a file name says. A field that it does not give is None."""

    kind: str
    chip: str | None
    version: str | None
    arch: str | None
    format: str


_CHIP = r"(?P<chip>[39]\d0[a-z]?|a3)"
_ARCH = r"(?P<arch>aarch64|arm64|x86[-_]64|amd64|riscv64|loongarch64|ppc64le|s390x)"
# A patch (sph) carries the name and version of the package that it amends.
_VERSION = r"(?!.*sph)v?(?P<version>\d+(?:\.[a-z0-9]+)+?(?:-(?:alpha|beta|rc)\.?\d+)?)"

# Huawei's endings: _linux-aarch64.run, _linux.run, .run, -1.aarch64.rpm, -1.noarch.rpm, -linux.x86_64.rpm.
_PLATFORM = rf"(?:[-_]linux|-\d+)?(?:[-_.](?:{_ARCH}|noarch))?"
_RELEASE = rf"[-_]{_VERSION}{_PLATFORM}\.(?P<format>run|rpm|deb|zip)"
_HDK = rf"(?:ascend-hdk-|atlas-(?=a3-hdk)){_CHIP}(?:-hdk)?"
_CANN = r"ascend-cann"

# Each pattern must match the whole name, which rules out .part and .sha256 files.
_GRAMMAR = (
    ("npu_driver", rf"{_HDK}-npu-driver(?:-soc)?{_RELEASE}"),
    ("npu_driver", rf"(?P<chip>a300)-30[01]0-npu-driver_{_VERSION}_[a-z]+[\d.]*-{_ARCH}\.(?P<format>run)"),
    ("npu_firmware", rf"{_HDK}-npu-firmware(?:-soc)?{_RELEASE}"),
    ("npu_firmware", rf"{_HDK}-npu-firmware-soc_{_VERSION}_\d+t\.(?P<format>run)"),
    ("npu_firmware", rf"ascend{_CHIP}-firmware-{_VERSION}(?:-[a-z][a-z0-9.-]*)?\.(?P<format>run)"),
    ("npu_firmware", rf"(?P<chip>a300)-30[01]0-npu-firmware{_RELEASE}"),
    ("npu_bundle", rf"{_HDK}-npu_{_VERSION}{_PLATFORM}\.(?P<format>zip)"),
    ("npu_mcu", rf"{_HDK}-mcu_{_VERSION}\.(?P<format>zip|hpm|bin)"),
    ("cann_toolkit", rf"{_CANN}-toolkit{_RELEASE}"),
    ("cann_ops", rf"{_CANN}-kernels-{_CHIP}{_RELEASE}"),
    ("cann_ops", rf"{_CANN}-{_CHIP}-ops{_RELEASE}"),
    ("cann_ops", rf"atlas-{_CHIP}-cann-kernels{_RELEASE}"),
    ("cann_nnal", rf"{_CANN}-nnal{_RELEASE}"),
    ("cann_nnrt", rf"{_CANN}-nnrt{_RELEASE}"),
    ("cann_nnae", rf"{_CANN}-nnae{_RELEASE}"),
    ("ascend_docker_runtime", rf"ascend-docker-runtime{_RELEASE}"),
    ("npu_exporter", rf"ascend-mindxdl-npu-exporter{_RELEASE}"),
    ("docker", rf"docker-{_VERSION}(?:-ce)?(?:-linux)?(?:[-_]{_ARCH})?\.(?P<format>tgz|tar\.gz)"),
    ("docker_compose", rf"docker-compose(?:-v?(?P<version>\d+(?:\.\d+)+))?(?:-linux-{_ARCH})?"),
    (
        "cloudflared",
        rf"cloudflared(?:-(?P<version>\d+(?:\.\d+)+))?(?:-linux-{_ARCH})?(?:\.(?P<format>rpm|deb))?",
    ),
    (
        "os_iso",
        rf"openeuler-(?P<version>\d\d\.\d\d(?:-lts)?(?:-sp\d+)?)(?:-everything|-netinst)?-{_ARCH}(?:-dvd)?"
        r"\.(?P<format>iso)",
    ),
    ("os_iso", rf"ubuntu-{_VERSION}-(?:live-server|desktop)-{_ARCH}\.(?P<format>iso)"),
    ("llama_cpp_source", r"llama\.cpp(?:-(?P<version>[\w.-]+?))?\.(?P<format>tar\.gz|tgz|zip)"),
    ("rdk_llm_sdk", rf"d-robotics_llm_(?P<chip>s\d00)_{_VERSION}_sdk\.(?P<format>tar\.gz|tgz)"),
    ("oellm_server", r"oellm_server(?:-(?P<version>[\w.-]+?))?\.(?P<format>tar\.gz|tgz|zip)"),
    ("ascend_blas_source", r"ascend-blas(?:-(?P<version>[\w.-]+?))?\.(?P<format>tar\.gz|tgz|zip)"),
    # Whoever runs `docker save` names the file, so each part is looked for wherever it stands.
    (
        "vllm_image",
        r"vllm[-_]ascend"
        r"(?=.*?[-_:]v?(?P<version>\d+(?:\.\d+)+(?:rc\d+)?(?:\.post\d+)?))?"
        r"(?=.*[-_](?P<chip>910b|310p|a2|a3|a5|950dt|950)[-_.])?"
        rf"(?=.*[-_.]{_ARCH}[-_.])?"
        r".*\.(?P<format>tar|tgz|tar\.gz)",
    ),
)
_PATTERNS = [(kind, re.compile(pattern, re.IGNORECASE | re.ASCII)) for kind, pattern in _GRAMMAR]

_CHIP_BY_PRODUCT = {"a300": "310", "a2": "910b", "a5": "950", "950dt": "950"}
# What browsers and Windows add to the name of a second copy.
_COPY_MARK = re.compile(r" ?[(（]\d+[)）]| - (?:Copy|副本)")
# These kinds are judged by their content, so a label in Chinese may stand before or after the name.
_LABELLED_KINDS = ("os_iso", "vllm_image")
_LABEL = re.compile(r"^[^!-~][^0-9A-Za-z]*|[-_ ]*[^ -~][^!-~]*(?=\.iso$)")


def original_name(name: str) -> str:
    """`name.rpm` for a browser's `name (1).rpm`."""
    return _COPY_MARK.sub("", name)


def identify(name: str) -> Artifact | None:
    """Return what the base name of a path says about the file, or None for an unknown name."""
    base_name = name.replace("\\", "/").rpartition("/")[2].strip()
    if len(base_name) > MAX_NAME_LENGTH:
        return None
    base_name = original_name(base_name)
    for kind, pattern in _PATTERNS:
        match = pattern.fullmatch(_LABEL.sub("", base_name) if kind in _LABELLED_KINDS else base_name)
        if match:
            parts = {part: text for part, text in match.groupdict().items() if text}
            chip = parts.get("chip", "").lower()
            return Artifact(
                kind=kind,
                chip=_CHIP_BY_PRODUCT.get(chip, chip) or None,
                version=parts.get("version"),
                arch=uname_arch(parts["arch"]) if "arch" in parts else None,
                format=parts.get("format", "binary").lower().replace("tar.gz", "tgz"),
            )
    return None
