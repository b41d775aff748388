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
from bot.github.connection import EVERY_PAGE, Connection, PageCache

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
        self._tokens: dict[int, tuple[str, float]] = {}
        self._minting: dict[int, asyncio.Lock] = defaultdict(asyncio.Lock)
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

    async def client(self, repo: Repo) -> Client:
        return Client(repo, await self.slug(), self._installation(repo.installation))

    async def repository(self, installation: int, full_name: str) -> Repo:
        return _repo(
            installation, await self._installation(installation).get(f"/repos/{full_name}")
        )

    async def installations(self) -> list[int]:
        """Those that are not suspended."""
        listed = self._as_app.each("/app/installations", pages=EVERY_PAGE)
        return [found["id"] async for found in listed if not found.get("suspended_at")]

    async def repositories(self, installation: int) -> list[Repo]:
        listed = self._installation(installation).each(
            "/installation/repositories", key="repositories", pages=EVERY_PAGE
        )
        return [_repo(installation, found) async for found in listed if not found["archived"]]

    def _installation(self, installation: int) -> Connection:
        return Connection(self._anonymous, self._cache, partial(self._token, installation))

    async def _token(self, installation: int, refused: str) -> str:
        async with self._minting[installation]:
            token, expires = self._tokens.get(installation, ("", 0))
            if token == refused or expires - time.time() < TOKEN_MARGIN_SECONDS:
                url = f"/app/installations/{installation}/access_tokens"
                minted = await self._as_app.send("POST", url)
                token = minted["token"]
                expires = datetime.fromisoformat(minted["expires_at"]).timestamp()
                self._tokens[installation] = token, expires
            return token


def _repo(installation: int, found: dict[str, Any]) -> Repo:
    return Repo(
        installation,
        found["id"],
        found["full_name"],
        found["html_url"],
        found["default_branch"],
        found["private"],
    )
