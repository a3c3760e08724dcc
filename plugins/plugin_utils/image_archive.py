# SPDX-License-Identifier: GPL-3.0-or-later
"""List the images in an archive from `docker save`, without Docker.

The legacy layout and the OCI layout of Docker 25 and later both have a manifest.json, which
names each image's configuration and layers by their paths in the archive.
"""

from __future__ import annotations

import hashlib
import re
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from ..module_utils.architectures import uname_arch
from ..module_utils.archives import UnsafeEntryError, inside
from ..module_utils.errors import ProvisionError
from ..module_utils.limits import MAX_DOCUMENT_BYTES, MAX_IMAGE_MEMBERS, MAX_IMAGES, MAX_TEXT_BYTES, MAX_UNPACKED_BYTES
from ..module_utils.parsing import LimitError, parse_json
from .tar_stream import Member, TooManyMembersError, walk

_DOCUMENT_NAME = re.compile(r"[^/]+\.json|blobs/sha256/[^/]+|sha256:[^/]+")
_DIGEST_IN_NAME = re.compile(r"([0-9a-f]{64})(?:\.json)?$")
_SAVE_AGAIN = "Create it again with `docker save -o FILE IMAGE:TAG`, and check that it is copied whole."


@dataclass(frozen=True)
class Image:
    """One image in an archive."""

    tags: list[str]
    image_id: str  # "sha256:" and the digest of its configuration.
    arch: str  # As `uname -m` prints it.
    layers: list[str]  # The digests of its unpacked layers, as in RootFS.Layers of `docker image inspect`.
    size: int  # The bytes that its layers take in the archive.


def read_images(path: Path) -> list[Image]:
    """Return the images in a plain or compressed archive, having checked that every layer is there."""
    archive = _Archive(path)
    manifest = archive.document("manifest.json")
    if not isinstance(manifest, list) or not 0 < len(manifest) <= MAX_IMAGES:
        raise archive.broken(f"its manifest.json is not a list of images, from 1 to {MAX_IMAGES:,}")
    return [_image(archive, entry) for entry in manifest]


def _image(archive: _Archive, entry: Any) -> Image:
    try:
        config_name, layer_names = entry["Config"], _strings(entry["Layers"])
        tags = _strings(entry.get("RepoTags"))
        config = archive.document(config_name)
        arch, diff_ids = uname_arch(config["architecture"]), _strings(config["rootfs"].get("diff_ids"))
    except (KeyError, TypeError, AttributeError):
        raise archive.broken("an image's description is incomplete") from None
    digest = hashlib.sha256(archive.member(config_name).content).hexdigest()
    named_digest = _DIGEST_IN_NAME.search(config_name)
    if named_digest and named_digest[1] != digest:
        raise archive.broken(f"{config_name} does not match its checksum")
    if len(layer_names) != len(diff_ids):
        raise archive.broken(f"an image needs {len(diff_ids)} layers, but its manifest lists {len(layer_names)}")
    stored_layers = {archive.member(name) for name in layer_names}
    return Image(tags, f"sha256:{digest}", arch, diff_ids, sum(layer.size for layer in stored_layers))


def _strings(value: Any) -> list[str]:
    if value is None:  # How Go writes an empty list.
        return []
    if not isinstance(value, list) or not all(isinstance(item, str) for item in value):
        raise TypeError(value)
    return value


class _Archive:
    """The names and sizes of an archive's members, and the content of its JSON documents.

    The manifest tends to come last, so every document is kept until it is known which ones matter.
    """

    def __init__(self, path: Path) -> None:
        self._path = path
        self._members: dict[str, Member] = {}
        try:
            self._scan()
        except TooManyMembersError:
            raise self._not_saved_by_docker(f"it is over the limit of {MAX_IMAGE_MEMBERS:,} files") from None
        except UnsafeEntryError as error:
            raise self._not_saved_by_docker() if self._is_file_system else error from None
        if "manifest.json" not in self._members:
            raise self._not_saved_by_docker()

    def member(self, name: str) -> Member:
        member = self._members.get(inside(self._path, name))
        # A layer that occurs twice is stored once and linked to.
        if member and member.link_target:
            member = self._members.get(member.link_target)
        if member is None or member.link_target:
            raise self.broken(f"its manifest names {name}, which is missing")
        return member

    def document(self, name: str) -> Any:
        try:
            return parse_json(self.member(name).content, f"In {self._path}, {name}")
        except LimitError as error:
            raise ProvisionError(error.cause, _SAVE_AGAIN) from None
        except ValueError:
            raise self.broken(f"{name} is not JSON of at most {MAX_DOCUMENT_BYTES:,} bytes") from None

    def broken(self, detail: str) -> ProvisionError:
        return ProvisionError(f"{self._path} is not a whole image archive: {detail}.", _SAVE_AGAIN)

    def _scan(self) -> None:
        def wanted(name: str, size: int) -> int:
            return size if size <= MAX_DOCUMENT_BYTES and _DOCUMENT_NAME.fullmatch(name) else 0

        kept_bytes = 0
        for member in walk(self._path, max_bytes=MAX_UNPACKED_BYTES, wanted=wanted):
            # In the OCI layout, only the content tells a small layer from a document.
            is_json = member.content.lstrip().startswith((b"{", b"["))
            self._members[member.name] = member if is_json else replace(member, content=b"")
            kept_bytes += len(member.content) if is_json else 0
            if kept_bytes > MAX_TEXT_BYTES:
                raise self._not_saved_by_docker(f"its documents are over the limit of {MAX_TEXT_BYTES:,} bytes")

    @property
    def _is_file_system(self) -> bool:
        return any(name == ".dockerenv" or name.startswith(("etc/", "usr/", "bin/")) for name in self._members)

    def _not_saved_by_docker(self, excess: str | None = None) -> ProvisionError:
        if self._is_file_system:
            cause = "holds a container's files, as `docker export` writes them, and not an image"
        elif excess:
            cause = f"is not an archive from `docker save`: {excess}"
        elif "oci-layout" in self._members:
            cause = "is an OCI archive without the manifest.json that `docker save` adds"
        else:
            cause = "is not an archive from `docker save`: it has no manifest.json"
        return ProvisionError(f"{self._path} {cause}.", _SAVE_AGAIN)
