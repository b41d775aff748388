"""Tasks that run for as long as a block does, and outlive an outage."""

import asyncio
from collections.abc import AsyncIterator, Awaitable, Callable, Coroutine
from contextlib import asynccontextmanager
from typing import Any

import structlog
from redis import RedisError

from bot.cancelling import cancel

log = structlog.get_logger()


@asynccontextmanager
async def background(*work: Coroutine[Any, Any, None]) -> AsyncIterator[None]:
    tasks = [asyncio.create_task(coroutine) for coroutine in work]
    try:
        yield
    finally:
        await cancel(*tasks)


async def repeat(step: Callable[[], Awaitable[None]], seconds: float) -> None:
    """Run `step` for ever with a pause between, and log only the first of equal failures."""
    failure = ""
    while True:
        try:
            await step()
            failure = ""
        except Exception as error:
            if str(error) != failure:
                is_bug = not isinstance(error, RedisError | OSError)
                log.error("will retry", work=step.__name__, cause=str(error), exc_info=is_bug)
            failure = str(error)
        await asyncio.sleep(max(seconds, 0.25) if failure else seconds)
