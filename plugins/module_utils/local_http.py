# SPDX-License-Identifier: GPL-3.0-or-later
"""Asks a service on this host for a page, past any proxy."""

from __future__ import annotations

import http.client

from .limits import MAX_REPLY_BYTES


def get(address: str, port: int, path: str) -> tuple[int, bytes]:
    """A status of 0 when nothing answers."""
    connection = http.client.HTTPConnection(address, port, timeout=5)
    try:
        connection.request("GET", path)
        response = connection.getresponse()
        return response.status, response.read(MAX_REPLY_BYTES)
    except (OSError, http.client.HTTPException):
        return 0, b""
    finally:
        connection.close()
