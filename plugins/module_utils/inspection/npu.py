# SPDX-License-Identifier: GPL-3.0-or-later
"""The NPUs, from the PCI bus up. Works before any driver exists."""

from __future__ import annotations

from contextlib import suppress
from pathlib import Path
from typing import Any

from .. import docker, hdk, hdk_change, hdk_flaws, npu_smi, pending
from ..command import run
from ..detached import Job
from ..errors import ProvisionError
from ..facts import Npu, PciFunction
from ..files import read_text
from ..records import CardProcess
from . import processes

_HUAWEI = "19e5"


def read_npu(table: hdk.Table | None = None, *, lightly: bool = False) -> Npu:
    """`lightly` leaves out what only an install needs. rpm's queries write to its database, and Docker may hang."""
    installing = Job(hdk.JOB, 0).is_running
    marked = [each for each in ("driver", "firmware") if hdk_flaws.underway_mark(each).exists()]
    chips, _, error, _ = table or hdk.read_table()
    nodes = hdk.card_nodes()
    driver = hdk.installed_version("driver")
    firmware = hdk.installed_version("firmware")
    return {
        "pci": _huawei_functions(),
        "driver": driver,
        "driver_is_rpm": driver is not None and not lightly and hdk.installed_rpm("driver") is not None,
        "firmware": firmware,
        "running_firmware": running_firmware(chips[0]["npu_id"]) if chips and not firmware else None,
        "built_for": hdk_flaws.built_for(),
        "nodes": nodes,
        "chips": chips,
        "health_codes": _health_codes(chips[0]) if len(chips) == 1 and chips[0]["health"] != "OK" else [],
        "error": error,
        "reboot_reasons": pending.reboot_reasons(),
        "installing": installing,
        "cut": [] if installing else marked,
        "flaws": [] if installing else hdk_flaws.driver_flaws(works=bool(chips), ask_rpm=not lightly),
        "change": None if lightly else hdk_change.read(),
        "processes": other_processes() if nodes and not lightly else [],
    }


def running_firmware(npu_id: int) -> str | None:
    return npu_smi.board_firmware(run(["npu-smi", "info", "-t", "board", "-i", str(npu_id)], timeout=60).stdout)


def _health_codes(chip: dict[str, Any]) -> list[str]:
    which = ["-i", str(chip["npu_id"]), "-c", str(chip["chip_id"] or 0)]
    return npu_smi.health_codes(run(["npu-smi", "info", "-t", "health", *which], timeout=60).stdout)


def _huawei_functions() -> list[PciFunction]:
    return [
        {"address": path.name, "device": _id(path / "device"), "subsystem_device": _id(path / "subsystem_device")}
        for path in sorted(Path("/sys/bus/pci/devices").glob("*"))
        if _id(path / "vendor") == _HUAWEI and not (path / "physfn").is_symlink()
    ]


def _id(path: Path) -> str:
    return (read_text(path) or "").strip().lower().removeprefix("0x")


def other_processes() -> list[CardProcess]:
    found: list[CardProcess] = []
    for process in (each for each in processes.running() if each.has_node_open):
        container = None
        with suppress(ProvisionError):  # Without Docker's word, it counts as somebody else's.
            container = docker.container(process.container_id) if process.container_id else None
        is_own = process.is_own or bool(container and container["service"])
        # A query that somebody repeats lets go of the node at once.
        if process.name not in ("", "npu-smi") and not is_own:
            found.append(
                {"pid": process.pid, "name": process.name, "container": container["name"] if container else None}
            )
    return found
