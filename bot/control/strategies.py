"""Which strategy goes next, cheapest first, and what happens when none is left."""

from dataclasses import replace

from bot.control import autonomy, bounds, fixers, holds, kept_patch, progress, revert_search
from bot.control.decision import Decision
from bot.domain import marks
from bot.domain.attempt import Purpose, Strategy, Verdict
from bot.domain.case import Case, Escalation, Guard, Outcome, Phase
from bot.domain.effects import Investigate
from bot.domain.failure import Category
from bot.domain.subject import Kind

REPRODUCTION_TRIES = 3


def advance(decision: Decision) -> None:
    if command := decision.case.command:
        fixers.await_result(decision, command)
        return
    kept_patch.offer_if_it_waited(decision)
    if decision.case.phase is not Phase.INVESTIGATING:
        return
    stop = bounds.out_of_runs_or_time(decision.case, decision.now)
    if not stop:
        stop = bounds.out_of_attempts(decision.case)
        for strategy, spends_an_attempt in BEFORE_THE_MODEL:
            if not (stop and spends_an_attempt):
                strategy(decision)
            if decision.settled or decision.case.phase is not Phase.INVESTIGATING:
                return
        stop = stop or _why_no_model(decision)
        if not stop:
            _from_model(decision)
            return
    if _may_revert(decision.case):
        _revert(decision, stop)
    if not decision.settled and decision.case.phase is Phase.INVESTIGATING:
        conclude(decision, stop)


def put_back(decision: Decision) -> None:
    """The last task never began, so its strategy is still untried."""
    decision.unmark(*[mark for mark in decision.case.done if marks.is_tried_strategy(mark)][-1:])


def has_unused_guidance(case: Case) -> bool:
    """Whether someone has said something that a model could follow, and it has not been told."""
    has_model = case.facts is None or case.facts.has_model
    return has_model and bool(case.guidance) and marks.told(len(case.guidance)) not in case.done


def _ask(decision: Decision, task: Investigate, reason: str) -> None:
    decision.update(reason=reason)
    decision.ask(task)


def _retest(decision: Decision) -> None:
    """A changed reproducing test is pushed alone, and the fix follows once it has failed."""
    case, index = decision.case, decision.case.retesting
    if index is None or not case.last:
        return
    if index == len(case.attempts) - 1:
        task = Investigate(Strategy.MODEL, Purpose.REPRODUCTION, builds_on=index, carries=True)
        _ask(decision, task, "Checking that the changed test fails without the fix.")
        return
    decision.update(retesting=None)
    if case.last.confirmed:
        task = Investigate(Strategy.MODEL, builds_on=index, carries=True)
        _ask(decision, task, "Proving the fix with the changed test.")


def _carry(decision: Decision) -> None:
    """The kept patch on a new head or against a new failure, or any good patch on `retry`."""
    case, last = decision.case, decision.case.last
    if kept_patch.is_stale(case):
        index = case.kept
        if case.following_up:  # The head moved under that change, so it is asked for again.
            decision.unmark(marks.told(len(case.guidance)))
    elif marks.CARRY in case.done and last and not last.is_probe and autonomy.may_push(case):
        worth_it = last.verdict in (Verdict.GREEN, Verdict.UNVERIFIED)
        index = len(case.attempts) - 1 if worth_it else None
        if not worth_it and kept_patch.is_proven(case):
            index = case.kept
        if index is None or not decision.once(marks.CARRIED):
            return
    else:
        return
    assert index is not None
    task = Investigate(case.attempts[index].proposal.strategy, builds_on=index, carries=True)
    _ask(decision, task, "Proving the same patch again, on the newest commit.")


def _from_log(decision: Decision) -> None:
    case, last = decision.case, decision.case.last
    reason = "Applying the change that the log asks for."
    if last and last.verdict is Verdict.RED and not (last.is_probe or last.returns):
        index = len(case.attempts) - 1
        if last.failure and last.failure.suggestions and decision.once(marks.tried_log(index)):
            _ask(decision, Investigate(Strategy.LOG, builds_on=index), reason)
            return
    failure = case.failure if _mends_a_red_check(case) and case.kept is None else None
    if failure and failure.suggestions and decision.once(marks.tried_log(failure.signature)):
        _ask(decision, Investigate(Strategy.LOG), reason)


def _from_memory(decision: Decision) -> None:
    case, failure = decision.case, decision.case.open_failure
    remembers = _mends_a_red_check(case) and autonomy.of(case).remembers
    if remembers and failure and decision.once(marks.tried_memory(failure.signature)):
        _ask(decision, Investigate(Strategy.MEMORY), "Looking for a fix.")


def _mends_a_red_check(case: Case) -> bool:
    return case.subject.starts_red and not (case.requested or kept_patch.is_proven(case))


BEFORE_THE_MODEL = (
    (_retest, False),
    (_carry, False),
    (fixers.run_what_was_asked, False),
    (_from_log, True),
    (fixers.run_next_fixer, False),
    (_from_memory, True),
)
"""Each strategy, and whether its patch uses up an attempt."""


def _why_no_model(decision: Decision) -> Escalation | None:
    case, failure = decision.case, decision.case.open_failure
    if (case.requested or kept_patch.is_proven(case)) and not case.guidance:
        return Escalation(Guard.NO_STRATEGY, "Nothing else was asked for.", "")
    if failure and failure.remedy and _mends_a_red_check(case) and not case.guidance:
        # A model can format by hand, but must not write a lock file or a generated one.
        by_hand = failure.category is Category.LINT or fixers.model_may_run(case)
        if not (by_hand and decision.facts.has_model):
            detail = f"Only a command can mend this: `{failure.remedy}`."
            return Escalation(Guard.NO_STRATEGY, detail, "Can you run it, and commit the result?")
    if not decision.facts.has_model:
        detail = "No model is set, so Chronos cannot write a fix."
        return Escalation(Guard.NO_STRATEGY, detail, "Can you take it from this diagnosis?")
    if not autonomy.may_use_model(case):
        return Escalation(Guard.NO_STRATEGY, "A fork gets a model only if a maintainer asks.", "")
    tries = bounds.probes(case, Purpose.REPRODUCTION)
    if _needs_reproduction(case) and tries >= REPRODUCTION_TRIES:
        detail = f"Chronos could not reproduce this in {REPRODUCTION_TRIES} tries."
        question = "What exact input shows the bug, and what should it give instead?"
        return Escalation(Guard.HESITATION, detail, question)
    spent = bounds.out_of_tokens(case) or bounds.out_of_calls(case)
    return case.model_stop or bounds.stalled(case) or spent


def _needs_reproduction(case: Case) -> bool:
    return case.subject.kind is Kind.ISSUE and not case.reproduction


def _from_model(decision: Decision) -> None:
    case = decision.case
    is_first_for_a_flake = case.subject.kind is Kind.FLAKE and not case.attempts
    wants_probe = (marks.PROBE in case.done or is_first_for_a_flake) and autonomy.may_push(case)
    if _needs_reproduction(case):
        purpose, reason = Purpose.REPRODUCTION, "Writing a test that reproduces the report."
    elif wants_probe and not bounds.probes(case, Purpose.LOGGING):
        purpose, reason = Purpose.LOGGING, "Adding logging, to read what the next run prints."
    elif case.requested or kept_patch.is_proven(case):
        purpose, reason = Purpose.FIX, "Making the change that was asked for."
        decision.update(following_up=True)
    else:
        purpose, reason = Purpose.FIX, "Looking for a fix."
    decision.once(marks.told(len(case.guidance)))
    files, lines = bounds.size_limit(case)
    may_run = fixers.model_may_run(case)
    task = Investigate(Strategy.MODEL, purpose, max_files=files, max_lines=lines, may_run=may_run)
    _ask(decision, task, reason)


def _may_revert(case: Case) -> bool:
    kept, failure = case.kept_attempt, case.open_failure
    red = kept.checks if kept else case.targets
    is_a_chore = bool(failure and failure.remedy) or any(map(progress.is_chore, red))
    # A flaky test would answer the search at random, and a commit that has passed is not to blame.
    has_a_culprit = not (case.flake_rate or (case.diagnosis and case.diagnosis.passed_before))
    allowed = autonomy.may_revert(case) and autonomy.may_push(case) and _mends_a_red_check(case)
    return allowed and has_a_culprit and not (is_a_chore or _has_a_fix(case))


def _has_a_fix(case: Case) -> bool:
    """A revert never replaces a fix, unless a maintainer has turned that fix down."""
    return kept_patch.is_stale(case) or any(
        attempt.verdict is Verdict.GREEN
        and not attempt.is_probe
        and attempt.proposal.base == case.base
        and marks.rejected(attempt.proposal.fingerprint.digest) not in case.done
        for attempt in case.attempts
    )


def _revert(decision: Decision, stop: Escalation) -> None:
    case, regression = decision.case, decision.case.regression
    reason = "Searching for the smallest revert that turns CI green."
    spent = bounds.out_of_runs_or_time(case, decision.now)
    if regression is None:
        if not spent:
            _ask(decision, Investigate(Strategy.REVERT), reason)
        return
    probe, best = revert_search.next_probe(regression), revert_search.smallest_green(regression)
    everything = tuple(range(len(regression.hunks)))
    if probe and not best and bounds.runs_left(case) == 1:
        probe = None if everything in dict(regression.results) else everything
    # One run is kept back, to put the best set on the branch again.
    if probe and not spent and (not best or bounds.runs_left(case) > 1):
        _ask(decision, Investigate(Strategy.REVERT, hunks=probe), reason)
    elif best and _is_on_branch(case, best):
        decision.update(regression=replace(regression, minimal=probe is None))
        kept_patch.offer_revert(decision, stop)
    elif best and bounds.runs_left(case) > 0:
        _ask(decision, Investigate(Strategy.REVERT, hunks=best), reason)


def _is_on_branch(case: Case, hunks: tuple[int, ...]) -> bool:
    last = case.last
    if last is None or last.proposal.sha != case.branch_tip:
        return False
    return last.verdict is Verdict.GREEN and last.proposal.hunks == hunks


def conclude(decision: Decision, stop: Escalation) -> None:
    """Hand over, unless the diagnosis is all that anyone here expects."""
    case = decision.case
    if stop.question == bounds.WHERE_NEXT:
        stop = holds.why_barred(case) or stop
    details = [fixers.trouble(case), stop.detail]
    if regression := case.regression:
        all_red = regression.results and not revert_search.smallest_green(regression)
        details += [
            "No revert that Chronos tried turned CI green." * bool(all_red),
            regression.note,
        ]
    stop = replace(stop, detail=" ".join(filter(None, details)))
    has_an_owner = case.subject.number and autonomy.of(case).has_people
    if not case.attempts and stop.guard is Guard.NO_STRATEGY and has_an_owner:
        say_no_more(decision, stop.detail)
    elif case.policy.mode == "comment" or not autonomy.of(case).pushes:
        # A long reason is cut short in a comment, so the model's own question goes first.
        words = (
            (stop.question, stop.detail)
            if asks_for_a_decision(case, stop)
            else (stop.detail, stop.question)
        )
        say_no_more(decision, " ".join(words).strip())
    else:
        kept_patch.hand_over(decision, stop)


def asks_for_a_decision(case: Case, stop: Escalation) -> bool:
    """The model stopped with a question of its own, before it wrote any patch."""
    has_tried = any(attempt.proposal.strategy is Strategy.MODEL for attempt in case.attempts)
    is_its_own = stop.guard is Guard.HESITATION and stop.question not in ("", bounds.WHERE_NEXT)
    return is_its_own and not has_tried


def say_no_more(decision: Decision, reason: str, outcome: Outcome = Outcome.DIAGNOSED) -> None:
    done = tuple(mark for mark in decision.case.done if not marks.is_shown(mark))
    decision.update(done=done, last_word=reason)
    decision.once(marks.shown(progress.failure_key(decision.case)))
    decision.park(outcome, reason)
