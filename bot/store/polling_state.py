"""What polling knows across workers: where there is activity, and where it cannot keep up."""

import time
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from bot.domain.subject import Repo
from bot.store.codec import dumps, loads
from bot.store.keys import DELAYS, LAST_SCAN, Actor, labelling_key, pushes_key, repo_key
from bot.store.schedule import Schedule

_PUSHED = "redis.call('HSET', actor, 'active_at', now) wake()"
_TAKE_TURN = """
local now, at_once, apart = tonumber(ARGV[1]), tonumber(ARGV[2]), tonumber(ARGV[3])
local used_until = math.max(tonumber(redis.call('GET', KEYS[1])) or 0, now) + apart
if used_until - now > at_once * apart then return 0 end
redis.call('SET', KEYS[1], used_until, 'EX', math.ceil(used_until - now))
return 1
"""


@dataclass(frozen=True)
class Activity:
    at: float
    """When the repository was last pushed to, or last had a notice."""
    has_open_case: bool
    repositories: int
    """How many its installation has."""


@dataclass(frozen=True)
class PollingDelay:
    installation: int
    reason: str
    """The cause and its cure, in finished sentences."""
    until: float
    """It is forgotten then, unless it has happened again."""


class PollingState:
    redis: Any
    schedule: Schedule

    async def activity(self, repo: Repo) -> Activity:
        pushes = pushes_key(repo.installation)
        async with self.redis.pipeline() as pipe:
            pipe.hget(Actor(repo.installation, repo.id).name, "active_at").hget(pushes, repo.id)
            pipe.exists(repo_key(repo.id, "open")).hlen(pushes)
            *times, has_open_case, repositories = await pipe.execute()
        return Activity(max(float(at or 0) for at in times), bool(has_open_case), repositories)

    async def save_pushes(self, installation: int, pushed_at: Mapping[int, float]) -> None:
        """By repository id. One that has been pushed to since the last call is scanned soon."""
        key = pushes_key(installation)
        known = {int(id): float(at) for id, at in (await self.redis.hgetall(key)).items()}
        changed = {id: at for id, at in pushed_at.items() if known.get(id) != at}
        for repo_id in changed:
            if known.get(repo_id):
                await self.schedule.call(_PUSHED, Actor(installation, repo_id))
        if changed:
            await self.redis.hset(key, mapping=changed)

    async def labelling_turn(self, installation: int, at_once: int, seconds_apart: float) -> bool:
        """Takes a turn if the installation has one left."""
        arguments = (time.time(), at_once, seconds_apart)
        return bool(await self.redis.eval(_TAKE_TURN, 1, labelling_key(installation), *arguments))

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
