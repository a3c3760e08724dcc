# SPDX-License-Identifier: GPL-3.0-or-later
"""Read the output of `npu-smi info`."""

from __future__ import annotations

import re
import unicodedata
from typing import Any

from .errors import ProvisionError
from .limits import MAX_NPU_SMI_LENGTH
from .npu_smi_columns import Value
from .npu_smi_errors import explain
from .npu_smi_table import Record, read_tables

# Colours, byte order marks, zero-width spaces, and the NULs of UTF-16 that was read as bytes.
_INVISIBLE = re.compile(r"\x1b\[[0-?]*[ -/]*[@-~]|\x1b\(B|[\ufeff\u200b\x00]")
# A line break next to the table's frame, as JSON and Python logs write it.
_ESCAPED_LINE_BREAK = re.compile(r"(?:\\r)?\\n(?=[|+])")
_BOX_DRAWING = str.maketrans("│┃║─━═┌┐└┘├┤┬┴┼", "|||--=+++++++++")

_VERSION = re.compile(r"\|\s*npu-smi.{0,200}?Version *: *(\w[\w.+-]*)")
_FIRMWARE = re.compile(r"Firmware Version[ \t]*:[ \t]*(\d[\w.-]*)")
_SUMMARY = {
    "health": re.compile(r"Health ?: ?(OK|Warning|Alarm|Critical|UNKNOWN)"),
    "ddr": re.compile(r"(?:内存|Memory|HBM) ?: ?(\d{1,9} ?/ ?\d{1,9}) ?MB"),
    "utilization": re.compile(r"AICore ?: ?(\d{1,3}) ?%"),
}


def parse(text: str, *, in_container: bool | None = None) -> dict[str, Any]:
    """Return the driver's `version`, the `devices` (one for each chip) and the `processes`.

    A value that the text does not give is None. Text without a chip raises ProvisionError,
    whose advice is narrower if the caller knows whether npu-smi ran `in_container`.
    """
    text = _clean(text)
    devices: list[dict[str, Any]] = []
    processes: list[dict[str, Any]] = []
    for table in read_tables(text):
        implied = _implied_values(table.fields)
        records = [{**implied, **record} for record in table.records]
        if "pid" in table.fields:
            processes += [_process(record) for record in records if "pid" in record]
        elif "npu_id" in table.fields:
            devices += _unless_repeated([_device(record) for record in records], devices)
    devices = devices or _devices_from_summary(text)
    if not devices:
        raise explain(text, in_container=in_container)
    version = _VERSION.search(text)
    return {"version": version[1] if version else None, "devices": devices, "processes": processes}


def board_firmware(text: str) -> str | None:
    """Return the firmware version from `npu-smi info -t board -i N`, or None if it gives none."""
    firmware = _FIRMWARE.search(_clean(text))
    return firmware[1] if firmware else None


def health_codes(text: str) -> list[str]:
    """The error codes in `npu-smi info -t health`."""
    line = re.search(r"Error Code\s*:(.*)", text)
    return [code.upper() for code in re.findall(r"\b(?:0x)?([0-9A-Fa-f]{8})\b", line[1])] if line else []


def _clean(text: str) -> str:
    if len(text) > MAX_NPU_SMI_LENGTH:
        raise ProvisionError(
            f"The text is over the limit of {MAX_NPU_SMI_LENGTH:,} characters, far more than npu-smi prints.",
            "Pass the output of one run of npu-smi, not a whole log.",
        )
    # NFKC turns no-break spaces and full-width punctuation into ASCII.
    text = unicodedata.normalize("NFKC", _INVISIBLE.sub("", text))
    return _ESCAPED_LINE_BREAK.sub("\n", text).translate(_BOX_DRAWING).expandtabs()


def _implied_values(fields: set[str]) -> Record:
    """Return what a record means by a column that it leaves out."""
    implied = {}
    if "chip_id" not in fields:  # Such layouts have one chip on each card.
        implied["chip_id"] = Value("0", "Chip")
    if "hbm" in fields:  # A row that is cut off before its HBM must not pass its DDR off as that.
        implied["hbm"] = Value("NA", "HBM")
    return implied


def _unless_repeated(devices: list[dict[str, Any]], earlier: list[dict[str, Any]]) -> list[dict[str, Any]]:
    """Refuse a second run, or a second host's output, which would count every chip twice."""
    seen = {(device["npu_id"], device["chip_id"]) for device in earlier}
    for device in devices:
        if (device["npu_id"], device["chip_id"]) in seen:
            raise ProvisionError(
                f"The text has several npu-smi tables that list NPU {device['npu_id']}.",
                "Pass the output of one run of `npu-smi info` on one host.",
            )
    return devices


def _devices_from_summary(text: str) -> list[dict[str, Any]]:
    """Read a note about one chip, such as `Health: OK  Memory: 900/7800 MB  AICore: 4%`."""
    found = {field: pattern.findall(text) for field, pattern in _SUMMARY.items()}
    if len(found["health"]) != 1 or len(found["ddr"]) != 1:
        return []
    return [_device({field: Value(texts[0], field) for field, texts in found.items() if texts})]


def _device(record: Record) -> dict[str, Any]:
    used, total = _device_memory(record)
    return {
        "npu_id": _integer(record.get("npu_id")),
        "chip_id": _integer(record.get("chip_id")),
        "device_id": _integer(record.get("device_id")),
        "name": _text(record.get("name")),
        "health": _text(record.get("health")),
        "bus_id": _text(record.get("bus_id")),
        "power_w": _number(record.get("power")),
        "temperature_c": _integer(record.get("temperature")),
        "aicore_percent": _integer(record.get("utilization")),
        "memory_used_mb": used,
        "memory_total_mb": total,
    }


def _process(record: Record) -> dict[str, Any]:
    return {
        "npu_id": _integer(record.get("npu_id")),
        "chip_id": _integer(record.get("chip_id")),
        "pid": _integer(record["pid"]),
        "name": record["process_name"].text if "process_name" in record else "",
        "memory_mb": _megabytes(record.get("process_memory")),
    }


def _device_memory(record: Record) -> tuple[int | None, int | None]:
    """Return what is used and what there is of the memory that holds a model: HBM if the chip has any, else DDR."""
    for field in ("hbm", "ddr"):
        if field in record:
            value = record[field]
            used, _, total = value.text.upper().replace("N/A", "NA").partition("/")
            total_mb = _megabytes(Value(total.strip(), value.heading))
            if total_mb != 0:
                return _megabytes(Value(used.strip(), value.heading)), total_mb
    return None, None


def _text(value: Value | None) -> str | None:
    return None if value is None or value.absent else value.text


def _number(value: Value | None) -> float | None:
    digits = re.match(r"-?\d+(?:\.\d+)?", _text(value) or "")
    return float(digits.group()) if digits else None


def _integer(value: Value | None) -> int | None:
    number = _number(value)
    return None if number is None else round(number)


def _megabytes(value: Value | None) -> int | None:
    number = _number(value)
    if value is None or number is None:
        return None
    return round(number * 1024 if "(g" in value.heading.lower() else number)
