# SPDX-License-Identifier: GPL-3.0-or-later
"""Asks a server how it is and, on request, for a completion while the chips are watched."""

from __future__ import annotations

import http.client
import threading
from collections.abc import Callable, Collection
from contextlib import suppress

from ..endpoint import Endpoint, EndpointError
from ..examination import Probe
from ..parsing import parse_json
from ..redaction import quote

_SAMPLES = 6
_PAUSE_SECONDS = 0.3
_LOAD = {"prompt": "Count from one to a hundred: one, two,", "max_tokens": 64, "temperature": 0, "ignore_eos": True}
_NO_ANSWER = (OSError, http.client.HTTPException)


class Patient(Endpoint):
    def health(self, timeout: float) -> int:
        """The HTTP status, or 0 for none."""
        try:
            return self._request("/health", timeout)[0]
        except _NO_ANSWER:
            return 0

    def probe(self, timeout: float, aicore: Callable[[], int | None] | None, secrets: Collection[str]) -> Probe:
        """`aicore` gives the highest use among the service's chips."""
        probe: Probe = {"outcome": "failed", "text": "", "aicore_before": None, "aicore_peak": None}
        try:
            status, body = self._request("/v1/models", timeout)
            if status == http.client.UNAUTHORIZED:
                return {**probe, "outcome": "unauthorized"}
            model = parse_json(body)["data"][0]["id"]
        except (*_NO_ANSWER, ValueError, LookupError, TypeError):
            return {**probe, "text": "It did not list its models at /v1/models."}
        probe["aicore_before"] = aicore() if aicore else None
        try:
            reply = self.complete(model, timeout)
        except EndpointError as error:
            # Some servers guard completions, and not the list of models.
            outcome = "unauthorized" if "HTTP 401" in error.cause else "failed"
            return {**probe, "outcome": outcome, "text": quote(error.cause, secrets)}
        peak = self._peak_under_load(model, timeout, aicore, probe["aicore_before"] or 0) if aicore else None
        return {**probe, "outcome": "answered", "text": quote(reply, secrets), "aicore_peak": peak}

    def _peak_under_load(self, model: str, timeout: float, aicore: Callable[[], int | None], before: int) -> int | None:
        """One reply is over before npu-smi has started, so requests follow each other until the samples are taken."""
        over = threading.Event()

        def load() -> None:
            with suppress(*_NO_ANSWER):
                while self._request("/v1/completions", timeout, {"model": model, **_LOAD})[0] == http.client.OK:
                    if over.is_set():
                        return
            over.set()

        sender = threading.Thread(target=load)
        sender.start()
        samples: list[int | None] = []
        while len(samples) < _SAMPLES and not over.wait(_PAUSE_SECONDS):
            samples.append(aicore())
            if samples[-1] is None or (samples[-1] or 0) > before:
                break
        peak = max((each for each in samples if each is not None), default=None)
        was_loaded = not over.is_set()  # An idle chip proves nothing if the requests had stopped.
        over.set()
        sender.join()
        return peak if peak or was_loaded else None
