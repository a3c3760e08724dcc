# SPDX-License-Identifier: GPL-3.0-or-later
"""The finished builds of llama.cpp on a host. Each has a folder of its own, so a new one never disturbs the old."""

from __future__ import annotations

import json
import re
import shutil
import tarfile
from collections.abc import Iterable
from pathlib import Path

from . import systemd
from .archives import DAMAGE, plain_files
from .cann import ENVIRONMENT_FILE
from .command import Result, run, tail
from .errors import ProvisionError
from .files import make_folder, read_pairs, read_text, replacing, write_text
from .parsing import parse_json
from .records import LlamaBuild
from .way_back.record import mentions

BUILDS = Path("/opt/npuops/llama.cpp")
CURRENT = BUILDS / "current"
RECORD = "build.json"
FORMAT = 1
_NOBODY = 65534
# llama-completion is newer than the others.
PROGRAMS = ("llama-server", "llama-bench", "llama-quantize", "llama-cli", "llama-completion")


def program(key: str, name: str = "llama-server") -> Path:
    return BUILDS / key / "bin" / name


def read_build(key: str) -> LlamaBuild | None:
    """None unless every program that its record names is there, whole."""
    try:
        build: LlamaBuild = parse_json(read_text(BUILDS / key / RECORD) or "")
        sizes = {name: program(key, name).stat().st_size for name in build["programs"]}
        return build if build["format"] == FORMAT and sizes == build["programs"] else None
    except (OSError, ValueError, LookupError, TypeError):
        return None


def installed() -> dict[str, LlamaBuild]:
    keys = (path.name for path in BUILDS.glob("[0-9a-f]*") if not path.is_symlink())
    return {key: build for key in keys if (build := read_build(key))}


def current() -> str | None:
    return CURRENT.readlink().name if CURRENT.is_symlink() else None


def flags_in(help_text: str) -> dict[str, str]:
    """The flags that lead a line of `--help`, each with its value's placeholder. Descriptions name others too."""
    leads = re.findall(r"^ {0,4}(-[\w-]+(?:, +-[\w-]+)*)(?: (\S+))?", help_text, re.MULTILINE)
    return {flag: placeholder for lead, placeholder in leads for flag in re.split(r", +", lead) if flag.strip("-")}


def install(
    key: str, programs: Iterable[Path], title: str, recipe: str, *, uses_cann: bool, device: str | None = None
) -> None:
    """The record is written last, and only when the server runs here and has the device."""
    (BUILDS / key / RECORD).unlink(missing_ok=True)
    sizes = {}
    for source in programs:
        with source.open("rb") as built, replacing(program(key, source.name), 0o755) as copy:
            shutil.copyfileobj(built, copy)
        sizes[source.name] = source.stat().st_size
    answer = _ask(key, "--help", uses_cann=uses_cann)
    if not answer.ok:
        raise ProvisionError(
            f"The new llama-server does not run on this host:\n{tail(answer.output)}\n",
            "Install the library that it names, or set llama_cpp_share_builds: false if another host built it.",
        )
    if device:
        _require_device(key, device)
    record = {"format": FORMAT, "title": title, "recipe": recipe, "programs": sizes, "flags": flags_in(answer.output)}
    write_text(BUILDS / key / RECORD, json.dumps(record, indent=2) + "\n")


def _ask(key: str, flag: str, *, uses_cann: bool) -> Result:
    # A CANN build opens every card that it can even for --help, so it is asked as a user who can open none.
    environment, user = (read_pairs(ENVIRONMENT_FILE), _NOBODY) if uses_cann else (None, None)
    return run([str(program(key)), flag], environment=environment, user=user)


def _require_device(key: str, device: str) -> None:
    listing = _ask(key, "--list-devices", uses_cann=True).output
    if not re.search(rf"^\s*{device}\d*:", listing.partition("Available devices:")[2], re.MULTILINE):
        shutil.rmtree(BUILDS / key)
        raise ProvisionError(
            f"The new llama-server has no {device} device, and would only use the CPU:\n{tail(listing)}\n",
            "Pin a commit of the fork that has this back end. The build was discarded, and services were not touched.",
        )


def pack(key: str, archive: Path) -> None:
    with replacing(archive, 0o644) as stream, tarfile.open(fileobj=stream, mode="w:gz", compresslevel=1) as tar:
        for path in sorted(program(key).parent.iterdir()):
            tar.add(path, path.name)


def unpack(archive: Path, folder: Path) -> list[Path]:
    """The programs in another host's archive."""
    make_folder(folder)
    try:
        for entry in plain_files(archive):
            if entry.name in PROGRAMS:
                (folder / entry.name).write_bytes(entry.read())
    except (*DAMAGE, OSError) as error:
        fix = "Delete it from llama.cpp-builds among the files, and run again."
        raise ProvisionError(f"The shared build {archive.name} is damaged ({error}).", fix) from None
    return sorted(folder.iterdir())


def make_current(key: str) -> None:
    """Also deletes the builds that are neither this one, the one before, nor in use or a service's way back."""
    units = "".join(read_text(path) or "" for path in systemd.UNIT_FOLDER.glob("*.service"))
    keep = {key, current()}
    draft = BUILDS / ".current"
    draft.unlink(missing_ok=True)
    draft.symlink_to(key)
    draft.replace(CURRENT)
    for path in BUILDS.glob("[0-9a-f]*"):
        is_needed = path.name in keep or str(path) in units or mentions(path)
        if path.is_dir() and not path.is_symlink() and not is_needed:
            shutil.rmtree(path)
