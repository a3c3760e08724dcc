# SPDX-License-Identifier: GPL-3.0-or-later
"""What a bundle carries for a controller with no network: ansible-core, this collection and their installer."""

from __future__ import annotations

import platform
import re
import shlex
import sys
from collections.abc import Mapping, Sequence
from functools import cached_property
from importlib.metadata import metadata
from importlib.metadata import version as installed_version
from pathlib import Path

from ansible.release import __version__ as ansible_version
from packaging.requirements import Requirement
from packaging.specifiers import SpecifierSet

from ...module_utils.architectures import uname_arch
from ...module_utils.errors import ProvisionError
from ...module_utils.files import replacing
from ..file_store import visible_files
from ..wheels import Target
from .collection import Collection
from .wheel_folder import WheelFolder

KIT_FOLDER = "controller"
_GLIBC = "2.28"  # The newest that the wheels may need.


class ControllerKit:
    """For Linux, with the ansible-core that runs now. The architecture and the Python default to this machine's."""

    def __init__(
        self,
        bundle: Path,
        arch: str | None = None,
        pythons: Sequence[str] = (),
        environment: Mapping[str, str] | None = None,
    ) -> None:
        self._folder = bundle / KIT_FOLDER
        self._arch = uname_arch(arch or platform.machine())
        self._pythons = sorted(set(map(_checked_python, pythons or ["{}.{}".format(*sys.version_info)])))
        self._ansible = f"ansible-core=={ansible_version}"
        self._collection = Collection(Path(__file__).resolve().parents[3])
        targets = [Target(python, self._arch, _GLIBC, {}) for python in self._pythons]
        requirements = [
            Requirement(self._ansible),
            # It retires ciphers that ansible-core imports, so none is taken that is newer than the one at work here.
            Requirement(f"cryptography<={installed_version('cryptography')}"),
            # With a pip of its own, the kit works where Python has no ensurepip, as on Debian and Ubuntu.
            Requirement("pip"),
        ]
        self._wheels = WheelFolder(self._folder / "wheels", requirements, targets, environment or {})

    def pending(self) -> list[str]:
        """What `write` would do. Needs no network."""
        return [
            *(f"download {self._ansible} for {target}" for target in self._wheels.unserved()),
            *(f"write {path}" for path in self._outdated()),
            *(f"remove {path}" for path in self._stale()),
        ]

    def write(self) -> list[str]:
        try:
            changes = self.pending()
            for target in self._wheels.unserved():
                self._wheels.download(target)
            for path in self._outdated():
                with replacing(path, 0o755 if path.suffix == ".sh" else 0o644) as stream:
                    stream.write(self._generated[path])
            for path in self._stale():
                path.unlink()
        except OSError as error:
            fix = "Check that this user may write there, and that the disk has room."
            raise ProvisionError(f"{self._folder} cannot be written: {error}.", fix) from None
        return changes

    def files(self) -> list[Path]:
        return sorted({*self._generated, *self._wheels.needed()})

    @cached_property
    def _generated(self) -> dict[Path, bytes]:
        values = {
            "ARCH": self._arch,
            "PYTHONS": " ".join(self._pythons),
            "ANSIBLE": self._ansible,
            "COLLECTION": self._collection.file_name,
        }
        template = Path(__file__).with_name("install.sh").read_text(encoding="utf-8")
        script = re.sub(r"@([A-Z]+)@", lambda match: shlex.quote(values[match[1]]), template)
        return {
            self._folder / self._collection.file_name: self._collection.pack(),
            self._folder / "install.sh": script.encode(),
        }

    def _outdated(self) -> list[Path]:
        return [path for path, made in self._generated.items() if not path.is_file() or path.read_bytes() != made]

    def _stale(self) -> list[Path]:
        """Only what an earlier kit left. Anything else in the folder is the operator's."""
        ours = (path for path in visible_files(self._folder) if path.match("wheels/*.whl") or path.match("npuops-*.gz"))
        return sorted(set(ours) - set(self.files()))


def _checked_python(version: object) -> str:
    """Each ansible-core has its own oldest Python, and the kit carries the one that runs now."""
    needed = SpecifierSet(metadata("ansible-core")["Requires-Python"])
    match = re.fullmatch(r"(\d+\.\d+)(?:\.\d+)?", str(version))
    if not match or match[1] not in needed:
        raise ProvisionError(
            f"A controller cannot run on Python {version}: ansible-core {ansible_version} needs Python {needed}.",
            'Name such a version in bundle_controller_pythons, in the form "{}.{}".'.format(*sys.version_info),
        )
    return match[1]
