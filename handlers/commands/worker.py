"""`chronos worker`."""

import argparse
import tempfile
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from pathlib import Path

from bot.domain.settings import Settings, SettingsError
from handlers.background import background, repeat
from handlers.process import run_until_signalled
from handlers.worker import running_worker

ALIVE = "chronos-worker-alive"
"""A file in the temporary folder that a liveness probe can watch, since a worker has no port."""


def configure(parser: argparse.ArgumentParser) -> None:
    parser.epilog = "Settings come from the environment and ./.env."


def run(args: argparse.Namespace) -> int:
    return run_until_signalled(_work)


async def _show_life() -> None:
    Path(tempfile.gettempdir(), ALIVE).touch()


@asynccontextmanager
async def _work(settings: Settings) -> AsyncIterator[None]:
    if not settings.has_app:
        raise SettingsError(
            "no App: set APP_ID and PRIVATE_KEY, or run `chronos serve` to make one"
        )
    async with running_worker(settings), background(repeat(_show_life, 10)):
        yield
