"""A patch as review suggestions on a pull request, which its author can commit with a click."""

from bot import explain
from bot.domain import marks
from bot.domain.attempt import Proposal
from bot.domain.case import Case, Outcome, Phase
from bot.domain.effects import News
from bot.domain.subject import Kind
from bot.effects import where_to_comment
from bot.github import Refused
from bot.github.client import tolerating
from bot.repo_access import RepoAccess
from bot.store import marker

MOST_PROVEN_SUGGESTIONS = 5
MOST_PROVEN_LINES = 20
SAME_AS_THE_DRAFT = (
    "The patch of #{number}, as suggestions. While that draft is open, commit them or merge it."
)
_BESIDE_A_DRAFT = "suggestions-"


async def suggest_unverified(access: RepoAccess, case: Case, key: str, text: str) -> None:
    """The text holds the diff too, and is a plain comment if GitHub takes no suggestions."""
    if await _is_there(access, case, key):
        return
    if not await _review(access, case, key, text, await _suggestions(access, case)):
        await where_to_comment.say(access, case.subject.number, key, text)


async def suggest_proven(access: RepoAccess, case: Case, key: str, is_first_try: bool) -> None:
    """Beside a green draft, if its patch is small and lies within the pull request's diff."""
    if case.outcome is not Outcome.FIXED or not (case.draft and case.proven):
        return
    is_small = case.proven.proposal.lines <= MOST_PROVEN_LINES
    suggestions = await _suggestions(access, case) if is_small else []
    if not 0 < len(suggestions) <= MOST_PROVEN_SUGGESTIONS:
        return
    if is_first_try or not await _is_there(access, case, _BESIDE_A_DRAFT + key):
        text = SAME_AS_THE_DRAFT.format(number=case.draft.number)
        await _review(access, case, _BESIDE_A_DRAFT + key, text, suggestions)


async def withdraw_outdated(access: RepoAccess, case: Case) -> None:
    """Takes back the case's suggestions once their patch is not on offer. Replies to them stay."""
    outdated = {key for key, code in _reviews(case).items() if not _is_on_offer(case, code)}
    # The note only saves calls. Without it, GitHub is asked.
    note, withdrawn = f"withdrawn-{case.id}", " ".join(sorted(outdated))
    if case.subject.kind is not Kind.PULL or await access.note(note) == withdrawn:
        return
    github, number = access.github, case.subject.number
    reviews = await github.reviews(number)
    ids = {r.id for key in outdated if (r := where_to_comment.with_key(access, reviews, key))}
    for comment in await github.inline_comments(number) if ids else ():
        body = explain.withdrawn_suggestion(case, comment.body)
        if comment.pull_request_review_id in ids and body != comment.body:
            with tolerating(403, 404):  # It is locked or deleted.
                await github.update_inline(comment.id, body)
    await access.set_note(note, withdrawn)


def _reviews(case: Case) -> dict[str, str]:
    """The key of each review that the case may have written, with the code of its patch."""
    return {
        f"{prefix}{news}-{code}": code
        for code in (attempt.proposal.code for attempt in case.attempts)
        for prefix, news in ((_BESIDE_A_DRAFT, News.GREEN), ("", News.SUGGESTED))
        if marks.announced(news, code) in case.done
    }


def _is_on_offer(case: Case, code: str) -> bool:
    """The kept patch stays on offer during a follow-up, since the case may return to it."""
    if case.applied or case.phase in (Phase.CLOSED, Phase.STOPPED):
        return False
    offers = [case.last] if case.outcome is Outcome.SUGGESTED else [case.last, case.kept_attempt]
    return any(attempt and attempt.proposal.code == code for attempt in offers)


async def _suggestions(access: RepoAccess, case: Case) -> list[explain.ReviewSuggestion]:
    attempt = case.proven or case.last
    if case.subject.kind is not Kind.PULL or not attempt:
        return []
    suggestions = explain.review_suggestions(case)
    paths = {suggestion.path for suggestion in suggestions}
    return suggestions if await _fits_the_head(access, case, attempt.proposal, paths) else []


async def _fits_the_head(access: RepoAccess, case: Case, patch: Proposal, paths: set[str]) -> bool:
    """A patch of the merge with the base has the head's line numbers only where they agree."""
    if patch.base != case.base:
        return False
    if not (paths and patch.merged_with):
        return True
    await access.fetch(case.base)
    mirror = await access.fetch(patch.merged_with)
    fork_point = mirror.merge_base(case.base, patch.merged_with) or case.base
    return all(
        mirror.entry(patch.merged_with, path)
        in (mirror.entry(fork_point, path), mirror.entry(case.base, path))
        for path in paths
    )


async def _is_there(access: RepoAccess, case: Case, key: str) -> bool:
    reviews = await access.github.reviews(case.subject.number)
    return where_to_comment.with_key(access, reviews, key) is not None


async def _review(
    access: RepoAccess, case: Case, key: str, text: str, suggestions: list[explain.ReviewSuggestion]
) -> bool:
    """Whether GitHub took it. It takes suggestions only on lines of the diff."""
    comments = [
        {"path": s.path, "line": s.end, "side": "RIGHT", "body": s.body}
        | ({"start_line": s.start, "start_side": "RIGHT"} if s.start < s.end else {})
        for s in suggestions
    ]
    try:
        await access.github.review(
            case.subject.number, case.base, marker.marked(key, text), comments
        )
    except Refused:
        return False
    return True
