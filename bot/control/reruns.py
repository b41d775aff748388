"""When a failed check is run again to rule out a flake, and when that is skipped."""

from bot.control import autonomy, bounds
from bot.control.decision import Decision
from bot.control.progress import names
from bot.domain import marks
from bot.domain.case import Case, Phase
from bot.domain.durations import MINUTE
from bot.domain.effects import Observe, Rerun
from bot.domain.facts import Check, State, Symptom
from bot.domain.failure import Category
from bot.domain.marks import Mark

MAY_BE_TRANSIENT = (Category.TEST, Category.TIMEOUT, Category.INFRASTRUCTURE)
RERUNNING = "Re-running the failed checks once, to rule out a flake."


def rerun_marks(case: Case, check: Check) -> tuple[Mark, ...]:
    """A commit is re-run once, and so is a failure however many commits show it."""
    return marks.rerun(case.base), marks.rerun(check.symptom.signature if check.symptom else "")


def may_be_transient(check: Check) -> bool:
    return check.symptom is not None and check.symptom.category in MAY_BE_TRANSIENT


def may_rerun(case: Case, check: Check) -> bool:
    return (
        check.rerunnable
        and check.symptom is not None
        and may_be_transient(check)
        and autonomy.of(case).reruns
        and case.policy.mode == "fix"
        and bounds.runs_left(case) > 1
        and case.rechecked != case.base
        and not any(mark in case.done for mark in rerun_marks(case, check))
        and not _is_steady(case, check, check.symptom)
    )


def _is_steady(case: Case, check: Check, symptom: Symptom) -> bool:
    """Each of its tests fails in a second job or on a second commit, so a re-run shows nothing.

    That is no evidence for a test that is known to flake, or on a commit that has passed.
    """
    diagnosis = case.diagnosis
    if not (diagnosis and symptom.tests) or case.flake_rate or diagnosis.passed_before:
        return False
    others = (other.symptom for other in case.targets if other.id != check.id and other.symptom)
    elsewhere = {*diagnosis.failed_before, *(test for other in others for test in other.tests)}
    return symptom.category is Category.TEST and elsewhere.issuperset(symptom.tests)


def start(decision: Decision) -> None:
    case = decision.case
    checks = tuple(check for check in case.targets if may_rerun(case, check))
    if not (checks and case.subject.starts_red):
        return
    cancels = any(check.rerun_cancels for check in checks)
    until = case.since + case.policy.ci_minutes * MINUTE
    if cancels and decision.wait(until, "Waiting for a newer run, which a re-run would cancel."):
        return
    for mark in (mark for check in checks for mark in rerun_marks(case, check)):
        decision.once(mark)
    if cancels:
        return
    decision.enter(Phase.TRIAGE, RERUNNING)
    decision.update(superseded=tuple(check.id for check in checks), ci_runs=case.ci_runs + 1)
    decision.ask(Rerun(case.base, checks))


def put_back(decision: Decision) -> None:
    """It would have cancelled a run that began meanwhile, so it was not made."""
    case = decision.case
    if case.trial:
        decision.update_attempt(runs=case.trial.runs - 1)
    elif case.rechecked != case.base:
        decision.unmark(*(m for check in case.targets for m in rerun_marks(case, check)))
    decision.update(superseded=())
    bounds.give_back_run(decision)
    decision.ask(Observe())


def await_result(decision: Decision) -> None:
    """Chronos's own re-run, or anyone's."""
    case = decision.case
    under_way = any(
        check.id in case.superseded or check.state is State.PENDING
        for check in decision.facts.base.checks
        if check.name in names(case.targets)
    )
    vanished = decision.facts.base.running and set(names(case.targets)) - set(
        names(decision.facts.base.checks)
    )
    until = case.since + case.policy.ci_minutes * MINUTE
    if not (
        case.subject.starts_red and (under_way or vanished) and decision.wait(until, RERUNNING)
    ):
        decision.update(superseded=())
