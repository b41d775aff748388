"""The flake ledger's two doors: recording a flake, and giving a repeat offender a case."""

import time
from dataclasses import replace

from bot.domain.case import Case
from bot.domain.diagnosis import Diagnosis
from bot.domain.effects import RecordFlake
from bot.domain.failure import Category
from bot.domain.subject import Kind, Subject
from bot.runners import failures, opening
from bot.runners.site import Site


async def record(site: Site, case: Case, effect: RecordFlake) -> None:
    now = time.time()
    for check in effect.checks:
        if not (failure := await failures.recall(site, check.id)):
            continue
        await site.ledger.record(site.repo, effect.sha, check.name, failure, now)
        if failure.category is Category.INFRASTRUCTURE or not check.runs_on_drafts:
            continue
        since = now - case.policy.recent_days * 86_400
        # Tests that flake together have one cause, so only the worst gets a case.
        for flake in (await site.ledger.flakes(site.repo, since, failure.failing_tests))[:1]:
            if flake.commits < case.policy.flakes_before_case:
                continue
            subject = Subject(site.repo, Kind.FLAKE, flake.test)
            previous = await opening.latest(site, subject)
            if not opening.is_open(previous):
                tip = await site.github.tip(site.repo.default_branch)
                note = f"It failed and then passed on {flake.commits} commits."
                seen = Diagnosis(replace(failure, notes=(*failure.notes, note)))
                own = opening.new_case(subject, tip, previous)
                await opening.start(site, replace(own, targets=(check,), diagnosis=seen))
