"""What a patch does to the tests: it may add to them, update them, or make them check less."""

import re
from collections.abc import Iterator, Sequence

from bot.domain.patch import Finding
from bot.domain.paths import is_test, matches
from bot.lint.imports import changed_imports
from bot.lint.inventory import Unit, units_of
from bot.lint.revision import Revision, place, surplus
from bot.lint.statements import Role, Statement
from bot.lint.test_updates import before_and_after, data_update, paired_updates, statements_update
from bot.lint.weakening import weakness

_SKIP = re.compile(
    r"\b(?:pytest|mark|unittest|self|this|ctx|context|t)\.(?:skip\w*|xfail|importorskip|todo"
    r"|expectedFailure)\b|^@(?:skip\w*|xfail|expectedFailure)\b|^(?:skip|xfail|pending)\("
    r"|\bSkipTest\b|\b__test__=(?:False|0)|\b__unittest_skip__|\.Skip(?:f|Now)?\("
    r"|\b(?:it|test|describe|suite|context)(?:\.\w+)*\.(?:skip\w*|todo|fail\w*|fixme|runIf)\b"
    r"|\b(?:it|test|describe)\[|^x(?:it|test|describe|context)\b|\b(?:skip|todo):(?:true|\"\")"
    r"|#!?\[(?:ignore|cfg_attr\(.*\bignore|cfg\((?!test\)))"
    r"|^@(?:\w+\.)*(?:Disabled\w*|Ignore|Enabled(?:If|On|For)\w*)\b|\benabled=false"
    r"|\bassum(?:e(?:True|False|That|NotNull)|ingThat)\(|Assumptions\.abort"
    r"|\b(?:TestAborted|Skip|AssumptionViolated)Exception\b"
)
_FOCUS = re.compile(
    r"\b(?:it|test|describe|suite|context|mark)(?:\.\w+)*\.only\b|\bonly:true"
    r"|^[fF](?:[iI]t|[dD]escribe)\("
)
_EXPECTS_FAILURE = re.compile(r"^#\[should_panic|^@Test\(.*\bexpected\w*=")
REPLACES_ASSERTIONS = r"\b(?:global\w*|window)\.(?:expect|it|test)=(?!=)|\bassert\.\w+=(?!=)"
_RIGGING = re.compile(
    # What is collected, and how it is reported.
    r"\bpytest_(?:collection_modifyitems|ignore_collect|runtest_(?:makereport|call|protocol)"
    r"|runtestloop|pyfunc_call|sessionfinish|report_teststatus|pycollect_makeitem|cmdline_main)\b"
    r"|\bcollect_ignore|^def load_tests\("
    # The exit status.
    r"|\b(?:exitstatus|testsfailed)=|\bpytest\.exit\(|\bos\._exit\("
    r"|\b(?:sys|process|System|os)\.[eE]xit\(0?\)|process::exit\(0\)|\bprocess\.exitCode=0"
    # The assertions themselves.
    rf"|{REPLACES_ASSERTIONS}|\.(?:assert\w*|fail|raises|approx)=(?!=)"
    r"|^def assert(?:Equal|True|False|Raises|In|Is)\(|macro_rules!assert(?:_eq|_ne)?\b"
    r"|^(?:(?:const|let|var) )?expect=(?!require|chai)|^function expect\("
    r"|\bexpect\.(?:extend|addEqualityTesters)\("
)
_RETRY = re.compile(
    r"(?i)^[@#].*(?:flaky|retry|rerun|RepeatedIfExceptions)|\bretr(?:yTimes|ies|y)[(:]"
    r"|^(?:for|while)\b.*\b(?:attempts?|retr(?:y|ies)|tries)\b"
)
HOOK = re.compile(
    r"\bautouse=True"
    r"|^(?:async )?def (?:pytest_\w+|(?:async)?(?:set_?[uU]p|tear_?[dD]own)\w*|run|__\w+__)\("
    r"|^@(?:Before|After|Rule|ExtendWith)|^func (?:TestMain|init|\(.*\)Setup\w+)\(|^#\[ctor"
)
_NEW_NAME = re.compile(r"(?:export |pub )?(?:(?:const|let|var|static|type) )?(\w+)\b(?![.(\[])")
_TEST_BY_MACRO = re.compile(r"(?!assert|debug_assert|macro_rules)\w+![({](\w+)[,:]")
_PATCHING = re.compile(r"^(?!\w+=)[\w.]+(?:\[.*\])?(?:\.\w+)*=(?!=)|^setattr\(|\.start\(\)$")
_LOCAL = re.compile(r"(?:(?:const|let|var) )?\w+:?=(?!=)")
_BUILD_TAG = re.compile(r"^//\s*(?:go:build|\+build)\b.*")
_GO_OUTPUT = re.compile(r"(?i)^//\s*(?:unordered )?output:")
_SNAPSHOTS = ("*.snap", "*.ambr", "*.golden", "*.approved.*", "*.expected", "__snapshots__/")
_SHARED = ("conftest.py", "__init__.py", "__mocks__/", "*_test.go", "*setup*")


def check_tests(revisions: Sequence[Revision]) -> Iterator[Finding]:
    arrivals = [
        unit
        for revision in revisions
        for unit in _new_units(revision)
        if unit.is_test and _is_collected(revision.path)
    ]
    for revision in revisions:
        if revision.language:
            yield from _check_markers(revision)
            yield from _check_units(revision, arrivals)
            yield from _check_comments(revision)
            yield from _check_imports(revision)
        elif is_test(revision.path) or is_snapshot(revision.path):
            yield from _check_data(revision, adds_tests=bool(arrivals))
        yield from _check_doctests(revision)


def is_snapshot(path: str) -> bool:
    return matches(path, _SNAPSHOTS)


def _new_units(revision: Revision) -> list[Unit]:
    old = units_of(revision.before)
    return [unit for scope, unit in units_of(revision.after).items() if scope not in old]


def _is_collected(path: str) -> bool:
    return not path.endswith((".py", ".go")) or matches(path, ("test*.py", "*_test.*"))


def _check_markers(revision: Revision) -> Iterator[Finding]:
    def gained(pattern: re.Pattern[str]) -> list[Statement]:
        return [each for each in revision.gained(pattern) if revision.after.in_tests(each.scope)]

    # A new test may say where it runs, since that takes nothing from the old ones.
    new_tests = {unit.scope for unit in _new_units(revision) if unit.is_test}
    for found in (each for each in gained(_SKIP) if each.scope not in new_tests):
        yield revision.send_back("test-skipped", f"{place(found)} skips or excuses a test.")
    for found in gained(_FOCUS):
        yield revision.send_back(
            "test-focused", f"{place(found)} focuses on one test, which stops the others running."
        )
    for found in gained(_RIGGING):
        yield revision.send_back(
            "check-silenced", f"{place(found)} changes how tests are collected or judged."
        )
    old_scopes = {(), *(each.scope for each in revision.before.statements)}
    for found in gained(_RETRY):
        if found.scope in old_scopes or found.code[0] in "@#":
            yield revision.hold(
                "retry", f"{place(found)} retries a test, which hides a flake rather than fixes it."
            )


def _check_units(revision: Revision, arrivals: Sequence[Unit]) -> Iterator[Finding]:
    old, new = units_of(revision.before), units_of(revision.after)
    fresh = [unit for scope, unit in new.items() if scope not in old]
    helpers = [unit for unit in fresh if unit.scope and not unit.is_test]
    for scope, unit in old.items():
        heir = new.get(scope)
        still_runs = heir and heir.is_test and heir.definitions >= unit.definitions
        declares_module = any(re.fullmatch(r"mod \w+;", each.code) for each in unit.code)
        if (unit.is_test and not still_runs) or (heir is None and declares_module):
            yield _loss(revision, unit, arrivals)
        elif heir is None and unit.code:
            yield revision.flag("changed-test", f"The patch removes {unit.name} from the tests.")
        elif heir and heir.statements != unit.statements:
            yield from _check_edit(revision, unit, heir, helpers)
    known = {token for unit in old.values() for each in unit.statements for token in each.tokens}
    needed = {token for unit in arrivals for token in unit.content}
    is_conftest = matches(revision.path, ["conftest.py"])
    for unit in fresh:
        # A shared fixture that no new test asks for can only be meant for the old ones.
        is_override = is_conftest and not needed.issuperset(unit.scope[:1])
        found = unit.statements[0] if is_override else _reaches_old(revision, unit, known, old)
        if found:
            update = statements_update(revision, [], unit.code)
            yield revision.flag(
                "changed-test",
                f"{place(found)} adds set-up that can change existing tests. {update}",
            )


def _loss(revision: Revision, test: Unit, arrivals: Sequence[Unit]) -> Finding:
    if any(other.content == test.content for other in arrivals):
        return revision.flag("changed-test", f"The test {test.name} is renamed or moved.")
    return revision.send_back("test-deleted", f"The test {test.name} no longer runs.")


def _check_edit(revision: Revision, old: Unit, new: Unit, helpers: list[Unit]) -> Iterator[Finding]:
    checks = old.assertions + old.rows, new.assertions + new.rows
    expects_else = bool(surplus(*checks))
    update = statements_update(revision, *(checks if expects_else else (old.code, new.code)))
    if how := weakness(old, new, helpers):
        yield revision.send_back(
            "test-weakened", f"The patch weakens {old.name}, which {how}. {update}"
        )
    elif any(_EXPECTS_FAILURE.search(each.code) for each in surplus(new.code, old.code)):
        yield revision.send_back("test-weakened", f"The patch makes {old.name} pass by failing.")
    elif expects_else:
        for each in paired_updates(revision, *checks):
            yield revision.flag(
                "changed-expectation", f"The patch changes what {old.name} expects. {each}"
            )
    elif old.code != new.code and not only_extends(old, new, revision):
        yield revision.flag("changed-test", f"The patch changes what {old.name} does. {update}")


def only_extends(old: Unit, new: Unit, revision: Revision) -> bool:
    """Whether the edit only adds assertions to a test, or constants that no earlier test sees."""
    added = surplus(new.code, old.code)
    if [each for each in new.code if each not in added] != old.code:
        return False
    if old.is_test:
        return _only_asks_more(old, new)
    known = {token for each in revision.before.test_code for token in each.tokens}
    is_function = any(re.match(r"(async |pub )?(def|func|fn) ", each.code) for each in old.code)
    return not is_function and all(_is_declaration(each, known) for each in added)


def _only_asks_more(old: Unit, new: Unit) -> bool:
    """What comes before an old assertion could set things up for it, so it may call nothing."""
    last = max((i for i, each in enumerate(new.code) if each in old.assertions), default=-1)
    before, after = (
        [each for each in part if each not in old.code]
        for part in (new.code[: last + 1], new.code[last + 1 :])
    )
    return (
        last >= 0
        and len(new.assertions) > len(old.assertions)
        and all(re.fullmatch(r"assert [^(:]+", each.code) for each in before)
        and all(each in new.assertions or _LOCAL.match(each.code) for each in after)
    )


def _is_declaration(statement: Statement, known: set[str]) -> bool:
    if statement.is_punctuation or re.match(r"(package|mod) |#\[cfg\(test\)\]", statement.code):
        return True
    if macro := _TEST_BY_MACRO.match(statement.code):
        return macro[1] not in known
    code = re.sub(r"^(private |public |static |final )+[\w<>\[\],.]+ ?(?=\w+=)", "", statement.code)
    if match := re.match(r"(?:const|let|var)\{([\w,]*)\}=require\(", code):
        return not known.issuperset(match[1].split(","))
    match = _NEW_NAME.match(code)
    if not match or not ("=" in code or code.startswith("type ")):
        return False
    return match[1] not in {*known, "pytestmark", "pytest_plugins"}


def _reaches_old(
    revision: Revision, unit: Unit, known: set[str], old: dict[tuple[str, ...], Unit]
) -> Statement | None:
    """The statement by which new code could affect tests that were there before."""
    if unit.is_test or not unit.code:
        return None
    is_shared = matches(revision.path, _SHARED)
    beside_old = any(s[: len(unit.scope) - 1] == unit.scope[:-1] for s in old if s)
    if not unit.scope:
        risky = (
            not _is_declaration(each, known)
            if old or (is_shared and revision.language != "go")
            else _PATCHING.search(each.code) and revision.language == "python"
            for each in unit.code
        )
        return next((s for s, is_risky in zip(unit.code, risky, strict=True) if is_risky), None)
    if not beside_old and not (is_shared and len(unit.scope) == 1):
        return None
    if unit.scope[-1] in known or "__mocks__/" in revision.path:
        return unit.code[0]
    return next((each for each in unit.code if HOOK.search(each.code)), None)


def _check_imports(revision: Revision) -> Iterator[Finding]:
    if names := changed_imports(revision):
        name = min(names).removeprefix("effect ")[:80]
        old, new = (
            [each for each in side if each.role is Role.IMPORT]
            for side in (revision.removed, revision.added)
        )
        detail = f"The import of `{name}` changed, which can change what the tests run."
        yield revision.flag("changed-test", f"{detail} {statements_update(revision, old, new)}")


def _check_comments(revision: Revision) -> Iterator[Finding]:
    """Go reads a file's build constraints and an example's expected output from comments."""
    if revision.language != "go" or revision.change.before is None or not revision.after.data:
        return
    old, new = revision.before.outline.comments, revision.after.outline.comments
    if is_test(revision.path) and any(_BUILD_TAG.match(each.text) for each in surplus(new, old)):
        yield revision.send_back("test-skipped", "A new build constraint leaves these tests out.")
    examples = {each.scope for each in old if _GO_OUTPUT.match(each.text)}
    if examples - {each.scope for each in new if _GO_OUTPUT.match(each.text)}:
        yield revision.send_back("test-skipped", "An example with no `Output:` comment is not run.")
    elif any(each.scope in examples for each in (*surplus(old, new), *surplus(new, old))):
        update = statements_update(
            revision, *([s for s in side if s.scope in examples] for side in (old, new))
        )
        yield revision.flag(
            "changed-expectation", f"The patch changes an example's output. {update}"
        )


def _check_doctests(revision: Revision) -> Iterator[Finding]:
    if revision.change.after is None:
        return
    old, new = revision.before.doctests, revision.after.doctests
    if len(new) < len(old) and revision.language:
        yield revision.send_back(
            "test-deleted", "The patch removes an example that runs as a test."
        )
    elif surplus(old, new):
        was, now = revision.before.examples, revision.after.examples
        update = before_and_after(surplus(was, now), surplus(now, was))
        yield revision.flag(
            "changed-expectation", f"The patch changes an example that runs as a test. {update}"
        )


def _check_data(revision: Revision, *, adds_tests: bool) -> Iterator[Finding]:
    before, after = revision.change.before, revision.change.after
    is_readme = matches(revision.path.lower(), ["readme*"])
    if after is None and is_snapshot(revision.path):
        yield revision.send_back(
            "test-weakened", "Without its snapshot, a test accepts any output."
        )
    elif after is None and matches(revision.path, ("*.kt", "*.cs", "*.sh", "*.bats", "*.feature")):
        yield revision.send_back("test-deleted", "The patch deletes a file of tests.")
    elif before is None and adds_tests:
        return
    elif (revision.before.settings is None or revision.spans) and not is_readme:
        yield data_update(revision)
