"""What earlier runs say about a red job: did its commit pass, and did its tests fail before?"""

import math
from collections.abc import Sequence

from bot.ci import failures, runs
from bot.ci.jobs import RunWithJobs, name_of
from bot.domain.conclusions import MAYBE_RED, RED
from bot.domain.facts import Check
from bot.github.records import CheckRun, WorkflowRun
from bot.repo_access import RepoAccess
from bot.signals.workflows import PULL_EVENTS

MOST_RUNS = 3
LATER_EVENTS = ("schedule", "workflow_dispatch")


async def earlier_passes(access: RepoAccess, sha: str, red: Sequence[Check]) -> dict[str, int]:
    """By check name, a job that passed on this very commit before that check failed.

    A pull request's run tests a merge, so only its own earlier attempts saw the same code.
    """
    listed = await access.github.runs_on(sha)
    workflows = await runs.workflows_at(access, sha)
    same_code = [r for r in runs.testing(listed, workflows) if r.event not in PULL_EVENTS]
    passes = {}
    for run in [run for run in listed if any(check.run_id == run.id for check in red)][:MOST_RUNS]:
        failed = {check.name: check for check in red if check.run_id == run.id}
        earlier = [other for other in same_code if other.id < run.id and run in same_code]
        jobs = await _jobs_of(access, sha, earlier)
        if run.run_attempt > 1:
            jobs += [(job, run) for job in await access.github.jobs_of_every_attempt(run.id)]
        for job, other in jobs:
            check = failed.get(name_of(job, run))
            if not (check and job.conclusion == "success"):
                continue
            legs = [each for each, its in jobs if its.id == other.id and each.name == job.name]
            if _a_sibling_failed(job, legs, run.run_attempt if other is run else 1):
                continue
            if other.path == run.path or await _repeats(access, check, job, run, other, workflows):
                passes[check.name] = job.id
    return passes


def _a_sibling_failed(job: CheckRun, namesakes: Sequence[CheckRun], attempts: int) -> bool:
    """Whether a matrix leg that shares the job's name failed or was cancelled in its attempt.

    Each attempt lists every leg under a new id, even one that it did not run again.
    """
    in_order = sorted(namesakes, key=lambda each: each.id)
    legs = math.ceil(len(in_order) / attempts)
    start = in_order.index(job) // legs * legs
    return any(each.conclusion in MAYBE_RED for each in in_order[start : start + legs])


async def _jobs_of(
    access: RepoAccess, sha: str, wanted: Sequence[WorkflowRun]
) -> list[tuple[CheckRun, WorkflowRun]]:
    by_suite = {run.check_suite_id: run for run in wanted}
    jobs = sorted(await access.github.check_runs(sha) if wanted else [], key=lambda job: job.id)
    return [(job, by_suite[job.suite]) for job in jobs if job.suite in by_suite]


async def _repeats(
    access: RepoAccess,
    check: Check,
    job: CheckRun,
    run: WorkflowRun,
    other: WorkflowRun,
    workflows: runs.Workflows,
) -> bool:
    """Whether a nightly workflow failed at the command that a job of the same name had passed."""
    failure = await failures.recall(access, check.id)
    ours, theirs = (workflows.get(runs.path_of(each)) for each in (run, other))
    if not (run.event in LATER_EVENTS and failure and ours and theirs):
        return False
    return "" != ours.command(job.name, failure.step) == theirs.command(job.name, failure.step)


async def failed_before(
    access: RepoAccess, sha: str, red: Check, recent: Sequence[WorkflowRun]
) -> tuple[str, ...]:
    """The check's failing tests that the same job failed on the last commit that it judged.

    `recent` are the runs of the check's workflow on its branch, newest first.
    """
    judged = (run for run in recent if run.conclusion in (*RED, "success"))
    before = next((run for run in judged if run.head_sha != sha and run.id < red.run_id), None)
    if not (before and before.conclusion in RED and red.symptom and red.symptom.tests):
        return ()
    if not await access.is_ancestor(before.head_sha, sha):
        return ()
    for job, _ in await _jobs_of(access, before.head_sha, [before]):
        if name_of(job, before) == red.name and job.conclusion in RED:
            workflow = (await runs.workflows_at(access, before.head_sha)).get(runs.path_of(before))
            within = RunWithJobs(before, [job], workflow)
            failure = await failures.of_check_run(access, before.head_sha, job, within)
            return tuple(test for test in red.symptom.tests if test in failure.failing_tests)
    return ()
