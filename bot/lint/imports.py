"""Tells a sorted, added or pruned import in a test from one that changes what the test runs."""

import re
from collections.abc import Iterator

from bot.lint.grammar import Scope
from bot.lint.revision import Revision
from bot.lint.source import Source
from bot.lint.statements import Role

_KEYWORDS = ("use", "pub", "static", "type", ";")
_STAND_IN = re.compile(r"(?i)\bas (print|len|sorted|isinstance|raises|expect|it|test|assert\w*)$")


def changed_imports(revision: Revision) -> list[str]:
    """The names that tests use and that now mean something else, and imports for their effect."""
    if revision.change.before is None or revision.change.after is None:
        return []
    earlier = {(), *revision.before.outline.definitions}
    old, new = _imports(revision.before, earlier), _imports(revision.after, earlier)
    used, in_use = _words(revision.before), _words(revision.after)
    names = {name for name, _ in old}
    lost = [n for n, _ in old - new if (n in in_use and n in used) or n.startswith("effect ")]
    gained = [
        name
        for name, origin in new - old
        if (name in names and name in used)
        or name.startswith("effect ")
        or (name in used and _STAND_IN.search(origin))
    ]
    return lost + gained


def imports_of_tests(source: Source) -> set[tuple[str, str]]:
    return _imports(source, {(), *source.outline.definitions}) if source.language else set()


def imported_names(source: Source) -> set[str]:
    return {name for name, _ in imports_of_tests(source)}


def _words(source: Source) -> set[str]:
    return {t for each in source.test_code if each.role is not Role.IMPORT for t in each.tokens}


def _imports(source: Source, scopes: set[Scope]) -> set[tuple[str, str]]:
    """Each imported name with its origin. An import that names nothing is there for its effect."""
    found = set()
    for statement in source.test_code:
        is_import = statement.role is Role.IMPORT and statement.tokens != ("import",)
        if is_import and statement.scope in scopes:
            text = " ".join(token for token in statement.tokens if token not in _KEYWORDS)
            found |= set(_go_import(text) if source.language == "go" else _named_imports(text))
    return found


def _go_import(text: str) -> Iterator[tuple[str, str]]:
    for alias, path in re.findall(r'(\S+ )?"(.*)"', text.removeprefix("import ")):
        name = alias.strip() or re.sub(r"/v\d+$", "", path).rpartition("/")[2]
        yield (f"effect {path}" if name in "_." else name), path


def _named_imports(text: str) -> Iterator[tuple[str, str]]:
    if match := re.fullmatch(r'import (".*")', text):
        yield f"effect {match[1]}", text
        return
    origin = ""
    if match := re.fullmatch(r'import (.*) from (".*")', text):
        text, origin = match.groups()
    elif match := re.fullmatch(r"from (.*?) import (.*)|(.*?) :: \{(.*)\}", text):
        origin, text = (group for group in match.groups() if group is not None)
    for item in re.split("[,{}]", text.removeprefix("import ")):
        if words := re.findall(r"\w+|\*", item):
            whole = " ".join([*re.findall(r"\w+", origin), *words])
            is_wildcard = words[-1] == "*" and not re.match("super|crate|org junit|java", whole)
            yield (f"effect {whole}" if is_wildcard else words[-1]), whole
