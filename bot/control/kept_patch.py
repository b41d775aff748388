"""A case's best patch. Later work builds on it, and whatever fails afterwards returns to it."""

from dataclasses import replace

from bot.control import autonomy, bounds, new_failures, proof
from bot.control.decision import Decision
from bot.control.progress import failure_key, names
from bot.control.reruns import may_be_transient
from bot.domain import marks
from bot.domain.attempt import Attempt, Proposal, Purpose, Strategy, Verdict
from bot.domain.case import ApplyRequest, Case, Escalation, Guard, Outcome, Phase
from bot.domain.diagnosis import Standing
from bot.domain.effects import News, Remember, Rerun
from bot.domain.subject import Kind


def keep(decision: Decision) -> None:
    """The last attempt is the best so far."""
    case = decision.case
    decision.update(kept=len(case.attempts) - 1, kept_for=_judged_against(case), setback=None)
    if not decision.attempt.proposal.carried:
        decision.update(following_up=False)


def drop(decision: Decision) -> None:
    decision.update(kept=None, kept_for="", setback=None, retesting=None)


def drop_if_unusable(decision: Decision, proposal: Proposal | None) -> None:
    """After a strategy's answer: it shows whether the kept patch still applies, and is allowed."""
    case = decision.case
    if proposal and proposal.carried:
        is_lost = is_stale(case) and decision.attempt.verdict is Verdict.REFUSED
    else:
        is_fix = proposal is not None and bool(proposal.sha) and proposal.purpose is Purpose.FIX
        is_lost = is_stale(case) or bool(proposal and is_fix and proposal.builds_on is None)
    if is_lost and case.kept is not None:
        drop(decision)


def adopt_from_format_1(decision: Decision) -> None:
    """A case that turned green before patches were kept has one all the same."""
    case = decision.case
    if case.kept is None and case.phase is Phase.GREEN and case.outcome is Outcome.FIXED:
        keep(decision)


def _judged_against(case: Case) -> str:
    """A branch may move on while it fails alike. A pull request's head is proved exactly."""
    return f"{case.base if case.subject.kind is Kind.PULL else ''}:{failure_key(case)}"


def is_stale(case: Case) -> bool:
    """The failure or the head has changed, so the kept patch has to be proved again."""
    return case.kept is not None and case.kept_for != _judged_against(case)


def is_proven(case: Case) -> bool:
    kept = case.kept_attempt
    return kept is not None and kept.verdict is Verdict.GREEN and not is_stale(case)


def remember(decision: Decision, index: int, standing: Standing) -> None:
    """Each fix in the patch is a lesson of its own. A test update is never trusted."""
    case = decision.case
    is_update = any(proposal.flags for proposal in case.proposals(index))
    for fix in case.fixes(index):
        is_a_lesson = not (is_update or case.requested or is_a_fixers(case, fix))
        if is_a_lesson or standing is Standing.REJECTED:
            decision.emit(Remember(fix, standing))


def own_steps(case: Case, fix: int) -> list[Proposal]:
    """What went into one of a patch's fixes, without the fixes for other failures under it."""
    *under, _ = case.fixes(fix)
    return [case.attempts[n].proposal for n in case.steps(fix) if n > max(under, default=-1)]


def cause(case: Case, fix: int) -> str:
    """A follow-up does not change what the fix was for."""
    return own_steps(case, fix)[0].cause


def is_a_fixers(case: Case, fix: int) -> bool:
    """Whether only fixers wrote it. They will again, so there is nothing to remember or guard."""
    return all(step.strategy is Strategy.FIXER for step in own_steps(case, fix))


def offer(decision: Decision) -> None:
    """The last attempt is green, and is the case's answer."""
    if new_failures.resumes(decision, offers=True) or _checks_the_red_again(decision):
        return
    case, attempt = decision.case, decision.attempt
    decision.update(offer_waits=False)
    decision.enter(Phase.GREEN, outcome=Outcome.of_green(attempt))
    if case.draft:
        decision.update(draft=replace(case.draft, do_not_merge=False))
    is_known = case.setback is not None and _was_offered(case, attempt.proposal)
    if not (attempt.is_revert or is_known):
        remember(decision, len(case.attempts) - 1, Standing.CANDIDATE)
    if is_known:
        decision.announce(News.KEPT, f"{case.id}-{len(case.attempts)}-{case.turn}")
    elif case.wants_to_apply:
        return  # Its news is that it was applied, or why not.
    elif _applies_by_itself(case):
        decision.update(apply=ApplyRequest())
    else:
        decision.update(apply=None)
        decision.announce(News.GREEN, attempt.proposal.code)
        decision.rest()


def offer_revert(decision: Decision, stop: Escalation) -> None:
    """If it was on offer before a request came, `stop` is why that request was not met."""
    case = decision.case
    is_a_return = case.guidance and _was_offered(case, decision.attempt.proposal)
    decision.update(setback=stop if is_a_return else None)
    offer(decision)


def _was_offered(case: Case, proposal: Proposal) -> bool:
    """A hint that came during a patch's run is followed before that patch is ever offered."""
    has_tried_to_apply = marks.times_announced(case.done, News.NOT_APPLIED) > 0
    return has_tried_to_apply or marks.announced(News.GREEN, proposal.code) in case.done


def _checks_the_red_again(decision: Decision) -> bool:
    """If the red commit now passes, the case ends as flaky and nothing is offered."""
    case, red = decision.case, decision.case.facts.base.red if decision.case.facts else ()
    checks = tuple(c for c in red if c.name in names(case.targets) and may_be_transient(c))
    is_free = all(check.rerunnable and not check.rerun_cancels for check in checks)
    may_rerun = autonomy.may_push(case) and is_free and bounds.runs_left(case) > 0
    is_first = case.rechecked != case.base and not decision.attempt.returns
    if not (checks and may_rerun and is_first and proof.may_have_passed_by_itself(case)):
        return False
    decision.enter(Phase.TRIAGE, "Checking that the commit still fails without the patch.")
    decision.update(rechecked=case.base, offer_waits=True, ci_runs=case.ci_runs + 1)
    decision.update(superseded=tuple(check.id for check in checks))
    decision.ask(Rerun(case.base, checks))
    return True


def offer_if_it_waited(decision: Decision) -> None:
    case = decision.case
    if not case.offer_waits:
        return
    decision.update(offer_waits=False)
    is_last = is_proven(case) and case.kept == len(case.attempts) - 1
    if is_last and case.draft and case.branch_tip == decision.attempt.proposal.sha:
        offer(decision)


def _applies_by_itself(case: Case) -> bool:
    is_a_tools = all(step.strategy.is_tool for step in case.proposals(len(case.attempts) - 1))
    return is_a_tools and case.policy.apply_fixers and autonomy.of(case).applies


def hand_over(decision: Decision, stop: Escalation) -> None:
    """Work ends here. The branch gets the kept patch back, and a proven one is offered again."""
    case, kept = decision.case, decision.case.kept_attempt
    if stop.guard is not Guard.FAULT and new_failures.resumes(decision):
        return
    if not (kept and _can_return(case)):
        decision.escalate(stop)
        return
    later = case.attempts[(case.kept or 0) + 1 :]
    is_on_branch = case.branch_tip == kept.proposal.sha and not any(a.runs for a in later)
    if is_on_branch and kept.verdict is not Verdict.GREEN:
        decision.escalate(stop)
        return
    decision.abandon_attempt(stop.detail)
    decision.update(attempts=_without_later_reproductions(decision.case))
    decision.add_attempt(replace(kept, verdict=Verdict.READY, returns=True, progress=False))
    decision.update(setback=stop, following_up=False, superseded=(), retesting=None)
    if is_on_branch:
        returned(decision)
    else:
        decision.enter(Phase.TESTING, "Putting the best patch so far back on the branch.")


def _can_return(case: Case) -> bool:
    is_free = not (case.taken_over or (case.facts and case.facts.config_error))
    has_tried = case.last is not None and case.last.returns and case.phase is Phase.TESTING
    on_github = autonomy.of(case).has_people and autonomy.may_push(case)
    return is_free and on_github and not (has_tried or is_stale(case))


def _without_later_reproductions(case: Case) -> tuple[Attempt, ...]:
    """The kept patch holds the reproducing test as it was when that patch was proved."""
    return tuple(
        replace(attempt, confirmed=False)
        if index > (case.kept or 0) and attempt.proposal.purpose is Purpose.REPRODUCTION
        else attempt
        for index, attempt in enumerate(case.attempts)
    )


def returned(decision: Decision) -> None:
    """The kept commit is on the branch. Its verdict stands, since it is the very same commit."""
    case, kept, stop = decision.case, decision.case.kept_attempt, decision.case.setback
    if not (kept and stop):  # A reply has come meanwhile, and there is more to try.
        decision.abandon_attempt("A maintainer asked for something else.")
        decision.enter(Phase.TRIAGE)
        return
    decision.update_attempt(verdict=kept.verdict, lesson=kept.lesson, at=decision.now)
    decision.update(kept=len(case.attempts) - 1)
    if kept.verdict is Verdict.GREEN:
        offer(decision)
    else:
        decision.escalate(stop)
