# SPDX-License-Identifier: GPL-3.0-or-later
"""The listening sockets in /proc/net/tcp and tcp6."""

from __future__ import annotations

import ipaddress
import re
import struct
from typing import NamedTuple

# The local address and port, the remote ones, the state LISTEN, five other columns, and the inode.
_LISTENING = re.compile(r"^ *\d+: ([0-9A-F]{8}|[0-9A-F]{32}):([0-9A-F]{4}) \S+ 0A(?: +\S+){5} +(\d+)", re.MULTILINE)


class Listener(NamedTuple):
    address: ipaddress.IPv4Address | ipaddress.IPv6Address
    port: int
    link: str  # What a descriptor of it points to, in /proc/PID/fd.


def listeners(table: str) -> list[Listener]:
    rows = _LISTENING.findall(table)
    return [Listener(_address(digits), int(port, 16), f"socket:[{inode}]") for digits, port, inode in rows]


def _address(digits: str) -> ipaddress.IPv4Address | ipaddress.IPv6Address:
    """The kernel prints each four bytes as one of its own integers."""
    return ipaddress.ip_address(b"".join(struct.pack("=I", int(word, 16)) for word in re.findall(".{8}", digits)))
