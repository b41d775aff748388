"""Pushing an attempt, and what green means."""

from dataclasses import replace

from bot.control import (
    admission,
    autonomy,
    bounds,
    contradiction,
    kept_patch,
    progress,
    proof,
    revert_search,
    set_aside,
    strategies,
)
from bot.control.decision import Decision
from bot.domain import marks
from bot.domain.attempt import Attempt, Purpose, Verdict
from bot.domain.case import Case, Escalation, Guard, Phase
from bot.domain.diagnosis import Standing
from bot.domain.durations import MINUTE, in_words
from bot.domain.effects import Observe, Remember, Rerun, Run
from bot.domain.events import Signed, Started
from bot.domain.facts import Check, State, Status
from bot.domain.failure import Category
from bot.domain.subject import Kind

LOGGING_RUNS = 3
WAITING = "Waiting for CI."
YIELDING = "Waiting for another run to end, since a run of Chronos's would cancel it."
START_CI = "Can you get CI to run on the draft?"
RUN_IN_FULL = "Can you run that check on the draft again, in full?"


def advance(decision: Decision) -> None:
    if decision.attempt.verdict is Verdict.PENDING:
        _await_verdict(decision)
    elif decision.fresh:
        _push(decision)
    else:
        decision.ask(Observe())  # Finding a patch takes time, and the subject may have moved on.


def _push(decision: Decision) -> None:
    """A patch may have waited days for its approval, so what can change is checked again."""
    case, facts, attempt = decision.case, decision.facts, decision.attempt
    spent = bounds.out_of_runs_or_time(case, decision.now)
    restores_best = case.regression and dict(case.regression.results).get(attempt.proposal.hunks)
    if facts.config_error:
        _give_up_push(decision, "The repository's settings could not be read.")
    elif facts.head and (case.subject.kind is Kind.PULL or facts.rewritten):
        decision.unmark(marks.REBASED)
        _give_up_push(decision, "The author pushed again before this was tried.")
    elif why_not := autonomy.why_no_push(case):
        admission.suggest(decision, why_not)
    elif spent and not attempt.returns and not (restores_best and bounds.runs_left(case) > 0):
        decision.abandon_attempt(spent.detail)
        decision.enter(Phase.INVESTIGATING)
    elif facts.push_cancels:
        if not decision.wait(case.since + case.policy.ci_minutes * MINUTE, YIELDING):
            admission.suggest(decision, "A draft's CI would cancel another run")
    elif admission.obeys_steering(decision):
        decision.update_attempt(verdict=Verdict.PENDING, at=decision.now, runs=1, lesson="")
        decision.update(ci_runs=case.ci_runs + 1, facts=replace(facts, trial=None), reason=WAITING)
        decision.ask(Run())


def _give_up_push(decision: Decision, why: str) -> None:
    decision.abandon_attempt(why)
    decision.enter(Phase.TRIAGE)


def started(decision: Decision, event: Started) -> None:
    case, trial = decision.case, decision.case.trial
    if trial:
        decision.update(draft=event.draft or case.draft, branch_tip=trial.proposal.sha)
        decision.update_attempt(at=decision.now)
    if event.free:
        bounds.give_back_run(decision)
    if trial and trial.returns:
        decision.update(facts=replace(decision.facts, draft=None))
        kept_patch.returned(decision)
    elif event.free:
        decision.ask(Observe())


def signed(decision: Decision, event: Signed) -> None:
    """The new SHA is stored before it is pushed, so that a repeated push finds its own commit."""
    proposal = decision.attempt.proposal
    decision.update_attempt(proposal=replace(proposal, sha=event.sha, unsigned=proposal.sha))
    not_pushed(decision)


def lost(decision: Decision) -> None:
    """A push that never answered is made again, since only its answer names the draft."""
    case, trial = decision.case, decision.case.trial
    if trial and (trial.returns or case.branch_tip != trial.proposal.sha):
        decision.update_attempt(verdict=Verdict.READY)


def not_pushed(decision: Decision) -> None:
    """The subject moved on first, so the run is given back and the push is decided again."""
    bounds.give_back_run(decision)
    lost(decision)
    decision.ask(Observe())


def _await_verdict(decision: Decision) -> None:
    case, attempt, status = decision.case, decision.attempt, decision.facts.trial
    if attempt.returns:  # Redis was lost between the push and its answer.
        decision.update_attempt(verdict=Verdict.READY)
        return
    if status is None or status.sha != attempt.proposal.sha:
        status = Status(attempt.proposal.sha)
    if status.running or any(check.id in case.superseded for check in status.checks):
        if not decision.wait(attempt.at + case.policy.ci_minutes * MINUTE, WAITING):
            unverified(
                decision, f"CI did not finish in {in_words(case.policy.ci_minutes, 'minute')}."
            )
        return
    decision.update(superseded=(), excused=(*case.excused, *set_aside.on_a_draft(case, status)))
    required = proof.required(case, status)
    if red := proof.red_checks(decision.case, status):
        _red(decision, status, red)
    elif gates := proof.unexplained_gates(case, status):
        _judge_again(decision, gates, f"`{gates[0].name}` is red, as a job did not finish.")
    elif not proof.is_proof(case, status) or case.branch_tip != status.sha:
        if not decision.wait(attempt.at + case.policy.ci_start_minutes * MINUTE, WAITING):
            unverified(decision, proof.why_unproven(case, status))
    elif status.unproven_tests and not proof.removes_tests_openly(case):
        test = status.unproven_tests[0]
        _fail(decision, (), f"`{test}` was skipped, dropped or still failing, so it did not pass.")
    elif status.not_run and not proof.removes_tests_openly(case):
        unverified(decision, status.not_run, RUN_IN_FULL)
    else:
        _passed(decision, tuple(check for check in status.checks if check.name in required))


def await_late_verdict(decision: Decision) -> None:
    """Someone may get CI to run on a patch after Chronos has stopped waiting for it."""
    case, status = decision.case, decision.facts.trial
    waits = case.escalation and case.escalation.guard is Guard.UNVERIFIED and not case.taken_over
    if not (waits and status and status.sha == decision.attempt.proposal.sha):
        decision.rest()
    elif (status.red or proof.is_proof(case, status)) and _is_news(decision, status):
        decision.update_attempt(verdict=Verdict.PENDING, lesson="", at=decision.now)
        decision.enter(Phase.TESTING)
    else:
        decision.rest()


def _is_news(decision: Decision, status: Status) -> bool:
    """True once for each set of finished results, so that none is judged twice."""
    results = (check.id for check in (*status.red, *status.having(State.PASSED)))
    return not status.running and decision.once(marks.judged(status.sha, results))


def unverified(decision: Decision, why: str, question: str = START_CI) -> None:
    if decision.facts.trial:
        _is_news(decision, decision.facts.trial)
    decision.update_attempt(verdict=Verdict.UNVERIFIED, lesson=why, at=decision.now)
    stop = Escalation(Guard.UNVERIFIED, f"{why} Nothing is claimed for it.", question)
    if kept_patch.is_proven(decision.case) and not decision.attempt.proposal.carried:
        kept_patch.hand_over(decision, stop)
    else:
        decision.escalate(stop)


def _run_again(decision: Decision, checks: tuple[Check, ...]) -> bool:
    case, attempt = decision.case, decision.attempt
    allowed = autonomy.may_push(case) and not decision.facts.config_error
    if not (allowed and bounds.runs_left(case) > 0 and all(c.rerunnable for c in checks)):
        return False
    if any(check.rerun_cancels for check in checks):
        return decision.wait(attempt.at + case.policy.ci_minutes * MINUTE, YIELDING)
    decision.update_attempt(runs=attempt.runs + 1, at=decision.now)
    decision.update(ci_runs=case.ci_runs + 1, superseded=tuple(check.id for check in checks))
    decision.ask(Rerun(attempt.proposal.sha, checks))
    return True


def _judge_again(decision: Decision, red: tuple[Check, ...], why: str) -> None:
    """The run says nothing of the patch, so it gets one more."""
    if not (decision.attempt.runs == 1 and _run_again(decision, red)):
        unverified(decision, f"CI could not judge the patch: {why}")


def _red(decision: Decision, status: Status, red: tuple[Check, ...]) -> None:
    case, attempt, proposal = decision.case, decision.attempt, decision.attempt.proposal
    symptoms = [check.symptom for check in red if check.symptom]
    headline = next((s.headline for s in symptoms if s.headline), "it gave no failure text.")
    if symptoms and all(s.unpatchable or s.category is Category.INFRASTRUCTURE for s in symptoms):
        _judge_again(decision, red, symptoms[0].unpatchable or headline)
        return
    is_merged_in = not attempt.is_probe and proof.came_with_the_merge(case, red)
    if is_merged_in and case.subject.kind is not Kind.BRANCH:
        why = f"`{red[0].name}` now fails on the base branch too, so CI could not judge the patch."
        then = ", and then update this branch" * (case.subject.kind is Kind.PULL)
        unverified(decision, why, f"Can you mend the base branch{then}?")
        return
    may_be_flaky = attempt.runs == 1 and not is_merged_in and _may_be_another_flake(case, red)
    if may_be_flaky and _run_again(decision, red):
        return
    decision.update_attempt(failure=status.failure)
    if proposal.purpose is Purpose.REPRODUCTION:
        why_not = progress.why_no_reproduction(case, proposal, status.failure)
        decision.update_attempt(confirmed=not why_not)
        decision.update(targets=case.targets if why_not else red)
        _fail(decision, red, why_not or f"It fails for the reported reason: {headline}")
        return
    confirmed = not proposal.carried and progress.confirms(case, proposal, status.failure)
    partial = is_merged_in or (not attempt.is_probe and progress.mends_part(case, proposal, red))
    nearer = attempt.counts and (partial or progress.made_progress(case, red))
    decision.update_attempt(confirmed=confirmed, progress=confirmed or nearer, partial=partial)
    if proposal.purpose is Purpose.LOGGING:
        printed = "what was predicted" if confirmed else "something other than the prediction"
        _fail(decision, red, f"The logging printed {printed}.")
    else:
        but = "Progress, but " if nearer or partial else ""
        _fail(decision, red, f"{but}`{red[0].name}` failed: {headline}")


def _may_be_another_flake(case: Case, red: tuple[Check, ...]) -> bool:
    """All that was failing passes, and other tests fail. One flake must not rule a fix out."""
    failing = [set(check.symptom.tests) if check.symptom else set() for check in red]
    are_others = all(tests and tests.isdisjoint(case.failing_tests) for tests in failing)
    is_a_fix = case.last is not None and not case.last.is_probe and not kept_patch.is_proven(case)
    has_room = autonomy.of(case).has_people and bounds.runs_left(case) > 1
    return are_others and bool(case.failing_tests) and is_a_fix and has_room


def _fail(decision: Decision, red: tuple[Check, ...], lesson: str) -> None:
    _conclude(decision, Verdict.RED, red, lesson)
    case, attempt = decision.case, decision.attempt
    if attempt.partial:
        kept_patch.keep(decision)
        decision.update(regression=None)
    elif attempt.proposal.carried and not attempt.is_probe and kept_patch.is_stale(case):
        kept_patch.drop(decision)
    elif attempt.counts:
        is_follow_up = kept_patch.is_proven(case)
        if not (is_follow_up or contradiction.failed_on_style(attempt)):
            decision.emit(Remember(len(case.attempts) - 1, Standing.FAILED))
        if swing := contradiction.see_saw(case):
            kept_patch.hand_over(decision, swing)


def _passed(decision: Decision, checks: tuple[Check, ...]) -> None:
    # A re-run of some other check is no new pass of these.
    is_new = {c.id for c in decision.attempt.checks}.isdisjoint(c.id for c in checks)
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
        decision.update_attempt(
            unproved=proof.differences(case, attempt), newer_base=proof.has_a_newer_base(case)
        )
        _conclude(decision, Verdict.GREEN, checks, "CI passed.")
        if not attempt.is_revert:
            kept_patch.keep(decision)
            if not (strategies.has_unused_guidance(case) or case.asked_to_run):
                kept_patch.offer(decision)


def _is_flaky(case: Case) -> bool:
    return case.flake_rate > 0 or case.subject.kind is Kind.FLAKE


def _needs_more_passes(case: Case, attempt: Attempt) -> bool:
    return _is_flaky(case) and attempt.passes < case.policy.flaky_passes


def _conclude(decision: Decision, verdict: Verdict, checks: tuple[Check, ...], lesson: str) -> None:
    decision.update_attempt(verdict=verdict, checks=checks, lesson=lesson, at=decision.now)
    proposal, regression = decision.attempt.proposal, decision.case.regression
    if decision.attempt.is_revert and regression:
        green = verdict is Verdict.GREEN
        decision.update(regression=revert_search.with_result(regression, proposal.hunks, green))
        if not green:  # A search can run dozens of these, and none is read again.
            decision.update_attempt(
                proposal=replace(proposal, patch="", own_patch=""), failure=None
            )
    decision.enter(Phase.TRIAGE)
