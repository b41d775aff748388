"""Advances a case or a repository under its lease: load, decide, store, run the effects."""

import asyncio
import errno
import os
import random
import time
from collections.abc import Awaitable, Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import partial

import structlog
from redis import RedisError
from structlog.contextvars import bound_contextvars

from bot.domain.case import Case, Phase
from bot.domain.effects import Effect, Observe, Report, Task
from bot.domain.errors import Retryable
from bot.domain.events import Event, Failed, Fault, Result, Woken
from bot.domain.notice import Notice
from bot.domain.settings import Settings
from bot.domain.subject import Repo
from bot.signals.redaction import redact
from bot.store import Store
from bot.store.queues import Queues, Streak
from bot.store.schedule import Lease

PATIENCE_SECONDS = 3600
FIRST_RETRY_SECONDS = 0.25
LONGEST_RETRY_SECONDS = 30
TRIES_AT_THE_FRONT = 3

log = structlog.get_logger()


class _Postponed(Exception):
    def __init__(self, until: float) -> None:
        self.until = until


class _GaveUp(Exception):
    """The message is the redacted cause."""


@dataclass(frozen=True)
class Driver:
    store: Store
    settings: Settings
    decide: Callable[[Case, Event], tuple[Case, tuple[Effect, ...]]]
    perform: Callable[[Case, Effect], Awaitable[Event | None]]
    handle: Callable[[Notice], Awaitable[None]]
    scan: Callable[[Repo], Awaitable[None]]
    stopping: asyncio.Event = field(default_factory=asyncio.Event)
    """Once set, the work in hand is finished and the rest is left to the next worker."""

    async def advance(self, lease: Lease) -> float | None:
        """Work until the actor has nothing left to do now. Returns when it is next due, if ever."""
        queues = self.store.queues(lease)
        try:
            return await (self._case(queues) if lease.actor.case_id else self._repository(queues))
        except _Postponed as postponed:
            return postponed.until

    async def _case(self, queues: Queues) -> float | None:
        began, looked = time.time(), False
        case = await self.store.get(queues.actor.case_id)
        while case:
            event, effects = await queues.pending()
            if event:
                case = await self._decide(queues, case, event)
            elif effects and _is_obsolete(case, effects):
                await queues.performed(None)
            elif effects:
                looked = looked or isinstance(effects[0], Observe)
                await self._perform(queues, case, effects[0])
            elif case.phase is Phase.CLOSED:
                break
            elif not looked:
                looked = True
                await queues.post(Woken(time.time()))
            else:
                # A deadline that the controller left in the past must not make the case spin.
                stale = case.deadline < began
                return time.time() + self.settings.lease_seconds if stale else case.deadline
        return None

    async def _decide(self, queues: Queues, case: Case, event: Event) -> Case:
        try:
            decided, effects = self.decide(case, event)
        except Exception as error:
            log.exception("could not decide", on=type(event).__name__)
            # A task that never gets a result would leave the case busy for good.
            if isinstance(event, Result) and not isinstance(event, Failed):
                await queues.replace_event(Failed(event.at, event.turn, Fault.OTHER, _cause(error)))
            else:
                await queues.replace_event(None)
            return case
        await queues.decided(event, decided, effects)
        if (decided.phase, decided.outcome) != (case.phase, case.outcome):
            log.info("case moved", phase=decided.phase, outcome=decided.outcome)
        if decided.outcome and decided.outcome != case.outcome:
            await self.store.count("outcomes", decided.outcome)
        return decided

    async def _perform(self, queues: Queues, case: Case, effect: Effect) -> None:
        if isinstance(effect, Observe):
            await queues.observing()
        result: Event | None = None
        try:
            work = partial(self.perform, case, effect)
            result = await self._try(queues, type(effect).__name__.lower(), work)
        except _GaveUp as cause:
            if isinstance(effect, Task):
                spend = await self.store.spend(case)
                new_spend = spend if spend != case.spend else None
                result = Failed(time.time(), effect.turn, Fault.OTHER, str(cause), new_spend)
        await queues.performed(result)

    async def _repository(self, queues: Queues) -> float | None:
        while notice := await queues.next_notice():
            try:
                with suppress(_GaveUp), bound_contextvars(topic=notice.topic, sha=notice.sha):
                    work = partial(self.handle, notice)
                    await self._try(queues, "notice", work, notice.failing_since)
            except _Postponed:
                await self._let_others_by(queues, notice)
                raise
            await queues.handled()
        return await self._scan_if_due(queues)

    async def _let_others_by(self, queues: Queues, notice: Notice) -> None:
        """A notice that keeps failing goes to the back, since the fault may be its own."""
        streak = await queues.streak()
        if streak.since and streak.count >= TRIES_AT_THE_FRONT and not notice.keeps_its_place:
            await queues.requeue(replace(notice, failing_since=streak.since), Streak(streak.count))
            await self._scan_if_due(queues)

    async def _scan_if_due(self, queues: Queues) -> float | None:
        """Returns when the next is due."""
        repo = await self.store.repo(queues.actor.repo_id)
        if not repo:
            return None
        if time.time() >= await queues.scanned_at() + self.settings.scan_seconds:
            with suppress(_GaveUp):
                await self._try(queues, "scan", partial(self.scan, repo))
            await queues.scanned()
        return await queues.scanned_at() + self.settings.scan_seconds

    async def _try(
        self,
        queues: Queues,
        kind: str,
        work: Callable[[], Awaitable[Event | None]],
        failing_since: float = 0,
    ) -> Event | None:
        """The work's result. Raises _Postponed if it is to be tried again, else _GaveUp."""
        if self.stopping.is_set():
            raise _Postponed(time.time())
        began = time.monotonic()
        try:
            result = await work()
        except Exception as error:
            streak = await queues.streak()
            streak = replace(streak, since=failing_since or streak.since)
            if retry := _next_retry(error, streak, time.time()):
                await queues.postpone(*retry)
                wait = round(retry[0] - time.time(), 2)
                log.warning("will retry", work=kind, cause=_cause(error), seconds=wait)
                await self.store.count("work", kind, "retried")
                raise _Postponed(retry[0]) from error
            log.exception("gave up", work=kind)
            await self.store.count("work", kind, "failed")
            raise _GaveUp(_cause(error)) from error
        await self.store.count("work", kind, "done")
        await self.store.count("work_seconds", kind, amount=time.monotonic() - began)
        return result


def backoff(failures: int) -> float:
    """Seconds to wait after this many earlier failures, spread so that retries do not bunch."""
    longest = min(FIRST_RETRY_SECONDS * 2.0 ** min(failures, 16), LONGEST_RETRY_SECONDS)
    return longest * random.uniform(0.75, 1)


def _next_retry(error: Exception, streak: Streak, now: float) -> tuple[float, Streak] | None:
    if isinstance(error, Retryable) and error.after > 0:
        # A rate limit is no fault, so it uses up no patience.
        return now + max(error.after, backoff(streak.count)), Streak(streak.count + 1)
    since = streak.since or now
    if _may_pass(error) and now - since < PATIENCE_SECONDS:
        return now + backoff(streak.count), Streak(streak.count + 1, since)
    return None


def _may_pass(error: Exception) -> bool:
    # A full disk is told by its words, because libgit2's errors carry no number.
    full_disk = any(os.strerror(code) in str(error) for code in (errno.ENOSPC, errno.EDQUOT))
    return full_disk or isinstance(error, Retryable | RedisError)


def _is_obsolete(case: Case, pending: Sequence[Effect]) -> bool:
    effect, *later = pending
    if isinstance(effect, Task):
        return effect.turn != case.turn or not case.busy
    return isinstance(effect, Report) and effect in later


def _cause(error: Exception) -> str:
    """The project's own errors are written for people; any other needs its name to make sense."""
    is_ours = type(error).__module__.startswith(("bot.", "sandbox."))
    text = str(error) if is_ours and str(error) else f"{type(error).__name__}: {error}"
    return redact(text.removesuffix(": "))[:500]
