"""The retry bound: how much a case may still try, counted from its allowance."""

from bot.control.decision import MINUTE
from bot.domain.attempt import Attempt, Purpose, Strategy, Verdict
from bot.domain.case import Case, Escalation, Guard

STALLS_ALLOWED = 3
SMALLEST_SCOPE_LINES = 20
WHERE_NEXT = "Which hypothesis should Chronos follow, or what has it missed?"


def recent(case: Case) -> tuple[Attempt, ...]:
    return case.attempts[case.allowance.first_attempt :]


def probes(case: Case, purpose: Purpose) -> int:
    return sum(attempt.proposal.purpose is purpose for attempt in recent(case))


def failures(case: Case) -> list[Attempt]:
    failed = (Verdict.RED, Verdict.REFUSED)
    return [a for a in recent(case) if a.verdict in failed and not a.is_probe]


def runs_left(case: Case) -> int:
    return case.policy.ci_runs - (case.ci_runs - case.allowance.ci_runs)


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
    made = sum(not attempt.is_probe for attempt in recent(case))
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
    """The runner charges each call against this limit and the next; these save it the trip."""
    if case.spend.tokens - case.allowance.spend.tokens < case.policy.tokens:
        return None
    return over_budget(f"The case's {case.policy.tokens:,} tokens are spent.")


def out_of_calls(case: Case) -> Escalation | None:
    if case.spend.calls - case.allowance.spend.calls < case.policy.model_calls:
        return None
    return over_budget(f"The case's {case.policy.model_calls} model calls are spent.")


def over_budget(detail: str) -> Escalation:
    return Escalation(Guard.BUDGET, detail, "Is this worth a new allowance?")


def size_limit(case: Case) -> tuple[int, int]:
    """Files and lines. From the second fruitless attempt on, each one halves them."""
    halvings = max(0, sum(not attempt.progress for attempt in failures(case)) - 1)
    files, lines = case.policy.max_files, case.policy.max_lines
    return max(1, files >> halvings), max(min(lines, SMALLEST_SCOPE_LINES), lines >> halvings)
