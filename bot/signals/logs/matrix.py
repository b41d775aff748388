"""One Failure from several checks, with what their pattern of red and green shows."""

import re
from collections import Counter, defaultdict
from collections.abc import Collection, Iterator, Mapping
from dataclasses import replace
from itertools import chain, count

from bot.domain.failure import Category, Failure
from bot.signals.logs.excerpt import LIMIT
from bot.signals.logs.signatures import signature
from bot.signals.logs.test_names import MOST_TESTS

# Code that does not build fails its tests and its linters too.
_CAUSE_FIRST = (
    *(Category.DEPENDENCY, Category.COMPILE, Category.TEST, Category.TYPES, Category.LINT),
    *(Category.TIMEOUT, Category.OTHER, Category.INFRASTRUCTURE),
)
_LEG = re.compile(r"([^(]*+)\((.*)\)")
_ROOM_FOR_OTHERS = 2400
_LARGEST_SHARE = 1500
_MOST_QUOTED = 10
_LEADING_FRAMES = 3


def combine(failed: Mapping[str, Failure], passed: Collection[str]) -> Failure:
    """Both are by check name. The legs of a matrix that fail alike count as one failure."""
    distinct: dict[str, str] = {}
    for check in sorted(failed, key=lambda check: (*_rank(failed[check]), check)):
        distinct.setdefault(failed[check].signature, check)
    first, *others = distinct.values()
    main = failed[first]
    others = [check for check in others if failed[check].excerpt and not failed[check].unpatchable]
    parts = [failed[check] for check in (first, *others)]
    quoted = _quote({check: failed[check] for check in others})
    frames = chain(*(part.frames[:_LEADING_FRAMES] for part in parts), *(p.frames for p in parts))
    remedies = dict.fromkeys(part.remedy for part in parts)
    notes = chain(_only_on(failed, passed), *(failure.notes for failure in failed.values()))
    retried = chain(*(failure.retried_tests for failure in failed.values()))
    failing = {test for failure in failed.values() for test in failure.failing_tests}
    return replace(
        main,
        retried_tests=tuple(test for test in dict.fromkeys(retried) if test not in failing),
        signature=signature(part.signature for part in parts) if others else main.signature,
        excerpt=_cut(main.excerpt, LIMIT - len(quoted)) + quoted,
        failing_tests=tuple(dict.fromkeys(chain(*(p.failing_tests for p in parts))))[:MOST_TESTS],
        frames=tuple(dict.fromkeys(frames)),
        remedy=" && ".join(remedies) if all(remedies) else "",
        notes=tuple(dict.fromkeys(notes)),
        suggestions=tuple(dict.fromkeys(chain(*(part.suggestions for part in parts)))),
    )


def _quote(others: Mapping[str, Failure]) -> str:
    """Each category has a turn before any has two, and a short text leaves its room to the rest."""
    turns: dict[Category, Iterator[int]] = defaultdict(count)
    checks = sorted(others, key=lambda check: next(turns[others[check].category]))
    quoted, rest = checks[:_MOST_QUOTED], checks[_MOST_QUOTED:]
    ending = f"\n\n{len(rest)} more checks fail in other ways." if rest else ""
    texts, room = {}, _ROOM_FOR_OTHERS - len(ending)
    for done, check in enumerate(sorted(quoted, key=lambda check: len(others[check].excerpt))):
        title, failure = f"\n\n{check[:100]}:\n", others[check]
        share = min(room // (len(quoted) - done), _LARGEST_SHARE) - len(title)
        text = _cut(failure.excerpt, share)
        if text != failure.excerpt and failure.headline[:40] not in text:
            text = _cut(f"{failure.headline}\n{text}", share)
        texts[check] = title + text
        room -= len(texts[check])
    return "".join(texts[check] for check in quoted) + ending


def _rank(failure: Failure) -> tuple[bool, bool, int]:
    return bool(failure.unpatchable), not failure.excerpt, _CAUSE_FIRST.index(failure.category)


def _cut(text: str, limit: int) -> str:
    return text if len(text) <= limit else text[:limit].rpartition("\n")[0] or text[:limit]


def _only_on(failed: Collection[str], passed: Collection[str]) -> list[str]:
    notes = []
    for job, legs in sorted(Counter(_leg(check)[0] for check in failed).items()):
        red = [values for name, values in map(_leg, sorted(failed)) if name == job and values]
        green = [values for name, values in map(_leg, passed) if name == job and values]
        if not red:
            continue
        shared = [value for value in red[0] if all(value in values for values in red)]
        telling = [value for value in shared if not any(value in values for values in green)]
        if not green and legs > 1:
            notes.append(f"Fails on all {legs} finished legs of {job}.")
        elif green and telling:
            notes.append(f"Fails only on {', '.join(telling)}.")
        elif green:
            notes.append(f"Fails only on {'; '.join(', '.join(values) for values in red)}.")
    return notes


def _leg(check: str) -> tuple[str, list[str]]:
    """GitHub names a leg `job (value, value)`."""
    match = _LEG.match(check)
    return (match[1].strip(), match[2].split(", ")) if match else (check, [])
