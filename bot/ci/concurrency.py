"""Whether a re-run or a push by Chronos would cancel someone's run, through a concurrency group."""

from collections.abc import Collection, Sequence

from bot.ci.runs import Workflows, path_of, workflows_at
from bot.github.records import WorkflowRun
from bot.repo_access import RepoAccess
from bot.signals.workflows import Group, Start, groups_joined


async def cancelled_by_rerun(access: RepoAccess, sha: str, run_ids: Collection[int]) -> str:
    """The address of a run that re-running these runs would cancel or evict just now, or ""."""
    workflows = await workflows_at(access, sha)
    if not any(workflow.has_groups for workflow in workflows.values()):
        return ""
    runs = [await access.github.run(run_id) for run_id in run_ids]
    return next(iter((await victims(access, runs, workflows)).values()), "")


async def victims(
    access: RepoAccess, runs: Sequence[WorkflowRun], workflows: Workflows
) -> dict[int, str]:
    """By the id of each of these runs whose re-run would cancel another, that one's address."""
    groups = {run.id: _groups_of(access, run, workflows) for run in runs}
    others = await _under_way(access) if any(groups.values()) else []
    found = {
        run_id: _victim(access, joined, [each for each in others if each.id != run_id], workflows)
        for run_id, joined in groups.items()
    }
    return {run_id: url for run_id, url in found.items() if url}


async def cancelled_by_push(
    access: RepoAccess, sha: str, branch: str, base: str, changed: Collection[str]
) -> str:
    """The address of a run that a push to `branch`, or its draft into `base`, would cancel, or "".

    `sha` is a commit with the workflows that would run. The branch's own runs do not count.
    """
    workflows, repo = await workflows_at(access, sha), access.repo
    joined = [
        group
        for workflow in workflows.values()
        if workflow.has_groups
        for event in workflow.events_of_a_draft(branch, base, changed)
        for group in groups_joined(
            workflow, Start(event, branch, "", 0, repo.id, repo.default_branch)
        )
    ]
    others = await _under_way(access) if joined else []
    return _victim(access, joined, [run for run in others if run.head_branch != branch], workflows)


async def _under_way(access: RepoAccess) -> list[WorkflowRun]:
    """From the unfiltered list, which does not lag."""
    return [run for run in await access.github.latest_runs() if run.status != "completed"]


def _groups_of(access: RepoAccess, run: WorkflowRun, workflows: Workflows) -> list[Group]:
    workflow, default = workflows.get(path_of(run)), access.repo.default_branch
    start = Start(run.event, run.head_branch, run.head_sha, run.id, run.head_repo, default)
    return groups_joined(workflow, start) if workflow else []


def _victim(
    access: RepoAccess, joined: Sequence[Group], others: Sequence[WorkflowRun], workflows: Workflows
) -> str:
    for other in others if joined else ():
        for theirs in _groups_of(access, other, workflows):
            # A run that has begun is safe from eviction, but a job of it may still be pending.
            may_be_pending = theirs.of_a_job or other.status not in ("in_progress", "waiting")
            if any(
                ours.name == theirs.name and (ours.cancels or may_be_pending) for ours in joined
            ):
                return other.html_url
    return ""
