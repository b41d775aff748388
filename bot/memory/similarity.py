"""What makes two failures alike."""

import math
import re
from collections.abc import Collection, Iterator, Mapping
from itertools import islice

from bot.domain.failure import Failure

_WORD = re.compile(r"[^\W\d]\w{2,}")
_VALUE = re.compile(r"""'[^']*'|"[^"]*"|0x[0-9a-f]+|\d+""")
_PARAMETERS = re.compile(r"\[.*")
_NEAREST = 3
_MOST_WORDS = 8


def traits(failure: Failure) -> list[str]:
    """A bounded number of features, none of which holds a line number or a test's parameters."""
    return list(dict.fromkeys(_traits(failure)))


def _traits(failure: Failure) -> Iterator[str]:
    headline = failure.headline.lower()
    shape = _VALUE.sub("_", headline)
    yield f"says {shape}"
    for word in islice(dict.fromkeys(_WORD.findall(headline)), _MOST_WORDS):
        yield f"word {word}"
    for test in failure.failing_tests[:_NEAREST]:
        yield f"test {_PARAMETERS.sub('', test)}"
    for frame in failure.frames[:_NEAREST]:
        yield f"file {frame.path}"
        if frame.symbol:
            yield f"symbol {frame.symbol}"
    # In a large memory every single trait is common. These pairs stay rare.
    for frame in failure.frames[:1]:
        yield f"place {frame.path} {frame.symbol}"
        yield f"says {shape} in {frame.symbol or frame.path}"
        for caller in failure.frames[1:2]:
            yield f"call {frame.symbol or frame.path} from {caller.path} {caller.symbol}"


def rarity(holders: int, total: int) -> float:
    """The weight of a trait that so many of all lessons have."""
    return math.log(1 + max(total, 1) / max(holders, 1))


def likeness(wanted: Mapping[str, float], held: Collection[str]) -> float:
    """The share, by weight, of the wanted traits that are held."""
    return sum(weight for trait, weight in wanted.items() if trait in held) / sum(wanted.values())
