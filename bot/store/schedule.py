"""When each actor is due, and who holds it.

A leased actor stays in its lane, due when the lease would lapse. So recovery from a dead worker
is no special path: the actor just comes due.
"""

import secrets
import time
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from bot.store.connection import RUN_COMMANDS, Command, packed
from bot.store.keys import LANES, Actor, lane_key

# Every script takes the keys and the first arguments that `Schedule.call` gives it.
_PRELUDE = (
    RUN_COMMANDS
    + """
local lanes, lane, actor, lease = unpack(KEYS)
local installation, now = ARGV[1], tonumber(ARGV[2])
local function due(at)
  redis.call('ZADD', lane, at, actor)
  redis.call('ZADD', lanes, 'LT', at, installation)
end
local function wake()
  if redis.call('EXISTS', lease) == 1 then return redis.call('HSET', actor, 'woken', 1) end
  local waiting_since = tonumber(redis.call('ZSCORE', lane, actor)) or now
  local retry_at = tonumber(redis.call('HGET', actor, 'retry_at')) or 0
  due(math.max(math.min(waiting_since, now), retry_at))
end
"""
)
_HELD = "if redis.call('GET', lease) ~= ARGV[3] then return 0 end "
_WRITE = _HELD + "run(ARGV[4]) return 1"
_RENEW = _HELD + "redis.call('PEXPIRE', lease, ARGV[4]) due(now + ARGV[4] / 1000) return 1"
_RELEASE = (
    _HELD
    + """
redis.call('DEL', lease)
if ARGV[4] == '' then redis.call('ZREM', lane, actor) else due(ARGV[4]) end
if redis.call('HDEL', actor, 'woken') == 1 then wake() end
return 1
"""
)
_TAKE = """
local lanes, lane = unpack(KEYS)
local installation, now, token, ms = ARGV[1], tonumber(ARGV[2]), ARGV[3], ARGV[4]
local function first() return unpack(redis.call('ZRANGE', lane, 0, 0, 'WITHSCORES')) end
local taken = false
local actor, at = first()
while actor and not taken and tonumber(at) <= now do
  if redis.call('SET', actor .. ':lease', token, 'NX', 'PX', ms) then
    redis.call('HDEL', actor, 'woken')
    taken = {actor, at}
  end
  redis.call('ZADD', lane, now + (redis.call('PTTL', actor .. ':lease') + 2) / 1000, actor)
  actor, at = first()
end
if actor then redis.call('ZADD', lanes, at, installation)
else redis.call('ZREM', lanes, installation) end
return taken
"""


class LeaseLapsed(Exception):
    """The actor is no longer this worker's, so nothing was written."""


@dataclass(frozen=True)
class Lease:
    actor: Actor
    token: str
    due: float
    """When the actor came due."""


class Schedule:
    def __init__(self, redis: Any, lease_seconds: float) -> None:
        self._redis = redis
        self._lease_ms = max(1, round(lease_seconds * 1000))
        self._scripts: dict[str, Any] = {}
        self._take = redis.register_script(_TAKE)

    async def call(self, lua: str, actor: Actor, *args: str | bytes | float) -> Any:
        """Run Lua about one actor. It can use `wake()` and `run()`; `args` start at ARGV[3]."""
        if lua not in self._scripts:
            self._scripts[lua] = self._redis.register_script(_PRELUDE + lua)
        keys = (LANES, lane_key(actor.installation), actor.name, actor.key("lease"))
        return await self._scripts[lua](keys, (actor.installation, time.time(), *args))

    async def waiting(self) -> list[int]:
        """The installations that may have an actor due, the longest waiting first."""
        return [int(one) for one in await self._redis.zrangebyscore(LANES, "-inf", time.time())]

    async def take(self, installation: int) -> Lease | None:
        """Lease the installation's actor that has been due for longest."""
        token = secrets.token_hex(12)
        arguments = (installation, time.time(), token, self._lease_ms)
        taken = await self._take((LANES, lane_key(installation)), arguments)
        if not taken:
            return None
        return Lease(Actor.named(installation, taken[0].decode()), token, float(taken[1]))

    async def renew(self, lease: Lease) -> bool:
        return bool(await self.call(_RENEW, lease.actor, lease.token, self._lease_ms))

    async def write(self, lease: Lease, commands: Sequence[Command]) -> None:
        """All of the commands if the lease is still held, else none."""
        if not await self.call(_WRITE, lease.actor, lease.token, packed(commands)):
            raise LeaseLapsed

    async def release(self, lease: Lease, due: float | None) -> None:
        """Due then, or never; but at once if it was woken meanwhile and awaits no retry."""
        await self.call(_RELEASE, lease.actor, lease.token, "" if due is None else due)

    async def backlog(self) -> tuple[int, float]:
        """How many actors wait for a worker, and for how many seconds the first has waited."""
        now, count, longest = time.time(), 0, 0.0
        for lane in map(lane_key, await self.waiting()):
            count += await self._redis.zcount(lane, "-inf", now)
            for _, at in await self._redis.zrange(lane, 0, 0, withscores=True):
                longest = max(longest, now - at)
        return count, longest
