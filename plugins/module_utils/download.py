# SPDX-License-Identifier: GPL-3.0-or-later
"""A host's own download: what it should bring, and the job that brings it."""

from __future__ import annotations

import hashlib
import json
import os
import sys
from collections.abc import Callable, Iterable, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

from . import download_job, ledger, standalone
from .changes import Changes
from .command import tail
from .delivery import Delivery, staging_of
from .detached import Job
from .errors import ProvisionError
from .files import read_text, write_text
from .model_check import foreign_files
from .origins import Entry, origin_of
from .parsing import parse_json
from .stamps import Stamps

FORMAT = 1
FOLDER = Path("/run/npuops/downloads")
_RECORD_SUFFIX = ".download.json"


class Download:
    """The origin is asked once what it holds. So a rerun needs no network, and follows no branch unasked."""

    def __init__(
        self,
        dest: Path,
        source: Mapping[str, Any],
        token: str | None,
        proxy: str | None,
        claim: Mapping[str, str] | None = None,
    ) -> None:
        self._claim = claim
        self._dest = dest
        self._origin = origin_of(source, token, proxy)
        self._order = {"dest": str(dest), "source": source, "token": token, "proxy": proxy}
        self._record = dest.with_name(f".{dest.name}{_RECORD_SUFFIX}")
        name = hashlib.sha256(os.fsencode(dest)).hexdigest()[:12]
        self._job, self._folder = Job(f"download-{name}", timeout=60), FOLDER / name

    def start(
        self, changes: Changes, known: Stamps, before_replacing: Callable[[Path], None] = lambda dest: None
    ) -> dict[str, Any] | None:
        """The `total` of bytes to bring, those `done` and what it `replaces`, or None when all is in place."""
        recorded = self._recorded()
        listing = recorded or self._origin.listing()
        self._refuse_foreign_files(listing)
        arriving = Delivery(self._dest, _sizes(listing), known)
        arriving.delete_unused(changes.do)
        held = arriving.held()
        outdated = {path: entry for path, entry in listing.items() if held.get(path) != entry["sha256"]}
        total = sum(_sizes(outdated).values())
        if outdated:
            arriving.require_room(outdated)
        if not recorded and changes.do(f"note what {self._origin.title} holds in {self._record}"):
            write_text(self._record, json.dumps({"format": FORMAT, "of": self._origin.identity, "files": listing}))
        if not outdated:
            if arriving.staging.exists() and changes.do(f"delete {arriving.staging}, which a cut run left"):
                self._job.stop()
                arriving.discard()
            return None
        if changes.do(f"download {self._dest} ({len(outdated)} of {len(listing)} files, {total:,} bytes)"):
            before_replacing(self._dest)
            ledger.claim_delivery(self._claim, self._dest, outdated)
            self._run({**self._order, "sizes": _sizes(listing), "outdated": outdated})
        return {"total": total, "done": min(arriving.staged_bytes(), total), "replaces": arriving.replaces(outdated)}

    def watch(self, seconds: float, known: Stamps) -> int | None:
        """The bytes that have arrived, or None once all is in place."""
        if not self._job.wait(seconds):
            return Delivery(self._dest, _sizes(self._recorded()), known).staged_bytes()
        result = self._job.result()
        if result.status == download_job.MISMATCH:
            self._record.unlink(missing_ok=True)
        if not result.ok:
            seen = f"The download of {self._origin.title} failed: {tail(result.output, 5) or 'its job was ended.'}"
            raise ProvisionError(seen, "What arrived intact is kept.")
        return None

    def _recorded(self) -> dict[str, Entry]:
        with suppress(ValueError, LookupError, TypeError, AttributeError):
            record = parse_json(read_text(self._record) or "")
            if record["format"] == FORMAT and record["of"] == self._origin.identity:
                return {
                    path: Entry(size=each["size"], sha256=each["sha256"], revision=each["revision"])
                    for path, each in record["files"].items()
                }
        return {}

    def _refuse_foreign_files(self, listing: Mapping[str, Entry]) -> None:
        """A download deletes nothing, and an engine loads whichever weights, templates and settings it finds."""
        present = [str(path.relative_to(self._dest)) for path in self._dest.rglob("*") if path.is_file()]
        if foreign := foreign_files(present, listing):
            raise ProvisionError(
                f"{self._dest} has files that an engine would load, and {self._origin.title} lacks: "
                f"{', '.join(foreign[:10])}.",
                "Move them out of that folder, or give this model another name.",
            )

    def _run(self, order: Mapping[str, Any]) -> None:
        """A job that an earlier run left at the same work goes on undisturbed."""
        text, key_file = json.dumps(order, sort_keys=True), self._folder / "key"
        key = hashlib.sha256(text.encode()).hexdigest()
        if self._job.is_running and read_text(key_file) == key:
            return
        self._job.stop()
        write_text(key_file, key, 0o600)
        write_text(self._folder / "order", text, 0o600)
        standalone.install(download_job, self._folder)
        command = [sys.executable, "-I", "-X", "utf8", str(self._folder), str(self._folder / "order")]
        self._job.start(command, ["KillMode=control-group"])


def finished(paths: Iterable[Path]) -> dict[str, object]:
    """What was asked for, by destination, going by the records among `paths`. A record precedes its download."""
    orders = {}
    for path in (each for each in paths if each.match(f".?*{_RECORD_SUFFIX}")):
        dest = path.with_name(path.name[1:].removesuffix(_RECORD_SUFFIX))
        with suppress(OSError, ValueError, LookupError, TypeError, AttributeError):
            record = parse_json(read_text(path) or "")
            is_whole = all((dest / name).stat().st_size == each["size"] for name, each in record["files"].items())
            if record["format"] == FORMAT and is_whole and not staging_of(dest.resolve()).exists():
                orders[str(dest)] = record["of"]
    return orders


def _sizes(listing: Mapping[str, Entry]) -> dict[str, int]:
    return {path: entry["size"] for path, entry in listing.items()}
