"""Advances a case or a repository under its lease: load, decide, store, run the effects."""

import asyncio
import errno
import os
import random
import time
from collections.abc import Awaitable, Callable
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import TypeVar

import structlog
from redis import RedisError
from structlog.contextvars import bound_contextvars

from bot.cancelling import cancel
from bot.control import scheduling
from bot.domain.case import Case, Phase
from bot.domain.durations import DAY
from bot.domain.effects import Effect, Observe, Task
from bot.domain.errors import Retryable
from bot.domain.events import Event, Failed, Fault, Result, Woken
from bot.domain.notice import Notice
from bot.domain.settings import Settings
from bot.domain.subject import Repo
from bot.model_slots import ModelCall, ModelSlots
from bot.signals.redaction import redact
from bot.store import Store
from bot.store.polling_state import PollingDelay
from bot.store.queues import FailedNotice, Queues, Streak
from bot.store.schedule import Lease

PATIENCE_SECONDS = 3600
"""An effect is retried for this long. A notice is then still retried, but only once a scan."""
NOTICE_PATIENCE_SECONDS = 7 * DAY
FIRST_RETRY_SECONDS = 0.25
LONGEST_RETRY_SECONDS = 30
LATE_SCAN_SECONDS = 120

T = TypeVar("T")
log = structlog.get_logger()


@dataclass(frozen=True)
class Driver:
    store: Store
    settings: Settings
    decide: Callable[[Case, Event], tuple[Case, tuple[Effect, ...]]]
    perform: Callable[[Case, Effect], Awaitable[Event | None]]
    handle: Callable[[Notice], Awaitable[None]]
    scan: Callable[[Repo], Awaitable[float | None]]
    """Gives the seconds until the next scan, where that is not `scan_seconds`."""
    stopping: asyncio.Event = field(default_factory=asyncio.Event)
    """Once set, the work in hand is finished and the rest is left to the next worker."""

    @cached_property
    def model_slots(self) -> ModelSlots:
        return ModelSlots(self.settings.worker_slots)

    async def advance(self, lease: Lease) -> float | None:
        """Work until the actor has nothing left to do now. Returns when it is next due, if ever."""
        queues = self.store.queues(lease)
        if not lease.actor.case_id:
            return await _RepositoryJob(self, queues).run(lease.due)
        case = await self.store.get(lease.actor.case_id)
        return await _CaseJob(self, queues, case).run() if case else None

    async def timed(self, kind: str, work: Awaitable[T]) -> T:
        began = time.monotonic()
        result = await work
        await self.store.count("work", kind, "done")
        await self.store.count("work_seconds", kind, amount=time.monotonic() - began)
        return result

    async def note_failure(self, kind: str, error: Exception, retry_at: float | None) -> None:
        if retry_at:
            wait = round(retry_at - time.time(), 2)
            log.warning("will retry", work=kind, cause=_cause(error), seconds=wait)
        else:
            log.error("gave up", work=kind, exc_info=error)
        await self.store.count("work", kind, "retried" if retry_at else "failed")


class _CaseJob:
    """Slow effects run as tasks of their own, so that a reply is decided while they run."""

    def __init__(self, driver: Driver, queues: Queues, case: Case) -> None:
        self._driver, self._queues, self._case = driver, queues, case
        self._running: dict[Effect, asyncio.Task[Event | None]] = {}
        self._has_looked = False
        self._retry_at = 0.0

    async def run(self) -> float | None:
        began, settings = time.time(), self._driver.settings
        try:
            while True:
                event, effects = await self._queues.pending()
                if event:
                    await self._decide(event)
                elif effects:
                    if not await self._work_on(effects):
                        return self._resume_at()
                elif self._case.phase is Phase.CLOSED:
                    return None
                elif not self._has_looked:
                    self._has_looked = True
                    await self._queues.post(Woken(time.time()))
                else:
                    # A deadline that the controller left in the past must not make the case spin.
                    deadline = self._case.deadline
                    return time.time() + settings.lease_seconds if deadline < began else deadline
        finally:
            await cancel(*self._running.values())

    def _resume_at(self) -> float:
        """With effects left, it waits for another worker, a retry or a model slot."""
        if self._driver.stopping.is_set() or self._retry_at > time.time():
            return max(self._retry_at, time.time())
        return time.time() + 20 * self._driver.settings.poll_seconds

    async def _decide(self, event: Event) -> None:
        case, queues = self._case, self._queues
        try:
            self._case, effects = self._driver.decide(case, event)
        except Exception as error:
            log.exception("could not decide", on=type(event).__name__)
            # A task that never gets a result would leave the case busy for good.
            if isinstance(event, Result) and not isinstance(event, Failed):
                await queues.replace_event(Failed(event.at, event.turn, Fault.OTHER, _cause(error)))
            else:
                await queues.replace_event(None)
            return
        decided, self._retry_at = self._case, 0
        await queues.decided(event, decided, effects)
        if (decided.phase, decided.outcome) != (case.phase, case.outcome):
            log.info("case moved", phase=decided.phase, outcome=decided.outcome)
        if decided.outcome and decided.outcome != case.outcome:
            await self._driver.store.count("outcomes", decided.outcome)

    async def _work_on(self, effects: list[Effect]) -> bool:
        """Drops, finishes or begins one effect, or waits for one. False if there is none to."""
        if (position := scheduling.first_obsolete(self._case, effects)) is not None:
            if task := self._running.pop(effects[position], None):
                await cancel(task)
            await self._queues.performed(None, position)
        elif ended := next((e for e, task in self._running.items() if task.done()), None):
            await self._finish(ended, self._running.pop(ended), effects.index(ended))
        elif not await self._begin_one(effects):
            if not self._running:
                return False
            pause = 2 * self._driver.settings.poll_seconds
            tasks = self._running.values()
            await asyncio.wait(tasks, timeout=pause, return_when=asyncio.FIRST_COMPLETED)
        return True

    async def _begin_one(self, effects: list[Effect]) -> bool:
        if self._driver.stopping.is_set() or time.time() < self._retry_at:
            return False
        for effect in scheduling.ready(effects, self._running):
            if isinstance(effect, Observe):
                self._has_looked = True
                await self._queues.observing()
            if task := self._start(effect):
                self._running[effect] = task
                if not scheduling.is_interruptible(effect):
                    await asyncio.wait([task])
                    await self._finish(effect, self._running.pop(effect), effects.index(effect))
                return True
        return False

    def _start(self, effect: Effect) -> asyncio.Task[Event | None] | None:
        """None if it needs a model slot, and there is none."""
        driver, call = self._driver, ModelCall(self._queues.actor, isinstance(effect, Task))
        calls_model = driver.settings.has_model and scheduling.calls_model(effect)
        if calls_model and not driver.model_slots.take(call):
            return None
        task = asyncio.create_task(self._perform(self._case, effect))
        # Where the task is dropped, asyncio would otherwise log its error as unseen.
        task.add_done_callback(lambda ended: ended.cancelled() or ended.exception())
        if calls_model:
            task.add_done_callback(lambda _: driver.model_slots.free(call))
        return task

    async def _perform(self, case: Case, effect: Effect) -> Event | None:
        return await self._driver.timed(_kind(effect), self._driver.perform(case, effect))

    async def _finish(
        self, effect: Effect, task: asyncio.Task[Event | None], position: int
    ) -> None:
        try:
            result = task.result()
        except Exception as error:
            retry = _next_retry(error, await self._queues.streak(), PATIENCE_SECONDS)
            await self._driver.note_failure(_kind(effect), error, retry[0] if retry else None)
            if retry:
                self._retry_at = retry[0]
                await self._queues.postpone(*retry)
                return
            result = await self._failure(effect, error) if isinstance(effect, Task) else None
        await self._queues.performed(result, position)

    async def _failure(self, task: Task, error: Exception) -> Failed:
        spend = await self._driver.store.spend(self._case)
        new_spend = spend if spend != self._case.spend else None
        return Failed(time.time(), task.turn, Fault.OTHER, _cause(error), new_spend)


class _Paused(Exception):
    """The whole repository waits: for a rate limit to end, or for another worker."""

    def __init__(self, until: float) -> None:
        self.until = until


class _RepositoryJob:
    """A notice that fails is set aside and retried by itself, so that it holds up no other."""

    def __init__(self, driver: Driver, queues: Queues) -> None:
        self._driver, self._queues = driver, queues

    async def run(self, due: float) -> float | None:
        began = time.time()
        try:
            await self._handle_new()
            for failed in await self._queues.failed_notices():
                if failed.retry_at <= time.time() and failed in await self._queues.failed_notices():
                    await self._handle_in_order(failed.notice)
                    await self._handle_new()
            next_scan = await self._scan_if_due(late=began - due)
        except _Paused as paused:
            return paused.until
        retries = [failed.retry_at for failed in await self._queues.failed_notices()]
        return min(filter(None, [next_scan, *retries]), default=None)

    async def _handle_new(self) -> None:
        while notice := await self._queues.next_notice():
            await self._handle_in_order(notice)
            await self._queues.handled()

    async def _handle_in_order(self, notice: Notice) -> None:
        """The failed replies that came earlier in its thread get one more try first."""
        streak = Streak(since=notice.failing_since)
        for failed in await self._queues.failed_notices():
            if failed.notice == notice:
                streak = failed.streak
                break
            if notice.thread and failed.notice.thread == notice.thread:
                await self._handle(failed.notice, failed.streak)
        await self._handle(notice, streak)

    async def _handle(self, notice: Notice, streak: Streak) -> None:
        driver, queues = self._driver, self._queues
        self._pause_if_stopping()
        try:
            with bound_contextvars(topic=notice.topic, sha=notice.sha):
                await driver.timed("notice", driver.handle(notice))
        except Exception as error:
            await self._pause_if_limited("notice", error)
            retry = _next_retry(error, streak, NOTICE_PATIENCE_SECONDS)
            if retry and time.time() - retry[1].since > PATIENCE_SECONDS:
                retry = max(retry[0], time.time() + driver.settings.scan_seconds), retry[1]
            await driver.note_failure("notice", error, retry[0] if retry else None)
            if retry:
                await queues.set_aside(FailedNotice(notice, *retry))
                return
        if streak.count:
            await queues.drop_failed(notice)

    async def _scan_if_due(self, late: float) -> float | None:
        """Returns when the next is due."""
        driver, queues, usual = self._driver, self._queues, self._driver.settings.scan_seconds
        if not (repo := await driver.store.repo(queues.actor.repo_id)):
            return None
        if (began := time.time()) >= await queues.next_scan(usual):
            self._pause_if_stopping()
            try:
                pause = await driver.timed("scan", driver.scan(repo))
            except Exception as error:
                await self._pause_if_limited("scan", error)
                retry = _next_retry(error, await queues.streak(), patience=float("inf"))
                await driver.note_failure("scan", error, retry[0] if retry else None)
                pause, streak = (retry[0] - began, retry[1]) if retry else (usual, Streak())
                await queues.scan_failed(began, pause, streak)
            else:
                await queues.scanned(began, pause or usual)
            if late > LATE_SCAN_SECONDS:
                await driver.store.report_delay(_late_scan(repo, late))
        return await queues.next_scan(usual)

    def _pause_if_stopping(self) -> None:
        if self._driver.stopping.is_set():
            raise _Paused(time.time())

    async def _pause_if_limited(self, kind: str, error: Exception) -> None:
        if isinstance(error, Retryable) and error.after > 0:
            until = time.time() + max(error.after, FIRST_RETRY_SECONDS)
            await self._queues.postpone(until, Streak())
            await self._driver.note_failure(kind, error, until)
            raise _Paused(until) from error


def _late_scan(repo: Repo, seconds: float) -> PollingDelay:
    reason = (
        f"A scan waited {seconds / 60:.0f} minutes for a worker. Unless the workers were stopped, "
        "add one or raise CHRONOS_WORKER_SLOTS."
    )
    return PollingDelay(repo.installation, reason, time.time() + 5 * LATE_SCAN_SECONDS)


def backoff(failures: int) -> float:
    """Seconds to wait after this many earlier failures, spread so that retries do not bunch."""
    longest = min(FIRST_RETRY_SECONDS * 2.0 ** min(failures, 16), LONGEST_RETRY_SECONDS)
    return longest * random.uniform(0.75, 1)


def _next_retry(error: Exception, streak: Streak, patience: float) -> tuple[float, Streak] | None:
    """When to try again, and the streak with this failure in it. None gives up."""
    now = time.time()
    if isinstance(error, Retryable) and error.after > 0:
        # A rate limit is no fault, so it uses up no patience.
        return now + max(error.after, backoff(streak.count)), Streak(streak.count + 1)
    longer = replace(streak, count=streak.count + 1, since=streak.since or now)
    if _may_pass(error) and now - longer.since < patience:
        return now + backoff(streak.count), longer
    return None


def _may_pass(error: Exception) -> bool:
    # A full disk is told by its words, because libgit2's errors carry no number.
    full_disk = any(os.strerror(code) in str(error) for code in (errno.ENOSPC, errno.EDQUOT))
    return full_disk or isinstance(error, Retryable | RedisError)


def _kind(effect: Effect) -> str:
    return type(effect).__name__.lower()


def _cause(error: Exception) -> str:
    """The project's own errors are written for people; any other needs its name to make sense."""
    is_ours = type(error).__module__.startswith(("bot.", "sandbox."))
    text = str(error) if is_ours and str(error) else f"{type(error).__name__}: {error}"
    return redact(text.removesuffix(": "))[:500]
