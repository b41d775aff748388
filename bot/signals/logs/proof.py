"""Whether a passing log shows that the tests which had failed really ran."""

import re
from collections.abc import Iterator, Sequence
from itertools import pairwise
from pathlib import Path

from bot.signals.logs import junit as junit_xml
from bot.signals.logs.test_names import PYTEST_NAME
from bot.signals.logs.text import read

_MARKS = (rb"SKIP", rb"skip", rb"XFAIL", rb"ignored")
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
        r"\s*+(?P<result>[✓✔√↓]|○ skipped|○) (?P<name>.+?)(?: \(?\d++ ?ms\)?)?$",
        r"\s*+ok \d++ (?:- )?(?P<name>[^#]++)(?P<result># SKIP|$)",
    )
]
_UNITTEST_NAME = re.compile(r"\w++ \([\w.]++\)")
_PASSED = {"PASSED", "XPASS", "PASS", "OK", "ok", "✓", "✔", "√", ""}
_TOTAL = re.compile(
    r"(?:=++ |test result: ok\. |Tests: .{0,40}?)?\b(\d++) passed|Ran (\d++) tests? in"
)
_NONE_PASSED = re.compile(
    r"(?:=++ )?(?:no tests ran|\d++ (?:skipped|deselected|xfailed)\b.* in \d)"
)
_FILE_SKIPPED = re.compile(r"(\S+\.py) [sx]++ *+(?:\[[ \d]++%\])?$")
# A runner makes these up for a file or a fixture that breaks, and they vanish once it works.
_NOT_A_TEST = re.compile(r"_FailedTest|\b(?:setUp|tearDown)|initializationError|^[^:\s]+\.py$")

Words = tuple[str, ...]


def unproven_tests(log: Path, tests: Sequence[str], junit: Sequence[bytes] = ()) -> tuple[str, ...]:
    """Those shown as skipped, or absent where the results name every test that ran."""
    with log.open("rb") as stream:
        text = read(stream, _MARKS)
    lines = [line[:1000].rstrip() for line in text.lines]
    named = list(_named_results(lines))
    total = sum(int(match[1] or match[2]) for line in lines if (match := _TOTAL.match(line)))
    nothing_ran = not total and any(map(_NONE_PASSED.match, lines))
    counted = len(named) if any(line[:4] == "Ran " for line in lines) else sum(p for _, p in named)
    all_named = text.whole and (nothing_ran or 0 < total <= counted)
    reported = [(case.name, not case.skipped) for case in junit_xml.results(junit)]
    all_named = all_named or len(reported) >= max(total, 1)

    outcomes: dict[Words, list[tuple[Words, bool]]] = {}
    for name, passed in named + reported:
        outcomes.setdefault(_words(name)[-1:], []).append((_words(name), passed))
    skipped_files = {match[1] for line in lines if (match := _FILE_SKIPPED.match(line))}

    def unproven(test: str) -> bool:
        words = _words(test)
        shown = [passed for other, passed in outcomes.get(words[-1:], []) if _same(words, other)]
        if shown:
            return not any(shown)
        return test.partition("::")[0] in skipped_files or (
            all_named and not _NOT_A_TEST.search(test)
        )

    return tuple(filter(unproven, tests))


def _named_results(lines: list[str]) -> Iterator[tuple[str, bool]]:
    for previous, line in pairwise(["", *lines]):
        # unittest puts a test's docstring between its name and its result.
        if " ... " in line and _UNITTEST_NAME.fullmatch(previous):
            line = f"{previous} ... {line.rpartition(' ... ')[2]}"
        if match := next(filter(None, (pattern.match(line) for pattern in _RESULTS)), None):
            yield match["name"], match["result"] in _PASSED


def _words(name: str) -> Words:
    """One test's name is punctuated differently in a summary, a verbose line and a report."""
    if match := re.fullmatch(r"(\w++) ?\((\w++(?:\.\w++)++)\)", name):
        name = f"{match[2].removesuffix('.' + match[1])}.{match[1]}"
    return tuple(re.findall(r"\w++", name.replace(".py::", "::")))


def _same(one: Words, other: Words) -> bool:
    return one[-len(other) :] == other or other[-len(one) :] == one
