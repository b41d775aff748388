"""An actor's queues, as the holder of its lease works through them."""

import time
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from bot.domain.case import Case, Phase
from bot.domain.effects import Effect
from bot.domain.events import Event
from bot.domain.notice import Notice
from bot.store.codec import dumps, loads
from bot.store.connection import Command
from bot.store.keys import CLOSED, LAST_SCAN, Actor, repo_key
from bot.store.schedule import Lease, Schedule

# The notice in hand leaves the inbox, so that an equal one is queued again and not merged into it.
_NEXT_NOTICE = """
if redis.call('GET', lease) ~= ARGV[3] then return false end
if redis.call('HEXISTS', actor, 'notice') == 0 then
  local notice = redis.call('ZPOPMIN', actor .. ':inbox')[1]
  if notice then redis.call('HSET', actor, 'notice', notice) end
end
return redis.call('HGET', actor, 'notice')
"""


@dataclass(frozen=True)
class Streak:
    """The failures in a row of the work at the head of the queue."""

    count: int = 0
    since: float = 0


class Queues:
    """Each write is one step, and raises LeaseLapsed instead if the lease is gone."""

    def __init__(self, redis: Any, schedule: Schedule, lease: Lease) -> None:
        self._redis, self._schedule, self._lease = redis, schedule, lease
        self.actor = lease.actor

    async def pending(self) -> tuple[Event | None, list[Effect]]:
        """A case's next event, and all of its pending effects."""
        async with self._redis.pipeline() as pipe:
            pipe.lindex(self.actor.key("inbox"), 0).lrange(self.actor.key("effects"), 0, -1)
            event, effects = await pipe.execute()
        return event and loads(Event, event), [loads(Effect, effect) for effect in effects]

    async def post(self, event: Event) -> None:
        await self._write(("RPUSH", self.actor.key("inbox"), dumps(event)))

    async def decided(self, event: Event, case: Case, effects: Sequence[Effect]) -> None:
        """Take the event from the inbox, and store it with all that followed from it."""
        pending = [dumps(effect) for effect in effects]
        await self._write(
            ("LPOP", self.actor.key("inbox")),
            ("RPUSH", self.actor.key("audit"), b"\n".join([dumps(event), *pending])),
            *(("RPUSH", self.actor.key("effects"), effect) for effect in pending),
            *saving(case),
        )

    async def replace_event(self, event: Event | None) -> None:
        inbox = self.actor.key("inbox")
        await self._write(("LSET", inbox, 0, dumps(event)) if event else ("LPOP", inbox))

    async def observing(self) -> None:
        """The look that is about to begin answers every wake-up so far."""
        await self._write(("HDEL", self.actor.name, "woken"))

    async def performed(self, result: Event | None) -> None:
        """Drop the first effect. Its result queues behind any reply that came meanwhile."""
        results = [("RPUSH", self.actor.key("inbox"), dumps(result))] if result else []
        await self._write(("LPOP", self.actor.key("effects")), *results, self._end_streak())

    async def next_notice(self) -> Notice | None:
        data = await self._schedule.call(_NEXT_NOTICE, self.actor, self._lease.token)
        return loads(Notice, data) if data else None

    async def handled(self) -> None:
        await self._write(("HDEL", self.actor.name, "notice"), self._end_streak())

    async def requeue(self, notice: Notice, streak: Streak) -> None:
        """Put the notice in hand, in this form, behind all that wait. The next has this streak."""
        inbox = self.actor.key("inbox")
        last = await self._redis.zrange(inbox, -1, -1, withscores=True)
        await self._write(
            ("HDEL", self.actor.name, "notice"),
            ("HSET", self.actor.name, "streak", dumps(streak)),
            ("ZADD", inbox, last[0][1] + 1 if last else 1, dumps(notice)),
        )

    async def scanned_at(self) -> float:
        return float(await self._redis.hget(self.actor.name, "scanned_at") or 0)

    async def scanned(self) -> None:
        scanned = ("HSET", self.actor.name, "scanned_at", time.time())
        await self._write(scanned, ("SET", LAST_SCAN, time.time()), self._end_streak())

    async def streak(self) -> Streak:
        data = await self._redis.hget(self.actor.name, "streak")
        return loads(Streak, data) if data else Streak()

    async def postpone(self, until: float, streak: Streak) -> None:
        """Until then, no wake-up makes the actor due."""
        await self._write(("HSET", self.actor.name, "retry_at", until, "streak", dumps(streak)))

    def _end_streak(self) -> Command:
        return ("HDEL", self.actor.name, "retry_at", "streak")

    async def _write(self, *commands: Command) -> None:
        await self._schedule.write(self._lease, commands)


def saving(case: Case) -> list[Command]:
    """The commands that store a case's state and keep the indexes true to it."""
    actor = Actor.of(case)
    state = ("HSET", actor.name, "state", dumps(case))
    open_cases, slots = repo_key(actor.repo_id, "open"), repo_key(actor.repo_id, "slots")
    if case.phase is not Phase.CLOSED:
        return [state, ("SADD", open_cases, case.id), ("ZREM", CLOSED, case.id)]
    closed = ("ZADD", CLOSED, "NX", time.time(), case.id)
    return [state, closed, ("SREM", open_cases, case.id), ("HDEL", slots, case.id)]
