"""A commit's workflow runs, check runs and statuses, as one list of checks."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace

from bot.ci import concurrency, failures, runs, sampling
from bot.ci.jobs import RunWithJobs, name_of
from bot.domain.conclusions import RED
from bot.domain.facts import Check, State, Status, Symptom
from bot.domain.failure import Failure
from bot.github.records import CheckRun, WorkflowRun
from bot.repo_access import RepoAccess

STATES = {
    "success": State.PASSED,
    **dict.fromkeys(RED, State.FAILED),
    "action_required": State.BLOCKED,
    "pending": State.PENDING,
}
AWAITS_A_PERSON = re.compile(
    r"\b(?:(?:easy)?cla|dco|wip|sign-?off|on hold|not signed"
    r"|reviews? (?:is |are )?(?:required|needed)"
    r"|(?:awaiting|waiting for|pending|needs?|requires?) (?:\w+ ){0,2}(?:approval|review)s?)\b",
    re.IGNORECASE,
)
"""How another system's pending check says that only a person can end it."""
BROKEN_WORKFLOW = "The workflow file is not valid, and Chronos never edits workflows."
MOST_TIMEOUTS = 10


@dataclass(frozen=True)
class _Result:
    """A check run, and its workflow run if it is a job."""

    found: CheckRun
    within: RunWithJobs | None = None

    @property
    def name(self) -> str:
        return name_of(self.found, self.within.run if self.within else None)

    @property
    def state(self) -> State:
        found = self.found
        if self.within:
            return State.VOID if self.within.is_red_over_cancelling(found) else _state(found)
        return _outside_state(_state(found), f"{found.name}\n{found.title}")


async def read_status(
    access: RepoAccess, sha: str, target: str = "", explain: bool = True
) -> Status:
    """`target` is the branch that a fix would aim at.

    Only with `explain` do checks get their symptoms, roles and what a re-run would do.
    """
    return await _status(access, sha, await access.github.runs_on(sha), target, explain)


async def read_verdict(access: RepoAccess, sha: str, target: str) -> Status:
    """As `read_status`, but with no checks until every workflow run has finished."""
    listed = await access.github.runs_on(sha)
    if any(_state(run) is State.PENDING for run in runs.current(runs.testing(listed, {}))):
        return Status(sha, running=True)
    return await _status(access, sha, listed, target, explain=True, may_rerun_passes=True)


async def read_run(access: RepoAccess, run: WorkflowRun) -> Status:
    """The jobs of one run, explained, whatever has run on its commit since."""
    sha = run.head_sha
    jobs = [
        each for each in await access.github.check_runs(sha) if each.suite == run.check_suite_id
    ]
    workflows = await runs.workflows_at(access, sha)
    results = await _results(access, [run], jobs, workflows, runs.posted(jobs, [run], workflows))
    return Status(sha, tuple(await _explained(access, sha, results)))


async def _status(
    access: RepoAccess,
    sha: str,
    listed: Sequence[WorkflowRun],
    target: str,
    explain: bool,
    may_rerun_passes: bool = False,
) -> Status:
    # Runs are read first: a run seen as finished then has all its jobs among the check runs.
    check_runs = await access.github.check_runs(sha)
    if late := await runs.unlisted(access, listed, check_runs):
        listed, check_runs = [*listed, *late], await access.github.check_runs(sha)
    needs_files = listed and (explain or _may_mislead(listed, check_runs))
    workflows = await runs.workflows_at(access, sha) if needs_files else {}
    current = runs.current(runs.testing(listed, workflows))
    outdated = {run.check_suite_id for run in listed} - {run.check_suite_id for run in current}
    posted = runs.posted(check_runs, listed, workflows)
    kept = [each for each in check_runs if each.suite not in outdated or each.id in posted]
    results = await _results(access, current, kept, workflows, posted)

    if explain:
        checks = await _explained(access, sha, results)
        wanted = {c.run_id for c in checks if may_rerun_passes or c.state is State.FAILED}
        rerun = [run for run in current if run.id in wanted]
        victims = await concurrency.victims(access, rerun, workflows)
        checks = [
            _with_what_can_run(check, result, target, access.repo.default_branch, victims)
            for check, result in zip(checks, results, strict=True)
        ]
    else:
        checks = list(map(_check, results))
    checks += [
        _jobless(run)
        for run in current
        if _state(run) in (State.FAILED, State.BLOCKED)
        and not any(each.suite == run.check_suite_id and each.id not in posted for each in kept)
    ]
    checks += await _statuses(access, sha, explain)

    # A job that runs on both push and pull_request is often skipped for one of them.
    telling = {check.name for check in checks if check.state is not State.VOID}
    checks = [c for c in checks if c.state is not State.VOID or c.name not in telling]
    running = State.PENDING in (*map(_state, current), *(check.state for check in checks))
    checks.sort(key=lambda check: check.name)
    return Status(sha, tuple(checks), running, run_versions=tuple(run.version for run in listed))


def _may_mislead(listed: Sequence[WorkflowRun], check_runs: Sequence[CheckRun]) -> bool:
    """Whether it takes the workflow files to tell what is a job, or if a red one counts."""
    if any(runs.run_id_of(each) and runs.has_text(each) for each in check_runs):
        return True
    red = {each.suite for each in check_runs if each.conclusion in RED}
    return any(
        run.check_suite_id in red and (run.event == "workflow_run" or run.conclusion == "cancelled")
        for run in listed
    )


async def _results(
    access: RepoAccess,
    current: Sequence[WorkflowRun],
    check_runs: Sequence[CheckRun],
    workflows: runs.Workflows,
    posted: set[int],
) -> list[_Result]:
    """Where twin runs both have a job, the newest result that says something is kept."""
    left = {each.id: each for each in await _with_timeouts_named(access, check_runs)}
    kept: dict[object, list[_Result]] = {}
    for run in current:
        jobs = [j for j in left.values() if j.suite == run.check_suite_id and j.id not in posted]
        within = RunWithJobs(run, jobs, workflows.get(runs.path_of(run)))
        for job in jobs:
            result = _Result(left.pop(job.id), within)
            same = kept.setdefault((runs.series_of(run), job.name), [])
            if result.state is not State.VOID:
                same[:] = [each for each in same if each.within is within]
            same.append(result)
    for found in sorted(left.values(), key=lambda each: each.id):
        kept[found.name if found.id in posted else found.id] = [_Result(found)]
    return [result for same in kept.values() for result in same]


async def _with_timeouts_named(access: RepoAccess, jobs: Sequence[CheckRun]) -> list[CheckRun]:
    """Actions calls a job that ran out of time cancelled, and says why only in an annotation."""
    cancelled = [job for job in jobs if job.conclusion == "cancelled" and job.annotations]
    longest_first = sorted(cancelled, key=lambda job: (job.started_at - job.completed_at, job.id))
    late = set()
    for job in longest_first[:MOST_TIMEOUTS]:
        notes = await access.github.annotations(job.id)
        if any("exceeded the maximum execution time" in note.message for note in notes):
            late.add(job.id)
    return [j.model_copy(update={"conclusion": "timed_out"}) if j.id in late else j for j in jobs]


def _check(result: _Result) -> Check:
    check = Check(result.name, result.state, result.found.id, result.found.html_url)
    if not result.within:
        return check
    run = result.within.run
    return replace(
        check,
        run_id=run.id,
        tests_merge=run.event == "pull_request",
        workflow=runs.path_of(run),
        event=run.event,
    )


async def _explained(access: RepoAccess, sha: str, results: Sequence[_Result]) -> list[Check]:
    red = {result.found.id: result for result in results if result.state is State.FAILED}
    read = {each: known for each in red if (known := await failures.recall(access, each))}
    for each in sampling.to_read({each: result.name for each, result in red.items()}, read):
        read[each] = await failures.of_check_run(access, sha, red[each].found, red[each].within)
    symptoms = {red[each].name: Symptom.of(failure) for each, failure in read.items()}

    def explained(result: _Result) -> Check:
        check, failure = _check(result), read.get(result.found.id)
        if check.id not in red:
            return check
        symptom = Symptom.of(failure) if failure else sampling.presumed(check.name, symptoms)
        role = result.within.role(result.found, failure) if result.within else check.role
        return replace(check, symptom=symptom, role=role)

    return list(map(explained, results))


def _with_what_can_run(
    check: Check, result: _Result, target: str, default_branch: str, victims: dict[int, str]
) -> Check:
    if not result.within:
        return check
    return replace(
        check,
        rerunnable=result.within.is_rerunnable(result.found),
        runs_on_drafts=result.within.runs_on_drafts(result.found, target, default_branch),
        rerun_cancels=check.run_id in victims,
    )


async def _statuses(access: RepoAccess, sha: str, explain: bool) -> list[Check]:
    checks = []
    for status in await access.github.statuses(sha):
        state = _outside_state(STATES[status.state], f"{status.context}\n{status.description}")
        check = Check(status.context, state, status.id, status.target_url)
        if explain and state is State.FAILED:
            check = _with(check, await failures.of_commit_status(access, sha, status))
        checks.append(check)
    return checks


def _state(run: CheckRun | WorkflowRun) -> State:
    if run.status in runs.BLOCKED:
        return State.BLOCKED
    return STATES.get(run.conclusion, State.VOID) if run.status == "completed" else State.PENDING


def _outside_state(state: State, words: str) -> State:
    return State.BLOCKED if state is State.PENDING and AWAITS_A_PERSON.search(words) else state


def _with(check: Check, failure: Failure) -> Check:
    return replace(check, symptom=Symptom.of(failure))


def _jobless(run: WorkflowRun) -> Check:
    check = Check(run.name or run.path, _state(run), run.id, run.html_url)
    if check.state is State.FAILED:
        return _with(check, failures.wordless(check.name, BROKEN_WORKFLOW))
    return check
