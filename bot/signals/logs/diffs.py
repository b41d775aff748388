"""The corrections in the diffs that formatters and linters print.

A log's diff is often cut short, indented or mixed with other output, which a patch parser refuses.
"""

import re
from collections.abc import Iterator, Sequence

from bot.domain.failure import Suggestion
from bot.signals.logs.paths import FROM_ROOT, unquoted

_HUNK = re.compile(r"@@ -(\d{1,9})(?:,(\d{1,9}))? \+\d++(?:,(\d{1,9}))? @@")
_RUSTFMT = re.compile(r"Diff in (.+?)(?: at line |:)(\d{1,9}):$")
_DECORATION = re.compile(r"(?::before|:after|\.orig| ?\((?:original|reformatted|formatted)\))$")
_STANDARD_INPUT = re.compile(r"-$|/dev/(?:fd/|stdin)")


def unified(lines: Sequence[str]) -> Iterator[Suggestion]:
    """Only where both sides name one file: a test's diff sets `expected` against `actual`."""
    path, indent = "", 0
    for i, line in enumerate(lines):
        text = line.lstrip()
        if text.startswith("+++ ") and i and lines[i - 1].lstrip().startswith("--- "):
            indent = len(line) - len(text)
            path = _one_file(lines[i - 1].lstrip()[4:], text[4:])
            if path and any(
                row.startswith("diff --git ", indent) for row in lines[max(i - 5, 0) : i]
            ):
                path = FROM_ROOT + path
        elif path and (header := _HUNK.match(line, indent)):
            counts = int(header[2] or 1), int(header[3] or 1)
            body = (lines[j][indent:] for j in range(i + 1, len(lines)))
            if sides := _hunk(body, *counts):
                yield Suggestion(path, int(header[1]) + (counts[0] == 0), *sides)


def header_path(header: str) -> str:
    """The path in what follows `--- ` or `+++ `."""
    path = unquoted(header[:2000].partition("\t")[0].strip())
    return _DECORATION.sub("", path).replace("\\", "/")


def _one_file(old_header: str, new_header: str) -> str:
    old, new = header_path(old_header), header_path(new_header)
    if old == new or _STANDARD_INPUT.match(new):
        return old
    (old_root, _, old_path), (new_root, _, new_path) = old.partition("/"), new.partition("/")
    roots = {("a", "b"), ("i", "w"), ("original", "fixed"), ("old", "new")}
    return old_path if old_path == new_path and (old_root, new_root) in roots else ""


def _hunk(body: Iterator[str], old_count: int, new_count: int) -> tuple[str, str] | None:
    """None unless the lines are exactly as many as the header says."""
    old: list[str] = []
    new: list[str] = []
    sides = {"-": (old,), "+": (new,), " ": (old, new), "": (old, new)}
    last: tuple[list[str], ...] = ()
    for line in body:
        if line.startswith("\\ No newline"):
            for side in last:
                side[-1] = side[-1].removesuffix("\n")
        elif line[:1] in sides and (len(old) < old_count or len(new) < new_count):
            last = sides[line[:1]]
            for side in last:
                side.append(line[1:] + "\n")
        else:
            break
    return ("".join(old), "".join(new)) if (len(old), len(new)) == (old_count, new_count) else None


def rustfmt(lines: Sequence[str]) -> Iterator[Suggestion]:
    for i, line in enumerate(lines):
        if line.startswith("Diff in ") and (header := _RUSTFMT.match(line[:500])):
            end = i + 1
            while end < len(lines) and lines[end][:1] in ("", " ", "-", "+"):
                end += 1
            body = lines[i + 1 : end]
            while body and body[-1][:1] in ("", " "):
                body = body[:-1]
            old = "".join(f"{row[1:]}\n" for row in body if row[:1] != "+")
            new = "".join(f"{row[1:]}\n" for row in body if row[:1] != "-")
            yield Suggestion(header[1].removeprefix("\\\\?\\"), int(header[2]), old, new, "rustfmt")
