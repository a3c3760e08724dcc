"""Cloudflare's edge: registers connectors, and sends each public request down one of a tunnel's."""

from __future__ import annotations

import contextlib
import itertools
import json
import queue
import select
import socket
import sys
import threading
import uuid
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from . import wire

UNREACHABLE, NO_QUIC, NO_DNS = "unreachable", "no-quic", "no-dns"
FAULTS = {
    UNREACHABLE: "connectors lose the edge, and cannot connect again",
    NO_QUIC: "UDP to the edge is blocked, so only http2 connects",
    NO_DNS: "a connector that starts cannot look the edge up, and exits",
}
_DETAILS = ("id", "tunnel", "host", "protocol", "version")


@dataclass(eq=False)
class _Connector:
    control: socket.socket
    details: dict[str, str]
    draining: bool = False
    lock: threading.Lock = field(default_factory=threading.Lock)

    def send(self, **message: Any) -> None:
        with self.lock, contextlib.suppress(OSError):
            wire.send(self.control, **message)


class Server:
    def __init__(self, file: Path) -> None:
        self._file = file
        empty = {"format": 1, "tunnels": {}, "routes": {}, "faults": [], "ssh_sessions": 0}
        self._state: dict[str, Any] = json.loads(file.read_text()) if file.exists() else empty
        self._lock = threading.Lock()
        self._connectors: list[_Connector] = []
        self._awaited: dict[str, queue.Queue[socket.socket]] = {}
        self._turns: dict[str, itertools.count[int]] = {}

    def answer_connector(self, peer: socket.socket) -> None:
        message = wire.receive(peer)
        if message["op"] == "discover":
            wire.send(peer, resolves=NO_DNS not in self._state["faults"])
        elif message["op"] == "stream" and message["stream"] in self._awaited:
            self._awaited[message["stream"]].put(peer.dup())
        elif message["op"] == "register" and not self._blocks(message["protocol"]):
            self._register(peer, message)

    def answer_visitor(self, peer: socket.socket) -> None:
        request = wire.Request.read(peer)
        tunnel = self._state["routes"].get(request.hostname)
        replicas = [x for x in self._connectors if x.details["tunnel"] == tunnel and not x.draining]
        if not replicas:
            wire.respond(peer, 530, f"error code: {1033 if tunnel else 1016} (simulated)\n")
            return
        # Guess: replicas take turns. The real edge promises no order.
        connector = replicas[next(self._turns.setdefault(request.hostname, itertools.count())) % len(replicas)]
        try:
            stream = self._open_stream(connector)
        except queue.Empty:
            wire.respond(peer, 502, "error code: 502 (simulated)\n")
            return
        with stream:
            stream.sendall(request.encode())
            if request.is_websocket:
                head = wire.read_until(stream, b"\r\n\r\n")
                if head.split()[1] == b"101":
                    with self._lock:
                        self._state["ssh_sessions"] += 1
                        self._save()
                peer.sendall(head)
            wire.splice(peer, stream)

    def answer_admin(self, peer: socket.socket) -> None:
        """Apply a change, if there is one, and report the whole state."""
        change = wire.receive(peer)
        with self._lock:
            for name, fields in change.get("tunnels", {}).items():
                tunnel = self._state["tunnels"].setdefault(name, {"rules": None, "version": -1})
                tunnel.update(fields)
                if fields.get("rules") is not None:
                    tunnel["version"] += 1
            self._state["routes"].update(change.get("routes", {}))
            for name, on in change.get("faults", {}).items():
                self._state["faults"] = sorted({*self._state["faults"], name} - (set() if on else {name}))
            self._save()
            for connector in list(self._connectors):
                if self._blocks(connector.details["protocol"]):
                    self._connectors.remove(connector)
                    wire.cut(connector.control)
                else:
                    self._configure(connector)
            wire.send(peer, **self._state, connectors=[x.details for x in self._connectors if not x.draining])

    def _blocks(self, protocol: str) -> bool:
        return UNREACHABLE in self._state["faults"] or (protocol == "quic" and NO_QUIC in self._state["faults"])

    def _register(self, control: socket.socket, hello: dict[str, str]) -> None:
        connector = _Connector(control, {key: hello[key] for key in _DETAILS})
        with self._lock:
            tunnel = self._state["tunnels"].get(hello["tunnel"])
            if not tunnel or tunnel["account"] != hello["account"]:
                connector.send(error="Unauthorized: Failed to get tunnel")
                return
            if tunnel["secret"] != hello["secret"]:
                connector.send(error="Unauthorized: Invalid tunnel secret")
                return
            with connector.lock:
                self._connectors.append(connector)
                with contextlib.suppress(OSError):
                    wire.send(control, op="registered")
            self._configure(connector)
        try:
            while True:
                if select.select([control], [], [], wire.HEARTBEAT_SECONDS)[0]:
                    connector.draining = wire.receive(control)["op"] == "unregister"
                else:
                    connector.send(op="heartbeat")
        finally:
            with self._lock, contextlib.suppress(ValueError):
                self._connectors.remove(connector)

    def _configure(self, connector: _Connector) -> None:
        tunnel = self._state["tunnels"][connector.details["tunnel"]]
        if tunnel["rules"] is not None:
            connector.send(op="configure", version=tunnel["version"], rules=tunnel["rules"])

    def _open_stream(self, connector: _Connector) -> socket.socket:
        name = uuid.uuid4().hex
        self._awaited[name] = queue.Queue()
        try:
            connector.send(op="request", stream=name)
            return self._awaited[name].get(timeout=wire.PATIENCE_SECONDS / 3)
        finally:
            del self._awaited[name]

    def _save(self) -> None:
        draft = self._file.with_suffix(".new")
        draft.write_text(json.dumps(self._state))
        draft.replace(self._file)


def main(file: str) -> None:
    server = Server(Path(file))
    wire.serve(socket.create_server(("", wire.CONNECTOR_PORT)), server.answer_connector)
    wire.serve(socket.create_server(("", wire.PUBLIC_PORT)), server.answer_visitor)
    wire.serve(socket.create_server(("", wire.ADMIN_PORT)), server.answer_admin)
    threading.Event().wait()


if __name__ == "__main__":
    main(sys.argv[1])
