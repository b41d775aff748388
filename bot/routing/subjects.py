"""Which branch, pull request or queue entry a commit belongs to."""

import re

from bot.domain.subject import BRANCH_PREFIX, Kind, Subject
from bot.github.records import Pull
from bot.repo_access import RepoAccess

QUEUE_BRANCH = re.compile(r"gh-readonly-queue/.+/pr-(\d+)-[0-9a-f]+")
MOST_PULLS_READ = 200


async def subject_of(access: RepoAccess, sha: str, branch: str) -> Subject | None:
    """Decided by the commit: a fork's branch can have any name."""
    repo, github = access.repo, access.github
    if queued := QUEUE_BRANCH.fullmatch(branch):
        return Subject(repo, Kind.QUEUE, queued[1])
    if branch.startswith(BRANCH_PREFIX):
        return None
    tip = await github.tip(repo.default_branch)
    if tip and await access.is_ancestor(sha, tip):
        return Subject(repo, Kind.BRANCH, repo.default_branch)
    pull = await _pull_at(access, sha, branch)
    return Subject(repo, Kind.PULL, str(pull.number)) if pull else None


async def _pull_at(access: RepoAccess, sha: str, branch: str) -> Pull | None:
    """By its branch, or else among those updated last: a push updates its pull request."""
    own = await access.github.open_pull_from(branch) if branch else None
    if own and own.head_sha == sha:
        return own
    read = 0
    async for pull in access.github.open_pulls():
        is_ours = pull.head_repo == access.repo.id and pull.head.startswith(BRANCH_PREFIX)
        if pull.head_sha == sha and not is_ours:
            return pull
        if (read := read + 1) >= MOST_PULLS_READ:
            break
    return None
