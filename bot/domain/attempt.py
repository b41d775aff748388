"""A hypothesis, its patch, and what came of it."""

from dataclasses import dataclass
from enum import StrEnum

from bot.domain.facts import Check
from bot.domain.failure import Failure
from bot.domain.fingerprint import Fingerprint
from bot.domain.patch import Finding, Severity

NO_PATCH = Fingerprint("")


class Strategy(StrEnum):
    LOG = "log"
    FIXER = "fixer"
    MEMORY = "memory"
    MODEL = "model"
    REVERT = "revert"

    @property
    def is_tool(self) -> bool:
        """Whether one of the repository's own tools writes the patch."""
        return self in (Strategy.LOG, Strategy.FIXER)


class Purpose(StrEnum):
    FIX = "fix"
    LOGGING = "logging"
    REPRODUCTION = "reproduction"


class Nature(StrEnum):
    LOGIC = "logic"
    RACE = "race"
    HARDWARE = "hardware"
    DOMAIN_RULE = "domain_rule"
    TRANSIENT = "transient"


@dataclass(frozen=True)
class Link:
    """A step from symptom to cause. `quote` was found at that line, or in the log if no path."""

    claim: str
    quote: str
    path: str = ""
    line: int = 0


@dataclass(frozen=True)
class Hypothesis:
    cause: str
    chain: tuple[Link, ...] = ()
    unverified: int = 0
    """Links dropped from the chain, because their quote is in neither the code nor the log."""
    prediction: str = ""
    """Text that the next run prints if this is right."""
    nature: Nature = Nature.LOGIC


@dataclass(frozen=True)
class Proposal:
    """A strategy's answer: usually a patch, already built into a commit on `base`."""

    strategy: Strategy
    purpose: Purpose
    base: str
    hypotheses: tuple[Hypothesis, ...] = ()
    """Best first. The patch tests the first."""
    patch: str = ""
    """A git diff. With `message`, it rebuilds to the same `sha`."""
    message: str = ""
    sha: str = ""
    tree: str = ""
    fingerprint: Fingerprint = NO_PATCH
    paths: tuple[str, ...] = ()
    """Like `lines`, this leaves out a reproducing test that the patch only carries along."""
    lines: int = 0
    findings: tuple[Finding, ...] = ()
    hunks: tuple[int, ...] = ()
    """For a revert, positions in `Regression.hunks`."""
    test: str = ""
    """For a reproduction, the new test's name."""
    problem: str = ""
    """Why a reply held no usable patch."""
    abstention: str = ""
    """Why no patch is the right answer."""
    question: str = ""
    command: str = ""
    """What the model wants to have run before it goes on."""
    reason: str = ""
    """The model's reason for changing a test, or for checking less."""
    forbidden: str = ""
    """With an abstention: the path that the right patch would change, but may not."""
    builds_on: int | None = None
    """The attempt whose patch `patch` includes. `paths`, `lines` and `findings` leave that out."""
    own_patch: str = ""
    """If it includes a fix for another failure, the rest of it. `fingerprint` is then of this."""
    carried: bool = False
    """It is an earlier attempt's patch, built again."""
    merged_with: str = ""
    """The commit is a merge with this one, and `patch` applies to the merged tree."""
    unsigned: str = ""
    """Once GitHub has signed the commit under a new `sha`, the SHA that it had."""
    deployments: tuple[str, ...] = ()
    """The deploying jobs that its push would start."""
    deleted: tuple[str, ...] = ()
    """The functions that it deletes, each as "path: name"."""
    notes: tuple[str, ...] = ()
    """What a maintainer should know about how it was made, such as a model without tools."""

    @property
    def cause(self) -> str:
        return self.hypotheses[0].cause if self.hypotheses else ""

    @property
    def code(self) -> str:
        """Names this exact patch in an approval."""
        return (self.unsigned or self.sha)[:7]

    @property
    def flags(self) -> tuple[Finding, ...]:
        """How it changes what tests expect."""
        return tuple(finding for finding in self.findings if finding.severity is Severity.FLAG)


class Verdict(StrEnum):
    HELD = "held"
    READY = "ready"
    PENDING = "pending"
    GREEN = "green"
    RED = "red"
    REFUSED = "refused"
    UNVERIFIED = "unverified"
    ABANDONED = "abandoned"


@dataclass(frozen=True)
class Confidence:
    value: float
    reasons: tuple[str, ...] = ()


@dataclass(frozen=True)
class Attempt:
    proposal: Proposal
    verdict: Verdict
    at: float
    """When it got its verdict, or its latest run began."""
    confidence: Confidence = Confidence(0)
    lesson: str = ""
    """What it taught, or why it was not pushed, in a plain sentence."""
    checks: tuple[Check, ...] = ()
    """The checks that decided it: the red ones, or else those that had to pass."""
    failure: Failure | None = None
    progress: bool = False
    confirmed: bool = False
    """Its run printed what the hypothesis predicted."""
    runs: int = 0
    passes: int = 0
    approver: str = ""
    partial: bool = False
    """It is red, but mends part of the failure and breaks nothing."""
    returns: bool = False
    """It only puts the kept attempt's commit back on the branch."""
    unproved: tuple[str, ...] = ()
    """How its green run differed from the run that failed."""
    newer_base: bool = False
    """That run merged a later commit of the base branch, which may have helped."""

    @property
    def is_revert(self) -> bool:
        return self.proposal.strategy is Strategy.REVERT

    @property
    def is_probe(self) -> bool:
        return self.proposal.purpose is not Purpose.FIX or self.is_revert

    @property
    def counts(self) -> bool:
        """Whether it uses up an attempt. A tool's output and a repeat of earlier work do not."""
        is_free = self.returns or self.proposal.carried or self.proposal.strategy is Strategy.FIXER
        return not (self.is_probe or is_free)


@dataclass(frozen=True)
class Regression:
    """The search among the hunks between the last green commit and `base`."""

    base: str
    last_green: str
    hunks: tuple[tuple[str, int], ...]
    """Each one's path and first line, most suspect first."""
    results: tuple[tuple[tuple[int, ...], bool], ...] = ()
    """Sets of hunks that were reverted, and whether that was green."""
    minimal: bool = False
    """The search finished: no hunk can be dropped from the result."""
    note: str = ""
    """Why there are no hunks, or which were left out."""
