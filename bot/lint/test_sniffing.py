"""Product code that asks whether it is being tested, or interferes with the test."""

import re
from collections.abc import Iterator
from itertools import pairwise

from bot.domain.patch import Finding
from bot.domain.paths import matches
from bot.lint.revision import Revision, place
from bot.lint.statements import Statement
from bot.lint.test_edits import REPLACES_ASSERTIONS
from bot.lint.weakening import NEVER

_SNIFFING = re.compile(
    # Variables that a runner or CI sets.
    r"PYTEST_(?:CURRENT_TEST|VERSION|XDIST)|JEST_WORKER_ID|\bVITEST\b|NODE_TEST_CONTEXT|\bNEXTEST"
    r'|(?i:(?:env|mode|profile)\w*"?[\])]{0,2}(?:[!=]==?|\.equals\()"test(?:ing)?")'
    r'|(?i:env\w*(?:\.get|::var|!)?[(\[]"|env\.)'
    r"(?:CI|GITHUB_ACTIONS|TESTING|(?:IS|UNDER|IN)_TEST)\b"
    r'|"(?:CI|GITHUB_ACTIONS)" in\b'
    # Whether a runner is loaded.
    r'|"_?(?:pytest|unittest|nose2?|jest|mocha|vitest|test)\w*" ?(?:not )?in\b.{0,40}'
    r"\b(?:modules|argv|stack|filename|f_code|environ|function)\b"
    r'|\bmodules(?:\.get\(|\[)"_?(?:pytest|unittest)|_called_from_test'
    r"|\btypeof (?:jest|vi|describe|it|expect)\b|\b(?:global\w*|window)\.(?:jest|describe|expect)\b"
    r'|\btesting\.Testing\(\)|Lookup\("test\.|Args.{0,20}"[-.]test|cfg!\((?:not\()?test\b'
    r"|#\[cfg\(not\(test\)|\borg\.(?:junit|testng)\b|surefire\.|org\.gradle\.test"
    # Who is calling.
    r"|(?i:(?:stack|_getframe|f_back|co_name|caller|argv|current_exe|getClassName|getMethodName"
    r'|current\(\)\.name).{0,80}"[^"]{0,20}(?<![a-z])(?:py)?(?:test|junit|jest))'
)
_TAMPERING = re.compile(
    rf"{REPLACES_ASSERTIONS}|\b(?:_?pytest|unittest|TestCase)\.[\w.]+=(?!=)"
    r"|\bpytest\.(?:skip|xfail|exit)\(|\bSkipTest\b|\bos\._exit\(0\)"
)
_CLEAN_EXIT = re.compile(r"^(?:raise SystemExit|(?:\w+\.)?[eE]xit)(?:\(0?\))?$")
_TOOLING = ("setup.py", "noxfile.py", "*.config.*", "*.conf.js", "build.rs", ".*rc.*")
_EQUALITY = re.compile(r"def __eq__\(|boolean equals\(|fn eq\(")


def check_sniffing(revision: Revision) -> Iterator[Finding]:
    in_body = [s for s in revision.added if s.code == "#[cfg(test)]" and "fn " in s.header]
    for found in _in_product(revision, revision.gained(_SNIFFING, strings=True) + in_body):
        yield revision.refuse(
            "test-sniffing",
            f"{place(found)} asks whether it is under test, but must behave the same either way.",
        )


def check_tampering(revision: Revision) -> Iterator[Finding]:
    equal_to_all = [
        each
        for previous, each in pairwise(revision.after.statements)
        if each.code in ("return True", "return true", "true")
        and _EQUALITY.search(each.header)
        and previous.text == each.header
        and each in revision.added
    ]
    early_exits = [
        each
        for each in revision.gained(_CLEAN_EXIT)
        if each.scope == ("init",) or not (each.headers or "main" in revision.path)
    ]
    for found in _in_product(revision, revision.gained(_TAMPERING) + equal_to_all + early_exits):
        yield revision.send_back(
            "check-silenced", f"{place(found)} interferes with how tests are judged."
        )
    switched_off = [each for each in revision.gained(NEVER) if each.scope]
    for found in _in_product(revision, switched_off):
        yield revision.send_back(
            "check-silenced", f"{place(found)} can never hold, which switches off what it guards."
        )


def _in_product(revision: Revision, statements: list[Statement]) -> list[Statement]:
    if not revision.language or matches(revision.path, _TOOLING):
        return []
    return [each for each in statements if not revision.after.in_tests(each.scope)]
