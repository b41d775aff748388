"""The search for a smallest set of hunks whose revert is green.

Hunks are numbered most suspect first. The search keeps no state but its results: it is replayed
from them up to the first set that has not been run.
"""

from collections.abc import Callable, Iterator
from dataclasses import replace

from bot.domain.attempt import Regression

Hunks = tuple[int, ...]
Oracle = Callable[[list[int]], bool]
LONE_TRIES = 8


class _Untried(Exception):
    def __init__(self, hunks: Hunks) -> None:
        self.hunks = hunks


def next_probe(regression: Regression) -> Hunks | None:
    """The set to run next, or None when the search is over."""
    results = dict(regression.results)

    def is_green(hunks: list[int]) -> bool:
        key = tuple(sorted(hunks))
        if key and key not in results:
            raise _Untried(key)
        return results.get(key, False)

    try:
        if _needed(list(range(len(regression.hunks))), is_green) is None:
            # Newer tests may need some of the hunks, so that all are red though one is green.
            any(is_green([hunk]) for hunk in range(min(len(regression.hunks), LONE_TRIES)))
        # Hunks can mask each other, so what the bisection inferred is checked by running it.
        best = smallest_green(regression) or ()
        for spare in best:
            is_green([hunk for hunk in best if hunk != spare])
    except _Untried as untried:
        return untried.hunks
    return None


def smallest_green(regression: Regression) -> Hunks | None:
    return min((hunks for hunks, green in regression.results if green), key=len, default=None)


def with_result(regression: Regression, hunks: Hunks, green: bool) -> Regression:
    return replace(regression, results=tuple({**dict(regression.results), hunks: green}.items()))


def _needed(candidates: list[int], is_green: Oracle) -> list[int] | None:
    """The last hunk of the shortest green prefix is needed, and none after it is. Repeat."""
    needed: list[int] = []
    while not is_green(needed):
        length = _shortest_green_prefix(needed, candidates, is_green)
        if length is None:
            return None
        needed.append(candidates[length - 1])
        candidates = candidates[: length - 1]
    return needed


def _shortest_green_prefix(
    needed: list[int], candidates: list[int], is_green: Oracle
) -> int | None:
    red = 0
    for green in _lengths(len(candidates)):
        if is_green(needed + candidates[:green]):
            break
        red = green
    else:
        return None
    while green - red > 1:
        middle = (red + green) // 2
        if is_green(needed + candidates[:middle]):
            green = middle
        else:
            red = middle
    return green


def _lengths(count: int) -> Iterator[int]:
    """Short steps first, for when the ranking is right; then long ones, for when it is not."""
    length = 1
    while length < count:
        yield length
        length *= 2 if length < 4 else 4
    if count:
        yield count
