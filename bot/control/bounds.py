"""The retry bound: how much a case may still try, counted from its allowance."""

from bot.control.decision import Decision
from bot.domain import budget, marks
from bot.domain.attempt import Attempt, Purpose, Strategy, Verdict
from bot.domain.case import Allowance, Case, Escalation, Guard
from bot.domain.durations import MINUTE

STALLS_ALLOWED = 3
SMALLEST_SCOPE_LINES = 20
WHERE_NEXT = "Which hypothesis should Chronos follow, or what has it missed?"


def renew(decision: Decision, keeps_tried: bool) -> None:
    """Starts the bounds afresh. Only a person's reply or push does that."""
    case = decision.case
    done = (
        mark
        for mark in case.done
        if not marks.is_renewable(mark) or (keeps_tried and marks.is_tried_strategy(mark))
    )
    allowance = Allowance(len(case.attempts), case.ci_runs, case.spend)
    decision.update(
        allowance=allowance,
        model_stop=None,
        not_before=0,
        faults=0,
        done=tuple(done),
        offer_waits=False,
    )


def recent(case: Case) -> tuple[Attempt, ...]:
    return case.attempts[case.allowance.first_attempt :]


def probes(case: Case, purpose: Purpose) -> int:
    return sum(attempt.proposal.purpose is purpose for attempt in recent(case))


def failures(case: Case) -> list[Attempt]:
    failed = (Verdict.RED, Verdict.REFUSED)
    return [a for a in recent(case) if a.verdict in failed and a.counts and not a.partial]


def runs_left(case: Case) -> int:
    return case.policy.ci_runs - (case.ci_runs - case.allowance.ci_runs)


def give_back_run(decision: Decision) -> None:
    """A run that never began. One charged to an earlier allowance does not enlarge this one."""
    case = decision.case
    decision.update(ci_runs=max(case.ci_runs - 1, case.allowance.ci_runs))


def out_of_runs(case: Case) -> Escalation | None:
    if runs_left(case) > 0:
        return None
    detail = f"All {case.policy.ci_runs} CI runs are spent."
    return Escalation(Guard.RETRY_BOUND, detail, WHERE_NEXT)


def out_of_time(case: Case, now: float) -> Escalation | None:
    since, minutes = case.allowance.since, case.policy.case_minutes
    if not since or now <= since + minutes * MINUTE:
        return None
    return Escalation(Guard.RETRY_BOUND, f"The case's {minutes:g} minutes are up.", WHERE_NEXT)


def out_of_runs_or_time(case: Case, now: float) -> Escalation | None:
    return out_of_runs(case) or out_of_time(case, now)


def out_of_attempts(case: Case) -> Escalation | None:
    made = sum(attempt.counts for attempt in recent(case))
    earned = min(case.policy.extra_attempts, sum(attempt.progress for attempt in recent(case)))
    if made < case.policy.attempts + earned:
        return None
    return Escalation(Guard.RETRY_BOUND, f"No attempt is left: {made} did not mend it.", WHERE_NEXT)


def stalled(case: Case) -> Escalation | None:
    stalls, failed = 0, failures(case)
    for attempt in recent(case):
        if attempt.progress:
            stalls = 0
        elif attempt in failed and attempt.proposal.strategy is Strategy.MODEL:
            stalls += 1
    if stalls < STALLS_ALLOWED:
        return None
    return Escalation(Guard.RETRY_BOUND, f"{stalls} attempts made no progress.", WHERE_NEXT)


def out_of_tokens(case: Case) -> Escalation | None:
    """Each call is checked again when it is charged. These two only save a needless task."""
    if case.spend.tokens < budget.ceiling(case).tokens:
        return None
    return over_budget(f"The case's {case.policy.tokens:,} tokens are spent.")


def out_of_calls(case: Case) -> Escalation | None:
    if case.spend.calls < budget.ceiling(case).calls:
        return None
    return over_budget(f"The case's {case.policy.model_calls} model calls are spent.")


def over_budget(detail: str) -> Escalation:
    return Escalation(Guard.BUDGET, detail, "Is this worth a new allowance?")


def size_limit(case: Case) -> tuple[int, int]:
    """Files and lines. From the second fruitless attempt on, each one halves them."""
    halvings = max(0, sum(not attempt.progress for attempt in failures(case)) - 1)
    files, lines = case.policy.max_files, case.policy.max_lines
    return max(1, files >> halvings), max(min(lines, SMALLEST_SCOPE_LINES), lines >> halvings)
