"""Says what a test expected before and after, and tells an update from a rigged test."""

import re
from collections.abc import Sequence

from bot.domain.patch import Finding
from bot.lint.imports import imported_names
from bot.lint.inventory import units_of
from bot.lint.revision import Revision, surplus
from bot.lint.statements import Role, Statement
from bot.signals.redaction import redact

_LONGEST_QUOTE = 140
_LEAD = 40
"""How much of a long quote comes before the first difference."""

_FAKES = re.compile(
    r"\b(?:jest|vi)\.(?:mock|doMock|spyOn)\(|\bmocker\.patch|(?:\bmock\.|^@|^with )patch[.(]"
    r"|\bsetattr\(|\bsinon\.(?:stub|replace)\(|\bmockStatic\("
)
_TOLERANCE = re.compile(r"(?i)approx\(|almost_?equal|close_?to\(|isclose\(|allclose\(|indelta\(")
_BINDING = re.compile(
    r"(?:async |pub )?(?:def|class|function|fn|del) (\w+)"
    r"|(?:(?:const|let|var) )?(\w+)(?:\.\w+)*=(?!=)"
)
_OVERWRITE = re.compile(r'(\w+)=(?:-?[\d.]+|""|[Tt]rue|[Ff]alse);?')


def before_and_after(old: Sequence[str], new: Sequence[str]) -> str:
    """Two sentences that quote the code or data which went, and that which came."""
    was, now = (" ".join(redact("; ".join(side)[:20_000]).split()) for side in (old, new))
    is_long = max(len(was), len(now)) > _LONGEST_QUOTE
    differing = (n for n, (a, b) in enumerate(zip(was, now, strict=False)) if a != b)
    start = max(next(differing, min(len(was), len(now))) - _LEAD, 0) if is_long else 0
    return f"Before: {_quote(was, start)}. After: {_quote(now, start)}."


def _quote(text: str, start: int) -> str:
    end = start + _LONGEST_QUOTE
    shown = "…" * bool(start) + text[start:end] + "…" * (len(text) > end)
    ticks = "`" * (max(map(len, re.findall("`+", shown)), default=0) + 1)
    padding = " " * ("`" in shown)
    return f"{ticks}{padding}{shown}{padding}{ticks}" if text else "nothing"


def statements_update(
    revision: Revision, old: Sequence[Statement], new: Sequence[Statement]
) -> str:
    gone, come = ([s for s in side if not s.is_punctuation] for side in (old, new))
    return before_and_after(
        [revision.before.quote(each) for each in surplus(gone, come)],
        [revision.after.quote(each) for each in surplus(come, gone)],
    )


def paired_updates(
    revision: Revision, old: Sequence[Statement], new: Sequence[Statement]
) -> list[str]:
    """One update for each changed statement, where as many came as went. Else one for all."""
    gone, come = surplus(old, new), surplus(new, old)
    if len(gone) != len(come):
        return [statements_update(revision, old, new)]
    return [statements_update(revision, [was], [now]) for was, now in zip(gone, come, strict=True)]


def data_update(revision: Revision) -> Finding:
    if revision.change.after is None and revision.before.data:
        return revision.flag("changed-expectation", "The patch deletes data that tests read.")
    detail = "The patch changes a snapshot or other data that tests read."
    old, new = revision.before.text.split("\n"), revision.after.text.split("\n")
    gone, come = surplus(old, new), surplus(new, old)
    if "\0" not in revision.before.text + revision.after.text:
        detail += " " + (
            before_and_after(gone, come) if gone or come else before_and_after(old, new)
        )
    return revision.flag("changed-expectation", detail)


def is_rigged(revision: Revision) -> bool:
    """Whether the tests that were there stop checking the real code, or check it less exactly.

    That is no update to new behaviour, so a pull request does not spare it the hold.
    """
    if "__mocks__/" in revision.path and revision.change.before is None:
        return True
    old, new = units_of(revision.before), units_of(revision.after)
    new_tests = {
        id(s) for at, u in new.items() if u.is_test and at not in old for s in u.statements
    }
    taken = imported_names(revision.before) & imported_names(revision.after)
    taken |= {scope[-1] for scope, unit in old.items() if unit.is_test}
    if revision.change.before is None:
        taken = imported_names(revision.after)
    edited = {id(each) for _, each in revision.rewritten}
    suspects = [
        *revision.gained(_FAKES),
        *revision.gained(_TOLERANCE),
        *(s for s in revision.added if id(s) not in edited and _rebinds(s, taken, revision)),
    ]
    return any(id(s) not in new_tests and revision.after.in_tests(s.scope) for s in suspects)


def _rebinds(statement: Statement, taken: set[str], revision: Revision) -> bool:
    """Whether it takes over an imported name or a test's, or overwrites a computed result."""
    if statement.role is not Role.CODE or statement in revision.removed:
        return False
    if overwrite := _OVERWRITE.fullmatch(statement.code):
        earlier = (s for s in revision.before.statements if s.scope == statement.scope)
        if any(re.match(rf"(?:\w+ )?{overwrite[1]}:?=.*\(", each.code) for each in earlier):
            return True
    bound = _BINDING.match(statement.code)
    return bool(bound and taken.intersection(bound.groups()))
