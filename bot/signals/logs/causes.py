"""Groups a step's lines into reports of things that went wrong, the likeliest cause first."""

import re
from collections.abc import Collection, Iterator
from dataclasses import dataclass, replace
from functools import cache
from itertools import accumulate, takewhile

from bot.signals.logs.clues import EXCEPTION, NUMBERED, WIDTH, Clue, judge
from bot.signals.logs.frames import is_foreign
from bot.signals.logs.shapes import outline
from bot.signals.logs.steps import ERROR_MARK

_LONGEST_LINE = 4000
_LONGEST_REPORT = 2000
_MOST_CAUSES = 200
_DISTANCE = {Clue.NOISE: 0.0, Clue.FRAME: 0.0, Clue.PROGRESS: 0.3, Clue.WARNING: 0.5}
_PYTEST_TITLE = re.compile(r"_++ (?!_ )\S.* _++$")
_PYTEST_BANNER = re.compile(r"=++ .* =++$|-++ (?:coverage:|generated \w++ file)|!!!++ ")
_PYTEST_PLACE = re.compile(r"\S+\.py:\d++:")
_NUMBERED_FAILURES = re.compile(
    r"\s*+(?:\d++ failing|Failures:|There (?:was|were) \d++ (?:failure|error)|\d++\) test )"
)
_WARNINGS_ARE_ERRORS = re.compile(
    r"due to -Werror|warnings (?:being )?treated as errors|warnings found and -Werror"
    r"|too many warnings|Warning, treated as error|under -Xfatal-warnings|--warnings-as-errors"
)
_SAYS_WHY = re.compile(r"(?i)\b(?:expect|assert|want|got\b|timed? ?out|exceeded)|\.go:\d++: \S")
_PREFIXES = ("npm ", "[error]", "[ERROR]", "E: ")
_ANNOUNCEMENT = re.compile(r"\* What went wrong|npm \S++ code |[\w\[\] ]{1,30}:$|Test Summary")
_STYLISH = re.compile(r"\s++\d++:\d++ ")


@dataclass(frozen=True)
class Output:
    """A step's lines that are not blank, each with its clue."""

    lines: list[str]
    clues: list[Clue]


@dataclass(frozen=True)
class Cause:
    """One report. The numbers index `Output.lines`."""

    clue: Clue
    headline: str
    core: list[int]
    """The lines that explain it, the most telling first."""
    span: range
    """Everything that the tool printed about it."""
    score: float
    repeat: bool = False
    """An earlier cause says the same."""


def judged(lines: list[str], familiar: Collection[str] = ()) -> Output:
    """`familiar` holds the outlines of a green log's lines, which cannot be the cause."""
    kept = [text for line in lines if (text := line[:_LONGEST_LINE].rstrip())]
    clues = list(map(cache(judge), kept))
    kept = [line.removeprefix(ERROR_MARK).removeprefix("##[warning]") for line in kept]
    strict = any(_WARNINGS_ARE_ERRORS.search(line[:WIDTH]) for line in kept[-200:])
    numbering = in_diff = False
    for i, line in enumerate(kept):
        numbering = numbering or bool(_NUMBERED_FAILURES.match(line))
        in_diff = line.startswith("@@ -") or (in_diff and line[0] in " +-\\")
        if line.startswith("+++ ") and i and kept[i - 1].startswith("--- "):
            clues[i - 1] = Clue.ERROR
        elif in_diff:
            clues[i] = Clue.PLAIN
        elif numbering and NUMBERED.match(line):
            clues[i] = Clue.TEST
        elif line.startswith("error") and "--> " in "".join(kept[i + 1 : i + 2])[:12]:
            clues[i] = Clue.DIAGNOSTIC
        elif strict and clues[i] is Clue.WARNING and re.search(r"\w:\[?\d", line[:WIDTH]):
            clues[i] = Clue.ERROR
        if familiar and clues[i] > Clue.PLAIN and outline(line) in familiar:
            clues[i] = Clue.PLAIN
    return Output(kept, clues)


def find_causes(output: Output) -> list[Cause]:
    spans = list(_spans(output))
    scores = _scores(output, spans)
    best = sorted(range(len(spans)), key=lambda n: -scores[n])[:_MOST_CAUSES]
    seen: set[str] = set()
    causes = []
    for n in best:
        cause = _explain(output, spans[n], scores[n])
        gist = outline(cause.headline)
        causes.append(replace(cause, repeat=gist in seen))
        seen.add(gist)
    return causes


def _scores(output: Output, spans: list[range]) -> list[float]:
    """Tests and diagnostics count wherever they are, and the first is the cause of the rest.

    Passing steps print looser errors too, so those count for more the nearer they are to the
    end. A run of them shares one distance, and so its first wins.
    """
    said = [0.0, *accumulate(_DISTANCE.get(clue, 1.0) for clue in output.clues)]
    scores = []
    edge = following = len(output.lines)
    for span in reversed(spans):
        clue = output.clues[span.start]
        if clue >= Clue.MARK:
            if following - span.stop > 3:
                edge = span.stop
            following = span.start
        distance = said[-1] - said[edge if clue >= Clue.MARK else span.stop]
        if _passes_on_a_failure(output, span):
            clue = Clue.HINT
        nearness = 1 / (1 + distance / 60)
        scores.append(clue + (3.0 if clue >= Clue.DIAGNOSTIC else 3.5 * nearness))
    return scores[::-1]


def _passes_on_a_failure(output: Output, span: range) -> bool:
    """A script's traceback over a command's exit status says less than that command did."""
    traceback = output.lines[span.start].startswith("Traceback")
    return traceback and Clue.VERDICT in output.clues[span.start : span.stop]


def _spans(output: Output) -> Iterator[range]:
    end = 0
    for i, clue in enumerate(output.clues):
        if i >= end and clue >= Clue.HINT and clue is not Clue.VERDICT:
            end = _end(output, i)
            yield range(i, end)


def _end(output: Output, start: int) -> int:
    lines, clues = output.lines, output.clues
    limit = min(len(lines), start + _LONGEST_REPORT)
    rest = range(start + 1, limit)
    if _PYTEST_TITLE.match(lines[start]):
        ends = (j for j in rest if _PYTEST_TITLE.match(lines[j]) or _PYTEST_BANNER.match(lines[j]))
        return next(ends, limit)
    if lines[start].lstrip().startswith("Traceback (most"):
        raised = _traceback_end(lines, start, limit)
        message = range(raised, min(limit, raised + 10))
        return next((j for j in message if clues[j] not in (Clue.PLAIN, Clue.HINT)), message.stop)
    clue = clues[start]
    room = 80 if clue >= Clue.TEST else 14 if clue >= Clue.MARK else 2
    for j in rest:
        if _interrupts(output, start, j) and not _continues(output, start, j):
            return j
        room -= clues[j] is not Clue.FRAME and not lines[j].startswith("  File")
        if room < 0:
            return j
    return limit


def _interrupts(output: Output, start: int, at: int) -> bool:
    first, clue = output.clues[start], output.clues[at]
    if clue is Clue.WARNING:
        return first < Clue.TEST and not output.lines[at][:1].isspace()
    return clue in (Clue.PROGRESS, Clue.VERDICT) or clue >= min(first, Clue.TEST)


def _continues(output: Output, start: int, at: int) -> bool:
    title, line, clue = output.lines[start], output.lines[at], output.clues[at]
    if output.clues[start] is Clue.TEST:
        nested = line.startswith("    --- ") or (at == start + 1 and "#test_" in line)
        return nested or (clue is Clue.VERDICT and line[:4].isspace())
    if clue > output.clues[start]:
        return False
    # Some tools repeat their prefix on each line of one message.
    prefixed = clue < Clue.DIAGNOSTIC and title.startswith(_PREFIXES) and line[:4] == title[:4]
    return prefixed or line.lstrip().startswith(("Caused by", "> ", "Execution failed"))


def _traceback_end(lines: list[str], start: int, limit: int) -> int:
    """Past the last exception of a chain, and the first lines of its message."""
    indent = len(lines[start]) - len(lines[start].lstrip())
    chained = ("During handling of", "The above exception", "Traceback (most")
    for j in range(start + 1, limit):
        text = lines[j][indent:]
        if text[:1].isspace() or text.startswith(chained):
            continue
        if j + 1 == limit or not lines[j + 1][indent:].startswith(chained[:2]):
            return j + 1
    return limit


def _explain(output: Output, span: range, score: float) -> Cause:
    lines, clue = output.lines, output.clues[span.start]
    if _PYTEST_TITLE.match(lines[span.start]) and any(lines[j][:2] == "E " for j in span):
        core = _pytest_core(output, span)
    elif any(lines[j].lstrip().startswith("Traceback (most") for j in span[:4]):
        core = _traceback_core(output, span)
    else:
        core = _report_core(output, span)
    span = range(min(core), span.stop)
    return Cause(clue, _headline(output, core[0], span), list(dict.fromkeys(core)), span, score)


def _pytest_core(output: Output, span: range) -> list[int]:
    lines = output.lines
    captured = next((j for j in span if "- Captured " in lines[j][:80]), span.stop)
    trace = range(span.start, captured)
    errors = [j for j in trace if lines[j][:2] == "E " or lines[j] == "E"] or [span.start]
    firsts = [j for j in errors if lines[j - 1][:2].rstrip() != "E"] or errors
    message = [j for j in errors if j >= firsts[-1] and lines[j] != "E"]
    # A syntax error shows its place before its name.
    named = (j for j in message if lines[message[0]][1:].lstrip().startswith("File "))
    headline = next((j for j in named if EXCEPTION.search(lines[j][:WIDTH])), firsts[-1])
    alarms = [j for j in range(captured, span.stop) if output.clues[j] is Clue.ERROR]
    sources = [j for j in trace if lines[j].startswith("> ")]
    places = [j for j in trace if _PYTEST_PLACE.match(lines[j]) and not is_foreign(lines[j])]
    if not sources and places and places[-1] + 1 in trace:
        sources = [places[-1] + 1]
    return [
        *(headline, span.start, *sources[-1:], *places[-1:], *message[:2], *firsts[:1]),
        *(
            *sources[:1],
            *message[2:5],
            *alarms[:1],
            *message[5:8],
            *places[:1],
            *range(captured, span.stop)[:4],
        ),
    ]


def _traceback_core(output: Output, span: range) -> list[int]:
    lines = output.lines
    frames = [j for j in span if lines[j].lstrip().startswith('File "')]
    if not frames:
        return _report_core(output, span)
    depth = lines[frames[-1]].index("File")
    after = range(frames[-1] + 1, span.stop)
    raised = next((j for j in after if lines[j][:depth].strip()), span.stop - 1)
    own = [j for j in frames if not is_foreign(lines[j])] or frames
    shown = [k for j in reversed(own[-4:]) for k in (j, j + 1) if k < raised]
    earlier = [j for j in range(span.start, raised) if output.clues[j] is Clue.ERROR]
    message = [j for j in range(raised + 1, span.stop) if output.clues[j] is not Clue.NOISE]
    return [raised, span.start, *shown[:2], *message[:4], *earlier[:3], *shown[2:]]


def _report_core(output: Output, span: range) -> list[int]:
    lines, clues, start = output.lines, output.clues, span.start
    body = [j for j in span[1:] if clues[j] not in (Clue.FRAME, Clue.NOISE)]
    own = [j for j in span if clues[j] is Clue.FRAME and not is_foreign(lines[j])]
    errors = [j for j in body if Clue.ERROR <= clues[j] < Clue.TEST]
    if clues[start] is not Clue.TEST:
        headline = start
        if _ANNOUNCEMENT.match(lines[start]) and body:
            reasons = [j for j in body if lines[j][:2] == "> " and clues[j] is not Clue.VERDICT]
            headline = (reasons or body)[0]
        above = range(start - 1, max(start - 4, -1), -1)
        before = list(takewhile(lambda j: Clue.FRAME <= clues[j] <= Clue.HINT, above))
        if clues[start] is Clue.DIAGNOSTIC:
            before = [j for j in before[:1] if lines[j].endswith(":")]  # "In function f:"
        opening = [headline, *_file_title(lines, start), start, *body[:2], *own[:1], *errors[-1:]]
        return [*opening, *body[2:4], *before[:1], *body[4:8], *before[1:], *body[8:]]
    body = _go_messages(lines, start) + body
    telling = [j for j in body[:12] if j in errors or _SAYS_WHY.search(lines[j][:WIDTH])]
    telling = [j for j in telling if not lines[j].endswith(":") or j in errors] or telling
    said = [j for j in telling if not lines[j].lstrip().startswith(("Failure/Error", "--- FAIL"))]
    headline = next(iter([j for j in said if j in errors] or said or errors or body), start)
    following = [j for j in body if j > headline]
    return [
        headline,
        start,
        *body[:2],
        *following[:2],
        *own[:1],
        *errors[-2:],
        *body[:12],
        *own[:3],
    ]


def _file_title(lines: list[str], start: int) -> list[int]:
    """ESLint and its like name a file once, above its problems."""
    if not _STYLISH.match(lines[start]):
        return []
    above = range(start - 1, max(start - 200, -1), -1)
    return [j for j in above if not lines[j][:1].isspace()][:1]


def _go_messages(lines: list[str], start: int) -> list[int]:
    """`go test -v` prints a test's messages as they come, before its result."""
    if not lines[start].startswith("--- FAIL: "):
        return []
    failed = {line.split()[2] for line in lines[start : start + 80] if _is_go_failure(line)}
    messages, running = [], ""
    for j in range(max(0, start - 300), start):
        if lines[j].startswith("=== "):
            running = lines[j].split()[-1]
        elif running in failed and lines[j].startswith("    ") and "--- " not in lines[j][:12]:
            messages.append(j)
    return messages[-12:]


def _is_go_failure(line: str) -> bool:
    return line.lstrip().startswith("--- FAIL: ")


def _headline(output: Output, at: int, span: range) -> str:
    text = output.lines[at].strip()
    if text.startswith("--- ") and output.clues[at] is Clue.ERROR:
        return f"The log shows a diff for {text[4:].split()[0].removeprefix('a/')}"
    if (
        text.endswith((":", ": |-"))
        and not text.startswith("Diff in")
        and at + 1 in span
        and output.clues[at + 1] is not Clue.FRAME
    ):
        text = f"{text.removesuffix(' |-')} {output.lines[at + 1].removeprefix('E ').strip()}"
    return text.removeprefix("E ").removeprefix("> ").strip()
