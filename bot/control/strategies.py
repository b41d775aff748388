"""Which strategy goes next, cheapest first, and what happens when none is left."""

from dataclasses import replace

from bot.control import bounds, revert_search, triage
from bot.control.decision import PLAN, Decision
from bot.domain.attempt import Purpose, Strategy, Verdict
from bot.domain.case import Case, Escalation, Guard, Outcome, Phase
from bot.domain.diagnosis import Standing
from bot.domain.effects import Investigate, News, Remember
from bot.domain.subject import Kind, Place

CARRY = f"{PLAN}carry"
PROBE = f"{PLAN}probe"
REVERT_ASKED = "revert-asked"
TRIED = f"{PLAN}tried:"
REPRODUCTION_TRIES = 3


def advance(decision: Decision) -> None:
    stop = bounds.out_of_runs_or_time(decision.case, decision.now)
    if not stop:
        stop = bounds.out_of_attempts(decision.case)
        for strategy in () if stop else (_carry, _from_log, _from_memory):
            strategy(decision)
            if decision.settled:
                return
        stop = stop or _why_no_model(decision)
        if not stop:
            _from_model(decision)
            return
    if _may_revert(decision.case):
        _revert(decision)
    if not decision.settled:
        conclude(decision, stop)


def put_back(decision: Decision) -> None:
    """The last task never began, so its strategy is still untried."""
    tried = [key for key in decision.case.done if key.startswith(TRIED)]
    decision.update(done=tuple(key for key in decision.case.done if key not in tried[-1:]))


def may_push(case: Case) -> bool:
    testable = not case.targets or any(check.runs_on_drafts for check in case.targets)
    return case.policy.mode == "fix" and case.place is not Place.FORK and testable


def told(case: Case) -> str:
    """The key for "the model has seen all the guidance so far"."""
    return f"told:{len(case.guidance)}"


def _ask(decision: Decision, task: Investigate, reason: str) -> None:
    decision.update(reason=reason)
    decision.ask(task)


def _carry(decision: Decision) -> None:
    last = decision.case.last
    worth_it = last and last.verdict in (Verdict.GREEN, Verdict.UNVERIFIED) and not last.is_probe
    if last and worth_it and CARRY in decision.case.done and decision.once(f"{TRIED}carry"):
        task = Investigate(last.proposal.strategy, builds_on=len(decision.case.attempts) - 1)
        _ask(decision, task, "Proving the same patch again, on the newest commit.")


def _from_log(decision: Decision) -> None:
    case, last = decision.case, decision.case.last
    reason = "Applying the change that the log asks for."
    if last and last.verdict is Verdict.RED and not last.is_probe:
        index = len(case.attempts) - 1
        if last.failure and last.failure.suggestions and decision.once(f"{TRIED}log:{index}"):
            _ask(decision, Investigate(Strategy.LOG, builds_on=index), reason)
            return
    failure = case.failure if case.subject.starts_red else None
    if failure and failure.suggestions and decision.once(f"{TRIED}log:{failure.signature}"):
        _ask(decision, Investigate(Strategy.LOG), reason)


def _from_memory(decision: Decision) -> None:
    case = decision.case
    remembers = case.subject.starts_red and case.place not in (Place.LOCAL, Place.FORK)
    if remembers and case.failure and decision.once(f"{TRIED}memory:{case.failure.signature}"):
        _ask(decision, Investigate(Strategy.MEMORY), "Looking for a fix.")


def _why_no_model(decision: Decision) -> Escalation | None:
    case = decision.case
    if case.failure and case.failure.remedy and case.subject.starts_red and not case.guidance:
        detail = f"Only a command can mend this: `{case.failure.remedy}`."
        return Escalation(Guard.NO_STRATEGY, detail, "Can you run it, and commit the result?")
    if not decision.facts.has_model:
        detail = "No model is set, so Chronos cannot write a fix."
        return Escalation(Guard.NO_STRATEGY, detail, "Can you take it from this diagnosis?")
    if case.place is Place.FORK and not case.asked_by:
        return Escalation(Guard.NO_STRATEGY, "A fork gets a model only if a maintainer asks.", "")
    if (
        _needs_reproduction(case)
        and bounds.probes(case, Purpose.REPRODUCTION) >= REPRODUCTION_TRIES
    ):
        detail = f"Chronos could not reproduce this in {REPRODUCTION_TRIES} tries."
        question = "What exact input shows the bug, and what should it give instead?"
        return Escalation(Guard.HESITATION, detail, question)
    spent = bounds.out_of_tokens(case) or bounds.out_of_calls(case)
    return case.model_stop or bounds.stalled(case) or spent


def _needs_reproduction(case: Case) -> bool:
    return case.subject.kind is Kind.ISSUE and not case.reproduction


def _from_model(decision: Decision) -> None:
    case = decision.case
    wants_probe = PROBE in case.done or (case.subject.kind is Kind.FLAKE and not case.attempts)
    if _needs_reproduction(case):
        purpose, reason = Purpose.REPRODUCTION, "Writing a test that reproduces the report."
    elif wants_probe and may_push(case) and not bounds.probes(case, Purpose.LOGGING):
        purpose, reason = Purpose.LOGGING, "Adding logging, to read what the next run prints."
    else:
        purpose, reason = Purpose.FIX, "Looking for a fix."
    decision.once(told(case))
    files, lines = bounds.size_limit(case)
    _ask(decision, Investigate(Strategy.MODEL, purpose, max_files=files, max_lines=lines), reason)


def _may_revert(case: Case) -> bool:
    allowed = case.place in (Place.DEFAULT_BRANCH, Place.LOCAL) or (
        case.place is Place.PULL and REVERT_ASKED in case.done
    )
    needs_command = case.failure and case.failure.remedy
    # A flaky test would answer the search at random.
    reliable = case.subject.starts_red and not case.flake_rate
    return allowed and reliable and may_push(case) and not needs_command


def _revert(decision: Decision) -> None:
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
        offer(decision)
    elif best and bounds.runs_left(case) > 0:
        _ask(decision, Investigate(Strategy.REVERT, hunks=best), reason)


def _is_on_branch(case: Case, hunks: tuple[int, ...]) -> bool:
    last = case.last
    return last is not None and last.verdict is Verdict.GREEN and last.proposal.hunks == hunks


def offer(decision: Decision) -> None:
    """The last attempt is green, and is the case's answer."""
    proposal = decision.attempt.proposal
    if proposal.strategy is Strategy.REVERT:
        decision.enter(Phase.GREEN, outcome=Outcome.MITIGATED)
    else:
        decision.enter(Phase.GREEN, outcome=Outcome.FIXED)
        decision.emit(Remember(len(decision.case.attempts) - 1, Standing.CANDIDATE))
    if decision.case.draft:
        decision.update(draft=replace(decision.case.draft, do_not_merge=False))
    decision.announce(News.GREEN, proposal.code)
    decision.rest()


def conclude(decision: Decision, stop: Escalation) -> None:
    """Hand over, unless the diagnosis is all that anyone here expects."""
    case = decision.case
    if regression := case.regression:
        all_red = regression.results and not revert_search.smallest_green(regression)
        found = "No revert that Chronos tried turned CI green." if all_red else ""
        stop = replace(stop, detail=" ".join(filter(None, (stop.detail, found, regression.note))))
    has_an_owner = case.subject.number and case.place is not Place.LOCAL
    if not case.attempts and stop.guard is Guard.NO_STRATEGY and has_an_owner:
        say_no_more(decision, stop.detail)
    elif case.policy.mode == "comment" or case.place is Place.FORK:
        say_no_more(decision, f"{stop.detail} {stop.question}".strip())
    else:
        decision.escalate(stop)


def say_no_more(decision: Decision, reason: str, outcome: Outcome = Outcome.DIAGNOSED) -> None:
    decision.once(triage.shown(decision.case))
    decision.park(outcome, reason)
