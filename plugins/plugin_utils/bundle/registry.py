# SPDX-License-Identifier: GPL-3.0-or-later
"""Pulls an image by the OCI distribution protocol into an archive for `docker load`, with no Docker."""

from __future__ import annotations

import base64
import gzip
import hashlib
import io
import json
import re
import tarfile
import zlib
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from http import HTTPStatus
from pathlib import Path
from typing import IO, Any, TypeVar
from urllib.parse import urlencode

from ...module_utils.architectures import uname_arch
from ...module_utils.errors import ProvisionError
from ...module_utils.parsing import LimitError, parse_json
from ...module_utils.web import WebError, parsed, require_no_downgrade
from ..progress import Progress
from . import web

T = TypeVar("T")

_ACCEPT = ", ".join(
    [
        "application/vnd.oci.image.index.v1+json",
        "application/vnd.oci.image.manifest.v1+json",
        "application/vnd.docker.distribution.manifest.list.v2+json",
        "application/vnd.docker.distribution.manifest.v2+json",
    ]
)
_NAME = re.compile(
    r"(?:(?P<registry>localhost|[\w-]+[.:][\w.:-]+)/)?"
    r"(?P<repository>[a-z0-9][\w.-]*(?:/[a-z0-9][\w.-]*)*):(?P<tag>\w[\w.-]{0,127})",
    re.ASCII,
)
_DIGEST = re.compile(r"sha256:([0-9a-f]{64})")
_DOCKER_HUB, _DOCKER_HUB_URL = "docker.io", "https://registry-1.docker.io"
_BY_HAND = "Or make the archive with `docker pull --platform` and `docker save`, and put it among the files."


@dataclass(frozen=True)
class Reference:
    name: str
    registry: str
    repository: str
    tag: str

    @classmethod
    def parse(cls, name: str) -> Reference:
        if not (parts := _NAME.fullmatch(name)):
            raise ProvisionError(f"{name} is not an image's name with a tag.", "Give REGISTRY/REPOSITORY:TAG.")
        registry, repository = parts["registry"] or _DOCKER_HUB, parts["repository"]
        is_official = registry == _DOCKER_HUB and "/" not in repository
        return cls(name, registry, f"library/{repository}" if is_official else repository, parts["tag"])


def pull(name: str, arch: str, dest: Path, say: web.Say, mirrors: Mapping[str, str], logins: Mapping[str, str]) -> None:
    """The archive has the image under `name`, whichever mirror gave it. Layers wait beside it, for a rerun."""
    image = Reference.parse(name)
    repository = _Repository(image, mirrors.get(image.registry), logins.get(image.registry))
    try:
        manifest = repository.manifest_for(arch)
        config = repository.document("blobs", manifest["config"]["digest"])
        described = parse_json(config)
        if (built_for := uname_arch(described["architecture"])) != arch:
            raise ProvisionError(f"{name} exists only for {built_for}, not for {arch}.", "Name another image.")
        blobs = [_hex(layer["digest"]) for layer in manifest["layers"]]
        layers = list(zip(map(_hex, described["rootfs"]["diff_ids"]), blobs, strict=True))
    except (ValueError, LookupError, TypeError, AttributeError) as error:
        seen = f"{repository.url} does not describe {name} as a registry would."
        seen += f" Its answer {error.excess}" if isinstance(error, LimitError) else ""
        raise ProvisionError(seen, f"Check bundle_registry_mirrors and bundle_proxy. {_BY_HAND}") from None
    folder = dest.with_name(".layers")
    for number, blob in enumerate(blobs, 1):
        say(f"Fetching layer {number} of {len(blobs)} of {name}")
        repository.download(blob, folder / blob, say)
    draft = folder / "archive"
    with draft.open("wb") as archive:
        _write_archive(archive, name, config, [(diff_id, folder / blob) for diff_id, blob in layers], say)
    draft.replace(dest)


class _Repository:
    def __init__(self, image: Reference, mirror: str | None, login: str | None) -> None:
        usual = _DOCKER_HUB_URL if image.registry == _DOCKER_HUB else f"https://{image.registry}"
        base = parsed(mirror or usual)
        # A mirror's path, as in mirror.example/quay.io, is a part of the repository's name.
        self._path = f"{base.path.strip('/')}/{image.repository}".lstrip("/")
        self.url = f"{base.scheme}://{base.netloc}/v2/{self._path}"
        self._image = image
        self._login = {"Authorization": f"Basic {base64.b64encode(login.encode()).decode()}"} if login else {}
        self._web = replace(web.PUBLIC, headers={"Accept": _ACCEPT}, is_anonymous=not login)

    def manifest_for(self, arch: str) -> Any:
        manifest = parse_json(self.document("manifests", self._image.tag))
        if "manifests" not in manifest:
            return manifest
        platforms = [(each.get("platform", {}), each["digest"]) for each in manifest["manifests"]]
        offered = {uname_arch(on["architecture"]): digest for on, digest in platforms if on.get("os") == "linux"}
        if arch not in offered:
            seen = f"{self._image.name} exists only for {', '.join(offered) or 'other systems'}, not for {arch}."
            raise ProvisionError(seen, "Name another image.")
        return parse_json(self.document("manifests", offered[arch]))

    def document(self, kind: str, reference: str) -> bytes:
        checksum = None if reference == self._image.tag else _hex(reference)
        content = self._signed_in(lambda: web.read(f"{self.url}/{kind}/{reference}", self._web))
        if checksum and hashlib.sha256(content).hexdigest() != checksum:
            raise ProvisionError(f"What {self.url} gave does not match {reference}.", "Name another mirror.")
        return content

    def download(self, blob: str, dest: Path, say: web.Say) -> None:
        self._signed_in(lambda: web.download(f"{self.url}/blobs/sha256:{blob}", dest, say, blob, self._web))

    def _signed_in(self, request: Callable[[], T]) -> T:
        """Even a public image needs a token, and that may expire between two layers."""
        try:
            try:
                return request()
            except WebError as error:
                if error.status != HTTPStatus.UNAUTHORIZED:
                    raise
                self._web = replace(self._web, headers={**self._web.headers, **self._answer(error.challenge)})
            return request()
        except WebError as error:
            if not error.status:
                raise
            fix = f"Check the image's name and bundle_registry_logins. {_BY_HAND}"
            raise ProvisionError(error.cause, fix) from None

    def _answer(self, challenge: str) -> dict[str, str]:
        fields = dict(re.findall(r'\b(\w+)="([^"]*)"', challenge))
        if not challenge.lower().startswith("bearer"):
            return self._login
        require_no_downgrade(self.url, fields["realm"])
        query = {"service": fields.get("service", ""), "scope": f"repository:{self._path}:pull"}
        granted = parse_json(
            web.read(f"{fields['realm']}?{urlencode(query)}", replace(web.PUBLIC, headers=self._login))
        )
        return {"Authorization": f"Bearer {granted.get('token') or granted['access_token']}"}


def _write_archive(archive: IO[bytes], name: str, config: bytes, layers: list[tuple[str, Path]], say: web.Say) -> None:
    """Layers go in unpacked, as `docker save` has them, so that preflight can tell how much room loading takes."""
    progress = Progress(say, f"Unpacking {name}", sum(blob.stat().st_size for blob in dict(layers).values()))
    for diff_id, blob in dict(layers).items():
        if _add_layer(archive, f"{diff_id}/layer.tar", blob) != diff_id:
            seen = f"The layer {blob.name[:12]} of {name} is not the tar or gzip archive that the image describes."
            raise ProvisionError(seen, f"Name another image. {_BY_HAND}")
        progress.advance(blob.stat().st_size)
    progress.finish()
    config_name = f"{hashlib.sha256(config).hexdigest()}.json"
    manifest = [{"Config": config_name, "RepoTags": [name], "Layers": [f"{each}/layer.tar" for each, _ in layers]}]
    _add(archive, config_name, io.BytesIO(config))
    _add(archive, "manifest.json", io.BytesIO(json.dumps(manifest).encode()))
    archive.write(bytes(2 * tarfile.BLOCKSIZE))


def _add_layer(archive: IO[bytes], name: str, blob: Path) -> str | None:
    with blob.open("rb") as stream:
        try:
            return _add(archive, name, gzip.GzipFile(fileobj=stream) if stream.peek(2)[:2] == b"\x1f\x8b" else stream)
        except (gzip.BadGzipFile, zlib.error, EOFError):
            return None


def _add(archive: IO[bytes], name: str, content: io.BufferedIOBase) -> str:
    """Returns the member's SHA-256. Its header is written last, since only then is its size known."""
    member, digest, start = tarfile.TarInfo(name), hashlib.sha256(), archive.tell()
    archive.write(bytes(tarfile.BLOCKSIZE))
    while block := content.read(2**20):
        digest.update(block)
        member.size += archive.write(block)
    archive.write(bytes(-member.size % tarfile.BLOCKSIZE))
    archive.seek(start)
    archive.write(member.tobuf(tarfile.GNU_FORMAT))  # One block, even above 8 GiB.
    archive.seek(0, io.SEEK_END)
    return digest.hexdigest()


def _hex(digest: str) -> str:
    if not (found := _DIGEST.fullmatch(digest)):
        raise ValueError(digest)
    return found[1]
