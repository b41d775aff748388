"""A repository as the App reaches it: its API, its mirror and its notes in the store."""

import asyncio
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import TypeVar

from bot.domain.errors import Retryable
from bot.domain.policy import CONFIG_PATH, Policy
from bot.domain.settings import Settings
from bot.domain.subject import Repo
from bot.github import App, Client
from bot.memory import FlakeLedger, Memory
from bot.signals.config import ConfigError, parse_policy
from bot.signals.workflows import Workflow, parse_workflows
from bot.store import Store
from sandbox import remote
from sandbox.remote import Remote, Unreachable
from sandbox.repository import Repository

T = TypeVar("T")


@dataclass(frozen=True)
class RepoAccess:
    github: Client
    store: Store
    settings: Settings

    @classmethod
    async def of(cls, repo: Repo, app: App, store: Store, settings: Settings) -> "RepoAccess":
        """The stored repository is preferred, since it follows renames."""
        return cls(await app.client(await store.repo(repo.id) or repo), store, settings)

    @property
    def repo(self) -> Repo:
        return self.github.repo

    @cached_property
    def mirror(self) -> Repository:
        return Repository(self.settings.data_dir / "mirrors" / str(self.repo.id))

    @property
    def memory(self) -> Memory:
        return Memory(self.store.redis)

    @property
    def ledger(self) -> FlakeLedger:
        return FlakeLedger(self.store.redis)

    async def note(self, name: str) -> str:
        return (await self.store.note(self.repo.id, name) or b"").decode()

    async def set_note(self, name: str, value: str, days: float = 90) -> None:
        await self.store.set_note(self.repo.id, name, value, days)

    async def fetch(self, sha: str) -> Repository:
        await self.git(lambda mirror, origin: remote.fetch(mirror, origin, sha))
        return self.mirror

    async def git(self, action: Callable[[Repository, Remote], T]) -> T:
        """Runs a git transfer off the event loop, with a new token if the first try fails."""
        origin = await self.github.remote()
        try:
            return await asyncio.to_thread(action, self.mirror, origin)
        except Unreachable:
            origin = await self.github.remote(refused=origin.token)
        try:
            return await asyncio.to_thread(action, self.mirror, origin)
        except Unreachable as error:
            raise Retryable(str(error)) from error

    async def is_ancestor(self, older: str, newer: str) -> bool:
        """True of a commit and itself."""
        mirror = await self.fetch(newer)
        return (
            mirror.has(older) and await asyncio.to_thread(mirror.merge_base, older, newer) == older
        )

    async def policy(self, default_tip: str) -> tuple[Policy, str]:
        """The settings on the default branch, or the defaults and what is wrong with them."""
        mirror = await self.fetch(default_tip)
        try:
            return parse_policy(mirror.read(default_tip, CONFIG_PATH)), ""
        except ConfigError as error:
            return Policy(), str(error)

    async def workflows(self, sha: str) -> tuple[Workflow, ...]:
        mirror = self.mirror if self.mirror.has(sha) else await self.fetch(sha)
        return parse_workflows(mirror.files_in(sha, ".github/workflows"))
