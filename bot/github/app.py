"""The GitHub App: who it is, where it is installed, and its installations' tokens."""

import asyncio
import time
from collections import defaultdict
from contextlib import AsyncExitStack
from datetime import datetime
from functools import partial
from typing import Any, Self

from githubkit import AppAuthStrategy, GitHub

from bot.domain.settings import Settings
from bot.domain.subject import Repo
from bot.github.client import Client
from bot.github.connection import EVERY_PAGE, Connection, Refused, tolerating
from bot.github.limits import Limits, RateLimit
from bot.github.page_cache import PageCache
from bot.github.records import RepoDetails

TOKEN_MARGIN_SECONDS = 300


class App:
    def __init__(self, settings: Settings) -> None:
        # githubkit's own retries would post a comment twice, and sleep out a rate limit.
        connect = partial(
            GitHub, base_url=settings.github_api_url, timeout=30, auto_retry=False, http_cache=False
        )
        self._cache = PageCache()
        self._anonymous = connect(None)
        auth = AppAuthStrategy(settings.app_id, settings.private_key)
        self._as_app = Connection(connect(auth), self._cache)
        self._tokens: dict[tuple[int, int], tuple[str, float]] = {}
        self._minting: dict[tuple[int, int], asyncio.Lock] = defaultdict(asyncio.Lock)
        self._limits: dict[int, Limits] = defaultdict(Limits)
        self._slug = ""
        self._open = AsyncExitStack()

    async def __aenter__(self) -> Self:
        await self._open.enter_async_context(self._anonymous)
        await self._open.enter_async_context(self._as_app.github)
        return self

    async def __aexit__(self, *_: object) -> None:
        await self._open.aclose()

    async def slug(self) -> str:
        self._slug = self._slug or (await self._as_app.get("/app"))["slug"]
        return self._slug

    async def client(self, repo: Repo, narrowed: bool = True) -> Client:
        """Its token reaches only that repository.

        `narrowed=False` uses the installation's one token, and is only for the reads that
        decide whether a quiet repository needs a scan.
        """
        connection = self._connection(repo.installation, repo.id if narrowed else 0)
        return Client(repo, await self.slug(), connection)

    async def repository(self, installation: int, full_name: str) -> Repo:
        found = await self._connection(installation).get(f"/repos/{full_name}", kind=RepoDetails)
        return RepoDetails.model_validate(found).repo(installation)

    async def repository_by_id(self, installation: int, repo_id: int) -> Repo:
        """Refused with 404 if the installation does not have it, even where it is public."""
        return await (await self.client(Repo(installation, repo_id, ""))).current()

    async def installation_of(self, full_name: str) -> int:
        return int((await self._as_app.get(f"/repos/{full_name}/installation"))["id"])

    async def installations(self) -> list[int]:
        """Those that are not suspended."""
        listed = self._as_app.each("/app/installations", pages=EVERY_PAGE)
        return [found["id"] async for found in listed if not found.get("suspended_at")]

    async def repositories(self, installation: int) -> list[Repo]:
        return list(await self.pushes(installation))

    async def pushes(self, installation: int) -> dict[Repo, float]:
        """When each repository that is not archived was last pushed to."""
        listed = self._connection(installation).each(
            "/installation/repositories", key="repositories", pages=EVERY_PAGE, kind=RepoDetails
        )
        found = [RepoDetails.model_validate(each) async for each in listed]
        return {each.repo(installation): each.pushed_at for each in found if not each.archived}

    def rate_limit(self, installation: int) -> RateLimit | None:
        """From the newest reply to this process."""
        return self._limits[installation].reported

    def _connection(self, installation: int, repo_id: int = 0) -> Connection:
        token, scope = partial(self._token, installation, repo_id), f"{installation}/{repo_id}"
        return Connection(self._anonymous, self._cache, token, scope, self._limits[installation])

    async def _token(self, installation: int, repo_id: int, refused: str) -> str:
        scope = installation, repo_id
        async with self._minting[scope]:
            token, expires = self._tokens.get(scope, ("", 0))
            if token == refused or expires - time.time() < TOKEN_MARGIN_SECONDS:
                minted = await self._mint(installation, repo_id)
                token = minted["token"]
                expires = datetime.fromisoformat(minted["expires_at"]).timestamp()
                self._tokens[scope] = token, expires
            return token

    async def _mint(self, installation: int, repo_id: int) -> Any:
        url = f"/app/installations/{installation}/access_tokens"
        if not repo_id:
            return await self._as_app.send("POST", url)
        with tolerating(422):
            return await self._as_app.send("POST", url, {"repository_ids": [repo_id]})
        raise Refused(404, "The App is not installed on this repository.")
