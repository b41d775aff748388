"""`decide`: take in one event, then run phases until the case has something to wait for."""

from collections.abc import Callable
from dataclasses import replace

from bot.control import (
    admission,
    after_merge,
    applying,
    autonomy,
    bounds,
    endings,
    fixers,
    kept_patch,
    new_failures,
    reruns,
    steering,
    strategies,
    triage,
    verdict,
)
from bot.control.decision import Decision
from bot.domain import marks
from bot.domain.attempt import Verdict
from bot.domain.case import Case, Escalation, Guard, Outcome, Phase, Spend
from bot.domain.command import CommandResult
from bot.domain.durations import MINUTE, in_words
from bot.domain.effects import Announce, Effect, News, Observe, Report, Task, Tidy
from bot.domain.events import (
    Diagnosed,
    Event,
    Failed,
    Fault,
    Interpreted,
    Investigated,
    Observed,
    Replied,
    Result,
    Signed,
    Started,
    Woken,
)

LOST_TASKS_ALLOWED = 3
CONFLICT = "The draft now conflicts with its base, so its proof no longer holds."
WORKING = (Phase.TRIAGE, Phase.INVESTIGATING, Phase.TESTING)


def decide(case: Case, event: Event) -> tuple[Case, tuple[Effect, ...]]:
    if _is_stale(case, event):
        return case, ()
    decision = Decision(case, now=max(event.at, case.updated_at))
    decision.update(updated_at=decision.now, since=case.since or case.opened_at)
    if isinstance(event, Result):
        decision.update(busy=False)
    kept_patch.adopt_from_format_1(decision)
    _take_in(decision, event)
    while not (decision.settled or decision.case.busy or decision.case.phase is Phase.CLOSED):
        if decision.case.facts is None:
            decision.ask(Observe())
        else:
            PHASES[decision.case.phase](decision)
    _expire(decision)
    steering.close_threads(decision)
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
        case Interpreted():
            return event.reply.id not in case.unread
        case _:
            return not case.busy or event.turn != case.turn


def _take_in(decision: Decision, event: Event) -> None:
    match event:
        case Woken():
            _woken(decision)
        case Replied():
            steering.hear(decision, event.reply)
        case Interpreted():
            _count_spend(decision, event.spend)
            steering.interpreted(decision, event)
        case Observed(facts=facts):
            decision.update(facts=facts, policy=facts.policy, place=facts.place)
            decision.fresh = True
            autonomy.note_what_was_asked_on(decision)
            endings.check(decision)
        case Diagnosed():
            diagnosis = after_merge.linked(event.diagnosis)
            decision.update(diagnosis=diagnosis, diagnosed=triage.question(decision.case))
        case Investigated():
            _investigated(decision, event)
        case Started() if decision.case.phase is Phase.GREEN:
            applying.applied(decision)
        case Started():
            verdict.started(decision, event)
        case Signed():
            verdict.signed(decision, event)
        case Failed():
            _count_spend(decision, event.spend)
            _failed(decision, event)


def _count_spend(decision: Decision, total: Spend | None) -> None:
    """Totals can come out of order, since a reply is read while the model works."""
    if total and total.calls >= decision.case.spend.calls:
        decision.update(spend=total)


def _investigated(decision: Decision, event: Investigated) -> None:
    case = decision.case
    _count_spend(decision, event.spend)
    regression = event.regression or case.regression
    decision.update(ci_runs=case.ci_runs + event.ci_runs, regression=regression)
    if proposal := event.proposal:
        admission.judge(decision, proposal)
    else:
        decision.update(retesting=None)
    kept_patch.drop_if_unusable(decision, proposal)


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
        decision.close(Outcome.WITHDRAWN, f"Nothing has happened here for {in_words(days, 'day')}.")


def _failed(decision: Decision, failed: Failed) -> None:
    match failed.fault:
        case Fault.MODEL:
            question = "Can the operator check the model with `chronos doctor`?"
            decision.update(model_stop=Escalation(Guard.FAULT, failed.cause, question))
        case Fault.BUDGET:
            decision.update(model_stop=bounds.over_budget(failed.cause))
        case Fault.CROWDED:
            (fixers if decision.case.command else strategies).put_back(decision)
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
            _overtaken(decision)
        case Fault.UNPUSHABLE:
            bounds.give_back_run(decision)
            admission.suggest(decision, failed.cause)
        case Fault.COMMAND:
            fixers.refused(decision, failed.cause)
        case Fault.APPLY_REFUSED:
            applying.refused(decision, failed.cause)
        case Fault.RERUN_REFUSED:
            decision.update(superseded=(), not_before=0)
            bounds.give_back_run(decision)
            if decision.case.trial:
                verdict.unverified(decision, failed.cause)
        case Fault.OTHER:
            _give_up(decision, failed.cause)


def _overtaken(decision: Decision) -> None:
    """Something changed just before a write to GitHub, so it was not made."""
    if decision.case.phase is Phase.GREEN:
        decision.ask(Observe())
    elif decision.case.superseded:
        reruns.put_back(decision)
    else:
        verdict.not_pushed(decision)


def _give_up(decision: Decision, cause: str) -> None:
    case = decision.case
    if case.phase in WORKING:
        if command := case.command:
            decision.end_command(CommandResult(command.id, problem=cause))
        stop = Escalation(Guard.FAULT, cause, "Can you mend that, so that it can go on?")
        kept_patch.hand_over(decision, stop)
    elif case.phase is Phase.GREEN and case.wants_to_apply:
        applying.refused(decision, cause)
    else:
        decision.rest()


def _green(decision: Decision) -> None:
    case, proposal = decision.case, decision.attempt.proposal
    if case.branch_tip != proposal.sha:
        endings.take_over(decision, "Someone reset Chronos's branch to an earlier attempt.")
        return
    if new_failures.resumes(decision, offers=True):
        return
    conflicts = case.draft is not None and case.draft.conflicts
    decision.update(reason=CONFLICT if conflicts else "")
    if conflicts:
        decision.announce(News.CONFLICT, proposal.code)
    applying.advance(decision)
    if not decision.settled:
        decision.rest()


def _held(decision: Decision) -> None:
    if not new_failures.resumes(decision):
        decision.rest()


def _escalated(decision: Decision) -> None:
    if not new_failures.resumes(decision):
        verdict.await_late_verdict(decision)


PHASES: dict[Phase, Callable[[Decision], None]] = {
    Phase.TRIAGE: triage.advance,
    Phase.INVESTIGATING: strategies.advance,
    Phase.TESTING: verdict.advance,
    Phase.HELD: _held,
    Phase.GREEN: _green,
    Phase.ESCALATED: _escalated,
    Phase.STOPPED: Decision.rest,
}


def _headlines(case: Case) -> object:
    """What is worth an edit of the status comment."""
    draft = case.draft and replace(case.draft, tip="", tree="")
    verdicts = [attempt.verdict for attempt in case.attempts]
    state = case.phase, case.outcome, case.reason, case.diagnosed
    return (
        state,
        draft,
        verdicts,
        case.guidance,
        case.apply,
        bool(case.facts and case.facts.rewritten),
    )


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
    is_asked = case.asked_by or case.guidance
    is_parked = case.outcome and case.phase is not Phase.CLOSED
    if case.diagnosis or is_asked or is_parked or case.outcome is Outcome.INHERITED:
        decision.once(marks.SPOKEN)
    return marks.SPOKEN in decision.case.done


def _order(effect: Effect) -> int:
    """News links to the status comment, and nothing should wait behind a slow task."""
    kinds = (Report, Announce, Tidy, Task)
    return next((rank for rank, kind in enumerate(kinds, 1) if isinstance(effect, kind)), 0)
