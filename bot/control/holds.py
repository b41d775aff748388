"""Which patches are refused outright, and which wait for a maintainer's approval."""

from dataclasses import replace

from bot.control import autonomy, bounds
from bot.domain.attempt import Proposal, Strategy, Verdict
from bot.domain.case import Case, Escalation, Guard
from bot.domain.patch import Finding, Severity
from bot.domain.paths import matches
from bot.domain.policy import is_named


def why_refused(case: Case, proposal: Proposal) -> str:
    if not proposal.patch:
        return proposal.problem or "Refused (no-op): the patch changes nothing."
    return _lint_refusal(case, proposal) or _size_refusal(case, proposal)


def _lint_refusal(case: Case, proposal: Proposal) -> str:
    for finding in proposal.findings:
        refusal = f"Refused ({finding.rule}) in `{finding.path}`: {finding.detail}"
        if finding.severity is Severity.REFUSE:
            return refusal
        if finding.goes_back and not _is_explained(case, proposal):
            return f"{refusal} Mend the code instead, or give the reason why this is right."
        if finding.rule == "dependency-change" and autonomy.of(case).keeps_dependencies:
            return (
                f"Refused (keeps-the-update) in `{finding.path}`: adapt the calling code, "
                "and leave the dependencies as the update set them."
            )
    return ""


def _is_explained(case: Case, proposal: Proposal) -> bool:
    """The model says why this is the honest way, or a maintainer may have asked for it."""
    return bool(proposal.reason or case.guidance or proposal.carried)


def _size_refusal(case: Case, proposal: Proposal) -> str:
    files, lines = bounds.size_limit(case)
    is_new_from_model = proposal.strategy is Strategy.MODEL and not proposal.carried
    if is_new_from_model and (len(proposal.paths) > files or proposal.lines > lines):
        return (
            f"Refused (oversize): {proposal.lines} lines in {len(proposal.paths)} files, "
            f"where the limit is {lines} lines in {files} files."
        )
    return ""


def is_for_a_person(proposal: Proposal) -> bool:
    """Its only fault is that it edits a workflow, which Chronos can show but never push."""
    refusals = {f.rule for f in proposal.findings if f.severity is Severity.REFUSE}
    return refusals == {"workflow"}


def deployments(case: Case, jobs: tuple[str, ...]) -> list[str]:
    """Those that the repository has not allowed."""
    return [job for job in jobs if not is_named(job, case.policy.allow_deployments)]


def with_deployment_hold(case: Case, proposal: Proposal) -> Proposal:
    if not (jobs := deployments(case, proposal.deployments)):
        return proposal
    hold = Finding("deploys", Severity.HOLD, "", f"A push would start `{jobs[0]}`, which deploys.")
    return replace(proposal, findings=(*proposal.findings, hold))


def why_held(case: Case, proposal: Proposal) -> str:
    holds = [finding for finding in proposal.findings if finding.severity is Severity.HOLD]
    if case.policy.test_updates == "ask" or not (proposal.reason or proposal.carried):
        holds += proposal.flags
    if holds:
        return " ".join(f"({finding.rule}) {finding.detail}" for finding in holds)
    return "This repository has every patch approved." if case.policy.approve_every_patch else ""


def forbidden(case: Case, path: str, why: str) -> Escalation:
    """Chronos knows what to change, so the stop says what bars it and how to lift that."""
    if not case.scope.allows(path):
        rule, cure = (
            "a maintainer ruled out",
            f"To allow it, reply `/chronos you can touch {path}`.",
        )
    elif matches(path, case.policy.protected_paths):
        rule = "`protected_paths` rules out"
        cure = "To allow it, take it out of that list and reply `/chronos retry`."
    else:
        rule, cure = "Chronos never edits", "A person has to make that change."
    detail = f"The fix belongs in `{path}`, which {rule}. {why.rstrip('.')}. {cure}"
    return Escalation(Guard.FORBIDDEN, detail, "")


def why_barred(case: Case) -> Escalation | None:
    """Set where the model's last patch was refused only for a path that it may not change."""
    last = case.last
    if not (last and last.verdict is Verdict.REFUSED and last.proposal.strategy is Strategy.MODEL):
        return None
    refusals = [f for f in last.proposal.findings if f.severity is Severity.REFUSE]
    paths = [finding.path for finding in refusals if finding.rule == "protected-path"]
    if len(paths) < len(refusals):
        return None
    paths += [path for path in last.proposal.paths if not case.scope.allows(path)]
    return forbidden(case, paths[0], last.proposal.cause) if paths else None
