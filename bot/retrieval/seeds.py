"""Where the walk starts: symbols that the failure points at, and files tied to those."""

import heapq
import re
from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

from bot.retrieval.clues import Clues
from bot.retrieval.edges import Edges
from bot.retrieval.index import Index
from bot.retrieval.roles import Role
from bot.retrieval.walk import Lead

_MOST_HOMES = 6
_MOST_CHANGED = 12


class Link(NamedTuple):
    """Why a whole file is suspect, and how strongly, from 0 to 1."""

    path: str
    strength: float
    trail: tuple[str, ...]


def failing_tests(clues: Clues) -> list[Lead]:
    return [Lead(node, 1, (f"failing test {node.symbol.name}",)) for node in clues.tests]


def traced(index: Index, edges: Edges, clues: Clues) -> Iterator[Lead]:
    for depth, frame in enumerate(clues.frames):
        node = index.at(frame.path, frame.line or 1)
        name = re.split(r"\.|::|#", frame.symbol)[-1]
        if name and not (node and node.symbol.name == name):
            # A reporter's release has other line numbers, but mostly the same names.
            namesakes = edges.named(frame.path, name)
            node = min(namesakes, key=lambda n: abs(n.symbol.start - frame.line), default=node)
        if node:
            place = f"{frame.path}:{frame.line}" if frame.line else frame.path
            yield Lead(node, max(0.8**depth, 0.3), (f"the failure names {place}",))


def named(index: Index, edges: Edges, clues: Clues) -> Iterator[Lead]:
    """The definitions of what the text calls by name. A name with many says little."""
    for name, stress in clues.names.items():
        parts = re.split(r"\.|::", name)
        for position, part in enumerate(parts):
            homes = [p for p in index.lexicon.declaring(part) if index.role(p) is Role.SOURCE]
            is_scoped = position and index.lexicon.declaring(parts[position - 1])
            if not homes or (len(homes) > _MOST_HOMES and not is_scoped):
                continue
            title = ".".join(parts[max(position - 1, 0) : position + 1])
            found = edges.definitions(title, _MOST_HOMES, roles={Role.SOURCE})
            for node in found:
                share = stress / len({node.path for node in found})
                yield Lead(node, share, (f"the text names {node.symbol.title}",))


def tested(edges: Edges, clues: Clues, matching: Mapping[str, float]) -> Iterator[Link]:
    """The files that failing tests, and tests that read like the failure, are about."""
    for path, score in matching.items():
        subjects = edges.tested_by(path)
        for subject in subjects:
            yield Link(
                subject, score**3 / len(subjects), (f"similar test {path}", f"tests {subject}")
            )
    for test, _, trail in failing_tests(clues):
        for verb, paths, strength in (
            ("tests", edges.tested_by(test.path), 1.0),
            ("imports", edges.imports(test.path), 0.5),
        ):
            for path in paths:
                yield Link(path, strength / len(paths) ** 0.5, (*trail, f"{verb} {path}"))


def mentioned(clues: Clues) -> list[Link]:
    return [Link(path, share, (f"the text names {path}",)) for path, share in clues.paths.items()]


def diagnosed(clues: Clues) -> list[Link]:
    """With no test failing, a compiler or a linter says outright which file is wrong."""
    paths = dict.fromkeys(f.path for f in clues.frames if f.message and not clues.tests)
    return [Link(path, 0.9**n, (f"a diagnostic in {path}",)) for n, path in enumerate(paths)]


def recently_changed(changed: Sequence[str], scores: Mapping[str, float]) -> list[Link]:
    """The more files changed, the less that says of each."""
    likeliest = heapq.nlargest(_MOST_CHANGED, changed, key=lambda path: scores.get(path, 0))
    trail = ("in a file changed since the last green commit",)
    return [Link(path, len(changed) ** -0.25, trail) for path in likeliest]


def changed_together(edges: Edges, leads: Sequence[Lead]) -> Iterator[Link]:
    for path, lead in {lead.node.path: lead for lead in reversed(leads)}.items():
        for other, share in edges.changed_with(path).items():
            yield Link(
                other, share * lead.strength, (*lead.trail, f"changed together with {other}")
            )
