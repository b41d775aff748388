"""The way in to retrieval."""

import heapq
from collections.abc import Collection, Sequence
from functools import lru_cache, partial
from pathlib import Path

from bot.domain.context import Context, Piece
from bot.domain.failure import Frame
from bot.retrieval.clues import read_clues
from bot.retrieval.edges import Edges
from bot.retrieval.failing_tests import code_of_tests
from bot.retrieval.index import LARGEST_FILE, Index, Node
from bot.retrieval.inquiry import Inquiry
from bot.retrieval.packing import around, pack, whole
from bot.retrieval.roles import Role
from bot.retrieval.seeds import traced
from bot.retrieval.walk import Lead
from sandbox.repository import Repository

_TOKENS = 5600
"""The code in a model's first request. A diagnosis takes the same, so one search serves both."""
_LONGEST_LINE = 300
_MOST_RELATED = 6
_MOST_FILES = 50
_WIDEST = 4
_INNERMOST_FUNCTION, _OUTER_FUNCTION = 5000, 1200
"""Characters of each that a trace passes through."""


class CodeGraph:
    """The files and symbols of one commit. Calls block, so a worker makes them from a thread."""

    def __init__(self, repo: Repository, sha: str, cache: Path, folder: str = "") -> None:
        """With `folder`, the graph holds only that folder, and paths are relative to it."""
        self._index = Index(repo, sha, cache, folder)
        self._edges = Edges(self._index)
        # A cached bound method would make a cycle, and keep a dropped graph in memory.
        self._retrieve = lru_cache(maxsize=4)(partial(_retrieve, self._index, self._edges))

    @property
    def paths(self) -> Collection[str]:
        return self._index.blobs.keys()

    def retrieve(
        self,
        text: str,
        *,
        frames: Sequence[Frame] = (),
        tests: Sequence[str] = (),
        changed: Sequence[str] = (),
        tokens: int = _TOKENS,
        width: int = 0,
    ) -> Context:
        """The code most likely to be at fault, within `tokens` at 4 characters each.

        `text` is a log's excerpt or an issue, `changed` the paths changed since the last green
        commit, and `width` the number of failed attempts so far.
        """
        width = min(width, _WIDEST)
        return self._retrieve(text, tuple(frames), tuple(tests), tuple(changed), tokens * 4, width)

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
        pieces: dict[Node, Piece] = {}
        for label, nodes in groups.items():
            fresh = [node for node in dict.fromkeys(nodes) if node not in pieces]
            for node in fresh[:_MOST_RELATED]:
                pieces[node] = whole(index, node, (label,), most=LARGEST_FILE)
        return list(pieces.values())

    def failing_tests(self, tests: Sequence[str], frames: Sequence[Frame]) -> list[Piece]:
        """The first failing tests, with the values, fixtures and data files that they name."""
        return code_of_tests(self._index, tests, frames)

    def trace(self, frames: Sequence[Frame]) -> list[Piece]:
        """The code at each frame. The first frame in each file comes before any file's second."""
        index = self._index
        firsts: dict[str, Piece] = {}
        pieces: dict[Node, Piece] = {}
        for node, _, trail in traced(index, self._edges, read_clues(index, "", frames, ())):
            lines = [frame.line for frame in frames if frame.path == node.path]
            most = _OUTER_FUNCTION if pieces else _INNERMOST_FUNCTION
            if node not in pieces:
                pieces[node] = around(index, node, lines, trail, most)
                firsts.setdefault(node.path, pieces[node])
        return list(dict.fromkeys([*firsts.values(), *pieces.values()]))

    def enclosing(self, path: str, line: int) -> Piece | None:
        """The whole function, class or top-level value around a line."""
        node = self._index.at(path, line) if path in self._index.blobs else None
        if not node or node.symbol.kind == "text":
            return None
        return whole(self._index, node, (f"around line {line}",), most=LARGEST_FILE)


def _retrieve(
    index: Index,
    edges: Edges,
    text: str,
    frames: Sequence[Frame],
    tests: Sequence[str],
    changed: Sequence[str],
    budget: int,
    width: int,
) -> Context:
    clues = read_clues(index, text, frames, tests)
    inquiry = Inquiry(index, edges, clues, changed, budget, width)
    scores, suspects = inquiry.scores(), inquiry.suspects()
    files = heapq.nsmallest(
        _MOST_FILES,
        index.blobs,
        key=lambda path: (-scores.get(path, 0), index.role(path) is not Role.SOURCE),
    )
    return Context(
        files=tuple(files),
        pieces=tuple(pack(index, suspects, inquiry.likeness.weights, clues.frames, budget)),
        evidence=tuple(place for path in files[:10] for place in _places(path, suspects)),
    )


def _places(path: str, suspects: Sequence[Lead]) -> list[Piece]:
    leads = [lead for lead in suspects if lead.node.path == path][:3]
    return [Piece(path, s.start, s.end, s.title, "", trail) for (_, s), _, trail in leads]
