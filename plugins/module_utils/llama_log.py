# SPDX-License-Identifier: GPL-3.0-or-later
"""What llama-server's log says of the NPU: whether the weights are on it, and whether calls to it failed."""

from __future__ import annotations

import re

from .endpoint import EndpointError

_MIB = 2**20
_BUFFER = re.compile(r"(?<!\S)(\S+) model buffer size = +(\d+(?:\.\d+)?) MiB")


def buffer_bytes(log: str) -> dict[str, float]:
    """By buffer name. A dry pass logs zeros first, so the last of each counts."""
    return {name: float(size) * _MIB for name, size in _BUFFER.findall(log)}


def require_no_acl_errors(log: str) -> None:
    """The AscendRC back end prints these and carries on, with whatever its buffers held."""
    if errors := list(dict.fromkeys(re.findall(r"(?<!\S)\S* ?aclError: ?-?\d+", log))):
        raise EndpointError(
            f"It answers, but its calls to the NPU fail, so its text cannot be trusted: {', '.join(errors[:3])}.",
            "Check `npu-smi info` and the CANN version, then restart the service or reboot. llama_cpp_backend: cpu "
            "needs no NPU.",
        )


def require_weights_on_npu(log: str, least_bytes: int) -> str:
    """Goes by buffer sizes: `offloaded 29/29 layers` is printed even when every weight stays on the CPU."""
    buffers = buffer_bytes(log)
    on_npu = {name: size for name, size in buffers.items() if re.fullmatch(r"CANN\d+", name) and size}
    on_cpu = sum(size for name, size in buffers.items() if name not in on_npu)
    found = (
        f"{sum(on_npu.values()) / _MIB:.0f} MiB on {', '.join(on_npu) or 'the NPU'}, {on_cpu / _MIB:.0f} MiB on the CPU"
    )
    if sum(on_npu.values()) < least_bytes:
        raise EndpointError(
            f"It answers, but not from the NPU: its weights are {found}, "
            f"where the NPU should hold {least_bytes / _MIB:.0f} MiB or more.",
            "Use a quantisation that the chip multiplies, and remove options that keep layers on the CPU or lower the "
            "log's verbosity. To serve on the CPU, set the service's cards to none.",
        )
    return found
