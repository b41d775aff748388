"""`chronos fix`: the same loop in one process, with a command in a sandbox as the CI."""

import time
from collections import deque
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

from bot.control import decide
from bot.domain import budget
from bot.domain.attempt import Strategy
from bot.domain.case import Case, Phase, Spend
from bot.domain.command import CommandError
from bot.domain.effects import Diagnose, Effect, Investigate, Observe, Rerun, Run, RunCommand, Task
from bot.domain.errors import BudgetSpent, ModelError
from bot.domain.events import (
    Diagnosed,
    Event,
    Failed,
    Fault,
    Investigated,
    Observed,
    Started,
    Woken,
)
from bot.domain.facts import Facts, Status
from bot.domain.failure import Category, Failure
from bot.domain.policy import Policy
from bot.domain.settings import Settings
from bot.domain.subject import Kind, Place, Repo, Subject
from bot.effects import last_green
from bot.effects.local_ci import LocalCI
from bot.effects.local_commands import LocalCommands
from bot.reasoning import Model
from bot.reasoning.investigation import Investigation, model_failure
from bot.signals.logs import read_text
from sandbox.repository import AUTHOR, GitError, Repository

CI_RUNS = 60


@dataclass
class TokenCounter:
    """Counts the model calls of a case that lives in one process, and keeps them in its budget."""

    policy: Policy
    spent: Spend = Spend()

    async def charge(self, tokens: int) -> None:
        most = Spend(self.policy.tokens, self.policy.model_calls)
        if limit := budget.limit_passed(most, self.spent, tokens):
            raise BudgetSpent(budget.refusal(self.policy, limit))
        self.spent = Spend(self.spent.tokens + tokens, self.spent.calls + 1)

    async def settle(self, charged: int, used: int) -> None:
        self.spent = replace(self.spent, tokens=self.spent.tokens - charged + used)


class Locally:
    def __init__(
        self,
        repo: Repository,
        ci: LocalCI,
        commands: LocalCommands,
        settings: Settings,
        policy: Policy,
        cache: Path,
    ) -> None:
        self._repo, self._ci, self._has_model = repo, ci, settings.has_model
        self._commands = commands
        if "ci_runs" not in policy.model_fields_set:
            policy = policy.model_copy(update={"ci_runs": CI_RUNS})
        # These are about what may happen on GitHub, and nothing here does.
        self._policy = policy.model_copy(
            update={"mode": "fix", "approve_every_patch": False, "ignore_checks": ()}
        )
        self._counter = TokenCounter(policy)
        self._investigation = Investigation(repo, cache, AUTHOR, Model(settings), self._counter)

    async def debug(self, sha: str, report: str, on_change: Callable[[Case], None]) -> Case:
        """Runs a case until it ends or needs a person."""
        kind, name = (Kind.ISSUE, "0") if report else (Kind.BRANCH, "HEAD")
        subject = Subject(Repo(0, 0, "local"), kind, name)
        case = Case(sha[:7], subject, sha, sha, time.time(), report, ci_runs=1)
        pending: deque[Effect] = deque()
        while pending or not (case.outcome or case.phase is Phase.CLOSED):
            effect = pending.popleft() if pending else None
            event: Event
            if isinstance(effect, Task):
                event = await self._perform(case, effect)
            elif effect:
                continue  # There is nobody to tell, and nothing is remembered.
            else:
                event = Woken(time.time())
            case, effects = decide(case, event)
            pending.extend(effects)
            on_change(case)
        return case

    async def _perform(self, case: Case, task: Effect) -> Event:
        assert isinstance(task, Task)
        try:
            match task:
                case Observe():
                    facts = self._observe(case)
                    return Observed(time.time(), task.turn, facts)
                case Diagnose():
                    diagnosis = await self._investigation.diagnose(case, self._failure(case), "")
                    return Diagnosed(time.time(), task.turn, diagnosis)
                case Investigate():
                    return await self._investigate(case, task)
                case Run() | Rerun():
                    again, before = isinstance(task, Rerun), self._ci.runs
                    sha = task.sha if isinstance(task, Rerun) else case.attempts[-1].proposal.sha
                    self._ci.result(sha, again)
                    return Started(time.time(), task.turn, free=self._ci.runs == before)
                case RunCommand():
                    run = case.commands[-1]
                    self._commands.run(run, self._investigation.tree_for(case, run))
                    return Started(time.time(), task.turn)
            raise TypeError(f"not a local task: {task!r}")
        except CommandError as error:
            return Failed(time.time(), task.turn, Fault.COMMAND, str(error), self._counter.spent)
        except GitError as error:
            return Failed(time.time(), task.turn, Fault.OTHER, str(error), self._counter.spent)

    def _observe(self, case: Case) -> Facts:
        trial = self._status(case.trial.proposal.sha, case.failing_tests) if case.trial else None
        if trial and case.attempts[-1].is_revert:
            # Taking back source can take back tests that it generates, such as doctests.
            trial = replace(trial, not_run="")
        return Facts(
            Place.LOCAL,
            self._status(case.base),
            self._policy,
            has_model=self._has_model,
            trial=trial,
            can_run=True,
            command=self._commands.result if case.command else None,
        )

    def _status(self, sha: str, must_pass: tuple[str, ...] = ()) -> Status:
        status = self._ci.status(sha, must_pass)
        if not status.failure:
            return status
        fixer = self._commands.fixer(sha, status.failure, self._ci.result(sha).log)
        return replace(status, checks=(replace(status.checks[0], fixer=fixer),))

    def _failure(self, case: Case) -> Failure:
        if case.report:
            return read_text(case.report, self._repo.files(case.base))
        assert case.facts and case.facts.base.failure, "only a red commit is diagnosed"
        return case.facts.base.failure

    async def _investigate(self, case: Case, task: Investigate) -> Event:
        if task.strategy is Strategy.REVERT and not task.hunks:
            return await self._find_regression(case, task)
        if task.strategy is Strategy.FIXER:
            proposal = await self._investigation.from_command(case, task, self._commands.changes)
            return Investigated(time.time(), task.turn, proposal)
        try:
            run = partial(self._commands.for_model, case.base)
            proposal = await self._investigation.propose(case, task, run=run)
        except (ModelError, BudgetSpent) as error:
            return replace(model_failure(task, error), spend=self._counter.spent)
        return Investigated(time.time(), task.turn, proposal, spend=self._counter.spent)

    async def _find_regression(self, case: Case, task: Investigate) -> Investigated:
        before = self._ci.runs
        green = last_green.last_green(
            self._repo,
            case.base,
            self._ci.is_green,
            runs=(case.policy.ci_runs - case.ci_runs) // 2,
            skip_inert=not case.failure or case.failure.category is not Category.LINT,
        )
        regression = await self._investigation.regression(case, green)
        if not green:
            note = " ".join([regression.note, *self._ci.blind_spots(case.base)])
            regression = replace(regression, note=note)
        return Investigated(time.time(), task.turn, None, regression, None, self._ci.runs - before)
