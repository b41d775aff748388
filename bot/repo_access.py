"""A repository as the App reaches it: its API, its mirror and its notes in the store."""

import asyncio
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import TypeVar

from bot.domain.errors import Retryable
from bot.domain.policy import Policy
from bot.domain.settings import Settings
from bot.domain.subject import Repo
from bot.github import App, Client
from bot.memory import FlakeLedger, Memory
from bot.signals.config import ConfigError
from bot.signals.config_file import read_policy
from bot.signals.workflows import Workflow, parse_workflows
from bot.store import Store
from sandbox import remote
from sandbox.remote import Remote, TokenRefused, Unreachable
from sandbox.repository import GitError, Repository

T = TypeVar("T")
WORKFLOWS = ".github/workflows"
_MOST_PARSED = 32
_parsed: dict[str, tuple[Workflow, ...]] = {}
"""The folders of workflows that were read last, by tree id. Hundreds of files take seconds."""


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
        """Runs a git transfer off the event loop, and once more if a second try may do better."""
        origin = await self.github.remote()
        try:
            return await asyncio.to_thread(action, self.mirror, origin)
        except TokenRefused:
            await self.github.current()  # The API replaces an old token, and waits for a new one.
        except Unreachable:
            pass
        except GitError:
            # Git can only go by name, and a former name may now be another repository's.
            if (now := await self.github.current()).url == self.repo.url:
                raise
            await self.store.save_repo(now)
            self.github.repo = now
        origin = await self.github.remote()
        try:
            return await asyncio.to_thread(action, self.mirror, origin)
        except Unreachable as error:
            raise Retryable(str(error)) from error

    async def push(self, sha: str | None, branch: str, expected: str | None) -> None:
        """Moves or deletes a branch, if it still is at `expected`."""
        default = self.repo.default_branch
        await self.git(
            lambda mirror, origin: remote.push(mirror, origin, sha, branch, expected, default)
        )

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
            return read_policy(mirror, default_tip), ""
        except ConfigError as error:
            return Policy(), str(error)

    async def workflows(self, sha: str) -> tuple[Workflow, ...]:
        mirror = self.mirror if self.mirror.has(sha) else await self.fetch(sha)
        if not (folder := mirror.entry(sha, WORKFLOWS)):
            return ()
        if (parsed := _parsed.pop(folder.id, None)) is None:
            files = await asyncio.to_thread(mirror.files_in, sha, WORKFLOWS)
            parsed = await asyncio.to_thread(parse_workflows, files)
        _parsed[folder.id] = parsed
        if len(_parsed) > _MOST_PARSED:
            del _parsed[next(iter(_parsed))]
        return parsed
