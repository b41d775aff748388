"""Where a draft aims, and what its push would start."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import product

from bot.domain.attempt import Proposal
from bot.domain.case import Case
from bot.domain.patch import Finding, Severity
from bot.repo_access import RepoAccess
from bot.signals.workflows import Workflow, deployments_started


def home_branch(case: Case) -> str:
    """The branch where the fix belongs."""
    return case.facts.branch if case.facts else case.subject.repo.default_branch


def target_branch(
    access: RepoAccess, case: Case, proposal: Proposal, workflows: Sequence[Workflow]
) -> str:
    """The default branch, where a failing workflow runs only for pull requests into that."""
    home, default, paths = home_branch(case), access.repo.default_branch, proposal.paths
    for workflow in workflows:
        failing = any(check.name.startswith(f"{workflow.name} / ") for check in case.targets)
        runs = workflow.runs_on_pull(home, paths) or workflow.runs_on_push(case.branch, paths)
        if failing and not runs and workflow.runs_on_pull(default, paths):
            return default
    return home


async def with_deployment_hold(access: RepoAccess, case: Case, proposal: Proposal) -> Proposal:
    workflows = await access.workflows(proposal.base)
    bases = {home_branch(case), target_branch(access, case, proposal, workflows)}
    # CI's filters see all that the draft changes: a reproducing test, or the author's commits.
    since = case.facts.upstream[0].sha if case.facts and len(bases) > 1 else proposal.base
    paths = {*proposal.paths, *(await access.fetch(since)).changed_paths(since, proposal.sha)}
    # GitHub takes some workflows from the default branch, whose files may be newer.
    newest = await access.workflows(await access.github.tip(access.repo.default_branch))
    jobs = sorted(
        job
        for files, base in product((workflows, newest), bases)
        for job in deployments_started(files, case.branch, base, paths)
    )
    if not jobs:
        return proposal
    hold = Finding("deploys", Severity.HOLD, "", f"A push would start `{jobs[0]}`, which deploys.")
    return replace(proposal, findings=(*proposal.findings, hold))
