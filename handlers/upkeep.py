"""Lists the installed repositories and their last pushes, and applies the retention limits."""

import asyncio
import time
from contextlib import AbstractAsyncContextManager

import structlog

from bot.domain.errors import Retryable
from bot.domain.notice import Notice, Topic
from bot.domain.settings import Settings
from bot.domain.subject import Repo
from bot.driver.retries import backoff
from bot.github import App, Refused
from bot.store import Store
from handlers.background import background, repeat
from handlers.mirrors import prune

RETENTION_SECONDS = 300

log = structlog.get_logger()


class Upkeep:
    def __init__(self, store: Store, settings: Settings, app: App) -> None:
        self._store, self._settings, self._app = store, settings, app
        self._failures = 0
        self._listed = False
        self._missing: set[Repo] = set()
        self._not_before: dict[int, float] = {}

    def running(self) -> AbstractAsyncContextManager[None]:
        return background(
            repeat(self._list_when_due, 10 * self._settings.poll_seconds),
            repeat(self._apply_retention, RETENTION_SECONDS),
        )

    async def _list_when_due(self) -> None:
        """At start, and then one worker a period. A wiped Redis ends the period at once."""
        if not await self._store.claim_listing(self._settings.scan_seconds) and self._listed:
            return
        try:
            await self.list_repositories()
            self._listed, self._failures = True, 0
        except Exception as error:
            log.warning("could not list the installed repositories", cause=str(error))
            asked = error.after if isinstance(error, Retryable) else 0
            await asyncio.sleep(max(asked, backoff(self._failures)))
            self._listed, self._failures = False, self._failures + 1

    async def list_repositories(self) -> None:
        known, listed, unread = await self._store.repos(), set[int](), set[int]()
        known_ids = {repo.id for repo in known}
        for installation in await self._app.installations():
            if (pushes := await self._pushes(installation)) is None:
                unread.add(installation)
            else:
                await self._save(installation, pushes, known_ids)
                listed |= {repo.id for repo in pushes}
        # Pages can shift while they are read, so one absence does not prove a removal.
        missing = {r for r in known if r.id not in listed and r.installation not in unread}
        for repo in missing & self._missing:
            if not await self._is_suspended(repo):
                lost = Notice(repo.installation, repo.id, repo.full_name, Topic.REMOVED)
                await self._store.notify(lost)
        self._missing = missing

    async def _pushes(self, installation: int) -> dict[Repo, float] | None:
        """None while it cannot be listed. Its trouble must not hide the others."""
        if time.time() < self._not_before.get(installation, 0):
            return None
        try:
            return await self._app.pushes(installation)
        except (Refused, Retryable) as error:
            log.warning("could not list", installation=installation, cause=str(error))
            if isinstance(error, Retryable):
                self._not_before[installation] = time.time() + error.after
            return None

    async def _save(self, installation: int, pushes: dict[Repo, float], known: set[int]) -> None:
        await self._store.save_pushes(installation, {repo.id: at for repo, at in pushes.items()})
        for repo in pushes:
            if repo.id not in known:  # Its webhook was lost, or there are none.
                found = Notice(repo.installation, repo.id, repo.full_name, Topic.INSTALLED)
                await self._store.notify(found)
            await self._store.save_repo(repo)

    async def _is_suspended(self, repo: Repo) -> bool:
        """A suspended installation is not listed either, but it keeps its data."""
        try:
            await self._app.repository_by_id(repo.installation, repo.id)
        except Refused as refusal:
            return refusal.status == 403
        return False

    async def _apply_retention(self) -> None:
        settings = self._settings
        await self._store.expire_cases(settings.case_retention_days)
        while not self._listed:  # until then, an unknown repository may well be installed
            await asyncio.sleep(10 * settings.poll_seconds)
        installed = {repo.id for repo in await self._store.repos()}
        await asyncio.to_thread(prune, settings.data_dir, installed, settings.mirror_retention_days)
