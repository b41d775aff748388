"""What went wrong, as read from logs, annotations or an issue."""

from dataclasses import dataclass
from enum import StrEnum


class Category(StrEnum):
    TEST = "test"
    COMPILE = "compile"
    LINT = "lint"
    TYPES = "types"
    DEPENDENCY = "dependency"
    INFRASTRUCTURE = "infrastructure"
    TIMEOUT = "timeout"
    OTHER = "other"


@dataclass(frozen=True)
class Frame:
    """A place that a trace or a diagnostic names. `line` counts from 1, and 0 is unknown."""

    path: str
    line: int = 0
    symbol: str = ""
    message: str = ""


@dataclass(frozen=True)
class Suggestion:
    """An exact correction that a tool printed: `old`, which starts at `line`, becomes `new`."""

    path: str
    line: int
    old: str
    new: str
    tool: str = ""
    column: int = 0
    """Counts from 1. With 0, `old` is whole lines, or text to find within the line."""


@dataclass(frozen=True)
class Totals:
    """What a test runner counted in a step that failed. `ran` leaves out the skipped tests."""

    runner: str
    ran: int
    skipped: int = 0
    in_failing_suite: int = 0
    """Of those that ran, the ones in the summary that counted the failure."""
    stopped_early: bool = False


@dataclass(frozen=True)
class Failure:
    """One failure. Its text is redacted, and its paths are the repository's where those are known.

    `signature` is stable across line numbers, times, temporary paths and matrix legs.
    """

    signature: str
    category: Category
    headline: str
    """The first cause, in one line of the log."""
    excerpt: str
    """At most 4,000 characters, the cause first. Empty when the check gave no failure text."""
    failing_tests: tuple[str, ...] = ()
    frames: tuple[Frame, ...] = ()
    """Frames and error diagnostics, nearest to the cause first."""
    step: str = ""
    step_number: int = 0
    command: str = ""
    notes: tuple[str, ...] = ()
    """Evidence from comparing runs, such as "Fails only on windows-latest."."""
    suggestions: tuple[Suggestion, ...] = ()
    remedy: str = ""
    """The command that mends it, where only a command can."""
    unpatchable: str = ""
    """Why no patch can help (billing, a sign-off, a missing secret), and what a person must do."""
    folder: str = ""
    """Where the failing step ran, from the repository's root. Empty for the root, or if unknown."""
    retried_tests: tuple[str, ...] = ()
    """Tests that failed and then passed within the run. They are flakes, and not the cause."""
    totals: Totals | None = None
