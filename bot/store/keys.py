"""Where things are in Redis. A key with no repository in its name is a shared index."""

from dataclasses import dataclass
from typing import Self

from bot.domain.case import Case

REPOS = "chronos:repos"
"""Hash: a repository's id -> Repo."""
CASES = "chronos:cases"
"""Hash: a case's id -> "installation:repository"."""
RECENT = "chronos:recent"
"""Sorted set of case ids, by when they opened."""
CLOSED = "chronos:closed"
"""Sorted set of case ids, by when they closed."""
LANES = "chronos:due"
"""Sorted set of installations, by a time no later than that of their first due actor."""
TOTALS = "chronos:totals"
"""Hash of the counters behind /metrics, which every worker adds to."""
LISTED = "chronos:listed"
"""Exists while the last listing of the installed repositories is fresh."""
LAST_SCAN = "chronos:last-scan"
"""When a scan last finished."""
DELAYS = "chronos:polling-delays"
"""Hash: an installation -> its latest PollingDelay."""
HEALTH = "chronos:jobs:health-check"
"""arq's record of a worker's health. It expires when no worker runs."""


def repo_key(repo_id: int, name: str) -> str:
    return f"chronos:r{repo_id}:{name}"


def lane_key(installation: int) -> str:
    """Sorted set of one installation's actors, by when each is due."""
    return f"{LANES}:{installation}"


def pushes_key(installation: int) -> str:
    """Hash: the id of each of an installation's repositories -> when it was last pushed to."""
    return f"chronos:pushes:{installation}"


def labelling_key(installation: int) -> str:
    """The time until which an installation has used up its turns to create labels."""
    return f"chronos:labelling:{installation}"


def cache_key(installation: int, repo_id: int, app_key: str) -> str:
    """Hash: a GitHub token and the replies read with it, encrypted. It may be lost at any time."""
    name = f"cache:{installation}:{app_key}"
    return repo_key(repo_id, name) if repo_id else f"chronos:{name}"


@dataclass(frozen=True)
class Actor:
    """A case or, with no `case_id`, a repository: it has an inbox, a due time and a lease."""

    installation: int
    repo_id: int
    case_id: str = ""

    @classmethod
    def of(cls, case: Case) -> Self:
        return cls(case.subject.repo.installation, case.subject.repo.id, case.id)

    @property
    def name(self) -> str:
        """Its entry in its lane, and the key of its hash."""
        return repo_key(self.repo_id, f"case:{self.case_id}" if self.case_id else "repo")

    @classmethod
    def named(cls, installation: int, name: str) -> Self:
        _, repo, _, *case_id = name.split(":", 3)
        return cls(installation, int(repo.removeprefix("r")), *case_id)

    def key(self, part: str) -> str:
        return f"{self.name}:{part}"
