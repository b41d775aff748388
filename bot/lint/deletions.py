"""The functions that a patch deletes, for the comment to list."""

from collections.abc import Sequence

from bot.lint.grammar import Scope
from bot.lint.revision import revisions_of
from bot.lint.source import Source
from sandbox.repository import Change


def deleted_functions(changes: Sequence[Change]) -> tuple[str, ...]:
    """Each as "path: name". One that the patch moves to another file is not deleted."""
    revisions = [each for each in revisions_of(changes) if each.before.language or each.language]
    moved = {s for each in revisions for s in _functions(each.after) - _functions(each.before)}
    deleted: list[str] = []
    for revision in revisions:
        gone = _functions(revision.before) - _functions(revision.after) - moved
        deleted += [
            f"{revision.path}: {'.'.join(scope)}"
            for scope in sorted(gone)
            if not any(scope[:size] in gone for size in range(len(scope)))
        ]
    return tuple(deleted)


def _functions(source: Source) -> set[Scope]:
    return set(source.outline.functions if source.language else ())
