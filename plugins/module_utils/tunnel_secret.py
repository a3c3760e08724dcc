# SPDX-License-Identifier: GPL-3.0-or-later
"""Reads a tunnel's token or credentials offline. No message here ever quotes them."""

from __future__ import annotations

import base64
import json
import re
import uuid
from dataclasses import dataclass, field

from .errors import ProvisionError
from .limits import MAX_SECRET_BYTES
from .parsing import LimitError, parse_json


@dataclass(frozen=True)
class Secret:
    tunnel: str  # The tunnel's id, which is no secret.
    kind: str  # token or credentials
    text: str = field(repr=False)


def parse_token(given: str) -> Secret:
    """Also takes the whole install command that the dashboard offers for copying, and a token that was wrapped."""
    if len(given) > MAX_SECRET_BYTES:
        raise LimitError("It", MAX_SECRET_BYTES, "bytes")
    joined = "".join(given.split())
    token = joined[joined.find("eyJ") :].rstrip("\"'") if "eyJ" in joined else joined
    token += "=" * (-len(token) % 4)
    try:
        return Secret(_tunnel_id(base64.b64decode(token, validate=True), "a", "s", "t"), "token", token)
    except ValueError:
        if not token:
            cause = "It is empty."
        elif not token.startswith("eyJ") or "." in token:
            cause = "It is not a tunnel's token. Those start with eyJ and have no dots; an API token will not do."
        else:
            cause = f"It does not decode, and may be cut short: it has {len(token)} characters."
        fix = "Copy it again from the tunnel's page in the dashboard, or from `cloudflared tunnel token NAME`."
        raise ProvisionError(cause, fix) from None


def parse_credentials(content: bytes) -> Secret:
    try:
        tunnel = _tunnel_id(content, "AccountTag", "TunnelSecret", "TunnelID")
    except LimitError:
        raise
    except ValueError:
        raise ProvisionError(
            "It is not JSON with an AccountTag, a TunnelSecret and a TunnelID.",
            "Give the file ID.json that `cloudflared tunnel create` wrote. cert.pem is not needed on a host.",
        ) from None
    # An editor may have added a byte order mark, which cloudflared would refuse.
    return Secret(tunnel, "credentials", json.dumps(parse_json(content)))


def as_tunnel_id(text: str) -> str | None:
    """None for a tunnel's name."""
    return text.lower() if re.fullmatch(r"[0-9a-fA-F]{8}(-[0-9a-fA-F]{4}){3}-[0-9a-fA-F]{12}", text) else None


def _tunnel_id(content: bytes, *keys: str) -> str:
    fields = parse_json(content, "It", MAX_SECRET_BYTES)
    if not isinstance(fields, dict) or not all(isinstance(fields.get(key), str) and fields[key] for key in keys):
        raise ValueError
    _, secret, tunnel = (fields[key] for key in keys)
    base64.b64decode(secret, validate=True)
    return str(uuid.UUID(tunnel))
