"""The reproducing test must pass unchanged. Other tests may still be added to its file."""

from collections.abc import Iterator, Sequence

from bot.domain.patch import Finding
from bot.lint.grammar import Scope
from bot.lint.imports import changed_imports
from bot.lint.inventory import Unit, units_of
from bot.lint.revision import Revision, revisions_of, surplus
from bot.lint.test_edits import HOOK, only_extends
from sandbox.repository import Change


def check_frozen(
    revisions: Sequence[Revision], frozen: Sequence[Change], name: str
) -> Iterator[Finding]:
    reproduction = {each.path: each for each in revisions_of(frozen)}
    title = f" `{' '.join(name.replace('`', ' ').split())[:120]}`" if name.strip() else ""
    for revision in revisions:
        if revision.path in reproduction and _alters(revision, reproduction[revision.path]):
            yield revision.refuse(
                "frozen-test",
                f"The reproducing test{title} must pass unchanged, with its data and set-up.",
            )


def _alters(patch: Revision, reproduction: Revision) -> bool:
    if not patch.language:
        return patch.after.settings is None or bool(patch.removed)
    earlier = units_of(reproduction.before)
    written = {
        scope
        for scope, unit in units_of(reproduction.after).items()
        if scope and (scope not in earlier or earlier[scope].statements != unit.statements)
    }
    old, new = units_of(patch.before), units_of(patch.after)
    scopes, words = _reached(written, old)
    for scope in scopes:
        if scope not in new or _differs(old[scope], new[scope], patch):
            return True
    for scope, unit in new.items():
        is_beside = scope not in old and scope[:-1] in scopes | {()} and not unit.is_test
        if is_beside and scope and (scope[-1] in words or _is_hook(unit)):
            return True
    return any(name in words or name.startswith("effect ") for name in changed_imports(patch))


def _reached(start: set[Scope], units: dict[Scope, Unit]) -> tuple[set[Scope], set[str]]:
    """These tests, the scopes around them, the helpers that they name, and all of their words."""
    around = {scope[:size] for scope in start for size in range(len(scope))} | {()}
    scopes = {
        scope
        for scope, unit in units.items()
        if scope in start or (scope[:-1] in around and not unit.is_test and _is_hook(unit))
    }
    while True:
        words = {token for scope in scopes for token in units[scope].content}
        words |= {scope[-1] for scope in scopes if scope}
        named = {s for s, unit in units.items() if s and not unit.is_test and s[-1] in words}
        if named <= scopes:
            return scopes | (around & units.keys()), words
        scopes |= named


def _is_hook(unit: Unit) -> bool:
    return bool(unit.scope) and any(HOOK.search(each.code) for each in unit.code)


def _differs(old: Unit, new: Unit, patch: Revision) -> bool:
    """One more row in a test's table, or a constant for another test, leaves it as it was."""
    if surplus(old.rows, new.rows) or (old.is_test and not new.is_test):
        return True
    return old.code != new.code and (old.is_test or not only_extends(old, new, patch))
