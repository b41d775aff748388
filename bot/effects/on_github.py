"""Runs a case's effects as the GitHub App."""

import asyncio
import time
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import singledispatchmethod

from bot.ci import concurrency
from bot.ci.checks import read_status
from bot.domain import marks
from bot.domain.attempt import Proposal, Strategy
from bot.domain.case import Allowance, Case, Phase
from bot.domain.command import CommandError
from bot.domain.effects import (
    Acknowledge,
    Announce,
    Apply,
    Demote,
    Diagnose,
    DropCommand,
    Effect,
    Forget,
    Interpret,
    Investigate,
    Observe,
    RecordFlake,
    Remember,
    Report,
    Rerun,
    Run,
    RunCommand,
    Tidy,
)
from bot.domain.errors import BudgetSpent, ModelError
from bot.domain.events import (
    Diagnosed,
    Event,
    Failed,
    Fault,
    Interpreted,
    Investigated,
    Observed,
    Signed,
    Started,
)
from bot.domain.facts import DraftState, State
from bot.domain.failure import Category, Failure
from bot.domain.notice import Notice, Topic
from bot.domain.settings import Settings
from bot.domain.steering import Meaning, Verb
from bot.domain.subject import Kind
from bot.effects import (
    apply,
    comments,
    dispatch,
    draft_base,
    drafts,
    flakes,
    past_fixes,
    pull_history,
    signing,
    where_to_comment,
)
from bot.effects.diagnose import diagnose
from bot.effects.observe import is_still_wanted, observe
from bot.effects.reactions import react
from bot.github import App, Refused
from bot.memory import Lesson
from bot.reasoning import Model, interpret
from bot.reasoning.commits import Commits
from bot.reasoning.investigation import Investigation, model_failure
from bot.repo_access import RepoAccess
from bot.signals.redaction import redact
from bot.store import Store
from sandbox.remote import LeaseLost, PushRefused, WorkflowsRefused
from sandbox.repository import AUTHOR

FRESH_SECONDS = 1
"""A push follows a look at once, unless an outage or a dead worker comes between."""
CROWDED = "Waiting: this repository has as many open cases as `open_cases` allows."


class OnGitHub:
    def __init__(self, app: App, store: Store, settings: Settings) -> None:
        self._app, self._store, self._settings = app, store, settings
        self._model = Model(settings)

    async def perform(self, case: Case, effect: Effect) -> Event | None:
        access = await RepoAccess.of(case.subject.repo, self._app, self._store, self._settings)
        if isinstance(effect, Investigate | RunCommand):
            case = await _with_kept_patch(access, case)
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
        if merge := self.case.facts and self.case.facts.merge:
            await access.fetch(merge.sha)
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
        access, case, investigation = self.access, self.case, await self._investigation()
        if case.requested:
            words = "\n\n".join(reply.instruction.text for reply in case.guidance)
            request = Failure(f"request:{case.id}", Category.OTHER, "", words[:4000])
            diagnosis = await investigation.diagnose(case, request, "")
        else:
            diagnosis = await diagnose(access, investigation, case)
        diagnosis = await past_fixes.with_precedents(access, case, diagnosis)
        if case.subject.kind is Kind.PULL:
            diagnosis = replace(diagnosis, intent=await pull_history.intent(access, case))
        if await _is_first_to_need_the_workflow(access, case):
            tip = await access.github.tip(access.repo.default_branch)
            diagnosis = replace(
                diagnosis, workflow_offer=await dispatch.workflow_offer(access, tip)
            )
        return Diagnosed(time.time(), task.turn, diagnosis)

    @perform.register
    async def _investigate(self, task: Investigate) -> Event:
        access, case = self.access, self.case
        lessons = await self._lessons(task.strategy)
        if task.strategy is Strategy.MEMORY and task.builds_on is None and not lessons:
            return Investigated(time.time(), task.turn)
        if not await access.store.take_slot(case):
            return Failed(time.time(), task.turn, Fault.CROWDED, CROWDED)
        investigation = await self._investigation()
        if task.strategy is Strategy.REVERT and not task.hunks:
            green = case.diagnosis.last_green if case.diagnosis else ""
            regression = await investigation.regression(case, green)
            return Investigated(time.time(), task.turn, regression=regression)
        if case.regression:
            await access.fetch(case.regression.base)
        try:
            if task.strategy is Strategy.FIXER and not task.carries:
                changes = await dispatch.changes(access, case, await self._command_tree())
                proposal = await investigation.from_command(case, task, changes)
            else:
                proposal = await investigation.propose(case, task, lessons)
        except CommandError as error:
            proposal = Proposal(task.strategy, task.purpose, case.base, problem=str(error))
        except (ModelError, BudgetSpent) as error:
            return replace(model_failure(task, error), spend=await access.store.spend(case))
        if proposal and proposal.sha:
            proposal = await draft_base.with_deployments(access, case, proposal)
        return Investigated(time.time(), task.turn, proposal, spend=await access.store.spend(case))

    async def _lessons(self, strategy: Strategy) -> list[Lesson]:
        access, failure = self.access, self.case.open_failure
        if failure and strategy is Strategy.MEMORY:
            return await access.memory.fixes_for(access.repo, failure, time.time())
        if failure and strategy is Strategy.MODEL:
            found = await access.memory.recall(access.repo, failure, time.time(), limit=12)
            return [lesson for lesson in found if lesson.case_id != self.case.id][:5]
        return []

    async def _command_tree(self) -> str:
        investigation = await self._investigation()
        return await asyncio.to_thread(investigation.tree_for, self.case, self.case.commands[-1])

    @perform.register
    async def _run_command(self, task: RunCommand) -> Event:
        if not await self.access.store.take_slot(self.case):
            return Failed(time.time(), task.turn, Fault.CROWDED, CROWDED)
        tree = await self._command_tree()
        if await self._is_overtaken():
            return Failed(time.time(), task.turn, Fault.COMMAND, "Things had changed by then.")
        try:
            await dispatch.start(self.access, self.case, tree)
        except CommandError as error:
            return Failed(time.time(), task.turn, Fault.COMMAND, str(error))
        return Started(time.time(), task.turn)

    @perform.register
    async def _drop_command(self, effect: DropCommand) -> None:
        so_far = replace(self.case, commands=self.case.commands[: effect.index + 1])
        await dispatch.clean_up(self.access, so_far)

    @perform.register
    async def _run(self, task: Run) -> Event:
        access, case, proposal = self.access, self.case, self.case.attempts[-1].proposal
        await self._rebuild(proposal)
        if await self._is_overtaken():
            return Failed(time.time(), task.turn, Fault.STALE, "It moved on before the push.")
        is_returning = case.attempts[-1].returns
        try:
            if not (proposal.unsigned or is_returning) and await signing.is_required(access, case):
                signed = await signing.sign(access, proposal.sha)
                return Signed(time.time(), task.turn, signed)
            draft = await drafts.push(access, case)
        except LeaseLost as error:
            return Failed(time.time(), task.turn, Fault.LEASE_LOST, str(error))
        except WorkflowsRefused:
            return Failed(time.time(), task.turn, Fault.UNPUSHABLE, draft_base.REFUSED)
        except drafts.NoPullRequests as error:
            return Failed(time.time(), task.turn, Fault.UNPUSHABLE, str(error))
        except PushRefused as error:
            return Failed(time.time(), task.turn, Fault.OTHER, str(error))
        return Started(time.time(), task.turn, draft, free=case.branch_tip == proposal.sha)

    async def _is_overtaken(self) -> bool:
        is_delayed = time.time() - self.case.updated_at > FRESH_SECONDS
        return is_delayed and not await is_still_wanted(self.access, self.case)

    async def _rebuild(self, proposal: Proposal) -> None:
        """A commit that GitHub signed, or whose patch was lost with Redis, is fetched instead."""
        is_on_github = proposal.unsigned or not proposal.patch
        for sha in (proposal.base, proposal.merged_with, proposal.sha if is_on_github else ""):
            if sha:
                await self.access.fetch(sha)
        await asyncio.to_thread((await self._investigation()).commits.rebuild, proposal)

    @perform.register
    async def _apply(self, task: Apply) -> Event:
        case, proposal = self.case, self.case.attempts[-1].proposal
        await self._rebuild(proposal)
        branch = draft_base.home_branch(case)
        if await self._is_overtaken():
            tip = await self.access.github.tip(branch)
            if tip and await self.access.is_ancestor(proposal.sha, tip):
                return Started(time.time(), task.turn)  # An earlier try landed.
            return Failed(time.time(), task.turn, Fault.STALE, "It moved on before the push.")
        try:
            await apply.add_commit(self.access, case, branch, proposal.base, proposal.sha)
        except LeaseLost as error:
            return Failed(time.time(), task.turn, Fault.STALE, str(error))
        except PushRefused as error:
            return Failed(time.time(), task.turn, Fault.APPLY_REFUSED, str(error))
        return Started(time.time(), task.turn)

    @perform.register
    async def _rerun(self, task: Rerun) -> Event:
        # A re-run gives its checks new ids, which shows whether this effect has run before.
        now = await read_status(self.access, task.sha, explain=False)
        current = {check.id for check in now.checks}
        run_ids = {check.run_id for check in task.checks if check.id in current}
        if await concurrency.cancelled_by_rerun(self.access, task.sha, run_ids):
            return Failed(time.time(), task.turn, Fault.STALE, "A newer run has begun.")
        failed_only = task.checks[0].state is State.FAILED
        try:
            for run_id in run_ids:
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
        # The meter also counts answers to questions, and calls that a stop cut off.
        await comments.report(self.access, replace(case, spend=await self.access.store.spend(case)))

    @perform.register
    async def _announce(self, effect: Announce) -> None:
        await comments.announce(self.access, self.case, effect)

    @perform.register
    async def _interpret(self, effect: Interpret) -> Event:
        # A spent allowance must not keep Chronos from hearing the reply that would renew it.
        case, reply = self.case, effect.reply
        fresh = Allowance(spend=await self.access.store.spend(case))
        meter = replace(self, case=replace(case, allowance=fresh))
        try:
            meaning, plan = await interpret(
                self.model, meter, reply.instruction.text, reply.context, reply.path, reply.lines
            )
        except (ModelError, BudgetSpent) as error:
            meaning, plan = Meaning.UNREAD, redact(str(error))
        if meaning in (Meaning.REQUEST, Meaning.QUESTION):
            await react(self.access, reply)
        return Interpreted(time.time(), reply, meaning, plan, await self.access.store.spend(case))

    @perform.register
    async def _acknowledge(self, effect: Acknowledge) -> None:
        instruction, answer = effect.reply.instruction, ""
        asks = instruction.verb is Verb.ASK and self.access.settings.has_model and self.case.failure
        if asks and not await comments.is_answered(self.access, effect.reply):
            investigation = await self._investigation()
            answer = await investigation.answer(self.case, instruction.text, effect.reply)
        if effect.change and marks.SPOKEN in self.case.done and self.case.phase is not Phase.CLOSED:
            # After a wipe an answered reply is not heard again, so the marker must have it first.
            with suppress(Refused):
                await self._report(Report())
        await comments.acknowledge(self.access, self.case, effect, answer)
        if asks and marks.SPOKEN in self.case.done:
            await self._report(Report())  # The answer cost tokens.

    @perform.register
    async def _remember(self, effect: Remember) -> None:
        case = self.case
        if lesson := past_fixes.lesson_of(case, effect.attempt, effect.standing):
            merged = case.applied or (case.draft and case.draft.state is DraftState.MERGED)
            via = case.subject.number if merged and case.subject.kind is Kind.PULL else 0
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
        await where_to_comment.close_issue(access, case)
        if case.subject.kind is Kind.FLAKE:
            await access.ledger.clear(repo, case.subject.name)
        newest = case.facts and (case.facts.head or case.facts.base)
        if newest and newest.red and case.subject.starts_red:
            # Its notice went to this case, and may be the start of the next.
            notice = Notice(repo.installation, repo.id, repo.full_name, Topic.RED, newest.sha)
            await access.store.notify(notice)


async def _is_first_to_need_the_workflow(access: RepoAccess, case: Case) -> bool:
    """The workflow for fixers is offered once for a repository, not on every pull request."""
    if not (case.facts and any(check.fixer for check in case.targets)) or case.facts.can_run:
        return False
    await access.store.set_note(access.repo.id, "workflow-offered", case.id, only_new=True)
    return await access.note("workflow-offered") == case.id


async def _with_kept_patch(access: RepoAccess, case: Case) -> Case:
    """A marker has no room for a large patch, but GitHub has the commit."""
    if case.kept is None or (kept := case.attempts[case.kept]).proposal.patch:
        return case
    commits = Commits(await access.fetch(kept.proposal.sha), AUTHOR)
    patch = await asyncio.to_thread(commits.patch_of, kept.proposal)
    attempts = list(case.attempts)
    attempts[case.kept] = replace(kept, proposal=replace(kept.proposal, patch=patch))
    return replace(case, attempts=tuple(attempts))
