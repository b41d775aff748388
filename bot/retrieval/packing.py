"""Ranked symbols -> the pieces that fit a budget."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from functools import cache

from bot.domain.context import Piece
from bot.domain.failure import Frame
from bot.retrieval.index import Index, Node
from bot.retrieval.roles import Role
from bot.retrieval.terms import count_terms
from bot.retrieval.walk import Lead

_HEADING = 25
"""What a prompt spends on a piece beyond its text, path and last two hops, in characters."""
_SMALLEST_WINDOW = 500
_SHORT_CLASS = 14
_MOST_LEADS = 400


def whole(index: Index, node: Node, trail: tuple[str, ...], most: int) -> Piece:
    """A symbol's text, cut short after `most` characters."""
    return around(index, node, (), trail, most)


def around(
    index: Index, node: Node, marked: Sequence[int], trail: tuple[str, ...], most: int
) -> Piece:
    """A symbol's text. Of one longer than `most` characters, the part nearest the marked lines."""
    lines = index.text(node.path).split("\n")
    start, end = node.symbol.start, node.symbol.end
    worth = _worth(lines, range(start, end + 1), {}, marked) if marked else {}
    start, end = _window(lines, start, end, worth, most)
    text = "\n".join(lines[start - 1 : end])[:most]
    return Piece(node.path, start, end, node.symbol.title, text, trail)


def pack(
    index: Index,
    leads: Sequence[Lead],
    weights: Mapping[str, float],
    frames: Sequence[Frame],
    budget: int,
) -> list[Piece]:
    """Best first, within `budget` characters. A long symbol gives its most telling lines."""
    lines_of = cache(lambda path: index.text(path).split("\n"))
    pieces: list[Piece] = []
    left = budget
    for node, _, trail in leads[:_MOST_LEADS]:
        lines = lines_of(node.path)
        marked = [frame.line for frame in frames if frame.path == node.path]
        most = max(budget // (8 if index.role(node.path) is Role.TEST else 4), _SMALLEST_WINDOW)
        shown = [(p.start, p.end) for p in pieces if p.path == node.path]
        for span in _spans(index, node, marked, shown):
            start, end = _trim(lines, *span)
            if start > end:
                continue
            piece = Piece(node.path, start, end, node.symbol.title, "", trail)
            room = min(left - _cost(piece), most)
            if sum(len(line) + 1 for line in lines[start - 1 : end]) > room:
                if room < _SMALLEST_WINDOW:
                    break
                worth = _worth(lines, range(start, end + 1), weights, marked)
                start, end = _window(lines, start, end, worth, room)
            text = "\n".join(lines[start - 1 : end])[:room]
            pieces.append(replace(piece, start=start, end=end, text=text))
            left -= _cost(pieces[-1])
        if left < 5 * _HEADING:
            break
    return pieces


def _trim(lines: Sequence[str], start: int, end: int) -> tuple[int, int]:
    while start <= end and not lines[start - 1].strip():
        start += 1
    while start <= end and not lines[end - 1].strip():
        end -= 1
    return start, end


def _cost(piece: Piece) -> int:
    return _HEADING + sum(map(len, (piece.text, piece.path, *piece.trail[-2:])))


def _spans(
    index: Index, node: Node, marked: Sequence[int], shown: Sequence[tuple[int, int]]
) -> Iterator[tuple[int, int]]:
    """A symbol's lines, less what is shown already, a long docstring and a long class's methods."""
    symbol = node.symbol
    gaps = [(start, end) for start, end in shown if start <= symbol.end and symbol.start <= end]
    if symbol.doc_start and not any(symbol.doc_start <= n <= symbol.doc_end for n in marked):
        gaps.append((symbol.doc_start + 1, symbol.doc_end))
    if symbol.kind == "class" and symbol.end - symbol.start > _SHORT_CLASS:
        inside = (s for s in index.outline(node.path).symbols if s != symbol)
        gaps += [(s.start, s.end) for s in inside if symbol.start <= s.start <= s.end <= symbol.end]
    start = symbol.start
    for gap_start, gap_end in [*sorted(gaps), (symbol.end + 1, 0)]:
        if start < gap_start:
            yield start, gap_start - 1
        start = max(start, gap_end + 1)


def _worth(
    lines: Sequence[str], numbers: range, weights: Mapping[str, float], marked: Sequence[int]
) -> dict[int, float]:
    """Lines count by the words that they share with the failure, and most if it names them."""
    worth = {
        number: sum(weights.get(term, 0.0) for term in count_terms(lines[number - 1].encode()))
        for number in numbers
    }
    ceiling = sum(worth.values()) + 1
    for order, line in enumerate(marked, start=1):
        for offset in range(-12, 7):
            if line + offset in worth:
                worth[line + offset] += ceiling / (1 + abs(offset)) / order
    return worth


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
