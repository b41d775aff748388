"""The ways in which an edit leaves a test checking less than it did."""

import re
from collections.abc import Sequence

from bot.lint.inventory import ASSERTION, Unit
from bot.lint.revision import surplus
from bot.lint.statements import Statement

_VALUE = r'(?:-?[\d.]+|"[^"]*"|[Tt]rue)'
_ALWAYS_TRUE = re.compile(
    rf"^assert(?: |\(?)(?:{_VALUE}|not False)(?:$|,)|^assert\(.*,\"[^\"]*\"\)$"
    r"|(?:\bor|\|\|) ?(?:[Tt]rue|1)\b|\b[Tt]rue ?(?:or\b|\|\|)|(?:\band |&&)[Ff]alse\b"
    r"|\b(?:assert!?|assertTrue|ok|True|expect|assertThat)\((?:t,)?(?:[Tt]rue|1)[,)]"
    r"|\bassertFalse\([Ff]alse\)|^assert\W?(.+)==\1\)?;?$|^assert!\((.+)==\2\)"
    r"|(?:Equals?|_eq!)\((?:t,)?(.+),\3\)|expect\((.+)\)\.to\w+\(\4\)"
)
_LOOSE = re.compile(
    r"\bor\b|\|\||\bis not None|!=|[<>]=|(?<![-=:\w])[<>]|\b(?:isinstance|callable|type|any)\("
    r"|\b(?:toBeDefined|toBeTruthy|toBeInstanceOf|toBeGreater\w+|toBeLess\w+|toContain|anything"
    r"|toMatchObject|objectContaining|assert(?:Is)?NotN\w+|assertIsInstance|assertGreater\w*"
    r"|assertNotEquals?|NotNil|NotEmpty|isNotNull|is_some|is_ok|assert_ne|ANY)\b|\.not\."
)
_EXACT = re.compile(
    r"==|\bis (?!not)|\b(?:toBe|toEqual|toStrictEqual|assert_eq|assert\w*(?<!Not)Equals?|Equal"
    r"|isEqualTo|(?:deep|strict)\w*Equal|equal)\b|\bmatch=|RaisesRegex|toThrow\w*\((?!\))"
    r"|(?:[rR]aises|Throws)\((?!(?:Base)?Exception\b|Throwable\b)|should_panic\("
)
_BROAD = re.compile(r"(?:[rR]aises|Throws)\((?:Base)?(?:Exception|Throwable)\b")
_EXIT = re.compile(r"^(?:return|continue|break)\b(?!.*(?:expect|assert|await))")
_BRANCH = re.compile(r"^(?:else|if|elif|try|while|catch|except)\b|^with.*(?:suppress|[rR]aises)\(")
NEVER = re.compile(
    r"^(?:if|while)\b(?:.*(?:\band |&&))? ?(?:[Ff]alse|0|None)(?:\{| and\b|&&)"
    r"|^for\b.*\b(?:in|of) ?(?:\[\]|\(\)|range\(0\))\)?\{"
)


def weakness(old: Unit, new: Unit, helpers: Sequence[Unit]) -> str:
    """How the test was weakened, as the end of a sentence, or "" if it was not.

    Assertions may move into one of the new `helpers`.
    """
    called = {token for each in new.code for token in each.tokens}
    moved = [each for unit in helpers if unit.scope[-1] in called for each in unit.assertions]
    gone, come = surplus(old.assertions, new.assertions), surplus(new.assertions, old.assertions)
    signs = {
        "loses an assertion": _count(ASSERTION, gone) > _count(ASSERTION, [*come, *moved]),
        "loses one of its cases": len(old.rows) > len(new.rows),
        "gains an assertion that cannot fail": sum(map(_cannot_fail, come))
        > sum(map(_cannot_fail, gone)),
        "gets a looser assertion": bool(gone) and _is_looser(gone, [*come, *moved]),
        "can now end before its assertions": _exits(new) > _exits(old),
        "no longer always runs its assertions": _is_guarded(old, new),
        "is replaced by another of the same name": new.definitions > max(old.definitions, 1)
        and old.is_test
        and not old.scope[-1].startswith("it "),  # Runners run both tests of one title.
    }
    return next((sign for sign, is_present in signs.items() if is_present), "")


def _count(pattern: re.Pattern[str], statements: Sequence[Statement]) -> int:
    return sum(len(pattern.findall(each.code)) for each in statements)


def _cannot_fail(assertion: Statement) -> bool:
    return len(assertion.text) < 500 and bool(_ALWAYS_TRUE.search(assertion.text))


def _is_looser(gone: Sequence[Statement], come: Sequence[Statement]) -> bool:
    def gains(pattern: re.Pattern[str]) -> bool:
        return _count(pattern, come) > _count(pattern, gone)

    is_approximate = any(re.search("(?i)almost|closeto|indelta|abs", each.code) for each in come)
    less_exact = _count(_EXACT, come) < _count(_EXACT, gone) and not is_approximate
    cut_short = less_exact and sum(len(s.tokens) for s in come) < sum(len(s.tokens) for s in gone)
    alternative = gains(re.compile(r"\bor\b|\|\|"))
    is_choice = less_exact and gains(re.compile(r"\bin[(\[{]"))
    return is_choice or (less_exact and gains(_LOOSE)) or cut_short or alternative or gains(_BROAD)


def _exits(unit: Unit) -> int:
    last = max((index for index, s in enumerate(unit.code) if s in unit.assertions), default=0)
    own = [each for each in unit.code[:last] if each.scope == unit.scope]
    return _count(_EXIT, own)


def _is_guarded(old: Unit, new: Unit) -> bool:
    """Whether an assertion went under a condition, a `try`, or a function that is never called."""
    if _count(NEVER, new.code) > _count(NEVER, old.code):
        return True

    def branches(unit: Unit) -> dict[tuple[str, ...], int]:
        return {
            each.tokens: sum(bool(_BRANCH.search(header)) for header in each.headers)
            + len(each.scope)
            + bool(index and unit.code[index - 1].is_bare_condition)
            for index, each in enumerate(unit.code)
            if ASSERTION.search(each.code)
        }

    before, after = branches(old), branches(new)
    return any(depth > before.get(tokens, depth) for tokens, depth in after.items())
