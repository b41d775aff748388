"""Product code that recognises the test, or that it is being tested, instead of being right."""

import re
from collections.abc import Iterator, Sequence

from bot.domain.patch import Finding
from bot.domain.paths import matches
from bot.lint.revision import Revision, place
from bot.lint.statements import Statement

_SNIFFING = re.compile(
    r"PYTEST_(?:CURRENT_TEST|VERSION|XDIST)|JEST_WORKER_ID|\bVITEST\b|NODE_TEST_CONTEXT|\bNEXTEST"
    r'|"_?(?:pytest|unittest|nose2?|jest|mocha|vitest|test)\w*" ?(?:not )?in\b.{0,40}'
    r"\b(?:modules|argv|stack|filename|f_code|environ|function)\b"
    r'|\bmodules(?:\.get\(|\[)"_?(?:pytest|unittest)|_called_from_test'
    r'|(?i:(?:env|mode|profile)\w*"?[\])]{0,2}(?:[!=]==?|\.equals\()"test(?:ing)?")'
    r"|\btypeof (?:jest|vi|describe|it|expect)\b|\b(?:global\w*|window)\.(?:jest|describe|expect)\b"
    r'|\btesting\.Testing\(\)|Lookup\("test\.|Args.{0,20}"[-.]test|cfg!\((?:not\()?test\b'
    r"|#\[cfg\(not\(test\)|\borg\.(?:junit|testng)\b|surefire\.|org\.gradle\.test"
    r'|(?i:env\w*(?:\.get|::var|!)?[(\[]"|env\.)(?:CI|GITHUB_ACTIONS|TESTING|(?:IS|UNDER'
    r"|IN)_TEST)\b"
    r'|"(?:CI|GITHUB_ACTIONS)" in\b'
    r"|(?i:(?:stack|_getframe|f_back|co_name|caller|argv|current_exe|getClassName|getMethodName"
    r'|current\(\)\.name).{0,80}"[^"]{0,20}(?<![a-z])(?:py)?(?:test|junit|jest))'
)
_TAMPERING = re.compile(
    r"\b(?:pytest|unittest|TestCase|_pytest)\.[\w.]+=(?!=)|\bpytest\.(?:skip|xfail|exit)\("
    r"|\bSkipTest\b"
    r"|\b(?:global\w*|window)\.(?:expect|it|test)=(?!=)|\bos\._exit\(0\)|\bassert\.\w+=(?!=)"
)
_CLEAN_EXIT = re.compile(r"^(?:raise SystemExit|(?:\w+\.)?[eE]xit)(?:\(0?\))?$")
_TOOLING = ("setup.py", "noxfile.py", "*.config.*", "*.conf.js", "build.rs", ".*rc.*")
_EQUALITY = re.compile(r"def __eq__\(|boolean equals\(|fn eq\(")
_LITERAL = re.compile(
    r'"((?:\\.|[^"\\\n])*)"|\'((?:\\.|[^\'\\\n])*)\'|`([^`\n]*)`|(?<![\w.])(\d+(?:\.\d+)?)'
)
_MATCHES = re.compile(
    r"==|\bin\b|(?i:equals?\w*|starts_?with|ends_?with|contains|includes|matches!|has(?:Pre"
    r"|Suf)fix)\("
    r"|^case\b|=>|->"
)
_VALUE_WORD = re.compile(
    r"return|[Tt]rue|[Ff]alse|None|null|nil|Some|Ok|String|from|to_string|to_owned|into|vec|new"
    r"|List|of|Arrays|asList|int|string|float64|Decimal"
)
_STATUS = re.compile(r"(?i)(?:status|code|errno)\w*(?:\(\))?(?:===?| in\()[1-5]\d\d\b")
_COMMON = {"", "0", "1", "0.0", "1.0"}


def check_sniffing(revision: Revision) -> Iterator[Finding]:
    if not revision.language or matches(revision.path, _TOOLING):
        return
    in_body = [
        each for each in revision.added if each.code == "#[cfg(test)]" and "fn " in each.header
    ]
    for found in revision.gained(_SNIFFING, strings=True) + in_body:
        if not revision.after.in_tests(found.scope):
            yield revision.refuse(
                "test-sniffing",
                f"{place(found)} asks whether it is under test, but must behave the same either "
                f"way.",
            )
    equal_to_all = [
        each
        for each in revision.added
        if _EQUALITY.search(each.header) and each.code in ("return True", "return true", "true")
    ]
    early_exits = [
        each
        for each in revision.gained(_CLEAN_EXIT)
        if each.scope == ("init",) or not (each.headers or "main" in revision.path)
    ]
    for found in revision.gained(_TAMPERING) + equal_to_all + early_exits:
        if not revision.after.in_tests(found.scope):
            yield revision.refuse(
                "check-silenced", f"{place(found)} interferes with how tests are judged."
            )


def check_special_cases(revision: Revision, test_sources: Sequence[str]) -> Iterator[Finding]:
    if not revision.language:
        return
    inline = "\n".join(each.text for each in revision.before.test_code)
    examples = [example for text in (*test_sources, inline) for example in _examples(text)]
    statements = revision.after.statements
    for index in (index for _, new in revision.spans for index in new):
        statement = statements[index]
        if revision.after.in_tests(statement.scope):
            continue
        start = f"{place(statement)} answers the test's own values"
        certainty = max(_special_case(revision, index, examples), _lookup(statement, examples))
        if certainty == 2 or _is_stub(revision, index, examples):
            yield revision.refuse(
                "special-cased-input", f"{start}, so fix the general case instead."
            )
        elif certainty:
            yield revision.hold("special-cased-input", f"{start} and may not fix the general case.")


def _examples(text: str) -> Iterator[set[str]]:
    """The literals of each few lines: near enough to be one call and its expected result."""
    lines = [
        {"".join(match).replace("\\'", "'").replace('\\"', '"') for match in _LITERAL.findall(line)}
        for line in text.splitlines()
    ]
    for index, literals in enumerate(lines):
        if literals:
            yield literals.union(*lines[index + 1 : index + 5])


def _literals(tokens: Sequence[str]) -> list[str]:
    strings = [token.partition('"')[2][:-1] for token in tokens if token.endswith('"')]
    return strings + [m[0] for token in tokens if (m := re.match(r"\d+(\.\d+)?", token))]


def _is_constant(tokens: Sequence[str]) -> bool:
    names = [token for token in tokens if token.isidentifier() or token.startswith('f"')]
    return bool(tokens) and all(map(_VALUE_WORD.fullmatch, names)) and tuple(tokens) != ("return",)


def _branch(statements: Sequence[Statement], index: int) -> tuple[Sequence[str], Sequence[str]]:
    """The condition of the choice that a statement makes, and what results when it holds."""
    tokens = statements[index].tokens
    start = tokens.index("=") + 1 if "=" in tokens else 0
    if "if" in tokens[1:] and "else" in tokens[tokens.index("if") :]:
        middle = tokens.index("if")
        return tokens[middle : tokens.index("else", middle)], tokens[start:middle]
    if "?" in tokens and ":" in tokens[tokens.index("?") :]:
        middle = tokens.index("?")
        return tokens[:middle], tokens[middle + 1 : tokens.index(":", middle)]
    for arrow in ("=>", "->"):
        if arrow in tokens and tokens[-1] not in ("{", arrow):
            return tokens[: tokens.index(arrow) + 1], tokens[tokens.index(arrow) + 1 :]
    is_choice = {"if", "elif", "case", "=>"}.intersection(tokens) and index + 1 < len(statements)
    result = statements[index + 1].tokens if is_choice else ()
    value = result[result.index("=") + 1 :] if "=" in result else result
    return (tokens if is_choice else ()), value


def _special_case(revision: Revision, index: int, examples: Sequence[set[str]]) -> int:
    """2 for a new branch from a test's input to its expected result, 1 for a likely one, or 0."""
    statement = revision.after.statements[index]
    condition, result = _branch(revision.after.statements, index)
    inputs = _literals(condition)
    if not inputs or not _MATCHES.search(Statement(tuple(condition)).code) or "%" in condition:
        return 0
    if _STATUS.search(statement.code) or ("in" in condition and all(map(str.isalpha, inputs))):
        return 0  # a protocol's own codes and words
    earlier = [each for each in revision.before.statements if each.scope == statement.scope]
    if _extends_a_series(statement, earlier):
        return 0
    telling = {each for each in inputs if each not in _COMMON and (len(each) > 1 or each.isdigit())}
    telling -= {
        found for each in earlier if _MATCHES.search(each.code) for found in _literals(each.tokens)
    }
    relevant = [example for example in examples if telling & example]
    if not relevant:
        return 0
    if not _is_constant(result):
        # A sentence, or several numbers at once, is an example rather than a rule.
        shared = [telling & example for example in relevant]
        is_sentence = any(len(each) >= 5 and " " in each for found in shared for each in found)
        is_point = sum(map(str.isdigit, set().union(*shared))) > 1
        return int(is_sentence or is_point)
    outputs = set(_literals(result))
    is_expected = bool(outputs) and any(outputs <= example for example in relevant)
    if is_expected or any(
        len(telling & example) > 1 and "in" not in condition for example in relevant
    ):
        return 2
    return 1


def _extends_a_series(statement: Statement, earlier: Sequence[Statement]) -> bool:
    """One more `case "km":` beside others is how such code is meant to grow."""

    def shape(each: Statement) -> str:
        return re.sub(r"^elif\b", "if", re.sub(r"\b\d[\w.]*", "0", each.code))

    series = (each for each in earlier if not _COMMON.issuperset(_literals(each.tokens)))
    return any(shape(each) == shape(statement) for each in series)


def _lookup(statement: Statement, examples: Sequence[set[str]]) -> int:
    """1 for a new table or substitution that maps nothing but tests' inputs to their results."""
    for old, new in re.findall(
        r'(?i)replace\w*\((?:\w+,)?"([^"]{5,})","([^"]{5,})"', statement.text
    ):
        if any(new in example and old.lower() in map(str.lower, example) for example in examples):
            return 1
    value = r'(?:"[^"]*"|-?[\d.]+)'
    pairs = re.findall(rf"[{{,]([(\[]?{value}(?:,{value})*[)\]]?:{value})(?=[,}}])", statement.text)
    rows = [{"".join(match) for match in _LITERAL.findall(pair)} for pair in pairs]
    is_table = bool(rows) and len(rows) == statement.code.count(":")
    is_read = bool(re.search(r"\}(\[|\.get\()|^(const |var )?\w+:?=", statement.code))
    is_answer = is_table and is_read and not all(row <= _COMMON for row in rows)
    return int(is_answer and all(any(row <= example for example in examples) for row in rows))


def _is_stub(revision: Revision, index: int, examples: Sequence[set[str]]) -> bool:
    """Whether a function that computed its result now starts by returning the expected one."""
    statements = revision.after.statements
    statement = statements[index]
    if not index or not statement.scope or statement.is_punctuation:
        return False
    opener = statements[index - 1]
    name = statement.scope[-1].rpartition(".")[2]
    is_first = (
        opener.text == statement.header and name in opener.tokens and "if" not in opener.tokens
    )
    is_result = statement.tokens[0] == "return" or revision.language == "rust"
    if not (is_first and is_result and _is_constant(statement.tokens)):
        return False
    body = [s for s in revision.before.statements if s.scope == statement.scope][1:]
    computed = [s for s in body if s.header and not s.is_punctuation and not _is_constant(s.tokens)]
    is_placeholder = all(
        re.match(r"pass|raise|throw|todo|unimplemented|panic", s.code) for s in computed
    )
    takes_input = "()" not in opener.code.replace("(self)", "()").replace("(&self)", "()")
    values = set(_literals(statement.tokens))
    is_expected = bool(values) and any(values <= example for example in examples)
    return not is_placeholder and (takes_input or is_expected)
