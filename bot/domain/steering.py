"""What a maintainer said to Chronos."""

from collections.abc import Iterable
from dataclasses import dataclass
from enum import StrEnum

from bot.domain.paths import matches

ANYWHERE = "*"


class Verb(StrEnum):
    RETRY = "retry"
    TRY = "try"
    STOP = "stop"
    APPROVE = "approve"
    EXPLAIN = "explain"
    FORGET = "forget"
    HELP = "help"
    FIX = "fix"
    APPLY = "apply"
    RUN = "run"
    GUIDE = "guide"
    """Plain words that are not a question."""
    ASK = "ask"
    UNKNOWN = "unknown"
    """`/chronos` and one word that is no command."""


class Meaning(StrEnum):
    """What the model takes plain words for."""

    REQUEST = "request"
    QUESTION = "question"
    REMARK = "remark"
    APPLY = "apply"
    """A wish to have the patch on the writer's own branch, which only a command can grant."""
    UNREAD = "unread"
    """The model could not be asked."""


@dataclass(frozen=True)
class Scope:
    avoid: tuple[str, ...] = ()
    """Globs that no patch may touch."""
    only: tuple[str, ...] = ()
    """Globs that a patch must stay within."""
    keep: tuple[str, ...] = ()
    """Code that no patch may remove."""
    lifted: tuple[str, ...] = ()
    """Globs that a patch may touch after all. ANYWHERE lifts every earlier limit on paths."""

    def forbids(self, path: str) -> bool:
        exceptions = [glob for glob in self.lifted if matches(path, [glob])]
        limits = (glob for glob in self.avoid if matches(path, [glob]))
        return not all(any(_is_part(glob, limit) for glob in exceptions) for limit in limits)

    def allows(self, path: str) -> bool:
        return not self.forbids(path) and (not self.only or matches(path, self.only))

    def then(self, later: "Scope") -> "Scope":
        """The limits after another reply, with `lifted` reduced to the exceptions from `avoid`.

        A limit goes only if it is named: leave to touch `src/` does not open `src/api/`.
        """
        earlier = Scope(keep=self.keep) if ANYWHERE in later.lifted else self
        opened = tuple(glob for glob in later.lifted if glob != ANYWHERE)
        avoid = [glob for glob in earlier.avoid if not any(_names(o, glob) for o in opened)]
        avoid += later.avoid
        still_open = (glob for glob in earlier.lifted if not _is_within(glob, later.avoid))
        exceptions = (g for g in (*still_open, *opened) if any(_is_part(g, a) for a in avoid))
        only = later.only or earlier.only
        if only:
            only += tuple(glob for glob in opened if not _is_within(glob, only))
        keep = (*(code for code in earlier.keep if code not in later.lifted), *later.keep)
        return Scope(_distinct(avoid), only, _distinct(keep), _distinct(exceptions))


def _names(short: str, glob: str) -> bool:
    """People come back to `src/api/` as `api`."""
    return f"/{glob.strip('/')}".endswith(f"/{short.strip('/')}")


def _is_within(glob: str, others: Iterable[str]) -> bool:
    return matches(f"{glob.strip('/')}/", others)


def _is_part(glob: str, whole: str) -> bool:
    return _is_within(glob, [whole]) and not _is_within(whole, [glob])


def _distinct(texts: Iterable[str]) -> tuple[str, ...]:
    return tuple(dict.fromkeys(texts))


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
    is_guess: bool = False
    """The words hold no command and no limit, so `verb` rests on English patterns alone."""
    names_chronos: bool = False
    is_assent: bool = False
    """It says yes, and nothing that a patch would have to follow."""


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
    context: str = ""
    """What Chronos and maintainers had said just before it."""
