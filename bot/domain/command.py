"""Commands that Chronos runs on a repository's code: fixers, and what the model asks to run."""

from dataclasses import dataclass
from enum import StrEnum

COMMAND_WORKFLOW = ".github/workflows/chronos-run.yml"
"""The workflow that runs commands for the App. Its runs are never CI."""


class CommandError(Exception):
    """A command cannot be run, or its result cannot be used. The message names the cause."""


@dataclass(frozen=True)
class Fixer:
    """A command that mends what a check reports. It never comes from a log, an issue or a model."""

    command: str
    folder: str = ""
    """Where it runs, from the repository's root."""
    tool: str = ""
    """What to call it in a comment or a commit message, such as "ruff format"."""
    paths: tuple[str, ...] = ()
    """What the check complained of. Changes elsewhere are dropped. Empty allows any path."""
    needs_network: bool = False


class Asker(StrEnum):
    CHECK = "check"
    """It is the fixer of a red check."""
    PERSON = "person"
    MODEL = "model"


@dataclass(frozen=True)
class CommandResult:
    run: str
    """The `CommandRun.id` that this is about."""
    started: bool = True
    finished: bool = True
    exit_code: int = 0
    output: str = ""
    """Redacted, and cut to a few thousand characters."""
    changed: bool = False
    """It left a usable diff."""
    problem: str = ""
    """Why nothing of it can be used, and the cure, in plain sentences."""
    url: str = ""
    is_sent: bool = True
    """False where nothing shows that it was ever started, as after a wipe of Redis."""


@dataclass(frozen=True)
class CommandRun:
    id: str
    """Unique to this run of this case, so that a repeated dispatch finds the first."""
    fixer: Fixer
    asker: Asker
    base: str
    """The commit that is checked out."""
    at: float
    builds_on: int | None = None
    """The attempt whose patch is applied to `base` before the command runs."""
    result: CommandResult | None = None
    """Set once it is over."""
