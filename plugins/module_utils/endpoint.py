# SPDX-License-Identifier: GPL-3.0-or-later
"""Proves an OpenAI-compatible endpoint with a real completion."""

from __future__ import annotations

import http.client
import json
import re
from collections.abc import Callable
from typing import Any

from .errors import ProvisionError
from .limits import MAX_REPLY_BYTES
from .parsing import parse_json
from .polling import attempts

PROMPT = "What is the capital of France? Answer in one word."
GARBLED_FIX = "Check its model's files and data type. Across hosts, check that it has /etc/hccn.conf and hccn_tool."
_REPEATED = re.compile(r"(.{1,40}?)\1{5,}")


class EndpointError(ProvisionError):
    """A failure that the service's log may explain."""


def local_address(listen: str) -> str:
    """Where a host reaches a service of its own."""
    return {"0.0.0.0": "127.0.0.1", "::": "::1"}.get(listen, listen)


def is_garbled(reply: str) -> bool:
    """Whether one short piece, over and over, is most of it. A rule of dashes in a sentence is not."""
    text = "".join(reply.split())
    return sum(len(run[0]) for run in _REPEATED.finditer(text)) > len(text) / 2


class Endpoint:
    def __init__(self, address: str, port: int, api_key: str = "") -> None:
        self._address = address
        self._port = port
        self._api_key = api_key

    def wait_until_healthy(self, timeout: float, death: Callable[[], str | None]) -> None:
        """`death` says how the service died, if it has."""
        for _ in attempts(timeout):
            if self.is_healthy():
                return
            if cause := death():
                raise EndpointError(cause, "Put right what its log says, and run again.")
        raise EndpointError(
            f"It is still not healthy after {timeout:.0f} s.",
            "If its log shows progress, raise start_timeout and run again.",
        )

    def complete(self, model: str, timeout: float) -> str:
        request = {"model": model, "max_tokens": 32, "temperature": 0}
        chat = {
            "messages": [{"role": "user", "content": PROMPT}],
            "chat_template_kwargs": {"enable_thinking": False},
        }
        try:
            status, body = self._request("/v1/chat/completions", timeout, {**request, **chat})
            if status == http.client.BAD_REQUEST and "chat template" in body:  # A base model cannot chat.
                status, body = self._request("/v1/completions", timeout, {**request, "prompt": PROMPT})
        except (OSError, http.client.HTTPException) as error:
            raise EndpointError(
                f"It is healthy, but gave no completion within {timeout:.0f} s ({error}).",
                "Look for a stuck or dead worker in its log, and restart it.",
            ) from None
        text = _generated_text(body) if status == http.client.OK else ""
        if not text:
            raise EndpointError(
                f"It answered a completion request with no text: HTTP {status} {body[:500]}",
                "Check the model's files and the service's options against its log.",
            )
        return text

    def require_key_to_be_enforced(self, guarded_path: str) -> None:
        if not self._api_key:
            return
        try:
            status, _ = Endpoint(self._address, self._port)._request(guarded_path, timeout=30)
        except (OSError, http.client.HTTPException) as error:
            raise EndpointError(f"It stopped answering ({error}).", "Look for a dead worker in its log.") from None
        if status != http.client.UNAUTHORIZED:
            raise EndpointError(
                f"It has an API key, yet answered {guarded_path} without one (HTTP {status}).",
                "Check that no other server has this port, and that no option switches the key off.",
            )

    def is_healthy(self) -> bool:
        try:
            return self._request("/health", timeout=5)[0] == http.client.OK
        except (OSError, http.client.HTTPException):
            return False

    def _request(self, path: str, timeout: float, body: dict[str, Any] | None = None) -> tuple[int, str]:
        # http.client knows no proxies, so the key cannot leave the host through http_proxy.
        connection = http.client.HTTPConnection(self._address, self._port, timeout=timeout)
        headers = {"Content-Type": "application/json"}
        if self._api_key:
            headers["Authorization"] = f"Bearer {self._api_key}"
        try:
            connection.request("POST" if body else "GET", path, json.dumps(body) if body else None, headers)
            response = connection.getresponse()
            return response.status, response.read(MAX_REPLY_BYTES).decode("utf-8", "replace")
        finally:
            connection.close()


def _generated_text(body: str) -> str:
    try:
        choice = parse_json(body)["choices"][0]
        message = choice.get("message") or {}
        # A reasoning model may spend all of its tokens on thought.
        texts = [choice.get("text"), *(message.get(key) for key in ("content", "reasoning", "reasoning_content"))]
    except (ValueError, LookupError, TypeError, AttributeError):
        return ""
    return next((text.strip() for text in texts if isinstance(text, str) and text.strip()), "")
