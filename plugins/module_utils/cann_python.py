# SPDX-License-Identifier: GPL-3.0-or-later
"""The system's Python, which CANN's tools run and which need not be the one that runs Ansible's modules."""

from __future__ import annotations

import re
from collections.abc import Sequence
from pathlib import PurePosixPath

from .cann import Python
from .command import run
from .parsing import printed_json, understanding

# Of two copies of a package, the first on sys.path counts.
_DESCRIBE = """
import importlib.metadata, json, platform, re
found = [(each.metadata["Name"], each.version) for each in importlib.metadata.distributions()]
packages = {re.sub(r"[-_.]+", "-", name).lower(): version for name, version in reversed(found) if name and version}
print(json.dumps({"version": platform.python_version(), "glibc": platform.libc_ver()[1], "packages": packages}))
"""


def read_python() -> Python | None:
    """-I leaves out root's own packages, which other users cannot import."""
    answer = run(["python3", "-I", "-B", "-c", _DESCRIBE])
    if not answer.ok:
        return None
    with understanding("python3"):  # A sitecustomize may print before it, or after.
        found = printed_json(re.findall(r'^\{"version".*', answer.stdout, re.MULTILINE)[-1])
        return {"version": found["version"], "glibc": found["glibc"], "packages": dict(found["packages"])}


def not_installed(wheels: Sequence[str]) -> list[str]:
    """The wheels whose packages the Python has in no version."""
    python = read_python()
    return [wheel for wheel in wheels if not python or package_name(wheel) not in python["packages"]]


def package_name(wheel: str) -> str:
    return PurePosixPath(wheel).name.partition("-")[0].lower().replace("_", "-").replace(".", "-")


def install_command(wheels: Sequence[str]) -> list[str]:
    # Nothing that the distribution installed is replaced, so its guard can be lifted. An older pip would refuse
    # that as a flag, and ignores it as a variable. A pip.conf could send the packages elsewhere.
    variables = ["PIP_BREAK_SYSTEM_PACKAGES=1", "PIP_CONFIG_FILE=/dev/null"]
    options = ["--no-index", "--no-deps", "--no-cache-dir", "--disable-pip-version-check"]
    return ["env", *variables, "python3", "-I", "-m", "pip", "install", *options, *wheels]
