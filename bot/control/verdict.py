"""Pushing an attempt, and what green means."""

from dataclasses import replace

from bot.control import admission, bounds, contradiction, progress, revert_search, strategies
from bot.control.decision import MINUTE, Decision
from bot.control.endings import is_excused, names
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


def advance(decision: Decision) -> None:
    if decision.attempt.verdict is Verdict.PENDING:
        _await_verdict(decision)
    elif decision.fresh:
        _push(decision)
    else:
        decision.ask(Observe())  # Finding a patch takes time, and the subject may have moved on.


def _push(decision: Decision) -> None:
    """A patch may have waited days for its approval, so what can change is checked again."""
    case, proposal = decision.case, decision.attempt.proposal
    spent = bounds.out_of_runs_or_time(case, decision.now)
    restores_best = case.regression and dict(case.regression.results).get(proposal.hunks)
    if decision.facts.config_error:
        decision.abandon_attempt("The repository's settings could not be read.")
        decision.enter(Phase.TRIAGE)
    elif case.subject.kind is Kind.PULL and decision.facts.head:
        decision.abandon_attempt("The author pushed again before this was tried.")
        decision.enter(Phase.TRIAGE)
    elif not strategies.may_push(case):
        admission.suggest(decision)
    elif spent and not (restores_best and bounds.runs_left(case) > 0):
        decision.abandon_attempt(spent.detail)
        decision.enter(Phase.INVESTIGATING)
    elif admission.obeys_steering(decision):
        decision.update_attempt(verdict=Verdict.PENDING, at=decision.now, runs=1, lesson="")
        decision.update(ci_runs=case.ci_runs + 1, facts=replace(decision.facts, trial=None))
        decision.update(reason=WAITING)
        decision.ask(Run())


def started(decision: Decision, event: Started) -> None:
    if decision.case.trial:
        decision.update(
            draft=event.draft or decision.case.draft, branch_tip=decision.attempt.proposal.sha
        )
        decision.update_attempt(at=decision.now)
    if event.free:
        decision.update(ci_runs=decision.case.ci_runs - 1)
        decision.ask(Observe())


def lost(decision: Decision) -> None:
    """A push that never answered is made again, since only its answer names the draft."""
    if decision.case.trial and decision.case.branch_tip != decision.attempt.proposal.sha:
        decision.update_attempt(verdict=Verdict.READY)


def not_pushed(decision: Decision) -> None:
    """The subject moved on first, so the run is given back and the push is decided again."""
    decision.update(ci_runs=decision.case.ci_runs - 1)
    lost(decision)
    decision.ask(Observe())


def _await_verdict(decision: Decision) -> None:
    case, attempt, status = decision.case, decision.attempt, decision.facts.trial
    if status is None or status.sha != attempt.proposal.sha:
        status = Status(attempt.proposal.sha)
    running = status.running or any(check.id in case.superseded for check in status.checks)
    if running:
        if not decision.wait(attempt.at + case.policy.ci_minutes * MINUTE, WAITING):
            unverified(decision, f"CI did not finish in {case.policy.ci_minutes:g} minutes.")
        return
    decision.update(superseded=(), excused=(*case.excused, *_new_excuses(case, status)))
    required = _required(case, status)
    red = tuple(c for c in status.red if c.name in required or not is_excused(decision.case, c))
    if case.place is Place.LOCAL:
        red = status.red  # There is only the one check, so it cannot be set aside.
    if red:
        _red(decision, status, red)
    elif not _is_proof(status, required) or case.branch_tip != status.sha:
        if not decision.wait(attempt.at + case.policy.ci_start_minutes * MINUTE, WAITING):
            unverified(decision, _why_unproven(case, status))
    elif status.unproven_tests:
        _fail(
            decision,
            (),
            f"`{status.unproven_tests[0]}` was skipped or dropped, so it did not pass.",
        )
    else:
        _passed(decision, tuple(check for check in status.checks if check.name in required))


def await_late_verdict(decision: Decision) -> None:
    """Someone may get CI to run on a patch after Chronos has stopped waiting for it."""
    case, status = decision.case, decision.facts.trial
    waits = case.escalation and case.escalation.guard is Guard.UNVERIFIED and not case.taken_over
    if not (waits and status and status.sha == decision.attempt.proposal.sha):
        decision.rest()
    elif (status.red or _is_proof(status, _required(case, status))) and _is_news(decision, status):
        decision.update_attempt(verdict=Verdict.PENDING, lesson="", at=decision.now)
        decision.enter(Phase.TESTING)
    else:
        decision.rest()


def _is_news(decision: Decision, status: Status) -> bool:
    """True once for each set of finished results, so that none is judged twice."""
    results = sorted(check.id for check in (*status.red, *status.having(State.PASSED)))
    return not status.running and decision.once(f"judged:{status.sha}:{results}")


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


def unverified(decision: Decision, why: str) -> None:
    if decision.facts.trial:
        _is_news(decision, decision.facts.trial)
    decision.update_attempt(verdict=Verdict.UNVERIFIED, lesson=why, at=decision.now)
    question = "Can you get CI to run on the draft?"
    decision.escalate(Escalation(Guard.UNVERIFIED, f"{why} Nothing is claimed for it.", question))


def _run_again(decision: Decision, checks: tuple[Check, ...]) -> bool:
    allowed = strategies.may_push(decision.case) and not decision.facts.config_error
    if not (allowed and bounds.runs_left(decision.case) > 0 and all(c.rerunnable for c in checks)):
        return False
    decision.update_attempt(runs=decision.attempt.runs + 1, at=decision.now)
    decision.update(
        ci_runs=decision.case.ci_runs + 1, superseded=tuple(check.id for check in checks)
    )
    decision.ask(Rerun(decision.attempt.proposal.sha, checks))
    return True


def _red(decision: Decision, status: Status, red: tuple[Check, ...]) -> None:
    case, proposal = decision.case, decision.attempt.proposal
    symptoms = [check.symptom for check in red if check.symptom]
    headline = next((s.headline for s in symptoms if s.headline), "it gave no failure text.")
    if symptoms and all(s.unpatchable or s.category is Category.INFRASTRUCTURE for s in symptoms):
        if not (decision.attempt.runs == 1 and _run_again(decision, red)):
            unverified(
                decision, f"CI could not judge the patch: {symptoms[0].unpatchable or headline}"
            )
        return
    decision.update_attempt(failure=status.failure)
    if proposal.purpose is Purpose.REPRODUCTION:
        why_not = progress.why_no_reproduction(case, proposal, status.failure)
        decision.update_attempt(confirmed=not why_not)
        decision.update(targets=() if why_not else red)
        _fail(decision, red, why_not or f"It fails for the reported reason: {headline}")
        return
    confirmed = progress.confirms(case, proposal, status.failure)
    nearer = not decision.attempt.is_probe and progress.made_progress(case, red)
    decision.update_attempt(confirmed=confirmed, progress=confirmed or nearer)
    if proposal.purpose is Purpose.LOGGING:
        printed = "what was predicted" if confirmed else "something other than the prediction"
        _fail(decision, red, f"The logging printed {printed}.")
    else:
        _fail(
            decision, red, f"{'Progress, but ' if nearer else ''}`{red[0].name}` failed: {headline}"
        )


def _fail(decision: Decision, red: tuple[Check, ...], lesson: str) -> None:
    _conclude(decision, Verdict.RED, red, lesson)
    if not decision.attempt.is_probe:
        if not contradiction.failed_on_style(decision.attempt):
            decision.emit(Remember(len(decision.case.attempts) - 1, Standing.FAILED))
        if swing := contradiction.see_saw(decision.case):
            decision.escalate(swing)


def _passed(decision: Decision, checks: tuple[Check, ...]) -> None:
    # A re-run of some other check is no new pass of these.
    is_new = set(decision.attempt.checks).isdisjoint(checks)
    decision.update_attempt(passes=decision.attempt.passes + is_new, checks=checks)
    case, attempt = decision.case, decision.attempt
    if attempt.proposal.purpose is Purpose.REPRODUCTION:
        _conclude(decision, Verdict.GREEN, checks, "The new test passed, so it reproduces nothing.")
    elif attempt.proposal.purpose is Purpose.LOGGING:
        if not (_is_flaky(case) and attempt.runs < LOGGING_RUNS and _run_again(decision, checks)):
            _conclude(decision, Verdict.GREEN, checks, "It passed with only logging added.")
    elif _needs_more_passes(case, attempt):
        if not _run_again(decision, checks):
            why = f"It passed {attempt.passes} of the {case.policy.flaky_passes} runs that a flaky"
            unverified(decision, f"{why} test needs, and Chronos may not start more.")
    elif admission.obeys_steering(decision):
        _conclude(decision, Verdict.GREEN, checks, "CI passed.")
        if attempt.proposal.strategy is not Strategy.REVERT:
            strategies.offer(decision)


def _is_flaky(case: Case) -> bool:
    return case.flake_rate > 0 or case.subject.kind is Kind.FLAKE


def _needs_more_passes(case: Case, attempt: Attempt) -> bool:
    return _is_flaky(case) and attempt.passes < case.policy.flaky_passes


def _conclude(decision: Decision, verdict: Verdict, checks: tuple[Check, ...], lesson: str) -> None:
    decision.update_attempt(verdict=verdict, checks=checks, lesson=lesson, at=decision.now)
    proposal, regression = decision.attempt.proposal, decision.case.regression
    if proposal.strategy is Strategy.REVERT and regression:
        green = verdict is Verdict.GREEN
        decision.update(regression=revert_search.with_result(regression, proposal.hunks, green))
        if not green:  # A search can run dozens of these, and none is read again.
            decision.update_attempt(proposal=replace(proposal, patch=""), failure=None)
    decision.enter(Phase.TRIAGE)
