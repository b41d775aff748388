"""One decision in the making: the changes to the case, and the effects that follow."""

from dataclasses import replace
from typing import Unpack

from bot.control.decision_fields import AttemptChanges, CaseChanges
from bot.domain import marks
from bot.domain.attempt import Attempt, Verdict
from bot.domain.case import Case, Escalation, Outcome, Phase
from bot.domain.command import CommandResult
from bot.domain.durations import DAY, MINUTE
from bot.domain.effects import (
    Announce,
    Apply,
    Diagnose,
    DropCommand,
    Effect,
    Investigate,
    News,
    Observe,
    Rerun,
    Run,
    RunCommand,
    Tidy,
)
from bot.domain.facts import Facts
from bot.domain.marks import Mark

POLL = MINUTE
"""A waiting case looks again this often, in case the webhook that it needs is lost."""
TASK_PATIENCE = 60 * MINUTE

UNDECIDED = (Verdict.HELD, Verdict.READY, Verdict.PENDING)


class Decision:
    """Collects the changes and effects of one `decide` call. It is never shared or stored."""

    def __init__(self, case: Case, now: float) -> None:
        self.case = case
        self.now = now
        self.effects: list[Effect] = []
        self.fresh = False
        """The facts came with this very event."""
        self.settled = False
        """The case has a task, a deadline or an end, so the decision is complete."""

    @property
    def facts(self) -> Facts:
        assert self.case.facts is not None, "no phase runs before the first observation"
        return self.case.facts

    @property
    def attempt(self) -> Attempt:
        return self.case.attempts[-1]

    def update(self, **changes: Unpack[CaseChanges]) -> None:
        # Not `replace`: running so long a constructor took two thirds of a decision's time.
        changed = object.__new__(Case)
        vars(changed).update(vars(self.case), **changes)
        self.case = changed

    def add_attempt(self, attempt: Attempt) -> None:
        self.update(attempts=(*self.case.attempts, attempt))

    def update_attempt(self, **changes: Unpack[AttemptChanges]) -> None:
        self.update(attempts=(*self.case.attempts[:-1], replace(self.attempt, **changes)))

    def abandon_attempt(self, why: str) -> None:
        if self.case.last and self.case.last.verdict in UNDECIDED:
            self.update_attempt(verdict=Verdict.ABANDONED, lesson=why, at=self.now)

    def end_command(self, result: CommandResult) -> None:
        *earlier, last = self.case.commands
        self.update(commands=(*earlier, replace(last, result=result)))
        if result.problem:
            self.emit(DropCommand(len(earlier)))

    def once(self, mark: Mark) -> bool:
        """True the first time only."""
        if mark in self.case.done:
            return False
        self.update(done=(*self.case.done, mark))
        return True

    def unmark(self, *undone: Mark) -> None:
        self.update(done=tuple(mark for mark in self.case.done if mark not in undone))

    def emit(self, effect: Effect) -> None:
        self.effects.append(effect)

    def announce(self, news: News, key: str) -> None:
        if self.once(marks.announced(news, key)):
            self.emit(Announce(news, f"{news}-{key}"))

    def enter(self, phase: Phase, reason: str = "", outcome: Outcome | None = None) -> None:
        if phase is not self.case.phase:
            self.update(since=self.now, escalation=None)
        self.update(phase=phase, outcome=outcome, reason=reason)

    def ask(
        self, task: Observe | Diagnose | Investigate | Run | RunCommand | Rerun | Apply
    ) -> None:
        turn = self.case.turn + 1
        self.update(turn=turn, busy=True, deadline=self.now + TASK_PATIENCE)
        if isinstance(task, Investigate | Run | RunCommand) and not self.case.allowance.since:
            self.update(allowance=replace(self.case.allowance, since=self.now))
        self.emit(replace(task, turn=turn))
        self.settled = True

    def wait(self, until: float, reason: str) -> bool:
        """Wait for CI or the clock. False if that time has already come."""
        if self.now >= until:
            return False
        self.update(deadline=min(until, self.now + POLL), reason=reason, outcome=None)
        self.settled = True
        return True

    def rest(self) -> None:
        """Wait for a person. That time does not count against `case_minutes`."""
        expiry = self.case.since + self.case.policy.idle_days * DAY
        self.update(deadline=expiry, allowance=replace(self.case.allowance, since=0))
        self.settled = True

    def park(self, outcome: Outcome, reason: str) -> None:
        """Nothing to do as things stand. Each new fact is triaged again."""
        self.enter(Phase.TRIAGE, reason, outcome)
        self.rest()

    def halt(self, phase: Phase, reason: str, outcome: Outcome | None) -> None:
        """Drop whatever is under way."""
        self.abandon_attempt(reason)
        if command := self.case.command:
            self.end_command(CommandResult(command.id, problem="Its result was not awaited."))
        self.enter(phase, reason, outcome)
        self.update(busy=False, superseded=(), retesting=None, asked_to_run=None, applied="")
        self.rest()

    def escalate(self, escalation: Escalation, key: str = "") -> None:
        """Most callers want `kept_patch.hand_over`, which first returns to the kept patch."""
        self.halt(Phase.ESCALATED, escalation.detail, Outcome.ESCALATED)
        self.update(escalation=escalation, last_guard=escalation.guard)
        self.announce(News.ESCALATED, key or f"{self.case.id}-{self.case.turn}")

    def tidy(self) -> None:
        self.emit(Tidy())
        if not (case := self.case).taken_over:
            closed = (case.draft.number,) if case.draft else ()
            self.update(draft=None, branch_tip="", former_drafts=case.former_drafts + closed)

    def close(self, outcome: Outcome, reason: str) -> None:
        self.halt(Phase.CLOSED, reason, outcome)
        self.update(deadline=0)
        self.emit(Tidy())
