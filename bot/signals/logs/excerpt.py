"""Chooses the lines to quote: a digest that stands alone, then detail for whoever fixes it."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field

from bot.signals.logs.causes import Cause, Output
from bot.signals.logs.clues import Clue
from bot.signals.logs.frames import is_foreign
from bot.signals.logs.text import PROBE
from bot.signals.redaction import redact

LIMIT = 4000
_DIGEST = 1500
_PROBES = 1200
_PADDING = re.compile(r"([ =_*#.⎯─━═-])\1{7,}")

Findings = Sequence[tuple[Output, list[Cause]]]
"""Each failed step's output with its causes."""


@dataclass
class _Passage:
    """Lines that are quoted together, in the log's order."""

    output: Output
    wanted: Sequence[int]
    chosen: dict[int, str] = field(default_factory=dict)

    def text(self) -> str:
        return "\n".join(self.chosen[i] for i in sorted(self.chosen))


class _Page:
    def __init__(self, room: int) -> None:
        self.room = room
        self.quoted: set[str] = set()

    def fill(self, passage: _Passage, allowance: int, width: int = 240) -> None:
        """Add the passage's next lines, while they fit and say something new."""
        allowance = min(allowance, self.room)
        for i in passage.wanted:
            if allowance < 20:
                return
            key = passage.output.lines[i].strip()
            if i in passage.chosen or (
                key in self.quoted and (len(key) > 30 or not passage.chosen)
            ):
                continue
            text = shorten(passage.output.lines[i], width if passage.chosen else width + 160)
            if len(text) >= allowance:
                if passage.chosen or allowance < 120:
                    return
                text = shorten(text, allowance - 1)
            passage.chosen[i] = text
            self.quoted.add(key)
            allowance -= len(text) + 1
            self.room -= len(text) + 1


def shorten(line: str, width: int) -> str:
    """Redacted first, because half a secret is not recognised."""
    line = redact(line)
    body = line.lstrip()
    line = line[: len(line) - len(body)][:16] + _PADDING.sub(r"\1\1\1\1", body)
    if len(line) <= width:
        return line
    end = width // 3
    return f"{line[: width - end - 1]}…{line[-end:]}"


def write_excerpt(findings: Findings, headline: str, log: Iterable[str]) -> str:
    output, causes = findings[0]
    first = causes[0] if causes else None
    lead = [] if first is None or _leads(first) else [shorten(headline, 160)]
    page = _Page(_DIGEST - sum(len(line) + 1 for line in lead))
    main = _Passage(output, first.core if first else [])
    ending = _Passage(output, _ending(output))
    others = _others(findings)

    certain = first is not None and first.clue >= Clue.DIAGNOSTIC
    page.fill(main, 750 if certain else 550 if first and first.clue >= Clue.MARK else 250)
    page.fill(ending, 160 if certain else 450, width=160)
    for passage in others[:4]:
        page.fill(passage, 280, width=180)
    page.fill(main, page.room)
    if first and (certain or not others):
        main.wanted = _detail(output, first)
        page.fill(main, page.room)
    for passage in others:
        page.fill(passage, 280, width=180)
    page.fill(ending, 0 if certain else page.room)
    digest = [*lead, *(passage.text() for passage in (main, *others, ending))]

    probes = _probes(log, page.quoted)
    page.room += LIMIT - _DIGEST - len(probes) - 1
    detail = _details(page, main, others, ending, certain=certain)
    return "\n".join(filter(None, (*digest, probes, *detail)))[:LIMIT]


def _leads(cause: Cause) -> bool:
    """Whether the headline is among the first lines anyway."""
    return cause.core[0] in sorted(cause.core)[:3]


def _details(
    page: _Page, main: _Passage, others: list[_Passage], ending: _Passage, *, certain: bool
) -> list[str]:
    fuller = _Passage(main.output, [i for i in main.wanted if i not in main.chosen])
    if fuller.wanted:
        # The key lines come again, so that the source around them reads in one piece.
        page.quoted -= {main.output.lines[i].strip() for i in main.wanted[:3]}
        fuller.wanted = [*main.wanted[:3], *fuller.wanted]
        page.fill(fuller, 1600, width=300)
    rest = [
        _Passage(passage.output, [i for i in passage.wanted if i not in passage.chosen])
        for passage in (*others, ending)
    ]
    page.fill(rest[-1], 300 if certain else 700)
    for allowance in (350, 1000):
        for passage in rest[:-1]:
            page.fill(passage, allowance)
    page.fill(fuller, page.room)
    page.fill(rest[-1], 0 if certain else page.room)
    return [passage.text() for passage in (fuller, *rest)]


def _detail(output: Output, cause: Cause) -> list[int]:
    """The rest of a report: what the test printed, then outwards from the headline."""
    lines = [i for i in cause.span if _worth_quoting(output, i)]
    captured = next((i for i in lines if "- Captured " in output.lines[i][:80]), cause.span.stop)
    printed = [i for i in lines if i >= captured]
    near = sorted((i for i in lines if i < captured), key=lambda i: abs(i - cause.core[0]))
    return list(
        dict.fromkeys([*cause.core, *near[:8], *printed[:8], *printed[-5:], *near, *printed])
    )


def _worth_quoting(output: Output, i: int) -> bool:
    clue = output.clues[i]
    return clue is not Clue.NOISE and not (clue is Clue.FRAME and is_foreign(output.lines[i]))


def _ending(output: Output) -> list[int]:
    """A tool that this module does not know still tends to explain itself last."""
    last = range(len(output.lines) - 1, max(len(output.lines) - 300, -1), -1)
    quiet = (Clue.NOISE, Clue.FRAME, Clue.PROGRESS)
    return [i for i in last if output.clues[i] not in quiet][:60]


def _others(findings: Findings) -> list[_Passage]:
    """Further causes. Each later step's first comes early, and those that repeat come last."""
    ranked = []
    for number, (output, causes) in enumerate(findings):
        floor = Clue.ERROR if causes and causes[0].clue >= Clue.DIAGNOSTIC else Clue.HINT
        if number and not causes:
            ranked.append((1.5, _Passage(output, _ending(output)[:5])))
        for place, cause in enumerate(causes[:40]):
            if (number or place) and cause.clue >= floor:
                rank = (place * 3 + 1.5 if number else place) + 20 * cause.repeat
                ranked.append((rank, _Passage(output, cause.core[: 2 if cause.repeat else None])))
    return [passage for _, passage in sorted(ranked, key=lambda pair: pair[0])]


def _probes(log: Iterable[str], quoted: set[str]) -> str:
    """The first and the last of the probes' lines, as many as fit."""
    found = dict.fromkeys(line[:4000].strip() for line in log if PROBE in line)
    lines = [line for line in found if line not in quoted]
    chosen: dict[int, str] = {}
    room = _PROBES
    for i in sorted(range(len(lines)), key=lambda i: min(i, len(lines) - 1 - i)):
        text = shorten(lines[i], 240)
        room -= len(text) + 1
        if room < 0:
            break
        chosen[i] = text
        quoted.add(lines[i])
    return "\n".join(chosen[i] for i in sorted(chosen))
