"""`chronos fix`: the same loop in one process, with a command in a sandbox as the CI."""

import math
import time
from collections import deque
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from pathlib import Path

from bot.control import decide
from bot.domain.attempt import Strategy
from bot.domain.case import Case, Phase, Spend
from bot.domain.effects import Diagnose, Effect, Investigate, Observe, Rerun, Run, Task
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
from bot.domain.facts import Check, Facts, State, Status, Symptom
from bot.domain.failure import Category, Failure
from bot.domain.policy import Policy
from bot.domain.settings import Settings
from bot.domain.subject import Kind, Place, Repo, Subject
from bot.effects import last_green
from bot.reasoning import Model
from bot.reasoning.investigation import Investigation, model_failure
from bot.signals.logs import read_log, read_text, unproven_tests
from sandbox.isolation import Result as RunResult
from sandbox.isolation import Sandbox
from sandbox.repository import AUTHOR, GitError, Repository
from sandbox.worktree import is_shallow

CI_RUNS = 60
HANG_FACTOR, HANG_SECONDS = 10, 30
CHECK = "test command"


@dataclass
class Purse:
    """The model's budget, for a case that lives in one process."""

    policy: Policy
    spent: Spend = Spend()

    async def charge(self, tokens: int) -> None:
        if self.spent.calls >= self.policy.model_calls:
            raise BudgetSpent(f"The case's {self.policy.model_calls} model calls are spent.")
        if self.spent.tokens + tokens > self.policy.tokens:
            raise BudgetSpent(f"Another call would pass the case's {self.policy.tokens:,} tokens.")
        self.spent = Spend(self.spent.tokens + tokens, self.spent.calls + 1)

    async def settle(self, charged: int, used: int) -> None:
        self.spent = replace(self.spent, tokens=self.spent.tokens - charged + used)


class LocalCI:
    """Runs the command once for each tree, unless asked again.

    Runs block the main thread, where a signal can end them.
    """

    def __init__(self, repo: Repository, sandbox: Sandbox, on_run: Callable[[int], None]) -> None:
        self._repo, self._sandbox, self._on_run = repo, sandbox, on_run
        self._results: dict[str, tuple[int, RunResult]] = {}
        self._slowest_pass = 0.0
        self.runs = 0

    def result(self, sha: str, again: bool = False) -> RunResult:
        tree = self._repo.commit(sha).tree
        if again or tree not in self._results:
            self.runs += 1
            self._on_run(self.runs)
            # Half of a change can loop for ever. Once a run has passed, a hang is easy to tell.
            usual = self._slowest_pass or math.inf
            began = time.monotonic()
            result = self._sandbox.run(sha, within=max(HANG_SECONDS, HANG_FACTOR * usual))
            if result.exit_code == 0:
                self._slowest_pass = max(self._slowest_pass, time.monotonic() - began)
            self._results[tree] = self.runs, result
        return self._results[tree][1]

    def is_green(self, sha: str) -> bool:
        return self.result(sha).exit_code == 0

    def status(self, sha: str, must_pass: tuple[str, ...] = ()) -> Status:
        result, tree = self.result(sha), self._repo.commit(sha).tree
        check = Check(CHECK, State.PASSED, self._results[tree][0], rerunnable=True)
        if self.is_green(sha):
            unproven = unproven_tests(result.log, must_pass) if must_pass else ()
            return Status(sha, (check,), tree=tree, unproven_tests=unproven)
        failure = self._failure(sha, result)
        check = replace(check, state=State.FAILED, symptom=Symptom.of(failure))
        return Status(sha, (check,), tree=tree, failure=failure)

    def blind_spots(self, sha: str) -> Iterator[str]:
        """Why every commit may look red from here, though one is green for its owner."""
        if self.result(sha).timed_out:
            yield "If the command is only slow, raise CHRONOS_TEST_TIMEOUT."
        if is_shallow(self._repo):
            yield "This clone is shallow: `git fetch --unshallow` brings the rest of its history."
        if self._repo.entry(sha, ".gitmodules"):
            yield "Submodules stay as they are checked out, so a change in one is not searched."
        if not self._sandbox.limitation:
            yield "The command ran without the network, your variables or your other files."

    def _failure(self, sha: str, result: RunResult) -> Failure:
        failure = read_log(result.log, self._repo.files(sha), check=CHECK)
        if folder := self._sandbox.subfolder:
            failure = replace(failure, notes=(*failure.notes, f"The command ran in `{folder}`."))
        if result.timed_out:
            headline = "The command did not finish in time"
            return replace(failure, category=Category.TIMEOUT, headline=headline)
        headline = failure.headline or f"The command exited with status {result.exit_code}"
        return replace(failure, headline=headline, excerpt=failure.excerpt or headline)


class Locally:
    def __init__(
        self, repo: Repository, ci: LocalCI, settings: Settings, policy: Policy, cache: Path
    ) -> None:
        self._repo, self._ci, self._has_model = repo, ci, settings.has_model
        if "ci_runs" not in policy.model_fields_set:
            policy = policy.model_copy(update={"ci_runs": CI_RUNS})
        # These are about what may happen on GitHub, and nothing here does.
        self._policy = policy.model_copy(
            update={"mode": "fix", "approve_every_patch": False, "ignore_checks": ()}
        )
        self._purse = Purse(policy)
        self._investigation = Investigation(repo, cache, AUTHOR, Model(settings), self._purse)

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
            raise TypeError(f"not a local task: {task!r}")
        except GitError as error:
            return Failed(time.time(), task.turn, Fault.OTHER, str(error), self._purse.spent)

    def _observe(self, case: Case) -> Facts:
        trial = self._ci.status(case.trial.proposal.sha, case.failing_tests) if case.trial else None
        base = self._ci.status(case.base)
        return Facts(Place.LOCAL, base, self._policy, has_model=self._has_model, trial=trial)

    def _failure(self, case: Case) -> Failure:
        if case.report:
            return read_text(case.report, self._repo.files(case.base))
        assert case.facts and case.facts.base.failure, "only a red commit is diagnosed"
        return case.facts.base.failure

    async def _investigate(self, case: Case, task: Investigate) -> Event:
        if task.strategy is Strategy.REVERT and not task.hunks:
            return await self._find_regression(case, task)
        try:
            proposal = await self._investigation.propose(case, task)
        except (ModelError, BudgetSpent) as error:
            return replace(model_failure(task, error), spend=self._purse.spent)
        return Investigated(time.time(), task.turn, proposal, spend=self._purse.spent)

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
