"""A small step is skipped only while its own check mode finds nothing to do."""

import pytest
from ansible_collections.npuops.provision.plugins.module_utils import (
    apt,
    disc_repo,
    dnf,
    firewall,
    model_cache,
    systemd,
)
from ansible_collections.npuops.provision.plugins.module_utils.changes import Changes
from ansible_collections.npuops.provision.plugins.module_utils.inspection.in_order import read_in_order

DISC, KEY = "/dev/sr0", "RPM-GPG-KEY-openEuler"
RUNNING = {"ActiveState": "active", "LoadState": "loaded", "UnitFileState": "enabled"}
SETTLED = {"disc": DISC, "kernel_held": True, "kernel_free": False, "model_cache": True, "vllm_ports_closed": True}


@pytest.fixture
def host(tmp_path, monkeypatch):
    """A folder in which every step has run."""
    for module, name, path in [
        (dnf, "CONFIG", "dnf.conf"),
        (model_cache, "PROFILE", "profile.sh"),
        (firewall, "RECORD_FOLDER", ""),
        (systemd, "UNIT_FOLDER", ""),
        (disc_repo, "REPO_FILE", "disc.repo"),
        (disc_repo, "MOUNT_POINT", ""),
    ]:
        monkeypatch.setattr(module, name, tmp_path / path)
    monkeypatch.setattr(apt, "is_native", lambda: False)
    monkeypatch.setattr(systemd, "show", lambda _: RUNNING)
    monkeypatch.setattr(systemd, "systemctl", lambda *_: "")
    (tmp_path / "repodata").mkdir()
    (tmp_path / "repodata/repomd.xml").write_text("<repomd/>")
    dnf.hold_kernel(Changes(), True)
    model_cache.converge(Changes(), f"{tmp_path}/cache")
    disc_repo.converge(Changes(), DISC, KEY)
    return tmp_path


def contents(folder):
    return {path: (path.stat().st_mode, path.is_file() and path.read_bytes()) for path in folder.rglob("*")}


@pytest.mark.parametrize(
    ("name", "drift", "expected"),
    [
        ("", lambda _: None, {}),
        ("dnf.conf", lambda path: path.write_text("[main]\n"), {"kernel_held": False, "kernel_free": True}),
        ("profile.sh", lambda path: path.write_text("# mine\n"), {"model_cache": False}),
        ("profile.sh", lambda path: path.chmod(0o600), {"model_cache": False}),
        ("cache", lambda path: path.rmdir(), {"model_cache": False}),
        ("disc.repo", lambda path: path.write_text(path.read_text().replace("check=1", "check=0")), {"disc": None}),
        (disc_repo.MOUNT_UNIT, lambda path: path.unlink(), {"disc": None}),
        ("repodata/repomd.xml", lambda path: path.unlink(), {"disc": None}),
        ("vllm.json", lambda path: path.write_text("{"), {"vllm_ports_closed": False}),
    ],
)
def test_drift_is_seen_and_nothing_is_changed(host, name, drift, expected):
    drift(host / name)
    before = contents(host)
    assert read_in_order(str(host), {"configured_disc": DISC, "discs": {DISC: {"key": KEY}}}) == SETTLED | expected
    assert contents(host) == before


@pytest.mark.parametrize("key", [None, "RPM-GPG-KEY-other"])
def test_another_disc_in_the_drive_is_not_in_order(host, key):
    assert read_in_order(str(host), {"configured_disc": DISC, "discs": {DISC: {"key": key}}})["disc"] is None
