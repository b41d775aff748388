"""Confidence in a patch, from evidence that Chronos checked and never from the model's say-so.

The weights are a judgement, and not fitted to data: they rank patches, and are no probability.
"""

from bot.control import bounds
from bot.domain.attempt import Confidence, Hypothesis, Nature, Proposal, Purpose, Strategy
from bot.domain.case import Case

WITHOUT_A_MODEL = {
    Strategy.LOG: Confidence(0.9, ("The failing tool printed this exact change.",)),
    Strategy.FIXER: Confidence(0.9, ("The repository's own tool wrote this change.",)),
    Strategy.MEMORY: Confidence(0.85, ("This patch was merged for the same failure before.",)),
    Strategy.REVERT: Confidence(0.8, ("It restores code from the last green commit.",)),
}
HARD = {
    Nature.RACE: "Races are often misdiagnosed.",
    Nature.HARDWARE: "Faults that depend on hardware are often misdiagnosed.",
    Nature.DOMAIN_RULE: "It rests on a domain rule that the code does not state.",
    Nature.TRANSIENT: "The failure may not be in the code at all.",
}
START = 0.35
HARD_FACTOR = 0.35
FALLOFF, FALLOFF_WITH_PROGRESS = 0.8, 0.95


def assess(case: Case, proposal: Proposal) -> Confidence:
    if proposal.carried:
        return Confidence(0.85, ("It is an earlier patch of this case, built again.",))
    if proposal.strategy is not Strategy.MODEL:
        return WITHOUT_A_MODEL[proposal.strategy]
    hypothesis = proposal.hypotheses[0] if proposal.hypotheses else Hypothesis("")
    reading, outside = _from_reading(case, proposal, hypothesis), _from_outside(case)
    value = START + sum(weight for weight, _ in reading)
    reasons = [reason for _, reason in reading + outside]
    if hypothesis.nature in HARD:
        value *= HARD_FACTOR
        reasons.append(HARD[hypothesis.nature])
    value += sum(weight for weight, _ in outside)
    if failed := bounds.failures(case):
        for attempt in failed:
            value *= FALLOFF_WITH_PROGRESS if attempt.progress else FALLOFF
        reasons.append("Earlier attempts failed.")
    return Confidence(round(min(0.95, max(0.05, value)), 2), tuple(reasons))


def _from_reading(
    case: Case, proposal: Proposal, hypothesis: Hypothesis
) -> list[tuple[float, str]]:
    evidence = []
    touched = set(proposal.paths)
    if diagnosis := case.diagnosis:
        leads = {frame.path for frame in diagnosis.failure.frames}
        if touched & (leads | {suspect.path for suspect in diagnosis.suspects}):
            start = "request" if case.requested else "failure"
            evidence.append((0.15, f"It changes code that the {start} leads to."))
        if touched & set(diagnosis.changed):
            evidence.append((0.1, "That file has changed since the last green commit."))
    if hypothesis.chain:
        evidence.append((0.2, "Its evidence was checked against the code and the log."))
    if hypothesis.unverified:
        evidence.append((-0.1, "Some of what the model quoted could not be found."))
    return evidence


def _from_outside(case: Case) -> list[tuple[float, str]]:
    """What a run or a person showed counts in full, however hard the kind of bug."""
    evidence = []
    if any(a.confirmed and a.proposal.purpose is Purpose.LOGGING for a in case.attempts):
        evidence.append((0.2, "A logging run printed what was predicted."))
    if case.reproduction:
        evidence.append((0.1, "A new test reproduces the report."))
    if case.guidance:
        evidence.append((0.25, "It follows a maintainer's guidance."))
    return evidence
