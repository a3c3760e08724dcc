# SPDX-License-Identifier: GPL-3.0-or-later
"""The flags of `vllm serve` that bear on memory."""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from ..command_line import flag_name

LENGTH = re.compile(r"[1-9]\d{0,17}|(?=[\d.]*[1-9])\d{1,18}(\.\d{1,18})?[kKmMgG]|auto|-1", re.ASCII)
_SHORT = {"pp": "pipeline-parallel-size", "dp": "data-parallel-size", "q": "quantization"}
_CACHE_BYTES = {"auto": 2, "float16": 2, "bfloat16": 2, "int8": 1, "fp8": 1, "fp8_e4m3": 1, "fp8_e5m2": 1}
_USUAL_BATCH = 2048
_LARGE_BATCH = 8192

# Flags that the method does not model, by what they leave of it.
# These only take more memory, so that a refusal stands.
_TAKING = ("speculative-config", "enable-lora", "kv-transfer-config")
# With these only the rules for splitting the model stand.
_RESIZING = (
    *("cpu-offload-gb", "offload-backend", "offload-group-size", "kv-cache-memory-bytes", "num-gpu-blocks-override"),
    *("decode-context-parallel-size", "dcp", "prefill-context-parallel-size", "pcp", "nnodes"),
    *("data-parallel-size-local", "additional-config", "disable-sliding-window", "disable-hybrid-kv-cache-manager"),
    *("runner", "convert", "task", "rope-scaling", "mamba-cache-dtype", "mamba-ssm-cache-dtype"),
)
# With these config.json does not describe what runs.
_REDEFINING = ("hf-overrides", "hf-config-path", "config")


def tokens(length: str) -> int | None:
    """As vLLM reads a length: 32k is 32,000 and 32K is 32,768. None where it is to take what fits."""
    if length in ("auto", "-1"):
        return None
    if length.isdecimal():
        return int(length)
    base = 1000 if length[-1].islower() else 1024
    return int(float(length[:-1]) * base ** ("kmg".index(length[-1].lower()) + 1))


class Flags:
    """A service's options and extra_args. As on a command line, the last of a name counts."""

    def __init__(self, options: Mapping[str, Any], extra_args: Sequence[str] = ()) -> None:
        words = [part for word in extra_args for part in (word.split("=", 1) if word.startswith("-") else [word])]
        following = [*words[1:], "-"]
        raw = [(word, None if then[:1] == "-" else then) for word, then in zip(words, following) if word[:1] == "-"]
        named = ((flag_name(key).partition(".")[0], value) for key, value in (*options.items(), *raw))
        self._values = {_SHORT.get(name, name): value for name, value in named}

    def __contains__(self, flag: str) -> bool:
        return self._values.get(flag, False) is not False

    def text(self, flag: str, default: str) -> str:
        return str(self._values.get(flag, default))

    def size(self, flag: str, default: int = 1) -> int:
        given = self.text(flag, "")
        return max(tokens(given) or default, 1) if LENGTH.fullmatch(given) else default

    @property
    def pipeline(self) -> int:
        return self.size("pipeline-parallel-size")

    @property
    def data(self) -> int:
        return self.size("data-parallel-size")

    @property
    def batch_tokens(self) -> int:
        return self.size("max-num-batched-tokens", _USUAL_BATCH)

    @property
    def cache_dtype(self) -> str:
        return self.text("kv-cache-dtype", "auto")

    @property
    def cache_value_bytes(self) -> int:
        return _CACHE_BYTES.get(self.cache_dtype, 2)

    @property
    def redefining(self) -> list[str]:
        return [flag for flag in _REDEFINING if flag in self]

    @property
    def resizing(self) -> list[str]:
        return [*self.redefining, *(flag for flag in _RESIZING if flag in self), *self._with_strange_values()]

    @property
    def taking(self) -> list[str]:
        large_batch = ["max-num-batched-tokens"] if self.batch_tokens > _LARGE_BATCH else []
        return [*(flag for flag in _TAKING if flag in self), *large_batch]

    def _with_strange_values(self) -> Iterator[str]:
        modelled = {
            "kv-cache-dtype": tuple(_CACHE_BYTES),
            "dtype": ("auto", "half", "float16", "bfloat16"),
            "quantization": ("ascend", "compressed-tensors"),  # Any other may convert the weights as they load.
        }
        return (flag for flag, values in modelled.items() if self.text(flag, values[0]) not in values)
