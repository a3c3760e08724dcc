"""The units' exact text. Any change to it, even to a comment, restarts that service or tunnel on every host."""

from pathlib import Path

import pytest
from ansible_collections.npuops.provision.plugins.module_utils import (
    hdk,
    llama_unit,
    npu_exporter,
    rdk_unit,
    tunnel_unit,
)

ON_HOSTS = Path(__file__).with_name("unit_files")
SERVICE = {"name": "a", "port": 8000, "environment": {"A": "b c"}, "memory_limit": "80%"}
COMMAND = ["/server", "--alias", "$a 5%"]
ON_A_CARD = {**SERVICE, "cards": [1], "nodes": [1], "loading": "lock", "uses_cann": True, "on_board": False}
UNITS = {
    "bpu-performance": lambda: rdk_unit.render_performance(["/bin/busybox", "devmem"]),
    "cloudflared": lambda: tunnel_unit.Setup(2, "/cloudflared", "ID", "token").unit_text(20241),
    "llama": lambda: llama_unit.render(ON_A_CARD, COMMAND, "STAMP"),
    "npu-exporter": lambda: npu_exporter.unit_text({"version": "7.3.0", "listen": "127.0.0.1", "port": 8082}),
    "rdk": lambda: rdk_unit.render({**SERVICE, "command": COMMAND}, "/sdk", ["bpu"], "STAMP"),
}


@pytest.mark.parametrize("name", UNITS)
def test_a_unit_is_what_hosts_already_have(tmp_path, monkeypatch, name):
    for module in (hdk, llama_unit, npu_exporter):
        monkeypatch.setattr(module, "INSTALL_RECORD", tmp_path / "absent")
    assert UNITS[name]() == (ON_HOSTS / f"{name}.service").read_text()
