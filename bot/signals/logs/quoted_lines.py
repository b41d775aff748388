"""Lines worth quoting: the first report, and other places in case the ranking is wrong.

Each function gives indexes of `Output.lines`, the most wanted first.
"""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator
from itertools import chain, islice, takewhile

from bot.signals.logs.causes import Cause
from bot.signals.logs.headline import captured_from
from bot.signals.logs.line_kinds import TOTAL, WIDTH, Clue
from bot.signals.logs.output import Output
from bot.signals.logs.paths import WORKSPACE, is_foreign
from bot.signals.logs.signatures import outline

_WORD = re.compile(r"\w{8,}+")
_NOT_PROSE = re.compile(r"[a-z][_A-Z\d]")
_PARTICULARS = re.compile(r"(?<!\S)[^\s/]*+/\S*+|'[^']*+'|\"[^\"]*+\"|`[^`]*+`")
_MOST_MENTIONS = 4
_MOST_SEARCHED = 3000
_LEAST_ROUTINE = 5


def report(output: Output, cause: Cause) -> list[int]:
    """A whole report: its core, what the test printed, then outwards from the headline."""
    lines = [i for i in cause.span if _worth_quoting(output, i)]
    captured = captured_from(output, cause.span)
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


def ending(output: Output, *, certain: bool) -> list[int]:
    """A tool that has no patterns here still tends to explain itself last."""
    clues = output.clues
    last = range(len(clues) - 1, max(len(clues) - 300, -1), -1)
    routine = _routine(output, last)
    said = [i for i in last if clues[i] >= Clue.PLAIN and i not in routine][:60]
    totals = [i for i in said[:25] if TOTAL.match(output.lines[i][:WIDTH])][:1]
    if certain:
        # A short log is all context, such as what a test printed if the runner did not capture it.
        return [*totals, *said[: 30 if len(clues) <= 30 else 8]]
    # A hang shows in what began last, and a quiet tool's failure in what it did last.
    begun = [i for i in last[:6] if clues[i] is Clue.PROGRESS or i in routine][:1]
    hints = [i for i in said[:30] if clues[i] in (Clue.HINT, Clue.WARNING)]
    return [*said[:2], *totals, *begun, *said[2:6], *hints[:3], *said[6:], *sorted(routine)[::-1]]


def _routine(output: Output, lines: range) -> set[int]:
    """Of many quiet lines that open alike, all but the first and the last, which stand for them."""
    alike = defaultdict(list)
    for i in lines:
        if Clue.PLAIN <= output.clues[i] < Clue.VERDICT:
            alike[_opening_words(output.lines[i]), output.clues[i]].append(i)
    return {i for group in alike.values() if len(group) >= _LEAST_ROUTINE for i in group[1:-1]}


def _opening_words(line: str) -> tuple[str, ...]:
    if line.startswith("+ "):
        return ("+",)  # The shell's echo of any command.
    words = outline(line).split()
    return tuple(([word for word in words if "/" not in word] or words)[:2])


def lead_up(output: Output, cause: Cause) -> list[int]:
    """A wrapper's error only sums up the complaints that came just before it."""
    above = range(cause.span.start - 1, max(cause.span.start - 100, -1), -1)
    routine = _routine(output, above)
    said = [i for i in above if output.clues[i] >= Clue.PLAIN and i not in routine][:12]
    complaints = [i for i in said if Clue.PLAIN < output.clues[i] != Clue.VERDICT]
    return [j for i in complaints[:3] for j in _with_what_it_announces(output, i)]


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
    routine = _routine(output, near)
    return sorted(said, key=lambda i: (i in routine, max(span.start - i, 2 * (i + 1 - span.stop))))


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
            yield from _with_what_it_announces(output, i)


def _with_what_it_announces(output: Output, i: int) -> range:
    return range(i, min(i + 1 + output.lines[i].endswith(":"), len(output.lines)))
