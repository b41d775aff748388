"""Where the App speaks about a branch, which has no thread of its own.

A repository can switch off commit comments, issues and pull requests, so each place has a next
best one.
"""

import structlog

from bot import explain
from bot.domain import marks
from bot.domain.case import Case, Outcome
from bot.domain.effects import News
from bot.domain.facts import DraftState
from bot.effects import case_copies
from bot.github.client import Thread, tolerating
from bot.github.records import Comment, Issue
from bot.repo_access import RepoAccess
from bot.store import marker

NO_COMMIT_COMMENTS = "Chronos cannot comment on the commit, so it reports here."
_WORTH_AN_ISSUE = (Outcome.DIAGNOSED, Outcome.SUGGESTED, Outcome.UNPATCHABLE, Outcome.MISCONFIGURED)

log = structlog.get_logger()


def issue_note(case: Case) -> str:
    """The note that is set once Chronos may have opened an issue for the case."""
    return f"issue-{case.id}"


def label_note(case: Case) -> str:
    """The note that holds the number of the thread with the escalation's label."""
    return f"label-{case.id}"


def with_key(access: RepoAccess, comments: list[Comment], key: str) -> Comment | None:
    ours = (comment for comment in comments if comment.author == access.github.login)
    return next((comment for comment in ours if marker.key_of(comment.body) == key), None)


async def find(access: RepoAccess, thread: Thread, key: str) -> Comment | None:
    return with_key(access, await access.github.comments(thread), key)


async def say(access: RepoAccess, thread: Thread, key: str, text: str) -> bool:
    """Whether it had not been said before."""
    if is_new := not await find(access, thread, key):
        await access.github.create_comment(thread, marker.marked(key, text))
    return is_new


async def tell_maintainers(access: RepoAccess, case: Case, key: str, text: str) -> int:
    """In the case's issue, or else on the commit, or else on the pull request that brought it.

    Returns the number of the issue or pull request, or 0.
    """
    if issue := await _issue_of(access, case) or await _open_issue(access, case, key, text):
        if marker.key_of(issue.body) != key:
            await say(access, issue.number, key, text)
        return issue.number
    with tolerating(403):
        await say(access, case.origin, key, text)
        return 0
    if number := await _last_resort(access, case):
        await say(access, number, key, text)
    return number


async def instead_of_the_commit(access: RepoAccess, case: Case) -> int:
    """The thread for a status comment that the commit cannot take. 0 while none is called for."""
    if issue := await _issue_of(access, case):
        return issue.number
    is_on_a_draft = case.draft and case.draft.state is DraftState.OPEN
    if is_on_a_draft or case.outcome not in _WORTH_AN_ISSUE:
        return 0
    issue = await _open_issue(access, case, f"issue-{case.id}", NO_COMMIT_COMMENTS)
    return issue.number if issue else await _last_resort(access, case)


async def close_issue(access: RepoAccess, case: Case) -> None:
    """Closes the issue that Chronos opened for the case, unless nobody ever answered there."""
    if case.subject.number or case.outcome is Outcome.WITHDRAWN:
        return
    was_told = any(marks.times_announced(case.done, n) for n in (News.ESCALATED, News.HELD))
    if not (was_told or await access.note(issue_note(case))):
        return
    if (issue := await _issue_of(access, case)) and issue.state == "open":
        await access.github.close_issue(issue.number)


async def _issue_of(access: RepoAccess, case: Case) -> Issue | None:
    for issue in await access.github.issues(creator=access.github.login):
        its = None if issue.pull_url else await case_copies.read(access, issue)
        if its and its.id == case.id:
            await access.set_note(issue_note(case), "yes")
            return issue
    return None


async def _open_issue(access: RepoAccess, case: Case, key: str, text: str) -> Issue | None:
    await access.set_note(issue_note(case), "yes")
    with tolerating(410):  # Issues are switched off.
        body = case_copies.marked(access, key, text, case)
        return await access.github.create_issue(explain.issue_title(case), body)
    return None


async def _last_resort(access: RepoAccess, case: Case) -> int:
    if pull := await access.github.merged_pull_of(case.origin):
        return pull.number
    log.warning("nowhere to speak: issues and commit comments are switched off")
    return 0
