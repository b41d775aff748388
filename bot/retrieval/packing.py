"""Ranked symbols -> the pieces that fit a budget."""

from collections.abc import Iterable, Mapping, Sequence
from functools import cache

from bot.domain.context import Piece
from bot.domain.failure import Frame
from bot.retrieval.index import Index, Node
from bot.retrieval.terms import count_terms
from bot.retrieval.walk import Lead

_HEADING = 40
"""What a prompt spends on a piece beyond its text, path, symbol and trail, in characters."""
_SMALLEST_WINDOW = 400


def whole(index: Index, node: Node, trail: tuple[str, ...], most: int = 12_000) -> Piece:
    """A symbol's text, cut short after `most` characters."""
    lines = index.text(node.path).split("\n")
    start, end = _window(lines, node.symbol.start, node.symbol.end, {node.symbol.start: 1}, most)
    text = "\n".join(lines[start - 1 : end])[:most]
    return Piece(node.path, start, end, node.symbol.title, text, trail)


def pack(
    index: Index,
    leads: Iterable[Lead],
    weights: Mapping[str, float],
    frames: Sequence[Frame],
    budget: int,
) -> dict[Node, Piece]:
    """Best first, within `budget` characters. A long symbol gives its most telling lines."""
    lines_of = cache(lambda path: index.text(path).split("\n"))
    pieces: dict[Node, Piece] = {}
    left = budget
    for node, _, trail in leads:
        overhead = _HEADING + len(node.path) + len(node.symbol.title) + len(" > ".join(trail))
        room = min(left - overhead, max(budget // 4, _SMALLEST_WINDOW))
        if left < _HEADING * 4:
            break
        lines = lines_of(node.path)
        start, end = node.symbol.start, own_end(index, node)
        if sum(len(line) + 1 for line in lines[start - 1 : end]) > room:
            if room < _SMALLEST_WINDOW:
                continue
            worth = {
                number: sum(
                    weights.get(term, 0) for term in count_terms(lines[number - 1].encode())
                )
                for number in range(start, end + 1)
            }
            ceiling = sum(worth.values()) + 1
            for frame in frames:
                if frame.path == node.path:
                    worth |= {frame.line + n: ceiling / (1 + abs(n)) for n in range(-8, 9)}
            start, end = _window(lines, start, end, worth, room)
        text = "\n".join(lines[start - 1 : end])[:room]
        if not any(
            p.path == node.path and p.start <= start and end <= p.end for p in pieces.values()
        ):
            pieces[node] = Piece(node.path, start, end, node.symbol.title, text, trail)
            left -= len(text) + overhead
    return pieces


def own_end(index: Index, node: Node) -> int:
    """A class is shown as far as its first method, since methods are ranked by themselves."""
    symbol = node.symbol
    if symbol.kind != "class":
        return symbol.end
    starts = (inner.start for inner in index.outline(node.path).symbols)
    return next((start - 1 for start in starts if symbol.start < start <= symbol.end), symbol.end)


def _window(
    lines: Sequence[str], start: int, end: int, worth: Mapping[int, float], room: int
) -> tuple[int, int]:
    """The run of lines of greatest worth that fits."""
    best, span = -1.0, (start, start)
    first, size, total = start, 0, 0.0
    for last in range(start, end + 1):
        size += len(lines[last - 1]) + 1
        total += worth.get(last, 0)
        while size > room and first < last:
            size -= len(lines[first - 1]) + 1
            total -= worth.get(first, 0)
            first += 1
        if total > best or first == span[0]:
            best, span = total, (first, last)
    return span
