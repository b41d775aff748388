"""An actor's queues, as the holder of its lease works through them."""

import asyncio
import time
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from bot.domain.case import Case, Phase
from bot.domain.effects import Effect
from bot.domain.events import Event
from bot.domain.notice import Notice
from bot.store import audit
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


@dataclass(frozen=True)
class FailedNotice:
    notice: Notice
    retry_at: float
    streak: Streak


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
        await self._write(
            ("LPOP", self.actor.key("inbox")),
            ("RPUSH", self.actor.key("audit"), audit.entry(event, effects)),
            *(("RPUSH", self.actor.key("effects"), dumps(effect)) for effect in effects),
            *saving(case),
        )
        await self._compress_audit()

    async def _compress_audit(self) -> None:
        newest, blocks = self.actor.key("audit"), self.actor.key("audit-blocks")
        if await self._redis.llen(newest) >= audit.ENTRIES_IN_A_BLOCK:
            entries = await self._redis.lrange(newest, 0, audit.ENTRIES_IN_A_BLOCK - 1)
            block = await asyncio.to_thread(audit.block, entries)
            await self._write(("RPUSH", blocks, block), ("LTRIM", newest, len(entries), -1))

    async def replace_event(self, event: Event | None) -> None:
        inbox = self.actor.key("inbox")
        await self._write(("LSET", inbox, 0, dumps(event)) if event else ("LPOP", inbox))

    async def observing(self) -> None:
        """The observation that is about to begin covers every wake-up so far."""
        await self._write(("HDEL", self.actor.name, "woken"))

    async def performed(self, result: Event | None, position: int = 0) -> None:
        """Drop the effect at that position. Its result queues behind any reply that has come."""
        effects = self.actor.key("effects")
        drop: list[Command] = [("LPOP", effects)]
        if position:
            drop = [("LSET", effects, position, ""), ("LREM", effects, 1, "")]
        results = [("RPUSH", self.actor.key("inbox"), dumps(result))] if result else []
        await self._write(*drop, *results, self._end_streak())

    async def next_notice(self) -> Notice | None:
        data = await self._schedule.call(_NEXT_NOTICE, self.actor, self._lease.token)
        return loads(Notice, data) if data else None

    async def handled(self) -> None:
        await self._write(("HDEL", self.actor.name, "notice"), self._end_streak())

    async def failed_notices(self) -> list[FailedNotice]:
        """In the order in which they first failed."""
        stored = await self._redis.hvals(self.actor.key("failed"))
        return sorted((loads(FailedNotice, data) for data in stored), key=lambda f: f.streak.since)

    async def set_aside(self, failed: FailedNotice) -> None:
        await self._write(("HSET", self.actor.key("failed"), dumps(failed.notice), dumps(failed)))

    async def drop_failed(self, notice: Notice) -> None:
        dropped = ("HDEL", self.actor.key("failed"), dumps(notice))
        await self._write(dropped, self._end_streak())

    async def next_scan(self, usual_pause: float) -> float:
        """When it is due. Activity since the last scan cuts a longer pause short."""
        stored = await self._redis.hmget(self.actor.name, "scanned_at", "scan_pause", "active_at")
        scanned_at, pause, active_at = (float(value or 0) for value in stored)
        pause = pause or usual_pause
        return scanned_at + (min(pause, usual_pause) if active_at > scanned_at else pause)

    async def scanned(self, began: float, pause: float) -> None:
        scanned = ("HSET", self.actor.name, "scanned_at", began, "scan_pause", pause)
        await self._write(scanned, ("SET", LAST_SCAN, time.time()), self._end_streak())

    async def scan_failed(self, began: float, pause: float, streak: Streak) -> None:
        name = self.actor.name
        kept = [("HSET", name, "streak", dumps(streak))] if streak.count else []
        tried = ("HSET", name, "scanned_at", began, "scan_pause", pause)
        await self._write(tried, self._end_streak(), *kept)

    async def streak(self) -> Streak:
        data = await self._redis.hget(self.actor.name, "streak")
        return loads(Streak, data) if data else Streak()

    async def postpone(self, until: float, streak: Streak) -> None:
        """Until then, only a reply makes the actor due."""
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
