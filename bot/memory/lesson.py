"""One remembered patch, and the rules by which its standing changes."""

import math
from dataclasses import dataclass, replace

from bot.domain.diagnosis import Standing
from bot.domain.durations import DAY
from bot.domain.failure import Failure
from bot.domain.fingerprint import Fingerprint
from bot.domain.subject import Repo

DECAY_PER_DAY = 0.1


@dataclass(frozen=True)
class Lesson:
    repo: Repo
    case_id: str
    failure: Failure
    cause: str
    patch: str
    message: str
    fingerprint: Fingerprint
    standing: Standing
    note: str
    """What it taught, or why it was rejected."""
    at: float
    """When it was learnt, or last reinforced."""
    number: int = 0
    url: str = ""
    via: int = 0
    """The pull request whose branch it was merged into."""

    @property
    def id(self) -> str:
        return lesson_id(self.repo, self.fingerprint.digest)

    def weight(self, now: float) -> float:
        if self.standing is Standing.REJECTED:
            return 1
        return math.exp(-DECAY_PER_DAY * max(now - self.at, 0) / DAY)

    def revised(self, news: "Lesson") -> "Lesson":
        """What to remember once `news` about the same patch has come."""
        if self.standing is Standing.REJECTED:
            return self
        repeated = news.case_id == self.case_id
        if self.standing is not Standing.TRUSTED or news.standing is Standing.REJECTED:
            unchanged = repeated and news.standing is self.standing
            return replace(news, at=self.at) if unchanged else news
        if repeated or news.standing is Standing.FAILED:
            return self
        latest = news if news.standing is Standing.TRUSTED else self
        return replace(latest, at=max(self.at, news.at))


def lesson_id(repo: Repo, digest: str) -> str:
    return f"{repo.id}-{digest[:16]}"
