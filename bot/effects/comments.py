"""What the App says, and where. Each thing is said once, however often its effect repeats."""

from bot import explain
from bot.domain.case import Case, Guard, Outcome, Phase
from bot.domain.effects import Acknowledge, Announce, News
from bot.domain.notice import Topic
from bot.domain.steering import Reply
from bot.domain.subject import ESCALATION_LABEL
from bot.effects import drafts
from bot.github import Refused
from bot.github.client import Thread, tolerating
from bot.github.records import Comment
from bot.repo_access import RepoAccess
from bot.store import marker

STATUS = "status-"


async def _find(access: RepoAccess, thread: Thread, key: str) -> Comment | None:
    return _with_key(access, await access.github.comments(thread), key)


def _with_key(access: RepoAccess, comments: list[Comment], key: str) -> Comment | None:
    ours = (comment for comment in comments if comment.author == access.github.login)
    return next((comment for comment in ours if marker.key_of(comment.body) == key), None)


async def say(access: RepoAccess, thread: Thread, key: str, text: str) -> None:
    if not await _find(access, thread, key):
        await access.github.create_comment(thread, marker.marked(key, text))


def _thread_of(reply: Reply) -> Thread:
    return reply.number or reply.commit


async def report(access: RepoAccess, case: Case) -> None:
    await drafts.mirror_status(access, case)
    key, thread = f"{STATUS}{case.id}", case.subject.number or case.origin
    body = marker.marked(key, explain.status_comment(case), case)
    known = int((await access.note(key)).partition(" ")[0] or 0)
    if not known and await _was_said_elsewhere(access, case):
        return
    comment = None
    if known:
        with tolerating(404):  # Someone deleted it.
            comment = await access.github.update_comment(thread, known, body)
    if not comment and (found := await _find(access, thread, key)):
        comment = await access.github.update_comment(thread, found.id, body)
    comment = comment or await access.github.create_comment(thread, body)
    await access.set_note(key, f"{comment.id} {comment.html_url}")
    if case.phase is not Phase.ESCALATED and (labelled := await access.note(f"label-{case.id}")):
        await access.github.remove_label(int(labelled), ESCALATION_LABEL)
        await access.set_note(f"label-{case.id}", "")


async def _was_said_elsewhere(access: RepoAccess, case: Case) -> bool:
    """That a check is left alone is said once for the repository, not on every pull request."""
    if case.outcome is not Outcome.IGNORED or case.heard:
        return False
    speakers = []
    for excuse in case.excused:
        name = f"ignored:{excuse.check}"
        await access.store.set_note(access.repo.id, name, case.id, only_new=True)
        speakers.append(await access.note(name))
    return case.id not in speakers


async def announce(access: RepoAccess, case: Case, effect: Announce) -> None:
    status_url = (await access.note(f"{STATUS}{case.id}")).partition(" ")[2]
    text = explain.news_comment(case, effect.news, status_url)
    number = case.subject.number or (case.draft.number if case.draft else 0)
    if effect.news is News.ESCALATED:
        await _escalate(access, case, effect.key, text, number)
    elif effect.news is News.SUGGESTED:
        await _suggest(access, case, effect.key, text)
    else:
        if effect.news is News.GREEN:
            await drafts.request_review(access, case)
        await say(access, number or case.origin, effect.key, text)


async def _escalate(access: RepoAccess, case: Case, key: str, text: str, number: int) -> None:
    aftermath = case.diagnosis and case.diagnosis.aftermath
    if aftermath and case.escalation and case.escalation.guard is Guard.AFTER_MERGE:
        number = aftermath.precedent.number
    if not number:
        number, existed = await _hand_over_issue(access, case, key, text)
    else:
        existed = True
    if existed:
        await say(access, number, key, text)
    await access.set_note(f"label-{case.id}", str(number))
    await access.github.add_label(number, ESCALATION_LABEL)


async def _hand_over_issue(access: RepoAccess, case: Case, key: str, text: str) -> tuple[int, bool]:
    """The case's own issue, and whether an earlier escalation opened it."""
    for issue in await access.github.issues(creator=access.github.login):
        its = marker.case_in(issue.body)
        if not issue.pull_url and its and its.id == case.id:
            return issue.number, marker.key_of(issue.body) != key
    body = marker.marked(key, text, case)
    return (await access.github.create_issue(explain.issue_title(case), body)).number, False


async def close_hand_over(access: RepoAccess, case: Case) -> None:
    escalated = any(key.startswith(f"news:{News.ESCALATED}") for key in case.done)
    if not escalated or case.subject.number or case.outcome is Outcome.WITHDRAWN:
        return
    for issue in await access.github.issues(creator=access.github.login, state="open"):
        its = marker.case_in(issue.body)
        if not issue.pull_url and its and its.id == case.id:
            await access.github.close_issue(issue.number)


async def _suggest(access: RepoAccess, case: Case, key: str, text: str) -> None:
    number = case.subject.number
    if _with_key(access, await access.github.reviews(number), key):
        return
    comments = [
        {"path": s.path, "line": s.end, "side": "RIGHT", "body": s.body}
        | ({"start_line": s.start, "start_side": "RIGHT"} if s.start < s.end else {})
        for s in explain.review_suggestions(case)
    ]
    try:
        await access.github.review(number, case.base, marker.marked(key, text), comments)
    except Refused:
        # GitHub takes suggestions only on lines of the pull request's diff.
        await say(access, number, key, text)


def _answer_key(reply: Reply) -> str:
    return f"answer-{reply.id}"


async def _inline_near(access: RepoAccess, reply: Reply) -> list[Comment]:
    is_inline = reply.id.startswith(f"{Topic.REVIEW_COMMENT}:")
    return await access.github.inline_comments(reply.number) if is_inline else []


async def is_answered(access: RepoAccess, reply: Reply) -> bool:
    said = await _inline_near(access, reply) + await access.github.comments(_thread_of(reply))
    return _with_key(access, said, _answer_key(reply)) is not None


async def answer(access: RepoAccess, reply: Reply, text: str) -> None:
    """In its own thread if it is on a line of the diff, and has not been deleted."""
    key, inline = _answer_key(reply), await _inline_near(access, reply)
    if _with_key(access, inline, key):
        return
    if asked := next((comment for comment in inline if reply.id.endswith(f":{comment.id}")), None):
        with tolerating(404, 422):
            await access.github.reply_inline(reply.number, asked, marker.marked(key, text))
            return
    await say(access, _thread_of(reply), key, text)


async def acknowledge(
    access: RepoAccess, case: Case, effect: Acknowledge, models_answer: str
) -> None:
    await answer(access, effect.reply, explain.acknowledgement(case, effect, models_answer))
