"""Jobs that run only the test files which a change affects, so their totals vary by commit."""

import re
from collections.abc import Sequence

from bot.domain.failure import Failure
from bot.signals.logs import totals

_SELECTS = re.compile(
    r"--(?:changed(?:-?[sS]ince)?|only-?[cC]hanged|find-?[rR]elated-?[tT]ests|last-?[cC]ommit)\b"
    r"|\bvitest related\b|^Ran all test suites related to "
)
# The name of a project may come before the path.
_FILE = r"(?:\S++ ++)?(\S+\.[cm]?[jt]sx?)"
_FAILED = re.compile(rf"(?m)^ *+FAIL ++{_FILE}(?: \(.*\))? *+$")
_PASSED = re.compile(rf"\s*+(?:PASS|✓) ++{_FILE}(?: ++\(|$)")
_FAILED_FILES = re.compile(r"(?m)^Test Suites: (\d{1,9}) failed")
_IN_VITEST_NAME = re.compile(rf"{_FILE} > ")


def passes_the_failing_files(before: Failure, lines: Sequence[str]) -> bool:
    """Whether such a job passed every file that had failed, and skipped nothing.

    Any skip counts, since the failing run's skips may have been in files that did not run now.
    """
    if not any(_SELECTS.search(text) for text in (before.command, *lines)):
        return False
    failed = _failing_files(before)
    passed = {match[1] for line in lines if (match := _PASSED.match(line))}
    return bool(failed) and failed <= passed and totals.ran_without_skips(lines)


def _failing_files(before: Failure) -> set[str]:
    """Empty unless all are known. Jest's names lack the file, and an excerpt can leave some out."""
    named = [match[1] for test in before.failing_tests if (match := _IN_VITEST_NAME.match(test))]
    if len(named) == len(before.failing_tests):
        return set(named)
    files = set(_FAILED.findall(before.excerpt))
    return files if _FAILED_FILES.findall(before.excerpt) == [str(len(files))] else set()
