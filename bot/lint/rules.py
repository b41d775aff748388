"""Runs every rule over a patch."""

from collections.abc import Iterator, Sequence

from bot.domain.patch import Finding, Severity
from bot.lint.dependencies import check_dependencies
from bot.lint.files import check_authorship, check_path, check_secrets, check_size
from bot.lint.ignores import check_ignores
from bot.lint.lowered_checks import check_gates
from bot.lint.revision import Revision
from bot.lint.risks import check_risks
from bot.lint.special_cases import check_special_cases
from bot.lint.swallowing import check_swallowing
from bot.lint.syntax import check_syntax
from bot.lint.test_edits import check_tests
from bot.lint.test_sniffing import check_sniffing, check_tampering
from sandbox.repository import Change


def lint(
    changes: Sequence[Change],
    *,
    protected: Sequence[str] = (),
    test_sources: Sequence[str] = (),
    restoring: bool = False,
) -> tuple[Finding, ...]:
    """The patch's findings, refusals first, and at most one for each rule and file.

    `protected` adds the repository's own globs. `test_sources` is the text of the failing tests'
    files, to spot their inputs in the patch. `restoring` marks a revert to code that maintainers
    had, which is not judged for what that code does.
    """
    revisions = _revisions(changes)
    if not revisions:
        path = changes[0].path if changes else ""
        return (Finding("no-op", Severity.REFUSE, path, "The patch changes nothing."),)
    if too_large := [finding for each in revisions for finding in check_size(each)]:
        return tuple(too_large)
    findings = [finding for each in revisions for finding in _check_any(each, protected)]
    # What the rules would read from a file that does not parse is noise.
    broken = {finding.path for finding in findings if finding.rule == "syntax"}
    revisions = [each for each in revisions if each.path not in broken]
    findings += check_tests(revisions)
    if not restoring:
        findings += [finding for each in revisions for finding in _check_new(each, test_sources)]
    first: dict[tuple[str, str], Finding] = {}
    for finding in sorted(findings, key=lambda finding: finding.severity is Severity.HOLD):
        first.setdefault((finding.rule, finding.path), finding)
    return tuple(first.values())


def only_adds_tests(changes: Sequence[Change]) -> bool:
    """Whether the patch adds test code, and changes neither the product nor what tests checked."""
    revisions = _revisions(changes)
    for revision in revisions:
        old, new = revision.before, revision.after
        is_product = not new.in_tests(()) and (
            not new.test_code or old.product_code != new.product_code
        )
        if is_product or any(check_gates(revision)):
            return False
    return any(each.added for each in revisions) and not any(check_tests(revisions))


def _revisions(changes: Sequence[Change]) -> list[Revision]:
    return [Revision.of(change) for change in changes if change.has_effect]


def _check_any(revision: Revision, protected: Sequence[str]) -> Iterator[Finding]:
    yield from check_path(revision, protected)
    yield from check_syntax(revision)
    yield from check_secrets(revision)
    yield from check_gates(revision)
    yield from check_dependencies(revision)


def _check_new(revision: Revision, test_sources: Sequence[str]) -> Iterator[Finding]:
    yield from check_authorship(revision)
    yield from check_ignores(revision)
    yield from check_swallowing(revision)
    yield from check_sniffing(revision)
    yield from check_tampering(revision)
    yield from check_special_cases(revision, test_sources)
    yield from check_risks(revision)
