"""Takes a maintainer's comment or review to its case, and opens one on `/chronos fix`."""

import time
from dataclasses import replace

from bot import explain
from bot.control import decide
from bot.domain.case import Case, Phase
from bot.domain.effects import Acknowledge, Forget
from bot.domain.events import Replied
from bot.domain.notice import Notice, Topic
from bot.domain.steering import Reply, Verb
from bot.domain.subject import LABEL, Kind, Subject
from bot.effects import comments, open_case, past_fixes
from bot.effects.open_case import is_open, new_case
from bot.repo_access import RepoAccess
from bot.routing import addressee
from bot.routing.issues import was_edited
from bot.routing.linked_runs import with_linked_runs
from bot.routing.subjects import subject_of
from bot.signals.redaction import redact
from bot.store import marker

EDITED_SINCE = "The issue was edited after that. If it still reads right, reply `/chronos fix`."
CLOSED = "This issue is closed. Reopen it, then reply `/chronos fix`."


async def on_comment(access: RepoAccess, notice: Notice) -> None:
    github = access.github
    comment = await github.comment(notice.topic, notice.comment_id, notice.number)
    issue = await github.issue(notice.number) if notice.number else None
    own = marker.case_in(issue.body) if issue and issue.author == github.login else None
    subject: Subject | None
    if own:
        subject = replace(own.subject, repo=access.repo)
    elif issue:
        subject = Subject(
            access.repo, Kind.PULL if issue.pull_url else Kind.ISSUE, str(issue.number)
        )
    else:
        subject = await _subject_of_commit(access, comment.commit_id)
    if own:
        known: Case | None = await access.store.get(own.id) or own
    else:
        known = await access.store.latest(subject.key) if subject else None
    reply = await addressee.reply_in(access, notice, comment, issue, known)
    # The answer on GitHub outlives the case's own record of what it has heard.
    if not reply or await comments.is_answered(access, reply):
        return
    if notice.topic is not Topic.REVIEW:  # A review takes no reactions.
        await github.react(notice.topic, comment.id)
    case = await open_case.latest(access, subject) if subject else None
    verb = reply.instruction.verb
    if subject and verb in (Verb.FIX, Verb.RETRY) and not is_open(case):
        await _start_by_hand(access, subject, case, reply)
    elif own and not (case and case.id == own.id):
        await _reply_to_earlier(access, own, reply)
    elif case:
        await access.store.post(case.id, Replied(time.time(), reply))
    else:
        await comments.answer(access, reply, explain.no_case_comment(reply))


async def _reply_to_earlier(access: RepoAccess, own: Case, reply: Reply) -> None:
    """A reply on an old draft is about that draft, and never steers its branch's newest case."""
    if await access.store.get(own.id):
        await access.store.post(own.id, Replied(time.time(), reply))
        return
    # All that is left of the case is the draft's marker, so no worker will answer for it.
    case, effects = decide(replace(own, phase=Phase.CLOSED), Replied(time.time(), reply))
    for effect in effects:
        if isinstance(effect, Forget):
            await past_fixes.forget(access, case)
        elif isinstance(effect, Acknowledge):
            await comments.acknowledge(access, case, effect, "")


async def _subject_of_commit(access: RepoAccess, sha: str) -> Subject | None:
    for case in await access.store.open_cases(access.repo.id):
        speaks_here = not case.subject.number and sha == case.origin
        if speaks_here or any(attempt.proposal.sha == sha for attempt in case.attempts):
            return case.subject
    return await subject_of(access, sha, "")


async def _start_by_hand(
    access: RepoAccess, subject: Subject, previous: Case | None, reply: Reply
) -> None:
    github, report = access.github, ""
    if subject.kind is Kind.PULL:
        sha = (await github.pull(subject.number)).head_sha
    else:
        sha = await github.tip(access.repo.default_branch)
    if subject.kind is Kind.ISSUE:
        issue = await github.issue(subject.number)
        if issue.state != "open" or await was_edited(access, issue.number, reply.written_at):
            await comments.answer(access, reply, EDITED_SINCE if issue.state == "open" else CLOSED)
            return
        report = await with_linked_runs(access, redact(f"{issue.title}\n\n{issue.body}"))
        await github.add_label(issue.number, LABEL)
    case = replace(new_case(subject, sha, previous), report=report)
    if previous and subject.kind is Kind.FLAKE:
        case = replace(case, targets=previous.targets, diagnosis=previous.diagnosis)
    await open_case.start(access, case, [Replied(time.time(), reply)])
