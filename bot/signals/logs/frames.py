"""The places that traces and diagnostics name, as the repository's own paths."""

import re
from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from posixpath import basename, normpath

from bot.domain.failure import Frame

_FOREIGN = re.compile(
    r"(?:site|dist)-packages|node_modules|[/\\][Ll]ib[/\\](?:python|pypy|ruby)|hostedtoolcache"
    r"|/gems/|/rustc/|\.cargo[/\\]registry|/pkg/mod/|/go/src/(?:runtime|testing)"
    r"|/usr/(?:lib|include)"
    r"|<frozen |\bnode:|\(internal/|\(<anonymous>\)|: ++(?:core|std|__rustc|test)::"
    r"|\bat (?:[\w.@]*+/){0,2}(?:java|javax|jdk|sun|com\.sun|kotlin|scala|junit|worker"
    r"|org\.(?:junit|testng|gradle|assertj|mockito|hamcrest|opentest4j|codehaus|apache\.maven))\."
)
WORKSPACE = re.compile(
    r"(?<![\w/])(?:/home/runner/work|/Users/runner/work|/__w|[A-Z]:/a|/(?:home|Users)/travis/build)"
    r"/(?!_)[\w.-]++/[\w.-]++/(?=[\w.])|(?<![\w/])/github/workspace/(?=[\w.])"
)
_PYTHON = re.compile(r'File "(?P<path>[^"]++)", line (?P<line>\d{1,9})(?:, in (?P<symbol>\S++))?')
_JVM = re.compile(
    r"\bat (?:[\w.@]*+/){0,2}(?P<symbol>[\w.$<>]++) ?\((?P<path>\w++\.\w++):(?P<line>\d{1,9})\)"
)
_PERMALINK = re.compile(r"/blob/[^/\s]++/(?P<path>[^\s#?)]++)(?:\?plain=1)?#L(?P<line>\d{1,9})")
_PLACE = re.compile(
    r"(?<![\w.@~+/\\-])(?P<path>(?:[A-Za-z]:(?=[/\\]))?[\w.@~+/\\-]++)"
    r"(?::\[?|\((?=\d++(?:,\d++)?\) ?:)|:? line )(?P<line>\d{1,9})(?:[:,]\d++)?[\])]?"
    r"(?::? ?in [`']?(?P<symbol>[\w.<>#]++)|(?::| -)? (?P<message>.++))?"
)
_SOURCE_NAME = re.compile(r"\.[A-Za-z][\w+]{0,9}$|(?:Make|Docker|Gem|Rake)file$")
_HOST = re.compile(r"^//|\.(?:com|org|net|io)$")
_CALLER = re.compile(r"\s*+(?:at|\u276f) (?:async |new )?([\w.$]++) ")
_STYLISH = re.compile(r"\s++(\d{1,9}):\d++ ++error ++(.*)")
_WHOLE_FILE = re.compile(r"(?i:would reformat):? (\S++)$|\[warn\] (\S++)$|ERROR: (\S++) Imports ")
_NOT_AN_ERROR = re.compile(r"(?i)(?:warning|note)\b|\w+Warning:")


def is_foreign(line: str) -> bool:
    """Whether a frame lies in a library, a test framework or the language itself."""
    return bool(_FOREIGN.search(line[:400]))


class Paths:
    """Finds the repository's file for a path as some machine printed it."""

    def __init__(self, paths: Collection[str]) -> None:
        self._by_name: dict[str, list[str]] = defaultdict(list)
        for path in paths:
            self._by_name[basename(path)].append(path)

    def resolve(self, printed: str) -> str | None:
        """None for a file that is not the repository's, or that could be one of several."""
        path = normpath(printed.replace("\\", "/"))
        if workspace := WORKSPACE.match(path):
            path = path[workspace.end() :]
        if not self._by_name:
            return None if is_foreign(printed) else path
        path = re.sub(r"^(?:\.\./)++", "", path)
        named = self._by_name.get(basename(path), [])
        within = [known for known in named if f"/{path}".endswith(f"/{known}")]
        if is_foreign(printed):
            # The repository's own package may be installed, but then its whole path matches.
            path = path.partition("-packages/")[2]
            within = [known for known in within if known == path and "/" in path]
            named = named if "/" in path else []
        if within:
            return max(within, key=len)
        # A tool that ran in a subfolder prints only the path's end.
        around = [known for known in named if known.endswith(f"/{path}")]
        return around[0] if len(around) == 1 else None


def find_frames(lines: Sequence[str], paths: Paths) -> list[Frame]:
    """Nearest to the cause first: Python prints its traces the other way round."""
    frames: list[Frame] = []
    trace_start = 0
    for frame, outermost_first in _printed_frames(lines):
        path = paths.resolve(frame.path)
        if path is None:
            continue
        found = Frame(path, frame.line, frame.symbol, frame.message)
        if outermost_first:
            frames.insert(trace_start, found)
        else:
            frames.append(found)
            trace_start = len(frames)
    return frames


def _printed_frames(lines: Sequence[str]) -> Iterator[tuple[Frame, bool]]:
    title = ""
    in_pytest = bool(lines) and lines[0].startswith("_")
    for whole in lines:
        line = whole[:500]
        if match := _PYTHON.search(line):
            yield Frame(match["path"], int(match["line"]), match["symbol"] or ""), True
        elif match := _JVM.search(line):
            names = match["symbol"].split(".")
            if not is_foreign(line):
                path = "/".join([*names[:-2], match["path"]])
                yield Frame(path, int(match["line"]), names[-1]), False
        elif match := _STYLISH.match(line):
            yield Frame(title, int(match[1]), message=" ".join(match[2].split())), False
        elif match := _WHOLE_FILE.match(line):
            yield Frame(match[1] or match[2] or match[3]), False
        else:
            title = title if line[:1].isspace() else line.strip()
            yield from ((frame, in_pytest) for frame in _places(line))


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
