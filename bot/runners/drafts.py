"""Chronos's branch and its draft pull request."""

import hashlib
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial
from itertools import product

from bot import explain
from bot.domain.attempt import Proposal
from bot.domain.case import Case
from bot.domain.facts import Draft, DraftState
from bot.domain.patch import Finding, Severity
from bot.github.client import tolerating
from bot.runners import marker
from bot.runners.observer import draft_of
from bot.runners.site import Site
from bot.signals.workflows import Workflow, deployments_started
from sandbox import remote
from sandbox.remote import LeaseLost, Remote
from sandbox.repository import Repository


def _home(case: Case) -> str:
    """The branch where the fix belongs."""
    return case.facts.branch if case.facts else case.subject.repo.default_branch


def _body(case: Case, text: str) -> str:
    return marker.marked(f"draft-{case.id}", text, case)


def _base_for_ci(site: Site, case: Case, proposal: Proposal, workflows: Sequence[Workflow]) -> str:
    """The default branch, where a failing workflow runs only for pull requests into that."""
    home, default, paths = _home(case), site.repo.default_branch, proposal.paths
    for workflow in workflows:
        failing = any(check.name.startswith(f"{workflow.name} / ") for check in case.targets)
        runs = workflow.runs_on_pull(home, paths) or workflow.runs_on_push(case.branch, paths)
        if failing and not runs and workflow.runs_on_pull(default, paths):
            return default
    return home


async def with_deployment_hold(site: Site, case: Case, proposal: Proposal) -> Proposal:
    workflows = await site.workflows(proposal.base)
    bases = {_home(case), _base_for_ci(site, case, proposal, workflows)}
    # CI's filters see all that the draft changes: a reproducing test, or the author's commits.
    since = case.facts.upstream[0].sha if case.facts and len(bases) > 1 else proposal.base
    paths = {*proposal.paths, *(await site.fetch(since)).changed_paths(since, proposal.sha)}
    # GitHub takes some workflows from the default branch, whose files may be newer.
    newest = await site.workflows(await site.github.tip(site.repo.default_branch))
    jobs = sorted(
        job
        for files, base in product((workflows, newest), bases)
        for job in deployments_started(files, case.branch, base, paths)
    )
    if not jobs:
        return proposal
    hold = Finding("deploys", Severity.HOLD, "", f"A push would start `{jobs[0]}`, which deploys.")
    return replace(proposal, findings=(*proposal.findings, hold))


async def push(site: Site, case: Case) -> Draft:
    """Puts the last attempt on the branch, with a draft on it."""
    github, proposal, home = site.github, case.attempts[-1].proposal, _home(case)
    base = _base_for_ci(site, case, proposal, await site.workflows(proposal.base))
    if case.draft and case.draft.target != base:
        await github.update_pull(case.draft.number, base=base)
    await site.fetch(await github.tip(site.repo.default_branch))
    await site.git(partial(_force_push, case))
    if case.draft:
        return replace(case.draft, tip=proposal.sha, target=base, do_not_merge=base != home)
    shown = replace(case, draft=Draft(0, "", base, proposal.sha, do_not_merge=base != home))
    title, text = explain.draft_title(shown), explain.draft_body(shown)
    pull = await github.create_draft(case.branch, base, title, _body(case, text))
    await site.set_note(f"shown:{pull.number}", _digest(title, text))
    return draft_of(pull, home)


def _force_push(case: Case, mirror: Repository, origin: Remote) -> None:
    sha = case.attempts[-1].proposal.sha
    try:
        remote.push(mirror, origin, sha, case.branch, case.branch_tip or None)
    except LeaseLost:
        # An earlier push may have landed without the case hearing of it.
        if (tip := remote.tip(mirror, origin, case.branch)) not in _ours(case):
            raise
        remote.push(mirror, origin, sha, case.branch, tip)


def _ours(case: Case) -> set[str]:
    return {attempt.proposal.sha for attempt in case.attempts if attempt.runs}


async def mirror_status(site: Site, case: Case) -> None:
    """The draft's body shows the case, and once green it aims at the branch that it is for."""
    if not (draft := case.draft):
        return
    title, text = explain.draft_title(case), explain.draft_body(case)
    fields = {"body": _body(case, text)}
    if not case.taken_over and draft.state is DraftState.OPEN:
        fields["title"] = title
        if case.proven and case.facts and draft.target != _home(case):
            fields["base"] = _home(case)
    note, digest = f"shown:{draft.number}", _digest(title, text)
    if "base" in fields or await site.note(note) != digest:
        await site.github.update_pull(draft.number, **fields)
        await site.set_note(note, digest)


def _digest(title: str, text: str) -> str:
    return hashlib.sha256(f"{title}\n{text}".encode()).hexdigest()


async def request_review(site: Site, case: Case) -> None:
    """Those configured; else whoever has most to do with it."""
    names = case.policy.reviewers
    if not names:
        nearest = (case.facts and case.facts.author) or case.asked_by
        nearest = nearest or await site.github.author_of(case.origin)
        names = (nearest,) if nearest and not nearest.endswith("[bot]") else ()
    if names and case.draft:
        await site.github.request_reviews(case.draft.number, names)


async def tidy(site: Site, case: Case) -> None:
    """Closes the draft and deletes the branch, unless it holds someone else's commit."""
    ours = _ours(case)
    if case.taken_over or not ours:
        return
    tip = await site.github.tip(case.branch)
    if tip not in ours:
        return
    if pull := await site.github.open_pull_from(case.branch):
        with tolerating(422):
            body = _body(case, explain.draft_body(case))
            await site.github.update_pull(pull.number, state="closed", body=body)

    def delete(mirror: Repository, origin: Remote) -> None:
        with suppress(LeaseLost):
            remote.push(mirror, origin, None, case.branch, tip)

    await site.git(delete)
