"""Which files a check complained of, so that a fixer's other changes can be dropped."""

import posixpath
import re
from collections.abc import Sequence

from bot.domain.failure import Failure
from bot.domain.paths import matches

MOST_PATHS = 200
FEWEST_SHOWN = 20
"""Biome counts all its errors, and shows only so many."""


def complained_of(failure: Failure, output: str) -> tuple[str, ...]:
    """The files that the check named, or a glob for each ending if they cannot all be listed."""
    named = {frame.path for frame in failure.frames}
    counted = max(map(int, re.findall(r"(?m)^Found (\d{1,9}) error", output)), default=0)
    if len(named) > MOST_PATHS or counted > max(len(failure.frames), FEWEST_SHOWN):
        named = {"*" + (posixpath.splitext(p)[1] or posixpath.basename(p)) for p in named}
    return tuple(sorted(named))


def is_allowed(path: str, allowed: Sequence[str]) -> bool:
    """`allowed` holds whole paths, and globs that have a `*`. If it is empty, any path is."""
    return not allowed or path in allowed or matches(path, (g for g in allowed if "*" in g))
