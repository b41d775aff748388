"""A failing test's own code and data, which are shown however the rest is ranked."""

import re
from collections.abc import Iterator, Sequence
from pathlib import PurePosixPath

from bot.domain.context import Piece
from bot.domain.failure import Frame
from bot.domain.paths import is_test
from bot.retrieval.clues import read_clues
from bot.retrieval.index import Index, Node
from bot.retrieval.packing import around, whole

_MOST_TESTS = 3
_MOST_NAMESAKES = 2
# In characters.
_LONGEST_TEST = 5000
_LONGEST_DATA = 3000
_SET_UP = {"setUp", "setUpClass", "setup_method", "setup"}
_QUOTED = re.compile(r"""["'`]([\w./-]{6,200})["'`]""")
"""A string that may name a file. A shorter one, such as "test", matches by chance."""


def code_of_tests(index: Index, tests: Sequence[str], frames: Sequence[Frame]) -> list[Piece]:
    """The first failing tests, each followed by the data files and definitions that it names."""
    pieces: list[Piece] = []
    for test in read_clues(index, "", frames, tests).tests[:_MOST_TESTS]:
        lines = [frame.line for frame in frames if frame.path == test.path]
        body = around(index, test, lines, (f"failing test {test.symbol.name}",), _LONGEST_TEST)
        trail = (f"used by {test.symbol.name}",)
        cases = [case for name in tests if test.symbol.name in name for case in _case_of(name)]
        pieces.append(body)
        for path in _data_files(index, test.path, [*cases[:6], *_QUOTED.findall(body.text)]):
            text = index.text(path)
            text = text[:_LONGEST_DATA].rpartition("\n")[0] if len(text) > _LONGEST_DATA else text
            if text := text.rstrip("\n"):
                pieces.append(Piece(path, 1, text.count("\n") + 1, "", text, trail))
        pieces += [whole(index, used, trail, _LONGEST_DATA) for used in _used(index, test, body)]
    return pieces


def _case_of(name: str) -> list[str]:
    """The parameters in a name such as `test_format[comments-88]` or `TestFormat/comments`."""
    found = re.search(r"\[(.+)\]$|^Test\w+/(.+)", name)
    case = found[1] or found[2] if found else ""
    return list(dict.fromkeys(filter(None, [case, *case.split("-")])))


def _data_files(index: Index, test_path: str, names: Sequence[str]) -> Iterator[str]:
    """Files among the tests that a case or a string names, with or without their suffix."""
    found: dict[str, list[str]] = {name.lstrip("./"): [] for name in names}
    last_parts = {name.rpartition("/")[2] for name in found}
    for path in index.blobs:
        file = path.rpartition("/")[2]
        stem = file.rpartition(".")[0]
        if (file in last_parts or stem in last_parts) and path != test_path and is_test(path):
            forms = (f"/{path}", f"/{path}".rpartition(".")[0])
            for name, paths in found.items():
                paths += [path] if any(form.endswith(f"/{name}") for form in forms) else []
    for paths in found.values():
        yield from paths if len(paths) <= _MOST_NAMESAKES else ()


def _used(index: Index, test: Node, body: Piece) -> Iterator[Node]:
    """Values, fixtures and functions that it names, in its own file or in a conftest.py above."""
    words = {*re.findall(r"\w+", body.text), *_SET_UP} - {test.symbol.name, "_"}
    shared = (str(folder / "conftest.py") for folder in PurePosixPath(test.path).parents)
    for path in [test.path, *filter(index.blobs.__contains__, shared)]:
        for node in index.nodes(path) if is_test(path) else ():
            symbol = node.symbol
            is_in_reach = symbol.owner in ("", test.symbol.owner)
            if symbol.name in words and symbol.kind in ("value", "function") and is_in_reach:
                yield node
