"""Chooses the lines to quote: a digest that stands alone, then detail for whoever fixes it."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import count

from bot.signals.logs import quoted_lines
from bot.signals.logs.causes import Cause, is_certain
from bot.signals.logs.line_kinds import WIDTH, Clue
from bot.signals.logs.output import Output
from bot.signals.logs.paths import WORKSPACE
from bot.signals.logs.text import PROBE
from bot.signals.redaction import redact

LIMIT = 4000
_DIGEST = 1500
_PROBES = 1200
_WIDEST = 700
_NO_CAUSE = Cause(Clue.PLAIN, "", [], range(0), 0)
_IN_FULL = "\nIn more detail:"
_RULE = re.compile(r"([=_*#.⎯─━═┈-])\1{7,}")
_FOLDERS = re.compile(r"(?<![\w.:/@+-])/(?:[\w.@+-]++/){2,}(?=[\w.@+-]++/[\w.@+-]++/)")
_PASSED_ON = re.compile(r"(?i)non-zero exit|exit(?:ed with)? (?:status|code)|command failed")
_PADDING = re.compile(r"(?<=\S\S) {12,}")

Findings = Sequence[tuple[Output, list[Cause]]]
"""Each failed step's output with its causes."""


@dataclass(frozen=True)
class _Passage:
    """Lines of one step, the most wanted first."""

    step: int
    wanted: Sequence[int]


@dataclass(frozen=True)
class _Choice:
    """What there is to quote."""

    main: _Passage
    report: _Passage
    around: _Passage
    ending: _Passage
    likely: list[_Passage]
    unlikely: list[_Passage]


class _Page:
    """Lines are chosen by worth, and printed in the log's order."""

    def __init__(self, findings: Findings, room: int, after: "_Page | None" = None) -> None:
        self.room = room
        self.chosen: dict[tuple[int, int], str] = {}
        self._outputs = [output for output, _ in findings]
        self._before: dict[tuple[int, int], str] = after.chosen if after else {}
        self._quoted: set[str] = set(after._quoted) if after else set()

    def fill(
        self, passage: _Passage, allowance: int, width: int = 150, *, again: bool = False
    ) -> None:
        """Add the passage's next lines while they fit. Lines that tell of errors may be wider.

        With `again`, lines of the page before come too, cut short, to keep the passage whole.
        """
        allowance = min(allowance, self.room)
        output = self._outputs[passage.step]
        for place, i in enumerate(passage.wanted):
            if allowance < 20:
                return
            repeated = again and (passage.step, i) in self._before.keys() - self.chosen.keys()
            if self._has(passage.step, i) and not repeated:
                continue
            telling = output.clues[i] >= Clue.MARK or not place
            text = shorten(output.lines[i], 100 if repeated else width + 220 * telling)
            if self._is_drumming(text):
                continue
            if len(text) >= allowance:
                if not telling or allowance < 150:
                    return
                text = shorten(text, allowance - 1)
            self.chosen[passage.step, i] = text
            if len(output.lines[i].strip()) > 40:
                self._quoted.add(output.lines[i].strip())
            allowance -= len(text) + 1
            self.room -= len(text) + 1

    def complete(self, wanted: Sequence[int]) -> None:
        """Quote in full the first of these lines of the first step that the page before cut."""
        for i in wanted:
            shown = self._before.get((0, i), "")
            text = shorten(self._outputs[0].lines[i], _WIDEST)
            was_cut = "…" in shown.replace("…/", "") and (0, i) not in self.chosen
            if was_cut and len(shown) < len(text) < self.room:
                self.room -= len(text) + 1
                self.chosen[0, i] = text
                return

    def left_out(self, passage: _Passage) -> bool:
        return not all(self._has(passage.step, i) for i in passage.wanted)

    def lines(self, leading: range) -> list[str]:
        order = sorted(self.chosen, key=lambda at: (at[0] > 0 or at[1] not in leading, at))
        return [self.chosen[at] for at in order]

    def _is_drumming(self, text: str) -> bool:
        """A line that is here twice has made its point, unless it is mere punctuation."""
        return len(text.strip()) > 12 and list(self.chosen.values()).count(text) >= 2

    def _has(self, step: int, i: int) -> bool:
        placed = (step, i) in self.chosen or (step, i) in self._before
        return placed or self._outputs[step].lines[i].strip() in self._quoted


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
    likely, unlikely = _others(findings)
    if not certain and first.core:
        likely.insert(0, _Passage(0, quoted_lines.named_earlier(output, first)))
        likely.insert(3, _Passage(0, quoted_lines.lead_up(output, first)))
    end = len(output.lines)
    choice = _Choice(
        main=_Passage(0, first.core),
        report=_Passage(0, quoted_lines.report(output, first)),
        around=_Passage(0, quoted_lines.around(output, first.span or range(end, end))),
        ending=_Passage(0, quoted_lines.ending(output, certain=certain)),
        likely=[passage for passage in likely if passage.wanted],
        unlikely=unlikely,
    )
    buried = first.core and first.core[0] > sorted(first.core)[:3][-1]
    lead = shorten(headline, 160) if buried else ""
    digest = _Page(findings, _DIGEST - len(lead) - 1)
    _fill_digest(digest, choice, first.clue, certain=certain)

    opening = [lead, *digest.lines(first.span)]
    opening += _probes(log, opening)
    detail = _Page(findings, LIMIT - len("\n".join([*opening, _IN_FULL, ""])), after=digest)
    if first.clue is Clue.TEST and digest.left_out(choice.report):
        # A failing test's source and output are of use only in one piece.
        detail.fill(choice.report, 1400, width=220, again=True)
    _fill_detail(detail, choice, output, certain=certain)
    closing = [_IN_FULL, *detail.lines(first.span)] if detail.chosen else []
    return "\n".join(filter(None, opening + closing))


def _fill_digest(page: _Page, choice: _Choice, clue: Clue, *, certain: bool) -> None:
    page.fill(choice.main, 650 if certain else 500 if clue >= Clue.MARK else 200, width=220)
    page.fill(choice.ending, 150 if certain else 450)
    for passage in choice.likely[:5]:
        page.fill(_Passage(passage.step, passage.wanted[:2]), 280)
    page.fill(choice.main, 400, width=220)
    for passage in choice.likely[:8]:
        page.fill(passage, 250)
    page.fill(choice.report if certain else choice.ending, page.room if certain else 400)
    for passage in (*choice.likely, *([] if certain else choice.unlikely)):
        page.fill(passage, 400)
    page.fill(choice.ending, 400 if certain else page.room)


def _fill_detail(page: _Page, choice: _Choice, output: Output, *, certain: bool) -> None:
    """Every candidate has a small share before any has a large one."""
    errors = _Passage(0, quoted_lines.one_of_each(output, Clue.MARK, Clue.STOP))
    hints = _Passage(0, quoted_lines.one_of_each(output, Clue.WARNING, Clue.VERDICT))
    shares = [
        (choice.report, 300 if certain else 500),
        *((passage, 300) for passage in choice.likely[:3]),
        (choice.ending, 250 if certain else 500),
        (_Passage(0, quoted_lines.earliest_error(output)), 200),
        (errors, 400),
        (choice.around, 100 if certain else 300),
        *((passage, 200) for passage in (*choice.likely[3:6], *choice.unlikely[:3])),
        (_Passage(0, [] if certain else quoted_lines.opening(output)), 150),
        (hints, 0 if certain else 300),
        (choice.report, 600),
        *((passage, 300) for passage in (*choice.likely, *choice.unlikely)),
    ]
    page.complete([*choice.main.wanted[:4], *choice.ending.wanted[:2]])
    page.complete([i for other in choice.likely[:3] if not other.step for i in other.wanted[:1]])
    for passage, share in shares:
        page.fill(passage, share, width=220)
    last = _Passage(0, quoted_lines.ending(output, certain=False))
    for share in (500, LIMIT):
        for passage in (choice.report, errors, last, *choice.likely[:3], hints, choice.around):
            page.fill(passage, share, width=220)


def _others(findings: Findings) -> tuple[list[_Passage], list[_Passage]]:
    """Further causes, likely and not. Each step, clue and wording has a turn before any has two."""
    likely: list[tuple[float, _Passage]] = []
    unlikely: list[tuple[float, _Passage]] = []
    for step, (output, causes) in enumerate(findings):
        if step:
            ending = _Passage(step, quoted_lines.ending(output, certain=False)[:6])
            (unlikely if causes else likely).append((6.0 if causes else 1.0, ending))
        if not causes:
            continue
        best, turns = causes[0].score, Counter[Clue | str]()
        turns[causes[0].headline[:5]] += 1
        # A test that only saw a command fail says less than that command did.
        least = min(best - 2.5, 8.0 if _PASSED_ON.search(causes[0].headline[:WIDTH]) else 9.0)
        repeats = count()
        for cause in causes[0 if step else 1 :]:
            kinds = (cause.clue, cause.headline[:5])
            rank = (best - cause.score + turns[kinds[0]] + turns[kinds[1]]) / 2 + 8 * cause.repeat
            turns.update(() if cause.repeat else kinds)
            passage = _Passage(step, cause.core[:2] if cause.repeat else cause.core)
            entry = (rank * 2 + 0.5 if step else rank, passage)
            if cause.repeat and next(repeats) >= (0 if step else 5):
                unlikely.append((entry[0] + 20, passage))
            elif cause.score >= least:
                likely.append(entry)
            elif cause.score >= min(best - 1, 5.0) and not cause.repeat:
                unlikely.append((entry[0], _Passage(step, cause.core[:3])))
        if causes[0].clue < Clue.DIAGNOSTIC:
            unlikely.append((3.0 * step, _Passage(step, quoted_lines.earliest_error(output))))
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
