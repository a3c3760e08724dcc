# SPDX-License-Identifier: GPL-3.0-or-later
"""Downloads into a bundle, and the drafts from which a later run goes on."""

from __future__ import annotations

import re
import shutil
from collections.abc import Callable
from http import HTTPStatus
from pathlib import Path

from ...module_utils.errors import ProvisionError
from ...module_utils.files import read_text
from ...module_utils.limits import MAX_DOCUMENT_BYTES
from ...module_utils.parsing import as_text
from ...module_utils.stamps import sha256
from ...module_utils.web import Web, WebError, persist, shown
from ..findings import size_text
from ..progress import Progress

Say = Callable[[str], None]

_PAUSES = (1, 3)  # Seconds between attempts that get no further.
_CHECK_NETWORK = "Check the network and bundle_proxy, or name a mirror. A rerun goes on from what has arrived."
_CHECK_ADDRESS = "Check the version and the address, or name a mirror that has it."

PUBLIC = Web(lambda status: _CHECK_ADDRESS if status else _CHECK_NETWORK)


def read(url: str, web: Web = PUBLIC) -> bytes:
    """A small document."""
    return web.read(url, MAX_DOCUMENT_BYTES)


def published_sha256(url: str, say: Say) -> str | None:
    """From a file as sha256sum writes it. Mirrors often leave these out."""
    try:
        found = re.match(r"\s*([0-9a-fA-F]{64})\b", as_text(read(url)))
    except WebError as error:
        if error.status != HTTPStatus.NOT_FOUND:
            raise
        say(f"There is no {shown(url)}, so the vendor's checksum is not compared.")
        return None
    if not found:
        raise ProvisionError(f"{shown(url)} is not a checksum, but perhaps a login page.", _CHECK_NETWORK)
    return found[1].lower()


def download(url: str, dest: Path, say: Say, checksum: str | None = None, web: Web = PUBLIC) -> None:
    """`dest` appears only when it is whole, and has the SHA-256 `checksum` if one is given."""
    draft = _Draft(url, dest, web, say)
    if not dest.exists():
        draft.complete()
        draft.path.replace(dest)
    if checksum and sha256(dest) != checksum:
        dest.unlink()
        seen = f"What {shown(url)} gave does not match its published SHA-256, and was deleted."
        raise ProvisionError(seen, "Run again, or name another mirror.")


class _Draft:
    def __init__(self, url: str, dest: Path, web: Web, say: Say) -> None:
        self._url, self._name, self._web, self._say = url, dest.name, web, say
        self.path = dest.with_name(f".{dest.name}.partial")
        # The server's ETag or date, so that a file which has changed meanwhile is not joined to the old one's start.
        self._validator = dest.with_name(f".{dest.name}.validator")

    @property
    def _size(self) -> int:
        return self.path.stat().st_size if self.path.exists() else 0

    def complete(self) -> None:
        self.path.parent.mkdir(parents=True, exist_ok=True)
        persist(self._attempt, lambda: self._size, _PAUSES)

    def _attempt(self) -> None:
        with (
            self._web.get(self._url, self._size, read_text(self._validator)) as reply,
            self.path.open("ab" if reply.start else "wb") as stream,
        ):
            self._validator.write_text(reply.validator)
            left = reply.size - reply.start if reply.size else 0
            self._require_room(left)
            if reply.start:
                self._say(f"Going on with {self._name} after {size_text(reply.start)}")
            progress = Progress(self._say, f"Fetching {self._name}", left)
            for block in reply.blocks:
                stream.write(block)
                progress.advance(len(block))
            progress.finish()

    def _require_room(self, size: int) -> None:
        if size > (free := shutil.disk_usage(self.path.parent).free):
            seen = f"{self._name} needs {size_text(size)} more, and the bundle's disk has {size_text(free)} free."
            raise ProvisionError(seen, "Make room, or name a folder on another disk in provision_files.")
