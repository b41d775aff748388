"""Fresh facts about a case, read from GitHub. A webhook's payload is never believed."""

import asyncio
import re
from dataclasses import replace
from functools import partial

from bot.ci import concurrency, failures, proof
from bot.ci.checks import read_status, read_verdict
from bot.domain.attempt import Attempt, Verdict
from bot.domain.case import Case
from bot.domain.errors import Retryable
from bot.domain.facts import Check, Draft, DraftState, Facts, Role, State, Status
from bot.domain.subject import LABEL, Kind, Place, Subject
from bot.effects import dispatch, draft_base, pull_history
from bot.github.records import Issue, Pull
from bot.repo_access import RepoAccess
from bot.signals.logs import combine
from bot.signals.workflows import Occasion, why_no_ci
from sandbox import merging

DEPENDENCY_BOT = re.compile(r"(dependabot|renovate|depfu|snyk|pyup|greenkeeper).*bot\]?", re.I)
UNFINISHED = re.compile(r"\W*(wip|work in progress|do not merge)\b|\W*draft[:\]]", re.IGNORECASE)


async def observe(access: RepoAccess, case: Case) -> Facts:
    github, subject = access.github, case.subject
    # The draft is read first, so that if it was merged the tip already shows that.
    draft = await github.pull(case.draft.number) if case.draft else None
    default_tip = await github.tip(access.repo.default_branch)
    if not default_tip:  # It was renamed, or the repository was emptied.
        if subject.kind is Kind.BRANCH:
            return Facts(case.place, Status(case.base), case.policy, subject_open=False)
        raise Retryable(f"The default branch, `{access.repo.default_branch}`, is missing.")
    policy, config_error = await access.policy(default_tip)
    facts = Facts(
        Place.DEFAULT_BRANCH,
        Status(case.base),
        policy,
        config_error,
        access.settings.has_model,
        branch=access.repo.default_branch,
    )
    tip, into = default_tip, facts.branch
    failed_on = Occasion("push", facts.branch)
    if subject.kind is Kind.PULL:
        pull = await github.pull(subject.number)
        facts, tip = await _about_pull(access, case, facts, pull, default_tip), pull.head_sha
        into, failed_on = pull.base, _occasion(pull)
    elif subject.kind is Kind.QUEUE:
        facts, tip = replace(facts, place=Place.QUEUE), case.base
    elif subject.kind is Kind.ISSUE:
        facts = replace(facts, subject_open=_is_wanted(await github.issue(subject.number)))

    base = await read_status(access, case.base, facts.branch)
    tried = case.trial or _unverified_on(draft, case)
    trial = await _trial(access, case, tried, facts.branch) if tried else None
    if trial and draft and subject.starts_red and not trial.running:
        differs = await proof.difference(access, case.targets, trial, failed_on, _occasion(draft))
        trial = replace(trial, differs=differs)
    tips = {facts.branch: tip, access.repo.default_branch: default_tip}
    facts = replace(
        facts,
        rewritten=tip != case.base and not await access.is_ancestor(case.base, tip),
        base=replace(base, tree=(await access.fetch(case.base)).commit(case.base).tree),
        head=await _watched(access, case, tip, facts.branch) if tip != case.base else None,
        draft=await _draft(access, case, draft, facts.branch, tips) if draft else None,
        trial=trial,
    )
    if not facts.subject_open or subject.kind is Kind.QUEUE:
        return facts
    if facts.place is not Place.FORK or case.asked_by:
        facts = await draft_base.with_merge(access, facts, into, default_tip)
    facts = replace(
        await _with_fixers(access, facts),
        head_has_patch=await _head_has_patch(access, case, facts),
        push_cancels=await _push_cancels(access, case),
        can_run=await dispatch.can_run(access, default_tip),
        command=await dispatch.read(access, case) if case.command else None,
    )
    return await _about_applying(access, case, facts, into)


def _occasion(pull: Pull) -> Occasion:
    return Occasion("pull_request", pull.head, pull.base, pull.draft, tuple(pull.labels))


async def _with_fixers(access: RepoAccess, facts: Facts) -> Facts:
    find = partial(dispatch.with_fixers, access, policy=facts.policy)
    return replace(
        facts,
        base=await find(facts.base),
        head=facts.head and await find(facts.head),
        trial=facts.trial and await find(facts.trial),
    )


async def _head_has_patch(access: RepoAccess, case: Case, facts: Facts) -> bool:
    head, draft = facts.head, facts.draft if case.subject.kind is Kind.PULL else None
    if not (head and draft and case.proven and draft.tip == case.proven.proposal.sha):
        return False
    await access.fetch(head.sha)
    mirror = await access.fetch(draft.tip)
    paths = {path for step in case.proposals(len(case.attempts) - 1) for path in step.paths}
    return all(mirror.entry(head.sha, path) == mirror.entry(draft.tip, path) for path in paths)


async def _push_cancels(access: RepoAccess, case: Case) -> bool:
    if not (case.last and case.last.verdict is Verdict.READY):
        return False
    proposal = case.last.proposal
    into = draft_base.target_branch(access, case, proposal, await access.workflows(proposal.base))
    # A draft into the base branch also shows the author's files to the path filters.
    paths = {*proposal.paths, *(case.diagnosis.changed if case.diagnosis else ())}
    return bool(
        await concurrency.cancelled_by_push(access, proposal.base, case.branch, into, paths)
    )


async def _about_applying(access: RepoAccess, case: Case, facts: Facts, into: str) -> Facts:
    """What a commit on the pull request's own branch would start, or would repeat."""
    last = case.last
    if not (case.apply or facts.policy.apply_fixers):
        return facts
    if not (facts.upstream and last and facts.draft and facts.draft.tip == last.proposal.sha):
        return replace(facts, branch_deployments=())
    await access.fetch(last.proposal.sha)
    jobs = await draft_base.deployments(access, case, last.proposal, facts.branch, {into})
    undone_by = await pull_history.undone_by(access, case.base, facts.upstream[0].sha)
    return replace(facts, branch_deployments=jobs, undone_by=undone_by)


async def is_still_wanted(access: RepoAccess, case: Case) -> bool:
    """Whether a push that was delayed should go ahead. A busy branch alone does not stop it."""
    github, subject = access.github, case.subject
    newest = case.facts.head.sha if case.facts and case.facts.head else case.base
    tip = await github.tip(access.repo.default_branch)
    if await access.policy(tip) != (case.policy, ""):
        return False
    if case.draft and (await github.pull(case.draft.number)).state != "open":
        return False
    if subject.kind is Kind.PULL:
        pull = await github.pull(subject.number)
        return pull.state == "open" and pull.head_sha == newest
    if subject.kind is Kind.ISSUE and not _is_wanted(await github.issue(subject.number)):
        return False
    if tip == newest:
        return True
    names = tuple(check.name for check in case.targets)
    if subject.starts_red:
        status = await read_status(access, tip, explain=False)
        if proof.without_namesakes(case.targets, status).passed(names):
            return False
    return await access.is_ancestor(newest, tip)


def _is_wanted(issue: Issue) -> bool:
    return issue.state == "open" and LABEL in issue.labels


async def _watched(access: RepoAccess, case: Case, sha: str, target: str = "") -> Status:
    """The checks of a commit that the stored case may not know yet."""
    await access.store.watch(case, sha)
    return proof.without_namesakes(case.targets, await read_status(access, sha, target))


def _unverified_on(draft: Pull | None, case: Case) -> Attempt | None:
    """A maintainer may still get CI to run on it."""
    last = case.last
    is_there = draft and last and draft.state == "open" and draft.head_sha == last.proposal.sha
    return last if last and is_there and last.verdict is Verdict.UNVERIFIED else None


async def _about_pull(
    access: RepoAccess, case: Case, facts: Facts, pull: Pull, default_tip: str
) -> Facts:
    if pull.head_repo != access.repo.id:
        place = Place.FORK
    else:
        place = Place.DEPENDENCY_BOT if DEPENDENCY_BOT.fullmatch(pull.author) else Place.PULL
    facts = replace(
        facts,
        place=place,
        subject_open=pull.state == "open",
        branch=pull.head,
        base_branch=pull.base,
        author="" if pull.by_bot else pull.author,
        work_in_progress=pull.draft or any(map(UNFINISHED.match, (pull.title, *pull.labels))),
        pull_version=pull.version,
    )
    if not facts.subject_open:
        return facts
    into_default = pull.base == access.repo.default_branch
    tip = default_tip if into_default else await access.github.tip(pull.base)
    shas = filter(None, dict.fromkeys((tip, pull.base_sha)))
    upstream = tuple([await _watched(access, case, sha) for sha in shas])
    url = ""
    if red := next((status for status in upstream if status.red), None):
        theirs = await access.store.latest(Subject(access.repo, Kind.BRANCH, pull.base).key)
        spoke_on = theirs.origin if theirs and red.sha in (theirs.origin, theirs.base) else red.sha
        url = f"{access.repo.url}/commit/{spoke_on}"
    return replace(facts, upstream=upstream, upstream_url=url)


def draft_of(pull: Pull, branch: str) -> Draft:
    closed = DraftState.MERGED if pull.merged_at else DraftState.CLOSED
    return Draft(
        pull.number,
        pull.html_url,
        pull.base,
        pull.head_sha,
        state=DraftState.OPEN if pull.state == "open" else closed,
        conflicts=pull.mergeable is False,
        do_not_merge=pull.base != branch,
    )


async def _draft(
    access: RepoAccess, case: Case, pull: Pull, branch: str, tips: dict[str, str]
) -> Draft:
    """`tips` has the commits of the branches that were just read."""
    draft = draft_of(pull, branch)
    if draft.state is not DraftState.OPEN:
        return draft
    if all(attempt.proposal.sha != draft.tip for attempt in case.attempts):
        draft = replace(draft, tree=(await access.fetch(draft.tip)).commit(draft.tip).tree)
    if pull.mergeable is None and pull.base in tips and _must_know_of_a_conflict(case):
        await access.fetch(tips[pull.base])
        mirror = await access.fetch(draft.tip)
        both = await asyncio.to_thread(merging.merged, mirror, tips[pull.base], draft.tip)
        draft = replace(draft, conflicts=not both)
    return draft


def _must_know_of_a_conflict(case: Case) -> bool:
    """GitHub does not know just after a push, and no later notice need come.

    A case that began red waits for the push's CI, which may end it, unless it has told of one.
    """
    return not case.subject.starts_red or bool(case.draft and case.draft.conflicts)


async def _trial(access: RepoAccess, case: Case, attempt: Attempt, branch: str) -> Status:
    proposal = attempt.proposal
    status = await read_verdict(access, proposal.sha, branch)
    # A check such as "review required" stays pending for good, unless it can be ignored.
    pending = status.having(State.PENDING)
    if status.running and not (pending and all(case.policy.ignores(c.name) for c in pending)):
        return status
    status = proof.without_tests_of_the_base(proof.without_namesakes(case.targets, status))
    checks = tuple(map(_without_excuse_for_silence, status.checks))
    status = replace(status, checks=checks, running=False)
    excused = {excuse.check for excuse in case.excused}
    red = [c for c in status.red if c.name not in excused and c.role is Role.CODE] or status.red
    failed = {
        check.name: found for check in red if (found := await failures.recall(access, check.id))
    }
    passed = {check.name: check for check in status.having(State.PASSED)}
    into = case.draft.target if case.draft else branch
    absent = {target.name for target in case.targets} - {*passed, *(c.name for c in status.red)}
    workflows = await access.workflows(proposal.base)
    files = {target.workflow for target in case.targets if target.name in absent}
    workflows = tuple(each for each in workflows if each.path in files) or workflows
    return replace(
        status,
        failure=combine(failed, passed) if failed else None,
        unproven_tests=await proof.unproven_tests(access, case.targets, status),
        not_run=await proof.why_unproven(access, case.targets, status),
        why_absent=why_no_ci(workflows, case.branch, into, proposal.paths)
        if absent or not status.checks
        else "",
    )


def _without_excuse_for_silence(check: Check) -> Check:
    """A check that turns red on a patch counts against it, even if its log cannot be read."""
    if check.symptom and check.symptom.signature.startswith(failures.WORDLESS):
        return replace(check, symptom=replace(check.symptom, unpatchable=""))
    return check
