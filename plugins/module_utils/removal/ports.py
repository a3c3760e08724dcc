# SPDX-License-Identifier: GPL-3.0-or-later
"""The RoCE ports' settings. A chip takes them from /etc/hccn.conf when it boots, so only that file is put back."""

from __future__ import annotations

from functools import partial

from .. import card_holders, hccn_conf
from ..files import write_text
from ..hccn_change import CLAIM
from . import users
from .survey import Survey


def hccn(survey: Survey) -> None:
    text = restored = hccn_conf.read()
    for chip, keys in survey.claims["settings"].get(CLAIM, {}).items():
        saved = hccn_conf.entries(text, int(chip))
        # An address goes with its netmask and gateway, so a port that somebody has set since is theirs as a whole.
        if all(saved.get(key) in (claim["set"], claim["before"]) for key, claim in keys.items()):
            earlier = {key: claim["before"] for key, claim in keys.items() if saved.get(key) != claim["before"]}
            restored = hccn_conf.edited(restored, int(chip), earlier)
        elif saved:
            survey.stays.append(f"The port of chip {chip}, which has been set by hand since.")
    if restored != text:
        survey.step(f"put back the earlier ports in {hccn_conf.FILE}", partial(write_text, hccn_conf.FILE, restored))
        survey.needed_by += users.staying_services(survey, "vllm", "HCCL_IF_IP") + card_holders.others_now()
        survey.reboot_for.append("the RoCE ports to be as before")
    survey.forget(settings=[CLAIM])
