"""What Chronos does instead of pushing, when it is unsure or the model abstains."""

from bot.control import autonomy, bounds, holds, kept_patch, strategies
from bot.control.decision import Decision
from bot.domain import marks
from bot.domain.attempt import Attempt, Nature, Proposal, Purpose, Strategy
from bot.domain.case import Case, Escalation, Guard, Phase
from bot.domain.durations import MINUTE, in_words
from bot.domain.subject import Kind


def is_doubtful(case: Case, attempt: Attempt) -> bool:
    is_a_guess = attempt.proposal.strategy is Strategy.MODEL and attempt.counts
    return is_a_guess and attempt.confidence.value < case.policy.min_confidence


def hesitate(decision: Decision) -> None:
    case, attempt = decision.case, decision.attempt
    doubt = f"Confidence is {attempt.confidence.value:.0%}, too low to push."
    decision.abandon_attempt(doubt)
    if strategies.has_unused_guidance(case):
        return
    hypotheses = attempt.proposal.hypotheses
    transient = any(hypothesis.nature is Nature.TRANSIENT for hypothesis in hypotheses[:1])
    if transient and autonomy.of(case).has_people and decision.once(marks.WATCHED):
        minutes = case.policy.transient_minutes
        decision.enter(
            Phase.TRIAGE, f"Possible transient. Watching for {in_words(minutes, 'minute')}."
        )
        decision.update(not_before=decision.now + minutes * MINUTE)
    elif bounds.runs_left(case) > 1 and not bounds.probes(case, Purpose.LOGGING):
        decision.once(marks.PROBE)
    elif len(hypotheses) > 1:
        stop = Escalation(Guard.HESITATION, doubt, "Which of these hypotheses fits?")
        kept_patch.hand_over(decision, stop)
    else:
        _end_models_turn(decision, doubt)


def abstain(decision: Decision, proposal: Proposal) -> None:
    case = decision.case
    if strategies.has_unused_guidance(case):
        return  # Guidance came while the model was thinking, and may be what it lacked.
    if proposal.forbidden:
        decision.update(model_stop=holds.forbidden(case, proposal.forbidden, proposal.abstention))
    elif proposal.question:
        stop = Escalation(Guard.HESITATION, proposal.abstention, proposal.question)
        strategies.conclude(decision, stop)
    elif (case.subject.kind is Kind.ISSUE or case.requested) and not case.attempts:
        strategies.say_no_more(decision, proposal.abstention)
    else:
        _end_models_turn(decision, proposal.abstention)


def _end_models_turn(decision: Decision, why: str) -> None:
    is_follow_up = kept_patch.is_proven(decision.case)
    detail = why if is_follow_up else f"Unable to isolate the cause. {why}"
    decision.update(model_stop=Escalation(Guard.HESITATION, detail, bounds.WHERE_NEXT))
