"""Chooses the lines to quote: a digest that stands alone, then detail for whoever fixes it."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import count

from bot.signals.logs.causes import Cause, is_certain
from bot.signals.logs.clues import TOTAL, WIDTH, Clue
from bot.signals.logs.frames import WORKSPACE, is_foreign
from bot.signals.logs.output import Output
from bot.signals.logs.shapes import outline
from bot.signals.logs.text import PROBE
from bot.signals.redaction import redact

LIMIT = 4000
_DIGEST = 1500
_PROBES = 1200
_NO_CAUSE = Cause(Clue.PLAIN, "", [], range(0), 0)
_IN_FULL = "\nIn more detail:"
_RULE = re.compile(r"([=_*#.⎯─━═-])\1{7,}")
_FOLDERS = re.compile(r"(?<![\w.:/@+-])/(?:[\w.@+-]++/){2,}(?=[\w.@+-]++/[\w.@+-]++/)")
_PADDING = re.compile(r"(?<=\S\S) {12,}")

Findings = Sequence[tuple[Output, list[Cause]]]
"""Each failed step's output with its causes."""


@dataclass(frozen=True)
class _Passage:
    """Lines of one step, the most wanted first."""

    step: int
    wanted: Sequence[int]


class _Page:
    """Lines are chosen by worth, and printed in the log's order."""

    def __init__(self, findings: Findings, room: int) -> None:
        self.room = room
        self.chosen: dict[tuple[int, int], str] = {}
        self._outputs = [output for output, _ in findings]
        self._quoted: set[str] = set()

    def fill(self, passage: _Passage, allowance: int, width: int = 150) -> None:
        """Add the passage's next lines while they fit. Lines that tell of errors may be wider."""
        allowance = min(allowance, self.room)
        output = self._outputs[passage.step]
        for place, i in enumerate(passage.wanted):
            if allowance < 20:
                return
            if self._has(passage.step, i):
                continue
            telling = output.clues[i] >= Clue.MARK or not place
            text = shorten(output.lines[i], width + 220 * telling)
            if len(text) >= allowance:
                if not telling or allowance < 150:
                    return
                text = shorten(text, allowance - 1)
            self.chosen[passage.step, i] = text
            if len(output.lines[i].strip()) > 40:
                self._quoted.add(output.lines[i].strip())
            allowance -= len(text) + 1
            self.room -= len(text) + 1

    def left_out(self, passage: _Passage) -> _Passage:
        """What is not on this page, under the passage's first line to show what it belongs to."""
        rest = [i for i in passage.wanted if not self._has(passage.step, i)]
        return _Passage(passage.step, [passage.wanted[0], *rest] if rest else [])

    def lines(self, leading: range) -> list[str]:
        order = sorted(self.chosen, key=lambda at: (at[0] > 0 or at[1] not in leading, at))
        return [self.chosen[at] for at in order]

    def _has(self, step: int, i: int) -> bool:
        return (step, i) in self.chosen or self._outputs[step].lines[i].strip() in self._quoted


def shorten(line: str, width: int) -> str:
    """Redacted first, because half a secret is not recognised."""
    line = _PADDING.sub("    ", _RULE.sub(r"\1\1\1\1", WORKSPACE.sub("", redact(line))))
    if len(line) > width:
        line = _FOLDERS.sub("…/", line.strip() if line[:20].isspace() else line)
    end = width // 3
    return line if len(line) <= width else f"{line[: width - end - 1]}…{line[-end:]}"


def write_excerpt(findings: Findings, headline: str, log: Iterable[str]) -> str:
    output, causes = findings[0]
    first = causes[0] if causes else _NO_CAUSE
    certain = is_certain(output, causes)
    main, report = _Passage(0, first.core), _Passage(0, _report(output, first))
    ending = _Passage(0, _ending(output, certain=certain))
    likely, unlikely = _others(findings)

    buried = first.core and first.core[0] > sorted(first.core)[:3][-1]
    lead = shorten(headline, 160) if buried else ""
    digest = _Page(findings, _DIGEST - len(lead) - 1)
    digest.fill(main, 650 if certain else 500 if first.clue >= Clue.MARK else 200, width=220)
    digest.fill(ending, 150 if certain else 450)
    for passage in likely[:5]:
        digest.fill(_Passage(passage.step, passage.wanted[:2]), 280)
    digest.fill(main, 400, width=220)
    for passage in likely[:8]:
        digest.fill(passage, 250)
    digest.fill(report if certain else ending, digest.room if certain else 400)
    for passage in (*likely, *([] if certain else unlikely)):
        digest.fill(passage, 400)
    digest.fill(ending, 400 if certain else digest.room)

    opening = [lead, *digest.lines(first.span)]
    opening += _probes(log, opening)
    detail = _Page(findings, LIMIT - len("\n".join([*opening, _IN_FULL, ""])))
    shares = [
        # The first report comes again as a whole, so that its source reads in one piece.
        (report if digest.left_out(report).wanted else _Passage(0, []), 1500 if certain else 800),
        *((digest.left_out(passage), 350) for passage in likely[:4]),
        (digest.left_out(ending), 400 if certain else 800),
        *((digest.left_out(passage), 300) for passage in (*likely[4:], *unlikely)),
    ]
    for passage, share in shares:
        detail.fill(passage, share, width=220)
    for passage, _ in shares[:5]:
        detail.fill(passage, detail.room, width=220)
    closing = [_IN_FULL, *detail.lines(first.span)] if detail.chosen else []
    return "\n".join(filter(None, opening + closing))


def _report(output: Output, cause: Cause) -> list[int]:
    """A whole report: its core, what the test printed, then outwards from the headline."""
    lines = [i for i in cause.span if _worth_quoting(output, i)]
    captured = next((i for i in lines if "- Captured " in output.lines[i][:80]), cause.span.stop)
    printed = [i for i in lines if i >= captured]
    near = sorted((i for i in lines if i < captured), key=lambda i: abs(i - cause.core[0]))
    alarming = [i for i in printed if output.clues[i] >= Clue.MARK][:3]
    wanted = [
        *cause.core[:5],
        *printed[:4],
        *alarming,
        *cause.core,
        *near[:8],
        *printed[:10],
        *printed[-5:],
    ]
    return list(dict.fromkeys([*wanted, *near, *printed]))


def _worth_quoting(output: Output, i: int) -> bool:
    """Not a library's frame, nor the source and carets that Python prints under one."""
    frame = i
    while frame > max(0, i - 2) and output.clues[frame] is not Clue.FRAME:
        if not output.lines[frame].startswith("    "):
            break
        frame -= 1
    line = output.lines[frame]
    foreign = (
        output.clues[frame] is Clue.FRAME and is_foreign(line) and (frame == i or ".py" in line)
    )
    return output.clues[i] is not Clue.NOISE and not foreign


def _ending(output: Output, *, certain: bool) -> list[int]:
    """A tool that has no patterns here still tends to explain itself last."""
    clues = output.clues
    last = range(len(clues) - 1, max(len(clues) - 300, -1), -1)
    times = Counter(outline(output.lines[i]) for i in last)
    routine = {i for i in last if times[outline(output.lines[i])] > 3 or output.lines[i][0] == "+"}
    said = [
        i for i in last if clues[i] > Clue.PLAIN or (clues[i] is Clue.PLAIN and i not in routine)
    ][:60]
    totals = [i for i in said[:25] if TOTAL.match(output.lines[i][:WIDTH])][:1]
    if certain:
        # A short log is all context, such as what a test printed if the runner did not capture it.
        return [*totals, *said[: 30 if len(clues) <= 30 else 8]]
    # A hang shows in what began last, and a quiet tool's failure in what it did last.
    begun = [i for i in last[:6] if clues[i] is Clue.PROGRESS or i in routine][:1]
    hints = [i for i in said[:30] if clues[i] in (Clue.HINT, Clue.WARNING)]
    return [*said[:2], *totals, *begun, *said[2:6], *hints[:3], *said[6:]]


def _others(findings: Findings) -> tuple[list[_Passage], list[_Passage]]:
    """Further causes, likely and not. Each step and kind of clue has a turn before any has two."""
    likely: list[tuple[float, _Passage]] = []
    unlikely: list[tuple[float, _Passage]] = []
    for step, (output, causes) in enumerate(findings):
        if step:
            ending = _Passage(step, _ending(output, certain=False)[:6])
            (unlikely if causes else likely).append((1.0, ending))
        if not causes:
            continue
        best, turns = causes[0].score, Counter[Clue]()
        repeats = count()
        for cause in causes[0 if step else 1 :]:
            rank = (best - cause.score) / 2 + turns[cause.clue] / 2 + 8 * cause.repeat
            turns[cause.clue] += not cause.repeat
            passage = _Passage(step, cause.core[:2] if cause.repeat else cause.core)
            entry = (rank * 2 + 0.5 if step else rank, passage)
            if cause.repeat and next(repeats) >= (0 if step else 5):
                unlikely.append((entry[0] + 20, passage))
            elif cause.score >= min(best - 2.5, 9.0):
                likely.append(entry)
            elif cause.score >= min(best - 1, 5.0) and not cause.repeat:
                unlikely.append((entry[0], _Passage(step, cause.core[:3])))
        # The earliest error may be what set off the rest, however far from the end it is.
        errors = [cause for cause in causes if cause.clue >= Clue.MARK]
        if errors and causes[0].clue < Clue.DIAGNOSTIC:
            earliest = min(errors, key=lambda cause: cause.span.start)
            unlikely.append((0.0, _Passage(step, earliest.core[:4])))
    return _best(likely), _best(unlikely)


def _best(ranked: list[tuple[float, _Passage]]) -> list[_Passage]:
    return [passage for _, passage in sorted(ranked, key=lambda pair: pair[0])[:40]]


def _probes(log: Iterable[str], quoted: list[str]) -> list[str]:
    """The first and the last of the probes' lines, as many as fit."""
    lines = list(dict.fromkeys(line[:4000].rstrip() for line in log if PROBE in line))
    chosen: dict[int, str] = {}
    room = _PROBES
    for i in sorted(range(len(lines)), key=lambda i: min(i, len(lines) - 1 - i)):
        text = shorten(lines[i], 240)
        if text not in quoted:
            room -= len(text) + 1
            if room < 0:
                break
            chosen[i] = text
    return [chosen[i] for i in sorted(chosen)]
