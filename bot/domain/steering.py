"""What a maintainer said to Chronos."""

from dataclasses import dataclass
from enum import StrEnum

from bot.domain.paths import matches


class Verb(StrEnum):
    RETRY = "retry"
    TRY = "try"
    STOP = "stop"
    APPROVE = "approve"
    EXPLAIN = "explain"
    FORGET = "forget"
    HELP = "help"
    FIX = "fix"
    GUIDE = "guide"
    """Plain words that are not a question."""
    ASK = "ask"
    UNKNOWN = "unknown"
    """`/chronos` and one word that is no command."""


@dataclass(frozen=True)
class Scope:
    avoid: tuple[str, ...] = ()
    """Globs that no patch may touch."""
    only: tuple[str, ...] = ()
    """Globs that a patch must stay within."""
    keep: tuple[str, ...] = ()
    """Code that no patch may remove."""

    def allows(self, path: str) -> bool:
        return not matches(path, self.avoid) and (not self.only or matches(path, self.only))


@dataclass(frozen=True)
class Instruction:
    verb: Verb
    text: str = ""
    """The person's own words, without quotes of others or the command itself."""
    number: int = 0
    """The hypothesis that `try N` names, from 1."""
    code: str = ""
    """The patch that `approve CODE` names."""
    scope: Scope = Scope()


@dataclass(frozen=True)
class Reply:
    id: str
    """Its kind and GitHub's id, such as "issue_comment:12"."""
    author: str
    written_at: float
    instruction: Instruction
    number: int = 0
    """The issue or pull request that it is on, or 0 for a commit."""
    commit: str = ""
    url: str = ""
    path: str = ""
    lines: tuple[int, int] = (0, 0)
    """With `path`, what an inline comment points at."""
