"""Every proposal passes these guards before it can be pushed."""

from dataclasses import replace

from bot.control import (
    autonomy,
    confidence,
    contradiction,
    fixers,
    hesitation,
    holds,
    kept_patch,
    revert_search,
    strategies,
)
from bot.control.decision import Decision
from bot.domain.attempt import Attempt, Proposal, Purpose, Strategy, Verdict
from bot.domain.case import Case, Escalation, Guard, Outcome, Phase
from bot.domain.command import Asker, Fixer
from bot.domain.effects import News
from bot.domain.steering import Scope


def judge(decision: Decision, proposal: Proposal) -> None:
    case = decision.case
    if proposal.strategy is Strategy.MODEL and proposal.hypotheses and not proposal.carried:
        decision.update(hypotheses=proposal.hypotheses)
    if proposal.command and fixers.model_may_run(case):
        fixers.start(decision, Fixer(proposal.command), Asker.MODEL, case.kept)
    elif proposal.abstention:
        hesitation.abstain(decision, proposal)
    elif proposal.base != case.base and not proposal.hunks:
        return  # The case has moved to another commit since it was asked for.
    else:
        _judge_patch(decision, holds.with_deployment_hold(case, proposal))


def _judge_patch(decision: Decision, proposal: Proposal) -> None:
    case = decision.case
    retests = changes_the_reproduction(case, proposal)
    if retests:
        proposal = without_frozen_findings(case, proposal)
    refusal, repeat = holds.why_refused(case, proposal), contradiction.repeats(case, proposal)
    if proposal.strategy is Strategy.REVERT and case.regression and (refusal or repeat):
        regression = revert_search.with_result(case.regression, proposal.hunks, False)
        decision.update(regression=regression)
        return
    sure = confidence.assess(case, proposal)
    decision.add_attempt(Attempt(proposal, Verdict.READY, decision.now, sure))
    if not proposal.carried:
        decision.update(apply=None)  # The wish was for another patch.
    if holds.is_for_a_person(proposal) and case.kept is None and autonomy.of(case).has_people:
        suggest(decision, "Chronos never pushes a change to a workflow")
    elif refusal:
        refuse(decision, refusal)
    elif reversal := contradiction.undoes(case, proposal, decision.now):
        refuse(decision, reversal.detail)
        kept_patch.hand_over(decision, reversal)
    elif repeat:
        refuse(decision, repeat.detail)
        if decision.attempt.counts and proposal.strategy is Strategy.MODEL:
            decision.update(model_stop=repeat)
    elif obeys_steering(decision):
        (_retest if retests else _admit)(decision)


def objection(case: Case, proposal: Proposal) -> str:
    """Why the lint's findings would get this patch refused. The model is told at once."""
    if changes_the_reproduction(case, proposal):
        proposal = without_frozen_findings(case, proposal)
    is_shown = holds.is_for_a_person(proposal) and case.kept is None
    return "" if is_shown else holds.why_refused(replace(case, guidance=()), proposal)


def changes_the_reproduction(case: Case, proposal: Proposal) -> bool:
    """Only once a maintainer has spoken since that test was written."""
    test = case.reproduction
    is_asked = test is not None and any(r.written_at >= int(test.at) for r in case.guidance)
    return is_asked and any(finding.rule == "frozen-test" for finding in proposal.findings)


def without_frozen_findings(case: Case, proposal: Proposal) -> Proposal:
    """The test is new to the repository, so it is judged whole when it is proved red again."""
    findings = tuple(f for f in proposal.findings if f.path not in case.frozen_paths)
    return replace(proposal, findings=findings)


def _retest(decision: Decision) -> None:
    decision.abandon_attempt("It changes the reproducing test, which first has to fail again.")
    decision.update(retesting=len(decision.case.attempts) - 1)


def refuse(decision: Decision, why: str) -> None:
    proposal, regression = decision.attempt.proposal, decision.case.regression
    if proposal.strategy is Strategy.REVERT and regression:
        decision.update(regression=revert_search.with_result(regression, proposal.hunks, False))
    decision.update_attempt(verdict=Verdict.REFUSED, lesson=why, at=decision.now)
    decision.enter(Phase.TRIAGE)


def obeys_steering(decision: Decision) -> bool:
    """Asked again before the push and before the offer, since a reply can come at any time."""
    case, proposal = decision.case, decision.attempt.proposal
    if path := ruled_out_path(case, len(case.attempts) - 1):
        refuse(decision, f"Refused (scope): a maintainer ruled out changes to `{path}`.")
        return False
    if code := removed_code(case.scope, proposal):
        detail = "The next patch would remove code that a maintainer said to keep."
        refuse(decision, detail)
        demands = (f"Keep: `{code}`", f"The patch removes it, because: {proposal.cause}")
        stop = Escalation(Guard.STEERING, detail, "Must that code stay?", demands)
        kept_patch.hand_over(decision, stop)
        return False
    return True


def ruled_out_path(case: Case, index: int) -> str:
    """A reproducing test or a probe may leave the paths that "only change x" gives the fix."""
    scope = case.scope
    for proposal in case.proposals(index):
        for path in proposal.paths:
            if scope.forbids(path) or (proposal.purpose is Purpose.FIX and not scope.allows(path)):
                return path
    return ""


def removed_code(scope: Scope, proposal: Proposal) -> str:
    """Code that a maintainer said to keep, and that the patch removes."""

    def side(mark: str) -> str:
        lines = (x for x in proposal.patch.splitlines() if not x.startswith(f"{mark * 3} "))
        return "".join("".join(line[1:].split()) for line in lines if line[:1] in (mark, " "))

    for code in scope.keep:
        wanted = ("".join(line.split()) for line in code.splitlines() if line.strip())
        if any(side("-").count(line) > side("+").count(line) for line in wanted):
            return code
    return ""


def _admit(decision: Decision) -> None:
    case, attempt = decision.case, decision.attempt
    why_held = holds.why_held(case, attempt.proposal)
    if why_not := autonomy.why_no_push(case):
        suggest(decision, why_not)
    elif why_held and not autonomy.of(case).has_people:
        refuse(decision, f"Not run, because it needs a person's approval: {why_held}")
    elif why_held:
        decision.update_attempt(verdict=Verdict.HELD, lesson=why_held)
        decision.enter(Phase.HELD, "A patch is waiting for a maintainer's approval.")
        decision.announce(News.HELD, attempt.proposal.code)
        decision.rest()
    elif hesitation.is_doubtful(case, attempt):
        hesitation.hesitate(decision)
    else:
        decision.enter(Phase.TESTING, case.reason)


def suggest(decision: Decision, why_not_pushed: str) -> None:
    """Shows the last attempt's patch instead of pushing it."""
    case, why = decision.case, f"{why_not_pushed}, so this patch is unverified."
    is_asked_for_more = strategies.has_unused_guidance(case)
    if is_asked_for_more and decision.attempt.proposal.strategy is Strategy.MODEL:
        decision.abandon_attempt("A maintainer asked for more while it was written.")
        if kept_patch.is_stale(case):  # It cannot be proved again, so nothing can build on it.
            kept_patch.drop(decision)
        decision.enter(Phase.TRIAGE)
        return
    decision.update_attempt(verdict=Verdict.UNVERIFIED, lesson=why)
    left_out = " It leaves out the last request, which `/chronos retry` takes up."
    strategies.say_no_more(decision, why + left_out * is_asked_for_more, Outcome.SUGGESTED)
    # Where nothing could ever be pushed, the status comment is all that anyone expects.
    is_untestable = not any(check.runs_on_drafts for check in case.targets)
    is_quiet = case.policy.mode == "comment" or (is_untestable and not case.subject.number)
    if not (is_quiet and autonomy.of(case).pushes):
        decision.announce(News.SUGGESTED, decision.attempt.proposal.code)
