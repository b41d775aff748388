"""Whether the jobs that passed on a patch really ran, and passed, what had failed."""

import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace

from bot.ci import failures, runs
from bot.ci.sampling import MOST_READ
from bot.domain.facts import Check, Role, State, Status
from bot.github import Refused
from bot.github.records import JobStep
from bot.repo_access import RepoAccess
from bot.signals.workflows import Occasion, what_differs


def without_namesakes(targets: Sequence[Check], status: Status) -> Status:
    """Leaves out a job that passed under a target's name in another workflow file."""
    names = {target.name for target in targets}
    checks = (
        check
        for check in status.checks
        if check.state is not State.PASSED
        or check.name not in names
        or any(map(check.is_same_job, targets))
    )
    return replace(status, checks=tuple(checks))


def without_tests_of_the_base(status: Status) -> Status:
    """Leaves out the `pull_request_target` jobs that never saw the patch, and their gates."""
    blind = [
        check
        for check in status.checks
        if check.event == "pull_request_target"
        and check.role is Role.CODE
        and not check.runs_on_drafts
    ]
    red_runs = {check.run_id for check in blind if check.state is State.FAILED}
    gates = [c for c in status.red if c.role is Role.GATE and c.run_id in red_runs]
    return replace(status, checks=tuple(c for c in status.checks if c not in (*blind, *gates)))


async def unproven_tests(
    access: RepoAccess, targets: Sequence[Check], status: Status
) -> tuple[str, ...]:
    """The targets' failing tests that a passed job shows as skipped, dropped or still failing.

    Of matrix legs that share a name, one that shows no such test is enough.
    """
    found: list[str] = []
    for target, legs in _passed_legs(targets, status):
        for leg in legs:
            if not (await failures.proof_in(access, leg, target)).unproven:
                break
        else:
            found += (await failures.proof_in(access, legs[0], target)).unproven
    return tuple(dict.fromkeys(found))


async def why_unproven(access: RepoAccess, targets: Sequence[Check], status: Status) -> str:
    """A sentence if a target's job passed without running the step or tests that failed, or "".

    Of matrix legs that share a name, one that ran both the step and the tests is enough.
    """
    asked = 0
    for target, legs in _passed_legs(targets, status):
        reads_steps = asked < MOST_READ and await _may_have_skipped(access, status.sha, target)
        asked += reads_steps
        first = ""
        for leg in legs:
            why = await _why_not_run(access, target, leg, reads_steps)
            if not (why or (await failures.proof_in(access, leg, target)).unproven):
                break
            first = first or why
        else:
            if first:
                return first
    return ""


async def _why_not_run(access: RepoAccess, target: Check, passed: Check, reads_steps: bool) -> str:
    if reads_steps:
        with suppress(Refused):  # The failed run was deleted.
            before, after = [await access.github.job(each.id) for each in (target, passed)]
            if step := skipped_step(before.steps, after.steps):
                name = re.sub(r"[`\s]+", " ", step)[:100]
                return f"`{target.name}` passed without running `{name}`, the step that failed."
    if shortfall := (await failures.proof_in(access, passed, target)).shortfall:
        return f"`{target.name}` passed, but {shortfall}. The failing test may not have run."
    return ""


async def difference(
    access: RepoAccess, targets: Sequence[Check], status: Status, red: Occasion, green: Occasion
) -> str:
    """What a green run cannot show, because of how it was started or the size of its log.

    The occasions describe the subject and the draft. Each check supplies its own event.
    """
    workflows = await runs.workflows_at(access, status.sha)
    for target, (passed, *_) in _passed_legs(targets, status):
        workflow, failure = workflows.get(passed.workflow), await failures.recall(access, target.id)
        if workflow and failure and target.event:
            job = target.name.removeprefix(f"{workflow.name} / ")
            then, now = replace(red, event=target.event), replace(green, event=passed.event)
            if clause := what_differs(workflow, job, failure.step, failure.command, then, now):
                return clause
        if (await failures.proof_in(access, passed, target)).is_too_large:
            why = f"the log of `{target.name}` is too large to read whole"
            return f"that the failing tests ran, since {why}."
    return ""


def skipped_step(before: Sequence[JobStep], after: Sequence[JobStep]) -> str:
    """The name of a step that failed before, and did not run after."""
    names = [step.name for step in before]
    for place, step in enumerate(before):
        if step.conclusion in ("failure", "cancelled") and after:
            namesakes = [other for other in after if other.name == step.name]
            # A name can hold an expression, whose value differs between the runs.
            renamed = [other for other in after[place : place + 1] if other.name not in names]
            same = namesakes[names[:place].count(step.name) :][:1] or renamed
            return "" if same and same[0].conclusion != "skipped" else step.name
    return ""


def _passed_legs(targets: Sequence[Check], status: Status) -> Iterator[tuple[Check, list[Check]]]:
    """Each target with the passed jobs of its name, which matrix legs can share.

    A job may run on both a push and its pull request. The run like the target's is compared.
    """
    passed = [check for check in status.having(State.PASSED) if check.run_id]
    for target in targets:
        if namesakes := [check for check in passed if check.is_same_job(target)]:
            alike = max(namesakes, key=lambda check: check.tests_merge == target.tests_merge)
            yield target, [check for check in namesakes if check.run_id == alike.run_id]


async def _may_have_skipped(access: RepoAccess, sha: str, target: Check) -> bool:
    """False where the workflow shows that the failed step always runs, which saves two calls."""
    if not (failure := await failures.recall(access, target.id)):
        return False
    steps = [
        step
        for workflow in (await runs.workflows_at(access, sha)).values()
        if target.name.startswith(f"{workflow.name} / ")
        for job in workflow.jobs_shown_as(target.name.removeprefix(f"{workflow.name} / "))
        for step in job.steps_shown_as(failure.step)
    ]
    return not steps or any(any(step.conditions) for step in steps)
