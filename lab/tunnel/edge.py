"""What Cloudflare's dashboard and a visitor can do with the simulated edge."""

from __future__ import annotations

import base64
import http.client
import json
import secrets
import uuid
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any
from urllib.parse import urlsplit

from ..errors import LabError
from .standin import wire
from .standin.edge import FAULTS

DOMAIN = "tunnel.example"
_ACCOUNT = "1ab0" * 8
_DEMO_ID = "de300000-0000-4000-8000-000000000001"


def _new_secret() -> str:
    return base64.b64encode(secrets.token_bytes(32)).decode()


@dataclass(frozen=True)
class Tunnel:
    id: str = field(default_factory=lambda: str(uuid.uuid4()))
    secret: str = field(default_factory=_new_secret, repr=False)

    @property
    def token(self) -> str:
        fields = {"a": _ACCOUNT, "t": self.id, "s": self.secret}
        return base64.b64encode(json.dumps(fields, separators=(",", ":")).encode()).decode()

    @property
    def rejected_token(self) -> str:
        """A well-formed token for this tunnel, with the wrong secret."""
        return replace(self, secret=base64.b64encode(bytes(32)).decode()).token

    @property
    def credentials(self) -> str:
        """The text of a credentials file."""
        return json.dumps({"AccountTag": _ACCOUNT, "TunnelSecret": self.secret, "TunnelID": self.id, "Endpoint": ""})


@dataclass(frozen=True)
class Connector:
    """A cloudflared process that takes requests."""

    id: str
    tunnel: str
    host: str
    protocol: str
    version: str


@dataclass(frozen=True)
class Response:
    status: int
    headers: dict[str, str]
    body: str


class Edge:
    def __init__(self, address: str, admin_port: int = wire.ADMIN_PORT, public_port: int = wire.PUBLIC_PORT) -> None:
        self.address = address
        self._admin_port = admin_port
        self._public_port = public_port

    @property
    def demo(self) -> Tunnel:
        """The tunnel that inventories/lab uses, made on first use."""
        if known := self._call()["tunnels"].get(_DEMO_ID):
            return Tunnel(_DEMO_ID, known["secret"])
        return self._add(Tunnel(_DEMO_ID), [f"orangepi.{DOMAIN}", f"llm.{DOMAIN}"])

    def create_tunnel(self, *hostnames: str) -> Tunnel:
        """A tunnel without remote rules, to which these host names now lead."""
        return self._add(Tunnel(), hostnames)

    def route(self, hostname: str, tunnel: Tunnel) -> None:
        self._call(routes={hostname: tunnel.id})

    def rotate(self, tunnel: Tunnel) -> Tunnel:
        """Replace the secret. Connectors that have the old one keep their connections, but cannot make new ones."""
        return self._add(Tunnel(tunnel.id), [])

    def set_remote_rules(self, tunnel: Tunnel, rules: Sequence[Mapping[str, Any]] | None) -> None:
        """Manage the tunnel remotely. Even an empty list overrides a connector's own rules.

        None makes the tunnel local again, for connectors that start afterwards.
        """
        self._call(tunnels={tunnel.id: {"rules": rules}})

    def fault(self, name: str) -> None:
        self._call(faults={_checked(name): True})

    def clear_fault(self, name: str) -> None:
        self._call(faults={_checked(name): False})

    def connectors(self, tunnel: Tunnel | None = None) -> list[Connector]:
        found = [Connector(**details) for details in self._call()["connectors"]]
        return [connector for connector in found if tunnel is None or connector.tunnel == tunnel.id]

    def ssh_sessions(self) -> int:
        """How many connections of ``cloudflared access ssh`` have reached a service so far."""
        return int(self._call()["ssh_sessions"])

    def request(
        self, url: str, method: str = "GET", headers: Mapping[str, str] | None = None, body: str | None = None
    ) -> Response:
        """Visit a public host name. The path goes out as it is written."""
        parts = urlsplit(url)
        target = (parts.path or "/") + (f"?{parts.query}" if parts.query else "")
        connection = http.client.HTTPConnection(self.address, self._public_port, timeout=125)
        try:
            connection.request(method, target, body and body.encode(), {"Host": parts.netloc, **(headers or {})})
            response = connection.getresponse()
            return Response(response.status, dict(response.getheaders()), response.read().decode(errors="replace"))
        finally:
            connection.close()

    def _add(self, tunnel: Tunnel, hostnames: Sequence[str]) -> Tunnel:
        fields = {"account": _ACCOUNT, "secret": tunnel.secret}
        self._call(tunnels={tunnel.id: fields}, routes=dict.fromkeys(hostnames, tunnel.id))
        return tunnel

    def _call(self, **change: Any) -> dict[str, Any]:
        try:
            with wire.dial((self.address, self._admin_port)) as peer:
                wire.send(peer, **change)
                return wire.receive(peer)
        except OSError as error:
            raise LabError("the edge does not answer; start it with: python -m lab edge up") from error


def _checked(fault: str) -> str:
    if fault not in FAULTS:
        raise LabError(f"the edge has no fault {fault}; it has: {', '.join(FAULTS)}")
    return fault
