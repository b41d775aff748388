"""A step's lines with their clues, corrected for what only neighbouring lines can show."""

import re
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from functools import cache, cached_property

from bot.signals.logs.line_kinds import NUMBERED, WIDTH, Clue, judge
from bot.signals.logs.nested_runs import nested_runs
from bot.signals.logs.paths import OUTSIDE, ROOT, Folders
from bot.signals.logs.signatures import outline
from bot.signals.logs.steps import ERROR_MARK
from bot.signals.logs.text import PACKAGE_MARK

_LONGEST_LINE = 4000
_WARNING_MARK = "##[warning]"
_BLANK = ("", ERROR_MARK, _WARNING_MARK, ERROR_MARK + _WARNING_MARK)
_STAMP = re.compile(
    r"(?:\d{4}/\d\d/\d\d )?\d\d:\d\d:\d\d(?:[.,]\d++)?(?: |$)"  # Go's log, Jenkins
    r"|\d++ (?=\[(?:INFO|WARNING|ERROR)\])"  # Maven's milliseconds
    r"|\[\d\](?: |$)"  # concurrently's number for a command
)
_LEAST_STAMPED = 20
_ABOVE_A_PLACE = re.compile(r"error|[A-Z]{1,5}\d{3,4} ")
_ANT_VERDICTS = ("\tFAILED", "\tCaused an ERROR")
_MANUAL = re.compile(r"(?i:usage|synopsis):")
_NUMBERED_FAILURES = re.compile(
    r"\s*+(?:\d++ failing|Failures:|There (?:was|were) \d++ (?:failure|error)|\d++\) test )"
)
_NUMBERED_OTHERS = re.compile(
    r"Pending:|There (?:was|were) \d++ (?:risky|skipped|incomplete)|\s++[✓✔√] "
)
_PYTEST_SECTION = re.compile(r"===|\d++ (?:passed|failed|xfailed)\b")
_EXCUSED = re.compile(r"=++ (?:PASSES|XFAILURES|XPASSES|rerun test summary info) =")
"""pytest reports on tests that did not fail in the same layout as on those that did."""
_WARNINGS_ARE_ERRORS = re.compile(
    r"due to -Werror|warnings (?:being )?treated as errors|warnings found and -Werror"
    r"|too many warnings|Warning, treated as error|under -Xfatal-warnings|--warnings-as-errors"
)


@dataclass(frozen=True)
class Output:
    """A step's lines that are not blank, each with its clue."""

    lines: list[str]
    clues: list[Clue]
    folders: list[Folders]

    @cached_property
    def suspects(self) -> list[tuple[str, Clue]]:
        """The few lines that may tell of a failure."""
        least = Clue.HINT
        return [pair for pair in zip(self.lines, self.clues, strict=True) if pair[1] >= least]

    def part(self, kept: Sequence[int]) -> "Output":
        return Output(
            [self.lines[i] for i in kept],
            [self.clues[i] for i in kept],
            [self.folders[i] for i in kept],
        )


def judged(
    lines: list[str], familiar: Collection[str] = (), folders: Sequence[Folders] = ()
) -> Output:
    """`familiar` holds the outlines of a green log's lines, which cannot be the cause."""
    lines = _without_stamps(lines)
    lines = [line[:_LONGEST_LINE].rstrip() for line in lines]
    said = [i for i, line in enumerate(lines) if line not in _BLANK and PACKAGE_MARK not in line]
    kept = [lines[i] for i in said]
    clues = list(map(cache(judge), kept))
    kept = [line.removeprefix(ERROR_MARK).removeprefix(_WARNING_MARK) for line in kept]
    strict = any(_WARNINGS_ARE_ERRORS.search(line[:WIDTH]) for line in kept[-200:])
    numbering = excused = in_diff = False
    for i, line in enumerate(kept):
        numbering = bool(
            not _NUMBERED_OTHERS.match(line) if numbering else _NUMBERED_FAILURES.match(line)
        )
        excused = bool(_EXCUSED.match(line)) if _PYTEST_SECTION.match(line) else excused
        in_diff = line.startswith("@@ -") or (in_diff and line[0] in " +-\\")
        if excused:
            clues[i] = Clue.PROGRESS
        elif line.startswith("+++ ") and i and kept[i - 1].startswith("--- "):
            clues[i - 1] = Clue.ERROR
        elif in_diff:
            clues[i] = Clue.PLAIN
        elif numbering and NUMBERED.match(line):
            clues[i] = Clue.TEST
        elif _ABOVE_A_PLACE.match(line) and "--> " in "".join(kept[i + 1 : i + 2])[:12]:
            clues[i] = Clue.DIAGNOSTIC
        elif line in _ANT_VERDICTS and i and kept[i - 1].startswith("Testcase: "):
            clues[i - 1 : i + 1] = Clue.TEST, Clue.PLAIN
        elif i == 1 and _MANUAL.match(line) and clues[0] in (Clue.PLAIN, Clue.HINT):
            clues[0] = Clue.MARK
        elif strict and clues[i] is Clue.WARNING and re.search(r"\w:\[?\d", line[:WIDTH]):
            clues[i] = Clue.ERROR
        if familiar and clues[i] > Clue.PLAIN and outline(line) in familiar:
            clues[i] = Clue.PLAIN
    output = Output(kept, clues, [folders[i] if folders else ROOT for i in said])
    _quote_nested_runs(output)
    return output


def _quote_nested_runs(output: Output) -> None:
    """Indented, so that their titles and summaries are not taken for the outer run's."""
    for i in {i for run in nested_runs(output.lines) for i in run}:
        output.lines[i] = f"  {output.lines[i]}"
        output.clues[i] = min(output.clues[i], Clue.PLAIN)
        output.folders[i] = OUTSIDE


def _without_stamps(lines: list[str]) -> list[str]:
    """A wrapper that stamps each line hides the layout under it. A few stamps may be data."""
    stamps = list(map(_STAMP.match, lines))
    if len(stamps) - stamps.count(None) < _LEAST_STAMPED:
        return lines
    return [line[at.end() :] if at else line for line, at in zip(lines, stamps, strict=True)]
