"""How much a symbol's words resemble the failure's."""

from collections import Counter
from collections.abc import Mapping, Sequence
from itertools import chain

from bot.retrieval.index import Node
from bot.retrieval.terms import count_terms, rarity_of

_K1, _B, _TYPICAL_LENGTH = 1.2, 0.5, 80


class Likeness:
    """BM25 of single symbols, as a share of the best score among `sample`."""

    def __init__(
        self, query: Mapping[str, float], file_rarity: Mapping[str, float], sample: Sequence[Node]
    ) -> None:
        self._query = query
        counted = {node: self._count(node) for node in sample}
        # Rarity among files alone means nothing in a project of one or two files.
        frequency = Counter(chain.from_iterable(counts for _, counts in counted.values()))
        self.weights = {
            term: weight * (0.7 * file_rarity[term] + 0.3 * rarity_of(frequency[term], len(sample)))
            for term, weight in query.items()
        }
        self._scores = {node: self._score(node, *counts) for node, counts in counted.items()}
        self._best = max(self._scores.values(), default=0) or 1

    def __call__(self, node: Node) -> float:
        if node not in self._scores:
            self._scores[node] = self._score(node, *self._count(node))
        return self._scores[node] / self._best

    def _count(self, node: Node) -> tuple[int, Counter[str]]:
        terms = node.symbol.terms.split()
        return len(terms), Counter(filter(self._query.__contains__, terms))

    def _score(self, node: Node, length: int, counts: Counter[str]) -> float:
        if not counts:
            return 0
        damping = _K1 * (1 - _B + _B * length / _TYPICAL_LENGTH)
        body = sum(self.weights[term] * n / (n + damping) for term, n in counts.items())
        name = sum(self.weights.get(term, 0) for term in count_terms(node.symbol.title.encode()))
        return body + name
