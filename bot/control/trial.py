"""Pushing an attempt, and what green means."""

from dataclasses import replace

from bot.control import bounds, contradiction, evidence, gate, revert_search, strategies
from bot.control.endings import is_excused, names
from bot.control.move import MINUTE, Move
from bot.domain.attempt import Attempt, Purpose, Strategy, Verdict
from bot.domain.case import Case, Escalation, Excuse, Guard, Outcome, Phase
from bot.domain.diagnosis import Standing
from bot.domain.effects import Observe, Remember, Rerun, Run
from bot.domain.events import Started
from bot.domain.facts import Check, State, Status
from bot.domain.failure import Category
from bot.domain.subject import Kind, Place

LOGGING_RUNS = 3
WAITING = "Waiting for CI."


def advance(move: Move) -> None:
    if move.attempt.verdict is Verdict.PENDING:
        _await_verdict(move)
    elif move.fresh:
        _push(move)
    else:
        move.ask(Observe())  # Finding a patch takes time, and the subject may have moved on.


def _push(move: Move) -> None:
    """A patch may have waited days for its approval, so what can change is checked again."""
    case, proposal = move.case, move.attempt.proposal
    spent = bounds.out_of_runs_or_time(case, move.now)
    restores_best = case.regression and dict(case.regression.results).get(proposal.hunks)
    if move.facts.config_error:
        move.abandon_attempt("The repository's settings could not be read.")
        move.enter(Phase.TRIAGE)
    elif case.subject.kind is Kind.PULL and move.facts.head:
        move.abandon_attempt("The author pushed again before this was tried.")
        move.enter(Phase.TRIAGE)
    elif not strategies.may_push(case):
        gate.suggest(move)
    elif spent and not (restores_best and bounds.runs_left(case) > 0):
        move.abandon_attempt(spent.detail)
        move.enter(Phase.INVESTIGATING)
    elif gate.obeys_steering(move):
        move.update_attempt(verdict=Verdict.PENDING, at=move.now, runs=1, lesson="")
        move.update(ci_runs=case.ci_runs + 1, facts=replace(move.facts, trial=None))
        move.update(reason=WAITING)
        move.ask(Run())


def started(move: Move, event: Started) -> None:
    if move.case.trial:
        move.update(draft=event.draft or move.case.draft, branch_tip=move.attempt.proposal.sha)
        move.update_attempt(at=move.now)
    if event.free:
        move.update(ci_runs=move.case.ci_runs - 1)
        move.ask(Observe())


def lost(move: Move) -> None:
    """A push that never answered is made again, since only its answer names the draft."""
    if move.case.trial and move.case.branch_tip != move.attempt.proposal.sha:
        move.update_attempt(verdict=Verdict.READY)


def not_pushed(move: Move) -> None:
    """The subject moved on first, so the run is given back and the push is decided again."""
    move.update(ci_runs=move.case.ci_runs - 1)
    lost(move)
    move.ask(Observe())


def _await_verdict(move: Move) -> None:
    case, attempt, status = move.case, move.attempt, move.facts.trial
    if status is None or status.sha != attempt.proposal.sha:
        status = Status(attempt.proposal.sha)
    running = status.running or any(check.id in case.superseded for check in status.checks)
    if running:
        if not move.wait(attempt.at + case.policy.ci_minutes * MINUTE, WAITING):
            unverified(move, f"CI did not finish in {case.policy.ci_minutes:g} minutes.")
        return
    move.update(superseded=(), excused=(*case.excused, *_new_excuses(case, status)))
    required = _required(case, status)
    red = tuple(c for c in status.red if c.name in required or not is_excused(move.case, c))
    if case.place is Place.LOCAL:
        red = status.red  # There is only the one check, so it cannot be set aside.
    if red:
        _red(move, status, red)
    elif not _is_proof(status, required) or case.branch_tip != status.sha:
        if not move.wait(attempt.at + case.policy.ci_start_minutes * MINUTE, WAITING):
            unverified(move, _why_unproven(case, status))
    elif status.unproven_tests:
        _fail(move, (), f"`{status.unproven_tests[0]}` was skipped or dropped, so it did not pass.")
    else:
        _passed(move, tuple(check for check in status.checks if check.name in required))


def await_late_verdict(move: Move) -> None:
    """Someone may get CI to run on a patch after Chronos has stopped waiting for it."""
    case, status = move.case, move.facts.trial
    waits = case.escalation and case.escalation.guard is Guard.UNVERIFIED and not case.taken_over
    if not (waits and status and status.sha == move.attempt.proposal.sha):
        move.rest()
    elif (status.red or _is_proof(status, _required(case, status))) and _is_news(move, status):
        move.update_attempt(verdict=Verdict.PENDING, lesson="", at=move.now)
        move.enter(Phase.TESTING)
    else:
        move.rest()


def _is_news(move: Move, status: Status) -> bool:
    """True once for each set of finished results, so that none is judged twice."""
    results = sorted(check.id for check in (*status.red, *status.having(State.PASSED)))
    return not status.running and move.once(f"judged:{status.sha}:{results}")


def _required(case: Case, status: Status) -> tuple[str, ...]:
    return names(case.targets) or names(status.having(State.PASSED))


def _is_proof(status: Status, required: tuple[str, ...]) -> bool:
    return status.passed(required) and not status.having(State.BLOCKED)


def _new_excuses(case: Case, status: Status) -> list[Excuse]:
    """Checks such as a sign-off can be red on the draft alone."""
    excuses = []
    for check in status.red:
        if is_excused(case, check) or check.name in names(case.targets) or not check.symptom:
            continue
        if case.policy.ignores(check.name):
            excuses.append(Excuse(check.name, Outcome.IGNORED, "`ignore_checks` lists it."))
        elif why := check.symptom.unpatchable:
            excuses.append(Excuse(check.name, Outcome.UNPATCHABLE, why, check.symptom.signature))
    return excuses


def _why_unproven(case: Case, status: Status) -> str:
    if case.branch_tip != status.sha:
        return "Someone reset Chronos's branch to an earlier attempt."
    if status.having(State.BLOCKED):
        return "CI is waiting for a maintainer to approve its run."
    if case.draft and case.draft.conflicts:
        return "The draft conflicts with its base, and GitHub starts no CI on a conflict."
    missing = [name for name in names(case.targets) if not status.passed((name,))]
    if not (missing and status.checks):
        return f"No CI ran on the patch. {status.why_absent}".strip()
    ran = missing[0] in names(status.checks)
    what = "was skipped or cancelled" if ran else "never reported"
    return f"`{missing[0]}` {what} on the patch. {status.why_absent}".strip()


def unverified(move: Move, why: str) -> None:
    if move.facts.trial:
        _is_news(move, move.facts.trial)
    move.update_attempt(verdict=Verdict.UNVERIFIED, lesson=why, at=move.now)
    question = "Can you get CI to run on the draft?"
    move.escalate(Escalation(Guard.UNVERIFIED, f"{why} Nothing is claimed for it.", question))


def _run_again(move: Move, checks: tuple[Check, ...]) -> bool:
    allowed = strategies.may_push(move.case) and not move.facts.config_error
    if not (allowed and bounds.runs_left(move.case) > 0 and all(c.rerunnable for c in checks)):
        return False
    move.update_attempt(runs=move.attempt.runs + 1, at=move.now)
    move.update(ci_runs=move.case.ci_runs + 1, superseded=tuple(check.id for check in checks))
    move.ask(Rerun(move.attempt.proposal.sha, checks))
    return True


def _red(move: Move, status: Status, red: tuple[Check, ...]) -> None:
    case, proposal = move.case, move.attempt.proposal
    symptoms = [check.symptom for check in red if check.symptom]
    headline = next((s.headline for s in symptoms if s.headline), "it gave no failure text.")
    if symptoms and all(s.unpatchable or s.category is Category.INFRASTRUCTURE for s in symptoms):
        if not (move.attempt.runs == 1 and _run_again(move, red)):
            unverified(move, f"CI could not judge the patch: {symptoms[0].unpatchable or headline}")
        return
    move.update_attempt(failure=status.failure)
    if proposal.purpose is Purpose.REPRODUCTION:
        why_not = evidence.why_no_reproduction(case, proposal, status.failure)
        move.update_attempt(confirmed=not why_not)
        move.update(targets=() if why_not else red)
        _fail(move, red, why_not or f"It fails for the reported reason: {headline}")
        return
    confirmed = evidence.confirms(case, proposal, status.failure)
    nearer = not move.attempt.is_probe and evidence.made_progress(case, red)
    move.update_attempt(confirmed=confirmed, progress=confirmed or nearer)
    if proposal.purpose is Purpose.LOGGING:
        printed = "what was predicted" if confirmed else "something other than the prediction"
        _fail(move, red, f"The logging printed {printed}.")
    else:
        _fail(move, red, f"{'Progress, but ' if nearer else ''}`{red[0].name}` failed: {headline}")


def _fail(move: Move, red: tuple[Check, ...], lesson: str) -> None:
    _conclude(move, Verdict.RED, red, lesson)
    if not move.attempt.is_probe:
        if not contradiction.failed_on_style(move.attempt):
            move.emit(Remember(len(move.case.attempts) - 1, Standing.FAILED))
        if swing := contradiction.see_saw(move.case):
            move.escalate(swing)


def _passed(move: Move, checks: tuple[Check, ...]) -> None:
    # A re-run of some other check is no new pass of these.
    is_new = set(move.attempt.checks).isdisjoint(checks)
    move.update_attempt(passes=move.attempt.passes + is_new, checks=checks)
    case, attempt = move.case, move.attempt
    if attempt.proposal.purpose is Purpose.REPRODUCTION:
        _conclude(move, Verdict.GREEN, checks, "The new test passed, so it reproduces nothing.")
    elif attempt.proposal.purpose is Purpose.LOGGING:
        if not (_is_flaky(case) and attempt.runs < LOGGING_RUNS and _run_again(move, checks)):
            _conclude(move, Verdict.GREEN, checks, "It passed with only logging added.")
    elif _needs_more_passes(case, attempt):
        if not _run_again(move, checks):
            why = f"It passed {attempt.passes} of the {case.policy.flaky_passes} runs that a flaky"
            unverified(move, f"{why} test needs, and Chronos may not start more.")
    elif gate.obeys_steering(move):
        _conclude(move, Verdict.GREEN, checks, "CI passed.")
        if attempt.proposal.strategy is not Strategy.REVERT:
            strategies.offer(move)


def _is_flaky(case: Case) -> bool:
    return case.flake_rate > 0 or case.subject.kind is Kind.FLAKE


def _needs_more_passes(case: Case, attempt: Attempt) -> bool:
    return _is_flaky(case) and attempt.passes < case.policy.flaky_passes


def _conclude(move: Move, verdict: Verdict, checks: tuple[Check, ...], lesson: str) -> None:
    move.update_attempt(verdict=verdict, checks=checks, lesson=lesson, at=move.now)
    proposal, regression = move.attempt.proposal, move.case.regression
    if proposal.strategy is Strategy.REVERT and regression:
        green = verdict is Verdict.GREEN
        move.update(regression=revert_search.with_result(regression, proposal.hunks, green))
        if not green:  # A search can run dozens of these, and none is read again.
            move.update_attempt(proposal=replace(proposal, patch=""), failure=None)
    move.enter(Phase.TRIAGE)
