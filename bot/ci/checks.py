"""A commit's workflow runs, check runs and statuses, as one list of checks."""

from collections.abc import Sequence
from dataclasses import replace

from bot.ci import failures
from bot.domain.conclusions import RED
from bot.domain.facts import Check, State, Status, Symptom
from bot.domain.failure import Failure
from bot.domain.subject import BRANCH_PREFIX
from bot.github.records import CheckRun, WorkflowRun
from bot.repo_access import RepoAccess
from bot.signals.workflows import Workflow

STATES = {
    "success": State.PASSED,
    **dict.fromkeys(RED, State.FAILED),
    "action_required": State.BLOCKED,
    "pending": State.PENDING,
}
CI_EVENTS = (
    *("push", "pull_request", "pull_request_target", "merge_group"),
    *("schedule", "workflow_run", "workflow_dispatch"),
)
"""Other events, such as a comment, attach their runs to a commit that they do not test."""
BROKEN_WORKFLOW = "The workflow file is not valid, and Chronos never edits workflows."


async def read_status(
    access: RepoAccess, sha: str, target: str = "", explain: bool = True
) -> Status:
    """`target` is the branch that a fix would aim at. With `explain`, red checks get symptoms."""
    return await _status(access, sha, await access.github.runs_on(sha), target, explain)


async def read_verdict(access: RepoAccess, sha: str, target: str) -> Status:
    """As `read_status`, but with no checks until every workflow run has finished."""
    every_run = await access.github.runs_on(sha)
    if any(_state(run) is State.PENDING for run in _latest(every_run)):
        return Status(sha, running=True)
    return await _status(access, sha, every_run, target, explain=True)


async def _status(
    access: RepoAccess, sha: str, every_run: Sequence[WorkflowRun], target: str, explain: bool
) -> Status:
    # Runs are read first: a run seen as finished then has all its jobs among the check runs.
    github, runs = access.github, _latest(every_run)
    by_suite = {run.check_suite_id: run for run in runs}
    outdated = {run.check_suite_id for run in every_run} - set(by_suite)
    check_runs = [
        await _with_timeout_named(access, found)
        for found in await github.check_runs(sha)
        if found.suite not in outdated
    ]
    workflows = {w.path: w for w in await access.workflows(sha)} if explain and runs else {}

    checks = []
    for found in check_runs:
        run = by_suite.get(found.suite)
        check = Check(name_of(found, run), _state(found), found.id, found.html_url)
        if run:
            check = replace(check, run_id=run.id, tests_merge=run.event == "pull_request")
        if run and (workflow := workflows.get(run.path.partition("@")[0])):
            siblings = [other for other in check_runs if other.suite == found.suite]
            check = replace(
                check,
                rerunnable=_is_rerunnable(workflow, run, found, siblings),
                runs_on_drafts=_runs_on_drafts(workflow, target, access.repo.default_branch),
            )
        if explain and check.state is State.FAILED:
            check = _with(check, await failures.of_check_run(access, sha, found, check.run_id))
        checks.append(check)
    checks += [
        _jobless(run)
        for run in runs
        if run.conclusion in ("startup_failure", "action_required", "failure")
        and not any(check.run_id == run.id for check in checks)
    ]
    for status in await github.statuses(sha):
        check = Check(status.context, STATES[status.state], status.id, status.target_url)
        if explain and check.state is State.FAILED:
            check = _with(check, await failures.of_commit_status(access, sha, status))
        checks.append(check)

    # A job that runs on both push and pull_request is often skipped for one of them.
    telling = {check.name for check in checks if check.state is not State.VOID}
    checks = [c for c in checks if c.state is not State.VOID or c.name not in telling]
    running = any(_state(run) is State.PENDING for run in runs) or any(
        check.state is State.PENDING for check in checks
    )
    return Status(sha, tuple(sorted(checks, key=lambda check: check.name)), running)


async def _with_timeout_named(access: RepoAccess, job: CheckRun) -> CheckRun:
    """Actions calls a job that ran out of time cancelled, and says why only in an annotation."""
    if job.conclusion == "cancelled" and job.annotations:
        notes = await access.github.annotations(job.id)
        if any("exceeded the maximum execution time" in note.message for note in notes):
            return job.model_copy(update={"conclusion": "timed_out"})
    return job


def name_of(job: CheckRun, run: WorkflowRun | None) -> str:
    return f"{run.name} / {job.name}" if run else job.name


def _latest(runs: Sequence[WorkflowRun]) -> list[WorkflowRun]:
    in_order = sorted((run for run in runs if run.event in CI_EVENTS), key=lambda run: run.id)
    return list({(run.path, run.event, run.head_branch): run for run in in_order}.values())


def _state(run: CheckRun | WorkflowRun) -> State:
    if run.status in ("waiting", "action_required"):
        return State.BLOCKED
    return STATES.get(run.conclusion, State.VOID) if run.status == "completed" else State.PENDING


def _with(check: Check, failure: Failure) -> Check:
    return replace(check, symptom=Symptom.of(failure))


def _jobless(run: WorkflowRun) -> Check:
    check = Check(run.name or run.path, _state(run), run.id, run.html_url)
    if check.state is State.FAILED:
        return _with(check, failures.wordless(check.name, BROKEN_WORKFLOW))
    return check


def _is_rerunnable(
    workflow: Workflow, run: WorkflowRun, job: CheckRun, siblings: Sequence[CheckRun]
) -> bool:
    """GitHub re-runs a run's unsuccessful jobs together, and a passed job with its whole run."""
    if job.conclusion == "success":
        return not workflow.deploys(event=run.event, branch=run.head_branch)
    return not any(
        workflow.deploys(other.name, event=run.event, branch=run.head_branch)
        for other in siblings
        if other.conclusion not in ("success", "skipped")
    )


def _runs_on_drafts(workflow: Workflow, target: str, default_branch: str) -> bool:
    """Path filters are left aside, since there is no patch yet."""
    pull, push = workflow.on("pull_request"), workflow.on("push")
    on_pull = pull and (pull.takes_branch(target) or pull.takes_branch(default_branch))
    on_push = push and push.takes_branch(f"{BRANCH_PREFIX}fix")
    return bool(on_pull or on_push or workflow.on("pull_request_target") or workflow.problem)
