"""Suspicion spreads from the seeds along the graph's edges, one hop at a time."""

import heapq
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass
from typing import NamedTuple

from bot.retrieval.clues import Clues
from bot.retrieval.edges import Edges
from bot.retrieval.index import Index, Matches, Node
from bot.retrieval.terms import count_terms

_FADE = 0.6
_K1, _B, _TYPICAL_LENGTH = 1.2, 0.5, 80


class Lead(NamedTuple):
    """Why a symbol is suspect, and how strongly, from 0 to 1."""

    node: Node
    strength: float
    trail: tuple[str, ...]


@dataclass
class Likeness:
    """BM25 of single symbols against the failure."""

    weights: dict[str, float]

    def __init__(self, clues: Clues, matches: Matches) -> None:
        self.weights = {term: clues.terms[term] * matches.rarity[term] for term in clues.terms}
        self._known: dict[Node, float] = {}

    def __call__(self, node: Node) -> float:
        if node not in self._known:
            terms, weights = node.symbol.terms.split(), self.weights
            damping = _K1 * (1 - _B + _B * len(terms) / _TYPICAL_LENGTH)
            counts = Counter(filter(weights.__contains__, terms))
            score = sum(weights[term] * n / (n + damping) for term, n in counts.items())
            if counts:
                score += 0.5 * sum(
                    weights.get(t, 0) for t in count_terms(node.symbol.title.encode())
                )
            self._known[node] = score
        return self._known[node]


class Walk:
    def __init__(self, index: Index, edges: Edges, seeds: Iterable[Lead]) -> None:
        self._edges = edges
        self.leads: dict[Node, Lead] = {}
        self._expanded: set[Node] = set()
        for seed in seeds:
            self._offer(seed)

    def frontier(self) -> list[Lead]:
        return [lead for node, lead in self.leads.items() if node not in self._expanded]

    def widen(self, leads: Iterable[Lead]) -> None:
        for lead in leads:
            self._expanded.add(lead.node)
            for edge in self._edges.leaving(lead.node):
                strength = lead.strength * edge.strength * _FADE
                self._offer(Lead(edge.target, strength, (*lead.trail, edge.label)))

    def _offer(self, lead: Lead) -> None:
        known = self.leads.get(lead.node)
        if not known or known.strength < lead.strength:
            self.leads[lead.node] = lead
