"""Modules are packed ahead once in a run, and a failure to do so is harmless."""

import os
from pathlib import Path

from ansible import constants
from ansible_collections.npuops.provision.plugins.plugin_utils.packing import pack_ahead
from ansible_collections.npuops.provision.plugins.plugin_utils.settings import ROLES

MODULES = Path(__file__).parents[2] / "plugins/modules"


def test_each_is_tried_once_in_a_run(tmp_path, monkeypatch):
    class Action:
        def _configure_module(self, name, *_):
            with (tmp_path / "packed").open("a") as packed:
                print(name.rpartition(".")[2], file=packed)
            raise RuntimeError

    children, fork = [], os.fork
    monkeypatch.setattr(os, "fork", lambda: children.append(fork()) or children[-1])
    monkeypatch.setattr(constants, "DEFAULT_LOCAL_TMP", str(tmp_path))
    for _ in range(2):
        pack_ahead(Action(), {}, ROLES)
    assert [os.waitpid(child, 0)[1] for child in children] == [0]
    names = (tmp_path / "packed").read_text().split()
    assert len(names) == len(set(names)) == 5
    assert all((MODULES / f"{name}.py").exists() for name in names)
