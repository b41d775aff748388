"""What is known of a commit's files: taken from the commit before, the cache, or the blobs."""

import re
from collections.abc import Iterator, Sequence
from functools import cached_property
from itertools import pairwise
from pathlib import Path
from typing import NamedTuple
from weakref import WeakValueDictionary

import msgspec

from bot.domain.languages import language_of
from bot.retrieval.cache import Cache
from bot.retrieval.layout import Layout
from bot.retrieval.lexicon import Bag, Lexicon, packed_bag
from bot.retrieval.outline import Outline, Symbol, outline
from bot.retrieval.roles import Role
from bot.retrieval.terms import Hashes
from sandbox.repository import Repository

LARGEST_FILE = 2 << 20
_BATCH = 1000
_MOST_INHERITED = 150
"""Outlines: about two searches' worth, so that they do not pile up over many commits."""
_NOT_WORTH_INDEXING = re.compile(
    r"\.(?:po|mo|png|jpe?g|gif|ico|svg|pdf|[ot]tf|woff2?|gz|zip|jar|map|min\.js|min\.css)$"
)
"""Translations, media and build output. `search` still reads those that are text."""
_HISTORY, _SWEEPING = 150, 12


class Node(NamedTuple):
    """A symbol in its file: a node of the graph."""

    path: str
    symbol: Symbol


_newest: WeakValueDictionary[tuple[Path, str], "Index"] = WeakValueDictionary()
"""By repository and folder. It keeps nothing alive: memory is bounded by who holds the graphs."""


class Index:
    """Threads may share one: what it remembers is stored whole, and is the same for all."""

    def __init__(self, repo: Repository, sha: str, cache: Path, folder: str = "") -> None:
        self._repo = repo
        self._cache = Cache(cache)
        self._sha = sha
        self._prefix = prefix = f"{folder}/" if folder else ""
        files = repo.files(sha).items()
        self.blobs = {path[len(prefix) :]: blob for path, blob in files if path.startswith(prefix)}
        earlier = _newest.get((repo.path, folder))
        self._outlines: dict[str, Outline] = self._inherit_outlines(earlier) if earlier else {}
        same_paths = earlier and earlier.blobs.keys() == self.blobs.keys()
        self.layout: Layout = earlier.layout if earlier and same_paths else Layout(self.blobs)
        self.lexicon: Lexicon = Lexicon(self._bags(earlier))
        _newest[repo.path, folder] = self

    def role(self, path: str) -> Role:
        return self.layout.roles[path]

    def text(self, path: str) -> str:
        """Empty for a binary or oversize file."""
        data = self._repo.blob(self.blobs[path])
        if len(data) > LARGEST_FILE or b"\0" in data[:8000]:
            return ""
        return data.decode("utf-8-sig", "replace").replace("\r\n", "\n")

    def outline(self, path: str) -> Outline:
        if path not in self._outlines:
            key = self._key("outline", path)
            if stored := self._cache.get([key]):
                symbols, modules, imported = msgspec.json.decode(stored[key])
                found = Outline(list(map(Symbol._make, symbols)), modules, imported)
            else:
                found = outline(self.text(path), language_of(path))
                self._cache.put({key: msgspec.json.encode(found)})
            self._outlines[path] = found
        return self._outlines[path]

    def nodes(self, path: str) -> list[Node]:
        return [Node(path, symbol) for symbol in self.outline(path).symbols]

    def at(self, path: str, line: int) -> Node | None:
        """The innermost symbol around a line."""
        around = [symbol for symbol in self.outline(path).symbols if symbol.start <= line]
        return next((Node(path, s) for s in reversed(around) if line <= s.end), None)

    @cached_property
    def recent_commits(self) -> list[list[str]]:
        """The paths that each recent commit changed. Sweeping commits are left out."""
        commits = self._repo.history(self._sha, _HISTORY + 1)
        keys = [f"changes {commit.sha}" for commit in commits[:-1]]
        stored, fresh = self._cache.get(keys), {}
        for key, (commit, parent) in zip(keys, pairwise(commits), strict=True):
            if key not in stored:
                paths = self._repo.changed_paths(parent.sha, commit.sha)
                kept = paths if len(paths) <= _SWEEPING else []
                stored[key] = fresh[key] = msgspec.json.encode(kept)
        self._cache.put(fresh)
        return [
            [path.removeprefix(self._prefix) for path in paths if path.startswith(self._prefix)]
            for paths in map(msgspec.json.decode, stored.values())
        ]

    def _inherit_outlines(self, earlier: "Index") -> dict[str, Outline]:
        latest = list(earlier._outlines.copy().items())[-_MOST_INHERITED:]
        return {path: kept for path, kept in latest if earlier.blobs[path] == self.blobs.get(path)}

    def _bags(self, earlier: "Index | None") -> dict[str, Bag]:
        blobs, bags = (earlier.blobs, dict(earlier.lexicon.bags)) if earlier else ({}, {})
        changed = [path for path, blob in self.blobs.items() if blobs.get(path) != blob]
        changed = [path for path in changed if not _NOT_WORTH_INDEXING.search(path)]
        hashes = Hashes()
        for start in range(0, len(changed), _BATCH):
            bags.update(self._load(changed[start : start + _BATCH], hashes))
        return {path: bags[path] for path in self.blobs if path in bags}

    def _load(self, paths: Sequence[str], hashes: Hashes) -> Iterator[tuple[str, Bag]]:
        keys = [self._key("terms", path) for path in paths]
        stored, fresh = self._cache.get(keys), {}
        for path, key in zip(paths, keys, strict=True):
            if key not in stored:
                stored[key] = fresh[key] = packed_bag(self.text(path), language_of(path), hashes)
            yield path, Bag.unpack(stored[key])
        self._cache.put(fresh)

    def _key(self, what: str, path: str) -> str:
        language = language_of(path)
        return f"{what} {self.blobs[path]} {language.grammar if language else ''}"
