"""Lines worth quoting beyond a step's ranked reports, in case the ranking is wrong.

Each function gives indexes of `Output.lines`, the most wanted first.
"""

import re
from collections import Counter
from collections.abc import Iterator
from itertools import chain, islice, takewhile

from bot.signals.logs.causes import Cause
from bot.signals.logs.clues import WIDTH, Clue
from bot.signals.logs.frames import WORKSPACE
from bot.signals.logs.output import Output
from bot.signals.logs.shapes import outline

_WORD = re.compile(r"\w{8,}+")
_NOT_PROSE = re.compile(r"[a-z][_A-Z\d]")
_PARTICULARS = re.compile(r"(?<!\S)[^\s/]*+/\S*+|'[^']*+'|\"[^\"]*+\"|`[^`]*+`")
_MOST_MENTIONS = 4
_MOST_SEARCHED = 3000


def named_earlier(output: Output, cause: Cause) -> list[int]:
    """A summary only names what failed. The reason is where that name failed before."""
    names = {name for i in cause.core[:3] if i >= cause.span.start for name in _names(output, i)}
    earlier = [i for i in range(cause.span.start) if output.clues[i] >= Clue.HINT]
    mentions = {i: names & _names(output, i) for i in earlier[-_MOST_SEARCHED:]} if names else {}
    times = Counter(chain.from_iterable(mentions.values()))
    rare = {name for name, n in times.items() if n <= _MOST_MENTIONS}
    found = [i for i, named in mentions.items() if named & rare]
    if not found:
        return []
    at = max(found, key=lambda i: (output.clues[i] >= Clue.MARK, len(mentions[i] & rare)))
    above = _unbroken(output, range(at - 1, max(at - 60, -1), -1))
    below = _unbroken(output, range(at + 1, min(at + 6, cause.span.start)))
    telling = [i for i in reversed(above) if output.clues[i] > Clue.PLAIN]
    return [at, *telling[:2], *below[:1], *above[:4], *below[1:], *above[:-4:-1], *above[4:10]]


def _names(output: Output, i: int) -> set[str]:
    words = _WORD.findall(WORKSPACE.sub("", output.lines[i][:WIDTH]))
    return {w for w in words if _NOT_PROSE.search(w) and not w.endswith(("Error", "Exception"))}


def _unbroken(output: Output, lines: range) -> list[int]:
    """As far as the next result or rule."""
    return list(takewhile(lambda i: Clue.FRAME <= output.clues[i] < Clue.MARK, lines))


def around(output: Output, span: range) -> list[int]:
    """Outwards from a report, and twice as far up, since a reason tends to come before a result."""
    near = range(max(0, span.start - 200), min(len(output.lines), span.stop + 100))
    said = [i for i in near if output.clues[i] >= Clue.PLAIN and i not in span]
    return sorted(said, key=lambda i: max(span.start - i, 2 * (i + 1 - span.stop)))


def opening(output: Output) -> list[int]:
    """A tool that refuses its arguments says why first, and then prints its manual."""
    return [i for i, clue in enumerate(output.clues[:3]) if clue >= Clue.PLAIN]


def earliest_error(output: Output) -> list[int]:
    """It may be what set off the rest, however far from the end it is."""
    for least in (Clue.ERROR, Clue.MARK):
        for i, clue in enumerate(output.clues):
            if clue >= least:
                return [i, *_unbroken(output, range(i + 1, min(i + 3, len(output.lines))))]
    return []


def one_of_each(output: Output, least: Clue, most: Clue) -> list[int]:
    """One line for each wording, from both ends of the step inwards, with what it announces."""
    lines = [i for i, clue in enumerate(output.clues) if least <= clue <= most]
    inwards = chain.from_iterable(zip(reversed(lines), lines, strict=True))
    return list(islice(_new_wordings(output, islice(inwards, _MOST_SEARCHED)), 80))


def _new_wordings(output: Output, lines: Iterator[int]) -> Iterator[int]:
    seen = set()
    for i in lines:
        wording = _PARTICULARS.sub("", outline(output.lines[i]))
        if wording not in seen:
            seen.add(wording)
            yield i
            if output.lines[i].endswith(":") and i + 1 < len(output.lines):
                yield i + 1
