"""Finding what happened without a webhook: the polling mode, and the recovery from lost ones."""

import json
import time
from collections.abc import AsyncIterator, Sequence
from dataclasses import dataclass, replace

from bot.ci.checks import read_status
from bot.ci.runs import BLOCKED
from bot.domain.command import COMMAND_WORKFLOW
from bot.domain.conclusions import MAYBE_RED
from bot.domain.notice import Notice, Topic
from bot.domain.subject import LABEL, Kind, Subject
from bot.effects import open_case
from bot.github.client import COMMENTS, stamp
from bot.github.connection import PAGE
from bot.github.records import Issue, WorkflowRun
from bot.repo_access import RepoAccess
from bot.routing import already_seen

CURSOR = "cursor"
CURSOR_DAYS = 3650
TAKE_UP_DUE = "take-up-due"
FIRST_LOOK_BACK = 600
OVERLAP = 120
"""GitHub lists some things late, so the cursor trails the newest thing seen."""
ADDRESS_SECONDS = 1800
"""A list is asked for from a round time, because a new address is never a free 304."""
OUTSIDE_CI_SECONDS = 7200
LONGEST_RUN_SECONDS = 3600
ONLY_FOR_OPEN_CASES = (Topic.CHECKED, Topic.PUSHED, Topic.COMMAND_RAN)
Sighting = tuple[Notice | None, float, str]
"""A notice, when the thing happened, and what tells it from an earlier one like it.

With no notice, it only moves the cursor.
"""


@dataclass(frozen=True)
class Cursor:
    since: float
    seen: Sequence[str]
    """The sightings from `since` on that have been queued."""
    stored: str


async def cursor(access: RepoAccess) -> Cursor:
    """With none stored, this is a new installation or a new Redis."""
    if not (stored := await access.note(CURSOR)):
        stored = json.dumps([time.time() - FIRST_LOOK_BACK, []])
        await access.set_note(TAKE_UP_DUE, "yes")
        await access.set_note(CURSOR, stored, CURSOR_DAYS)
    since, seen = json.loads(stored)
    return Cursor(since, seen, stored)


async def scan(access: RepoAccess) -> bool:
    """False if Redis was wiped meanwhile. The cursor then stays lost, as the notices are.

    While nothing happens the cursor stays, so every read is a free 304.
    """
    repo, store, at_start = access.repo, access.store, await cursor(access)
    if await access.note(TAKE_UP_DUE):
        await open_case.take_up_all(access)
        await store.delete_note(repo.id, TAKE_UP_DUE)
    blank = Notice(repo.installation, repo.id, repo.full_name, Topic.RED)
    since, seen = at_start.since, set(at_start.seen)
    sightings = [
        sighting
        for source in (_commits, _threads)
        async for sighting in source(access, blank, since)
    ]
    has_open_case = (await store.activity(repo)).has_open_case
    keys, new = [], []
    for notice, at, state in sorted(sightings, key=lambda sighting: sighting[1]):
        if not notice:
            continue
        keys.append(f"{notice.topic} {notice.sha} {notice.number} {notice.comment_id} {at} {state}")
        if keys[-1] not in seen and (has_open_case or notice.topic not in ONLY_FOR_OPEN_CASES):
            new.append(notice)
    for notice in await already_seen.marked(access, new, since):
        await store.notify(notice)
    newest = max((at for _, at, _ in sightings), default=0)
    moved = json.dumps([max(since, newest - OVERLAP), keys])
    return await store.replace_note(repo.id, CURSOR, at_start.stored, moved)


async def _runs(access: RepoAccess, since: float) -> AsyncIterator[WorkflowRun]:
    """They are listed by when they began. The first page is read whole, for its re-runs."""
    count = 0
    async for run in access.github.runs():
        yield run
        if (count := count + 1) >= PAGE and run.created_at < since - LONGEST_RUN_SECONDS:
            return


async def _commits(access: RepoAccess, blank: Notice, since: float) -> AsyncIterator[Sighting]:
    github, default = access.github, access.repo.default_branch
    running = set()
    async for run in _runs(access, since):
        if run.status not in ("completed", *BLOCKED):
            running.add(run.head_sha)
        elif run.status == "completed" and run.updated_at >= since:
            yield _finished(access, blank, run), run.updated_at, run.version
    if not (tip := await github.tip(default)):
        return
    yield replace(blank, topic=Topic.PUSHED, branch=default), 0, tip
    # Other CI systems have no list of runs, so their commits are read one by one.
    heads = {tip: default} | await _heads_for_outside_ci(access)
    for sha, branch in heads.items():
        if sha in running:
            continue
        status = await read_status(access, sha, explain=False)
        if any(not check.run_id for check in status.checks):
            await access.set_note("outside-ci", "yes")
        if status.checks and not status.running:
            topic = Topic.RED if status.red else Topic.CHECKED
            state = str(max(check.id for check in status.checks))
            yield replace(blank, topic=topic, sha=sha, branch=branch), 0, state


def _finished(access: RepoAccess, blank: Notice, run: WorkflowRun) -> Notice:
    if run.path.partition("@")[0] == COMMAND_WORKFLOW:
        return replace(blank, topic=Topic.COMMAND_RAN)
    topic = Topic.RED if run.conclusion in MAYBE_RED else Topic.CHECKED
    branch = run.head_branch if run.head_repo == access.repo.id else ""
    return replace(blank, topic=topic, sha=run.head_sha, branch=branch, version=run.version)


async def _heads_for_outside_ci(access: RepoAccess) -> dict[str, str]:
    """The commits and branches of the pull requests that were updated lately."""
    heads: dict[str, str] = {}
    if await access.note("outside-ci"):
        async for pull in access.github.open_pulls():
            if pull.updated_at < time.time() - OUTSIDE_CI_SECONDS or len(heads) >= PAGE:
                break
            heads[pull.head_sha] = pull.head if pull.head_repo == access.repo.id else ""
    return heads


async def _threads(access: RepoAccess, blank: Notice, since: float) -> AsyncIterator[Sighting]:
    github = access.github
    with_a_case = {
        number
        for case in await access.store.open_cases(access.repo.id)
        for number in (case.subject.number, case.draft and case.draft.number)
    }
    listed = await github.issues(since=stamp(_rounded(since)))
    updated = [issue for issue in listed if issue.updated_at >= since]
    for issue in updated:
        notice = replace(blank, topic=Topic.PULL if issue.pull_url else Topic.ISSUE)
        if issue.number in with_a_case or await _may_start_something(access, issue, since):
            state = f"{issue.state} {issue.labels}"
            yield replace(notice, number=issue.number), issue.updated_at, state
        else:
            yield None, issue.updated_at, ""
        if issue.pull_url and issue.number in with_a_case:
            for review in await github.reviews(issue.number):
                if review.submitted_at >= since and not review.by_bot:
                    notice = replace(blank, topic=Topic.REVIEW, number=issue.number)
                    yield replace(notice, comment_id=review.id), review.submitted_at, ""
    # Any other comment updates its issue or pull request.
    for topic in COMMENTS if updated or with_a_case else [Topic.COMMIT_COMMENT]:
        for comment in await github.comments_since(topic, _rounded(since)):
            if comment.created_at >= since and not comment.by_bot:
                sha = comment.commit_id if topic is Topic.COMMIT_COMMENT else ""
                notice = replace(blank, topic=topic, sha=sha, number=comment.number)
                yield replace(notice, comment_id=comment.id), comment.created_at, ""


async def _may_start_something(access: RepoAccess, issue: Issue, since: float) -> bool:
    """A push to a pull request is left out, because its runs are seen by themselves."""
    if not issue.pull_url:
        return LABEL in issue.labels
    if issue.state != "open" or issue.created_at >= since or issue.author == access.github.login:
        return True
    subject = Subject(access.repo, Kind.PULL, str(issue.number))
    return await access.store.latest(subject.key) is not None  # It may have been reopened.


def _rounded(since: float) -> float:
    return since - since % ADDRESS_SECONDS
