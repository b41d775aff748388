"""What one worker's jobs share: the controller, the effects, the model slots and the counters."""

import asyncio
import time
from collections.abc import Awaitable, Callable
from dataclasses import dataclass, field
from functools import cached_property
from typing import TypeVar

import structlog

from bot.domain.case import Case
from bot.domain.effects import Effect
from bot.domain.events import Event
from bot.domain.notice import Notice
from bot.domain.settings import Settings
from bot.domain.subject import Repo
from bot.driver import retries
from bot.driver.model_slots import ModelSlots
from bot.store import Store

T = TypeVar("T")
log = structlog.get_logger()


@dataclass(frozen=True)
class Wiring:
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

    async def timed(self, kind: str, work: Awaitable[T]) -> T:
        began = time.monotonic()
        result = await work
        await self.store.count("work", kind, "done")
        await self.store.count("work_seconds", kind, amount=time.monotonic() - began)
        return result

    async def note_failure(self, kind: str, error: Exception, retry_at: float | None) -> None:
        if retry_at:
            wait = round(retry_at - time.time(), 2)
            log.warning("will retry", work=kind, cause=retries.cause(error), seconds=wait)
        else:
            log.error("gave up", work=kind, exc_info=error)
        await self.store.count("work", kind, "retried" if retry_at else "failed")
