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
from bot.github.cache import Cache, Scope, SharedCache, Token
from bot.github.client import Client
from bot.github.connection import EVERY_PAGE, Connection, Refused, tolerating
from bot.github.limits import Limits, RateLimit
from bot.github.records import RepoDetails

TOKEN_MARGIN_SECONDS = 300


class App:
    def __init__(self, settings: Settings, redis: Any = None) -> None:
        """With `redis`, it shares its tokens and cached replies with every other worker."""
        # githubkit's own retries would post a comment twice, and sleep out a rate limit.
        connect = partial(
            GitHub, base_url=settings.github_api_url, timeout=30, auto_retry=False, http_cache=False
        )
        self._cache = SharedCache(redis, settings.private_key) if redis else Cache()
        self._anonymous = connect(None)
        auth = AppAuthStrategy(settings.app_id, settings.private_key)
        self._as_app = Connection(connect(auth))
        self._minting: dict[Scope, asyncio.Lock] = defaultdict(asyncio.Lock)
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
        scope, limits = Scope(installation, repo_id), self._limits[installation]
        return Connection(self._anonymous, partial(self._token, scope), scope, self._cache, limits)

    async def _token(self, scope: Scope, refused: str) -> str:
        async with self._minting[scope]:
            token = await self._cache.get(scope, "token", Token) or Token("", 0)
            if token.value == refused or token.expires - time.time() < TOKEN_MARGIN_SECONDS:
                minted = await self._mint(scope)
                expires = datetime.fromisoformat(minted["expires_at"]).timestamp()
                token = Token(minted["token"], expires)
                await self._cache.clear(scope)
                await self._cache.put(scope, "token", token)
            return token.value

    async def _mint(self, scope: Scope) -> Any:
        url = f"/app/installations/{scope.installation}/access_tokens"
        if not scope.repo_id:
            return await self._as_app.send("POST", url)
        with tolerating(422):
            return await self._as_app.send("POST", url, {"repository_ids": [scope.repo_id]})
        raise Refused(404, "The App is not installed on this repository.")
