"""Every file of a commit as a bag of terms, and the searches over those bags."""

import re
from array import array
from bisect import bisect_left, bisect_right
from collections import Counter
from collections.abc import Collection, Iterable, Mapping
from itertools import accumulate, chain
from typing import NamedTuple, Self

from bot.domain.languages import Language
from bot.retrieval.terms import Hashes, hash_of, rarity_of

_K1, _B = 2.0, 0.75
_SCANS_A_LOOKUP = 16
"""How many of a file's terms can be scanned in the time of one binary search."""


class Bag(NamedTuple):
    """Terms are CRC-32 hashes in flat arrays, so a large repository takes a few megabytes."""

    length: int
    terms: "array[int]"
    counts: "array[int]"
    declared: bytes
    """The hashes of the names that the file seems to define."""

    @classmethod
    def unpack(cls, packed: bytes) -> Self:
        numbers = array("I", packed)
        middle, end = 2 + numbers[1], 2 + 2 * numbers[1]
        return cls(numbers[0], numbers[2:middle], numbers[middle:end], numbers[end:].tobytes())

    def among(self, wanted: set[int]) -> list[int]:
        terms, last = self.terms, len(self.terms) - 1
        if len(wanted) * _SCANS_A_LOOKUP < last:
            return [term for term in wanted if terms[bisect_left(terms, term, 0, last)] == term]
        return list(wanted.intersection(terms))


def packed_bag(text: str, language: Language | None, hashes: Hashes) -> bytes:
    counts = hashes.count(text.encode())
    terms = sorted(counts)
    matches = re.finditer(language.declares, "\n" + text) if language else ()
    declared = {hash_of(match[match.lastindex or 0]) for match in matches}
    header = [sum(counts.values()), len(terms)]
    return array("I", [*header, *terms, *map(counts.__getitem__, terms), *declared]).tobytes()


class Matches(NamedTuple):
    files: dict[str, float]
    rarity: dict[str, float]
    """Inverse document frequency of the query's terms."""


class Lexicon:
    def __init__(self, bags: Mapping[str, Bag]) -> None:
        self.bags = bags
        self._paths = list(bags)
        # A search asks for few names, and scanning for those is far quicker than tabling them all.
        self._declared = b"".join(bag.declared for bag in bags.values())
        self._ends = list(accumulate(len(bag.declared) for bag in bags.values()))
        self._homes: dict[str, list[str]] = {}

    def declaring(self, name: str) -> list[str]:
        """The files that seem to define a name."""
        if name not in self._homes:
            wanted, paths, at = array("I", [hash_of(name)]).tobytes(), [], -1
            while (at := self._declared.find(wanted, at + 1)) >= 0:
                if at % len(wanted) == 0:
                    paths.append(self._paths[bisect_right(self._ends, at)])
            self._homes[name] = paths
        return self._homes[name]

    def containing(self, terms: Iterable[str], paths: Iterable[str]) -> list[str]:
        """Those of these files that have all these terms."""
        found = [path for path in paths if path in self.bags]
        for term in map(hash_of, terms):
            found = [path for path in found if self.bags[path].among({term})]
        return found

    def match(self, query: Mapping[str, float], paths: Collection[str]) -> Matches:
        """BM25 among these files."""
        bags = {path: self.bags[path] for path in paths if path in self.bags}
        terms = {hash_of(term): term for term in query}
        wanted = set(terms)
        hits = {path: found for path, bag in bags.items() if (found := bag.among(wanted))}
        frequency = Counter(chain.from_iterable(hits.values()))
        rarity = {term: rarity_of(frequency[key], len(bags)) for key, term in terms.items()}
        weights = {key: query[term] * rarity[term] for key, term in terms.items()}
        average = sum(bag.length for bag in bags.values()) / max(len(bags), 1)
        files = {}
        for path, found in hits.items():
            length, keys, counts, _ = bags[path]
            damping = _K1 * (1 - _B + _B * length / average)
            score = 0.0
            for term in found:
                count = counts[bisect_left(keys, term)]
                score += weights[term] * count / (count + damping)
            files[path] = score
        return Matches(files, rarity)
