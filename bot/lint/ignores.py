"""Checks that a patch switches off from inside the code: by a comment, an attribute or a cast.

Such an exemption passes on code that the patch writes, unless it silences the check that failed.
"""

import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field

from bot.domain.failure import Category, Failure
from bot.domain.patch import Finding
from bot.lint.revision import Revision
from bot.lint.source import Source
from bot.lint.statements import Statement


@dataclass(frozen=True)
class _Check:
    """A kind of check, and the ways to exempt code from it."""

    categories: tuple[Category, ...]
    in_a_log: str
    """How its failure reads in a log of another category, as when a test runs the checker."""
    comment: str
    code: str = "(?!)"


_TYPES = _Check(
    (Category.TYPES, Category.COMPILE),
    r"\bmypy\b|pyright|\bTS\d{4}\b|TypeCheckError",
    r"(?:type|pyright|ty|pyrefly): ?ignore|mypy: ?(?:ignore|disable|allow|no-)"
    r"|@ts-(?:ignore|nocheck|expect-error)|\$FlowFixMe",
    r"@(?:typing\.)?no_type_check",
)
_LINT = _Check(
    (Category.LINT, Category.COMPILE),
    r"\b(?:ruff|flake8|pylint|eslint|clippy|golangci|rubocop|checkstyle)\b|-D warnings|-Werror",
    r"(?:(?:ruff|flake8): ?)?noqa\b|nosec\b|ruff: ?ignore|pylint: ?(?:disable|skip)"
    r"|(?:fmt|isort|yapf): ?(?:off|skip|disable)|(?:(?:es|ts|ox|style)lint|rubocop)[-:]disable"
    r"|eslint .{0,200}\b(?:off|0)\b|(?:prettier|biome|deno-lint|codespell)[-: ]ignore|nolint\w*"
    r"|lint:(?:file-)?ignore|.{0,200}\b(?-i:NOSONAR|NOPMD)|CHECKSTYLE[:.]OFF|spotless:off|nosemgrep",
    r"#!?\[(?:cfg_attr\(.*)?(?:allow|expect)\([^)]*|rustfmt::skip|@Suppress\w*Warnings",
)
_COVERAGE = _Check(
    (),
    r"fail.under|coverage.{0,80}(?:threshold|not (?:met|reached)|less than|below|fail)",
    r"pragma:? ?no ?(?:cover|branch)|(?:istanbul|[cv]8|coverage)[-: ]ignore|.{0,200}\bLCOV_EXCL",
    r"#!?\[(?:cfg_attr\(.*)?coverage\([^)]*",
)
_TESTS = _Check(
    tuple(Category),
    "",
    r"doctest: ?\+SKIP|go:build ignore|```(?:\w+,)?(?:ignore|no_run|should_panic)",
    r'\b(?:filterwarnings|simplefilter)\((?="ignore|"")',
)
_CHECKS = (_TYPES, _LINT, _COVERAGE, _TESTS)
_OPENER = r"(?im)(?:#|//[/!]?|/\*+|^[ \t]*\*)\s*"
_QUOTED = re.compile(r"""(?<!`)`[^`\n]+`|"[#/][^"\n]*"|'[#/][^'\n]*'""")
_RULES = re.compile(r"(?:-next-line|-line)?[ :=\[]+(\w[\w/@-]*(?:, ?[\w/@-]+)*)")
_WHOLE_FILE = re.compile(r"nocheck|ruff:|flake8:|mypy:|skip.file|file-ignore|disable$|off$")
_CAST_TO_ANY = re.compile(r"\bas any\b|(?:\breturn|(?<!\w))<any>|\bcast\((?:typing\.)?Any,")
_TYPED_ANY = re.compile(r"(?::|->)(?:typing\.)?[aA]ny\b(?!\()")
_DENIAL = re.compile(r"#!?\[(?:deny|forbid)\(")


@dataclass(frozen=True)
class _Directive:
    """An ignore comment, once for each rule that it names, or for "" when it names none."""

    check: _Check
    mark: str
    rule: str
    line: int = field(compare=False)
    is_ranged: bool = field(compare=False)
    """Whether it reaches beyond one statement."""


def check_ignores(
    revision: Revision, mends: Category | None, failure: Failure | None
) -> Iterator[Finding]:
    if not revision.language:
        return
    for check, line, is_on_new_code in _exemptions(revision):
        if _may_have_failed(check, mends, failure):
            yield revision.send_back(
                "check-silenced", f"Line {line} silences a check rather than mends what it reports."
            )
        elif not is_on_new_code:
            yield revision.send_back(
                "check-silenced", f"Line {line} silences a check on code that was there before."
            )
    denied = [
        sum(bool(_DENIAL.match(each.code)) for each in side)
        for side in (revision.removed, revision.added)
    ]
    if denied[0] > denied[1] and revision.change.after is not None:
        yield revision.send_back("check-silenced", "The patch removes a lint that was denied.")


def _may_have_failed(check: _Check, mends: Category | None, failure: Failure | None) -> bool:
    if mends in (None, Category.OTHER, *check.categories):
        return True
    log = f"{failure.headline}\n{failure.excerpt}" if failure else ""
    return bool(re.search(check.in_a_log, log, re.IGNORECASE))


def _exemptions(revision: Revision) -> Iterator[tuple[_Check, int, bool]]:
    """Each one that the patch adds: its check, its line, and whether it covers only new code."""
    for each in _new_directives(revision):
        yield each.check, each.line, _covers_new_code(revision, each)
    for check in _CHECKS:
        pattern = re.compile(check.code)
        for found in revision.gained(pattern, strings=True):
            if pattern.search(found.code):
                yield check, found.line, _marks_new_code(revision, found)
    for found in _lost_types(revision):
        yield _TYPES, found.line, True


def _covers_new_code(revision: Revision, directive: _Directive) -> bool:
    if revision.change.before is None:
        return True
    source, line = revision.after, directive.line
    if directive.is_ranged and not any(each.line < line for each in source.statements):
        return False
    code = source.code_lines
    covered = next((n for n in range(line, len(code) + 1) if code[n - 1].strip()), line)
    starts = (each.line for each in source.statements if not each.is_punctuation)
    start = max((each for each in starts if each <= covered), default=0)
    return any(_is_written(revision, each) for each in source.statements if each.line == start)


def _marks_new_code(revision: Revision, attribute: Statement) -> bool:
    if attribute.code.startswith("#!"):
        return revision.change.before is None
    statements = revision.after.statements
    index = next(n for n, each in enumerate(statements) if each is attribute)
    marked = next((each for each in statements[index:] if each.code[0] not in "#@"), attribute)
    return _is_written(revision, marked)


def _is_written(revision: Revision, statement: Statement) -> bool:
    """Whether the patch writes the statement, or code in the function that it belongs to."""
    is_function = statement.scope in revision.after.outline.functions
    return any(
        not each.is_punctuation and each.code[0] not in "#@" and each not in revision.removed
        for each in revision.added
        if each is statement or (is_function and each.scope == statement.scope)
    )


def _lost_types(revision: Revision) -> list[Statement]:
    """Statements of the product that cast to `any`, or put it in the place of a real type."""
    found = revision.gained(_CAST_TO_ANY)
    for old, new in revision.rewritten:
        annotations = [sum(token in (":", "->") for token in each.tokens) for each in (old, new)]
        vague = [len(_TYPED_ANY.findall(each.code)) for each in (old, new)]
        if vague[1] > vague[0] and annotations[1] <= annotations[0]:
            found.append(new)
    return [each for each in found if not revision.after.in_tests(each.scope)]


def _new_directives(revision: Revision) -> list[_Directive]:
    """Those that the file has more of than it had. Naming a rule in a blanket one adds nothing."""
    old, new = Counter(_directives(revision.before)), _directives(revision.after)
    extra, lost = Counter(new) - old, old - Counter(new)
    blankets = Counter(each.mark for each in lost.elements() if not each.rule)
    known, lines = set(revision.before.text.split("\n")), revision.after.text.split("\n")
    found, narrowed = [], set()
    for each in sorted(new, key=lambda each: lines[each.line - 1] in known):
        if extra[each] and each.line not in narrowed:
            extra[each] -= 1
            if blankets[each.mark]:
                blankets[each.mark] -= 1
                narrowed.add(each.line)
            else:
                found.append(each)
    return found


def _directives(source: Source) -> list[_Directive]:
    """A docstring or a sentence that only mentions a directive switches nothing off."""
    found = []
    for comment in source.outline.comments:
        text = comment.text
        is_docstring = text[0] not in "#/"
        if is_docstring:
            text = "\n".join(re.findall(r"(?:>>>|\.\.\.) .*", text))
        text = _QUOTED.sub("", text)
        is_alone = not is_docstring and not source.code_lines[comment.line - 1].strip()
        for check in (_TESTS,) if is_docstring else _CHECKS:
            for match in re.finditer(f"{_OPENER}({check.comment})", text):
                if is_alone and text[0] == "#" and match.start():
                    continue
                mark = re.sub(r"\s|.*\b(?=nosonar|nopmd|lcov)", "", match[1].lower())
                mark = mark.replace("expect-error", "ignore")
                after = text[match.end() :]
                listed = None if "@ts" in mark else _RULES.match(after)
                is_ranged = bool(_WHOLE_FILE.search(mark)) and not after.startswith("-")
                found += [
                    _Directive(check, mark, rule, comment.line, is_alone and is_ranged)
                    for rule in (re.split(", ?", listed[1]) if listed else [""])
                ]
    return found
