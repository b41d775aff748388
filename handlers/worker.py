"""The worker: the driver, wired to GitHub and the controller."""

import asyncio
from collections.abc import AsyncIterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import asynccontextmanager
from functools import partial

from bot.control import decide
from bot.domain.case import Case
from bot.domain.effects import Effect, Investigate, Observe
from bot.domain.errors import Retryable
from bot.domain.events import Event, Failed, Investigated
from bot.domain.notice import Notice, Topic
from bot.domain.settings import Settings
from bot.driver import Driver
from bot.effects.on_github import OnGitHub
from bot.github import App
from bot.routing.router import Router
from bot.store import Store
from handlers import mirrors
from handlers.jobs import Jobs
from handlers.upkeep import Upkeep
from sandbox.repository import GitError, MissingCommit


@asynccontextmanager
async def running_worker(settings: Settings) -> AsyncIterator[Store]:
    """A worker in the current event loop, for as long as the block lasts."""
    # By default two cores get six threads, which one installation's slow fetches could all hold.
    threads = ThreadPoolExecutor(3 * settings.worker_slots + 4)
    asyncio.get_running_loop().set_default_executor(threads)
    async with Store.connect(settings) as store, App(settings, store.redis) as app:
        jobs = Jobs(wired_driver(app, store, settings))
        async with jobs.running(), Upkeep(store, settings, app).running():
            yield store


def wired_driver(app: App, store: Store, settings: Settings) -> Driver:
    effects, router = OnGitHub(app, store, settings), Router(app, store, settings)

    async def handle(notice: Notice) -> None:
        await router.handle(notice)
        if notice.topic is Topic.REMOVED:
            await asyncio.to_thread(mirrors.delete, settings.data_dir, notice.repo_id)

    async def perform(case: Case, effect: Effect) -> Event | None:
        if isinstance(effect, Observe):
            await router.follow_default_branch(case.subject.repo)
        return await _perform(effects, settings, case, effect)

    return Driver(store, settings, decide, perform, handle, router.scan)


async def _perform(
    effects: OnGitHub, settings: Settings, case: Case, effect: Effect
) -> Event | None:
    """A failure counts against a case only if this worker's disk and mirror are sound."""
    check = partial(mirrors.require_sound, settings.data_dir, case.subject.repo.id, case.base)
    if isinstance(effect, Investigate):
        mirrors.require_room(settings.data_dir)  # Before a model is paid for what cannot be kept.
    try:
        result = await effects.perform(case, effect)
    except MissingCommit as error:
        # Someone replaced the mirror meanwhile. A repeat fetches or rebuilds what it needs.
        raise Retryable(str(error)) from error
    except GitError:
        await asyncio.to_thread(check)
        raise
    is_unusable = isinstance(result, Investigated) and result.proposal and result.proposal.problem
    if is_unusable or isinstance(result, Failed):
        await asyncio.to_thread(check)
    return result
