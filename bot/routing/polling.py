"""Finding what happened without a webhook: the polling mode, and the recovery from lost ones."""

import json
import time
from collections.abc import AsyncIterator
from dataclasses import replace

from bot.ci.checks import STATES, read_status
from bot.domain.notice import Notice, Topic
from bot.effects import case_copies, open_case
from bot.github.client import COMMENTS, stamp
from bot.github.connection import PAGE
from bot.github.records import WorkflowRun
from bot.repo_access import RepoAccess

CURSOR = "cursor"
FIRST_LOOK_BACK = 600
OVERLAP = 120
"""GitHub lists some things late, so the cursor trails the newest thing seen."""
OUTSIDE_CI_SECONDS = 7200
LONGEST_RUN_SECONDS = 3600
Sighting = tuple[Notice, float, str]
"""A notice, when the thing happened, and what tells it from an earlier one like it."""


async def scan(access: RepoAccess) -> None:
    """While nothing happens the cursor stays, so every read is a free 304."""
    if stored := await access.note(CURSOR):
        since, seen = json.loads(stored)
    else:
        since, seen = time.time() - FIRST_LOOK_BACK, []
        await _take_up_open_cases(access)
    repo = access.repo
    blank = Notice(repo.installation, repo.id, repo.full_name, Topic.RED)
    sightings = [
        sighting
        for source in (_commits, _threads, _comments)
        async for sighting in source(access, blank, since)
    ]
    keys = []
    for notice, at, state in sorted(sightings, key=lambda sighting: sighting[1]):
        keys.append(f"{notice.topic} {notice.sha} {notice.number} {notice.comment_id} {at} {state}")
        if keys[-1] not in seen:
            await access.store.notify(notice)
    newest = max((at for _, at, _ in sightings), default=0)
    await access.set_note(CURSOR, json.dumps([max(since, newest - OVERLAP), keys]))


async def _take_up_open_cases(access: RepoAccess) -> None:
    """With no cursor, this is a new installation or a new Redis."""
    for issue in await access.github.issues(creator=access.github.login, state="open"):
        if case := await case_copies.read(access, issue):
            await open_case.latest(access, case.subject)


async def _runs(access: RepoAccess, since: float) -> AsyncIterator[WorkflowRun]:
    """They are listed by when they began. The first page is read whole, for its re-runs."""
    count = 0
    async for run in access.github.runs():
        yield run
        if (count := count + 1) >= PAGE and run.created_at < since - LONGEST_RUN_SECONDS:
            return


async def _commits(access: RepoAccess, blank: Notice, since: float) -> AsyncIterator[Sighting]:
    github, default = access.github, access.repo.default_branch
    async for run in _runs(access, since):
        if run.status == "completed" and run.updated_at >= since:
            red = run.conclusion in STATES and run.conclusion not in ("success", "action_required")
            red = red or run.conclusion == "cancelled"  # So Actions reports a job's timeout.
            branch = run.head_branch if run.head_repo == access.repo.id else ""
            topic = Topic.RED if red else Topic.CHECKED
            notice = replace(blank, topic=topic, sha=run.head_sha, branch=branch)
            yield notice, run.updated_at, f"{run.id} {run.conclusion}"
    if not (tip := await github.tip(default)):
        return
    yield replace(blank, topic=Topic.PUSHED, branch=default), 0, tip
    # Other CI systems have no list of runs, so their commits are read one by one.
    heads = {tip: default}
    async for pull in github.open_pulls():
        if pull.updated_at < time.time() - OUTSIDE_CI_SECONDS or not await access.note(
            "outside-ci"
        ):
            break
        heads[pull.head_sha] = pull.head if pull.head_repo == access.repo.id else ""
    for sha, branch in heads.items():
        status = await read_status(access, sha, explain=False)
        if any(not check.run_id for check in status.checks):
            await access.set_note("outside-ci", "yes")
        if status.checks and not status.running:
            topic = Topic.RED if status.red else Topic.CHECKED
            state = str(max(check.id for check in status.checks))
            yield replace(blank, topic=topic, sha=sha, branch=branch), 0, state


async def _threads(access: RepoAccess, blank: Notice, since: float) -> AsyncIterator[Sighting]:
    github = access.github
    with_a_case = {
        number
        for case in await access.store.open_cases(access.repo.id)
        for number in (case.subject.number, case.draft and case.draft.number)
    }
    for issue in await github.issues(since=stamp(since)):
        notice = replace(blank, topic=Topic.PULL if issue.pull_url else Topic.ISSUE)
        if issue.pull_url or issue.labels or issue.number in with_a_case:
            state = f"{issue.state} {issue.labels}"
            yield replace(notice, number=issue.number), issue.updated_at, state
        if issue.pull_url and issue.number in with_a_case:
            for review in await github.reviews(issue.number):
                if review.submitted_at >= since and not review.by_bot:
                    notice = replace(blank, topic=Topic.REVIEW, number=issue.number)
                    yield replace(notice, comment_id=review.id), review.submitted_at, ""


async def _comments(access: RepoAccess, blank: Notice, since: float) -> AsyncIterator[Sighting]:
    for topic in COMMENTS:
        for comment in await access.github.comments_since(topic, since):
            if comment.created_at >= since and not comment.by_bot:
                sha = comment.commit_id if topic is Topic.COMMIT_COMMENT else ""
                notice = replace(blank, topic=topic, sha=sha, number=comment.number)
                yield replace(notice, comment_id=comment.id), comment.created_at, ""
