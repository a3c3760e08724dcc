from types import SimpleNamespace

import pytest
from ansible_collections.npuops.provision.plugins.module_utils import polling, rdk_server
from ansible_collections.npuops.provision.plugins.module_utils.changes import Changes
from ansible_collections.npuops.provision.plugins.module_utils.detached import Job
from ansible_collections.npuops.provision.plugins.module_utils.errors import ProvisionError
from ansible_collections.npuops.provision.plugins.modules import npu_ready


@pytest.fixture(autouse=True)
def pauses(monkeypatch):
    """They are all that moves the clock."""
    taken = []
    monkeypatch.setattr(polling, "time", SimpleNamespace(monotonic=lambda: sum(taken), sleep=taken.append))
    return taken


@pytest.mark.parametrize(
    ("seconds", "answers", "result", "waited"),
    [
        (0, ["up"], "up", 0),
        (0, ["", "up"], None, 0),
        (5, [None, 0, "up"], "up", 4),
        (5, [None, None, None, "up"], "up", 6),  # It looks once more after the last pause.
        (5, [None, None, None, None, "up"], None, 6),
    ],
)
def test_the_first_true_answer_ends_the_wait(pauses, seconds, answers, result, waited):
    assert polling.poll(iter(answers).__next__, seconds, pause=2) == result
    assert sum(pauses) == waited


@pytest.mark.parametrize(("looks", "is_over"), [(15, True), (99, False)])
def test_a_job_is_looked_at_ever_more_seldom(pauses, monkeypatch, looks, is_over):
    busy = iter([True] * looks + [False])
    monkeypatch.setattr(Job, "is_running", property(lambda _: next(busy)))
    assert Job("a", 0).wait(60) == is_over
    assert (pauses[0], pauses[-1], sorted(pauses)) == (0.1, 2, pauses)


def test_a_board_is_told_which_nodes_never_came(tmp_path, monkeypatch):
    monkeypatch.setattr(rdk_server, "NODES", [str(tmp_path), str(tmp_path / "bpu")])
    with pytest.raises(ProvisionError, match=f"still lacks {tmp_path}/bpu"):
        rdk_server.wait_for_nodes()
    (tmp_path / "bpu").touch()
    rdk_server.wait_for_nodes()


def test_chips_are_waited_for_but_not_in_check_mode(tmp_path, monkeypatch):
    def wait(*reasons, check_mode=False):
        left = iter(reasons)
        monkeypatch.setattr(npu_ready.hdk, "why_not_ready", lambda *_, **__: next(left))
        return npu_ready.wait(Changes(check_mode), 8, False, [], 2)["ready"]

    monkeypatch.setattr(Job, "is_running", False)
    monkeypatch.setattr(npu_ready.pending, "FOLDER", tmp_path)
    assert (wait("None is up.", None), wait("None is up.", check_mode=True)) == (True, False)
    with pytest.raises(ProvisionError, match="Seven are up"):
        wait("None is up.", "Seven are up.")
