"""What a fixer may write that a model may not: lock files, generated files and a new layout."""

import re
from collections.abc import Iterator, Sequence

from bot.domain.failure import Category
from bot.domain.languages import language_of
from bot.domain.patch import Finding
from bot.domain.paths import is_test, matches
from bot.lint.dependencies import declares_dependencies
from bot.lint.files import check_path, check_secrets, is_generated, is_lock_file, is_too_large
from bot.lint.imports import imports_of_tests
from bot.lint.lowered_checks import configures_checks
from bot.lint.revision import Revision, surplus
from bot.lint.source import Source
from bot.lint.statements import Role
from bot.lint.syntax import check_syntax
from bot.lint.test_edits import check_tests, is_snapshot
from bot.lint.test_updates import data_update

_LAYOUT = frozenset("(){},;")
_GO_REQUIREMENT = re.compile(r"(?:require ?)?(?:\(|\S+ v\S+)|\)|(?:go|toolchain) \S+|")


def is_tools_own(revision: Revision, mends: Category | None) -> bool:
    """Whether the file needs only `check_tool_output`, given that a fixer wrote it."""
    path = revision.path
    if is_snapshot(path) or is_lock_file(path) or _only_tidies_go_modules(revision):
        return True
    if is_generated(revision):
        return not matches(path, ["/vendor/"])
    if is_too_large(revision):  # Data has no comments, so it cannot say that it is generated.
        return not (language_of(path) or declares_dependencies(path) or configures_checks(path))
    return _is_reformatted(revision, mends)


def check_tool_output(revision: Revision, protected: Sequence[str]) -> Iterator[Finding]:
    path = revision.path
    yield from check_path(revision, protected)
    yield from check_secrets(revision)
    is_large_data = is_test(path) and is_too_large(revision) and not is_generated(revision)
    if is_snapshot(path) and revision.change.after is None:
        yield from check_tests([revision])
    elif is_snapshot(path) or (is_large_data and not is_lock_file(path)):
        yield data_update(revision)


def _only_tidies_go_modules(revision: Revision) -> bool:
    """`go.mod` is also Go's lock file. A `replace` in it is still a person's choice."""
    if not matches(revision.path, ["go.mod"]):
        return False
    old, new = (
        [" ".join(line.partition("//")[0].split()) for line in source.text.split("\n")]
        for source in (revision.before, revision.after)
    )
    return all(map(_GO_REQUIREMENT.fullmatch, surplus(old, new) + surplus(new, old)))


def _is_reformatted(revision: Revision, mends: Category | None) -> bool:
    before, after = revision.before, revision.after
    if None in (revision.change.before, revision.change.after) or before.doctests != after.doctests:
        return False
    if revision.language:
        return _is_same_code(revision)
    if is_test(revision.path) and mends is not Category.LINT:
        return False  # White space may be just what the test compares.
    if before.settings is not None:
        return after.settings is not None and sorted(before.settings) == sorted(after.settings)
    return _characters(before) == _characters(after)


def _is_same_code(revision: Revision) -> bool:
    """Imports may be sorted or pruned, and comments wrapped anew."""
    sides = revision.before, revision.after
    imports = [
        {t for s in side.statements if s.role is Role.IMPORT for t in s.tokens} for side in sides
    ]
    comments = [re.sub(r"\W", "", "".join(s.text for s in side.outline.comments)) for side in sides]
    return (
        _tokens(revision.before) == _tokens(revision.after)
        and imports[1] - _LAYOUT <= imports[0]
        and comments[0] == comments[1]
        and imports_of_tests(revision.after) <= imports_of_tests(revision.before)
        and not any(check_syntax(revision))
    )


def _tokens(source: Source) -> list[str]:
    """The code without its imports and brackets. Python's blocks have to stay as they are."""
    layout = () if source.language == "python" else _LAYOUT
    code = (each for each in source.statements if each.role is not Role.IMPORT)
    return [token for each in code for token in each.tokens if token not in layout]


def _characters(source: Source) -> str:
    return re.sub(r"""[\s(){},;'"]""", "", source.text)
