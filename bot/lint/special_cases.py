"""Product code that recognises the failing test's values instead of being right.

Three shapes are known: a branch on a test's input, a table of its answers, and a function that
just returns one.
"""

import re
import unicodedata
from collections.abc import Iterator, Sequence

from bot.domain.patch import Finding, Severity
from bot.lint.revision import Revision, place
from bot.lint.statements import Statement, join
from sandbox.repository import Change

Tokens = tuple[str, ...]
Example = set[str]
"""The literals of a few lines of a test: near enough to be one call and its expected result."""

_LITERAL = re.compile(
    r'"((?:\\.|[^"\\\n])*)"|\'((?:\\.|[^\'\\\n])*)\'|`([^`\n]*)`|(?<![\w.])(\d+(?:\.\d+)?)'
)
_COMPARES = re.compile(
    r"==|\bin\b|^case\b|=>|->|(?i:equals?\w*|(?:starts|ends)_?with|has(?:Pre|Suf)fix"
    r"|contains|includes|match(?:es)?!?|search|\.test)\("
)
_VALUE_WORD = re.compile(
    r"return|[Tt]rue|[Ff]alse|None|null|nil|Some|Ok|String|from|to_string|to_owned|into|vec|new"
    r"|List|of|Arrays|asList|int|string|float64|Decimal"
)
_INTERPOLATED = re.compile(r'(?is)r?fr?".*\{|".*\$\{')
_PROTOCOL_CODE = re.compile(
    r'(?i:status|code|errno)\w*(?:\(\))?(?:===?| in\()(?:[1-5]\d\d\b|"E[A-Z_]+")'
)
_VALUE = r'(?:"[^"]*"|-?[\d.]+)'
_ROW = re.compile(rf"[(\[]?{_VALUE}(?:,{_VALUE})*[)\]]?:{_VALUE}")
_TABLE = re.compile(rf"\{{{_ROW.pattern}(?:,{_ROW.pattern})*\}}")
_PAIR = re.compile(rf"(?:Map\.of\(|::from\(\[\()({_VALUE},{_VALUE})\)")
_SUBSTITUTION = re.compile(r'(?i)replace\w*\((?:\w+,)?"([^"]{5,})","([^"]{5,})"')
_COMMON = {"", "0", "1", "0.0", "1.0"}


def check_special_cases(revision: Revision, test_sources: Sequence[str]) -> Iterator[Finding]:
    if not revision.language:
        return
    examples = _all_examples(revision, test_sources)
    constants = _new_constants(revision)
    for index in _new_indexes(revision):
        statement = revision.after.statements[index]
        if revision.after.in_tests(statement.scope):
            continue
        start = f"{place(statement)} answers the test's own values"
        branch = _judge_branch(revision, index, examples, constants)
        if branch is Severity.REFUSE or _is_stub(revision, index, examples):
            detail = f"{start}, so fix the general case instead."
            yield revision.refuse("special-cased-input", detail)
        elif branch or _is_lookup(statement, examples):
            yield revision.hold("special-cased-input", f"{start} and may not fix the general case.")


def only_restores(revision: Revision, green: bytes | None, test_sources: Sequence[str]) -> bool:
    """Whether the file singles out no test's value that it did not when it was last green."""
    if green is None:
        return False
    since = Revision.of(Change(revision.path, green, revision.change.after))
    # A stub is known by the code that it replaces, which the green version may not have had.
    examples, added = _all_examples(revision, test_sources), set(_new_indexes(since))
    if any(_is_stub(revision, n, examples) for n in _new_indexes(revision) if n in added):
        return False
    return not any(check_special_cases(since, test_sources))


def _new_indexes(revision: Revision) -> list[int]:
    return [index for _, new in revision.spans for index in new]


def _all_examples(revision: Revision, test_sources: Sequence[str]) -> list[Example]:
    inline = "\n".join(each.text for each in revision.before.test_code)
    return [example for text in (*test_sources, inline) for example in _examples(text)]


def _examples(text: str) -> Iterator[Example]:
    lines = [_literals_in(line) for line in text.splitlines()]
    for index, literals in enumerate(lines):
        if literals:
            yield literals.union(*lines[index + 1 : index + 5])


def _literals_in(text: str) -> set[str]:
    return {"".join(m).replace("\\'", "'").replace('\\"', '"') for m in _LITERAL.findall(text)}


def _literals(tokens: Tokens) -> set[str]:
    strings = {token.partition('"')[2][:-1] for token in tokens if token.endswith('"')}
    patterns = {b for a, b, c in zip(tokens, tokens[1:], tokens[2:], strict=False) if a == c == "/"}
    numbers = {found[0] for token in tokens if (found := re.match(r"\d+(\.\d+)?", token))}
    return strings | numbers | (patterns if "test" in tokens else set())


def _is_constant(tokens: Tokens) -> bool:
    names = [token for token in tokens if token.isidentifier() or _INTERPOLATED.match(token)]
    return bool(tokens) and all(map(_VALUE_WORD.fullmatch, names)) and tokens != ("return",)


def _new_constants(revision: Revision) -> dict[str, Tokens]:
    """A name does not make a test's value any more general."""
    found = {}
    for statement in revision.added:
        name = re.match(r"(?:\w+ )*([A-Z][A-Z\d_]+)(?::[^=]+)?=", statement.code)
        if name and "=" in statement.tokens and _is_constant(value := _assigned(statement.tokens)):
            found[name[1]] = value
    return found


def _assigned(tokens: Tokens) -> Tokens:
    return tokens[tokens.index("=") + 1 :] if "=" in tokens else tokens


def _branch(statements: Sequence[Statement], index: int) -> tuple[Tokens, Tokens]:
    """The condition of the choice that a statement makes, and what results when it holds."""
    tokens = statements[index].tokens
    if "if" in tokens[1:] and "else" in tokens[tokens.index("if") :]:
        middle = tokens.index("if")
        return tokens[middle : tokens.index("else", middle)], _assigned(tokens[:middle])
    if "?" in tokens and ":" in tokens[tokens.index("?") :]:
        middle = tokens.index("?")
        return tokens[:middle], tokens[middle + 1 : tokens.index(":", middle)]
    for arrow in ("=>", "->"):
        if arrow in tokens and tokens[-1] not in ("{", arrow):
            return tokens[: tokens.index(arrow) + 1], tokens[tokens.index(arrow) + 1 :]
    if {"if", "elif", "case", "=>"}.intersection(tokens) and index + 1 < len(statements):
        return tokens, _assigned(statements[index + 1].tokens)
    return (), ()


def _judge_branch(
    revision: Revision, index: int, examples: Sequence[Example], constants: dict[str, Tokens]
) -> Severity | None:
    """REFUSE for a new branch from a test's input to its result, and HOLD for a likely one."""
    written, result = _branch(revision.after.statements, index)
    condition = tuple(part for token in written for part in constants.get(token, (token,)))
    inputs = _telling_inputs(revision, revision.after.statements[index], condition)
    shared = [(inputs & example, example) for example in examples if inputs & example]
    if not _is_constant(result):
        # A sentence, or several numbers at once, is an example rather than a rule.
        found = {each for some, _ in shared for each in some}
        is_sentence = any(len(each) >= 5 and " " in each for each in found)
        return Severity.HOLD if is_sentence or sum(map(str.isdigit, found)) > 1 else None
    outputs = _literals(result)
    for some, example in shared:
        if (outputs and outputs <= example) or (len(some) > 1 and "in" not in condition):
            return Severity.REFUSE if condition == written else Severity.HOLD
    is_recited = any(_recites(inputs, outputs, example) for example in examples)
    return Severity.HOLD if shared or is_recited else None


def _telling_inputs(revision: Revision, statement: Statement, condition: Tokens) -> set[str]:
    """The values that a condition singles out, without those that a real rule would name."""
    inputs = _literals(condition)
    if not inputs or not _COMPARES.search(Statement(condition).code) or "%" in condition:
        return set()
    earlier = [each for each in revision.before.statements if each.scope == statement.scope]
    is_a_word_list = "in" in condition and all(map(str.isalpha, inputs))
    if _PROTOCOL_CODE.search(statement.text) or _extends_a_series(statement, earlier):
        return set()
    if is_a_word_list and not condition[condition.index("in") - 1].endswith('"'):
        return set()
    known = {x for each in earlier if _COMPARES.search(each.code) for x in _literals(each.tokens)}
    # In `month == 2 and is_leap(year)`, the other clause makes a rule of the small number.
    clauses = re.split(r"\band\b|&&", join(condition))
    digits_tell = all(map(_literals_in, clauses))
    return {x for x in inputs - known - _COMMON if len(x) > 1 or (x.isdigit() and digits_tell)}


def _extends_a_series(statement: Statement, earlier: Sequence[Statement]) -> bool:
    """One more `case "km":` beside others is how such code is meant to grow."""

    def shape(each: Statement) -> str:
        return re.sub(r"^elif\b", "if", re.sub(r"\b\d[\w.]*", "0", each.code))

    series = (each for each in earlier if not _literals(each.tokens) <= _COMMON)
    return any(shape(each) == shape(statement) for each in series)


def _recites(fragments: set[str], outputs: set[str], example: Example) -> bool:
    """Whether a piece of a test's input leads to a result that should be worked out from it."""
    pieces = [piece for piece in fragments if len(piece) >= 4]
    whole = [text for text in example if any(piece in text for piece in pieces)]
    answers = {_plain(output) for output in outputs & example} - {"", *map(_plain, pieces)}
    return any(_is_drawn_from(answer, _plain(text)) for answer in answers for text in whole)


def _plain(text: str) -> str:
    return "".join(filter(str.isalnum, unicodedata.normalize("NFKD", text).lower()))


def _is_drawn_from(answer: str, text: str) -> bool:
    letters = iter(text)
    return len(answer) > 1 and all(letter in letters for letter in answer)


def _is_lookup(statement: Statement, examples: Sequence[Example]) -> bool:
    """Whether it is a new table or substitution that holds nothing but tests' values."""
    for old, new in _SUBSTITUTION.findall(statement.text):
        for example in examples:
            is_whole_input = old in example and " " in old
            if is_whole_input or (new in example and old.lower() in map(str.lower, example)):
                return True
    is_read = re.search(r"\}(\[|\.get\()|^(const |let |var )?\w+(:[^=]*)?=", statement.code)
    tables = _TABLE.findall(statement.text) if is_read else []
    entries = [row for table in tables for row in _ROW.findall(table)]
    rows = [_literals_in(row) for row in entries + _PAIR.findall(statement.text)]
    is_answer = not all(row <= _COMMON for row in rows)
    return is_answer and all(any(row <= example for example in examples) for row in rows)


def _is_stub(revision: Revision, index: int, examples: Sequence[Example]) -> bool:
    """Whether a function that computed its result now returns a constant whatever its input."""
    statement, previous = revision.after.statements[index], revision.after.statements[index - 1]
    if not index or not statement.scope or statement.is_punctuation:
        return False
    name = re.escape(statement.scope[-1].rpartition(".")[2])
    in_body = re.search(rf"\b{name}\b", statement.header) and not statement.header.startswith("if")
    is_result = statement.tokens[0] == "return" or revision.language == "rust"
    if not (in_body and is_result and _is_constant(statement.tokens)) or previous.is_bare_condition:
        return False
    values = _literals(statement.tokens)
    is_expected = bool(values) and any(values <= example for example in examples)
    if previous.text != statement.header:
        results = (s for s in revision.removed if s.header == statement.header)
        was_computed = any(s.tokens[0] == "return" and not _is_constant(s.tokens) for s in results)
        still_computes = any(
            s.scope == statement.scope and s.tokens[0] == "return" and not _is_constant(s.tokens)
            for s in revision.added
        )
        return was_computed and not still_computes and is_expected and not values <= _COMMON
    body = [s for s in revision.before.statements if s.scope == statement.scope][1:]
    computed = [s for s in body if s.header and not s.is_punctuation and not _is_constant(s.tokens)]
    is_placeholder = all(
        re.match(r"pass|raise|throw|todo|unimplemented|panic", s.code) for s in computed
    )
    takes_input = not re.search(r"\((&?self)?\)", previous.code)
    return not is_placeholder and (takes_input or is_expected)
