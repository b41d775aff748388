"""Chronos's branch and its draft pull request."""

import hashlib
from contextlib import suppress
from dataclasses import replace

from bot import explain
from bot.domain.case import Case
from bot.domain.facts import Draft, DraftState
from bot.effects.draft_base import home_branch, target_branch
from bot.effects.observe import draft_of
from bot.github.client import tolerating
from bot.repo_access import RepoAccess
from bot.store import marker
from sandbox import remote
from sandbox.remote import LeaseLost


def _body(case: Case, text: str) -> str:
    return marker.marked(f"draft-{case.id}", text, case)


async def push(access: RepoAccess, case: Case) -> Draft:
    """Puts the last attempt on the branch, with a draft on it."""
    github, proposal, home = access.github, case.attempts[-1].proposal, home_branch(case)
    base = target_branch(access, case, proposal, await access.workflows(proposal.base))
    if case.draft and case.draft.target != base:
        await github.update_pull(case.draft.number, base=base)
    await _force_push(access, case)
    if case.draft:
        return replace(case.draft, tip=proposal.sha, target=base, do_not_merge=base != home)
    shown = replace(case, draft=Draft(0, "", base, proposal.sha, do_not_merge=base != home))
    title, text = explain.draft_title(shown), explain.draft_body(shown)
    pull = await github.create_draft(case.branch, base, title, _body(case, text))
    await access.set_note(f"shown:{pull.number}", _digest(title, text))
    return draft_of(pull, home)


async def _force_push(access: RepoAccess, case: Case) -> None:
    sha = case.attempts[-1].proposal.sha
    try:
        await access.push(sha, case.branch, case.branch_tip or None)
    except LeaseLost:
        # An earlier push may have landed without the case hearing of it.
        tip = await access.git(lambda mirror, origin: remote.tip(mirror, origin, case.branch))
        if tip not in _ours(case):
            raise
        await access.push(sha, case.branch, tip)


def _ours(case: Case) -> set[str]:
    return {attempt.proposal.sha for attempt in case.attempts if attempt.runs}


async def mirror_status(access: RepoAccess, case: Case) -> None:
    """The draft's body shows the case, and once green it aims at the branch that it is for."""
    if not (draft := case.draft):
        return
    title, text = explain.draft_title(case), explain.draft_body(case)
    fields = {"body": _body(case, text)}
    if not case.taken_over and draft.state is DraftState.OPEN:
        fields["title"] = title
        if case.proven and case.facts and draft.target != home_branch(case):
            fields["base"] = home_branch(case)
    note, digest = f"shown:{draft.number}", _digest(title, text)
    if "base" in fields or await access.note(note) != digest:
        await access.github.update_pull(draft.number, **fields)
        await access.set_note(note, digest)


def _digest(title: str, text: str) -> str:
    return hashlib.sha256(f"{title}\n{text}".encode()).hexdigest()


async def request_review(access: RepoAccess, case: Case) -> None:
    """From the configured reviewers, or if none can be asked, from the author or who asked."""
    github, names = access.github, case.policy.reviewers
    if not case.draft or (names and await github.request_reviews(case.draft.number, names)):
        return
    nearest = (case.facts and case.facts.author) or case.asked_by
    nearest = nearest or await github.author_of(case.origin)
    if nearest and not nearest.endswith("[bot]"):
        await github.request_reviews(case.draft.number, [nearest])


async def tidy(access: RepoAccess, case: Case) -> None:
    """Closes the draft and deletes the branch, unless it holds someone else's commit."""
    ours = _ours(case)
    if case.taken_over or not ours:
        return
    tip = await access.github.tip(case.branch)
    if tip not in ours:
        return
    if pull := await access.github.open_pull_from(case.branch):
        with tolerating(422):
            body = _body(case, explain.draft_body(case))
            await access.github.update_pull(pull.number, state="closed", body=body)
    with suppress(LeaseLost):
        await access.push(None, case.branch, tip)
