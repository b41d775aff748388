"""Suspicion spreads from the seeds along the graph's edges, one hop at a time."""

import heapq
from collections.abc import Iterable
from typing import NamedTuple

from bot.retrieval.edges import Edges
from bot.retrieval.index import Node
from bot.retrieval.likeness import Likeness

SIMILAR = ("shares words with the failure",)
_ENOUGH = 0.89
_FADE = 0.8
_BEAM = 15
_MOST_HOPS = 6
_CHARACTERS_A_LINE = 40


class Lead(NamedTuple):
    """Why a symbol is suspect, and how strongly, from 0 to 1."""

    node: Node
    strength: float
    trail: tuple[str, ...]


class Walk:
    def __init__(self, edges: Edges, likeness: Likeness, seeds: Iterable[Lead]) -> None:
        self._edges = edges
        self._likeness = likeness
        self._followed: set[Node] = set()
        self.leads: dict[Node, Lead] = {}
        for seed in seeds:
            self._offer(seed)

    def widen(self, budget: int, width: int) -> None:
        """Hops until confident, or until `budget` characters are spoken for.

        Each failed attempt (`width`) forces a hop, follows more leads, and raises the bar.
        """
        enough = 1 - (1 - _ENOUGH) / (1 + width)
        for hop in range(_MOST_HOPS + width):
            frontier = self._frontier(_BEAM * (2 + width) // 2)
            if hop > width and (self._confidence() >= enough or self._is_spent(budget, frontier)):
                return
            for lead in sorted(frontier, key=lambda lead: -lead.strength):
                node, strength, trail = self.leads[lead.node]  # This hop may have added to it.
                self._followed.add(node)
                for target, label, share in self._edges.leaving(node):
                    self._offer(Lead(target, strength * share * _FADE, (*trail, label)))

    def _confidence(self) -> float:
        """The share of suspicion that has been followed up, against the best leads still open."""
        followed = sum(self._promise(self.leads[node]) for node in self._followed)
        unexplored = sum(map(self._promise, self._frontier(_BEAM)))
        return followed / (followed + unexplored) if followed else 0.0

    def _is_spent(self, budget: int, frontier: list[Lead]) -> bool:
        """Whether the budget is full of leads that no further hop could outrank."""
        ceiling = max((lead.strength for lead in frontier), default=0) * _FADE
        safe = [node.symbol for node, lead in self.leads.items() if self._promise(lead) > ceiling]
        lines = sum(min(symbol.end - symbol.start + 1, 60) for symbol in safe)
        return lines * _CHARACTERS_A_LINE >= budget

    def _frontier(self, size: int) -> list[Lead]:
        fresh = (lead for node, lead in self.leads.items() if node not in self._followed)
        return heapq.nlargest(size, fresh, key=self._promise)

    def _promise(self, lead: Lead) -> float:
        # A thin wrapper shares no words with the failure, and is still worth following.
        return lead.strength * (min(self._likeness(lead.node), 1) + 0.2) / 1.2

    def _offer(self, lead: Lead) -> None:
        """A second way to a symbol adds to its strength, and the firmer one gives the trail."""
        known = self.leads.get(lead.node)
        if known:
            weaker, stronger = sorted((lead, known), key=lambda lead: lead.strength)
            support = 0.5 * weaker.strength * (1 - stronger.strength)
            firmer = max(known, lead, key=_firmness)
            lead = firmer._replace(strength=stronger.strength + support)
        if lead.strength:
            self.leads[lead.node] = lead


def _firmness(lead: Lead) -> float:
    """A path from a test or a trace tells a reader more than one from a likeness of words."""
    return lead.strength / (4 if lead.trail[:1] == SIMILAR else 1)
