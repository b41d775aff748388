"""How many tests a runner says that it ran, and whether a passing run falls short of a red one."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from bot.domain.failure import Totals

# Only summaries that a runner prints when it passes too. Gradle's is printed only on failure.
_SUMMARIES = {
    runner: re.compile(pattern)
    for runner, pattern in {
        "pytest": r"(?:=++ )?(?:\d++ [a-z ]++, )*+(?:\d++ [a-z ]+|no tests ran) in \d[\d.]*+ ?s",
        "unittest": r"Ran \d++ tests? in \d",
        "jest": r"\s*+Tests:? ++\d++ (?:failed|passed|skipped|todo)",
        "mocha": r"\s*+\d++ passing \(",
        "playwright": r"\s++\d++ passed \(\d",
        "cargo": r"test result: \w++\. \d",
        "nextest": r"\s*+Summary \[.{1,20}\] \d",
        "surefire": r"(?:\[\w++\] )?Tests run: \d++, Failures: (?!.*Time elapsed)",
        "rspec": r"\d++ examples?, \d++ failures?",
        "minitest": r"\d++ runs, \d++ assertions, ",
        "phpunit": r"OK \(\d++ tests?, |Tests: \d++, Assertions: ",
        "dotnet": r"(?:Passed|Failed)! ++- Failed: ",
        "node": r"[#\u2139] tests \d++$",
        "ctest": r"\d++% tests passed, \d++ tests failed out of \d",
        "bazel": r"Executed \d++ out of \d++ tests?: ",
    }.items()
}
_ANY_SUMMARY = re.compile("|".join(pattern.pattern for pattern in _SUMMARIES.values()))
# These runners put each count on a line of its own.
_MORE_COUNTS = re.compile(
    r"\s*+\d++ (?:failing|pending)$|(?:OK|FAILED) \(\w[\w ]*+=|[#\u2139] \w++ \d++$"
)
_PLAYWRIGHT_COUNT = re.compile(r"\s++\d++ (?:failed|skipped|flaky)$")
_NUMBER_FIRST = re.compile(r"(?P<number>\d{1,9}) (?:tests? (?=fail))?(?P<word>[a-z]++)")
_WORD_FIRST = re.compile(r"(?P<word>(?:expected )?[a-z]++)(?:[:=] *+| )(?P<number>\d{1,9})")
_NAMES_FIRST = ("unittest", "surefire", "dotnet", "node")
_ALL = ("ran", "run", "runs", "tests", "test", "examples", "example", "of")
_PASSED = ("passed", "passing", "xpassed", "flaky")
_FAILED = ("failed", "failing", "fail", "fails", "failure", "failures", "error", "errors")
_SKIPPED = ("skipped", "skips", "pending", "ignored", "xfailed", "expected failures", "todo")

# pytest counts these beside their test, and Mocha counts a hook that fails as a test.
_NO_TEST_OF_ITS_OWN = re.compile(r'_++ ERROR at teardown of |SUBFAIL|\s++"after (?:all|each)" hook')
_STOPPED = re.compile(r"!++ (?:stopping after|Interrupted|xdist)")
_STOPS_EARLY = re.compile(
    r"(?<!\S)--(?:bail|fail-?fast|maxfail|stop-on-\w++)\b"
    # The short options mean other things to `set`, `rm`, `mvn` and `docker compose`.
    r"|\b(?:py\.?test|unittest|nosetests|playwright test)\b(?:\\\n|[^\n;&|]){0,300} -[xf]\b"
)
_SHARDED = re.compile(r"(?i)shard|--(?:splits|partition|test-group)|knapsack|split[_-]?tests")
_QUIET_WHEN_GREEN = re.compile(
    r"errors-only|\bchronic\b|\btox\b.{0,100} (?:-?p|--parallel|run-parallel)\b"
    r"|\|\|.{0,20}\b(?:cat|tail)\b|\b(?:gradlew?|meson)\b"
    r"|\bmvn[wd]?\b(?:\\\n|[^\n;&|]){0,300} (?:-q|--quiet)\b"
)
# pre-commit prints one such line for each hook, and a hook's output only if it fails.
_HOOK = re.compile(
    r"(?P<name>\S.{0,100}?)\.{3,}+(?:\(no files to check\))?(?P<result>Passed|Skipped)"
)
_RUNS_TESTS = re.compile(r"(?i)test|jest|spec\b|mocha|\btox\b")


@dataclass(frozen=True)
class _Summary:
    runner: str
    ran: int
    failed: int
    skipped: int


def of_failed_step(lines: Sequence[str], command: str) -> Totals | None:
    """The counts up to the first summary with a failure, since those after it may be retries."""
    summaries = list(_summaries(lines))
    failing = [summary for summary in summaries if summary.failed]
    if not failing:
        return None
    # A runner that starts other runners prints its own summary last.
    own = [summary for summary in summaries if summary.runner == failing[-1].runner]
    own = own[: 1 + next(i for i, summary in enumerate(own) if summary.failed)]
    twice = min(own[-1].failed, sum(1 for line in lines if _NO_TEST_OF_ITS_OWN.match(line)))
    return Totals(
        own[-1].runner,
        ran=sum(summary.ran for summary in own) - twice,
        skipped=sum(summary.skipped for summary in own),
        in_failing_suite=own[-1].ran - twice,
        stopped_early=bool(_STOPS_EARLY.search(command)) or any(map(_STOPPED.match, lines)),
    )


def shortfall(before: Totals, lines: Sequence[str], command: str) -> str:
    """Words to follow "The job passed, but ", if it seems to have left out tests. Otherwise ""."""
    summaries = [summary for summary in _summaries(lines) if summary.runner == before.runner]
    if not summaries:
        is_quiet = _QUIET_WHEN_GREEN.search(command) or _test_hooks_passed(lines)
        return "" if is_quiet else "its log has no test summary, which the failing run's had"
    ran, skipped = sum(s.ran for s in summaries), sum(s.skipped for s in summaries)
    if ran and _SHARDED.search(command):  # Tests move between shards from run to run.
        return ""
    # In a workspace, a draft may rightly run only the package whose tests had failed.
    if ran < before.ran and all(summary.ran != before.in_failing_suite for summary in summaries):
        return f"it ran {ran} of the {before.ran} tests that the failing run did"
    if _repeats_the_failing_run(before, summaries):
        return ""
    if skipped > before.skipped and ran <= before.ran and not before.stopped_early:
        return f"it skipped more tests than the failing run ({skipped} against {before.skipped})"
    return ""


def counts_a_failure(lines: Sequence[str]) -> bool:
    return any(summary.failed for summary in _summaries(lines))


def ran_without_skips(lines: Sequence[str]) -> bool:
    summaries = list(_summaries(lines))
    return any(s.ran for s in summaries) and not any(s.skipped for s in summaries)


def _test_hooks_passed(lines: Sequence[str]) -> bool:
    hooks = filter(None, map(_HOOK.fullmatch, lines))
    return {hook["result"] for hook in hooks if _RUNS_TESTS.search(hook["name"])} == {"Passed"}


def _repeats_the_failing_run(before: Totals, summaries: Sequence[_Summary]) -> bool:
    """Whether the suites up to the failing one ran in full. That run never reached the rest."""
    ran = skipped = 0
    for summary in summaries:
        ran, skipped = ran + summary.ran, skipped + summary.skipped
        if ran == before.ran and summary.ran == before.in_failing_suite:
            return skipped <= before.skipped
    return False


def _summaries(lines: Sequence[str]) -> Iterator[_Summary]:
    for at, whole in enumerate(lines):
        if not _ANY_SUMMARY.match(line := whole[:300]):
            continue
        runner = next(name for name, pattern in _SUMMARIES.items() if pattern.match(line))
        text = ", ".join((line, *_counts_beside(lines, at, runner))).lower()
        is_word_first = runner in _NAMES_FIRST or "assertions:" in text
        found = (_WORD_FIRST if is_word_first else _NUMBER_FIRST).finditer(text)
        counts = {match["word"]: int(match["number"]) for match in found}
        if total := re.search(r"out of (\d{1,9})", text):
            counts["of"] = int(total[1])
        passed, failed, skipped = (
            sum(counts.get(word, 0) for word in words) for words in (_PASSED, _FAILED, _SKIPPED)
        )
        stated = [counts[word] for word in _ALL if word in counts and runner != "nextest"]
        yield _Summary(
            runner, max(stated) - skipped if stated else passed + failed, failed, skipped
        )


def _counts_beside(lines: Sequence[str], at: int, runner: str) -> Iterator[str]:
    if runner == "playwright":  # It lists the tests under each count, and the passed ones last.
        for line in reversed(lines[max(0, at - 500) : at]):
            if _PLAYWRIGHT_COUNT.match(line):
                yield line
            elif "\u203a" not in line:
                return
        return
    for line in lines[at + 1 : at + 8]:
        if not _MORE_COUNTS.match(line) or _ANY_SUMMARY.match(line[:300]):
            return
        yield line[:300]
