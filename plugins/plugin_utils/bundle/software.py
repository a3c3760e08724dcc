# SPDX-License-Identifier: GPL-3.0-or-later
"""The software that anyone may download: Docker, Compose, cloudflared, the disc, images, and the RDK's tools."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator
from dataclasses import asdict
from functools import partial
from pathlib import Path, PurePosixPath
from typing import Any

from ...module_utils.disc_repo import describe_disc
from ...module_utils.errors import ProvisionError
from ...module_utils.web import shown
from .. import deb_folder, rdk_downloads
from ..artifact import identify
from ..file_store import FileStore, PackageError, Wanted
from ..image_archive import read_images
from ..package_check import check_package
from ..plan.images import REPOSITORY, wrong_chip
from ..plan.packages import to_look_for
from . import registry, web
from .machine import Machine
from .need import Job, Need

# Those of the reference deployment.
_DOCKER_VERSION = "27.5.1"
_IMAGE_VERSION = "v0.18.0"
_RDK_SDK = "llm_s100/1.0.0/D-Robotics_LLM_S100_1.0.0_SDK.tar.gz"
_OFFICIAL_TAG = re.compile(r"(?:.*/)?vllm-ascend:v[\w.]+(-\w+)??(?:-openeuler)?")


def docker(machine: Machine) -> Iterator[Need]:
    settings, arch = machine.settings, machine.arch
    asked_for = (
        settings["docker_engine_always"] or settings["docker_engine_ascend_runtime"] or settings["vllm_services"]
    )
    if not asked_for and (machine.wants_llama_cpp or machine.is_board):
        return
    named = settings["docker_engine_version"]
    name = f"docker-{named or _DOCKER_VERSION}.tgz"
    url = f"{settings['bundle_docker_url']}/{arch}/{name}"
    wanted = Wanted("docker", "Docker archive", name, url, arch, None, named, "docker_engine_version")
    title = " ".join(filter(None, ["Docker", named, "for", arch]))
    # Its name does not tell the architecture, so each has a folder.
    yield Need("docker_engine", title, partial(pick, wanted), partial(_fetch, url, f"{arch}/{name}", None))

    version, name = settings["bundle_compose_version"], f"docker-compose-linux-{arch}"
    url = f"{settings['bundle_github_url']}/docker/compose/releases/download/v{version}/{name}"
    find = partial(pick, Wanted("docker_compose", "Compose plugin", name, url, arch))
    yield Need("docker_engine", f"Compose for {arch}", find, partial(_fetch, url, name, ".sha256"), version)


def cloudflared(machine: Machine) -> Iterator[Need]:
    settings, arch = machine.settings, machine.arch
    if credentials := settings["cloudflared_credentials_file"]:
        yield by_name("cloudflared", credentials, "`cloudflared tunnel create` writes it.")
    if credentials or settings["cloudflared_token"] is not None:
        version, name = settings["bundle_cloudflared_version"], f"cloudflared-linux-{machine.go_arch}"
        url = f"{settings['bundle_github_url']}/cloudflare/cloudflared/releases/download/{version}/{name}"
        find = partial(pick, Wanted("cloudflared", "cloudflared", name, url, arch, formats=["binary"]))
        yield Need("cloudflared", f"cloudflared for {arch}", find, partial(_fetch, url, name, None), version)


def disc(machine: Machine) -> Iterator[Need]:
    iso = machine.settings["os_repo_iso"]
    if machine.is_board or not machine.is_openeuler or iso == "none" or iso.startswith("/"):
        return
    release = machine.system.partition("-")[2].upper()
    usual = f"openEuler-{release}-{machine.arch}-dvd.iso"
    name = usual if iso == "auto" else iso
    url = f"{machine.settings['bundle_openeuler_url']}/openEuler-{release}/ISO/{machine.arch}/{name}"

    def find(files: FileStore) -> list[Path]:
        paths = [each.path for each in files.of_kind("os_iso")] if iso == "auto" else [files.named(iso)]
        discs = {
            path: files.stamps.recall(path, "disc", lambda it: describe_disc(str(it), [])) for path in paths if path
        }
        for path, found in discs.items():
            if not found["error"] and ((found["release"] or "").upper(), found["arch"]) == (release, machine.arch):
                return [path]
        if errors := [found["error"] for found in discs.values() if found["error"]]:
            raise PackageError("disc-unreadable", " ".join(errors), "Delete it, and fetch it again.")
        seen = f"There is no disc of {machine.system} for {machine.arch} in {files}."
        fix = f"Get {name} from openeuler.org. For virtual media or a mirror, set bundle_skip: [os_repo]."
        raise PackageError("package-missing", seen, fix)

    is_published = name in (usual, f"openEuler-{release}-everything-{machine.arch}-dvd.iso")
    yield Need("os_repo", name, find, partial(_fetch, url, name, ".sha256sum") if is_published else None)


def debs(machine: Machine) -> Iterator[Need]:
    """Only named, since only apt on that release can work out the dependencies, and only the host knows its kernel."""
    if not (machine.has_apt and machine.takes_driver) or machine.settings["os_repo_iso"] == "none":
        return
    name = deb_folder.folder_name(machine.system, machine.arch)

    def find(files: FileStore) -> list[Path]:
        if folder := deb_folder.find(files, name):
            return folder.files
        recipe = deb_folder.recipe(name, [*system_packages(machine), "linux-headers-KERNEL"])
        fix = f"{recipe} KERNEL is the host's `uname -r`. For a host with a mirror, set bundle_skip: [os_repo]."
        raise PackageError("package-missing", f"There is no folder {name} in {files}.", fix)

    yield Need("os_repo", name, find)


def system_packages(machine: Machine) -> list[str]:
    uses = {
        "toolchain": True,  # Also for toolchain_extra_packages.
        "docker_engine": machine.takes_driver,
        "cann": machine.takes_cann,
        "llama_cpp": machine.wants_llama_cpp,
        "ascend_blas": machine.llama_backend == "ascend_blas",
    }
    known = machine.knowledge.apt_packages if machine.has_apt else machine.knowledge.packages
    known = known if machine.takes_driver else {**known, "toolchain": []}
    return list(dict.fromkeys(to_look_for([role for role in uses if uses[role]], machine.settings, known)))


def images(machine: Machine) -> Iterator[Need]:
    settings = machine.settings
    for asked in dict.fromkeys(each["image"] or settings["vllm_image"] for each in settings["vllm_services"].values()):
        # Another chip's image is refused with the service, and is not worth fetching.
        if not (asked and wrong_chip(asked, machine.chip, machine.knowledge)):
            yield _image(machine, asked)


def usual_image_in(machine: Machine, files: FileStore) -> str | None:
    """The name of the image that a service gets if it asks for none."""
    archives, _ = _image(machine, None).look(files)
    tags = (each["tags"] for archive in archives for each in images_in(archive, files) if each["arch"] == machine.arch)
    return next((each[0] for each in tags if each and _is_image(None, machine.image_suffix, each)), None)


def _image(machine: Machine, asked: str | None) -> Need:
    suffix = machine.image_suffix
    name = asked or f"{REPOSITORY}:{_IMAGE_VERSION}{suffix}"
    title = f"{asked or f'vllm-ascend{suffix}'} for {machine.arch}"
    find = partial(_find_image, machine.arch, name, partial(_is_image, asked, suffix))
    return Need("vllm", title, find, partial(_fetch_image, machine, name))


def rdk_tools(machine: Machine) -> Iterator[Need]:
    settings = machine.settings
    if not settings["rdk_llm_services"]:
        return
    sdk, server = settings["rdk_llm_sdk"], settings["rdk_llm_server"]

    def find_sdk(files: FileStore) -> list[Path]:
        rdk_downloads.runtime_of(archive := rdk_downloads.find_sdk(sdk, files), files)
        return [archive]

    def find_server(files: FileStore) -> list[Path]:
        return [rdk_downloads.find_server(server, files)]

    fetch = partial(_fetch, f"{settings['bundle_rdk_url']}/{_RDK_SDK}", PurePosixPath(_RDK_SDK).name, None)
    yield Need("rdk_llm", sdk or "D-Robotics' LLM SDK", find_sdk, None if sdk else fetch)
    url = f"{settings['bundle_github_url']}/D-Robotics/oellm_server/archive/refs/heads/main.zip"
    fetch = partial(_fetch, url, "oellm_server-main.zip", None)
    yield Need("rdk_llm", server or "oellm_server", find_server, None if server else fetch)


def pick(wanted: Wanted, files: FileStore) -> list[Path]:
    return [files.pick(wanted).path]


def by_name(role: str, name: str, advice: str) -> Need:
    def find(files: FileStore) -> list[Path]:
        if path := files.named(name):
            return [path]
        raise PackageError("package-missing", f"There is no {name} in {files}.", f"Put it there. {advice}")

    return Need(role, name, find)


def images_in(archive: Path, files: FileStore) -> list[dict[str, Any]]:
    return files.stamps.recall(archive, "images", lambda path: list(map(asdict, read_images(path))))


def _fetch(url: str, name: str, checksum_suffix: str | None, job: Job) -> None:
    dest = job.folder / name
    web.download(url, dest, job.say, web.published_sha256(url + checksum_suffix, job.say) if checksum_suffix else None)
    try:
        if artifact := identify(name):
            check_package(dest, artifact)
    except ProvisionError as error:
        dest.unlink()
        seen = error.cause.replace(str(dest), f"What {shown(url)} gave")
        raise ProvisionError(seen, "Check bundle_proxy, or name another mirror.") from None


def _is_image(asked: str | None, suffix: str, tags: list[str]) -> bool:
    """An image saved from a mirror carries the mirror's name. Only official tags tell the chip."""
    if asked:
        return any(tag.rpartition("/")[2] == asked.rpartition("/")[2] for tag in tags)
    official = _OFFICIAL_TAG.fullmatch(next(iter(tags), ""))
    return not official or (official[1] or "") == suffix


def _find_image(arch: str, name: str, suits: Callable[[list[str]], bool], files: FileStore) -> list[Path]:
    fitting: dict[str, Path] = {}
    damaged = None
    for archive in (each.path for each in files.of_kind("vllm_image")):
        try:
            found = images_in(archive, files)
        except ProvisionError as error:
            damaged = error
        else:
            fitting |= {each["image_id"]: archive for each in found if each["arch"] == arch and suits(each["tags"])}
    if len(fitting) > 1:
        seen = f"More than one vLLM image fits: {', '.join(path.name for path in fitting.values())}."
        raise PackageError("package-ambiguous", seen, "Set vllm_image, or keep one.")
    if not fitting:
        fix = f"Save {name} as vllm-ascend-VERSION-{arch}.tar."
        raise damaged or PackageError("package-missing", f"There is no such image in {files}.", fix)
    return list(fitting.values())


def _fetch_image(machine: Machine, name: str, job: Job) -> None:
    label = re.sub(r"[^\w.-]", "-", name.removeprefix(f"{REPOSITORY}:"))
    mirrors, logins = machine.settings["bundle_registry_mirrors"], machine.settings["bundle_registry_logins"]
    registry.pull(name, machine.arch, job.folder / f"vllm-ascend-{label}-{machine.arch}.tar", job.say, mirrors, logins)
