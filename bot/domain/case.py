"""A case: everything that the controller knows, and the only thing that it stores."""

from dataclasses import dataclass, field
from enum import StrEnum
from functools import reduce

from bot.domain.attempt import Attempt, Hypothesis, Proposal, Purpose, Regression, Verdict
from bot.domain.command import CommandRun, Fixer
from bot.domain.diagnosis import Diagnosis
from bot.domain.facts import Check, Draft, Facts
from bot.domain.failure import Failure
from bot.domain.marks import Mark
from bot.domain.policy import Policy
from bot.domain.steering import Reply, Scope
from bot.domain.subject import BRANCH_PREFIX, Place, Subject


class Phase(StrEnum):
    TRIAGE = "triage"
    """Deciding whether and when to patch. With an outcome, nothing is left to do for now."""
    INVESTIGATING = "investigating"
    TESTING = "testing"
    HELD = "held"
    GREEN = "green"
    ESCALATED = "escalated"
    STOPPED = "stopped"
    CLOSED = "closed"


class Outcome(StrEnum):
    FIXED = "fixed"
    MITIGATED = "mitigated"
    ALREADY_GREEN = "already_green"
    FLAKY = "flaky"
    ESCALATED = "escalated"
    DIAGNOSED = "diagnosed"
    """Chronos said why, and goes no further by itself."""
    SUGGESTED = "suggested"
    """The last attempt's patch is shown unverified, because no draft can or may test it."""
    INHERITED = "inherited"
    IGNORED = "ignored"
    UNPATCHABLE = "unpatchable"
    MISCONFIGURED = "misconfigured"
    DECLINED = "declined"
    STOPPED = "stopped"
    WITHDRAWN = "withdrawn"
    """The subject was closed, or nobody answered."""

    @staticmethod
    def of_green(attempt: Attempt) -> "Outcome":
        """A revert is never called a fix."""
        return Outcome.MITIGATED if attempt.is_revert else Outcome.FIXED


class Guard(StrEnum):
    CONTRADICTION = "contradiction"
    RETRY_BOUND = "retry_bound"
    BUDGET = "budget"
    HESITATION = "hesitation"
    PATCH_LINT = "patch_lint"
    STEERING = "steering"
    AFTER_MERGE = "after_merge"
    UNVERIFIED = "unverified"
    TAKEN_OVER = "taken_over"
    NO_STRATEGY = "no_strategy"
    FORBIDDEN = "forbidden"
    FAULT = "fault"


@dataclass(frozen=True)
class Escalation:
    guard: Guard
    detail: str
    question: str
    demands: tuple[str, ...] = ()
    """For a contradiction, the two things that cannot both hold."""


@dataclass(frozen=True)
class Excuse:
    """A red check that no patch of this case has to mend."""

    check: str
    outcome: Outcome
    reason: str
    signature: str = ""
    """If set, the check is excused only while it fails in this way."""


@dataclass(frozen=True)
class Spend:
    tokens: int = 0
    calls: int = 0


@dataclass(frozen=True)
class Allowance:
    """The counters when the bounds last began. Only a person's reply or push moves them."""

    first_attempt: int = 0
    ci_runs: int = 0
    spend: Spend = Spend()
    since: float = 0
    """When the clock started, or 0 while it is stopped."""


@dataclass(frozen=True)
class ApplyRequest:
    """A wish to have the proven patch on the pull request's own branch."""

    by: str = ""
    """Empty where `apply_fixers` asks for it."""
    obstacle: str = ""
    """Why it was not done."""
    awaits_approval: bool = False
    approved: str = ""
    """The commit for which a maintainer has accepted the deployments that it starts."""


@dataclass(frozen=True)
class Case:
    """Text fields are plain sentences, with `code` in backticks, and may quote untrusted input."""

    id: str
    subject: Subject
    origin: str
    """The first red commit."""
    base: str
    opened_at: float
    report: str = ""
    """An issue's title and text as they stood when it was labelled."""
    asked_by: str = ""
    """The maintainer who asked for more than Chronos does by itself."""
    asked_on: str = ""
    """The subject's newest commit at the first look after they asked."""

    phase: Phase = Phase.TRIAGE
    outcome: Outcome | None = None
    reason: str = ""
    """What it is doing or waiting for, or why it ended."""
    last_word: str = ""
    """The reason with which it left this failure to people. It returns to that after any wait."""
    updated_at: float = 0
    since: float = 0
    """When it entered this phase, or its base last moved."""
    deadline: float = 0
    """When it must be woken. 0 once it is closed."""
    turn: int = 0
    """The number of its latest task. A result of any other turn is stale."""
    busy: bool = False
    """That task's result has not come yet."""
    faults: int = 0

    facts: Facts | None = None
    policy: Policy = field(default_factory=Policy)
    place: Place = Place.DEFAULT_BRANCH
    targets: tuple[Check, ...] = ()
    """The red checks that a fix must turn green."""
    excused: tuple[Excuse, ...] = ()
    diagnosis: Diagnosis | None = None
    diagnosed: str = ""
    """The commit and signatures that `diagnosis` is about."""
    done: tuple[Mark, ...] = ()
    """Things that happen once: a re-run, a look in memory, a piece of news."""
    superseded: tuple[int, ...] = ()
    """Checks whose re-run is awaited."""
    not_before: float = 0

    attempts: tuple[Attempt, ...] = ()
    kept: int | None = None
    """The attempt with the best patch: the proven one, or else the one that has mended most."""
    kept_for: str = ""
    """The failure that `kept` was judged against. Against another, it is proved again."""
    following_up: bool = False
    """The model was asked for a change on top of a proven patch, and it is not yet made."""
    setback: Escalation | None = None
    """Why work on top of the kept patch was given up."""
    rechecked: str = ""
    """The red commit that was run again after a patch had passed."""
    offer_waits: bool = False
    """The last attempt is green, and is offered once that run has failed again."""
    retesting: int | None = None
    """An attempt that changes the reproducing test, which has to fail again without the fix."""
    commands: tuple[CommandRun, ...] = ()
    asked_to_run: Fixer | None = None
    """From `/chronos run`, until it is started."""
    apply: ApplyRequest | None = None
    applied: str = ""
    """The commit that Chronos added to the pull request's branch, while its checks are awaited."""
    hypotheses: tuple[Hypothesis, ...] = ()
    """The model's latest ranking, which `try N` counts in."""
    regression: Regression | None = None
    model_stop: Escalation | None = None
    """Why the model's turn is over."""
    escalation: Escalation | None = None
    last_guard: Guard | None = None
    """What last handed it to a person. Unlike `escalation`, it outlasts that phase."""
    draft: Draft | None = None
    former_drafts: tuple[int, ...] = ()
    """The numbers of drafts that were closed while the case went on."""
    branch_tip: str = ""
    """What Chronos last put on its branch, and so the lease of its next push."""
    taken_over: bool = False
    """Someone else wrote to the branch, so Chronos never pushes to it or deletes it."""

    allowance: Allowance = Allowance()
    ci_runs: int = 0
    spend: Spend = Spend()
    guidance: tuple[Reply, ...] = ()
    heard: tuple[str, ...] = ()
    stopped_at: float = 0
    """When the last `/chronos stop` was written."""
    unread: tuple[str, ...] = ()
    """Replies in plain words that the model has yet to tell apart."""
    open_threads: tuple[str, ...] = ()
    """Requests on lines of the diff, which are answered when the work on them ends."""
    requested: bool = False
    """Nothing is red: the case is for a change that a maintainer asked for."""

    @property
    def branch(self) -> str:
        return f"{BRANCH_PREFIX}{self.subject.kind}-{self.id}"

    @property
    def failure(self) -> Failure | None:
        return self.diagnosis.failure if self.diagnosis else None

    @property
    def last(self) -> Attempt | None:
        return self.attempts[-1] if self.attempts else None

    @property
    def trial(self) -> Attempt | None:
        """The attempt that CI is testing."""
        return self.last if self.last and self.last.verdict is Verdict.PENDING else None

    @property
    def proven(self) -> Attempt | None:
        """The green attempt on offer."""
        return self.last if self.outcome in (Outcome.FIXED, Outcome.MITIGATED) else None

    @property
    def kept_attempt(self) -> Attempt | None:
        return None if self.kept is None else self.attempts[self.kept]

    @property
    def open_failure(self) -> Failure | None:
        """What is left to mend once the kept patch is applied."""
        return (self.kept_attempt and self.kept_attempt.failure) or self.failure

    @property
    def command(self) -> CommandRun | None:
        """The command whose result is awaited."""
        return self.commands[-1] if self.commands and not self.commands[-1].result else None

    def steps(self, index: int | None) -> tuple[int, ...]:
        """An attempt and those that it builds on, oldest first."""
        if index is None:
            return ()
        return (*self.steps(self.attempts[index].proposal.builds_on), index)

    def proposals(self, index: int | None) -> list[Proposal]:
        """All that went into an attempt's patch, oldest first."""
        return [self.attempts[step].proposal for step in self.steps(index)]

    def fixes(self, index: int) -> tuple[int, ...]:
        """The attempts in a patch that each mend a failure of their own, oldest first."""
        return (*(n for n in self.steps(index)[:-1] if self.attempts[n].partial), index)

    @property
    def reproduction(self) -> Attempt | None:
        """The latest attempt whose test failed for the reported reason."""
        found = (a for a in reversed(self.attempts) if a.proposal.purpose is Purpose.REPRODUCTION)
        return next((attempt for attempt in found if attempt.confirmed), None)

    @property
    def frozen_paths(self) -> tuple[str, ...]:
        """The files that hold the reproducing test."""
        return self.reproduction.proposal.paths if self.reproduction else ()

    @property
    def wants_to_apply(self) -> bool:
        """The patch is asked for on the pull request's branch, and nothing has stood in the way."""
        return self.apply is not None and not self.apply.obstacle

    @property
    def attempt_count(self) -> int:
        """Probes are not attempts, and a whole revert search is one."""
        searched = any(attempt.is_revert for attempt in self.attempts)
        return sum(attempt.counts for attempt in self.attempts) + searched

    @property
    def scope(self) -> Scope:
        """The limits that replies have stated and not lifted."""
        return reduce(Scope.then, (reply.instruction.scope for reply in self.guidance), Scope())

    @property
    def flake_rate(self) -> float:
        return self.diagnosis.flake_rate if self.diagnosis else 0

    @property
    def failing_tests(self) -> tuple[str, ...]:
        """The tests that a fix must make pass."""
        symptoms = (check.symptom for check in self.targets if check.symptom)
        return tuple(dict.fromkeys(test for symptom in symptoms for test in symptom.tests))
