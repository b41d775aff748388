"""Applies the corrections that tools printed, exactly or not at all."""

import re
from collections.abc import Callable, Sequence
from itertools import accumulate

from bot.domain.failure import Suggestion
from sandbox.repository import Change

_Edit = tuple[int, int, str]
"""The text from one offset to another, and what replaces it."""


def apply_suggestions(
    suggestions: Sequence[Suggestion], read: Callable[[str], bytes | None]
) -> list[Change]:
    """A suggestion is left out if its text is not there, or an earlier one changed that text."""
    changes = []
    for path in dict.fromkeys(suggestion.path for suggestion in suggestions):
        before = read(path)
        if before is None:
            continue
        text = before.decode("utf-8", "surrogateescape")
        corrected = _corrected(text, [item for item in suggestions if item.path == path])
        if corrected != text:
            changes.append(Change(path, before, corrected.encode("utf-8", "surrogateescape")))
    return changes


def _corrected(text: str, suggestions: list[Suggestion]) -> str:
    # A log shows neither a file's byte order mark nor its line endings.
    mark = "\ufeff" if text.startswith("\ufeff") else ""
    crlf = 0 < text.count("\r\n") == text.count("\n")
    crlf = crlf and not any("\r" in suggestion.old for suggestion in suggestions)
    text = text.removeprefix(mark).replace("\r\n", "\n") if crlf else text.removeprefix(mark)
    starts = [0, *accumulate(len(line) + 1 for line in text.split("\n"))]
    edits: list[_Edit] = []
    for suggestion in suggestions:
        found = [_narrowed(text, *edit) for edit in _locate(text, starts, suggestion)]
        if not any(_clash(edit, other) for edit in found for other in edits):
            edits += found
    for start, end, new in sorted(edits, reverse=True):
        text = text[:start] + new + text[end:]
    return mark + (text.replace("\n", "\r\n") if crlf else text)


def _locate(text: str, starts: list[int], suggestion: Suggestion) -> list[_Edit]:
    old, new = suggestion.old, suggestion.new
    if not 0 < suggestion.line < len(starts):
        return []
    start, end = starts[suggestion.line - 1], starts[suggestion.line]
    if suggestion.column:
        at = start + suggestion.column - 1
        return [(at, at + len(old), new)] if at < end and text.startswith(old, at) else []
    if "\n" in old + new:
        return _whole_lines(text, start, old, new)
    word = re.compile(rf"(?<![^\W_]){re.escape(old)}(?![^\W_])")
    return [(*match.span(), new) for match in word.finditer(text, start, end) if old]


def _whole_lines(text: str, start: int, old: str, new: str) -> list[_Edit]:
    """At the line named, or else at the only place they occur: CI may have run on a merge."""
    ended = text if text.endswith("\n") or not old.endswith("\n") else text + "\n"
    if not ended.startswith(old, start):
        start = f"\n{ended}".find(f"\n{old}")
        if start < 0 or f"\n{ended}".find(f"\n{old}", start + 1) >= 0:
            return []
    end = min(start + len(old), len(text))
    cut_short = old and not old.endswith("\n") and end < len(text)
    return [] if cut_short else [(start, end, new)]


def _narrowed(text: str, start: int, end: int, new: str) -> _Edit:
    """Without the context, so that neighbouring suggestions do not clash over it."""
    old = text[start:end]
    head = _shared_start(old, new)
    tail = _shared_start(old[head:][::-1], new[head:][::-1])
    return start + head, end - tail, new[head : len(new) - tail]


def _shared_start(one: str, other: str) -> int:
    length = min(len(one), len(other))
    return next((i for i in range(length) if one[i] != other[i]), length)


def _clash(one: _Edit, other: _Edit) -> bool:
    return one[0] == other[0] or (one[0] < other[1] and other[0] < one[1])
