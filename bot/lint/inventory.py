"""The tests that a file holds, and the support code around them."""

import re
from collections import Counter, defaultdict
from dataclasses import dataclass
from functools import cached_property, lru_cache

from bot.lint.grammar import Scope
from bot.lint.source import Source
from bot.lint.statements import Role, Statement

ASSERTION = re.compile(
    r"(?<![\w.])(?:debug_|prop_)?assert\w*|\.assert\w*\(|\b(?:expect|verify|fail|assertThat)\w*\("
    r"(?<!\.expect\()|\.should\b|\.(?:raises|warns)\(|\braises\(|\bpanic!|\braise AssertionError"
    r"|\b[tb]\.(?:Error|Fatal|Fail)\w*\(|\bt\.(?:is|not|true|false|\w*[eE]qual|throws\w*|ok)\("
    r"|\brequire\.[A-Z]\w*\(|#\[should_panic|\b(?:EXPECT|ASSERT)_\w+\("
)
_ANNOTATED = re.compile(
    r"@(\w+\.)*(Test|ParameterizedTest|RepeatedTest|TestFactory|TestTemplate|Property)\b"
    r"|#\[(\w+::)*(test|rstest|test_case|quickcheck|wasm_bindgen_test)\b|public void test\w*\(\)"
)


@dataclass(frozen=True)
class Unit:
    """A test, or a fixture or helper, or what is left of a class, suite or file."""

    scope: Scope
    statements: tuple[Statement, ...]
    is_test: bool
    definitions: int

    @property
    def name(self) -> str:
        title = re.sub(r'^(it|describe) "(.*)"$', r"\2", self.scope[-1]) if self.scope else ""
        return f"`{' '.join(title.replace('`', ' ').split())[:80]}`" if title else "the test file"

    @cached_property
    def code(self) -> list[Statement]:
        return [each for each in self.statements if each.role is Role.CODE and not _is_row(each)]

    @cached_property
    def rows(self) -> list[Statement]:
        return [each for each in self.statements if _is_row(each)]

    @cached_property
    def assertions(self) -> list[Statement]:
        return [each for each in self.code if ASSERTION.search(each.code)]

    @cached_property
    def content(self) -> tuple[str, ...]:
        """Its tokens without its own name, to know it again after a move or a renaming."""
        own = self.scope[-1].removeprefix("it ") if self.scope else ""
        return tuple(token for each in self.statements for token in each.tokens if token != own)


def _is_row(statement: Statement) -> bool:
    return statement.role is Role.ROW or statement.code.startswith(("#[case", "#[test_case"))


@lru_cache(maxsize=16)
def units_of(source: Source) -> dict[Scope, Unit]:
    if not source.language:
        return {}
    by_scope: dict[Scope, list[Statement]] = defaultdict(list)
    for statement in source.test_code:
        by_scope[statement.scope].append(statement)
    tests = {scope for scope in by_scope if scope and _is_test(source, scope, by_scope)}
    grouped: dict[Scope, list[Statement]] = defaultdict(list)
    for statement in source.test_code:
        outer = (statement.scope[:size] for size in range(len(statement.scope), 0, -1))
        owner = next((scope for scope in outer if scope in tests), statement.scope)
        grouped[owner].append(statement)
    counts = Counter(source.outline.definitions)
    return {
        scope: Unit(scope, tuple(statements), scope in tests, counts[scope])
        for scope, statements in grouped.items()
    }


def _is_test(source: Source, scope: Scope, by_scope: dict[Scope, list[Statement]]) -> bool:
    """Whether the language's usual runner would collect this definition."""
    name = scope[-1]
    match source.language:
        case "python":
            outer = [by_scope.get(scope[:size], []) for size in range(1, len(scope))]
            return name.startswith("test") and all(map(_is_test_class, outer))
        case "go":
            return bool(re.match(r'it "|(\w+\.)?(Test(?!Main$)|Example|Fuzz)(?![a-z])', name))
        case "java" | "rust":
            return any(_ANNOTATED.match(each.code) for each in by_scope[scope])
        case _:
            return name.startswith(('it "', 'it f"', "test_"))


def _is_test_class(statements: list[Statement]) -> bool:
    return any(re.match(r"class (Test|\w+\((?!object\)))", each.code) for each in statements)
