"""Records flaky tests, and opens a case for one that keeps flaking."""

import asyncio
import time
from dataclasses import replace

from bot.ci import failures
from bot.domain.case import Case
from bot.domain.diagnosis import Diagnosis
from bot.domain.durations import DAY
from bot.domain.effects import RecordFlake
from bot.domain.facts import Check
from bot.domain.failure import Category, Failure
from bot.domain.paths import is_test
from bot.domain.subject import Kind, Place, Subject
from bot.effects import open_case
from bot.repo_access import RepoAccess


async def record(access: RepoAccess, case: Case, effect: RecordFlake) -> None:
    for check in effect.checks:
        if not (failure := await failures.recall(access, check.id) or _from_symptom(check)):
            continue
        if effect.within_run:
            # A retry hides it, so no check would show whether a patch mends it. It gets no case.
            retried = replace(failure, failing_tests=failure.retried_tests)
            if retried.failing_tests:
                await access.ledger.record(
                    access.repo, effect.sha, check.name, retried, time.time()
                )
            continue
        await access.ledger.record(access.repo, effect.sha, check.name, failure, time.time())
        # A fork's log is a stranger's text, which reaches no model unless a maintainer asks.
        is_ours = failure.category is not Category.INFRASTRUCTURE and case.place is not Place.FORK
        if is_ours and check.runs_on_drafts:
            await _open_if_repeated(access, case, check, failure)


def _from_symptom(check: Check) -> Failure | None:
    """What the case itself knows, where Redis has lost the rest."""
    if not (seen := check.symptom):
        return None
    return Failure(seen.signature, seen.category, seen.headline, seen.headline, seen.tests)


async def _open_if_repeated(access: RepoAccess, case: Case, check: Check, failure: Failure) -> None:
    since = time.time() - case.policy.recent_days * DAY
    # Tests that flake together have one cause, so only the worst gets a case.
    worst = next(iter(await access.ledger.flakes(access.repo, since, failure.failing_tests)), None)
    if not worst or worst.commits < case.policy.flakes_before_case:
        return
    subject = Subject(access.repo, Kind.FLAKE, worst.test)
    previous = await open_case.latest(access, subject)
    tip = await access.github.tip(access.repo.default_branch)
    if open_case.is_open(previous) or not await _has_its_tests(access, tip, case, failure):
        return
    note = f"It failed and then passed on {worst.commits} commits."
    seen = Diagnosis(replace(failure, notes=(*failure.notes, note)))
    own = open_case.new_case(subject, tip, previous)
    await open_case.start(access, replace(own, targets=(check,), diagnosis=seen))


async def _has_its_tests(access: RepoAccess, tip: str, case: Case, failure: Failure) -> bool:
    """A test file that only a pull request has cannot be mended on the default branch."""
    if case.subject.kind is Kind.BRANCH:
        return True
    paths = {frame.path for frame in failure.frames if is_test(frame.path)}
    files = await asyncio.to_thread((await access.fetch(tip)).files, tip)
    return not paths or not paths.isdisjoint(files)
