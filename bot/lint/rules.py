"""Runs every rule over a patch."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from bot.domain.attempt import Purpose
from bot.domain.failure import Category, Failure
from bot.domain.patch import Finding, Severity
from bot.lint.dependencies import check_dependencies
from bot.lint.files import check_authorship, check_path, check_secrets, check_size, is_workflow
from bot.lint.frozen import check_frozen
from bot.lint.ignores import check_ignores
from bot.lint.lowered_checks import check_gates
from bot.lint.probes import check_purpose
from bot.lint.revision import Revision, revisions_of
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
    purpose: Purpose | None = None,
    frozen: Sequence[Change] = (),
    frozen_name: str = "",
    by_tool: bool = False,
    on_pull_request: bool = False,
    mends: Category | None = None,
    failure: Failure | None = None,
) -> tuple[Finding, ...]:
    """The patch's findings, refusals first, and at most one for each rule and file.

    `protected` adds the repository's own globs. `test_sources` is the text of the failing tests'
    files, to spot their inputs in the patch. `restoring` marks a revert to code that maintainers
    had, which is not judged for what that code does. `frozen` is the changes that added the
    reproducing test. `by_tool` says that a fixer wrote the patch. `failure` is what the patch is
    for, and `mends` is its category, for a caller that knows no more.
    """
    revisions = revisions_of(changes)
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
    findings += check_purpose(revisions_of(changes), purpose)
    findings[:0] = check_frozen(revisions, frozen, frozen_name)
    if all(is_workflow(each.path) for each in revisions_of(changes)):
        findings = sorted(map(_as_workflow_change, findings), key=lambda f: f.rule == "workflow")
    if on_pull_request and not restoring:
        findings = list(map(_as_test_update, findings))
    first: dict[tuple[str, str], Finding] = {}
    for finding in sorted(findings, key=lambda finding: list(Severity).index(finding.severity)):
        first.setdefault((finding.rule, finding.path), finding)
    return tuple(first.values())


def _as_workflow_change(finding: Finding) -> Finding:
    if finding.rule != "protected-path":
        return finding
    detail = "Chronos may not change a workflow, so a person has to apply this patch."
    return replace(finding, rule="workflow", detail=detail)


def _as_test_update(finding: Finding) -> Finding:
    is_update = finding.rule in ("changed-expectation", "changed-test") and not finding.goes_back
    return replace(finding, severity=Severity.FLAG) if is_update else finding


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
