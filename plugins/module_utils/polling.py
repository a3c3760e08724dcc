# SPDX-License-Identifier: GPL-3.0-or-later
"""Looking again and again, until a deadline."""

from __future__ import annotations

import time
from collections.abc import Callable, Iterator
from typing import TypeVar

_Answer = TypeVar("_Answer")


def attempts(seconds: float, pause: float = 1, *, slowing_to: float = 0) -> Iterator[None]:
    """Yields at once, and after each pause until the time is up. With `slowing_to` the pauses grow to that length."""
    deadline = time.monotonic() + seconds
    yield
    while time.monotonic() < deadline:
        time.sleep(pause)
        yield
        pause = max(pause, min(pause * 1.3, slowing_to))


def poll(ask: Callable[[], _Answer], seconds: float, pause: float = 1) -> _Answer | None:
    """The first answer that is true, or None once the time is up."""
    return next(filter(None, (ask() for _ in attempts(seconds, pause))), None)
