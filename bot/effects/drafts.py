"""Chronos's branch and its draft pull request."""

import hashlib
import re
from contextlib import suppress
from dataclasses import replace

from bot import explain
from bot.domain.case import Case
from bot.domain.facts import Draft, DraftState
from bot.effects import case_copies, draft_text
from bot.effects.draft_base import home_branch, target_branch
from bot.effects.draft_text import Additions
from bot.effects.observe import draft_of
from bot.github import Refused
from bot.github.client import tolerating
from bot.github.records import Pull
from bot.repo_access import RepoAccess
from sandbox import remote
from sandbox.remote import LeaseLost, PushRefused

LONGEST_BODY = 65_536


class NoPullRequests(PushRefused):
    """The repository has switched pull requests off."""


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
    body = _marked(access, case, draft_text.written(title, text, Additions()))
    try:
        pull = await github.create_draft(case.branch, base, title, body)
    except Refused as refusal:
        if refusal.status != 404:
            raise
        with suppress(LeaseLost):
            await access.push(None, case.branch, proposal.sha)
        raise NoPullRequests("Pull requests are switched off in this repository") from refusal
    await access.set_note(f"shown:{pull.number}", _digest(title, text))
    return draft_of(pull, home)


async def _force_push(access: RepoAccess, case: Case) -> None:
    sha = case.attempts[-1].proposal.sha
    await access.store.yield_to_replies(case)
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
    is_ours = not case.taken_over and draft.state is DraftState.OPEN
    is_astray = is_ours and case.proven and case.facts and draft.target != home_branch(case)
    title, text = explain.draft_title(case), explain.draft_body(case)
    note, digest = f"shown:{draft.number}", _digest(title, text)
    if not is_astray and await access.note(note) == digest:
        return
    pull = await access.github.pull(draft.number)
    fields = await _rewritten(access, case, pull, title if is_ours else "", text)
    if is_astray:
        fields["base"] = home_branch(case)
    await access.github.update_pull(draft.number, **fields)
    await access.set_note(note, digest)


async def _rewritten(
    access: RepoAccess, case: Case, pull: Pull, title: str, text: str
) -> dict[str, str]:
    """The fields to send, with what people wrote kept. An empty title leaves that as it is."""
    shown = re.sub(rf"<!-- chronos:draft-{case.id}\b[^>]*-->", "", pull.body).lstrip("\r\n")
    additions = draft_text.additions_to(shown)
    wrote_title = draft_text.wrote_title(shown, pull.title)
    if wrote_title is None:  # It is from an earlier release, or someone has rewritten it.
        digests = {_digest(each, shown) for each in (pull.title, title)}
        additions = Additions() if await access.note(f"shown:{pull.number}") in digests else None
        events = await access.github.issue_events(pull.number)
        renamers = {event.actor for event in events if event.event == "renamed"}
        wrote_title = renamers <= {access.github.login}
    fields = {"title": title} if title and wrote_title else {}
    own_title = (title or pull.title) if wrote_title else ""
    if additions:
        body = _marked(access, case, draft_text.written(own_title, text, additions))
    else:  # Someone has changed Chronos's own words, and so taken the text over.
        body = _marked(access, case, draft_text.without_record(shown))
    return fields | ({"body": body} if len(body) <= LONGEST_BODY else {})


def _marked(access: RepoAccess, case: Case, text: str) -> str:
    return case_copies.marked(access, f"draft-{case.id}", text, case)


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
            fields = await _rewritten(access, case, pull, "", explain.draft_body(case))
            await access.github.update_pull(pull.number, state="closed", **fields)
    with suppress(LeaseLost):
        await access.push(None, case.branch, tip)
