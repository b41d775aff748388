"""Runs a case's effects as the GitHub App."""

import asyncio
import time
from dataclasses import dataclass, replace
from functools import singledispatchmethod

from bot.domain.attempt import Strategy
from bot.domain.case import Case, Phase
from bot.domain.effects import (
    Acknowledge,
    Announce,
    Demote,
    Diagnose,
    Effect,
    Forget,
    Investigate,
    Observe,
    RecordFlake,
    Remember,
    Report,
    Rerun,
    Run,
    Tidy,
)
from bot.domain.errors import BudgetSpent, ModelError
from bot.domain.events import Diagnosed, Event, Failed, Fault, Investigated, Observed, Started
from bot.domain.facts import DraftState, State
from bot.domain.notice import Notice, Topic
from bot.domain.settings import Settings
from bot.domain.steering import Verb
from bot.domain.subject import Kind
from bot.github import App, Refused
from bot.memory import Lesson
from bot.reasoning import Model
from bot.runners import drafts, flakes, precedents, voice
from bot.runners.checks import read_status
from bot.runners.diagnosis import diagnose
from bot.runners.investigation import Investigation, model_failure
from bot.runners.observer import has_moved_on, observe
from bot.runners.site import Site
from bot.store import Store
from sandbox.remote import LeaseLost, PushRefused

FRESH_SECONDS = 1
"""A push follows a look at once, unless an outage or a dead worker comes between."""
SIGNING = (
    " This repository requires signed commits, and Chronos's are not signed. "
    "Exempt `chronos/**` branches from that rule; a squash merge is signed by GitHub."
)


class AppRunner:
    def __init__(self, app: App, store: Store, settings: Settings) -> None:
        self._app, self._store, self._settings = app, store, settings
        self._model = Model(settings)

    async def perform(self, case: Case, effect: Effect) -> Event | None:
        site = await Site.of(case.subject.repo, self._app, self._store, self._settings)
        return await _Errand(site, case, self._model).perform(effect)


@dataclass(frozen=True)
class _Errand:
    """One effect of one case. It is also that case's meter for model calls."""

    site: Site
    case: Case
    model: Model

    async def charge(self, tokens: int) -> None:
        await self.site.store.charge(self.case, tokens)

    async def settle(self, charged: int, used: int) -> None:
        await self.site.store.settle(self.case, charged, used)

    async def _investigation(self) -> Investigation:
        site, login = self.site, self.site.github.login
        cache = site.mirror.path / "chronos-cache"  # It goes when the mirror does.
        author = (login, f"{login}@users.noreply.github.com")
        return Investigation(await site.fetch(self.case.base), cache, author, self.model, self)

    @singledispatchmethod
    async def perform(self, effect: object) -> Event | None:
        raise TypeError(f"not an effect: {effect!r}")

    @perform.register
    async def _observe(self, task: Observe) -> Event:
        facts = await observe(self.site, self.case)
        return Observed(time.time(), task.turn, facts)

    @perform.register
    async def _diagnose(self, task: Diagnose) -> Event:
        diagnosis = await diagnose(self.site, await self._investigation(), self.case)
        diagnosis = await precedents.with_precedents(self.site, self.case, diagnosis)
        return Diagnosed(time.time(), task.turn, diagnosis)

    @perform.register
    async def _investigate(self, task: Investigate) -> Event:
        site, case = self.site, self.case
        lessons = await self._lessons(task.strategy)
        if task.strategy is Strategy.MEMORY and task.builds_on is None and not lessons:
            return Investigated(time.time(), task.turn)
        if not await site.store.take_slot(case):
            why = "Waiting: this repository has as many open cases as `open_cases` allows."
            return Failed(time.time(), task.turn, Fault.CROWDED, why)
        investigation = await self._investigation()
        if task.strategy is Strategy.REVERT and not task.hunks:
            green = case.diagnosis.last_green if case.diagnosis else ""
            regression = await investigation.regression(case, green)
            return Investigated(time.time(), task.turn, regression=regression)
        if case.regression:
            await site.fetch(case.regression.base)
        try:
            proposal = await investigation.propose(case, task, lessons)
        except (ModelError, BudgetSpent) as error:
            return replace(model_failure(task, error), spend=await site.store.spend(case))
        if proposal and proposal.sha:
            proposal = await drafts.with_deployment_hold(site, case, proposal)
        return Investigated(time.time(), task.turn, proposal, spend=await site.store.spend(case))

    async def _lessons(self, strategy: Strategy) -> list[Lesson]:
        site, failure = self.site, self.case.failure
        if failure and strategy is Strategy.MEMORY:
            return await site.memory.trusted(site.repo, failure.signature, time.time())
        if failure and strategy is Strategy.MODEL:
            found = await site.memory.recall(site.repo, failure, time.time(), limit=12)
            return [lesson for lesson in found if lesson.case_id != self.case.id][:5]
        return []

    @perform.register
    async def _run(self, task: Run) -> Event:
        proposal = self.case.attempts[-1].proposal
        await self.site.fetch(proposal.base)
        await asyncio.to_thread((await self._investigation()).rebuild, proposal)
        is_delayed = time.time() - self.case.updated_at > FRESH_SECONDS
        if is_delayed and await has_moved_on(self.site, self.case):
            return Failed(time.time(), task.turn, Fault.STALE, "It moved on before the push.")
        try:
            draft = await drafts.push(self.site, self.case)
        except LeaseLost as error:
            return Failed(time.time(), task.turn, Fault.LEASE_LOST, str(error))
        except PushRefused as error:
            cure = SIGNING if "signature" in str(error).lower() else ""
            return Failed(time.time(), task.turn, Fault.OTHER, f"{error}{cure}")
        return Started(time.time(), task.turn, draft, free=self.case.branch_tip == proposal.sha)

    @perform.register
    async def _rerun(self, task: Rerun) -> Event:
        # A re-run gives its checks new ids, which shows whether this effect has run before.
        now = await read_status(self.site, task.sha, explain=False)
        current = {check.id for check in now.checks}
        failed_only = task.checks[0].state is State.FAILED
        try:
            for run_id in {check.run_id for check in task.checks if check.id in current}:
                await self.site.github.rerun(run_id, failed_only)
        except Refused as refusal:
            why = f"The checks could not be re-run. {refusal}"
            return Failed(time.time(), task.turn, Fault.RERUN_REFUSED, why)
        return Started(time.time(), task.turn)

    @perform.register
    async def _report(self, _: Report) -> None:
        case = self.case
        if case.outcome and not (case.draft and case.draft.state is DraftState.OPEN):
            await self.site.store.free_slot(case)
        await voice.report(self.site, case)

    @perform.register
    async def _announce(self, effect: Announce) -> None:
        await voice.announce(self.site, self.case, effect)

    @perform.register
    async def _acknowledge(self, effect: Acknowledge) -> None:
        instruction, answer = effect.reply.instruction, ""
        asks = instruction.verb is Verb.ASK and self.site.settings.has_model and self.case.failure
        if asks and not await voice.is_answered(self.site, effect.reply):
            answer = await (await self._investigation()).answer(self.case, instruction.text)
        await voice.acknowledge(self.site, self.case, effect, answer)

    @perform.register
    async def _remember(self, effect: Remember) -> None:
        case = self.case
        if lesson := precedents.lesson_of(case, case.attempts[effect.attempt], effect.standing):
            merged = case.draft and case.draft.state is DraftState.MERGED
            via = case.subject.number if merged and case.subject.kind is Kind.PULL else 0
            if not await self.site.note(precedents.forgotten(case.id)):
                await self.site.memory.record(replace(lesson, repo=self.site.repo, via=via))

    @perform.register
    async def _demote(self, effect: Demote) -> None:
        await precedents.demote(self.site, effect.precedent.number, effect.reason)

    @perform.register
    async def _record_flake(self, effect: RecordFlake) -> None:
        await flakes.record(self.site, self.case, effect)

    @perform.register
    async def _forget(self, _: Forget) -> None:
        await precedents.forget(self.site, self.case)

    @perform.register
    async def _tidy(self, _: Tidy) -> None:
        site, case, repo = self.site, self.case, self.site.repo
        await site.store.free_slot(case)
        await drafts.tidy(site, case)
        if case.phase is not Phase.CLOSED:
            return
        await voice.close_hand_over(site, case)
        if case.subject.kind is Kind.FLAKE:
            await site.ledger.clear(repo, case.subject.name)
        newest = case.facts and (case.facts.head or case.facts.base)
        if newest and newest.red and case.subject.starts_red:
            # Its notice went to this case, and may be the start of the next.
            notice = Notice(repo.installation, repo.id, repo.full_name, Topic.RED, newest.sha)
            await site.store.notify(notice)
