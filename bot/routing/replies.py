"""Takes a maintainer's comment or review to its case, and opens one on `/chronos fix`."""

import time
from dataclasses import replace

from bot import explain
from bot.control import decide, steering
from bot.domain.case import Case, Phase
from bot.domain.effects import Acknowledge, Forget
from bot.domain.events import Replied
from bot.domain.notice import Notice, Topic
from bot.domain.steering import Reply
from bot.domain.subject import LABEL, Kind, Subject
from bot.effects import case_copies, comments, open_case, past_fixes
from bot.effects.open_case import is_open, new_case
from bot.effects.reactions import react
from bot.github.records import Comment
from bot.repo_access import RepoAccess
from bot.routing import addressee
from bot.routing.issues import was_edited
from bot.routing.linked_runs import with_linked_runs
from bot.routing.subjects import subject_of
from bot.signals.redaction import redact

EDITED_SINCE = "The issue was edited after that. If it still reads right, reply `/chronos fix`."
CLOSED = "This issue is closed. Reopen it, then reply `/chronos fix`."


async def on_comment(access: RepoAccess, notice: Notice) -> None:
    github = access.github
    comment = await github.comment(notice.topic, notice.comment_id, notice.number)
    issue = await github.issue(notice.number) if notice.number else None
    own = await case_copies.read(access, issue) if issue else None
    subject: Subject | None
    if own:
        subject = own.subject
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
    replies = []
    for topic, each in await _sent_together(access, notice, comment):
        reply = await addressee.reply_in(access, replace(notice, topic=topic), each, issue, known)
        # The answer on GitHub outlives the case's own record of what it has heard.
        if reply and not await comments.is_answered(access, reply):
            replies.append(reply)
            if not reply.instruction.is_guess:  # It may be a remark, which gets nothing.
                await react(access, reply)
    for reply in replies:
        await _deliver(access, subject, own, reply)


async def _sent_together(
    access: RepoAccess, notice: Notice, comment: Comment
) -> list[tuple[Topic, Comment]]:
    """A review and its comments on lines come as several notices, and are one round of work."""
    review_id = comment.id if notice.topic is Topic.REVIEW else comment.pull_request_review_id
    if not review_id or comment.in_reply_to_id:
        return [(notice.topic, comment)]
    github, number = access.github, notice.number
    review = await github.comment(Topic.REVIEW, review_id, number)
    inline = [
        c for c in await github.inline_comments(number) if c.pull_request_review_id == review_id
    ]
    return [(Topic.REVIEW, review), *((Topic.REVIEW_COMMENT, each) for each in inline)]


async def _deliver(
    access: RepoAccess, subject: Subject | None, own: Case | None, reply: Reply
) -> None:
    case = await open_case.latest(access, subject) if subject else None
    has_model = access.settings.has_model
    opens = subject and steering.opens_a_case(subject.kind, reply.instruction, has_model)
    if subject and opens and not is_open(case) and not (case and reply.id in case.heard):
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
