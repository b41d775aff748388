"""What polling knows across workers: when it last scanned, and where it cannot keep up."""

import time
from dataclasses import dataclass
from typing import Any

from bot.store.codec import dumps, loads
from bot.store.keys import DELAYS, LAST_SCAN


@dataclass(frozen=True)
class PollingDelay:
    installation: int
    reason: str
    """The cause and its cure, in finished sentences."""
    until: float
    """It is forgotten then, unless it has happened again."""


class PollingState:
    redis: Any

    async def last_scan(self) -> float:
        """When a scan of any repository last finished, or 0."""
        return float(await self.redis.get(LAST_SCAN) or 0)

    async def polling_delays(self) -> list[PollingDelay]:
        """Empty while polling keeps up."""
        delays = [loads(PollingDelay, data) for data in await self.redis.hvals(DELAYS)]
        current = [delay for delay in delays if delay.until > time.time()]
        return sorted(current, key=lambda delay: delay.installation)

    async def report_delay(self, delay: PollingDelay) -> None:
        await self.redis.hset(DELAYS, delay.installation, dumps(delay))
