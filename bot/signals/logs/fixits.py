"""The exact corrections that compilers and linters print beside an error."""

import re
from collections.abc import Iterator, Sequence
from itertools import pairwise, takewhile

from bot.domain.failure import Suggestion

_CODESPELL = re.compile(r"(\S+?):(\d{1,9}): (\S++) ==> ([^,|]++)$")
_PRETTIER = re.compile(
    r"\s++(\d{1,9}):(\d{1,9}) ++error ++(?:Replace `(.*)` with `(.*)`|Insert `(.*)`|Delete `(.*)`)"
    r" ++prettier/prettier$"
)
_INVISIBLES = str.maketrans("·⏎↹␍", " \n\t\r")
_C_ERROR = re.compile(r"(\S+?):(\d{1,9}):\d++: (?:fatal )?error: (.*)")
_C_GUTTER = re.compile(r" *+\d*+ \| ")
_ARROW = re.compile(r" *+--> (.+?):(\d{1,9}):\d++$")
_ROW = re.compile(r" *+(\d{0,9}) *+([|+~-])(?: (.*))?$")
_INLINE_HELP = re.compile(r"( *+)(\^++) help: [^`]*+(?:`[^`]*+`[^`]++)*?(?<=: )`(.*)`$")
_PLACEHOLDER = re.compile(r"/\* \w[\w ]*+\*/|todo!\(\)|<[a-z]++>|\.\.\.")
_RUFF_FIXABLE = re.compile(r"(?:[A-Z]++\d++|[a-z-]++:|error\[[\w-]++\]) ?\[\*\]|unformatted: ")

Row = tuple[int, str, str]
"""A row of a code frame: its line number or 0, its sign, and its text."""


def codespell(lines: Sequence[str]) -> Iterator[Suggestion]:
    """Only where it offers one spelling."""
    for line in lines:
        if " ==> " in line and (match := _CODESPELL.match(line[:500])):
            yield Suggestion(match[1], int(match[2]), match[3], match[4].strip(), "codespell")


def eslint_prettier(lines: Sequence[str]) -> Iterator[Suggestion]:
    path = ""
    for line in lines:
        if line[:1].strip():
            path = line.strip()
        elif len(line) < 2000 and (match := _PRETTIER.match(line)):
            old = (match[3] or match[6] or "").translate(_INVISIBLES)
            new = (match[4] or match[5] or "").translate(_INVISIBLES)
            yield Suggestion(path, int(match[1]), old, new, "prettier", column=int(match[2]))


def c_compilers(lines: Sequence[str]) -> Iterator[Suggestion]:
    """gcc and clang print the source, a caret under it, and under that the text to put there."""
    for i, line in enumerate(lines[:-3]):
        error = _C_ERROR.match(line[:500]) if "error: " in line else None
        if error is None:
            continue
        gutter = _C_GUTTER.match(lines[i + 1])
        width = gutter.end() if gutter else 0
        source, marks, fix = (row[width:].rstrip() for row in lines[i + 1 : i + 4])
        text, start = fix.strip(), len(fix) - len(fix.lstrip())
        aligned = not gutter or lines[i + 3][:width].strip() == "|"
        # The same row also holds labels, so the message must name the text.
        named = f"'{text}'" in re.sub("[\u2018\u2019]", "'", error[3])
        if not (text and aligned and named and re.fullmatch(r"[ ~]*+\^[ ~]*+", marks)):
            continue
        marked = re.match(r"[~^]*+", marks[start:])
        replaces = marked and ("did you mean" in error[3] or len(marked[0]) > 1)
        end = start + len(marked[0]) if marked and replaces else start
        if replaces and end == start + 1 and (word := re.match(r"\w++", source[start:])):
            end = start + word.end()
        new = source[:start] + text + source[end:]
        yield Suggestion(error[1], int(error[2]), source.strip(), new.strip(), "compiler")


def code_frames(lines: Sequence[str]) -> Iterator[Suggestion]:
    """rustc, clippy and ruff share a layout: a title, `--> place`, and numbered rows."""
    for i, line in enumerate(lines):
        place = _ARROW.match(line[:500]) if i and "--> " in line[:16] else None
        if place is None:
            continue
        rest = (lines[j] for j in range(i + 1, len(lines)))
        body = list(takewhile(lambda row: row.strip() and "--> " not in row[:16], rest))
        if _RUFF_FIXABLE.match(lines[i - 1]):
            yield from _ruff(place[1], body)
        elif lines[i - 1].startswith("error") and place[1].endswith(".rs"):
            yield from _rustc(place[1], body)


def _rows(lines: Sequence[str]) -> list[Row]:
    matches = takewhile(bool, map(_ROW.match, lines))
    return [(int(match[1] or 0), match[2], match[3] or "") for match in matches if match]


def _ruff(path: str, body: list[str]) -> Iterator[Suggestion]:
    """Rows are numbered as in the fixed file, and removed rows have no number."""
    helps = [n for n, line in enumerate(body) if line.startswith("help: ")]
    groups: list[list[Row]] = [[]]
    for line in body[helps[0] + 1 if helps else 0 :]:
        if set(line.strip()) == {"-"} and len(line.strip()) > 1:
            groups.append([])
        else:
            groups[-1] += [row for row in _rows([line]) if row[0] or row[1] == "-"]
    shift = 0
    for rows in filter(None, groups):
        first = next((number for number, _, _ in rows if number), 1)
        old = [f"{text}\n" for _, sign, text in rows if sign != "+"]
        new = [f"{text}\n" for _, sign, text in rows if sign != "-"]
        yield Suggestion(path, first - shift, "".join(old), "".join(new), "ruff")
        shift += len(new) - len(old)


def _rustc(path: str, body: list[str]) -> Iterator[Suggestion]:
    """The first help only, since later ones are alternatives to it."""
    quoted = _rows(body)
    for (number, _, source), (_, _, marks) in pairwise(quoted):
        if number and (inline := _INLINE_HELP.match(marks[:500])):
            new = source[: inline.end(1)] + inline[3] + source[inline.end(2) :]
            if not _PLACEHOLDER.search(inline[3]):
                yield Suggestion(path, number, source.strip(), new.strip(), "rustc")
            return
    start = next((n for n, line in enumerate(body) if line.startswith("help: ")), len(body))
    rows = _rows(body[start + 2 :])
    closing = next((n for n, row in enumerate(rows) if row == (0, "|", "")), len(rows))
    rows = rows[:closing]
    if rows and not any(_PLACEHOLDER.search(text) for _, sign, text in rows if sign != "-"):
        yield from _rustc_help(path, rows, {number: text for number, _, text in quoted})


def _rustc_help(path: str, rows: list[Row], quoted: dict[int, str]) -> Iterator[Suggestion]:
    signs = {sign for _, sign, _ in rows}
    if signs & {"+", "-"} and "~" not in signs:
        old = "".join(f"{text}\n" for number, sign, text in rows if number and sign != "+")
        new = "".join(f"{text}\n" for number, sign, text in rows if number and sign != "-")
        yield Suggestion(path, rows[0][0], old, new, "rustc")
    elif len(rows) == 2 and signs == {"|"}:
        (number, _, new), (_, _, marks) = rows
        old = quoted.get(number) or ("" if "~" in marks else _without_additions(new, marks))
        if old.strip():
            yield Suggestion(path, number, old.strip(), new.strip(), "rustc")


def _without_additions(line: str, marks: str) -> str:
    """The `+` marks leave out the space that comes with an added word."""
    for added in reversed(list(re.finditer(r"\++", marks))):
        before, after = line[: added.start()], line[added.end() :]
        line = before + (after.removeprefix(" ") if before.endswith((" ", "(", "&")) else after)
    return line
