"""What a case is about, and where."""

from dataclasses import dataclass
from enum import StrEnum

BRANCH_PREFIX = "chronos/"
LABEL = "chronos"
ESCALATION_LABEL = "chronos:needs-human"


@dataclass(frozen=True)
class Repo:
    installation: int
    id: int
    full_name: str
    url: str = ""
    """Its web page. Empty for a local folder."""
    default_branch: str = ""
    private: bool = True


class Kind(StrEnum):
    BRANCH = "branch"
    PULL = "pull"
    QUEUE = "queue"
    ISSUE = "issue"
    FLAKE = "flake"


@dataclass(frozen=True)
class Subject:
    repo: Repo
    kind: Kind
    name: str
    """A branch's name, a pull request's or an issue's number, or a flaky test's name."""

    @property
    def key(self) -> str:
        return f"{self.repo.id}:{self.kind}:{self.name}"

    @property
    def number(self) -> int:
        """The pull request or issue to speak in, or 0."""
        return 0 if self.kind in (Kind.BRANCH, Kind.FLAKE) else int(self.name)

    @property
    def starts_red(self) -> bool:
        """Whether a red check started the case, so that a green one ends it."""
        return self.kind not in (Kind.ISSUE, Kind.FLAKE)


class Place(StrEnum):
    """Where the red is, which decides how far Chronos goes by itself."""

    DEFAULT_BRANCH = "default_branch"
    PULL = "pull"
    FORK = "fork"
    DEPENDENCY_BOT = "dependency_bot"
    QUEUE = "queue"
    LOCAL = "local"
