"""A program that is copied out of a module needs nothing but its copy."""

import importlib
import subprocess
import sys

import pytest
from ansible_collections.npuops.provision.plugins.module_utils import standalone


@pytest.mark.parametrize("name", ["download_job", "tunnel_job", "group.warden"])
def test_it_loads_without_ansible(name, tmp_path):
    entry = importlib.import_module(f"{standalone.__package__}.{name}")
    folder = standalone.install(entry, tmp_path / "code")
    code = f"import sys; sys.path.insert(0, {str(folder)!r}); from npuops.{name} import main"
    subprocess.run([sys.executable, "-I", "-S", "-c", code], check=True)
