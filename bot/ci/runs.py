"""Which of a commit's workflow runs say something about that commit."""

import re
from collections import defaultdict
from collections.abc import Mapping, Sequence
from contextlib import suppress

from bot.domain.command import COMMAND_WORKFLOW
from bot.github import Refused
from bot.github.records import CheckRun, WorkflowRun
from bot.repo_access import RepoAccess
from bot.signals.workflows import Workflow

ACTIONS = "github-actions"
CI_EVENTS = (
    *("push", "pull_request", "pull_request_target", "merge_group"),
    *("schedule", "workflow_run", "workflow_dispatch"),
)
"""Other events, such as a comment, attach their runs to a commit that they do not test."""
BLOCKED = ("waiting", "action_required")
"""The statuses of a run or job that only a person can move on."""
CHAIN_SECONDS = 120
"""How long GitHub may take to start a `workflow_run` run."""
MOST_UNLISTED = 10
_RUN_IN_URL = re.compile(r"/actions/runs/(\d+)")

Workflows = Mapping[str, Workflow]
"""By path."""


def path_of(run: WorkflowRun) -> str:
    return run.path.partition("@")[0]


def is_ci(run: WorkflowRun) -> bool:
    return run.event in CI_EVENTS and path_of(run) != COMMAND_WORKFLOW


def series_of(run: WorkflowRun) -> tuple[str, str, str]:
    return run.path, run.event, run.head_branch


def run_id_of(job: CheckRun) -> int:
    found = _RUN_IN_URL.search(job.html_url)
    return int(found[1]) if found and job.app == ACTIONS else 0


def has_text(found: CheckRun) -> bool:
    return bool(found.title or found.summary or found.text)


def posted(
    check_runs: Sequence[CheckRun], listed: Sequence[WorkflowRun], workflows: Workflows
) -> set[int]:
    """The checks that an action made through the API. Each lands in whichever suite came first.

    Only such a check has text, unless an action wrote that into its own job's check.
    """
    files = {run.check_suite_id: workflows.get(path_of(run)) for run in listed}

    def is_job(found: CheckRun) -> bool:
        workflow = files.get(found.suite)
        is_in_file = bool(workflow and workflow.jobs_shown_as(found.name))
        return bool(run_id_of(found)) and (is_in_file or not has_text(found))

    return {found.id for found in check_runs if found.app == ACTIONS and not is_job(found)}


async def workflows_at(access: RepoAccess, sha: str) -> Workflows:
    return {workflow.path: workflow for workflow in await access.workflows(sha)}


async def unlisted(
    access: RepoAccess, listed: Sequence[WorkflowRun], jobs: Sequence[CheckRun]
) -> list[WorkflowRun]:
    """GitHub's filtered lists of runs can lag behind their jobs."""
    missing = {run_id_of(job) for job in jobs} - {0, *(run.id for run in listed)}
    found = []
    for run_id in sorted(missing)[-MOST_UNLISTED:]:
        with suppress(Refused):  # It was deleted.
            found.append(await access.github.run(run_id))
    return found


def testing(runs: Sequence[WorkflowRun], workflows: Workflows) -> list[WorkflowRun]:
    """The runs that test their commit, oldest first.

    A `workflow_run` run attaches to the default branch's tip whatever set it off, and the API does
    not say what did. It counts where it is the first to follow the end of a push's run.
    """
    kept: list[WorkflowRun] = []
    on_commit: defaultdict[str, list[WorkflowRun]] = defaultdict(list)
    followed: set[tuple[str, int]] = set()
    for run in sorted(filter(is_ci, runs), key=lambda run: run.id):
        if run.event == "workflow_run":
            earlier = on_commit[run.head_sha]
            causes = {(run.path, each.id) for each in earlier if _follows(run, each, workflows)}
            if not (new := causes - followed):
                continue
            followed.add(min(new))
        kept.append(run)
        on_commit[run.head_sha].append(run)
    return kept


def _follows(run: WorkflowRun, cause: WorkflowRun, workflows: Workflows) -> bool:
    if cause.event not in ("push", "workflow_run") or cause.path == run.path:
        return False
    workflow = workflows.get(path_of(run))
    trigger = workflow and workflow.on("workflow_run")
    if trigger and not (
        trigger.takes_workflow(cause.name) and trigger.takes_branch(run.head_branch)
    ):
        return False
    moments = [cause.updated_at] if cause.status == "completed" else []
    if trigger and trigger.types and "completed" not in trigger.types:
        moments = [cause.created_at]
    is_alike = cause.head_branch == run.head_branch and run.actor in (
        cause.actor,
        cause.triggering_actor,
    )
    return is_alike and any(0 <= run.created_at - moment <= CHAIN_SECONDS for moment in moments)


def current(runs: Sequence[WorkflowRun]) -> list[WorkflowRun]:
    """The newest of each workflow, event and branch, and the one before any that says nothing.

    Of two runs that start together, the one that is cancelled can have the higher id.
    """
    kept: defaultdict[object, list[WorkflowRun]] = defaultdict(list)
    for run in runs:
        if run.conclusion not in ("cancelled", "skipped"):
            kept[series_of(run)].clear()
        kept[series_of(run)].append(run)
    return [run for series in kept.values() for run in series]
