"""A worker's chores: knowing which repositories are installed, and the retention limits."""

import asyncio
from collections.abc import Awaitable, Callable
from contextlib import AbstractAsyncContextManager

import structlog

from bot.domain.errors import Retryable
from bot.domain.notice import Notice, Topic
from bot.domain.settings import Settings
from bot.domain.subject import Repo
from bot.driver import backoff
from bot.store import Store
from handlers.background import background, repeat
from handlers.mirrors import prune

RETENTION_SECONDS = 300

log = structlog.get_logger()


class Upkeep:
    def __init__(
        self, store: Store, settings: Settings, installed: Callable[[], Awaitable[list[Repo]]]
    ) -> None:
        self._store, self._settings, self._installed = store, settings, installed
        self._failures = 0
        self._listed = False
        self._missing: set[Repo] = set()

    def running(self) -> AbstractAsyncContextManager[None]:
        return background(
            repeat(self._list_repositories, 10 * self._settings.poll_seconds),
            repeat(self._apply_retention, RETENTION_SECONDS),
        )

    async def _list_repositories(self) -> None:
        """At start, and then one worker a period. A wiped Redis ends the period at once."""
        if not await self._store.claim_listing(self._settings.scan_seconds) and self._listed:
            return
        self._listed = False
        # Read first, so that a repository installed during the listing is not taken for lost.
        known = await self._store.repos()
        try:
            installed = {repo.id: repo for repo in await self._installed()}
        except Exception as error:
            log.warning("could not list the installed repositories", cause=str(error))
            asked = error.after if isinstance(error, Retryable) else 0
            await asyncio.sleep(max(asked, backoff(self._failures)))
            self._failures += 1
            return
        for repo in installed.values():
            await self._store.save_repo(repo)
        # Pages can shift while they are read, so one absence does not prove a removal.
        missing = {repo for repo in known if repo.id not in installed}
        for repo in missing & self._missing:
            await self._store.notify(
                Notice(repo.installation, repo.id, repo.full_name, Topic.REMOVED)
            )
        self._missing, self._listed, self._failures = missing, True, 0

    async def _apply_retention(self) -> None:
        settings = self._settings
        await self._store.expire_cases(settings.case_retention_days)
        while not self._listed:  # until then, an unknown repository may well be installed
            await asyncio.sleep(10 * settings.poll_seconds)
        installed = {repo.id for repo in await self._store.repos()}
        await asyncio.to_thread(prune, settings.data_dir, installed, settings.mirror_retention_days)
