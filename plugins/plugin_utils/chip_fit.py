# SPDX-License-Identifier: GPL-3.0-or-later
"""Whether llama.cpp's CANN back end can multiply a GGUF model on a chip, as model_info reports it."""

from __future__ import annotations

import re
from typing import Any

from ..module_utils.errors import ProvisionError
from ..module_utils.facts import HostFacts
from ..module_utils.gguf import Gguf, type_advice, unmultiplied_share
from .knowledge import Chip, Knowledge
from .settings import forms

# Most names are a family and a variant, like 910B4-1. An A3's are not: npu-smi says Ascend910, CANN Ascend910_9391.
_A3 = re.compile(r"ascend910|(ascend)?910(c|_93\w+)")


def choose_chip(name: str | None, host: HostFacts | None, knowledge: Knowledge) -> Chip | None:
    """The named chip, or else the host's, if it has chips of just one family."""
    if not name:
        families = knowledge.chips_in(host) if host else {}
        return knowledge.chip(*families) if len(families) == 1 else None
    squeezed = re.sub(r"^ascend[-_]", "ascend", forms.word(name, "chip").replace(" ", ""))
    model = "a3" if _A3.fullmatch(squeezed) else squeezed.removeprefix("ascend")
    fitting = [chip for chip in knowledge.chips if model.startswith(chip.family.lower())]
    if not fitting:
        families_known = ", ".join(chip.family for chip in knowledge.chips)
        raise ProvisionError(f"The chip {name} is unknown.", f"Give npu-smi's name for it, or one of {families_known}.")
    return max(fitting, key=lambda chip: len(chip.family))


def judge_fit(gguf: Gguf, chip: Chip, *, named: bool) -> dict[str, Any]:
    """`named` says that the operator asked about this chip. A board that was only found may well serve on its CPU."""
    types = (chip.llama_cpp_types, chip.llama_cpp_expert_types)
    if chip.llama_cpp_types:
        share, advice = unmultiplied_share(gguf, *types), type_advice(gguf, chip.title, *types)
    else:
        verdict = "cannot" if chip.llama_cpp == "incompatible" else "is not known to"
        seen = f"llama.cpp's CANN back end {verdict} run {gguf['parts'][0]} on the {chip.title}."
        share, advice = None, (seen, chip.llama_cpp_fix) if named else None
    return {"chip": chip.family, "unmultiplied_share": share, "problems": [" ".join(advice)] if advice else []}
