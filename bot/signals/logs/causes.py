"""Groups a step's lines into reports of things that went wrong, the likeliest cause first."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import accumulate

from bot.signals.logs.headline import PYTEST_TITLE, find_core, headline_at
from bot.signals.logs.line_kinds import Clue
from bot.signals.logs.output import Output
from bot.signals.logs.signatures import outline

_LONGEST_REPORT = 2000
_MOST_CAUSES = 200
_DISTANCE = {Clue.NOISE: 0.0, Clue.FRAME: 0.0, Clue.PROGRESS: 0.3, Clue.WARNING: 0.5}
_PYTEST_BANNER = re.compile(r"=++ .* =++$|-++ (?:coverage:|generated \w++ file)|!!!++ ")
_PREFIXES = ("npm ", "[error]", "[ERROR]", "E: ")
_LEADING_PLACE = re.compile(r"^[^\s:(]++[:(]\d[\d:,)]*+ ")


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


def find_causes(output: Output) -> list[Cause]:
    spans = list(report_spans(output))
    scores = _scores(output, spans)
    ranked = sorted(range(len(spans)), key=lambda n: -scores[n])
    best, rest = ranked[:_MOST_CAUSES], ranked[_MOST_CAUSES:]
    if rest and output.clues[spans[best[0]].start] is Clue.TEST:
        # However many tests fail, a type checker or a linter in the same step is heard too.
        best += [n for n in rest if output.clues[spans[n].start] is Clue.DIAGNOSTIC][:20]
    seen: set[str] = set()
    causes = []
    for n in best:
        core = find_core(output, spans[n])
        clue, span = output.clues[spans[n].start], range(min(core), spans[n].stop)
        headline = headline_at(output, core[0], span)
        gist = outline(_LEADING_PLACE.sub("", headline))
        causes.append(Cause(clue, headline, core, span, scores[n], repeat=gist in seen))
        seen.add(gist)
    return causes


def is_certain(output: Output, causes: list[Cause]) -> bool:
    """Whether a test's report explains the failure, or diagnostics that go on to near the end."""
    if causes and causes[0].clue is Clue.DIAGNOSTIC:
        return Clue.DIAGNOSTIC in output.clues[-150:]
    return bool(causes) and causes[0].clue is Clue.TEST and len(causes[0].span) > 1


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
        # A runner may list a test's name first and report on it later.
        bare = clue is Clue.TEST and len(span) == 1
        scores.append(clue + (3.0 - 0.1 * bare if clue >= Clue.DIAGNOSTIC else 3.5 * nearness))
    return scores[::-1]


def _passes_on_a_failure(output: Output, span: range) -> bool:
    """A script's traceback over a command's exit status says less than that command did."""
    traceback = output.lines[span.start].startswith("Traceback")
    return traceback and Clue.VERDICT in output.clues[span.start : span.stop]


def report_spans(output: Output) -> Iterator[range]:
    end = 0
    for i, clue in enumerate(output.clues):
        if i >= end and clue >= Clue.HINT and clue is not Clue.VERDICT:
            end = _end(output, i)
            yield range(i, end)


def _end(output: Output, start: int) -> int:
    lines, clues = output.lines, output.clues
    limit = min(len(lines), start + _LONGEST_REPORT)
    rest = range(start + 1, limit)
    if PYTEST_TITLE.match(lines[start]):
        ends = (j for j in rest if PYTEST_TITLE.match(lines[j]) or _PYTEST_BANNER.match(lines[j]))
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
    if at == start + 1 and clue is Clue.VERDICT and title.endswith(":"):
        return True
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
