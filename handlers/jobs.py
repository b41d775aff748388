"""From "due" to "running": a sweeper leases what is due, and an arq job does the work.

arq limits how many jobs run, waits for them at shutdown, and records the worker's health. The lease
adds what arq lacks: one job at a time for an actor, and a quick recovery. arq would keep a dead
worker's job for as long as its timeout, whereas a lease that is not renewed lapses in seconds.
"""

import asyncio
import math
import signal
import time
from collections import Counter
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from typing import Any

import arq
import msgspec
import structlog
from redis import RedisError

from bot.cancelling import cancel
from bot.domain.durations import DAY
from bot.driver import Driver
from bot.driver.model_slots import share_of
from bot.store.codec import dumps, loads
from bot.store.keys import HEALTH
from bot.store.schedule import Lease, LeaseLapsed
from handlers.background import background, repeat
from handlers.mirrors import mark_used

QUEUE = "chronos:jobs"
GRACE_SECONDS = 10
HEALTH_SECONDS = 10

log = structlog.get_logger()


class Jobs:
    """A job that waits for the model holds a model slot in place of one of `worker_slots`."""

    def __init__(self, driver: Driver) -> None:
        self._driver, self._settings = driver, driver.settings
        self._schedule = driver.store.schedule
        self._queue = arq.ArqRedis(
            driver.store.redis.connection_pool,
            job_serializer=_serialize,
            job_deserializer=msgspec.json.decode,
            default_queue_name=QUEUE,
        )
        self._worker: arq.Worker | None = None
        self._held: dict[Lease, asyncio.Task[Any]] = {}
        self._has_finished = asyncio.Event()

    @asynccontextmanager
    async def running(self) -> AsyncIterator[None]:
        """On the way out, work in hand gets a few seconds, and every lease is released."""
        pause = self._settings.poll_seconds
        async with background(repeat(self._sweep_and_wait, 0), repeat(self._run_arq, pause)):
            try:
                async with background(repeat(self._show_health, 1)):
                    yield
            finally:
                self._driver.stopping.set()
                await asyncio.sleep(pause)  # A lease on its way through the queue is given back.
                await self._shut_down_arq()
                # arq cancels once, and knows nothing of jobs from before an outage of Redis.
                await cancel(*self._held.values())
                with suppress(RedisError):  # Any other worker sets it again within a second.
                    await self._queue.delete(HEALTH)

    async def _show_health(self) -> None:
        await self._queue.set(HEALTH, "running", ex=HEALTH_SECONDS + 1, nx=True)

    @property
    def _lease_seconds(self) -> float:
        return self._settings.lease_seconds

    def _load(self) -> Counter[int]:
        """How many of `worker_slots` each installation fills."""
        actors = {lease.actor for lease in self._held} - self._driver.model_slots.holders
        return Counter(actor.installation for actor in actors)

    def _has_room(self, load: Counter[int], installation: int) -> bool:
        slots = self._settings.worker_slots
        has_room = load.total() < slots and load[installation] < share_of(slots)
        return has_room and not self._driver.stopping.is_set()

    async def _sweep_and_wait(self) -> None:
        """Work that ends frees a slot, and has often just opened or woken a case."""
        self._has_finished.clear()
        if self._worker:
            holders = self._driver.model_slots.holders
            self._worker.max_jobs = self._settings.worker_slots + len(holders)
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

    async def _run_arq(self) -> None:
        """arq's worker ends when Redis goes away, so each call builds a new one."""
        self._worker = arq.Worker(
            [arq.func(self._job, name="wake")],
            redis_pool=self._queue,
            queue_name=QUEUE,
            job_serializer=_serialize,
            job_deserializer=msgspec.json.decode,
            max_jobs=3 * self._settings.worker_slots,  # With every model slot of both kinds taken.
            job_timeout=DAY,
            job_completion_wait=math.ceil(min(GRACE_SECONDS, self._lease_seconds / 3)),
            keep_result=0,
            poll_delay=self._settings.poll_seconds / 2,
            health_check_key=HEALTH,
            health_check_interval=HEALTH_SECONDS,
            handle_signals=False,  # `chronos serve` has the web half to stop too.
        )
        await self._worker.async_run()

    async def _shut_down_arq(self) -> None:
        if worker := self._worker:
            stopped = asyncio.Event()
            worker.on_stop = lambda _: stopped.set()
            worker.handle_sig_wait_for_completion(signal.SIGTERM)
            await stopped.wait()
            if worker.tasks:
                await asyncio.wait(worker.tasks.values(), timeout=1)

    async def _job(self, ctx: dict[Any, Any], *args: Any, **_: Any) -> None:
        lease, task = loads(Lease, args[0].encode()), asyncio.current_task()
        assert task
        if not self._has_room(self._load(), lease.actor.installation):
            await self._schedule.release(lease, lease.due)
            return
        self._held[lease] = task
        try:
            await self._hold(lease)
        finally:
            del self._held[lease]
            self._has_finished.set()

    async def _hold(self, lease: Lease) -> None:
        actor = lease.actor
        structlog.contextvars.bind_contextvars(repo=actor.repo_id, case=actor.case_id or None)
        due: float | None = lease.due
        try:
            # Left in the queue, the job would be examined at each of arq's polls, and for a day
            # after a kill.
            await self._queue.zrem(QUEUE, lease.token)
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
            with suppress(RedisError):  # The lease then lapses, to the same end.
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
