# SPDX-License-Identifier: GPL-3.0-or-later
"""A member's container as its warden handles it, and the head's questions to the server in it."""

from __future__ import annotations

import http.client
import re
import time
from collections.abc import Callable
from pathlib import Path

from .. import docker
from ..command import run, tail
from ..endpoint import Endpoint, EndpointError, is_garbled
from ..errors import ProvisionError
from ..redaction import quote, redact
from .rounds import DEAD, SILENT, STUCK
from .seat import GARBLED, SERVING, Seat

LONGEST_LOG = 100_000
_LOG_LINES = 400
_PROBE_SECONDS = 60
_STRIKES = 2
_PROGRESS = ("vllm:generation_tokens", "vllm:prompt_tokens", "vllm:kv_cache_usage_perc")
_NO_ANSWER = (OSError, http.client.HTTPException)


class Container:
    def __init__(self, seat: Seat, compose_file: Path) -> None:
        self._seat = seat
        self._compose = [*docker.CLI, "compose", "--file", str(compose_file)]
        self._started: str | None = None

    def make_ready(self) -> bool:
        """Stops it, and says whether it could start now."""
        is_stopped = run([*self._compose, "stop"], timeout=600).ok
        return is_stopped and all(Path(device).exists() for device in self._seat.devices)

    def start(self) -> str | None:
        """What Docker said, if it could not."""
        result = run([*self._compose, "up", "--detach", "--remove-orphans"], timeout=600)
        self._started = None
        return None if result.ok else tail(result.output)

    def death(self) -> str | None:
        """A Docker that is too busy to answer tells of none."""
        template = "--format={{.State.Status}} {{.State.StartedAt}} {{.State.ExitCode}}"
        answer = run([*docker.CLI, "container", "inspect", template, self._seat.container])
        if not answer.ok:
            return "was removed" if docker.GONE.search(answer.stderr) else None
        if not (state := re.search(r"^([a-z]+) (\S+) (-?\d+)$", answer.stdout, re.MULTILINE)):
            return None
        status, started, exit_code = state.groups()
        self._started = self._started or started
        if status != "running":
            return "was paused" if status == "paused" else f"exited with status {exit_code}"
        return None if started == self._started else "was restarted alone"

    def log(self) -> str:
        since = [f"--since={self._started}"] if self._started else []
        log = run([*docker.CLI, "logs", f"--tail={_LOG_LINES}", *since, self._seat.container], merge_output=True)
        try:
            return redact(log.stdout, [self._key()])[-LONGEST_LOG:]
        except ProvisionError:  # Its key could not be hidden.
            return ""

    def api_key(self) -> str:
        """Empty too while Docker does not answer."""
        try:
            return self._key()
        except ProvisionError:
            return ""

    def _key(self) -> str:
        return docker.variables(self._seat.container).get("VLLM_API_KEY", "")


class Server(Endpoint):
    """For one round. /health stays 200 while a lost worker hangs every request, so an idle server is probed too."""

    def __init__(self, seat: Seat, read_key: Callable[[], str]) -> None:
        super().__init__(seat.address, seat.port)
        self._seat, self._read_key = seat, read_key
        self._verdict = SILENT
        self._next_probe = 0.0
        self._strikes = 0
        self.complaint = ""  # Why the last probe failed.
        self._seen: list[str] | None = None

    def condition(self) -> str:
        try:
            if self._request("/health", timeout=10)[0] != http.client.OK:
                return DEAD
        except _NO_ANSWER:
            return SILENT
        if time.monotonic() >= self._next_probe:
            self._probe()
        return self._verdict

    def _probe(self) -> None:
        """One that makes progress is busy, and is neither disturbed nor blamed."""
        self._api_key, before = self._api_key or self._read_key(), self._progress()
        if self._verdict != SERVING or before == self._seen:
            try:
                reply = self.complete(self._seat.model, self._seat.reply_timeout)
                self._verdict = GARBLED if is_garbled(reply) else SERVING
            except EndpointError as error:
                self.complaint = quote(error.cause, [self._api_key])
                if self._progress() == before:
                    self._strikes += 1
                    self._seen, self._verdict = before, STUCK if self._strikes >= _STRIKES else self._verdict
                    return
                self._verdict = SERVING
        self._seen, self._strikes, self._next_probe = self._progress(), 0, time.monotonic() + _PROBE_SECONDS

    def _progress(self) -> list[str]:
        try:
            return [line for line in self._request("/metrics", 10)[1].splitlines() if line.startswith(_PROGRESS)]
        except _NO_ANSWER:
            return []
