"""Text -> search terms, so that `parseURLs`, `parse_url` and "parsing a URL" meet."""

import math
import re
import string
import zlib
from collections import Counter
from collections.abc import Callable
from functools import lru_cache
from itertools import chain
from typing import TypeVar

_T = TypeVar("_T")
_LETTERS = (string.ascii_letters + string.digits + "_").encode()
_SPACES = bytes(byte if byte in _LETTERS else ord(" ") for byte in range(256))
_WORD = re.compile(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+")
_ENDINGS = (("ies", "y"), ("ss", "ss"), ("s", ""), ("ing", ""), ("ed", ""))
_LONGEST_NAME = 100
_SLICE = 1 << 15
_MOST_REMEMBERED = 150_000
_FILLER = frozenset(
    _WORD.findall(
        """a about also am an and any are as at be because been being but by can could did do does
        for from had has have here how however if in into is it its just like me my no not of on
        or our please py seems should so some than thanks that the their them then there these they
        think this to us very was we were what when where which while why will with would you your
        """
    )
)


def count_terms(data: bytes) -> Counter[str]:
    return _count(data, _remembered_split)


class Hashes(dict[bytes, tuple[int, ...]]):
    """Counts terms by their hashes, and remembers every name, for a run over many files."""

    def __missing__(self, name: bytes) -> tuple[int, ...]:
        if len(self) > _MOST_REMEMBERED:
            self.clear()
        hashes = self[name] = tuple([zlib.crc32(term.encode()) for term in _split(name)])
        return hashes

    def count(self, data: bytes) -> Counter[int]:
        return _count(data, self.__getitem__)


def hash_of(term: str) -> int:
    return zlib.crc32(term.encode(errors="replace"))


def rarity_of(count: int, total: int) -> float:
    """BM25's inverse document frequency."""
    return math.log(1 + (total - count + 0.5) / (count + 0.5))


def _count(data: bytes, split: Callable[[bytes], tuple[_T, ...]]) -> Counter[_T]:
    counts: Counter[_T] = Counter()
    names = data.translate(_SPACES).split()
    for start in range(0, len(names), _SLICE):  # Other threads get the GIL between slices.
        counts.update(chain.from_iterable(map(split, names[start : start + _SLICE])))
    return counts


def _split(name: bytes) -> tuple[str, ...]:
    """The words of a name and, where it has several, the whole name too."""
    if name[:1].isdigit() or len(name) > _LONGEST_NAME:
        return ()
    text = name.decode()
    words = _WORD.findall(text)
    stems = tuple(filter(None, map(_term, words)))
    whole = text.replace("_", "")
    return stems if words == [whole] or len(whole) < 2 else (*stems, _stem(whole.lower()))


_remembered_split = lru_cache(maxsize=1 << 14)(_split)


@lru_cache(maxsize=1 << 14)
def _term(word: str) -> str:
    word = word.lower()
    return "" if len(word) < 2 or word in _FILLER else _stem(word)


def _stem(word: str) -> str:
    if word.endswith(("s", "ing", "ed")):
        for ending, replacement in _ENDINGS:
            if word.endswith(ending) and len(word) - len(ending) >= 3:
                word = word.removesuffix(ending) + replacement
                break
    return word.removesuffix("e") if len(word) > 3 else word
