"""A probe may only log or only add a test, and a fix may not keep a probe's logging."""

from collections.abc import Iterator, Sequence

from bot.domain.attempt import Purpose
from bot.domain.patch import Finding
from bot.lint.inert import only_logs
from bot.lint.lowered_checks import check_gates
from bot.lint.revision import Revision, revisions_of
from bot.lint.test_edits import check_tests
from sandbox.repository import Change

_PROBE_MARK = b"chronos-probe"


def check_purpose(revisions: Sequence[Revision], purpose: Purpose | None) -> Iterator[Finding]:
    changes = [each.change for each in revisions]
    if purpose is Purpose.LOGGING and not only_logs(changes):
        yield revisions[0].refuse("not-only-logging", "A probe may add logging and nothing else.")
    if purpose is Purpose.REPRODUCTION and not only_adds_tests(changes):
        yield revisions[0].refuse("not-only-a-test", "A reproduction may only add a test.")
    for each in revisions if purpose is Purpose.FIX else ():
        if each.after.data.count(_PROBE_MARK) > each.before.data.count(_PROBE_MARK):
            yield each.refuse("probe-left-in", "A fix may not keep a probe's logging.")


def only_adds_tests(changes: Sequence[Change]) -> bool:
    """Whether the patch adds test code, and changes neither the product nor what tests checked."""
    revisions = revisions_of(changes)
    for revision in revisions:
        old, new = revision.before, revision.after
        is_product = not new.in_tests(()) and (
            not new.test_code or old.product_code != new.product_code
        )
        if is_product or any(check_gates(revision)):
            return False
    return any(each.added for each in revisions) and not any(check_tests(revisions))
