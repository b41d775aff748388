"""Advances a case: load, decide, store, run the effects."""

import asyncio
import time

import structlog

from bot.cancelling import cancel
from bot.control import scheduling
from bot.domain.case import Case, Phase
from bot.domain.effects import Effect, Observe, Task
from bot.domain.events import Event, Failed, Fault, Result, Woken
from bot.driver import retries
from bot.driver.model_slots import ModelCall
from bot.driver.wiring import Wiring
from bot.store.queues import Queues

log = structlog.get_logger()


class CaseJob:
    """Slow effects run as tasks of their own, so that a reply is decided while they run."""

    def __init__(self, wiring: Wiring, queues: Queues, case: Case) -> None:
        self._wiring, self._queues, self._case = wiring, queues, case
        self._running: dict[Effect, asyncio.Task[Event | None]] = {}
        self._has_looked = False
        self._retry_at = 0.0

    async def run(self) -> float | None:
        began, settings = time.time(), self._wiring.settings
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
        if self._wiring.stopping.is_set() or self._retry_at > time.time():
            return max(self._retry_at, time.time())
        return time.time() + 20 * self._wiring.settings.poll_seconds

    async def _decide(self, event: Event) -> None:
        case, queues = self._case, self._queues
        try:
            self._case, effects = self._wiring.decide(case, event)
        except Exception as error:
            log.exception("could not decide", on=type(event).__name__)
            # A task that never gets a result would leave the case busy for good.
            if isinstance(event, Result) and not isinstance(event, Failed):
                await queues.replace_event(
                    Failed(event.at, event.turn, Fault.OTHER, retries.cause(error))
                )
            else:
                await queues.replace_event(None)
            return
        decided, self._retry_at = self._case, 0
        await queues.decided(event, decided, effects)
        if (decided.phase, decided.outcome) != (case.phase, case.outcome):
            log.info("case moved", phase=decided.phase, outcome=decided.outcome)
        if decided.outcome and decided.outcome != case.outcome:
            await self._wiring.store.count("outcomes", decided.outcome)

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
            pause = 2 * self._wiring.settings.poll_seconds
            tasks = self._running.values()
            await asyncio.wait(tasks, timeout=pause, return_when=asyncio.FIRST_COMPLETED)
        return True

    async def _begin_one(self, effects: list[Effect]) -> bool:
        if self._wiring.stopping.is_set() or time.time() < self._retry_at:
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
        wiring, call = self._wiring, ModelCall(self._queues.actor, isinstance(effect, Task))
        calls_model = wiring.settings.has_model and scheduling.calls_model(effect)
        if calls_model and not wiring.model_slots.take(call):
            return None
        task = asyncio.create_task(self._perform(self._case, effect))
        # Where the task is dropped, asyncio would otherwise log its error as unseen.
        task.add_done_callback(lambda ended: ended.cancelled() or ended.exception())
        if calls_model:
            task.add_done_callback(lambda _: wiring.model_slots.free(call))
        return task

    async def _perform(self, case: Case, effect: Effect) -> Event | None:
        return await self._wiring.timed(_kind(effect), self._wiring.perform(case, effect))

    async def _finish(
        self, effect: Effect, task: asyncio.Task[Event | None], position: int
    ) -> None:
        try:
            result = task.result()
        except Exception as error:
            retry = retries.next_retry(error, await self._queues.streak(), retries.PATIENCE_SECONDS)
            await self._wiring.note_failure(_kind(effect), error, retry[0] if retry else None)
            if retry:
                self._retry_at = retry[0]
                await self._queues.postpone(*retry)
                return
            result = await self._failure(effect, error) if isinstance(effect, Task) else None
        await self._queues.performed(result, position)

    async def _failure(self, task: Task, error: Exception) -> Failed:
        spend = await self._wiring.store.spend(self._case)
        new_spend = spend if spend != self._case.spend else None
        return Failed(time.time(), task.turn, Fault.OTHER, retries.cause(error), new_spend)


def _kind(effect: Effect) -> str:
    return type(effect).__name__.lower()
