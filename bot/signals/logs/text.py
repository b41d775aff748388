"""A log's bytes as clean lines, in bounded time and memory however large the log is."""

import json
import re
from collections import defaultdict, deque
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from io import BufferedIOBase
from itertools import chain, islice

from bot.signals.logs.steps import ERROR_MARK
from bot.signals.redaction import redact

PROBE = "chronos-probe"
"""Chronos's logging attempts print this word on each of their lines."""
PACKAGE_MARK = "##[package]"
"""Starts an added line that says which package of a workspace printed the lines after it."""

# A larger log keeps its head, its tail, and the text around these marks in between.
# Each costs one pass, and `re` is ten times slower without a fixed first byte. So words share a
# pass by the letters they have in common: er-ro-r, g-ro-up, p-ro-be; E-x-ception, e-x-ited.
FAILURE_MARKS = (
    rb"F(?:AIL|ail(?!ures: 0))",
    rb"ERR",
    rb"ro(?:r(?<=error)(?:[:\[\]]| TS)|r(?<=Error)\b|up\]Run|be(?<=chronos-probe))",
    rb"x(?:ception\b|ited with [1-9])",
)
_BLOCK = 256 * 1024
_TAIL_BLOCKS = 4
_BEFORE, _AFTER = 1500, 3500
_LOOKS_PER_BLOCK = 100
_MOST_REMEMBERED = 100_000
_WINDOWS_PER_END = 8
_HEAD_LINES, _TAIL_LINES = 20_000, 40_000
_DIGITS = b"0123456789"

# `gh run view --log` prints the escape character as `^[`.
_ESCAPES = re.compile(
    r"\x1b(?:\[[0-?]*+[ -/]*+[@-~]|\][^\x07\x1b\n]*+(?:\x07|\x1b\\)|[()][0-9A-Za-z])"
)
_SPELLED_ESCAPES = re.compile(r"\^\[\[[0-9;]*+[mK]")
_STRAY = re.compile(r"[\x00-\x08\x0b\x0e-\x1f\x7f\ufeff\ufffd]+")
_TIMESTAMP = re.compile(
    r"(?:[^\t]{1,200}+\t[^\t]{0,200}+\t)?\[?\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d(?:\.\d++)?Z\]? ?"
)
_PERCENTAGE = re.compile(r"^[\w :#]{0,40}\d%(?!.*(?i:error|fail))")
_SCRIPT = r"(?:test|build|lint|type-?check|(?<=:)check|format|fmt|prettier|e2e)"
_ANNOTATED = re.compile(r"[ ,]file=(?P<file>[^,]++)(?:.*?,line=(?P<line>\d++))?")
_RELAY = re.compile(
    r"\[[^\]]{1,100}+\] ++\| ?"  # act
    r"|[A-Za-z][\w.-]{0,60}[_-]\d{1,2} ++\| ?"  # Docker Compose
    r"|#\d++ \d++\.\d++ "  # BuildKit
    rf"|(?P<package>[@\w/.-]{{1,60}}+)[: ]{_SCRIPT}(?::[\w-]++)?: "  # Turborepo, pnpm
    r"|\[?(?P<scoped>@[\w.-]++/[\w.-]++)\]?: "  # Lerna, Yarn
    r"|DEBUG util\.py:\d++: {1,2}"  # Mock, which builds RPMs
    r"| *+\[(?:junit|javac|java|exec|testng)\] "  # Ant
    r"|\[\d\d:\d\d:\d\d\] "  # Gulp
    r"|\[(?:VerboseTestNG|xUnit\.net [\d:.]++)\] "
)


@dataclass(frozen=True)
class Text:
    lines: list[str]
    whole: bool
    """False when stretches of a large log were passed over."""


def read(stream: BufferedIOBase, marks: Sequence[bytes] = FAILURE_MARKS) -> Text:
    head = stream.read(_BLOCK)
    tail: deque[bytes] = deque()
    middle = _Middle(marks)
    while block := stream.read(_BLOCK):
        tail.append(block)
        if len(tail) > _TAIL_BLOCKS:
            middle.scan(tail.popleft(), following=tail[0])
    data = b"".join((head, *middle.windows(), *tail))
    text = clean(data.decode("utf-8", "replace"))
    return Text(text.lines, text.whole and not middle.blocks)


def clean(text: str) -> Text:
    """Drop colours, timestamps, overwritten progress bars and stray bytes. Spacing is kept."""
    text = _SPELLED_ESCAPES.sub("", _ESCAPES.sub("", text.replace("\0", "")))
    text = _STRAY.sub("", text)
    physical = text.split("\n" if "\n" in text else "\r")
    whole = len(physical) <= _HEAD_LINES + _TAIL_LINES
    if not whole:
        physical[_HEAD_LINES:-_TAIL_LINES] = _around_marks(physical[_HEAD_LINES:-_TAIL_LINES])
    lines = list(_unlabelled(map(_bare, physical)))
    if "PRIVATE KEY" in text:
        # A key spans lines, so it cannot be recognised once an excerpt has picked some of them.
        lines = redact("\n".join(lines)).split("\n")
    return Text(lines, whole)


def _around_marks(lines: list[str]) -> list[str]:
    """Thin out a log of very many short lines, which is small in bytes but slow to judge."""
    marked = re.compile(b"|".join(FAILURE_MARKS).decode())
    hits = islice((i for i, line in enumerate(lines) if marked.search(line)), _HEAD_LINES // 40)
    near = {j for i in hits for j in range(max(0, i - 10), min(len(lines), i + 30))}
    return [lines[i] for i in sorted(near)]


def _bare(line: str) -> str:
    if stamp := _TIMESTAMP.match(line):
        line = line[stamp.end() :]
    _, redrawn, line = line.rstrip("\r").rpartition("\r")
    if redrawn and _PERCENTAGE.search(line[:200]):
        return ""
    if line.startswith("::error"):
        return _annotation(line)
    if line.startswith('{"Time":') and '"Action":' in line[:80]:
        return _go_event(line)
    return line


def _annotation(line: str) -> str:
    """A workflow command as a local run prints it. Its message may not name its file."""
    settings, _, message = line[2:].partition("::")
    place = _ANNOTATED.search(settings[:1000])
    if place and message[:1].strip() and place["file"].rpartition("/")[2] not in message:
        message = f"{place['file']}:{place['line'] or 1}: {message}"
    return ERROR_MARK + message.replace("%0A", " ")


def _go_event(line: str) -> str:
    """`go test -json` wraps each line of its output in an object."""
    try:
        said = str(json.loads(line).get("Output", "")).encode(errors="replace").decode()
    except (ValueError, RecursionError):
        return line
    return _STRAY.sub("", _ESCAPES.sub("", said)).replace("\n", "")


def _unlabelled(lines: Iterable[str]) -> Iterator[str]:
    """Without the label that a tool puts on each line which it passes on."""
    current = ""
    for line in lines:
        relay = _RELAY.match(line)
        package = (relay["package"] or relay["scoped"] or "") if relay else ""
        if package != current and line:
            current = package
            yield PACKAGE_MARK + package
        yield line[relay.end() :] if relay else line


class _Middle:
    """Keeps the first and the last few distinct occurrences of each mark, with their context.

    Each mark has its own quota, so that a flood of one kind of line cannot push out another.
    """

    def __init__(self, marks: Sequence[bytes]) -> None:
        self.blocks = 0
        self._marks = [re.compile(mark) for mark in marks]
        self._previous = b""
        self._seen: set[int] = set()
        self._first: dict[bytes, list[tuple[int, bytes]]] = defaultdict(list)
        self._last: dict[bytes, deque[tuple[int, bytes]]] = defaultdict(
            lambda: deque(maxlen=_WINDOWS_PER_END)
        )

    def scan(self, block: bytes, following: bytes) -> None:
        data = b"".join((self._previous, block, following[:_AFTER]))
        start = len(self._previous)
        offset = self.blocks * _BLOCK - start
        for mark in self._marks:
            for match in self._new_occurrences(data, mark, start, start + len(block)):
                begin, first = max(0, match.start() - _BEFORE), self._first[match[0]]
                kept = first if len(first) < _WINDOWS_PER_END else self._last[match[0]]
                kept.append((offset + begin, data[begin : match.start() + _AFTER]))
        self._previous = block[-_BEFORE:]
        self.blocks += 1
        if len(self._seen) > _MOST_REMEMBERED:
            self._seen.clear()

    def _new_occurrences(
        self, data: bytes, mark: re.Pattern[bytes], start: int, end: int
    ) -> Iterator[re.Match[bytes]]:
        for _ in range(_LOOKS_PER_BLOCK):
            match = mark.search(data, start)
            if match is None or (at := match.start()) >= end:
                return
            before = data[max(0, at - 120) : at].rpartition(b"\n")[2]
            after = data[at : at + 120].partition(b"\n")[0]
            shape = hash((before + after).translate(None, _DIGITS))
            start = at + len(after)
            if shape not in self._seen:
                self._seen.add(shape)
                start = at + _AFTER // 2
                yield match

    def windows(self) -> Iterator[bytes]:
        position = -1
        for begin, data in sorted(chain(*self._first.values(), *self._last.values())):
            if begin > position:
                yield b"\n" + data.partition(b"\n")[2]
            else:
                yield data[position - begin :]
            position = max(position, begin + len(data))
        if self.blocks:
            yield b"\n"
