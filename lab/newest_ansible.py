"""The newest ansible-core, on a Python from conda-forge. ``.venv`` has the oldest that the collection supports.

``python -m lab.newest_ansible [PYTEST ARGUMENTS]`` runs the unit tests on it.
"""

from __future__ import annotations

import os
import sys
from pathlib import Path

from . import cache, conda, paths
from .errors import LabError

VERSION = "2.22.0"
PYTHON = "3.14"
_FOR_UNIT_TESTS = ("pytest", "hypothesis", "docker", "gguf", "huggingface_hub")


def programs() -> Path:
    """The folder with its ``ansible-playbook``. Installs it if need be."""
    return _environment("ansible-newest")


def _environment(name: str, *others: str) -> Path:
    """Whatever else pip installs has the version that it has in ``.venv``."""
    lines = (paths.SOURCES.parent / "requirements-dev.txt").read_text().splitlines(keepends=True)
    pins = "".join(line for line in lines if not line.startswith("ansible-core=="))
    constraints = paths.CACHE / f"constraints-{cache.digest(pins)}.txt"
    with cache.lock("ansible-newest"):
        paths.CACHE.mkdir(exist_ok=True)
        constraints.write_text(pins)
        pip = [f"--constraint={constraints}", f"ansible-core=={VERSION}", *others]
        return conda.environment(name, [f"python={PYTHON}", "pip"], pip)


def main() -> None:
    try:
        folder = _environment("ansible-newest-tests", *_FOR_UNIT_TESTS)
    except LabError as error:
        sys.exit(f"lab: {error}")
    environment = {**os.environ, "PATH": f"{folder}{os.pathsep}{os.environ['PATH']}"}
    python = str(folder / "python")
    os.execve(python, [python, "-m", "pytest", *sys.argv[1:]], environment)


if __name__ == "__main__":
    main()
