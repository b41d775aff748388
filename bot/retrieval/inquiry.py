"""One failure's search through the graph: shortlist files, seed, walk, then weigh the evidence."""

import heapq
import math
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence

from bot.retrieval import seeds
from bot.retrieval.clues import Clues
from bot.retrieval.edges import Edges
from bot.retrieval.index import Index, Node
from bot.retrieval.likeness import Likeness
from bot.retrieval.roles import Role
from bot.retrieval.seeds import Link
from bot.retrieval.walk import SIMILAR, Lead, Walk

WEIGHTS = {
    # Fitted on issues by benchmarks/locate.py. Each signal runs from 0 to 1.
    "text": 1.6,
    "title": 1.1,
    "path": 0.9,
    "symbol": 2.1,
    "mentioned": 0.7,
    "tested": 0.8,
    "walk": 1.5,
    "callee": 1.1,
    # Set by judgement: those issues have no diagnostics and no history to fit these on.
    "diagnosed": 12.0,
    "changed": 3.0,
    "changed together": 1.0,
}
_SHORTLIST = 25


class Inquiry:
    def __init__(
        self,
        index: Index,
        edges: Edges,
        clues: Clues,
        changed: Sequence[str],
        budget: int,
        width: int,
    ) -> None:
        self._index, self._edges, self._clues, self._width = index, edges, clues, width
        self._sources = index.layout.sources
        self.signals: dict[str, dict[str, float]] = {}
        """What each kind of evidence says of each file."""
        rarity = self._match_files()
        self._pointed = seeds.failing_tests(clues) + list(seeds.traced(index, edges, clues))
        named = list(seeds.named(index, edges, clues))
        links = self._link_files([path for path in changed if path in index.blobs])
        shortlist = self._shortlist(named)
        self._nodes = [node for path in shortlist for node in index.nodes(path)]
        self.likeness = Likeness(clues.terms, rarity, self._nodes)
        starts = [*self._pointed, *named, *self._similar(), *self._enter(links, shortlist)]
        self._walk = Walk(edges, self.likeness, starts)
        self._walk.widen(budget, width)
        self._weigh_symbols(seeds.failing_tests(clues) + named)

    def scores(self) -> dict[str, float]:
        """Of files. Tests and documents rise only on direct evidence."""
        scores: defaultdict[str, float] = defaultdict(float)
        for name, values in self.signals.items():
            for path, value in values.items():
                scores[path] += WEIGHTS[name] * value
        return scores

    def suspects(self) -> list[Lead]:
        """Symbols in the order that they deserve room in a prompt.

        Failing tests and the nearest frames come first. The rest go by nearness in the graph,
        likeness to the failure and their file's score, with a mild preference for short ones.
        """
        files = self.scores()
        best = max(files.values(), default=0)
        reach = 0.5 / (1 + self._width / 2)  # After a failed attempt, distance counts for less.

        def worth(lead: Lead) -> float:
            path, symbol = lead.node
            likeness = min(self.likeness(lead.node), 1) + 0.05
            prior = math.exp(0.1 * (files.get(path, 0) - best))
            cost = (len(symbol.terms) + 200) ** 0.3
            if symbol.kind == "text":  # Licences, imports and prose: many words, and few bugs.
                cost *= 2
            return float((lead.strength + 0.03) ** reach * likeness * prior / cost)

        leads = {node: Lead(node, 0, SIMILAR) for node in self._nodes if self.likeness(node)}
        leads |= self._walk.leads
        tests = self._clues.tests
        certain = [lead for lead in self._pointed if lead.node in tests][:2]
        certain += [lead for lead in self._pointed if lead.node not in tests][:2]
        ranked: dict[Node, Lead] = {}
        for lead in certain + sorted(leads.values(), key=worth, reverse=True):
            ranked.setdefault(lead.node, lead)
        return list(ranked.values())

    def _match_files(self) -> dict[str, float]:
        """Adds the lexical signals, and returns how rare each term is among the sources."""
        lexicon, layout, clues = self._index.lexicon, self._index.layout, self._clues
        text = lexicon.match(clues.terms, self._sources)
        others = _shares(lexicon.match(clues.terms, layout.having[Role.OTHER]).files)
        self.signals["text"] = {path: s / 2 for path, s in others.items()} | _shares(text.files)
        title = lexicon.match(dict.fromkeys(clues.title_terms, 1), self._sources)
        self.signals["title"] = _shares(title.files)
        self.signals["path"] = _shares(layout.match(clues.terms))
        return text.rarity

    def _link_files(self, changed: Sequence[str]) -> list[Link]:
        """Adds the signals that tie whole files to the failure, and returns those ties."""
        index, edges, clues = self._index, self._edges, self._clues
        tests = [] if clues.tests else index.layout.having[Role.TEST]
        matching = _shares(index.lexicon.match(clues.terms, tests).files)
        similar = dict(Counter(matching).most_common(8))
        links = {
            "tested": list(seeds.tested(edges, clues, similar)),
            "mentioned": seeds.mentioned(clues),
            "diagnosed": seeds.diagnosed(clues),
            "changed": seeds.recently_changed(changed, self.scores()),
            "changed together": list(seeds.changed_together(edges, self._pointed[:5])),
        }
        for name, found in links.items():
            self.signals[name] = _strongest((link.path, link.strength) for link in found)
        traced = {lead.node.path for lead in self._pointed}  # These have a better way in.
        links["mentioned"] = [link for link in links["mentioned"] if link.path not in traced]
        return [link for found in links.values() for link in found]

    def _shortlist(self, named: Sequence[Lead]) -> list[str]:
        """The files worth parsing before the walk starts."""
        scores = self.scores()
        for path, strength in _strongest((n.node.path, n.strength) for n in named).items():
            scores[path] += strength
        size = _SHORTLIST * (2 + self._width) // 2
        paths = heapq.nlargest(size, self._sources, key=scores.__getitem__)
        return list(dict.fromkeys([*paths, *self.signals["changed"]]))

    def _similar(self) -> Iterator[Lead]:
        for node in heapq.nlargest(10, self._nodes, key=self.likeness):
            yield Lead(node, 0.5 * self.likeness(node) ** 2, SIMILAR)

    def _enter(self, links: Iterable[Link], shortlist: Sequence[str]) -> Iterator[Lead]:
        """A suspect file is entered at the symbols that read most like the failure."""
        for path, strength, trail in heapq.nlargest(20, links, key=lambda link: link.strength):
            if path in shortlist or (strength == 1 and self._index.role(path) is Role.OTHER):
                nodes = heapq.nlargest(3, self._index.nodes(path), key=self.likeness)
                for node in nodes:
                    likeness = min(self.likeness(node), 1)
                    yield Lead(node, strength * 0.4 * (0.3 + 0.7 * likeness), trail)

    def _weigh_symbols(self, origins: Sequence[Lead]) -> None:
        """A file is as suspect as its best symbol, and as the calls into it from what is named."""
        like, sources = self.likeness, set(self._sources)
        # What likeness alone led to is left out, or likeness would count twice.
        reached = [
            lead
            for node, lead in self._walk.leads.items()
            if node.path in sources and lead.trail[:1] != SIMILAR
        ]
        called: defaultdict[str, float] = defaultdict(float)
        for node, strength, _ in heapq.nlargest(15, origins, key=lambda lead: lead.strength):
            for target, _, share in self._edges.leaving(node):
                if target.path != node.path and target.path in sources:
                    called[target.path] += strength * share * (like(target) + 0.01)
        self.signals["callee"] = _shares(called)
        self.signals["symbol"] = _shares(_strongest((n.path, like(n)) for n in self._nodes))
        self.signals["walk"] = _shares(
            _strongest((node.path, strength**0.5 * like(node)) for node, strength, _ in reached)
        )


def _shares(scores: Mapping[str, float]) -> dict[str, float]:
    best = max(scores.values(), default=0)
    return {path: score / best for path, score in scores.items() if score}


def _strongest(scores: Iterable[tuple[str, float]]) -> dict[str, float]:
    return dict(sorted(scores, key=lambda pair: pair[1]))
