"""How the server's commands start and end."""

import asyncio
import signal
from collections.abc import AsyncIterator, Awaitable, Callable, Coroutine
from contextlib import AbstractAsyncContextManager, asynccontextmanager
from typing import Any

import uvloop
from redis import RedisError

from bot.domain.settings import Settings, SettingsError, server_settings
from bot.signals.redaction import redact
from bot.store import Store
from bot.store.codec import FormatError
from handlers.commands import BadInput
from handlers.logs import configure_logging, register_secrets
from handlers.private_redis import with_redis


def run_until_signalled(service: Callable[[Settings], AbstractAsyncContextManager[object]]) -> int:
    """Run a service with the server's settings and its Redis, until SIGTERM or Ctrl-C."""

    async def main() -> int:
        signalled = asyncio.Event()
        for number in (signal.SIGTERM, signal.SIGINT):
            asyncio.get_running_loop().add_signal_handler(number, signalled.set)
        async with _settings() as settings, service(settings):
            await signalled.wait()
        return 0

    return _run(main)


def run_with_store(command: Callable[[Store], Awaitable[int]]) -> int:
    """Run an operator's command on the server's data, whether or not the server is up."""

    async def main() -> int:
        async with _settings() as settings, Store.connect(settings) as store:
            return await command(store)

    return _run(main)


@asynccontextmanager
async def _settings() -> AsyncIterator[Settings]:
    given = server_settings()
    register_secrets(given)
    async with with_redis(given) as settings:
        yield settings


def _run(main: Callable[[], Coroutine[Any, Any, int]]) -> int:
    configure_logging()
    try:
        return uvloop.run(main())
    except (SettingsError, FormatError) as error:
        raise BadInput(str(error)) from None
    except RedisError as error:
        raise BadInput(f"cannot use Redis (REDIS_URL): {redact(str(error))}") from None
