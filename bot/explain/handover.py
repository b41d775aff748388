"""An escalation, written so that a person can take the case from here."""

from bot.domain.attempt import Verdict
from bot.domain.case import Case, Guard
from bot.explain import attempts, evidence, summary
from bot.explain.document import Block, Items, Strong, Table, labelled, sentence, titled

GUARDS = {
    Guard.CONTRADICTION: "two demands contradict each other",
    Guard.RETRY_BOUND: "the retry bound was reached",
    Guard.BUDGET: "the budget is spent",
    Guard.HESITATION: "Chronos is not sure enough to go on",
    Guard.PATCH_LINT: "the patch lint refused the change",
    Guard.FORBIDDEN: "Chronos may not make the change",
    Guard.AFTER_MERGE: "a related failure followed a merged change",
    Guard.NO_STRATEGY: "no strategy is left",
}
"""The other guards' own details say it all."""


def why(case: Case) -> list[Block]:
    if not (escalation := case.escalation):
        return [sentence(case.reason)]
    detail = sentence(escalation.detail)
    guard = GUARDS.get(escalation.guard)
    if summary.asks_for_a_decision(case):
        guard = "only a person can decide this"
    blocks: list[Block] = [labelled("Stopped because", f"{guard}. ", detail) if guard else detail]
    if len(escalation.demands) == 2:
        return [*blocks, Table(("One demand", "The other"), [escalation.demands])]
    return [*blocks, *titled("Demands", escalation.demands)]


def question(case: Case) -> list[Block]:
    asked = labelled("Question", case.escalation.question) if case.escalation else ""
    return [asked, Items([sentence(way.cause) for way in summary.choices(case)], numbered=True)]


def knowledge(case: Case) -> list[Block]:
    tests = case.failure.failing_tests if case.failure else ()
    known = [
        summary.cause(case),
        summary.proof(case),
        evidence.failing(tests, limit=3) if summary.leading(case) else "",
        *evidence.context(case),
        *(sentence(a.lesson) for a in case.attempts if a.progress),
    ]
    refuted = [
        (sentence(a.proposal.cause), " ", attempts.verdict(case, a), ". ", sentence(a.lesson))
        for a in summary.ruled_out(case)
    ]
    told = case.escalation.detail if case.escalation else ""
    refused = dict.fromkeys(
        sentence(a.lesson)
        for a in case.attempts
        if a.verdict is Verdict.REFUSED and a.lesson not in told
    )
    remaining = attempts.hypotheses(case)
    return [
        *titled("What is known", known),
        *titled("Ruled out", refuted),
        *titled("Not pushed", list(refused)[-3:]),
        *([Strong("Hypotheses"), *remaining] if remaining else []),
    ]
