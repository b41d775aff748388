"""Marks what a scan found that a case has already seen, so that the case is not woken for it.

A scan finds again each run that a webhook reported, and each pull request that Chronos wrote on.
"""

from collections.abc import Sequence
from dataclasses import replace

from bot.control import waking
from bot.domain.notice import Notice, Topic
from bot.repo_access import RepoAccess


async def marked(access: RepoAccess, notices: Sequence[Notice], since: float) -> list[Notice]:
    """Only a version that some case has seen is kept, since notices that differ are not merged."""
    cases = await access.store.open_cases(access.repo.id) if notices else []
    seen = {version for case in cases for version in waking.versions_seen(case)}
    theirs = {n for case in cases for n in (case.subject.number, case.draft and case.draft.number)}
    numbers = {notice.number for notice in notices if notice.topic is Topic.PULL}
    pulls = await _pull_versions(access, numbers & theirs, since)

    def with_version(notice: Notice) -> Notice:
        version = pulls.get(notice.number, "") if notice.topic is Topic.PULL else notice.version
        return replace(notice, version=version if version in seen else "")

    return list(map(with_version, notices))


async def _pull_versions(access: RepoAccess, wanted: set[int], since: float) -> dict[int, str]:
    """One list tells of all that were updated lately. A closed one is not in it."""
    versions: dict[int, str] = {}
    if wanted:
        async for pull in access.github.open_pulls():
            as_draft = waking.draft_version(pull.number, pull.head_sha, pull.base)
            versions[pull.number] = as_draft if pull.author == access.github.login else pull.version
            if pull.updated_at < since or wanted <= versions.keys():
                break
    return versions
