"""What a pull request's own commits say: what it is for, and whether one undoes Chronos's."""

import asyncio

from bot.domain.case import Case
from bot.domain.diagnosis import Intent
from bot.repo_access import RepoAccess
from bot.signals.redaction import redact
from sandbox.repository import Commit, Repository

MOST_COMMITS = 20
DESCRIPTION_LENGTH = 12_000
MESSAGE_LENGTH = 600


async def intent(access: RepoAccess, case: Case) -> Intent:
    pull = await access.github.pull(case.subject.number, fresh=False)  # It was just observed.
    commits = await _own_commits(access, case.base, pull.base_sha)
    messages = (redact(commit.message).strip()[:MESSAGE_LENGTH] for commit in reversed(commits))
    began_at = await asyncio.to_thread(access.mirror.merge_base, pull.base_sha, case.base)
    description = redact(pull.body)[:DESCRIPTION_LENGTH]
    return Intent(redact(pull.title), description, tuple(messages), began_at or "")


async def undone_by(access: RepoAccess, head: str, base: str) -> str:
    """A commit that put a file back as it was before a commit of Chronos's."""
    commits = await _own_commits(access, head, base)
    return await asyncio.to_thread(_undoing, access.mirror, commits, access.github.login)


def _undoing(mirror: Repository, newest_first: list[Commit], login: str) -> str:
    for position, ours in enumerate(newest_first):
        if ours.author == login and ours.parents:
            before = ours.parents[0]
            paths = mirror.changed_paths(before, ours.sha)
            for later in reversed(newest_first[:position]):
                if any(mirror.entry(later.sha, p) == mirror.entry(before, p) for p in paths):
                    return later.sha
    return ""


async def _own_commits(access: RepoAccess, head: str, base: str) -> list[Commit]:
    """Newest first."""
    await access.fetch(base)
    mirror = await access.fetch(head)
    history = await asyncio.to_thread(mirror.history, head, MOST_COMMITS)
    return [commit for commit in history if not await access.is_ancestor(commit.sha, base)]
