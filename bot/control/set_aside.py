"""Which red checks are this case's to mend, and why the others are not."""

from bot.control import bounds
from bot.domain.case import Case, Excuse, Outcome
from bot.domain.facts import Check, Facts, Symptom
from bot.domain.failure import Category
from bot.domain.subject import Place

MAY_BE_TRANSIENT = (Category.TEST, Category.TIMEOUT, Category.INFRASTRUCTURE)


def sort_checks(case: Case, facts: Facts) -> tuple[tuple[Check, ...], tuple[Excuse, ...]]:
    if not case.subject.starts_red:
        return case.targets, tuple(
            Excuse(check.name, Outcome.INHERITED, "It is red already.", check.symptom.signature)
            for check in facts.base.red
            if check.symptom and all(check.name != target.name for target in case.targets)
        )
    targets, excused = [], []
    for check in facts.base.red:
        if check.symptom and (why := _excuse(case, facts, check, check.symptom)):
            excused.append(why)
        else:
            targets.append(check)
    if any(check.runs_on_drafts for check in targets):
        unrun = [check for check in targets if not check.runs_on_drafts]
        excused += [Excuse(check.name, Outcome.IGNORED, "No draft runs it.") for check in unrun]
        targets = [check for check in targets if check.runs_on_drafts]
    return tuple(targets), tuple(excused)


def _excuse(case: Case, facts: Facts, check: Check, symptom: Symptom) -> Excuse | None:
    if case.policy.ignores(check.name):
        return Excuse(check.name, Outcome.IGNORED, "`ignore_checks` lists it.")
    if symptom.unpatchable:
        return Excuse(check.name, Outcome.UNPATCHABLE, symptom.unpatchable, symptom.signature)
    if not symptom.headline:
        return Excuse(check.name, Outcome.IGNORED, "It gives no failure text.", symptom.signature)
    if _is_inherited(case, facts, symptom):
        reason = "The base branch fails in the same way."
        return Excuse(check.name, Outcome.INHERITED, reason, symptom.signature)
    if case.asked_by:
        return None
    if case.diagnosis and check.name in case.diagnosis.long_red:
        reason = f"It has been red for over {case.policy.long_red_days:g} days."
        return Excuse(check.name, Outcome.IGNORED, reason)
    if symptom.category is Category.INFRASTRUCTURE and not may_rerun(case, check):
        reason = f"The infrastructure failed, not the code: {symptom.headline}"
        return Excuse(check.name, Outcome.UNPATCHABLE, reason, symptom.signature)
    return None


def _is_inherited(case: Case, facts: Facts, symptom: Symptom) -> bool:
    """Once found, it holds for this commit even after the base branch has moved on."""
    known = {e.signature for e in case.excused if e.outcome is Outcome.INHERITED}
    upstream = {c.symptom.signature for s in facts.upstream for c in s.red if c.symptom}
    return symptom.signature in known | upstream


def rerun_keys(case: Case, check: Check) -> tuple[str, ...]:
    """A commit is re-run once, and so is a failure however many commits show it."""
    return f"rerun:{case.base}", f"rerun:{check.symptom.signature if check.symptom else ''}"


def may_rerun(case: Case, check: Check) -> bool:
    return (
        check.rerunnable
        and check.symptom is not None
        and check.symptom.category in MAY_BE_TRANSIENT
        and case.place not in (Place.FORK, Place.QUEUE)
        and case.policy.mode == "fix"
        and bounds.runs_left(case) > 1
        and not any(key in case.done for key in rerun_keys(case, check))
    )
