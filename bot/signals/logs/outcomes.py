"""The lines on which a runner says that one test passed or was skipped."""

import re
from collections.abc import Iterator, Sequence

from bot.signals.logs.test_names import PYTEST_NAME, playwright_name

_PYTEST_RESULT = r"(?P<result>PASSED|SKIPPED|XFAIL|XPASS)"
_RESULTS = [
    re.compile(pattern)
    for pattern in (
        rf"(?P<name>{PYTEST_NAME}) (?:<- \S++ )?{_PYTEST_RESULT}",
        rf"(?:\[gw\d++\] \[[ \d]++%\] )?{_PYTEST_RESULT} (?P<name>{PYTEST_NAME})",
        r"(?P<name>\S++ \([\w.]++\)) \.\.\. (?P<result>ok|skipped|expected failure)",
        r"\s*+--- (?P<result>PASS|SKIP): (?P<name>\S++)",
        r"test (?P<name>.+) \.\.\. (?P<result>ok|ignored)",
        r"(?P<name>\S.{0,300}? > .+) (?P<result>PASSED|SKIPPED)$",
        r"\[ *+(?P<result>OK|SKIPPED) *+\] (?P<name>\w[\w/]*+\.[\w/]++)",
        r"\s*+(?P<result>[✓✔√↓]|○ skipped|○|-(?= ++\d++ .*\u203a))"
        r" (?P<name>.+?)(?: \(?\d++ ?ms\)?)?$",
        r"\s*+ok \d++ (?:- )?(?P<name>[^#]++)(?P<result># SKIP|$)",
        r"(?P<result>PASSED|SKIPPED): (?:\"[^\"]*+\" - )?(?P<name>[\w.$]++)",
        r"\s*+(?P<result>Passed|Skipped) (?P<name>\w++\..+) \[[\d< ]++m?s\]$",
    )
]
_UNITTEST_NAME = re.compile(r"\w++ \([\w.]++\)")
_PASSED = {"PASSED", "Passed", "XPASS", "PASS", "OK", "ok", "✓", "✔", "√", ""}


def outcomes(lines: Sequence[str]) -> Iterator[tuple[int, str, bool]]:
    """The line's index, the test's name, and whether it passed."""
    for i, whole in enumerate(lines):
        line = whole[:1000]
        # unittest puts a test's docstring between its name and its result.
        if " ... " in line and i and _UNITTEST_NAME.fullmatch(lines[i - 1]):
            line = f"{lines[i - 1]} ... {line.rpartition(' ... ')[2]}"
        if match := next(filter(None, (pattern.match(line) for pattern in _RESULTS)), None):
            yield i, playwright_name(line) or match["name"], match["result"] in _PASSED
