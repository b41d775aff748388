"""What the controller asks to have done. Every effect is safe to repeat."""

from dataclasses import dataclass
from enum import StrEnum

from bot.domain.attempt import Purpose, Strategy
from bot.domain.diagnosis import Precedent, Standing
from bot.domain.facts import Check
from bot.domain.steering import Reply


@dataclass(frozen=True, kw_only=True)
class Task:
    """An effect with a result. A case has one at a time, and drops it by starting another."""

    turn: int = 0


@dataclass(frozen=True)
class Observe(Task):
    pass


@dataclass(frozen=True)
class Diagnose(Task):
    pass


@dataclass(frozen=True)
class Investigate(Task):
    strategy: Strategy
    purpose: Purpose = Purpose.FIX
    hunks: tuple[int, ...] = ()
    """For a revert, the hunks to take back. None yet asks for the regression itself."""
    builds_on: int | None = None
    """An attempt whose patch is carried into this one."""
    carries: bool = False
    """Build that attempt's patch again, with nothing added. For a reproduction, only its tests."""
    max_files: int = 0
    max_lines: int = 0
    may_run: bool = False
    """The model may have a command run."""


@dataclass(frozen=True)
class Run(Task):
    """Have CI test the last attempt."""


@dataclass(frozen=True)
class RunCommand(Task):
    """Start the last of the case's commands."""


@dataclass(frozen=True)
class Rerun(Task):
    sha: str
    checks: tuple[Check, ...]


@dataclass(frozen=True)
class Apply(Task):
    """Add the proven commit to the pull request's own branch."""


class News(StrEnum):
    """What a person must hear about. An edited comment notifies nobody."""

    GREEN = "green"
    HELD = "held"
    ESCALATED = "escalated"
    SUGGESTED = "suggested"
    BASE_MENDED = "base_mended"
    CONFLICT = "conflict"
    KEPT = "kept"
    """A follow-up failed, and the proven patch stays."""
    APPLIED = "applied"
    NOT_APPLIED = "not_applied"


@dataclass(frozen=True)
class Report:
    """Bring the status comment and the draft's body up to date."""


@dataclass(frozen=True)
class Announce:
    news: News
    key: str


@dataclass(frozen=True)
class Interpret:
    """Ask the model whether plain words are a request, a question or a remark."""

    reply: Reply


@dataclass(frozen=True)
class Acknowledge:
    reply: Reply
    change: str = ""
    """How it changed the plan. Empty where the reply's verb asks for an answer instead."""


@dataclass(frozen=True)
class Remember:
    attempt: int
    standing: Standing


@dataclass(frozen=True)
class Demote:
    precedent: Precedent
    reason: str


@dataclass(frozen=True)
class RecordFlake:
    sha: str
    checks: tuple[Check, ...]
    within_run: bool = False
    """The checks stay red, but some of their tests passed on a retry."""


@dataclass(frozen=True)
class Forget:
    pass


@dataclass(frozen=True)
class DropCommand:
    """Nobody will read this command's result, so clear away what was made to run it."""

    index: int


@dataclass(frozen=True)
class Tidy:
    """Close the draft and delete its branch."""


Effect = (
    Observe
    | Diagnose
    | Investigate
    | Run
    | RunCommand
    | Rerun
    | Apply
    | Report
    | Interpret
    | Announce
    | Acknowledge
    | Remember
    | Demote
    | RecordFlake
    | Forget
    | DropCommand
    | Tidy
)
