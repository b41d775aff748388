"""What happens to a case. In order, these are its audit log."""

from dataclasses import dataclass
from enum import StrEnum

from bot.domain.attempt import Proposal, Regression
from bot.domain.case import Spend
from bot.domain.diagnosis import Diagnosis
from bot.domain.facts import Draft, Facts
from bot.domain.steering import Meaning, Reply


@dataclass(frozen=True)
class Woken:
    """Something may have changed, or a deadline has come."""

    at: float


@dataclass(frozen=True)
class Replied:
    at: float
    reply: Reply


@dataclass(frozen=True)
class Interpreted:
    at: float
    reply: Reply
    meaning: Meaning
    plan: str = ""
    """For a request, what is to be done, in one line. If it is unread, why."""
    spend: Spend | None = None


@dataclass(frozen=True)
class Result:
    """The answer to the task with this turn."""

    at: float
    turn: int


@dataclass(frozen=True)
class Observed(Result):
    facts: Facts


@dataclass(frozen=True)
class Diagnosed(Result):
    diagnosis: Diagnosis


@dataclass(frozen=True)
class Investigated(Result):
    proposal: Proposal | None = None
    regression: Regression | None = None
    spend: Spend | None = None
    """The case's total so far, if a model was called."""
    ci_runs: int = 0
    """Runs spent on finding the last green commit."""


@dataclass(frozen=True)
class Started(Result):
    """A run or a re-run is under way."""

    draft: Draft | None = None
    free: bool = False
    """The result was already known, so it cost no run."""


@dataclass(frozen=True)
class Signed(Result):
    """Nothing was pushed yet: GitHub first signed the last attempt's commit, as `sha`."""

    sha: str


class Fault(StrEnum):
    MODEL = "model"
    BUDGET = "budget"
    CROWDED = "crowded"
    LEASE_LOST = "lease_lost"
    STALE = "stale"
    RERUN_REFUSED = "rerun_refused"
    UNPUSHABLE = "unpushable"
    COMMAND = "command"
    APPLY_REFUSED = "apply_refused"
    OTHER = "other"


@dataclass(frozen=True)
class Failed(Result):
    fault: Fault
    cause: str
    spend: Spend | None = None


Event = (
    Woken | Replied | Interpreted | Observed | Diagnosed | Investigated | Started | Signed | Failed
)
