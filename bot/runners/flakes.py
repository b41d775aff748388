"""The flake ledger's two doors: recording a flake, and giving a repeat offender a case."""

import asyncio
import time
from dataclasses import replace

from bot.domain.case import Case
from bot.domain.diagnosis import Diagnosis
from bot.domain.durations import DAY
from bot.domain.effects import RecordFlake
from bot.domain.facts import Check
from bot.domain.failure import Category, Failure
from bot.domain.paths import is_test
from bot.domain.subject import Kind, Place, Subject
from bot.runners import failures, opening
from bot.runners.site import Site


async def record(site: Site, case: Case, effect: RecordFlake) -> None:
    for check in effect.checks:
        if not (failure := await failures.recall(site, check.id) or _from_symptom(check)):
            continue
        await site.ledger.record(site.repo, effect.sha, check.name, failure, time.time())
        # A fork's log is a stranger's text, which reaches no model unless a maintainer asks.
        is_ours = failure.category is not Category.INFRASTRUCTURE and case.place is not Place.FORK
        if is_ours and check.runs_on_drafts:
            await _open_if_repeated(site, case, check, failure)


def _from_symptom(check: Check) -> Failure | None:
    """What the case itself knows, where Redis has lost the rest."""
    if not (seen := check.symptom):
        return None
    return Failure(seen.signature, seen.category, seen.headline, seen.headline, seen.tests)


async def _open_if_repeated(site: Site, case: Case, check: Check, failure: Failure) -> None:
    since = time.time() - case.policy.recent_days * DAY
    # Tests that flake together have one cause, so only the worst gets a case.
    worst = next(iter(await site.ledger.flakes(site.repo, since, failure.failing_tests)), None)
    if not worst or worst.commits < case.policy.flakes_before_case:
        return
    subject = Subject(site.repo, Kind.FLAKE, worst.test)
    previous = await opening.latest(site, subject)
    tip = await site.github.tip(site.repo.default_branch)
    if opening.is_open(previous) or not await _has_its_tests(site, tip, case, failure):
        return
    note = f"It failed and then passed on {worst.commits} commits."
    seen = Diagnosis(replace(failure, notes=(*failure.notes, note)))
    own = opening.new_case(subject, tip, previous)
    await opening.start(site, replace(own, targets=(check,), diagnosis=seen))


async def _has_its_tests(site: Site, tip: str, case: Case, failure: Failure) -> bool:
    """A test file that only a pull request has cannot be mended on the default branch."""
    if case.subject.kind is Kind.BRANCH:
        return True
    paths = {frame.path for frame in failure.frames if is_test(frame.path)}
    files = await asyncio.to_thread((await site.fetch(tip)).files, tip)
    return not paths or not paths.isdisjoint(files)
