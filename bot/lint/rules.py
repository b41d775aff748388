"""Runs every rule over a patch."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace

from bot.domain.attempt import Purpose
from bot.domain.failure import Category, Failure
from bot.domain.patch import Finding, Severity
from bot.lint.dependencies import check_dependencies
from bot.lint.files import check_authorship, check_path, check_secrets, check_size, is_workflow
from bot.lint.frozen import check_frozen
from bot.lint.ignores import check_ignores
from bot.lint.lowered_checks import check_gates
from bot.lint.placeholders import check_placeholders
from bot.lint.probes import check_purpose
from bot.lint.result import RESULTS
from bot.lint.revision import Revision, revisions_of
from bot.lint.risks import check_risks
from bot.lint.special_cases import check_special_cases, only_restores
from bot.lint.swallowing import check_swallowing
from bot.lint.syntax import check_syntax
from bot.lint.test_edits import check_tests
from bot.lint.test_sniffing import check_sniffing, check_tampering
from bot.lint.test_updates import is_rigged
from bot.lint.tool_output import check_tool_output, is_tools_own
from sandbox.repository import Change

_MOST_UPDATES_QUOTED = 3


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
    trusted: Callable[[str], Sequence[bytes | None]] = lambda _: (),
) -> tuple[Finding, ...]:
    """The patch's findings, the gravest first, and at most one for each rule and file.

    `protected` adds the repository's own globs. `test_sources` is the text of the failing tests'
    files, to spot their inputs in the patch. `restoring` marks a revert to code that maintainers
    had, which is not judged for what that code does. `frozen` is the changes that added the
    reproducing test. `by_tool` says that a fixer wrote the patch. `failure` is what the patch is
    for, and `mends` is its category, for a caller that knows no more. `trusted` reads a file's
    earlier versions, whose branches a patch may bring back.
    """
    everything = revisions_of(changes)
    if not everything:
        path = changes[0].path if changes else ""
        return (Finding("no-op", Severity.REFUSE, path, "The patch changes nothing."),)
    mends = mends or (failure.category if failure else None)
    if purpose is Purpose.REPRODUCTION:
        mends, failure = Category.TEST, None
    tools_own = {each.path for each in everything if by_tool and is_tools_own(each, mends)}
    revisions = [each for each in everything if each.path not in tools_own]
    if too_large := [finding for each in revisions for finding in check_size(each)]:
        return (
            *too_large,
            *(found for each in everything for found in check_path(each, protected)),
        )
    findings = [finding for each in revisions for finding in _check_any(each, protected)]
    for each in everything:
        findings += check_tool_output(each, protected) if each.path in tools_own else ()
    # What the rules would read from a file that does not parse is noise.
    broken = {finding.path for finding in findings if finding.rule == "syntax"}
    revisions = [each for each in revisions if each.path not in broken]
    findings += check_frozen(
        [each for each in everything if each.path not in broken], frozen, frozen_name
    )
    findings += check_purpose(everything, purpose)
    findings += check_tests(revisions)
    for each in () if restoring else revisions:
        findings += _check_new(each)
        special = list(check_special_cases(each, test_sources))
        if special and not any(only_restores(each, v, test_sources) for v in trusted(each.path)):
            findings += special
        findings += check_ignores(each, mends, failure)
        findings += () if by_tool else (*check_authorship(each), *check_placeholders(each))
    if all(is_workflow(each.path) for each in everything):
        findings = sorted(map(_as_workflow_change, findings), key=lambda f: f.rule == "workflow")
    if restoring:
        findings = list(map(_in_a_revert, findings))
    return _settled(findings, revisions, may_flag=on_pull_request and not restoring)


def _check_any(revision: Revision, protected: Sequence[str]) -> Iterator[Finding]:
    yield from check_path(revision, protected)
    yield from check_syntax(revision)
    yield from check_secrets(revision)
    yield from check_gates(revision)
    yield from check_dependencies(revision)


def _check_new(revision: Revision) -> Iterator[Finding]:
    yield from check_swallowing(revision)
    yield from check_sniffing(revision)
    yield from check_tampering(revision)
    yield from check_risks(revision)


def _as_workflow_change(finding: Finding) -> Finding:
    if finding.rule != "protected-path":
        return finding
    detail = "Chronos may not change a workflow, so a person has to apply this patch."
    return replace(finding, rule="workflow", detail=detail)


def _in_a_revert(finding: Finding) -> Finding:
    """A revert has no model to give a reason, so it may never check less."""
    if not finding.goes_back:
        return finding
    return replace(finding, severity=Severity.REFUSE, goes_back=False)


def _settled(
    findings: Sequence[Finding], revisions: Sequence[Revision], *, may_flag: bool
) -> tuple[Finding, ...]:
    """One finding for each rule and file, with a hold in place of any flag that is not allowed."""
    groups: dict[tuple[str, str], list[Finding]] = defaultdict(list)
    for finding in sorted(findings, key=_gravity):
        groups[finding.rule, finding.path].append(finding)
    flagged = {each.path for each in findings if each.severity is Severity.FLAG}
    rigged = {r.path for r in revisions if may_flag and r.path in flagged and is_rigged(r)}
    settled = []
    for group in groups.values():
        finding = group[0]
        if finding.severity is Severity.FLAG:
            severity = Severity.FLAG if may_flag and finding.path not in rigged else Severity.HOLD
            finding = replace(finding, severity=severity, detail=_updates(group))
        settled.append(finding)
    return tuple(sorted(settled, key=_gravity))


def _gravity(finding: Finding) -> int:
    return list(RESULTS).index(finding.severity)


def _updates(findings: Sequence[Finding]) -> str:
    details = list(dict.fromkeys(finding.detail for finding in findings))
    if len(details) > _MOST_UPDATES_QUOTED:
        more = len(details) - _MOST_UPDATES_QUOTED
        details[_MOST_UPDATES_QUOTED:] = [f"The file has {more} more like these."]
    return "\n".join(details)
