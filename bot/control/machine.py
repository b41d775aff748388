"""`decide`: take in one event, then run phases until the case has something to wait for."""

from collections.abc import Callable
from dataclasses import replace

from bot.control import admission, bounds, endings, steering, strategies, triage, verdict
from bot.control.decision import MINUTE, Decision
from bot.domain.attempt import Verdict
from bot.domain.case import Case, Escalation, Guard, Outcome, Phase
from bot.domain.effects import Announce, Effect, News, Observe, Report, Task, Tidy
from bot.domain.events import (
    Diagnosed,
    Event,
    Failed,
    Fault,
    Investigated,
    Observed,
    Replied,
    Result,
    Started,
    Woken,
)

LOST_TASKS_ALLOWED = 3
WORKING = (Phase.TRIAGE, Phase.INVESTIGATING, Phase.TESTING)


def decide(case: Case, event: Event) -> tuple[Case, tuple[Effect, ...]]:
    if _is_stale(case, event):
        return case, ()
    decision = Decision(case, now=max(event.at, case.updated_at))
    decision.update(updated_at=decision.now, since=case.since or case.opened_at)
    if isinstance(event, Result):
        decision.update(busy=False)
    _take_in(decision, event)
    while not (decision.settled or decision.case.busy or decision.case.phase is Phase.CLOSED):
        if decision.case.facts is None:
            decision.ask(Observe())
        else:
            PHASES[decision.case.phase](decision)
    _expire(decision)
    is_news = _is_about_to_push(case) or _headlines(decision.case) != _headlines(case)
    if is_news and _has_spoken(decision) and not _is_about_to_push(decision.case):
        decision.emit(Report())
    return decision.case, tuple(sorted(decision.effects, key=_order))


def _is_stale(case: Case, event: Event) -> bool:
    match event:
        case Woken():
            return case.phase is Phase.CLOSED or (case.busy and event.at < case.deadline)
        case Replied():
            return event.reply.id in case.heard
        case _:
            return not case.busy or event.turn != case.turn


def _take_in(decision: Decision, event: Event) -> None:
    match event:
        case Woken():
            _woken(decision)
        case Replied():
            steering.hear(decision, event.reply)
        case Observed(facts=facts):
            decision.update(facts=facts, policy=facts.policy, place=facts.place)
            decision.fresh = True
            endings.check(decision)
        case Diagnosed():
            decision.update(diagnosis=event.diagnosis, diagnosed=triage.question(decision.case))
        case Investigated():
            decision.update(
                spend=event.spend or decision.case.spend,
                ci_runs=decision.case.ci_runs + event.ci_runs,
                regression=event.regression or decision.case.regression,
            )
            if event.proposal:
                admission.judge(decision, event.proposal)
        case Started():
            verdict.started(decision, event)
        case Failed():
            decision.update(spend=event.spend or decision.case.spend)
            _failed(decision, event)


def _woken(decision: Decision) -> None:
    if decision.case.busy:
        decision.update(busy=False, faults=decision.case.faults + 1)
        if decision.case.faults > LOST_TASKS_ALLOWED:
            _give_up(decision, "Chronos's own work was lost several times.")
            return
        verdict.lost(decision)
    decision.ask(Observe())


def _expire(decision: Decision) -> None:
    """Only after a last look, since the news of a merge or a push may have been lost."""
    if (
        decision.case.phase is not Phase.CLOSED
        and not decision.case.busy
        and decision.case.deadline <= decision.now
    ):
        days = decision.case.policy.idle_days
        decision.close(Outcome.WITHDRAWN, f"Nothing has happened here for {days:g} days.")


def _failed(decision: Decision, failed: Failed) -> None:
    match failed.fault:
        case Fault.MODEL:
            question = "Can the operator check the model with `chronos doctor`?"
            decision.update(model_stop=Escalation(Guard.FAULT, failed.cause, question))
        case Fault.BUDGET:
            decision.update(model_stop=bounds.over_budget(failed.cause))
        case Fault.CROWDED:
            strategies.put_back(decision)
            decision.enter(Phase.TRIAGE, failed.cause)
            # Each try edits the comment, so they grow rarer. The wait is not the case's time.
            pause = max(MINUTE, (decision.now - decision.case.opened_at) / 4)
            decision.update(
                not_before=decision.now + pause, allowance=replace(decision.case.allowance, since=0)
            )
        case Fault.LEASE_LOST:
            endings.take_over(
                decision, "Someone else changed Chronos's branch, so it did not push."
            )
        case Fault.STALE:
            verdict.not_pushed(decision)
        case Fault.RERUN_REFUSED:
            decision.update(superseded=(), not_before=0, ci_runs=decision.case.ci_runs - 1)
            if decision.case.trial:
                verdict.unverified(decision, failed.cause)
        case Fault.OTHER:
            _give_up(decision, failed.cause)


def _give_up(decision: Decision, cause: str) -> None:
    if decision.case.phase in WORKING:
        decision.escalate(
            Escalation(Guard.FAULT, cause, "Can you mend that, so that it can go on?")
        )
    else:
        decision.rest()


def _green(decision: Decision) -> None:
    if decision.case.branch_tip != decision.attempt.proposal.sha:
        endings.take_over(decision, "Someone reset Chronos's branch to an earlier attempt.")
        return
    if decision.case.draft and decision.case.draft.conflicts:
        decision.update(
            reason="The draft now conflicts with its base, so its proof no longer holds."
        )
        decision.announce(News.CONFLICT, decision.attempt.proposal.code)
    decision.rest()


PHASES: dict[Phase, Callable[[Decision], None]] = {
    Phase.TRIAGE: triage.advance,
    Phase.INVESTIGATING: strategies.advance,
    Phase.TESTING: verdict.advance,
    Phase.HELD: Decision.rest,
    Phase.GREEN: _green,
    Phase.ESCALATED: verdict.await_late_verdict,
    Phase.STOPPED: Decision.rest,
}


def _headlines(case: Case) -> object:
    """What is worth an edit of the status comment."""
    draft = case.draft and replace(case.draft, tip="", tree="")
    verdicts = [attempt.verdict for attempt in case.attempts]
    return case.phase, case.outcome, case.reason, case.diagnosed, draft, verdicts, case.guidance


def _is_about_to_push(case: Case) -> bool:
    """What it could say now would be out of date in seconds.

    A push to an open draft is said first all the same, so that the marker knows the commit.
    """
    last = case.last
    if not (last and case.phase is Phase.TESTING and case.busy):
        return False
    return last.verdict is Verdict.READY or not case.branch_tip


def _has_spoken(decision: Decision) -> bool:
    """A case stays silent until it has something to say, and may end without a word."""
    case = decision.case
    if case.diagnosis or case.heard or (case.outcome and case.phase is not Phase.CLOSED):
        decision.once("spoken")
    if case.outcome is Outcome.INHERITED:
        decision.once("spoken")
    return "spoken" in decision.case.done


def _order(effect: Effect) -> int:
    """News links to the status comment, and nothing should wait behind a slow task."""
    kinds = (Report, Announce, Tidy, Task)
    return next((rank for rank, kind in enumerate(kinds, 1) if isinstance(effect, kind)), 0)
