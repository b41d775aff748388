"""From "due" to "running": a sweeper, arq's queue, and a heartbeat for each lease.

The sweeper leases what is due and queues a wake-up, whose id is the lease's token. Whichever worker
gets it keeps the lease alive while the driver works. The arq job itself ends at once, because arq
keeps a dead worker's job for as long as its timeout. A lost wake-up is only a lease that lapses.
"""

import asyncio
import time
from collections import Counter
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from typing import Any

import arq
import msgspec
import structlog
from redis import RedisError

from bot.driver import Driver
from bot.store.codec import dumps, loads
from bot.store.schedule import Lease, LeaseLapsed
from handlers.background import background, cancel, repeat
from handlers.mirrors import mark_used

QUEUE = "chronos:jobs"
GRACE_SECONDS = 10
INSTALLATION_SHARE = 2 / 3
"""The part of a worker's slots that one installation can fill."""

log = structlog.get_logger()


class Jobs:
    def __init__(self, driver: Driver) -> None:
        self._driver, self._settings = driver, driver.settings
        self._schedule = driver.store.schedule
        self._queue = arq.ArqRedis(
            driver.store.redis.connection_pool,
            job_serializer=_serialize,
            job_deserializer=msgspec.json.decode,
            default_queue_name=QUEUE,
        )
        self._consumer: arq.Worker | None = None
        self._running: dict[asyncio.Task[None], Lease] = {}
        self._has_finished = asyncio.Event()

    @asynccontextmanager
    async def running(self) -> AsyncIterator[None]:
        """On the way out, work in hand gets a few seconds, and every lease is released."""
        pause = self._settings.poll_seconds
        async with background(repeat(self._sweep_and_wait, 0), repeat(self._consume, pause)):
            try:
                yield
            finally:
                self._driver.stopping.set()
                self._pick_jobs_if_free()
                await asyncio.sleep(pause)  # for a lease that is on its way through the queue
                wake_ups = self._consumer.tasks.values() if self._consumer else ()
                if tasks := [*self._running, *wake_ups]:
                    await asyncio.wait(tasks, timeout=min(GRACE_SECONDS, self._lease_seconds / 3))
                await cancel(*tasks)

    @property
    def _free_slots(self) -> int:
        stopping = self._driver.stopping.is_set()
        return 0 if stopping else self._settings.worker_slots - len(self._running)

    @property
    def _lease_seconds(self) -> float:
        return self._settings.lease_seconds

    def _load(self) -> Counter[int]:
        return Counter(lease.actor.installation for lease in self._running.values())

    def _has_room(self, load: Counter[int], installation: int) -> bool:
        slots = self._settings.worker_slots
        share = max(1, int(slots * INSTALLATION_SHARE))
        return self._free_slots > 0 and load.total() < slots and load[installation] < share

    async def _sweep_and_wait(self) -> None:
        """Work that ends frees a slot, and has often just opened or woken a case."""
        self._has_finished.clear()
        await self._sweep()
        with suppress(TimeoutError):
            await asyncio.wait_for(self._has_finished.wait(), self._settings.poll_seconds)

    async def _sweep(self) -> None:
        """Each free slot goes to the waiting installation that has the fewest."""
        waiting, load = await self._schedule.waiting(), self._load()
        while waiting := [one for one in waiting if self._has_room(load, one)]:
            installation = min(waiting, key=load.__getitem__)
            if lease := await self._schedule.take(installation):
                load[installation] += 1
                await self._queue.enqueue_job("wake", dumps(lease).decode(), _job_id=lease.token)
            else:
                waiting.remove(installation)

    async def _consume(self) -> None:
        """arq's worker ends when Redis goes away, so each call builds a new one."""
        self._consumer = arq.Worker(
            [arq.func(self._wake, name="wake")],
            redis_pool=self._queue,
            queue_name=QUEUE,
            job_serializer=_serialize,
            job_deserializer=msgspec.json.decode,
            job_timeout=10,
            keep_result=0,
            poll_delay=self._settings.poll_seconds / 2,
            handle_signals=False,
        )
        self._pick_jobs_if_free()
        await self._consumer.async_run()

    async def _wake(self, ctx: dict[Any, Any], *args: Any, **_: Any) -> None:
        lease = loads(Lease, args[0].encode())
        if not self._has_room(self._load(), lease.actor.installation):
            await self._schedule.release(lease, lease.due)
            return
        task = asyncio.create_task(self._hold(lease))
        self._running[task] = lease
        task.add_done_callback(self._finished)
        self._pick_jobs_if_free()

    def _finished(self, task: asyncio.Task[None]) -> None:
        del self._running[task]
        self._has_finished.set()
        self._pick_jobs_if_free()

    def _pick_jobs_if_free(self) -> None:
        if self._consumer:
            self._consumer.allow_pick_jobs = self._free_slots > 0

    async def _hold(self, lease: Lease) -> None:
        actor = lease.actor
        structlog.contextvars.bind_contextvars(repo=actor.repo_id, case=actor.case_id or None)
        due: float | None = lease.due
        try:
            if actor.case_id:
                mark_used(self._settings.data_dir, actor.repo_id)
            due = await self._advance_while_held(lease)
        except LeaseLapsed:
            log.warning("lost the lease")
        except RedisError as error:
            log.warning("lost Redis", cause=str(error))
            due = time.time() + 1
        except Exception:
            # Such as state that a newer version stored: another worker may do better.
            log.exception("could not advance")
            due = time.time() + self._lease_seconds
        finally:
            with suppress(RedisError):  # the lease then lapses, to the same end
                await self._schedule.release(lease, due)

    async def _advance_while_held(self, lease: Lease) -> float | None:
        held_until = await self._renew(lease)
        work = asyncio.create_task(self._driver.advance(lease))
        try:
            while True:
                left = held_until - time.monotonic()
                await asyncio.wait([work], timeout=min(left, self._lease_seconds / 4))
                if work.done():
                    return work.result()
                try:
                    held_until = await self._renew(lease)
                except RedisError:
                    # A restart of Redis keeps the lease, so the work goes on while that can hold.
                    if time.monotonic() >= held_until:
                        raise
        finally:
            await cancel(work)

    async def _renew(self, lease: Lease) -> float:
        held_until = time.monotonic() + self._lease_seconds
        if not await self._schedule.renew(lease):
            raise LeaseLapsed
        return held_until


def _serialize(job: dict[str, Any]) -> bytes:
    return msgspec.json.encode(job, enc_hook=repr)  # the hook is for a failed job's exception
