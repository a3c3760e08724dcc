"""How a group starts, and starts again, with no controller."""

import inspect
import json
import socket
import subprocess
import sys
import threading
import time
from dataclasses import asdict, replace
from types import SimpleNamespace

import pytest
from ansible_collections.npuops.provision.plugins.module_utils import standalone
from ansible_collections.npuops.provision.plugins.module_utils.errors import ProvisionError
from ansible_collections.npuops.provision.plugins.module_utils.group import engine, seat, waiting, warden
from ansible_collections.npuops.provision.plugins.module_utils.group.rounds import (
    DEAD,
    RENEW,
    RUN,
    SILENT,
    STUCK,
    WAIT,
    Report,
    Rounds,
)
from ansible_collections.npuops.provision.plugins.module_utils.group.seat import GARBLED, SERVING, Seat, Status

SEAT = Seat("big", ["a", "b"], ["127.0.0.1", "127.0.0.2"], 0, "s", 0, "c", [], "127.0.0.1", 1, "m", 1800, 180)


class Group:
    """The head's rounds, on a clock that the test moves."""

    def __init__(self):
        self.rounds, self.now = Rounds(SEAT), 1000
        self.reports = {rank: Report(rank, "s", f"t{rank}") for rank in (0, 1)}

    def after(self, seconds, engine=None, **changes):
        """What each member is told, once the worker's report has changed so and that long has passed."""
        if changes:
            self.reports[1] = replace(self.reports[1], **changes)
        for self.now in range(self.now + 1, self.now + seconds + 1):  # noqa: B020
            for report in self.reports.values():
                self.rounds.hear(report, self.now)
            if engine:
                self.rounds.see(self.rounds.number, engine, self.now)
            self.rounds.tick(self.now)
        return [self.rounds.hear(report, self.now) for report in self.reports.values()]

    def renew(self):
        self.reports = {rank: Report(rank, "s", f"{rank} {self.now}") for rank in (0, 1)}

    @property
    def status(self):
        return self.rounds.status(self.now)


@pytest.fixture
def group():
    return Group()


@pytest.mark.parametrize("unready", [{"ticket": None}, {"stamp": "other"}, {"is_used": True}])
def test_nobody_starts_until_all_can(group, unready):
    assert group.after(100, **unready)[0] == WAIT
    assert group.after(1, ticket="new", stamp="s", is_used=False) == [RUN, RUN]


def test_a_restarted_member_ends_the_round_and_the_next_needs_a_new_ticket_from_all(group):
    group.after(5, SERVING)
    assert group.after(100, ticket="rebooted") == [RENEW, WAIT]
    assert not group.status.fault
    group.reports[0] = Report(0, "s", "stopped")
    assert group.after(1) == [RUN, RUN]


def test_a_slow_load_is_no_failure_and_one_that_hangs_gets_longer_each_time(group):
    assert group.after(3600, SILENT) == [RUN, RUN]
    assert group.after(5, SILENT) == [RENEW, RENEW]
    group.renew()
    assert group.after(7000, SILENT) == [RUN, RUN]


@pytest.mark.parametrize(("condition", "tolerated"), [(DEAD, 14), (SILENT, 119), (STUCK, 0)])
def test_an_engine_that_fails_without_exiting_ends_the_round(group, condition, tolerated):
    for _ in range(2):  # Each recovery starts the count again.
        group.after(5, SERVING)
        assert group.after(tolerated, condition) == [RUN, RUN]
    assert group.after(2, condition) == [RENEW, RENEW]
    assert "The head" in group.status.fault


def test_a_garbled_reply_and_an_earlier_rounds_news_restart_nothing(group):
    assert group.after(500, GARBLED) == [RUN, RUN]
    group.rounds.see(group.rounds.number - 1, STUCK, group.now)
    assert group.status.phase == GARBLED


def test_a_member_that_vanishes_ends_the_round_but_a_short_outage_does_not(group):
    group.after(5, SERVING)
    del group.reports[1]
    assert group.after(55, SERVING) == [RUN]
    assert group.after(10, SERVING) == [RENEW]
    assert group.status.hindrance == "It is not whole: b does not report. Its last failure: b has been silent for 60 s."


def test_the_workers_death_is_told_first_and_retries_slow_down(group):
    waits = []
    group.after(1)
    for _ in range(6):
        group.reports[0] = replace(group.reports[0], death="exited with status 0", log="lost a peer")
        group.after(1)
        group.after(3, death="exited with status 1", log="the cause")
        assert list(group.status.logs.items()) == [("b", "the cause"), ("a", "lost a peer")]
        group.renew()
        waits.append(next(second for second in range(1, 99) if group.after(1) == [RUN, RUN]))
    assert waits == [5, 10, 20, 40, 60, 60]


@pytest.mark.parametrize(
    ("replies", "is_busy", "conditions"),
    [
        (["Paris"], False, [SERVING]),
        (["!!!!!!!!!!!!!!!!"], False, [GARBLED]),
        (["Paris", None, None], False, [SERVING, SERVING, STUCK]),
        (["Paris", None, "Paris", None], False, [SERVING] * 4),
        ([None, None, None], True, [SERVING] * 3),
    ],
)
def test_an_idle_server_is_probed_and_a_busy_one_is_not_blamed(monkeypatch, replies, is_busy, conditions):
    tokens, pending = iter(range(99)), list(replies)

    def request(path, *_, **__):
        if "completions" not in path:
            return 200, f"vllm:generation_tokens_total {next(tokens) * is_busy}"
        if (reply := pending.pop(0)) is None:
            raise TimeoutError
        return 200, json.dumps({"choices": [{"text": reply}]})

    monkeypatch.setattr(engine, "_PROBE_SECONDS", 0)
    server = engine.Server(SEAT, str)
    monkeypatch.setattr(server, "_request", request)
    assert [server.condition() for _ in replies] == conditions
    assert ("no completion within 180 s" in server.complaint) == (None in replies)


def is_free(port):
    try:
        socket.create_server(("127.0.0.1", port)).close()
    except OSError:
        return False
    return True


class Node:
    """A real warden on loopback. Like vLLM, its engine works only with those that started with it, and never exits."""

    def __init__(self, own_seat):
        self.seat, self.starts, self.runs, self.dies = own_seat, 0, False, False
        self.boot()

    def boot(self):
        self.warden = warden.Warden(self.seat, self)
        self.thread = threading.Thread(target=self.warden.run)
        self.thread.start()

    def halt(self):
        self.warden.over.set()
        self.thread.join()
        self.runs = False
        while self.seat.is_head and not is_free(self.seat.warden_port):  # No process ends here to close it at once.
            time.sleep(0.01)

    def make_ready(self):
        self.runs = False
        return True

    def start(self):
        self.starts, self.runs = self.starts + 1, True

    def death(self):
        return "exited with status 1" if self.dies else None

    def log(self):
        return f"the log of rank {self.seat.rank}"

    def api_key(self):
        return ""


@pytest.fixture
def nodes(tmp_path, monkeypatch):
    found = []

    class Server:
        def __init__(self, *_):
            self.peers, self.complaint = None, ""

        def condition(self):
            if all(node.runs and not node.dies for node in found):
                self.peers = self.peers or [node.starts for node in found]
            return SERVING if self.peers == [node.starts for node in found] else SILENT

    for module, name, value in [
        (seat, "STATUS_FOLDER", tmp_path),
        (warden, "BEAT", 0.02),
        (warden, "Server", Server),
        (waiting, "_POLL", 0.02),
        (inspect.getmodule(Rounds), "_AFTERSHOCK", 0),
        (inspect.getmodule(Rounds), "_FIRST_PAUSE", 0.1),
    ]:
        monkeypatch.setattr(module, name, value)
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    found += [Node(replace(SEAT, service=f"big{rank}", rank=rank, warden_port=port)) for rank in (0, 1)]
    for node in found:
        waiting.await_group(node.seat, 60)
    yield found
    for node in found:
        node.halt()


@pytest.mark.parametrize("rank", [0, 1])
def test_after_either_node_reboots_both_start_once_more(nodes, rank):
    nodes[rank].halt()
    nodes[rank].boot()
    for node in nodes:
        waiting.await_group(node.seat, 60)
    assert [node.starts for node in nodes] == [2, 2]


def test_the_head_shows_a_dead_workers_log_and_the_group_recovers(nodes):
    nodes[1].dies = True
    while seat.is_serving(nodes[0].seat):
        time.sleep(0.01)
    with pytest.raises(ProvisionError, match=r"On b \(rank 1\) it exited with status 1.\n.* on b:\nthe log of rank 1"):
        waiting.await_group(nodes[0].seat, 60)
    nodes[1].dies = False
    while not seat.is_serving(nodes[0].seat):
        time.sleep(0.01)
    assert nodes[0].starts > 1


@pytest.mark.parametrize(("runs", "orders"), [(True, [None, None, RENEW]), (False, [None] * 3)])
def test_a_worker_frees_its_cards_once_the_head_has_long_been_silent(monkeypatch, runs, orders):
    def refuse(*_):
        raise ConnectionRefusedError

    monkeypatch.setattr(warden.socket, "create_connection", refuse)
    monkeypatch.setattr(warden, "time", SimpleNamespace(monotonic=iter([1000, 1001, 1055, 1065]).__next__))
    worker = warden.Worker(replace(SEAT, rank=1))
    assert [worker.ask(Report(1, "s", "t", is_used=runs))[0] for _ in orders] == orders


def test_each_answer_starts_a_workers_patience_again(nodes):
    worker = nodes[1].warden._head
    before = worker._answered
    waiting.await_group(nodes[1].seat, 60)
    assert worker._answered > before


def test_a_report_counts_only_from_that_ranks_address():
    head, line = warden.Head(SEAT, None), json.dumps(asdict(Report(1, "s", "t"))).encode()
    assert head.answer(line, "127.0.0.3") == b""
    assert json.loads(head.answer(line, "127.0.0.2"))["order"] == WAIT


@pytest.mark.parametrize(
    ("status", "words"),
    [
        (None, "Its unit does not run"),
        (Status("s", 0, "gathering", 0, ["b has other settings"]), "b has other settings"),
        (Status("s", 0, SERVING, 0), "still not serving"),  # Its members have not confirmed it since.
        (Status("s", 0, GARBLED, 1e9), "repeated tokens"),
    ],
)
def test_a_wait_that_fails_says_why(monkeypatch, status, words):
    monkeypatch.setattr(waiting, "read_status", lambda _: status)
    monkeypatch.setattr(waiting.time, "sleep", lambda _: None)
    monkeypatch.setattr(waiting.time, "monotonic", iter(range(1, 9999)).__next__)
    with pytest.raises(ProvisionError, match=words):
        waiting.await_group(SEAT, 1800)


def test_the_wardens_copy_runs_without_ansible(tmp_path):
    standalone.install(warden, tmp_path)
    command = [sys.executable, "-I", "-S", "-B", tmp_path, tmp_path / "compose.yaml"]
    assert "belongs to no group" in subprocess.run(command, capture_output=True, text=True, check=False).stderr
