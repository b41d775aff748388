"""The guard against going round in circles, within a case and across cases."""

from bot.domain import marks
from bot.domain.attempt import Attempt, Proposal, Strategy, Verdict
from bot.domain.case import Case, Escalation, Guard
from bot.domain.diagnosis import Precedent, Standing
from bot.domain.durations import DAY
from bot.domain.facts import Check
from bot.domain.failure import Category
from bot.domain.fingerprint import Edit, Fingerprint

WHICH = "Which of the two is right?"


def repeats(case: Case, proposal: Proposal) -> Escalation | None:
    """The same change has failed, or been turned down, before."""
    digest = proposal.fingerprint.digest
    before = [
        attempt.lesson
        for attempt in case.attempts
        if attempt.verdict is Verdict.RED
        and _was_a_fair_try(case, attempt, proposal)
        and attempt.proposal.fingerprint.digest == digest
        and (attempt.proposal.tree == proposal.tree or not failed_on_style(attempt))
    ]
    for earlier in (attempt.proposal.fingerprint for attempt in case.attempts):
        if marks.rejected(earlier.digest) in case.done and _brings_back(case, proposal, earlier):
            before.append("A maintainer closed its draft.")
    is_alone = not (proposal.carried or _fixes_under(case, proposal))
    for precedent in _precedents(case):
        standing, earlier = precedent.standing, precedent.fingerprint
        if standing is Standing.REJECTED and _brings_back(case, proposal, earlier):
            before.append("It was rejected in an earlier case.")
        elif standing is Standing.FAILED and earlier.digest == digest and is_alone:
            before.append("It failed in an earlier case.")
    if not before:
        return None
    return Escalation(
        Guard.CONTRADICTION,
        "The next patch would repeat one that has already failed or been rejected.",
        "What did that patch miss?",
        (f"Proposed now: {proposal.cause}", f"The same patch before: {before[0]}"),
    )


def _was_a_fair_try(case: Case, attempt: Attempt, proposal: Proposal) -> bool:
    """A patch that was red beside another bug may be right once that one is mended."""
    earlier = attempt.proposal
    is_known_good = attempt.partial or earlier.carried or proposal.carried
    return not is_known_good and _fixes_under(case, earlier) == _fixes_under(case, proposal)


def _fixes_under(case: Case, proposal: Proposal) -> set[str]:
    under = (case.attempts[step] for step in case.steps(proposal.builds_on))
    return {attempt.proposal.fingerprint.digest for attempt in under if attempt.partial}


def _brings_back(case: Case, proposal: Proposal, rejected: Fingerprint) -> bool:
    """Other changes beside it do not make it new, unless a maintainer has said what it lacked."""
    mine = proposal.fingerprint
    if mine.digest == rejected.digest:
        return True
    if not rejected.edits or (case.guidance and proposal.strategy is Strategy.MODEL):
        return False
    return all(any(_includes(edit, theirs) for edit in mine.edits) for theirs in rejected.edits)


def _includes(edit: Edit, other: Edit) -> bool:
    has_all = set(other.removed) <= set(edit.removed) and set(other.added) <= set(edit.added)
    return has_all and edit.is_near(other)


def failed_on_style(attempt: Attempt) -> bool:
    """Fingerprints ignore layout, but after this a new layout is a new patch."""
    categories = {check.symptom.category for check in attempt.checks if check.symptom}
    have_fixers = bool(attempt.checks) and all(check.fixer for check in attempt.checks)
    return categories == {Category.LINT} or have_fixers


def undoes(case: Case, proposal: Proposal, now: float) -> Escalation | None:
    """It takes back a Chronos change that was merged lately."""
    lately = now - case.policy.recent_days * DAY
    for fix in _precedents(case):
        if fix.merged_at > max(0, lately) and proposal.fingerprint.undoes(fix.fingerprint):
            headline = case.failure.headline if case.failure else ""
            return Escalation(
                Guard.CONTRADICTION,
                f"The next patch would undo Chronos's merged pull request {fix.number}.",
                WHICH,
                (f"That change was needed for: {fix.demand}", f"Undoing it is for: {headline}"),
            )
    return None


def see_saw(case: Case) -> Escalation | None:
    """Mending A broke B, and mending B brought A back.

    One swing could be a wrong guess elsewhere, so it counts only when both patches rewrite the
    same code. Two swings always count.
    """
    red = [a for a in case.attempts if a.verdict is Verdict.RED and a.counts]
    states = [_failing(checks) for checks in (case.targets, *(a.checks for a in red))]
    if len(states) < 3:
        return None
    a, b = states[-1], states[-2]
    if not (a and b and a.isdisjoint(b) and states[-3] == a):
        return None
    same_code = red[-1].proposal.fingerprint.overlaps(red[-2].proposal.fingerprint)
    if not (same_code or states[-4:-3] == [b]):
        return None
    return Escalation(
        Guard.CONTRADICTION,
        "Mending one failure brings back the other.",
        WHICH,
        (_demand(red[-1].checks), _demand(red[-2].checks)),
    )


def _failing(checks: tuple[Check, ...]) -> frozenset[str]:
    symptoms = (check.symptom for check in checks if check.symptom)
    return frozenset(name for s in symptoms for name in s.tests or (s.signature,))


def _demand(checks: tuple[Check, ...]) -> str:
    check = checks[0]
    if check.symptom is None:
        return f"`{check.name}` must pass."
    return f"`{next(iter(check.symptom.tests), check.name)}`: {check.symptom.headline}"


def _precedents(case: Case) -> tuple[Precedent, ...]:
    return case.diagnosis.precedents if case.diagnosis else ()
