"""The way in to retrieval."""

import heapq
from collections.abc import Sequence
from pathlib import Path

from bot.domain.context import Context, Piece
from bot.domain.failure import Frame
from bot.retrieval.clues import read_clues
from bot.retrieval.edges import Edges
from bot.retrieval.index import Index, Role
from bot.retrieval.packing import pack, whole
from bot.retrieval.walk import Lead, Likeness, Walk
from sandbox.repository import Repository

_LONGEST_LINE = 300
_MOST_RELATED = 6


class CodeGraph:
    """The files and symbols of one commit. Calls block, so a worker makes them from a thread."""

    def __init__(self, repo: Repository, sha: str, cache: Path, folder: str = "") -> None:
        """With `folder`, the graph holds only that folder, and paths are relative to it."""
        self._index = Index(repo, sha, cache, folder)
        self._edges = Edges(self._index)

    def retrieve(
        self,
        text: str,
        *,
        frames: Sequence[Frame] = (),
        tests: Sequence[str] = (),
        changed: Sequence[str] = (),
        tokens: int = 5000,
        width: int = 0,
    ) -> Context:
        index = self._index
        clues = read_clues(index, self._edges, text, frames, tests)
        matches = index.match(clues.terms)
        like = Likeness(clues, matches)
        files = sorted(
            index.blobs, key=lambda p: (index.role(p) is not Role.SOURCE, -matches.files.get(p, 0))
        )[:50]
        seeds = [Lead(n, 1, (f"failing test {n.symbol.name}",)) for n in clues.tests]
        seeds += [
            Lead(n, 1, ("in the trace",)) for f in clues.frames if (n := index.at(f.path, f.line))
        ]
        nodes = [n for p in files[:10] for n in index.nodes(p)]
        first = list(seeds)
        seeds += [
            Lead(n, 0.3, ("shares words with the failure",))
            for n in heapq.nlargest(20, nodes, key=like)
        ]
        walk = Walk(index, self._edges, seeds)
        score = lambda lead: lead.strength**0.5 * (like(lead.node) + 1)
        for _ in range(3 + width):
            walk.widen(heapq.nlargest(15, walk.frontier(), key=score))
        leads = first + sorted(walk.leads.values(), key=score, reverse=True)
        pieces = pack(index, leads, like.weights, clues.frames, tokens * 4)
        return Context(tuple(files), tuple(pieces.values()), 0.5)

    def search(self, query: str, limit: int = 20) -> list[Piece]:
        """The lines that hold this literal text: in source, then in tests, then elsewhere."""
        index, query = self._index, query.replace("\r\n", "\n").strip("\n")
        found: list[Piece] = []
        for path in sorted(index.blobs, key=lambda path: list(Role).index(index.role(path))):
            text = index.text(path) if query else ""
            position = text.find(query) if text else -1
            while position >= 0 and len(found) < limit:
                line = text.count("\n", 0, position) + 1
                start = max(text.rfind("\n", 0, position) + 1, position - _LONGEST_LINE)
                after = position + len(query)
                end = text.find("\n", after) % (len(text) + 1)
                node = index.at(path, line)
                shown = text[start : min(end, after + _LONGEST_LINE)]
                title = node.symbol.title if node else ""
                found.append(Piece(path, line, line + query.count("\n"), title, shown, ("search",)))
                position = text.find(query, end)
            if len(found) >= limit:
                break
        return found

    def related(self, symbol: str) -> list[Piece]:
        """A symbol's definitions, then its callers, its callees and its tests."""
        index, edges = self._index, self._edges
        definitions = edges.definitions(symbol.strip().removesuffix("()"))[:_MOST_RELATED]
        users = [user for node in definitions[:3] for user in edges.callers(node)]
        groups = {
            f"defines {symbol}": definitions,
            f"calls {symbol}": [user for user in users if index.role(user.path) is not Role.TEST],
            f"used by {symbol}": [e.target for node in definitions for e in edges.leaving(node)],
            f"tests {symbol}": [user for user in users if index.role(user.path) is Role.TEST],
        }
        pieces = {}
        for label, nodes in groups.items():
            for node in [node for node in dict.fromkeys(nodes) if node not in pieces][
                :_MOST_RELATED
            ]:
                pieces[node] = whole(index, node, (label,))
        return list(pieces.values())

    def enclosing(self, path: str, line: int) -> Piece | None:
        """The whole function, class or top-level value around a line."""
        node = self._index.at(path, line) if path in self._index.blobs else None
        if not node or node.symbol.kind == "text":
            return None
        return whole(self._index, node, (f"around line {line}",), most=1 << 22)
