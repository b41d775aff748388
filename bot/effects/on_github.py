"""Runs a case's effects as the GitHub App."""

import asyncio
import time
from dataclasses import dataclass, replace
from functools import singledispatchmethod

from bot.ci.checks import read_status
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
from bot.effects import comments, draft_base, drafts, flakes, past_fixes
from bot.effects.diagnose import diagnose
from bot.effects.observe import has_moved_on, observe
from bot.github import App, Refused
from bot.memory import Lesson
from bot.reasoning import Model
from bot.reasoning.investigation import Investigation, model_failure
from bot.repo_access import RepoAccess
from bot.store import Store
from sandbox.remote import LeaseLost, PushRefused

FRESH_SECONDS = 1
"""A push follows a look at once, unless an outage or a dead worker comes between."""
SIGNING = (
    " This repository requires signed commits, and Chronos's are not signed. "
    "Exempt `chronos/**` branches from that rule; a squash merge is signed by GitHub."
)


class OnGitHub:
    def __init__(self, app: App, store: Store, settings: Settings) -> None:
        self._app, self._store, self._settings = app, store, settings
        self._model = Model(settings)

    async def perform(self, case: Case, effect: Effect) -> Event | None:
        access = await RepoAccess.of(case.subject.repo, self._app, self._store, self._settings)
        return await _CaseEffects(access, case, self._model).perform(effect)


@dataclass(frozen=True)
class _CaseEffects:
    """One effect of one case. It is also that case's meter for model calls."""

    access: RepoAccess
    case: Case
    model: Model

    async def charge(self, tokens: int) -> None:
        await self.access.store.charge(self.case, tokens)

    async def settle(self, charged: int, used: int) -> None:
        await self.access.store.settle(self.case, charged, used)

    async def _investigation(self) -> Investigation:
        access, login = self.access, self.access.github.login
        cache = access.mirror.path / "chronos-cache"  # It goes when the mirror does.
        author = (login, f"{login}@users.noreply.github.com")
        return Investigation(await access.fetch(self.case.base), cache, author, self.model, self)

    @singledispatchmethod
    async def perform(self, effect: object) -> Event | None:
        raise TypeError(f"not an effect: {effect!r}")

    @perform.register
    async def _observe(self, task: Observe) -> Event:
        facts = await observe(self.access, self.case)
        return Observed(time.time(), task.turn, facts)

    @perform.register
    async def _diagnose(self, task: Diagnose) -> Event:
        diagnosis = await diagnose(self.access, await self._investigation(), self.case)
        diagnosis = await past_fixes.with_precedents(self.access, self.case, diagnosis)
        return Diagnosed(time.time(), task.turn, diagnosis)

    @perform.register
    async def _investigate(self, task: Investigate) -> Event:
        access, case = self.access, self.case
        lessons = await self._lessons(task.strategy)
        if task.strategy is Strategy.MEMORY and task.builds_on is None and not lessons:
            return Investigated(time.time(), task.turn)
        if not await access.store.take_slot(case):
            why = "Waiting: this repository has as many open cases as `open_cases` allows."
            return Failed(time.time(), task.turn, Fault.CROWDED, why)
        investigation = await self._investigation()
        if task.strategy is Strategy.REVERT and not task.hunks:
            green = case.diagnosis.last_green if case.diagnosis else ""
            regression = await investigation.regression(case, green)
            return Investigated(time.time(), task.turn, regression=regression)
        if case.regression:
            await access.fetch(case.regression.base)
        try:
            proposal = await investigation.propose(case, task, lessons)
        except (ModelError, BudgetSpent) as error:
            return replace(model_failure(task, error), spend=await access.store.spend(case))
        if proposal and proposal.sha:
            proposal = await draft_base.with_deployment_hold(access, case, proposal)
        return Investigated(time.time(), task.turn, proposal, spend=await access.store.spend(case))

    async def _lessons(self, strategy: Strategy) -> list[Lesson]:
        access, failure = self.access, self.case.failure
        if failure and strategy is Strategy.MEMORY:
            return await access.memory.trusted(access.repo, failure.signature, time.time())
        if failure and strategy is Strategy.MODEL:
            found = await access.memory.recall(access.repo, failure, time.time(), limit=12)
            return [lesson for lesson in found if lesson.case_id != self.case.id][:5]
        return []

    @perform.register
    async def _run(self, task: Run) -> Event:
        proposal = self.case.attempts[-1].proposal
        await self.access.fetch(proposal.base)
        await asyncio.to_thread((await self._investigation()).rebuild, proposal)
        is_delayed = time.time() - self.case.updated_at > FRESH_SECONDS
        if is_delayed and await has_moved_on(self.access, self.case):
            return Failed(time.time(), task.turn, Fault.STALE, "It moved on before the push.")
        try:
            draft = await drafts.push(self.access, self.case)
        except LeaseLost as error:
            return Failed(time.time(), task.turn, Fault.LEASE_LOST, str(error))
        except PushRefused as error:
            cure = SIGNING if "signature" in str(error).lower() else ""
            return Failed(time.time(), task.turn, Fault.OTHER, f"{error}{cure}")
        return Started(time.time(), task.turn, draft, free=self.case.branch_tip == proposal.sha)

    @perform.register
    async def _rerun(self, task: Rerun) -> Event:
        # A re-run gives its checks new ids, which shows whether this effect has run before.
        now = await read_status(self.access, task.sha, explain=False)
        current = {check.id for check in now.checks}
        failed_only = task.checks[0].state is State.FAILED
        try:
            for run_id in {check.run_id for check in task.checks if check.id in current}:
                await self.access.github.rerun(run_id, failed_only)
        except Refused as refusal:
            why = f"The checks could not be re-run. {refusal}"
            return Failed(time.time(), task.turn, Fault.RERUN_REFUSED, why)
        return Started(time.time(), task.turn)

    @perform.register
    async def _report(self, _: Report) -> None:
        case = self.case
        if case.outcome and not (case.draft and case.draft.state is DraftState.OPEN):
            await self.access.store.free_slot(case)
        await comments.report(self.access, case)

    @perform.register
    async def _announce(self, effect: Announce) -> None:
        await comments.announce(self.access, self.case, effect)

    @perform.register
    async def _acknowledge(self, effect: Acknowledge) -> None:
        instruction, answer = effect.reply.instruction, ""
        asks = instruction.verb is Verb.ASK and self.access.settings.has_model and self.case.failure
        if asks and not await comments.is_answered(self.access, effect.reply):
            answer = await (await self._investigation()).answer(self.case, instruction.text)
        await comments.acknowledge(self.access, self.case, effect, answer)

    @perform.register
    async def _remember(self, effect: Remember) -> None:
        case = self.case
        if lesson := past_fixes.lesson_of(case, case.attempts[effect.attempt], effect.standing):
            merged = case.draft and case.draft.state is DraftState.MERGED
            via = case.subject.number if merged and case.subject.kind is Kind.PULL else 0
            if not await self.access.note(past_fixes.forgotten(case.id)):
                await self.access.memory.record(replace(lesson, repo=self.access.repo, via=via))

    @perform.register
    async def _demote(self, effect: Demote) -> None:
        await past_fixes.demote(self.access, effect.precedent.number, effect.reason)

    @perform.register
    async def _record_flake(self, effect: RecordFlake) -> None:
        await flakes.record(self.access, self.case, effect)

    @perform.register
    async def _forget(self, _: Forget) -> None:
        await past_fixes.forget(self.access, self.case)

    @perform.register
    async def _tidy(self, _: Tidy) -> None:
        access, case, repo = self.access, self.case, self.access.repo
        await access.store.free_slot(case)
        await drafts.tidy(access, case)
        if case.phase is not Phase.CLOSED:
            return
        await comments.close_hand_over(access, case)
        if case.subject.kind is Kind.FLAKE:
            await access.ledger.clear(repo, case.subject.name)
        newest = case.facts and (case.facts.head or case.facts.base)
        if newest and newest.red and case.subject.starts_red:
            # Its notice went to this case, and may be the start of the next.
            notice = Notice(repo.installation, repo.id, repo.full_name, Topic.RED, newest.sha)
            await access.store.notify(notice)
