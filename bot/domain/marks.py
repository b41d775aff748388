"""The keys of `Case.done`: things that happen once in a case.

They are stored, so their spelling never changes. New state goes in a typed field of `Case`.
"""

from collections.abc import Iterable
from typing import NewType

from bot.domain.effects import News

Mark = NewType("Mark", str)

_PLAN = "plan:"
_TRIED = f"{_PLAN}tried:"

SPOKEN = Mark("spoken")
"""The case has a status comment."""
AFTER_MERGE = Mark("after-merge")
"""The after-merge guard has fired."""
REVERT_ASKED = Mark("revert-asked")
"""Someone replied `/chronos fix`, which allows a revert on a pull request."""
REVERTED = Mark("merged:reverted")
DEMOTED = Mark("merged:demoted")
"""What became of a merged draft. Only its marker on GitHub holds these two."""

CARRY = Mark(f"{_PLAN}carry")
"""Someone asked to have the same patch proved again."""
CARRIED = Mark(f"{_TRIED}carry")
PROBE = Mark(f"{_PLAN}probe")
"""The model's next patch is to add logging."""
WATCHED = Mark(f"{_PLAN}watch")
"""A possible transient has had its time to pass."""
REBASED = Mark(f"{_PLAN}rebase")
"""An issue's or a flaky test's case has moved to the newest commit."""


def shown(failure_key: str) -> Mark:
    """Chronos has said all that it can about this failure."""
    return Mark(f"{_PLAN}shown:{failure_key}")


def tried_log(signature_or_attempt: str | int) -> Mark:
    return Mark(f"{_TRIED}log:{signature_or_attempt}")


def tried_memory(signature: str) -> Mark:
    return Mark(f"{_TRIED}memory:{signature}")


def told(replies: int) -> Mark:
    """The model has been shown this many pieces of guidance."""
    return Mark(f"told:{replies}")


def rejected(digest: str) -> Mark:
    """A maintainer closed the draft that held this patch."""
    return Mark(f"rejected:{digest}")


def rerun(commit_or_signature: str) -> Mark:
    return Mark(f"rerun:{commit_or_signature}")


def judged(sha: str, check_ids: Iterable[int]) -> Mark:
    return Mark(f"judged:{sha}:{sorted(check_ids)}")


def announced(news: News, key: str) -> Mark:
    return Mark(f"news:{news}:{key}")


def times_announced(done: Iterable[Mark], news: News) -> int:
    return sum(mark.startswith(announced(news, "")) for mark in done)


def is_renewable(mark: Mark) -> bool:
    """Whether a new allowance makes it possible again."""
    return mark.startswith(_PLAN)


def is_shown(mark: Mark) -> bool:
    return mark.startswith(shown(""))


def is_tried_strategy(mark: Mark) -> bool:
    return mark.startswith(_TRIED)
