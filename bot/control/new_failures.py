"""A green, held or escalated case takes up work again when its subject fails anew or is forced."""

from dataclasses import replace

from bot.control import bounds, progress, set_aside
from bot.control.decision import Decision
from bot.domain import marks
from bot.domain.case import Case, Phase
from bot.domain.facts import Check, Facts, State, Status
from bot.domain.failure import Category
from bot.domain.subject import Kind


def resumes(decision: Decision, offers: bool = False) -> bool:
    """Also asked just before a case comes to rest, since the news may have come while it worked.

    `offers` says that the case has, or is about to have, a green patch on offer.
    """
    case, facts = decision.case, decision.case.facts
    if not facts or case.taken_over or facts.config_error:
        return False
    red = _red_on_newest(case, facts)
    if (case.targets or case.requested) and progress.is_new_failure(case.targets, red):
        # It would have had a case of its own, so it gets the allowance of one.
        bounds.renew(decision, keeps_tried=True)
        decision.unmark(marks.AFTER_MERGE)
        why = "Another failure has appeared."
    elif (offers or case.phase is Phase.HELD) and _outdates_the_patch(case, facts, red, offers):
        if offers:  # However often the author pushes, there is a CI run to prove it again.
            bounds.renew(decision, keeps_tried=True)
        why = "The branch has changed, so the patch has to be built again."
    else:
        return False
    decision.abandon_attempt(why)
    decision.unmark(marks.REBASED)
    decision.update(regression=None, kept_for="", superseded=(), retesting=None)
    decision.enter(Phase.TRIAGE, why)
    return True


def _red_on_newest(case: Case, facts: Facts) -> tuple[Check, ...]:
    """Nothing while the checks that were red are still to report."""
    newest = facts.head or facts.base
    if not case.subject.starts_red or _is_half_done(case, newest):
        return ()
    red, _ = set_aside.sort_checks(case, replace(facts, base=newest))
    return tuple(c for c in red if c.symptom and c.symptom.category is not Category.INFRASTRUCTURE)


def _is_half_done(case: Case, status: Status) -> bool:
    finished = {check.name for check in status.checks if check.state is not State.PENDING}
    return status.running and not finished.issuperset(progress.names(case.targets))


def _outdates_the_patch(case: Case, facts: Facts, red: tuple[Check, ...], offers: bool) -> bool:
    if not facts.head:
        return False
    wants_this_head = case.subject.kind is Kind.PULL and case.wants_to_apply
    fails_otherwise = bool(progress.signatures(red) - progress.signatures(case.targets))
    # An author's commit can add a second cause that fails alike. A busy branch would never rest.
    is_doubtful = fails_otherwise or (case.subject.kind is Kind.PULL and bool(red))
    return facts.rewritten or wants_this_head or (is_doubtful and offers)
