# SPDX-License-Identifier: GPL-3.0-or-later
"""The list of a bundle's files, with what shows each of them to be whole."""

from __future__ import annotations

import json
import re
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

from ...module_utils.archives import inside
from ...module_utils.errors import ProvisionError
from ...module_utils.parsing import parse_json, read_bytes
from ..file_store import PackageError

NAME = "npuops-manifest.json"
FORMAT = 1
RESTORE = "Copy it again from the connected machine, or run bundle.yml there."

_START_AGAIN = "Copy it again from the connected machine, or delete it there and run bundle.yml."
_SHA256 = re.compile(r"[0-9a-f]{64}")
_MODEL_VERSION = re.compile(r"(?:modelscope|huggingface) (\S+)")


@dataclass(frozen=True)
class Entry:
    size: int
    sha256: str
    origin: str | None = None  # The title of the need for which it was fetched. None for a file put there by hand.
    version: str | None = None  # Of a download whose name does not tell it.
    images: list[dict[str, Any]] = field(default_factory=list)
    fetched_sha256: str | None = None  # Of a download that has since been edited, with consent.

    @property
    def hub_id(self) -> str | None:
        """A model's version is its hub, its ID, and then the options of its download."""
        match = _MODEL_VERSION.match(self.version or "")
        return match[1] if match else None

    def contradiction(self, path: Path, sha256: Callable[[Path], str]) -> PackageError | None:
        try:
            if not path.is_file():
                return PackageError("bundle-missing", f"{path} is in the manifest, and is missing.", RESTORE)
            if (size := path.stat().st_size) != self.size:
                seen = f"{path} has {size} bytes, and the manifest says {self.size}."
            elif sha256(path) != self.sha256:
                seen = f"{path} has another SHA-256 than the manifest says."
            else:
                return None
        except OSError as error:
            return PackageError("bundle-unreadable", f"{path} cannot be read: {error.strerror}.", RESTORE)
        return PackageError(
            "bundle-damaged", seen, f"{RESTORE} If the change is meant, name it in bundle_accept_changes."
        )


@dataclass
class Manifest:
    folder: Path
    entries: dict[str, Entry] = field(default_factory=dict)  # By path within the folder.

    @classmethod
    def read(cls, folder: Path) -> Manifest:
        """Empty where the folder has none."""
        path = folder / NAME
        try:
            document = parse_json(read_bytes(path), path)
            if type(number := document["format"]) is not int or number != FORMAT:
                seen = f"{path} has format {number!r}, and this collection reads format {FORMAT}."
                raise ProvisionError(seen, "Use the collection that made the bundle. It is in controller/.")
            return cls(folder, {inside(path, name): _entry(entry) for name, entry in document["files"].items()})
        except (FileNotFoundError, NotADirectoryError, IsADirectoryError):
            return cls(folder)
        except ProvisionError as error:
            raise PackageError("manifest-invalid", error.cause, error.fix) from None
        except OSError as error:
            raise PackageError("manifest-invalid", f"{path} cannot be read: {error.strerror}.", _START_AGAIN) from None
        except (ValueError, LookupError, TypeError, AttributeError):
            raise PackageError("manifest-invalid", f"{path} is cut short or damaged.", _START_AGAIN) from None

    @property
    def path(self) -> Path:
        return self.folder / NAME

    @property
    def text(self) -> str:
        files = {
            name: {key: value for key, value in asdict(entry).items() if value or key == "size"}
            for name, entry in sorted(self.entries.items())
        }
        return json.dumps({"format": FORMAT, "files": files}, indent=2, ensure_ascii=False) + "\n"

    def leads_outside(self, name: str) -> bool:
        """Through a symbolic link, whose target would not travel with the folder."""
        try:
            return not (self.folder / name).resolve().is_relative_to(self.folder.resolve())
        except RuntimeError:  # A loop of links.
            return True


def folders_with_manifest(folders: Iterable[Path]) -> Iterator[Path]:
    """A bundle is a folder of files, or has been copied into one."""
    for folder in folders:
        yield from (path.parent for pattern in (NAME, f"*/{NAME}") for path in sorted(folder.glob(pattern)))


def downloads_in(folders: Iterable[Path]) -> dict[Path, Entry]:
    """The files that bundle.yml has fetched. A manifest that cannot be read is reported where it is judged."""
    found: dict[Path, Entry] = {}
    for folder in folders_with_manifest(folders):
        with suppress(PackageError):
            found |= {folder / name: entry for name, entry in Manifest.read(folder).entries.items() if entry.origin}
    return found


def is_listable(name: str) -> bool:
    try:
        return inside(NAME, name) == name
    except ProvisionError:
        return False


def _entry(fields: dict[str, Any]) -> Entry:
    entry = Entry(**{key: value for key, value in fields.items() if key in Entry.__annotations__})
    if type(entry.size) is not int or not _SHA256.fullmatch(entry.sha256) or not isinstance(entry.version, str | None):
        raise ValueError(fields)
    return entry
