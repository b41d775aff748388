"""What the App says. Each thing is said once, however often its effect repeats."""

from bot import explain
from bot.domain.case import Case, Guard, Outcome, Phase
from bot.domain.effects import Acknowledge, Announce, News
from bot.domain.notice import Topic
from bot.domain.steering import Reply
from bot.domain.subject import ESCALATION_LABEL
from bot.effects import case_copies, drafts, review_suggestions, where_to_comment
from bot.effects.where_to_comment import find, label_note, say, with_key
from bot.github import Refused
from bot.github.client import Thread, tolerating
from bot.github.records import Comment
from bot.repo_access import RepoAccess
from bot.store import marker

__all__ = ["acknowledge", "announce", "answer", "is_answered", "report", "say"]

STATUS = "status-"


def _thread_of(reply: Reply) -> Thread:
    return reply.number or reply.commit


async def report(access: RepoAccess, case: Case) -> None:
    await drafts.mirror_status(access, case)
    await review_suggestions.withdraw_outdated(access, case)
    key, moved = f"{STATUS}{case.id}", f"status-thread-{case.id}"
    if not await access.note(key) and await _was_said_elsewhere(access, case):
        return
    thread = case.subject.number or int(await access.note(moved) or 0) or case.origin
    try:
        await _write_status(access, case, thread, key)
    except Refused as refusal:
        if refusal.status != 403 or thread != case.origin:
            raise
        if number := await where_to_comment.instead_of_the_commit(access, case):
            await access.set_note(key, "")
            await access.set_note(moved, str(number))
            await _write_status(access, case, number, key)
    if case.phase is not Phase.ESCALATED and (labelled := await access.note(label_note(case))):
        await access.github.remove_label(int(labelled), ESCALATION_LABEL)
        await access.set_note(label_note(case), "")


async def _write_status(access: RepoAccess, case: Case, thread: Thread, key: str) -> None:
    github, comment = access.github, None
    body = case_copies.marked(access, key, explain.status_comment(case), case)
    if known := int((await access.note(key)).partition(" ")[0] or 0):
        with tolerating(404):  # Someone deleted it.
            comment = await github.update_comment(thread, known, body)
    if not comment and (found := await find(access, thread, key)):
        comment = await github.update_comment(thread, found.id, body)
    comment = comment or await github.create_comment(thread, body)
    await access.set_note(key, f"{comment.id} {comment.html_url}")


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
    news, key, is_first_try = effect.news, effect.key, False
    if news is News.GREEN:
        await drafts.request_review(access, case)
    if news is News.SUGGESTED and case.subject.number:
        await review_suggestions.suggest_unverified(access, case, key, text)
    elif number := _thread_for(case, news):
        is_first_try = await say(access, number, key, text)
    else:
        number = await where_to_comment.tell_maintainers(access, case, key, text)
    if news is News.GREEN:
        await review_suggestions.suggest_proven(access, case, key, is_first_try)
    elif news is News.ESCALATED and number:
        await access.set_note(label_note(case), str(number))
        await access.github.add_label(number, ESCALATION_LABEL)


def _thread_for(case: Case, news: News) -> int:
    aftermath = case.diagnosis.aftermath if case.diagnosis and news is News.ESCALATED else None
    if aftermath and case.escalation and case.escalation.guard is Guard.AFTER_MERGE:
        return aftermath.precedent.number
    return case.subject.number or (case.draft.number if case.draft else 0)


def _answer_key(reply: Reply) -> str:
    return f"answer-{reply.id}"


async def _inline_near(access: RepoAccess, reply: Reply) -> list[Comment]:
    is_inline = reply.id.startswith(f"{Topic.REVIEW_COMMENT}:")
    return await access.github.inline_comments(reply.number) if is_inline else []


async def is_answered(access: RepoAccess, reply: Reply) -> bool:
    said = await _inline_near(access, reply) + await access.github.comments(_thread_of(reply))
    return with_key(access, said, _answer_key(reply)) is not None


async def answer(access: RepoAccess, reply: Reply, text: str) -> None:
    """In its own thread if it is on a line of the diff, and has not been deleted."""
    key, inline = _answer_key(reply), await _inline_near(access, reply)
    if with_key(access, inline, key):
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
