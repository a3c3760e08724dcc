# SPDX-License-Identifier: GPL-3.0-or-later
"""CANN, the driver and the firmware, through the vendor's own uninstallers."""

from __future__ import annotations

import platform
from collections.abc import Callable, Sequence
from functools import partial

from .. import apt, cann, cann_environment, card_holders, dnf, hdk, hdk_change, hdk_flaws, ledger, npu_exporter
from ..command import tail
from ..detached import Job
from ..errors import ProvisionError
from ..files import read_pairs, read_text, write_text
from ..inspection.driver_state import is_loaded
from ..inspection.system import read_board
from . import users
from .survey import Survey, preview

_PATIENCE = 3600


def toolkit(survey: Survey) -> None:
    tree = cann.Tree.find()
    survey.needed_by += users.staying_services(survey, "llama_cpp", str(cann.ENVIRONMENT_FILE))
    for path in cann_environment.BASHRC_FILES:
        if (text := read_text(path)) and (unhooked := cann_environment.unhooked(text)) != text:
            survey.step(f"remove CANN's line from {path}", partial(write_text, path, unhooked))
    survey.delete(cann.ENVIRONMENT_FILE, cann_environment.PROFILE)
    survey.folders.append(cann.ENVIRONMENT_FILE.parent)

    if tree.nnal and _owns(survey, "nnal", tree.nnal, f"CANN's NNAL {tree.nnal}"):
        survey.needed_by += users.of_paths([(tree.root / "nnal").resolve()])
        command = ["bash", str(tree.root / "nnal/nnal_uninstall.sh")]
        _uninstall(survey, f"CANN's NNAL {tree.nnal}", cann.JOB, command, partial(_nnal_is, tree, tree.nnal))
    for home in sorted({*tree.root.glob("cann-*"), *tree.root.glob("ascend-toolkit/[0-9]*")}):
        record = home / f"{platform.machine()}-linux/ascend_toolkit_install.info"
        version = None if home.is_symlink() else read_pairs(record).get("version")
        if version and _owns(survey, "toolkit", version, f"CANN {version}"):
            survey.needed_by += users.of_paths([home.resolve()])
            command = ["bash", str(record.with_name("script") / "uninstall.sh")]
            _uninstall(survey, f"CANN {version} with its operators", cann.JOB, command, record.exists)
            survey.forget(packages=["ops"])
    survey.delete_brought_by("cann")
    survey.lasting.append("Packages of the system and of its Python stay.")


def driver(survey: Survey) -> None:
    present = [name for name in ("firmware", "driver") if _has(name)]
    ours = [name for name in present if _owns(survey, name, hdk.installed_version(name), _title(name))]
    survey.forget(packages={"firmware", "driver"} - set(present))
    if ours:
        survey.needed_by += users.staying_services(survey, "vllm")
        survey.needed_by += users.staying_services(survey, "llama_cpp", str(cann.ENVIRONMENT_FILE))
        survey.needed_by += card_holders.others_now()
        if npu_exporter.unit_file().exists() and not survey.is_going("npu_exporter"):
            survey.needed_by.append("npu-exporter (the component npu_exporter)")
        survey.lasting.append("The chips keep the firmware that was flashed.")
        survey.lasting.append("The account HwHiAiUser, the compilers and the kernel's headers stay.")
    for name in ours:
        rpm = hdk.installed_rpm(name)
        script = ["bash", str(hdk.folder(name) / "script/uninstall.sh"), "--quiet"]
        command = ["rpm", "-e", "--allmatches", rpm] if rpm else script
        _uninstall(survey, _title(name), hdk.JOB, command, partial(_has, name))
    release_kernel = partial(apt.hold_kernel if apt.is_native() else dnf.hold_kernel, held=False)
    if "driver" in ours or "driver" not in present:
        survey.delete(hdk_change.RECORD, *map(hdk_flaws.underway_mark, ("driver", "firmware")))
        if is_loaded() and read_board()["driver"] is None:  # A board's driver is part of its image.
            survey.reboot_for.append("the driver's modules to leave the kernel")
        survey.converge(release_kernel)
    elif preview(release_kernel):
        survey.stays.append(
            "The hold on the kernel, since a new kernel would boot without the driver that stays. "
            "site.yml releases it with npu_driver_hold_kernel: false."
        )
    survey.delete_brought_by("npu_driver")


def _owns(survey: Survey, package: str, version: str | None, title: str) -> bool:
    if owned := ledger.owns_package(survey.claims, package, version):
        survey.forget(packages=[package])
    else:
        survey.stays.append(f"{title[0].upper()}{title[1:]}, which the ledger does not list as the collection's.")
    return owned


def _uninstall(survey: Survey, title: str, job: str, command: Sequence[str], is_there: Callable[[], bool]) -> None:
    def take() -> None:
        result = (running := Job(job, _PATIENCE)).run(command)
        if is_there():  # The exit status can be 0 after a refusal.
            raise ProvisionError(
                f"`{' '.join(command)}` exited with {result.status}, and left {title}:\n{tail(result.output)}\n",
                f"Put the cause right and run again. site.yml repairs a damaged install. The log is {running.log}.",
            )

    survey.step(f"uninstall {title}", take)


def _has(name: str) -> bool:
    return bool(
        hdk.installed_version(name) or hdk.installed_rpm(name) or (hdk.folder(name) / "script/uninstall.sh").exists()
    )


def _title(name: str) -> str:
    return f"the {name} {hdk.installed_version(name) or 'that is half installed'}"


def _nnal_is(tree: cann.Tree, version: str) -> bool:
    return tree.nnal == version
