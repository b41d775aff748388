"""The lines that explain one report, and the one to quote."""

import re
from itertools import takewhile

from bot.signals.logs.line_kinds import EXCEPTION, RESULT, WIDTH, Clue
from bot.signals.logs.output import Output
from bot.signals.logs.paths import is_foreign

PYTEST_TITLE = re.compile(r"_++ (?!_ )\S.* _++$")
_PYTEST_PLACE = re.compile(r"\S+\.py:\d++:")
_SAYS_WHY = re.compile(r"(?i)\b(?:expect|assert|want|got\b|timed? ?out|exceeded)|\.go:\d++: \S")
_ANNOUNCEMENT = re.compile(r"\* What went wrong|npm \S++ code |[\w\[\] ]{1,30}:$|Test Summary")
_PREAMBLES = ("Failure/Error", "--- FAIL", "Traceback (most")
_ROW = re.compile(r"\W++\d++(?::\d++ | \| )")
_FILE_TITLE = re.compile(r"\s*+(?:\w++:? ++)?\S*[./]\w++:?")


def find_core(output: Output, span: range) -> list[int]:
    """The most telling first, which is the headline's line."""
    lines = output.lines
    if PYTEST_TITLE.match(lines[span.start]) and any(lines[j][:2] == "E " for j in span):
        core = _pytest_core(output, span)
    elif any(lines[j].lstrip().startswith("Traceback (most") for j in span[:4]):
        core = _traceback_core(output, span)
    else:
        core = _report_core(output, span)
    return list(dict.fromkeys(core))


def captured_from(output: Output, span: range) -> int:
    """Where pytest's report turns to what the test printed, or else the report's end."""
    return next((j for j in span if "- Captured " in output.lines[j][:80]), span.stop)


def _pytest_core(output: Output, span: range) -> list[int]:
    lines = output.lines
    captured = captured_from(output, span)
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
        *(*sources[:1], *message[2:5], *alarms[:1], *message[5:8], *places[:1]),
        *range(captured, span.stop)[:4],
    ]


def _traceback_core(output: Output, span: range) -> list[int]:
    lines = output.lines
    frames = [j for j in span if lines[j].lstrip().startswith('File "')]
    if not frames or any(lines[j] == "Failed example:" for j in span):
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
    clues = output.clues
    body = [j for j in span[1:] if clues[j] not in (Clue.FRAME, Clue.NOISE)]
    own = [j for j in span if clues[j] is Clue.FRAME and not is_foreign(output.lines[j])]
    if clues[span.start] is not Clue.TEST:
        return _error_core(output, span.start, body, own)
    if len(span) == 1 and not _is_go_failure(output.lines[span.start]):
        # Some runners print a test's result after its output.
        return [span.start, *_above(output, span.start, 6, Clue.ERROR)]
    return _test_core(output, span.start, body, own)


def _error_core(output: Output, start: int, body: list[int], frames: list[int]) -> list[int]:
    lines, clues = output.lines, output.clues
    errors = _errors(output, body)
    headline = start
    if _ANNOUNCEMENT.match(lines[start]) and body:
        reasons = [j for j in body if lines[j][:2] == "> " and clues[j] is not Clue.VERDICT]
        headline = (reasons or body)[0]
    elif RESULT.match(lines[start][:WIDTH]):
        headline = next((j for j in errors if j in body[:4]), start)
    before = _above(output, start, 3, Clue.HINT)
    if clues[start] is Clue.DIAGNOSTIC:
        before = [j for j in before[:1] if lines[j].endswith(":")]  # "In function f:"
        # An error inside a C++ template is the fault of the line that used it.
        above = range(start - 1, max(start - 30, -1), -1)
        frames = [j for j in above if lines[j].endswith("required from here")][:1] + frames
    return [
        *(headline, *_title_above(lines, start), start, *body[:2], *frames[:1], *errors[-1:]),
        *(*body[2:4], *before[:1], *body[4:8], *before[1:], *body[8:]),
    ]


def _test_core(output: Output, start: int, body: list[int], frames: list[int]) -> list[int]:
    lines = output.lines
    errors = _errors(output, body)
    body = _go_messages(output, start) + body
    telling = [j for j in body[:12] if j in errors or _SAYS_WHY.search(lines[j][:WIDTH])]
    telling = [j for j in telling if not lines[j].endswith(":") or j in errors] or telling
    said = [j for j in telling if not lines[j].lstrip().startswith(_PREAMBLES)]
    headline = next(iter([j for j in said if j in errors] or said or errors or body), start)
    following = [j for j in body if j > headline]
    return [
        *(headline, start, *_title_above(lines, start), *body[:2], *following[:2], *frames[:1]),
        *(*errors[-2:], *body[:12], *frames[:3]),
    ]


def _errors(output: Output, body: list[int]) -> list[int]:
    return [j for j in body if Clue.ERROR <= output.clues[j] < Clue.TEST]


def _above(output: Output, start: int, most: int, strongest: Clue) -> list[int]:
    """Upwards, as far as another report or something that passed."""
    above = range(start - 1, max(start - 1 - most, -1), -1)
    return list(takewhile(lambda j: Clue.FRAME <= output.clues[j] <= strongest, above))


def _title_above(lines: list[str], start: int) -> list[int]:
    """Linters name a file once, above its problems, and TAP a test above its assertions."""
    above = range(start - 1, max(start - 200, -1), -1)
    if lines[start].startswith("not ok"):
        return [j for j in above[:20] if lines[j].startswith("# ")][:1]
    if _ROW.match(lines[start]):
        return [j for j in above if _FILE_TITLE.fullmatch(lines[j][:WIDTH])][:1]
    return []


def _go_messages(output: Output, start: int) -> list[int]:
    """`go test -v` prints a test's messages as they come, before its result."""
    lines = output.lines
    if not lines[start].startswith("--- FAIL: "):
        return []
    failed = {line.split()[2] for line in lines[start : start + 80] if _is_go_failure(line)}
    messages, running = [], ""
    for j in range(max(0, start - 300), start):
        if lines[j].startswith("=== "):
            running = lines[j].split()[-1]
        elif running in failed and lines[j].startswith("    ") and "--- " not in lines[j][:12]:
            messages.append(j)
    # Clean-up may say a lot after the complaint.
    alarms = [n for n, j in enumerate(messages) if output.clues[j] >= Clue.ERROR]
    return messages[min([*alarms[-1:], max(0, len(messages) - 12)]) :][:12]


def _is_go_failure(line: str) -> bool:
    return line.lstrip().startswith("--- FAIL: ")


def headline_at(output: Output, at: int, span: range) -> str:
    text = output.lines[at].strip()
    if text == "AssertionError":
        # A bare `assert` has no message, so its source is all that tells it from another.
        sources = (line.strip() for line in output.lines[max(span.start, at - 2) : at])
        return f"{text}: {next((line for line in sources if 'assert' in line), '')}".rstrip(": ")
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
