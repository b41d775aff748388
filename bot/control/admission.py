"""Every proposal passes these guards before it can be pushed."""

from bot.control import bounds, confidence, contradiction, revert_search, strategies
from bot.control.decision import MINUTE, PLAN, Decision
from bot.domain.attempt import Attempt, Nature, Proposal, Purpose, Strategy, Verdict
from bot.domain.case import Case, Escalation, Guard, Outcome, Phase
from bot.domain.effects import News
from bot.domain.patch import Severity
from bot.domain.subject import Kind, Place


def judge(decision: Decision, proposal: Proposal) -> None:
    if proposal.strategy is Strategy.MODEL and proposal.hypotheses:
        decision.update(hypotheses=proposal.hypotheses)
    if proposal.abstention:
        _abstain(decision, proposal)
        return
    case = decision.case
    refusal, repeat = _refusal(case, proposal), contradiction.repeats(case, proposal)
    if proposal.strategy is Strategy.REVERT and case.regression and (refusal or repeat):
        decision.update(
            regression=revert_search.with_result(case.regression, proposal.hunks, False)
        )
        return
    decision.add_attempt(
        Attempt(proposal, Verdict.READY, decision.now, confidence.assess(case, proposal))
    )
    if refusal:
        refuse(decision, refusal)
    elif reversal := contradiction.undoes(case, proposal, decision.now):
        refuse(decision, reversal.detail)
        decision.escalate(reversal)
    elif repeat:
        refuse(decision, repeat.detail)
        if proposal.strategy is Strategy.MODEL and proposal.purpose is Purpose.FIX:
            decision.update(model_stop=repeat)
    elif obeys_steering(decision):
        _admit(decision)


def refuse(decision: Decision, why: str) -> None:
    proposal, regression = decision.attempt.proposal, decision.case.regression
    if proposal.strategy is Strategy.REVERT and regression:
        decision.update(regression=revert_search.with_result(regression, proposal.hunks, False))
    decision.update_attempt(verdict=Verdict.REFUSED, lesson=why, at=decision.now)
    decision.enter(Phase.TRIAGE)


def _refusal(case: Case, proposal: Proposal) -> str:
    if not proposal.patch:
        return proposal.problem or "Refused (no-op): the patch changes nothing."
    return _lint_refusal(case, proposal) or _size_refusal(case, proposal)


def _lint_refusal(case: Case, proposal: Proposal) -> str:
    for finding in proposal.findings:
        if finding.severity is Severity.REFUSE:
            return f"Refused ({finding.rule}) in `{finding.path}`: {finding.detail}"
        if finding.rule == "dependency-change" and case.place is Place.DEPENDENCY_BOT:
            return (
                f"Refused (keeps-the-update) in `{finding.path}`: adapt the calling code, "
                "and leave the dependencies as the update set them."
            )
    return ""


def _size_refusal(case: Case, proposal: Proposal) -> str:
    files, lines = bounds.size_limit(case)
    if proposal.strategy is Strategy.MODEL and (
        len(proposal.paths) > files or proposal.lines > lines
    ):
        return (
            f"Refused (oversize): {proposal.lines} lines in {len(proposal.paths)} files, "
            f"where the limit is {lines} lines in {files} files."
        )
    return ""


def obeys_steering(decision: Decision) -> bool:
    """Asked again before the push and before the offer, since a reply can come at any time."""
    proposal, scope = decision.attempt.proposal, decision.case.scope
    for path in proposal.paths:
        # "Only change x" is about the fix. A reproducing test or a probe has to go elsewhere.
        if scope.forbids(path) or (proposal.purpose is Purpose.FIX and not scope.allows(path)):
            refuse(decision, f"Refused (scope): a maintainer ruled out changes to `{path}`.")
            return False
    for code in scope.keep:
        if _removes(proposal.patch, code):
            detail = "The next patch would remove code that a maintainer said to keep."
            refuse(decision, detail)
            demands = (f"Keep: `{code}`", f"The patch removes it, because: {proposal.cause}")
            decision.escalate(Escalation(Guard.STEERING, detail, "Must that code stay?", demands))
            return False
    return True


def _removes(patch: str, code: str) -> bool:
    def side(mark: str) -> str:
        lines = (line for line in patch.splitlines() if not line.startswith(f"{mark * 3} "))
        return "".join("".join(line[1:].split()) for line in lines if line[:1] in (mark, " "))

    wanted = ("".join(line.split()) for line in code.splitlines() if line.strip())
    return any(side("-").count(line) > side("+").count(line) for line in wanted)


def _admit(decision: Decision) -> None:
    case, attempt = decision.case, decision.attempt
    why_held = _why_held(case, attempt.proposal)
    if not strategies.may_push(case):
        suggest(decision)
    elif why_held and case.place is Place.LOCAL:
        refuse(decision, f"Not run, because it needs a person's approval: {why_held}")
    elif why_held:
        decision.update_attempt(verdict=Verdict.HELD, lesson=why_held)
        decision.enter(Phase.HELD, "A patch is waiting for a maintainer's approval.")
        decision.announce(News.HELD, attempt.proposal.code)
    elif _is_doubtful(case, attempt):
        _hesitate(decision)
    else:
        decision.enter(Phase.TESTING, case.reason)


def _why_held(case: Case, proposal: Proposal) -> str:
    holds = [finding for finding in proposal.findings if finding.severity is Severity.HOLD]
    if holds:
        return " ".join(f"({finding.rule}) {finding.detail}" for finding in holds)
    return "This repository has every patch approved." if case.policy.approve_every_patch else ""


def _is_doubtful(case: Case, attempt: Attempt) -> bool:
    is_a_guess = attempt.proposal.strategy is Strategy.MODEL and not attempt.is_probe
    return is_a_guess and attempt.confidence.value < case.policy.min_confidence


def suggest(decision: Decision) -> None:
    if decision.case.place is Place.FORK:
        why = "Chronos does not copy a fork's code to a branch, so this patch is unverified."
    elif decision.case.policy.mode == "comment":
        why = "This repository lets Chronos only comment, so this patch is unverified."
    else:
        why = "No draft would run this workflow, so this patch is unverified."
    decision.update_attempt(verdict=Verdict.UNVERIFIED, lesson=why)
    strategies.say_no_more(decision, why, Outcome.SUGGESTED)
    if decision.case.place is Place.FORK:
        decision.announce(News.SUGGESTED, decision.attempt.proposal.code)


def _hesitate(decision: Decision) -> None:
    case, attempt = decision.case, decision.attempt
    doubt = f"Confidence is {attempt.confidence.value:.0%}, too low to push."
    decision.abandon_attempt(doubt)
    if strategies.told(case) not in case.done:
        return
    hypotheses = attempt.proposal.hypotheses
    transient = any(hypothesis.nature is Nature.TRANSIENT for hypothesis in hypotheses[:1])
    if transient and case.place is not Place.LOCAL and decision.once(f"{PLAN}watch"):
        minutes = case.policy.transient_minutes
        decision.enter(Phase.TRIAGE, f"Possible transient. Watching for {minutes:g} minutes.")
        decision.update(not_before=decision.now + minutes * MINUTE)
    elif bounds.runs_left(case) > 1 and not bounds.probes(case, Purpose.LOGGING):
        decision.once(strategies.PROBE)
    elif len(hypotheses) > 1:
        decision.escalate(Escalation(Guard.HESITATION, doubt, "Which of these hypotheses fits?"))
    else:
        detail = f"Unable to isolate the cause. {doubt}"
        decision.update(model_stop=Escalation(Guard.HESITATION, detail, bounds.WHERE_NEXT))


def _abstain(decision: Decision, proposal: Proposal) -> None:
    case = decision.case
    if strategies.told(case) not in case.done:
        return  # Guidance came while the model was thinking, and may be what it lacked.
    if proposal.question:
        strategies.conclude(
            decision, Escalation(Guard.HESITATION, proposal.abstention, proposal.question)
        )
    elif case.subject.kind is Kind.ISSUE and not case.attempts:
        strategies.say_no_more(decision, proposal.abstention)
    else:
        detail = f"Unable to isolate the cause. {proposal.abstention}"
        decision.update(model_stop=Escalation(Guard.HESITATION, detail, bounds.WHERE_NEXT))
