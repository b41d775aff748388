"""Chooses a failure's frames from all the places that its reports name."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import islice

from bot.domain.failure import Frame
from bot.signals.logs.causes import Cause
from bot.signals.logs.excerpt import Findings, shorten
from bot.signals.logs.frames import find_frames
from bot.signals.logs.line_kinds import Clue
from bot.signals.logs.outcomes import outcomes
from bot.signals.logs.output import Output
from bot.signals.logs.paths import ROOT, Folders, Paths
from bot.signals.redaction import redact

_MOST_FRAMES = 50
_MOST_FILES = 2000
_KEPT_FOR_DIAGNOSTICS = 10
_LINES_TO_A_RESULT = 60
# A runner prints a test's result after its output, and the next test's output may follow at once.
_THEN = r"[.FEsx]*?(?:$| ++\[ *+\d++%|ERROR|WARNING|INFO|DEBUG|CRITICAL|Traceback|\[|\d{4}-)"
_PASSED = re.compile(rf"\.(?!\.\.$){_THEN}|ok$|PASSED\b")
_FAILED = re.compile(rf"^(?:[FE]{_THEN}|ERROR$|\s*+(?:not ok|\d++\)|[✕✗✖\u00d7]) )|\bFAIL(?:ED)?\b")


def of_findings(
    findings: Findings, annotations: Sequence[Frame], paths: Paths, start: Folders
) -> tuple[Frame, ...]:
    reported = (
        frame
        for output, causes in findings
        for cause in causes[:_MOST_FRAMES]
        if cause.clue >= min(causes[0].clue, Clue.ERROR)
        for frame in _of_cause(output, cause, paths)
    )
    # An annotation should name its file from the root, but a tool may not know where that is.
    noted = (
        replace(note, path=path)
        for note in annotations
        if note.path not in ("", ".github") and (path := paths.resolve(note.path, ROOT + start))
    )
    frames = distinct([*islice(reported, 10 * _MOST_FRAMES), *noted])
    if not findings[0][1] or findings[0][1][0].clue is not Clue.TEST:
        return frames
    diagnosed = list(islice(_diagnosed(findings, paths), _KEPT_FOR_DIAGNOSTICS))
    return distinct([*frames[: _MOST_FRAMES - len(diagnosed)], *diagnosed, *frames])


def without_passing_tests(findings: Findings) -> list[tuple[Output, list[Cause]]]:
    """Leaves out the errors that a test logged before it went on to pass."""
    return [
        (output, [c for c in causes if c.clue >= Clue.DIAGNOSTIC or not _then_passed(output, c)])
        for output, causes in findings
    ]


def _then_passed(output: Output, cause: Cause) -> bool:
    for at in range(cause.span.start, cause.span.stop + _LINES_TO_A_RESULT):
        if at == len(output.lines) or output.clues[at] is Clue.TEST:
            break
        line = output.lines[at][:300]
        if _FAILED.search(line):
            break
        has_passed = _PASSED.match(line) or any(passed for *_, passed in outcomes([line]))
        if has_passed and at > cause.span.start:  # A dot before it is the previous test's.
            return True
    return False


def with_files(frames: Sequence[Frame], files: Sequence[Frame]) -> tuple[Frame, ...]:
    """Adds a frame for each of these files that has none."""
    named = {frame.path for frame in frames}
    added = {file.path: file for file in files[:_MOST_FILES] if file.path not in named}
    return (*frames, *map(_redacted, added.values()))


def distinct(frames: Sequence[Frame]) -> tuple[Frame, ...]:
    by_place: dict[tuple[str, int], Frame] = {}
    for frame in frames:
        by_place.setdefault((frame.path, frame.line), frame)
    return tuple(map(_redacted, islice(by_place.values(), _MOST_FRAMES)))


def _diagnosed(findings: Findings, paths: Paths) -> Iterator[Frame]:
    for output, causes in findings:
        for cause in causes:
            if cause.clue is Clue.DIAGNOSTIC:
                yield from _of_cause(output, cause, paths)[:1]


def _of_cause(output: Output, cause: Cause, paths: Paths) -> list[Frame]:
    span = slice(cause.span.start, cause.span.stop)
    return find_frames(output.lines[span], paths, output.folders[span])


def _redacted(frame: Frame) -> Frame:
    return Frame(redact(frame.path), frame.line, redact(frame.symbol), shorten(frame.message, 300))
