"""Which failures of an effect, a notice or a scan are tried again, and when."""

import errno
import os
import random
import time
from dataclasses import replace

from redis import RedisError

from bot.domain.durations import DAY
from bot.domain.errors import Retryable
from bot.signals.redaction import redact
from bot.store.queues import Streak

PATIENCE_SECONDS = 3600
"""An effect is retried for this long. A notice is then still retried, but only once a scan."""
NOTICE_PATIENCE_SECONDS = 7 * DAY
FIRST_RETRY_SECONDS = 0.25
LONGEST_RETRY_SECONDS = 30


def backoff(failures: int) -> float:
    """Seconds to wait after this many earlier failures, spread so that retries do not bunch."""
    longest = min(FIRST_RETRY_SECONDS * 2.0 ** min(failures, 16), LONGEST_RETRY_SECONDS)
    return longest * random.uniform(0.75, 1)


def next_retry(error: Exception, streak: Streak, patience: float) -> tuple[float, Streak] | None:
    """When to try again, and the streak with this failure in it. None gives up."""
    now = time.time()
    if isinstance(error, Retryable) and error.after > 0:
        # A rate limit is no fault, so it uses up no patience.
        return now + max(error.after, backoff(streak.count)), Streak(streak.count + 1)
    longer = replace(streak, count=streak.count + 1, since=streak.since or now)
    if _may_pass(error) and now - longer.since < patience:
        return now + backoff(streak.count), longer
    return None


def _may_pass(error: Exception) -> bool:
    # A full disk is told by its words, because libgit2's errors carry no number.
    full_disk = any(os.strerror(code) in str(error) for code in (errno.ENOSPC, errno.EDQUOT))
    return full_disk or isinstance(error, Retryable | RedisError)


def cause(error: Exception) -> str:
    """The project's own errors are written for people; any other needs its name to make sense."""
    is_ours = type(error).__module__.startswith(("bot.", "sandbox."))
    text = str(error) if is_ours and str(error) else f"{type(error).__name__}: {error}"
    return redact(text.removesuffix(": "))[:500]
