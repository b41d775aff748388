"""Every file of a commit as a bag of terms, and as an outline once something asks for it."""

import math
import re
from array import array
from bisect import bisect_left
from collections import Counter
from collections.abc import Collection, Iterator, Mapping
from functools import cached_property
from itertools import chain, pairwise
from pathlib import Path
from typing import NamedTuple

import orjson

from bot.retrieval.cache import Cache
from bot.retrieval.languages import language_of
from bot.retrieval.outline import Outline, Symbol, outline
from bot.retrieval.roles import Role, roles
from bot.retrieval.terms import Hashes, hash_of
from sandbox.repository import Repository

LARGEST_FILE = 2 << 20
_K1, _B = 2.0, 0.75
_BATCH = 1000
_NOT_WORTH_INDEXING = re.compile(
    r"\.(?:po|mo|png|jpe?g|gif|ico|svg|pdf|[ot]tf|woff2?|gz|zip|jar|map|min\.js|min\.css)$"
)
"""Translations, media and build output. `search` still reads those that are text."""
_HISTORY, _SWEEPING = 150, 12


class Node(NamedTuple):
    """A symbol in its file: a node of the graph."""

    path: str
    symbol: Symbol


class _Vector(NamedTuple):
    """Terms are CRC-32 hashes in flat arrays, so a large repository takes a few megabytes."""

    length: int
    terms: memoryview
    counts: memoryview
    declared: memoryview


class Matches(NamedTuple):
    files: dict[str, float]
    rarity: dict[str, float]
    """Inverse document frequency of the query's terms."""


class Index:
    def __init__(self, repo: Repository, sha: str, cache: Path, folder: str = "") -> None:
        self._repo = repo
        self._cache = Cache(cache)
        self._sha = sha
        self._prefix = prefix = f"{folder}/" if folder else ""
        files = repo.files(sha).items()
        self.blobs = {path[len(prefix) :]: blob for path, blob in files if path.startswith(prefix)}
        self._outlines: dict[str, Outline] = {}
        self._roles = roles(self.blobs)

    def role(self, path: str) -> Role:
        return self._roles[path]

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
                symbols, modules, imported = orjson.loads(stored[key])
                found = Outline(list(map(Symbol._make, symbols)), modules, imported)
            else:
                found = outline(self.text(path), language_of(path))
                self._cache.put({key: orjson.dumps(found, default=list)})
            self._outlines[path] = found
        return self._outlines[path]

    def nodes(self, path: str) -> list[Node]:
        return [Node(path, symbol) for symbol in self.outline(path).symbols]

    def at(self, path: str, line: int) -> Node | None:
        """The innermost symbol around a line."""
        around = [symbol for symbol in self.outline(path).symbols if symbol.start <= line]
        return next((Node(path, s) for s in reversed(around) if line <= s.end), None)

    def declaring(self, name: str) -> list[str]:
        """The files that seem to define a name."""
        return self._declarations.get(hash_of(name), [])

    def containing(self, terms: Collection[str]) -> list[str]:
        """The files that have all these terms."""
        paths = list(self._vectors)
        for term in map(hash_of, terms):
            paths = [path for path in paths if _has(self._vectors[path], term)]
        return paths

    def match(self, query: Mapping[str, float], paths: Collection[str]) -> Matches:
        """BM25 among these files."""
        paths = [path for path in paths if path in self._vectors]
        terms = {hash_of(term): term for term in query}
        wanted = set(terms)
        hits = {path: _shared(self._vectors[path], wanted) for path in paths}
        frequency = Counter(chain.from_iterable(hits.values()))
        rarity = {term: rarity_of(frequency[key], len(paths)) for key, term in terms.items()}
        weights = {key: query[term] * rarity[term] for key, term in terms.items()}
        average = sum(self._vectors[path].length for path in paths) / max(len(paths), 1) or 1
        files = {}
        for path, found in hits.items():
            length, keys, counts, _ = self._vectors[path]
            damping = _K1 * (1 - _B + _B * length / average)
            score = 0.0
            for term in found:
                count = counts[bisect_left(keys, term)]
                score += weights[term] * count / (count + damping)
            files[path] = score
        return Matches(files, rarity)

    def having(self, role: Role) -> list[str]:
        return [path for path, found in self._roles.items() if found is role]

    @cached_property
    def recent_commits(self) -> list[list[str]]:
        """The paths that each recent commit changed. Sweeping commits are left out."""
        commits = self._repo.history(self._sha, _HISTORY + 1)
        keys = [f"changes {commit.sha}" for commit in commits[:-1]]
        stored, fresh = self._cache.get(keys), {}
        for key, (commit, parent) in zip(keys, pairwise(commits), strict=True):
            if key not in stored:
                paths = self._repo.changed_paths(parent.sha, commit.sha)
                stored[key] = fresh[key] = orjson.dumps(paths if len(paths) <= _SWEEPING else [])
        self._cache.put(fresh)
        return [
            [path.removeprefix(self._prefix) for path in paths if path.startswith(self._prefix)]
            for paths in map(orjson.loads, stored.values())
        ]

    @cached_property
    def _declarations(self) -> dict[int, list[str]]:
        files: dict[int, list[str]] = {}
        for path, vector in self._vectors.items():
            for name in vector.declared:
                files.setdefault(name, []).append(path)
        return files

    @cached_property
    def _vectors(self) -> dict[str, _Vector]:
        paths = [path for path in self.blobs if not _NOT_WORTH_INDEXING.search(path)]
        hashes = Hashes()
        batches = (paths[start : start + _BATCH] for start in range(0, len(paths), _BATCH))
        return {path: vector for batch in batches for path, vector in self._load(batch, hashes)}

    def _load(self, paths: list[str], hashes: Hashes) -> Iterator[tuple[str, _Vector]]:
        keys = [self._key("terms", path) for path in paths]
        stored, fresh = self._cache.get(keys), {}
        for path, key in zip(paths, keys, strict=True):
            if key not in stored:
                stored[key] = fresh[key] = self._encode(path, hashes)
            numbers = memoryview(stored[key]).cast("I")
            middle, end = 2 + numbers[1], 2 + 2 * numbers[1]
            yield path, _Vector(numbers[0], numbers[2:middle], numbers[middle:end], numbers[end:])
        self._cache.put(fresh)

    def _encode(self, path: str, hashes: Hashes) -> bytes:
        text, language = self.text(path), language_of(path)
        counts = hashes.count(text.encode())
        terms = sorted(counts)
        matches = re.finditer(language.declares, "\n" + text) if language else ()
        declared = {hash_of(match[match.lastindex or 0]) for match in matches}
        header = [sum(counts.values()), len(terms)]
        return array("I", [*header, *terms, *map(counts.__getitem__, terms), *declared]).tobytes()

    def _key(self, what: str, path: str) -> str:
        language = language_of(path)
        return f"{what} {self.blobs[path]} {language.grammar if language else ''}"


def rarity_of(count: int, total: int) -> float:
    return math.log(1 + (total - count + 0.5) / (count + 0.5))


def _has(vector: _Vector, term: int) -> bool:
    position = bisect_left(vector.terms, term)
    return position < len(vector.terms) and vector.terms[position] == term


def _shared(vector: _Vector, wanted: set[int]) -> list[int]:
    if len(wanted) * 12 < len(vector.terms):
        return [term for term in wanted if _has(vector, term)]
    return list(wanted.intersection(vector.terms))
