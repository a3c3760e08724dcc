# SPDX-License-Identifier: GPL-3.0-or-later
"""Where a host can download from: what each place holds, and the URL of each file."""

from __future__ import annotations

import hashlib
import re
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Mapping
from fnmatch import fnmatchcase
from typing import Any, TypedDict
from urllib.parse import quote, urlencode

from .archives import inside
from .errors import ProvisionError
from .parsing import LimitError, parse_json
from .web import Web, shown

_MODEL_ID = re.compile(r"\w[\w.-]*(/\w[\w.-]*)?")
_SHA256 = re.compile(r"[0-9a-f]{64}")
_MODELSCOPE_LISTS_AT_MOST = 3000
_CHECK_ENDPOINT = "Check the endpoint, and that no proxy answers in its place."
_FIXES = {
    0: "Check the host's network or proxy, and run again.",
    401: "Check the name. A private or gated model needs a token.",
    403: "Check that the token's account may read it.",
    404: "Check the name, the revision and the endpoint.",
}


class Entry(TypedDict):
    size: int
    sha256: str
    revision: str  # A commit where the hub names one, so that the file can be had again after the branch has moved.


class Origin(ABC):
    title: str
    web: Web
    identity: object  # What is asked for, apart from the way to it. It is stored, so it holds no secret.

    @abstractmethod
    def listing(self) -> dict[str, Entry]: ...

    @abstractmethod
    def url(self, path: str, revision: str) -> str: ...


def origin_of(source: Mapping[str, Any], token: str | None, proxy: str | None) -> Origin:
    kinds: dict[str, Callable[..., Origin]] = {"url": OneFile, "huggingface": HuggingFace, "modelscope": ModelScope}
    named = [kind for key, kind in kinds.items() if source.get(key)]
    if len(named) != 1:
        raise ProvisionError("A download needs exactly one of url, huggingface and modelscope.", "Give one.")
    return named[0](source, (token or "").strip(), proxy)


class OneFile(Origin):
    def __init__(self, source: Mapping[str, Any], token: str, proxy: str | None) -> None:
        self._url, self._sha256 = quote(source["url"], safe="%/:?&=@+,;~!$'()*[]"), (source.get("sha256") or "").lower()
        self.title, self.web, self.identity = shown(self._url), _web(_bearer(token), proxy), self._sha256
        if not _SHA256.fullmatch(self._sha256):
            raise ProvisionError(f"{self.title} has no usable sha256.", "Give the 64 digits that sha256sum prints.")

    def listing(self) -> dict[str, Entry]:
        with self.web.get(self._url) as reply:
            if reply.size is None:
                raise ProvisionError(f"{self.title} does not say how large it is.", "Put it among the files instead.")
            return {".": Entry(size=reply.size, sha256=self._sha256, revision="")}

    def url(self, path: str, revision: str) -> str:
        return self._url


class Hub(Origin):
    key: str
    default_endpoint: str
    default_revision: str

    def __init__(self, source: Mapping[str, Any], token: str, proxy: str | None) -> None:
        self.title = self._model = source[self.key]
        self._endpoint = (source.get("endpoint") or self.default_endpoint).rstrip("/")
        self._revision = source.get("revision") or self.default_revision
        self._include, self._exclude = source.get("include") or ["*"], source.get("exclude") or []
        self.web = _web(self._credentials(token), proxy)
        self.identity = [self.key, self._model, self._revision, self._include, self._exclude]
        if not _MODEL_ID.fullmatch(self._model):
            raise ProvisionError(f"{self._model} is no model's ID.", "Give it as OWNER/NAME.")

    def listing(self) -> dict[str, Entry]:
        try:
            entries = {inside(self._model, path): entry for path, entry in self._entries()}
            is_sound = all(_SHA256.fullmatch(entry["sha256"]) and entry["size"] >= 0 for entry in entries.values())
        except LimitError as error:
            raise ProvisionError(error.cause, _CHECK_ENDPOINT) from None
        except (ValueError, LookupError, TypeError, AttributeError):
            is_sound = False
        if not is_sound:
            seen = f"{shown(self._endpoint)} did not list {self._model} with sizes and checksums."
            raise ProvisionError(seen, _CHECK_ENDPOINT)
        if not entries:
            raise ProvisionError(f"{self._model} has no file to download.", "Check its name, and any patterns.")
        return entries

    @abstractmethod
    def _entries(self) -> Iterator[tuple[str, Entry]]: ...

    def _credentials(self, token: str) -> dict[str, str]:
        return _bearer(token)

    def _wants(self, path: str) -> bool:
        included, excluded = (
            any(fnmatchcase(path, each) for each in globs) for globs in (self._include, self._exclude)
        )
        is_hidden = any(part.startswith(".") for part in inside(self._model, path).split("/"))
        return included and not excluded and not is_hidden

    def _ask(self, path: str) -> Any:
        return parse_json(self.web.read(self._endpoint + path), f"The listing of {self._model}")


class HuggingFace(Hub):
    key, default_endpoint, default_revision = "huggingface", "https://huggingface.co", "main"

    def url(self, path: str, revision: str) -> str:
        return f"{self._endpoint}/{self._model}/resolve/{quote(revision, safe='')}/{quote(path)}"

    def _entries(self) -> Iterator[tuple[str, Entry]]:
        model = self._ask(f"/api/models/{self._model}/revision/{quote(self._revision, safe='')}?blobs=True")
        for file in model["siblings"]:
            if self._wants(path := file["rfilename"]):
                digest = file["lfs"]["sha256"] if file.get("lfs") else self._sha256_of_blob(file, model["sha"])
                yield path, Entry(size=file["size"], sha256=digest, revision=model["sha"])

    def _sha256_of_blob(self, file: Mapping[str, Any], revision: str) -> str:
        """For a small file the hub gives only git's own name."""
        git_name, digest = hashlib.sha1(b"blob %d\0" % file["size"], usedforsecurity=False), hashlib.sha256()
        with self.web.get(self.url(file["rfilename"], revision)) as reply:
            for block in reply.blocks:
                git_name.update(block)
                digest.update(block)
        if git_name.hexdigest() != file["blobId"]:
            raise ProvisionError(f"{file['rfilename']} of {self._model} arrived damaged.", "Run again.")
        return digest.hexdigest()


class ModelScope(Hub):
    key, default_endpoint, default_revision = "modelscope", "https://modelscope.cn", "master"

    def url(self, path: str, revision: str) -> str:
        query = urlencode({"Revision": revision, "FilePath": path})
        return f"{self._endpoint}/api/v1/models/{self._model}/repo?{query}"

    def _credentials(self, token: str) -> dict[str, str]:
        return {**_bearer(token), "Cookie": f"m_session_id={token}"} if token else {}

    def _entries(self) -> Iterator[tuple[str, Entry]]:
        query = urlencode({"Revision": self._revision, "Recursive": True})
        files = self._ask(f"/api/v1/models/{self._model}/repo/files?{query}")["Data"]["Files"]
        if len(files) >= _MODELSCOPE_LISTS_AT_MOST:
            raise ProvisionError(f"{self._model} has more files than ModelScope lists.", "Put it among the files.")
        for file in files:
            if file["Type"] != "tree" and self._wants(file["Path"]):
                yield file["Path"], Entry(size=file["Size"], sha256=file["Sha256"], revision=self._revision)


def _web(credentials: Mapping[str, str], proxy: str | None) -> Web:
    proxies = {"http": proxy, "https": proxy} if proxy else {}
    return Web(lambda status: _FIXES.get(status, "Run again later."), credentials, proxies)


def _bearer(token: str) -> dict[str, str]:
    return {"Authorization": f"Bearer {token}"} if token else {}
