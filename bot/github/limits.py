"""One installation's rate limits: what GitHub says is left, and the pace of Chronos's writes."""

import time
from collections import deque
from collections.abc import Mapping
from dataclasses import dataclass

from bot.domain.errors import Retryable

WRITES_A_MINUTE = 75
"""GitHub's secondary limit is 80 requests a minute that create something."""


@dataclass(frozen=True)
class RateLimit:
    limit: int
    remaining: int
    reset: float
    """When `remaining` returns to `limit`, in seconds since the epoch."""


class Limits:
    """As this process has seen them."""

    def __init__(self) -> None:
        self._reported: RateLimit | None = None
        self._writes: deque[float] = deque()

    @property
    def reported(self) -> RateLimit | None:
        """None once its hour is over, and on an Enterprise Server that has no limit."""
        return self._reported if self._reported and self._reported.reset > time.time() else None

    def record(self, headers: Mapping[str, str]) -> None:
        figures = [
            headers.get(f"x-ratelimit-{name}", "") for name in ("limit", "remaining", "reset")
        ]
        # GraphQL has a limit of its own.
        if headers.get("x-ratelimit-resource", "core") == "core" and all(map(str.isdigit, figures)):
            self._reported = RateLimit(*map(int, figures))

    def count_write(self) -> None:
        """Raises Retryable, with the time to wait, if this minute has had its share."""
        now = time.monotonic()
        while self._writes and self._writes[0] <= now - 60:
            self._writes.popleft()
        if len(self._writes) >= WRITES_A_MINUTE:
            wait = self._writes[0] + 60 - now
            raise Retryable("Waiting, to stay under GitHub's limit on writes.", after=wait)
        self._writes.append(now)
