"""Chooses the lines to quote: a digest that stands alone, then detail for whoever fixes it."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from bot.signals.logs.causes import Cause, Output
from bot.signals.logs.clues import Clue
from bot.signals.logs.frames import is_foreign
from bot.signals.logs.text import PROBE
from bot.signals.redaction import redact

LIMIT = 4000
_DIGEST = 1500
_PROBES = 1200
_IN_FULL = "\nIn more detail:"
_RULE = re.compile(r"([=_*#.⎯─━═-])\1{7,}")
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
        self._steps = [output.lines for output, _ in findings]
        self._quoted: set[str] = set()

    def fill(self, passage: _Passage, allowance: int, width: int = 240) -> None:
        """Add the passage's next lines, while they fit and say something new."""
        allowance = min(allowance, self.room)
        for place, i in enumerate(passage.wanted):
            if allowance < 20:
                return
            line = self._steps[passage.step][i]
            if (passage.step, i) in self.chosen or line.strip() in self._quoted:
                continue
            text = shorten(line, width if place else width + 160)
            if len(text) >= allowance:
                if place or allowance < 120:
                    return
                text = shorten(text, allowance - 1)
            self.chosen[passage.step, i] = text
            if len(line.strip()) > 40:
                self._quoted.add(line.strip())
            allowance -= len(text) + 1
            self.room -= len(text) + 1

    def lacks(self, passage: _Passage) -> bool:
        return any(
            (passage.step, i) not in self.chosen
            and self._steps[passage.step][i].strip() not in self._quoted
            for i in passage.wanted
        )

    def lines(self, leading: range = range(0)) -> list[str]:
        order = sorted(self.chosen, key=lambda at: (at[0] > 0 or at[1] not in leading, at))
        return [self.chosen[at] for at in order]


def shorten(line: str, width: int) -> str:
    """Redacted first, because half a secret is not recognised."""
    line = _PADDING.sub("    ", _RULE.sub(r"\1\1\1\1", redact(line)))
    if len(line) <= width:
        return line
    line = line.strip() if line[:20].isspace() else line
    end = width // 3
    return line if len(line) <= width else f"{line[: width - end - 1]}…{line[-end:]}"


def write_excerpt(findings: Findings, headline: str, log: Iterable[str]) -> str:
    output, causes = findings[0]
    first = causes[0] if causes else Cause(Clue.PLAIN, "", [], range(0), 0)
    certain = first.clue >= Clue.DIAGNOSTIC
    main, report = _Passage(0, first.core), _Passage(0, _report(output, first))
    ending, others = _Passage(0, _ending(output)), _others(findings)

    lead = (
        shorten(headline, 160) if first.core and first.core[0] > sorted(first.core)[:3][-1] else ""
    )
    digest = _Page(findings, _DIGEST - len(lead) - 1)
    digest.fill(main, 650 if certain else 500 if first.clue >= Clue.MARK else 200)
    digest.fill(ending, 120 if certain else 400, width=160)
    for passage in others[:5]:
        digest.fill(_Passage(passage.step, passage.wanted[:2]), 260, width=160)
    digest.fill(main, 400)
    for passage in others[:8]:
        digest.fill(passage, 250, width=180)
    digest.fill(report, digest.room)
    for passage in others:
        digest.fill(passage, digest.room)
    # A short log is all context, such as what a test printed where the runner does not capture it.
    rest = ending if not certain or len(output.lines) <= 60 else _Passage(0, ending.wanted[:3])
    digest.fill(rest, digest.room)

    opening = [lead, *digest.lines(first.span)]
    opening += _probes(log, opening)
    detail = _Page(findings, LIMIT - len("\n".join([*opening, _IN_FULL, ""])))
    passages = [
        (report, 1500),
        (rest, 200 if certain else 700),
        *((other, 400) for other in others),
    ]
    passages = [(passage, share) for passage, share in passages if digest.lacks(passage)]
    for passage, share in passages:
        detail.fill(passage, share, width=300)
    for passage, _ in passages:
        detail.fill(passage, detail.room, width=300)
    closing = [_IN_FULL, *detail.lines(first.span)] if detail.chosen else []
    return "\n".join(filter(None, opening + closing))


def _report(output: Output, cause: Cause) -> list[int]:
    """A whole report: its core, what the test printed, then outwards from the headline."""
    lines = [i for i in cause.span if _worth_quoting(output, i)]
    captured = next((i for i in lines if "- Captured " in output.lines[i][:80]), cause.span.stop)
    printed = [i for i in lines if i >= captured]
    near = sorted((i for i in lines if i < captured), key=lambda i: abs(i - cause.core[0]))
    wanted = [*cause.core[:5], *printed[:4], *cause.core, *near[:8], *printed[:10], *printed[-5:]]
    return list(dict.fromkeys([*wanted, *near, *printed]))


def _worth_quoting(output: Output, i: int) -> bool:
    clue = output.clues[i]
    return clue is not Clue.NOISE and not (clue is Clue.FRAME and is_foreign(output.lines[i]))


def _ending(output: Output) -> list[int]:
    """A tool that has no patterns here still tends to explain itself last."""
    last = range(len(output.lines) - 1, max(len(output.lines) - 300, -1), -1)
    said = [i for i in last if output.clues[i] >= Clue.PLAIN][:60]
    # A hang shows in what began last, and a quiet tool's failure in what it did last.
    begun = [i for i in last[:6] if output.clues[i] is Clue.PROGRESS][:1]
    return [*said[:3], *begun, *said[3:]]


def _others(findings: Findings) -> list[_Passage]:
    """Further causes, varied: each step and each kind of clue gets a turn before any has two."""
    ranked = []
    for step, (output, causes) in enumerate(findings):
        certain = bool(causes) and causes[0].clue >= Clue.DIAGNOSTIC
        floor = 9.0 if certain else 4.5
        turns: Counter[Clue] = Counter()
        if step and not causes:
            ranked.append((1.0, _Passage(step, _ending(output)[:5])))
        for place, cause in enumerate(causes):
            if (place and cause.score < floor) or not (step or place):
                continue
            rank = (causes[0].score - cause.score) / 2 + turns[cause.clue] + 8 * cause.repeat
            turns[cause.clue] += not cause.repeat
            wanted = cause.core[:2] if cause.repeat else cause.core
            ranked.append((rank * 2 + 0.5 if step else rank, _Passage(step, wanted)))
    return [passage for _, passage in sorted(ranked, key=lambda pair: pair[0])[:60]]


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
