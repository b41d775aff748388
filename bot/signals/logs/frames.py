"""The places that traces and diagnostics name, as the repository's own paths."""

import re
from collections.abc import Iterator, Sequence

from bot.domain.failure import Frame
from bot.signals.logs.paths import ROOT, Folders, Paths, is_foreign

_PYTHON = re.compile(r'File "(?P<path>[^"]++)", line (?P<line>\d{1,9})(?:, in (?P<symbol>\S++))?')
_JVM = re.compile(
    r"\bat (?:[\w.@]*+/){0,2}(?P<symbol>[\w.$<>]++) ?\((?P<path>\w++\.\w++):(?P<line>\d{1,9})\)"
)
_PERMALINK = re.compile(r"/blob/[^/\s]++/(?P<path>[^\s#?)]++)(?:\?plain=1)?#L(?P<line>\d{1,9})")
_PLACE = re.compile(
    r"(?<![\w.@~+/\\-])(?P<path>(?:[A-Za-z]:(?=[/\\]))?"
    r"(?:[\w.@~+/\\-]++|(?<=/)\[[\w.\[-]++\]++|(?<=/)\([\w.-]++\)(?=/))++)"
    r"(?::\[?|\((?=\d++(?:,\d++)?\) ?:)|:? line )(?P<line>\d{1,9})(?:[:,]\d++)?[\])]?"
    r"(?::? ?in [`']?(?P<symbol>[\w.<>#]++)|(?::| -)? (?P<message>.++))?"
)
_SOURCE_NAME = re.compile(r"\.[A-Za-z][\w+]{0,9}$|(?:Make|Docker|Gem|Rake)file$")
_HOST = re.compile(r"^//|\.(?:com|org|net|io)$")
_CALLER = re.compile(r"\s*+(?:at|\u276f) (?:async |new )?([\w.$]++) ")
_STYLISH = re.compile(r"\s++(\d{1,9}):\d++ ++error ++(.*)")
_WHOLE_FILE = re.compile(r"(?i:would reformat):? (\S++)$|\[warn\] (\S++)$|ERROR: (\S++) Imports ")
_NOT_AN_ERROR = re.compile(r"(?i)(?:warning|note)\b|\w+Warning:")


def find_frames(lines: Sequence[str], paths: Paths, folders: Sequence[Folders] = ()) -> list[Frame]:
    """Nearest to the cause first: Python prints its traces the other way round.

    `folders` says where each line was printed.
    """
    frames: list[Frame] = []
    trace_start = 0
    for at, frame, outermost_first in _printed_frames(lines):
        path = paths.resolve(frame.path, folders[at] if folders else ROOT)
        if path is None:
            continue
        found = Frame(path, frame.line, frame.symbol, frame.message)
        if outermost_first:
            frames.insert(trace_start, found)
        else:
            frames.append(found)
            trace_start = len(frames)
    return frames


def _printed_frames(lines: Sequence[str]) -> Iterator[tuple[int, Frame, bool]]:
    title = ""
    in_pytest = bool(lines) and lines[0].startswith("_")
    for at, whole in enumerate(lines):
        line = whole[:500]
        if match := _PYTHON.search(line):
            yield at, Frame(match["path"], int(match["line"]), match["symbol"] or ""), True
        elif match := _JVM.search(line):
            names = match["symbol"].split(".")
            if not is_foreign(line):
                path = "/".join([*names[:-2], match["path"]])
                yield at, Frame(path, int(match["line"]), names[-1]), False
        elif match := _STYLISH.match(line):
            yield at, Frame(title, int(match[1]), message=" ".join(match[2].split())), False
        elif match := _WHOLE_FILE.match(line):
            yield at, Frame(match[1] or match[2] or match[3]), False
        else:
            title = title if line[:1].isspace() else line.strip()
            yield from ((at, frame, in_pytest) for frame in _places(line))


def _places(line: str) -> Iterator[Frame]:
    for link in _PERMALINK.finditer(line):
        yield Frame(link["path"], int(link["line"]))
    caller = _CALLER.match(line)
    for match in _PLACE.finditer(line.replace("file://", "")):
        path, message = match["path"], match["message"] or ""
        if (
            _SOURCE_NAME.search(path)
            and not _HOST.search(path)
            and not _NOT_AN_ERROR.match(message)
        ):
            symbol = match["symbol"] or (caller[1] if caller else "")
            yield Frame(path, int(match["line"]), symbol, message.strip())
