"""The worker: the driver, wired to GitHub and the controller."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from bot.control import decide
from bot.domain.settings import Settings
from bot.driver import Driver
from bot.github import App
from bot.runners.app import AppRunner
from bot.runners.router import Router
from bot.store import Store
from handlers.jobs import Jobs
from handlers.upkeep import Upkeep


@asynccontextmanager
async def running_worker(settings: Settings) -> AsyncIterator[Store]:
    """A worker in the current event loop, for as long as the block lasts."""
    async with Store.connect(settings) as store, App(settings) as app:
        runner, router = AppRunner(app, store, settings), Router(app, store, settings)
        driver = Driver(store, settings, decide, runner.perform, router.handle, router.scan)
        async with Jobs(driver).running(), Upkeep(store, settings, app).running():
            yield store
