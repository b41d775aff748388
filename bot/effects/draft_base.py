"""What a draft is built on and aimed at, so that GitHub takes it and CI tests what failed."""

import asyncio
from dataclasses import replace
from itertools import product

from bot.control import proof
from bot.domain.attempt import Proposal
from bot.domain.case import Case
from bot.domain.facts import Facts, Merge
from bot.repo_access import RepoAccess
from bot.signals.workflows import Workflow, deployments_started
from sandbox import merging
from sandbox.repository import Repository

WORKFLOWS = ".github/workflows"
REFUSED = "GitHub lets no App push a branch whose workflows differ from the default branch's"


def home_branch(case: Case) -> str:
    """The branch where the fix belongs."""
    return case.facts.branch if case.facts else case.subject.repo.default_branch


async def with_merge(access: RepoAccess, facts: Facts, into: str, default_tip: str) -> Facts:
    """`into` is the branch that the subject merges into, or is."""
    tip = facts.upstream[0].sha if facts.upstream else default_tip
    await access.fetch(facts.base.sha)
    return await asyncio.to_thread(_with_merge, access.mirror, facts, Merge(tip, into), default_tip)


def _with_merge(mirror: Repository, facts: Facts, merge: Merge, default_tip: str) -> Facts:
    accepted, base = mirror.entry(default_tip, WORKFLOWS), facts.base.sha
    lags = mirror.entry(base, WORKFLOWS) != accepted
    if not (lags or (facts.upstream and any(check.tests_merge for check in facts.base.checks))):
        return facts
    both = merging.merged(mirror, base, merge.sha)
    is_mended = both is not None and mirror.entry(both, WORKFLOWS) == accepted
    merge = replace(merge, conflicts=not both, required=lags and is_mended)
    return replace(facts, merge=merge, unpushable=REFUSED if lags and not is_mended else "")


def target_branch(
    access: RepoAccess, case: Case, proposal: Proposal, workflows: tuple[Workflow, ...]
) -> str:
    """Where the draft aims until it is green.

    A pull request's run sees its base branch and all its changed files, so the draft aims at that
    base too. Failing that, it aims at the default branch if only that would start the workflow.
    """
    home, default, paths = home_branch(case), access.repo.default_branch, proposal.paths
    if base := proof.base_to_test_with(case):
        return base
    for workflow in workflows:
        failing = any(check.name.startswith(f"{workflow.name} / ") for check in case.targets)
        runs = workflow.runs_on_pull(home, paths) or workflow.runs_on_push(case.branch, paths)
        if failing and not runs and workflow.runs_on_pull(default, paths):
            return default
    return home


async def with_deployments(access: RepoAccess, case: Case, proposal: Proposal) -> Proposal:
    workflows = await access.workflows(proposal.base)
    bases = {home_branch(case), target_branch(access, case, proposal, workflows)}
    jobs = await deployments(access, case, proposal, case.branch, bases)
    return replace(proposal, deployments=jobs)


async def deployments(
    access: RepoAccess, case: Case, proposal: Proposal, branch: str, bases: set[str]
) -> tuple[str, ...]:
    """The deploying jobs that start when `branch` gets this commit, as a pull into any base."""
    # CI's filters see all that the draft changes: a reproducing test, or the author's commits.
    upstream = case.facts.upstream if case.facts and bases != {home_branch(case)} else ()
    since = upstream[0].sha if upstream else proposal.base
    paths = {*proposal.paths, *(await access.fetch(since)).changed_paths(since, proposal.sha)}
    # GitHub takes some workflows from the default branch, whose files may be newer.
    newest = await access.workflows(await access.github.tip(access.repo.default_branch))
    both = product((await access.workflows(proposal.base), newest), bases)
    jobs = {job for files, base in both for job in deployments_started(files, branch, base, paths)}
    return tuple(sorted(jobs))
