"""Whether the jobs that passed on a patch really ran, and passed, what had failed."""

import re
from collections.abc import Iterator, Sequence
from contextlib import suppress

from bot.ci import failures, runs
from bot.ci.sampling import MOST_READ
from bot.domain.facts import Check, State, Status
from bot.github import Refused
from bot.github.records import JobStep
from bot.repo_access import RepoAccess


async def unproven_tests(
    access: RepoAccess, targets: Sequence[Check], status: Status
) -> tuple[str, ...]:
    """The targets' failing tests that a passed job shows as skipped, dropped or still failing."""
    found: list[str] = []
    for target, passed in _pairs(targets, status):
        if target.symptom and target.symptom.tests:
            found += await failures.unproven(access, passed, target.symptom.tests)
    return tuple(dict.fromkeys(found))


async def why_unproven(access: RepoAccess, targets: Sequence[Check], status: Status) -> str:
    """A sentence if a target's job passed without running the step that had failed, or ""."""
    asked = 0
    for target, passed in _pairs(targets, status):
        if asked < MOST_READ and await _may_have_skipped(access, status.sha, target):
            asked += 1
            with suppress(Refused):  # The failed run was deleted.
                before, after = [await access.github.job(each.id) for each in (target, passed)]
                if step := skipped_step(before.steps, after.steps):
                    name = re.sub(r"[`\s]+", " ", step)[:100]
                    return f"`{target.name}` passed without running `{name}`, the step that failed."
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


def _pairs(targets: Sequence[Check], status: Status) -> Iterator[tuple[Check, Check]]:
    """A job may run on both a push and its pull request. The one like the target is compared."""
    passed = [check for check in status.having(State.PASSED) if check.run_id]
    for target in targets:
        if namesakes := [check for check in passed if check.name == target.name]:
            yield target, max(namesakes, key=lambda check: check.tests_merge == target.tests_merge)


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
