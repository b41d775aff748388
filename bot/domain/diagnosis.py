"""What can be learnt about a failure without a model or a CI run."""

from dataclasses import dataclass
from enum import StrEnum

from bot.domain.failure import Failure
from bot.domain.fingerprint import Fingerprint


@dataclass(frozen=True)
class Suspect:
    path: str
    line: int
    symbol: str
    trail: tuple[str, ...]
    """The hops that led from the failure to this code."""


class Standing(StrEnum):
    CANDIDATE = "candidate"
    """Green, and not yet on the default branch."""
    TRUSTED = "trusted"
    REJECTED = "rejected"
    """Closed, reverted, or followed by a related failure."""
    FAILED = "failed"


@dataclass(frozen=True)
class Precedent:
    """A patch from an earlier case that binds this one."""

    fingerprint: Fingerprint
    standing: Standing
    demand: str
    """The failure that it was meant to mend."""
    number: int = 0
    url: str = ""
    merged_at: float = 0


@dataclass(frozen=True)
class RecentMerge:
    """A Chronos change that reached the default branch within `watch_hours`, before the failure."""

    precedent: Precedent
    paths: tuple[str, ...]
    was_for_this: bool = False
    """It was meant to mend the failure that is now diagnosed."""
    added_waiting: bool = False
    passed_since: bool = False
    """The failing check has passed with this change in."""


@dataclass(frozen=True)
class Intent:
    """What a pull request says of itself."""

    title: str
    description: str
    """A dependency bot puts its release notes here."""
    commits: tuple[str, ...] = ()
    """Their messages, oldest first."""
    began_at: str = ""
    """Its merge base."""


@dataclass(frozen=True)
class Aftermath:
    """The link from a failure back to a Chronos change merged shortly before."""

    precedent: Precedent
    link: str
    recurred: bool = False
    """It is the very failure that the change was for, so even a flake counts against it."""


@dataclass(frozen=True)
class Diagnosis:
    failure: Failure
    suspects: tuple[Suspect, ...] = ()
    last_green: str = ""
    changed: tuple[str, ...] = ()
    """Paths changed since the last green commit."""
    long_red: tuple[str, ...] = ()
    flake_rate: float = 0
    """How often the failing tests flake, by the ledger. 0 if they are not known to."""
    precedents: tuple[Precedent, ...] = ()
    recent_merges: tuple[RecentMerge, ...] = ()
    aftermath: Aftermath | None = None
    intent: Intent | None = None
    workflow_offer: str = ""
    """The workflow that would let Chronos run a fixer, where the repository has none."""
    passed_before: bool = False
    """The failing check has passed on this very commit, so the commit is not the cause."""
    only_branched: bool = False
    """`last_green` is only where the pull request began: the check was not seen to pass there."""
    untested_base: str = ""
    """A note, where a pull request's base has no result for the failing check."""
    failed_before: tuple[str, ...] = ()
    """The failing tests that also failed on the commit before, in a run of its own."""
    ahead: tuple[int, ...] = ()
    """In a merge queue, the pull requests ahead of this one."""
    red_alone: bool = False
    """In a merge queue, the pull request is red on its own commit too."""
