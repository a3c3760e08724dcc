# SPDX-License-Identifier: GPL-3.0-or-later
"""The program in a member's unit. It runs the container when the head says so, and the head's also leads the group.

Each concern has a thread, so that a slow Docker or a hung engine never looks like a silent member.
"""

from __future__ import annotations

import json
import secrets
import signal
import socket
import socketserver
import sys
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import asdict, replace
from pathlib import Path

from ..parsing import parse_json
from .engine import LONGEST_LOG, Container, Server
from .rounds import DEAD, MEMBER_SILENCE, RENEW, RUN, SILENT, STUCK, Report, Rounds
from .seat import GATHERING, LOADING, Seat, Status, read_seat, write_status

BEAT = 1.0
_NETWORK_SECONDS = 3
_LONGEST_MESSAGE = 8 * LONGEST_LOG


class Head:
    def __init__(self, seat: Seat, container: Container) -> None:
        self._seat, self._container = seat, container
        self._rounds, self._lock = Rounds(seat), threading.Lock()
        self._status = self._rounds.status(time.monotonic())

    def ask(self, report: Report) -> tuple[str | None, Status]:
        """For the head's own report, which also keeps the time."""
        with self._lock:
            now = time.monotonic()
            self._rounds.hear(report, now)
            self._rounds.tick(now)
            self._status = self._rounds.status(now)
            return self._rounds.hear(report, now), self._status

    def answer(self, line: bytes, sender: str) -> bytes:
        """Only the member at a rank's address can speak for that rank."""
        report = Report(**parse_json(line))
        if report.rank not in range(1, len(self._seat.members)) or self._seat.addresses[report.rank] != sender:
            return b""
        with self._lock:
            order = self._rounds.hear(report, time.monotonic())
            status = replace(self._status, phase=self._rounds.phase, logs={})
        return json.dumps({"order": order, "status": asdict(status)}).encode()

    def listen(self, over: threading.Event) -> None:
        head = self

        class Handler(socketserver.StreamRequestHandler):
            timeout = _NETWORK_SECONDS

            def handle(self) -> None:
                with suppress(OSError, ValueError, TypeError):
                    if self.client_address[0] in head._seat.peers:
                        self.wfile.write(head.answer(self.rfile.readline(_LONGEST_MESSAGE), self.client_address[0]))

        class Listener(socketserver.ThreadingTCPServer):
            allow_reuse_address = daemon_threads = True
            request_queue_size, timeout = socket.SOMAXCONN, BEAT

        with Listener((self._seat.addresses[0], self._seat.warden_port), Handler) as listener:
            while not over.is_set():
                listener.handle_request()

    def watch(self, over: threading.Event) -> None:
        """A new thread for each round, since the last one's may still wait for a reply."""
        watched = 0
        while not over.wait(BEAT):
            if self._rounds.phase != GATHERING and self._rounds.number != watched:
                watched = self._rounds.number
                threading.Thread(target=self._watch_round, args=(watched, over), daemon=True).start()

    def _watch_round(self, number: int, over: threading.Event) -> None:
        server = Server(self._seat, self._container.api_key)
        while not over.wait(BEAT if self._rounds.phase == LOADING else 5 * BEAT):
            if self._rounds.number != number or self._rounds.phase == GATHERING:
                return
            condition = server.condition()
            is_ailing = condition in (DEAD, STUCK) or (condition == SILENT and self._rounds.phase != LOADING)
            log = self._container.log() if is_ailing else ""
            with self._lock:
                self._rounds.see(number, condition, time.monotonic(), log, server.complaint)


class Worker:
    def __init__(self, seat: Seat) -> None:
        self._seat = seat
        self._answered = time.monotonic()

    def ask(self, report: Report) -> tuple[str | None, Status]:
        """With no answer it carries on as long as the head would wait for it. After that the round is surely over."""
        seat, asked = self._seat, time.monotonic()
        head, own = (seat.addresses[0], seat.warden_port), (seat.addresses[seat.rank], 0)
        try:
            with socket.create_connection(head, _NETWORK_SECONDS, own) as connection:
                connection.sendall(json.dumps(asdict(report)).encode() + b"\n")
                with connection.makefile("rb") as stream:
                    answer = parse_json(stream.read(_LONGEST_MESSAGE))
            order, theirs = str(answer["order"]), Status(**answer["status"])
        except (OSError, ValueError, LookupError, TypeError):
            status = Status(seat.stamp, asked, GATHERING, 0, [f"the head, {seat.members[0]}, does not answer"])
            return RENEW if report.is_used and asked - self._answered > MEMBER_SILENCE else None, status
        self._answered = asked
        shift = asked - theirs.written  # From the head's clock to this host's.
        fault_time = theirs.fault_time + shift if theirs.fault else 0
        return order, replace(
            theirs, stamp=seat.stamp, written=asked, heard=theirs.heard + shift, fault_time=fault_time
        )


class Warden:
    def __init__(self, seat: Seat, container: Container) -> None:
        self._seat, self._container = seat, container
        self._head = Head(seat, container) if seat.is_head else Worker(seat)
        self._report = self._unready = Report(seat.rank, seat.stamp)
        self._admitted: str | None = None  # The last ticket that was told to run.
        self._dismissed: str | None = None
        self.over = threading.Event()

    def run(self) -> bool:
        """Until `over` is set, or a thread dies. Says whether it was the former."""
        duties: list[Callable[[threading.Event], None]] = [self._keep]
        duties += [self._head.listen, self._head.watch] if isinstance(self._head, Head) else []
        threads = [threading.Thread(target=duty, args=(self.over,), daemon=True) for duty in duties]
        for thread in threads:
            thread.start()
        said = ""
        while all(thread.is_alive() for thread in threads) and not self.over.is_set():
            report = self._report
            order, status = self._head.ask(replace(report, is_used=report.ticket == self._admitted))
            if order == RUN:
                self._admitted = report.ticket
            elif order == RENEW:
                self._dismissed = report.ticket
            write_status(self._seat.service, status)
            if said != (said := _in_words(status)):
                print(said, flush=True)
            self.over.wait(BEAT)
        self._head.ask(self._unready)  # So that the others stop at once, and nobody takes it for a death.
        write_status(self._seat.service, Status(self._seat.stamp, 0, GATHERING, 0))
        return self.over.is_set()

    def _keep(self, over: threading.Event) -> None:
        while not over.is_set():
            self._report = self._unready
            if not self._container.make_ready():
                over.wait(5 * BEAT)
                continue
            ticket = secrets.token_hex(8)
            self._report = replace(self._unready, ticket=ticket)
            while ticket not in (self._admitted, self._dismissed):
                if over.wait(BEAT / 5):
                    return
            if self._dismissed != ticket and (refusal := self._container.start()):
                self._report = replace(self._report, death="could not be started", log=refusal)
            while self._dismissed != ticket and not over.is_set():
                if not self._report.death and (death := self._container.death()):
                    self._report = replace(self._report, death=death, log=self._container.log())
                over.wait(2 * BEAT)


def _in_words(status: Status) -> str:
    return f"The group is {status.phase}." + (f" {status.hindrance}" if status.phase == GATHERING else "")


def main() -> None:
    compose_file = Path(sys.argv[1])
    seat = read_seat(compose_file.parent)
    if seat is None:
        sys.exit(f"{compose_file.parent} belongs to no group. Run site.yml.")
    warden = Warden(seat, Container(seat, compose_file))
    signal.signal(signal.SIGTERM, lambda *_: threading.Thread(target=warden.over.set).start())
    sys.exit(0 if warden.run() else 1)
