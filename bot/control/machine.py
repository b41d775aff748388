"""`decide`: take in one event, then run phases until the case has something to wait for."""

from collections.abc import Callable
from dataclasses import replace

from bot.control import bounds, endings, gate, steering, strategies, triage, trial
from bot.control.move import MINUTE, Move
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
    move = Move(case, now=max(event.at, case.updated_at))
    move.update(updated_at=move.now, since=case.since or case.opened_at)
    if isinstance(event, Result):
        move.update(busy=False)
    _take_in(move, event)
    while not (move.settled or move.case.busy or move.case.phase is Phase.CLOSED):
        if move.case.facts is None:
            move.ask(Observe())
        else:
            PHASES[move.case.phase](move)
    _expire(move)
    is_news = _is_about_to_push(case) or _headlines(move.case) != _headlines(case)
    if is_news and _has_spoken(move) and not _is_about_to_push(move.case):
        move.emit(Report())
    return move.case, tuple(sorted(move.effects, key=_order))


def _is_stale(case: Case, event: Event) -> bool:
    match event:
        case Woken():
            return case.phase is Phase.CLOSED or (case.busy and event.at < case.deadline)
        case Replied():
            return event.reply.id in case.heard
        case _:
            return not case.busy or event.turn != case.turn


def _take_in(move: Move, event: Event) -> None:
    match event:
        case Woken():
            _woken(move)
        case Replied():
            steering.hear(move, event.reply)
        case Observed(facts=facts):
            move.update(facts=facts, policy=facts.policy, place=facts.place)
            move.fresh = True
            endings.check(move)
        case Diagnosed():
            move.update(diagnosis=event.diagnosis, diagnosed=triage.question(move.case))
        case Investigated():
            move.update(
                spend=event.spend or move.case.spend,
                ci_runs=move.case.ci_runs + event.ci_runs,
                regression=event.regression or move.case.regression,
            )
            if event.proposal:
                gate.judge(move, event.proposal)
        case Started():
            trial.started(move, event)
        case Failed():
            move.update(spend=event.spend or move.case.spend)
            _failed(move, event)


def _woken(move: Move) -> None:
    if move.case.busy:
        move.update(busy=False, faults=move.case.faults + 1)
        if move.case.faults > LOST_TASKS_ALLOWED:
            _give_up(move, "Chronos's own work was lost several times.")
            return
        trial.lost(move)
    move.ask(Observe())


def _expire(move: Move) -> None:
    """Only after a last look, since the news of a merge or a push may have been lost."""
    if (
        move.case.phase is not Phase.CLOSED
        and not move.case.busy
        and move.case.deadline <= move.now
    ):
        days = move.case.policy.idle_days
        move.close(Outcome.WITHDRAWN, f"Nothing has happened here for {days:g} days.")


def _failed(move: Move, failed: Failed) -> None:
    match failed.fault:
        case Fault.MODEL:
            question = "Can the operator check the model with `chronos doctor`?"
            move.update(model_stop=Escalation(Guard.FAULT, failed.cause, question))
        case Fault.BUDGET:
            move.update(model_stop=bounds.over_budget(failed.cause))
        case Fault.CROWDED:
            strategies.put_back(move)
            move.enter(Phase.TRIAGE, failed.cause)
            # Each try edits the comment, so they grow rarer. The wait is not the case's time.
            pause = max(MINUTE, (move.now - move.case.opened_at) / 4)
            move.update(
                not_before=move.now + pause, allowance=replace(move.case.allowance, since=0)
            )
        case Fault.LEASE_LOST:
            endings.take_over(move, "Someone else changed Chronos's branch, so it did not push.")
        case Fault.STALE:
            trial.not_pushed(move)
        case Fault.RERUN_REFUSED:
            move.update(superseded=(), not_before=0, ci_runs=move.case.ci_runs - 1)
            if move.case.trial:
                trial.unverified(move, failed.cause)
        case Fault.OTHER:
            _give_up(move, failed.cause)


def _give_up(move: Move, cause: str) -> None:
    if move.case.phase in WORKING:
        move.escalate(Escalation(Guard.FAULT, cause, "Can you mend that, so that it can go on?"))
    else:
        move.rest()


def _green(move: Move) -> None:
    if move.case.branch_tip != move.attempt.proposal.sha:
        endings.take_over(move, "Someone reset Chronos's branch to an earlier attempt.")
        return
    if move.case.draft and move.case.draft.conflicts:
        move.update(reason="The draft now conflicts with its base, so its proof no longer holds.")
        move.announce(News.CONFLICT, move.attempt.proposal.code)
    move.rest()


PHASES: dict[Phase, Callable[[Move], None]] = {
    Phase.TRIAGE: triage.advance,
    Phase.INVESTIGATING: strategies.advance,
    Phase.TESTING: trial.advance,
    Phase.HELD: Move.rest,
    Phase.GREEN: _green,
    Phase.ESCALATED: trial.await_late_verdict,
    Phase.STOPPED: Move.rest,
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


def _has_spoken(move: Move) -> bool:
    """A case stays silent until it has something to say, and may end without a word."""
    case = move.case
    if case.diagnosis or case.heard or (case.outcome and case.phase is not Phase.CLOSED):
        move.once("spoken")
    if case.outcome is Outcome.INHERITED:
        move.once("spoken")
    return "spoken" in move.case.done


def _order(effect: Effect) -> int:
    """News links to the status comment, and nothing should wait behind a slow task."""
    kinds = (Report, Announce, Tidy, Task)
    return next((rank for rank, kind in enumerate(kinds, 1) if isinstance(effect, kind)), 0)
