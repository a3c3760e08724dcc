# SPDX-License-Identifier: GPL-3.0-or-later
"""HTTP requests that go on after a cut, whose credentials go only where they belong, and whose errors show none."""

from __future__ import annotations

import ipaddress
import re
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from http import HTTPStatus
from http.client import HTTPException, HTTPResponse
from typing import Any
from urllib.error import HTTPError, URLError
from urllib.parse import SplitResult, urlsplit
from urllib.request import HTTPRedirectHandler, ProxyHandler, Request, build_opener

from .errors import ProvisionError
from .limits import MAX_TEXT_BYTES
from .parsing import LimitError, joined

_TIMEOUT = 60
_BLOCK = 2**20
_CREDENTIALS = ("Authorization", "Cookie", "Proxy-authorization")  # As urllib spells them.


class WebError(ProvisionError):
    """`status` is 0 when no answer came, or it was cut."""

    def __init__(self, cause: str, fix: str, status: int = 0, challenge: str = "") -> None:
        super().__init__(cause, fix)
        self.status, self.challenge = status, challenge
        self.may_pass = status in (0, 408, 429) or status >= 500


@dataclass(frozen=True)
class Web:
    fix_for: Callable[[int], str]  # By a WebError's status.
    headers: Mapping[str, str] = field(default_factory=dict, repr=False)
    proxies: Mapping[str, str] | None = field(default=None, repr=False)  # None for the environment's.
    is_anonymous: bool = False  # Its token is one that anyone gets, and so needs no TLS.

    def read(self, url: str, most: int = MAX_TEXT_BYTES) -> bytes:
        with self._open(url, {}) as response:
            if (response.length or 0) > most:
                raise LimitError(shown(url), most, "bytes")
            return joined(self._blocks(url, response), shown(url), most)

    @contextmanager
    def get(self, url: str, offset: int = 0, validator: str | None = None) -> Iterator[Reply]:
        """The reply starts at 0, not at `offset`, if the server has no ranges or the file has another `validator`."""
        response, start = (self._rest(url, offset, validator) if offset else None) or (self._open(url, {}), 0)
        with response:
            etag = response.headers.get("ETag", "W/")
            validator = response.headers.get("Last-Modified", "") if etag.startswith("W/") else etag
            size = None if response.length is None else start + response.length
            yield Reply(start, size, validator, self._blocks(url, response))

    def unreachable(self, url: str, reason: object) -> WebError:
        return WebError(f"{shown(url)} cannot be fetched: {str(reason).rstrip('.')}.", self.fix_for(0))

    def _rest(self, url: str, offset: int, validator: str | None) -> tuple[HTTPResponse, int] | None:
        try:
            response = self._open(url, {"Range": f"bytes={offset}-", **({"If-Range": validator} if validator else {})})
        except WebError as error:
            if error.status != HTTPStatus.REQUESTED_RANGE_NOT_SATISFIABLE:
                raise
            return None
        if response.status != HTTPStatus.PARTIAL_CONTENT:
            return response, 0
        with suppress(ValueError):
            first, last, total = map(int, re.findall(r"\d+", response.headers.get("Content-Range", "")))
            if (first, last + 1) == (offset, total):
                return response, offset
        response.close()
        return None

    def _blocks(self, url: str, response: HTTPResponse) -> Iterator[bytes]:
        with self._explained(url):
            while block := response.read1(_BLOCK):
                yield block
        if response.length:
            raise self.unreachable(url, f"it ended early, with {response.length} bytes to go")

    def _open(self, url: str, ranged: Mapping[str, str]) -> HTTPResponse:
        parts, proxies = parsed(url), self.proxies
        if parts.scheme == "http" and not self.is_anonymous and any(name in self.headers for name in _CREDENTIALS):
            if not _is_loopback(parts.hostname or ""):
                raise ProvisionError(f"A token or login would go to {shown(url)} unencrypted.", "Use https, or none.")
            proxies = {}  # A proxy would take it beyond loopback.
        with self._explained(url):
            opener = build_opener(ProxyHandler(None if proxies is None else dict(proxies)), _Redirects)
            request = Request(url, headers={"User-Agent": "npuops.provision", **self.headers, **ranged})
            response: HTTPResponse = opener.open(request, timeout=_TIMEOUT)
        return response

    @contextmanager
    def _explained(self, url: str) -> Iterator[None]:
        """Only the system's own words are repeated. Those of other errors can quote the URL or a header."""
        try:
            yield
        except HTTPError as error:
            error.close()
            status, challenge = error.code, error.headers.get("WWW-Authenticate", "")
            raise WebError(f"{shown(url)} answers {status}.", self.fix_for(status), status, challenge) from None
        except (OSError, HTTPException, ValueError) as error:
            cause = error.reason if isinstance(error, URLError) else error
            raise self.unreachable(url, cause if isinstance(cause, OSError) else type(error).__name__) from None


@dataclass(frozen=True)
class Reply:
    start: int
    size: int | None  # Of the whole file, if the server says.
    validator: str  # Its ETag or date.
    blocks: Iterator[bytes]


class _Redirects(HTTPRedirectHandler):
    """Hubs and registries send large files on to a CDN, which must not see the token."""

    def redirect_request(self, req: Request, *rest: Any, **named: Any) -> Request | None:
        if onward := super().redirect_request(req, *rest, **named):
            require_no_downgrade(req.full_url, onward.full_url)
            if urlsplit(onward.full_url)[:2] != urlsplit(req.full_url)[:2]:
                for name in _CREDENTIALS:
                    onward.remove_header(name)
        return onward


def persist(attempt: Callable[[], None], reached: Callable[[], int], pauses: Sequence[float]) -> None:
    """Tries for as long as it gets further. Each try in a row that does not costs one of the `pauses`, in seconds."""
    furthest, left = reached(), iter(pauses)
    while True:
        try:
            return attempt()
        except WebError as error:
            if not error.may_pass:
                raise
            if reached() > furthest:
                furthest, left = reached(), iter(pauses)
            elif (pause := next(left, None)) is None:
                raise
            else:
                time.sleep(pause)


def require_no_downgrade(url: str, onward: str) -> None:
    if urlsplit(onward).scheme not in ("https", urlsplit(url).scheme):
        raise ProvisionError(f"{shown(url)} refers to an address without TLS.", "Name another mirror.")


def parsed(url: str) -> SplitResult:
    with suppress(ValueError):
        parts = urlsplit(url)
        if parts.scheme in ("http", "https") and parts.hostname and parts.port != 0 and "@" not in parts.netloc:
            return parts
    raise ProvisionError("A URL or endpoint cannot be used.", "Give one with https or http, and no user's name.")


def shown(url: str) -> str:
    """Without the query, which may hold a signature."""
    parts = parsed(url)
    return f"{parts.scheme}://{parts.netloc}{parts.path}"


def _is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"
