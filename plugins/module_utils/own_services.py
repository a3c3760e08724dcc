# SPDX-License-Identifier: GPL-3.0-or-later
"""The collection's services as the host has them, whatever the inventory says by now."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

from . import docker, llama_server, llama_unit, npu_exporter, proof, rdk_server, rdk_unit, systemd, vllm_project
from .endpoint import Endpoint, local_address
from .errors import ProvisionError
from .files import read_text
from .group.seat import is_serving
from .group.waiting import await_group
from .polling import poll

_LAUNCH_SECONDS = 120  # A unit that waited for the nodes tries again every five.


@dataclass(frozen=True)
class OwnService:
    unit: str
    container: str | None = None
    off_cards: bool = False  # Known to run without the Ascend driver.

    @property
    def starts_at_boot(self) -> bool:
        return systemd.show(self.unit).get("UnitFileState") == "enabled"

    def is_healthy(self) -> bool:
        if self.container and (seat := vllm_project.seat_of(self.container)):
            return is_serving(seat)
        argv = self._command()
        return bool(argv) and Endpoint(local_address(option(argv, "--host")), int(option(argv, "--port"))).is_healthy()

    def prove(self, timeout: int) -> str:
        """A completion's text, by the usual proof with the arguments that the running server shows."""
        if self.container and (seat := vllm_project.seat_of(self.container)):
            await_group(seat, timeout)  # Until then it may have no container.
        argv = self._await_command(min(timeout, _LAUNCH_SECONDS))
        return proof.prove(
            container=self.container,
            unit=None if self.container else self.unit,
            address=local_address(option(argv, "--host")),
            port=int(option(argv, "--port")),
            model=option(argv, "--served-model-name", "--alias", "--model-id"),
            api_key=self._api_key(argv),
            guarded_path="/v1/models" if self.container else "/props",
            # Under a driver that it cannot use, llama.cpp answers from the CPU.
            least_npu_bytes=int("ASCEND_RT_VISIBLE_DEVICES" in systemd.process_variables(self.unit)),
            start_timeout=timeout,
        )["completion"]

    def _await_command(self, seconds: float) -> list[str]:
        if argv := poll(self._command, seconds):
            return argv
        raise ProvisionError(
            f"{self.unit} has not started after {seconds:.0f} s.", f"`journalctl -u {self.unit}` says why."
        )

    def _command(self) -> list[str]:
        """Empty unless the server has been started. One that keeps dying counts, so that its log is shown."""
        if self.container:
            found = docker.container(self.container)
            return found["command"] or [] if found and found["status"] in ("running", "restarting") else []
        argv = systemd.process_arguments(self.unit)
        return argv if option(argv, "--port") else []

    def _api_key(self, argv: Sequence[str]) -> str:
        if self.container:
            return docker.variables(self.container).get("VLLM_API_KEY", "")
        key_file = option(argv, "--api-key-file")
        return (read_text(key_file) or "").strip() if key_file else ""


class Exporter(OwnService):
    """It serves no model, but holds the driver open as they do."""

    def is_healthy(self) -> bool:
        setup = npu_exporter.installed()
        return setup is not None and npu_exporter.chips_reported(setup) > 0

    def prove(self, timeout: int) -> str:
        if (setup := npu_exporter.installed()) is None:
            raise ProvisionError(f"The command in {self.unit} has been changed by hand.", "Run site.yml.")
        return f"metrics of {npu_exporter.prove(setup, min(timeout, _LAUNCH_SECONDS))} chip(s)"


def find() -> list[OwnService]:
    return [
        *(
            OwnService(vllm_project.unit_name(name), vllm_project.container_name(name))
            for name in sorted(vllm_project.existing_services())
        ),
        *(
            OwnService(llama_unit.unit_name(name), off_cards=bool(server and not server["cards"]))
            for name in sorted(llama_server.existing_services())
            for server in [llama_server.running(name)]
        ),
        *(OwnService(rdk_unit.unit_name(name), off_cards=True) for name in sorted(rdk_server.existing_services())),
        *([Exporter(npu_exporter.UNIT)] if npu_exporter.unit_file().exists() else []),
    ]


def option(argv: Sequence[str], *flags: str) -> str:
    """The first value of the first of these flags in a command line, or nothing."""
    for word, following in zip(argv, [*argv[1:], ""]):
        flag, equals, value = word.partition("=")
        if flag in flags:
            return value if equals else following
    return ""
