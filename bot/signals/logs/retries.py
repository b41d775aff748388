"""Tests that failed and then passed within one run, which are flakes and not the cause.

A pass counts only with evidence of a retry. The same name may also pass in another package or
under another interpreter, and then the failure stands.
"""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import pairwise

from bot.signals.logs import totals
from bot.signals.logs.causes import report_spans
from bot.signals.logs.line_kinds import WIDTH, Clue
from bot.signals.logs.outcomes import outcomes
from bot.signals.logs.output import Output
from bot.signals.logs.test_names import PYTEST_NAME, Names, failing_tests, playwright_name

_TRIED_AGAIN = re.compile(
    rf"(?:\[gw\d++\] \[[ \d]++%\] )?RERUN ({PYTEST_NAME})|({PYTEST_NAME}) RERUN"
    r"|(\S++) failed \(\d++ runs? remaining"  # the flaky plugin
    r"|RETRIED: ([\w.$]++)"  # TestNG
    r"|\s*+LOGGING RETRY ERRORS ++(.+)"  # Jest
    r"|\s*+\(Attempt \d++ of \d++\) (.+)"  # Cypress
)
_DECLARED_FLAKY = re.compile(
    r"\s*+FLAKY \d++/\d++ \[[ \d.]++s\] (?:\([ \d/]++\) )?\S++ (\S++)"  # nextest
    r"|(//\S++) ++FLAKY, "  # Bazel
    r"|\s*+✓ (.+?)(?: \d++ms)? \(retry x\d++\)"  # Vitest
)
_SUREFIRE_FLAKES = re.compile(r"(?:\[WARN(?:ING)?\] )?(?:Flakes|Flaked tests):")
_SUREFIRE_FLAKE = re.compile(r"(?:\[WARN(?:ING)?\] )?([\w.$]++)(?:\([\w.$, ]*+\))?$")
_NEXT_ATTEMPT = re.compile(
    r"Attempt \d++ failed\b|run-last-failure: rerun|The command .* failed\. Retrying"
    r"|\W*+(?i:re-?(?:try|runn)ing (?:the |\d++ )?(?:failed |flaky )?(?:tests?|specs?)\b)"
)
_SOME_PASSED = re.compile(r".*\b[1-9]\d*+ (?:passed|passing)\b|OK\b|ok\s|.*BUILD SUCCESS")
_RETRYING_COMMAND = re.compile(
    r"(?m)(?<!\S)(\S++) [^|\n]{0,300}+\|\| ++\1 |(?<!\S)(\S++) \|\| \2\b|\buntil |&& break"
    r"|--(?:lf|last-failed|only-failures|rerun-fails)\b"
)
_OTHER_ENVIRONMENT = re.compile(r"> Task |nox > |\S++(?: run-test:)? commands\[|\s++Running ")
_GRADLE_FAILURE = re.compile(r"(?!> Task)(\S[^\[]{0,300}? > [^\[]+) FAILED$")


def retried_tests(output: Output, failing: Sequence[str], command: str) -> tuple[str, ...]:
    """`command` is the script that printed the output, where the log shows it."""
    found = list(_named_by_the_runner(output.lines, Names(failing)))
    if failing:
        found += _passed_later(output, failing, command)
        found += _gone_from_the_last_attempt(output, failing)
        found += _failed_fewer_rounds(output.lines)
    return tuple(dict.fromkeys(found))


def without_reports(output: Output, names: Names) -> Output:
    """The output as if these tests had never failed."""
    unwanted: set[int] = set()
    for span in report_spans(output):
        clue = output.clues[span.start]
        if clue in (Clue.TEST, Clue.REPORTED):
            title = output.lines[span.start]
            named = failing_tests([output.part(span[:10])])[:1] or [playwright_name(title)]
            if named[0] in names:
                unwanted.update(span if clue is Clue.TEST else span[:1])
    return output.part([i for i in range(len(output.lines)) if i not in unwanted])


def _named_by_the_runner(lines: Sequence[str], failing: Names) -> Iterator[str]:
    for i, whole in enumerate(lines):
        if not _mentions_a_retry(line := whole[:WIDTH]):
            continue
        if match := _TRIED_AGAIN.match(line):
            if (name := match[match.lastindex or 0]) not in failing:
                yield name
        elif match := _DECLARED_FLAKY.match(line):
            yield match[match.lastindex or 0]
        elif flaky := re.fullmatch(r"\s++(\d{1,3}) flaky", line):
            yield from filter(None, map(playwright_name, lines[i + 1 : i + 1 + int(flaky[1])]))
        elif _SUREFIRE_FLAKES.match(line):
            for row in lines[i + 1 : i + 500]:
                if "Tests run:" in row or "Flake" in row[:20]:
                    break
                if flake := _SUREFIRE_FLAKE.match(row):
                    yield flake[1] if "." in flake[1] else row.rpartition("] ")[2]


def _mentions_a_retry(line: str) -> bool:
    """Several times quicker than one pattern, and it is asked of every line."""
    lower = line.lower()
    return (
        "flak" in lower
        or "retr" in lower
        or "RERUN" in line
        or "remaining" in line
        or "(Attempt" in line
    )


def _passed_later(output: Output, failing: Sequence[str], command: str) -> Iterator[str]:
    """The test is shown passing after its last failure, in the same environment."""
    lines = output.lines
    if _RETRYING_COMMAND.search(command[:8000]):
        candidates = failing
    else:
        # Gradle's retries stay within a task. Without a command, a second run may be a retry.
        gradle = {match[1] for line in lines if (match := _gradle_failure(line))}
        candidates = [test for test in failing if test in gradle or (not command and "::" in test)]
    if not candidates:
        return
    wanted = Names(candidates)
    passes = {name: i for i, name, passed in outcomes(lines) if passed and name in wanted}
    for name, at in list(passes.items())[:20]:
        same = Names([name])
        since = range(_environment_start(lines, at), at)
        parts = (range(since.start), since, range(at, len(lines)))
        before, within, after = (
            [test for test in failing_tests([output.part(part)]) if test in same] for part in parts
        )
        if not before and not after:
            yield from (test for test in within if test == name or "::" not in name)


def _environment_start(lines: Sequence[str], at: int) -> int:
    platform, start = "", 0
    for i, line in enumerate(lines[:at]):
        is_platform = line.startswith("platform ")
        interpreter = line.partition(",")[0]
        if _OTHER_ENVIRONMENT.match(line) or (is_platform and platform not in ("", interpreter)):
            start = i
        platform = interpreter if is_platform else platform
    return start


def _gone_from_the_last_attempt(output: Output, failing: Sequence[str]) -> list[str]:
    """A wrapper announced another attempt, which ran tests and did not fail these."""
    lines = output.lines
    starts = [i for i, line in enumerate(lines) if _NEXT_ATTEMPT.match(line, 0, WIDTH)]
    if not starts:
        return []
    last = output.part(range(starts[-1], len(lines)))
    if not _is_another_run(lines[: starts[-1]], last.lines):
        return []
    still = failing_tests([last])
    if not still and not any(_SOME_PASSED.match(line[:WIDTH]) for line in last.lines):
        return []
    names = Names(still)
    return [test for test in failing if test not in names]


def _is_another_run(earlier: Sequence[str], later: Sequence[str]) -> bool:
    """A test of code that retries prints the same words, but in the middle of its run."""
    failed = _go_packages(earlier, "FAIL")
    has_ended = bool(failed) or totals.counts_a_failure(earlier)
    ends_later = bool(_go_packages(later, "FAIL")) or totals.counts_a_failure(later)
    return (has_ended or not ends_later) and failed <= _go_packages(later, "FAIL", "ok")


def _go_packages(lines: Sequence[str], *verdicts: str) -> set[str]:
    rows = (line.split("\t") for line in lines if line.startswith(verdicts) and "\t" in line)
    return {row[1] for row in rows if row[0].strip() in verdicts}


def _failed_fewer_rounds(lines: Sequence[str]) -> Iterator[str]:
    """Gradle prints no passes by default, but a test that never passes fails in every round."""
    tasks = [i for i, line in enumerate(lines) if line.startswith("> Task ")]
    steady: set[str] = set()
    fewer: list[str] = []
    for start, end in pairwise([*tasks, len(lines)]):
        rounds = Counter(match[1] for line in lines[start:end] if (match := _gradle_failure(line)))
        most = max(rounds.values(), default=0)
        steady.update(test for test, count in rounds.items() if count == most)
        fewer += rounds
    yield from (test for test in fewer if test not in steady)


def _gradle_failure(line: str) -> re.Match[str] | None:
    return _GRADLE_FAILURE.match(line[:1000]) if line.endswith(" FAILED") else None
