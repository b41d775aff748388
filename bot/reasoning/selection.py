"""Chooses which of the ranked code is worth its tokens. The model can read the rest."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import groupby

from bot.domain.context import Context, Piece
from bot.domain.failure import Failure, Frame
from bot.domain.paths import is_test
from bot.reasoning.workspace import Workspace

WHOLE_FILE = "the whole file"
_FEW_FILES = 12
_LINES_BEFORE, _LINES_AFTER = 24, 4
# The rest are in characters.
_ANY_FILE, _LIKELIEST_FILES = 8000, 14_000
_WITHOUT_A_LEAD = 20_000
_TESTS, _TRACE = 8000, 10_000
_LONG_FUNCTION = 2500
_SMALL_FILE = 4000
_SMALL_PROJECT = 3000


def select(workspace: Workspace, context: Context, failure: Failure | None) -> list[Piece]:
    """The failing tests and the code in the trace, then the rest, most suspect first."""
    ranked = _ranked(workspace, context, failure)
    if failure:
        tests = workspace.graph.failing_tests(failure.failing_tests, failure.frames)
        needed = [*_within(tests, _TESTS), *_within(workspace.graph.trace(failure.frames), _TRACE)]
        ranked = _needed_first(needed, ranked)
    return ranked + _rest_of_small_project(workspace, ranked)


def _within(pieces: Sequence[Piece], room: int) -> list[Piece]:
    kept: list[Piece] = []
    for piece in dict.fromkeys(pieces):
        kept += [piece] if _size([*kept, piece]) <= room else []
    return kept


def _needed_first(needed: Sequence[Piece], ranked: Sequence[Piece]) -> list[Piece]:
    """No line comes twice. A ranked piece that holds a needed one takes its place."""
    leading = [next((r for r in ranked if r.holds(piece)), piece) for piece in needed]
    pieces: list[Piece] = []
    for piece in (*leading, *ranked):
        pieces += _unshown_parts(piece, pieces)
    return pieces


def _unshown_parts(piece: Piece, shown: Sequence[Piece]) -> list[Piece]:
    taken = {n for p in shown if p.path == piece.path for n in range(p.start, p.end + 1)}
    parts = []
    numbered = enumerate(piece.text.split("\n"), piece.start)
    for is_taken, run in groupby(numbered, key=lambda pair: pair[0] in taken):
        numbers, lines = zip(*run, strict=True)
        if not is_taken and "".join(lines).strip():
            parts.append(replace(piece, start=numbers[0], end=numbers[-1], text="\n".join(lines)))
    return parts


def _ranked(workspace: Workspace, context: Context, failure: Failure | None) -> list[Piece]:
    """A failing test or a trace ranks code well, and prose does not, so prose gets more room."""
    frames = failure.frames if failure else ()
    has_lead = bool(failure and (frames or failure.failing_tests))
    wide, deep = (_ANY_FILE, _LIKELIEST_FILES) if has_lead else (_WITHOUT_A_LEAD,) * 2
    likeliest = [path for path in context.files if not is_test(path)][:2]
    chosen: list[Piece] = []
    for whole in _without_scraps(context.pieces):
        piece = _near_trace(whole, frames)
        if _size([*chosen, piece]) <= (deep if piece.path in likeliest else wide):
            chosen.append(piece)
    return _with_whole_files(workspace, chosen, wide - _size(chosen))


def _size(pieces: Sequence[Piece]) -> int:
    return sum(len(piece.text) for piece in pieces)


def _without_scraps(pieces: Sequence[Piece]) -> Iterator[Piece]:
    """A long class comes as all that lies between its methods. Its first two parts will do."""
    for number, piece in enumerate(pieces):
        earlier = [(other.path, other.symbol) for other in pieces[max(number - 2, 0) : number]]
        if earlier != [(piece.path, piece.symbol)] * 2 or not piece.symbol:
            yield piece


def _near_trace(piece: Piece, frames: Sequence[Frame]) -> Piece:
    """Of a long function that the trace only passes through, the lines that lead to the call."""
    inside = [f for f in frames if f.path == piece.path and piece.start <= f.line <= piece.end]
    if len(piece.text) <= _LONG_FUNCTION or not inside or frames[0] in inside:
        return piece
    start = max(min(frame.line for frame in inside) - _LINES_BEFORE, piece.start)
    end = min(max(frame.line for frame in inside) + _LINES_AFTER, piece.end)
    lines = piece.text.split("\n")[start - piece.start : end - piece.start + 1]
    return replace(piece, start=start, end=end, text="\n".join(lines))


def _with_whole_files(workspace: Workspace, pieces: Sequence[Piece], room: int) -> list[Piece]:
    """A model that is shown scraps of a small file spends a whole call on reading the rest."""
    code = list(pieces)
    for path in dict.fromkeys(piece.path for piece in pieces):
        first, *rest = (piece for piece in pieces if piece.path == path)
        whole = _whole(workspace, path)
        extra = len(whole.text) - _size([first, *rest])
        if 0 < len(whole.text) <= _SMALL_FILE and extra <= room:
            room -= extra
            code[code.index(first)] = whole
            code = [piece for piece in code if piece not in rest]
    return code


def _rest_of_small_project(workspace: Workspace, shown: Sequence[Piece]) -> list[Piece]:
    """Every other file, if together they cost less than one call to read any of them."""
    known = {piece.path for piece in shown}
    paths = [p for p in workspace.graph.paths if p not in known and "/." not in f"/{p}"]
    rest = [_whole(workspace, path) for path in paths] if len(paths) <= _FEW_FILES else []
    return [piece for piece in rest if piece.text] if _size(rest) <= _SMALL_PROJECT else []


def _whole(workspace: Workspace, path: str) -> Piece:
    text = (workspace.text(path) or "").rstrip("\n")
    return Piece(path, 1, text.count("\n") + 1, WHOLE_FILE, text, ())
