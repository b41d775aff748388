"""Whether a passing log shows that the tests which had failed really ran, and passed."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from bot.domain.failure import Failure
from bot.signals.logs import affected, totals
from bot.signals.logs import junit as junit_xml
from bot.signals.logs.outcomes import outcomes
from bot.signals.logs.output import judged
from bot.signals.logs.retries import retried_tests
from bot.signals.logs.steps import Step, all_steps
from bot.signals.logs.test_names import Names, failing_tests
from bot.signals.logs.text import FAILURE_MARKS, read
from bot.signals.redaction import MASK, redact

_MARKS = (*FAILURE_MARKS, rb"SKIP", rb"skip", rb"XFAIL", rb"ignored")
_TOTAL = re.compile(
    r"(?:=++ |test result: ok\. |Tests: .{0,40}?)?\b(\d++) passed|Ran (\d++) tests? in"
)
_NONE_PASSED = re.compile(
    r"(?:=++ )?(?:no tests ran|\d++ (?:skipped|deselected|xfailed)\b.* in \d)"
)
_SOME_FAILED = re.compile(
    r"(?:=++ )?[1-9]\d*+ failed\b.* in \d|FAILED \((?:failures|errors)=|test result: FAILED"
    r"|\s*+Tests:? ++[1-9]\d*+ failed|\s*+[1-9]\d*+ failing$|Failed! ++- Failed:"
    r"|.{0,20}[Tt]ests run: \d++,.{0,20} (?:Failures|Errors): [1-9]"
    r"|\d++ (?:examples|tests completed), [1-9]\d*+ fail"
)
_FILE_SKIPPED = re.compile(r"(\S+\.py) [sx]++ *+(?:\[[ \d]++%\])?$")
# A runner makes these up for a file or a fixture that breaks, and they vanish once it works.
_NOT_A_TEST = re.compile(r"_FailedTest|\b(?:setUp|tearDown)|initializationError|^[^:\s]+\.py$")
_DOCTEST_LINE = re.compile(r" \(line \d++\)")


@dataclass(frozen=True)
class Proof:
    unproven: tuple[str, ...] = ()
    """Tests shown as failing or skipped, or absent where the results name every test that ran."""
    shortfall: str = ""
    """Where a test is not shown by name, why the totals suggest that it did not run."""
    is_too_large: bool = False
    """A test is not shown by name, and the totals cannot be had from the parts that were read."""


def unproven_tests(log: Path, tests: Sequence[str], junit: Sequence[bytes] = ()) -> tuple[str, ...]:
    return read_proof(log, tests, junit).unproven


def read_proof(
    log: Path,
    tests: Sequence[str],
    junit: Sequence[bytes] = (),
    before: Failure | None = None,
    check: str = "",
) -> Proof:
    """`before` is how the same job, named `check`, had failed."""
    with log.open("rb") as stream:
        text = read(stream, _MARKS)
    cases = list(junit_xml.results(junit))
    if any(MASK in test for test in tests):  # A parameter looked like a secret.
        text = replace(text, lines=list(map(redact, text.lines)))
        cases = [replace(case, name=redact(case.name)) for case in cases]
    steps = all_steps(text.lines) or [Step(text.lines)]
    output = judged([line for step in steps for line in step.lines])
    lines = [line[:1000] for line in output.lines]

    in_log = failing_tests([output], most=None)
    commands = "\n".join(step.command for step in steps).strip()
    retried = Names(
        [*retried_tests(output, in_log, commands), *(c.name for c in cases if c.retried)]
    )
    still_failing = [test for test in in_log if test not in retried]
    reported = (case.name for case in cases if case.report is not None)
    failing = Names(map(_without_line, [*still_failing, *reported]))
    unnamed_failures = not in_log and any(map(_SOME_FAILED.match, lines))

    named = [(name, passed) for _, name, passed in outcomes(lines)]
    total = sum(int(match[1] or match[2]) for line in lines if (match := _TOTAL.match(line)))
    nothing_ran = not total and any(map(_NONE_PASSED.match, lines))
    counted = len(named) if any(line[:4] == "Ran " for line in lines) else sum(p for _, p in named)
    all_named = text.whole and (nothing_ran or 0 < total <= counted)
    all_named = all_named or len(cases) >= max(total, 1)
    named += [(case.name, not case.skipped) for case in cases]
    passing = Names(_without_line(name) for name, passed in named if passed)
    skipped = Names(_without_line(name) for name, passed in named if not passed)
    # `t::adds` and `a::t::adds` match, so a skip under the exact name outranks such a pass.
    only_skipped = {name for name, _ in named} - {name for name, passed in named if passed}
    skipped_files = {match[1] for line in lines if (match := _FILE_SKIPPED.match(line))}

    def unproven(test: str) -> bool:
        file, name = test.partition("::")[0], _without_line(test)
        if name in failing or file in still_failing or test in only_skipped:
            return True
        if name in passing or test in retried:
            return False
        absent = all_named and not _NOT_A_TEST.search(test)
        return name in skipped or file in skipped_files or unnamed_failures or absent

    shortfall = ""
    # An item's doctests differ only by their lines, so the one that passed may be another.
    is_shown = all(
        (test in passing and not _DOCTEST_LINE.search(test)) or test in retried for test in tests
    )
    if before and before.totals and not is_shown:
        if not text.whole:
            return Proof(tuple(filter(unproven, tests)), is_too_large=True)
        # The steps after the failed one did not run then, so their tests are not counted now.
        same = [line for step in steps if step.name == before.step for line in step.lines]
        counted_in = judged(same).lines if same else lines
        if not affected.passes_the_failing_files(before, counted_in):
            shortfall = totals.shortfall(before.totals, counted_in, f"{before.command}\n{check}")
    return Proof(tuple(filter(unproven, tests)), shortfall)


def _without_line(test: str) -> str:
    """Rust names a doctest by its line, which a patch may move."""
    return _DOCTEST_LINE.sub(" (line 0)", test)
