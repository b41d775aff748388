"""What was tried, what it taught, how far to trust the result, and what it cost."""

from collections.abc import Sequence

from bot.domain.attempt import Attempt, Purpose, Strategy, Verdict
from bot.domain.case import Case, Outcome, Phase
from bot.domain.command import Asker, CommandRun
from bot.domain.subject import Kind
from bot.explain import change, links, summary
from bot.explain.document import (
    Block,
    Code,
    Fold,
    Items,
    Line,
    Table,
    count,
    joined,
    labelled,
    sentence,
    titled,
)

_SOURCES = {
    Strategy.LOG: "The correction that the log printed",
    Strategy.FIXER: "What a fixer wrote",
    Strategy.MEMORY: "A patch that mended this failure before",
    Strategy.MODEL: "A patch from the model",
    Strategy.REVERT: "A revert",
}
_ASKERS = {
    Asker.CHECK: "as a fixer",
    Asker.PERSON: "for a maintainer",
    Asker.MODEL: "for the model",
}
_VERDICTS = {
    Verdict.HELD: "Held",
    Verdict.READY: "Not yet run",
    Verdict.PENDING: "Running",
    Verdict.GREEN: "Green",
    Verdict.RED: "Red",
    Verdict.REFUSED: "Refused",
    Verdict.UNVERIFIED: "Unverified",
    Verdict.ABANDONED: "Abandoned",
}


def cautions(case: Case) -> list[Block]:
    if case.proven or not (attempt := change.shown(case)):
        return []
    findings: list[Line] = [
        (Code(f.rule), (" in ", Code(f.path)) if f.path else "", ": ", sentence(detail))
        for f in attempt.proposal.findings
        if f not in attempt.proposal.flags
        for detail in f.detail.splitlines()
    ]
    if attempt.verdict is Verdict.HELD:
        by_setting = "A maintainer decides what the tests expect." * bool(attempt.proposal.flags)
        return titled("Why it is held", findings or [by_setting or attempt.lesson])
    return titled("Take care", findings)


def history(case: Case) -> Fold:
    reverts = [a for a in case.attempts if a.is_revert]
    rows = [
        _search(case, reverts) if attempt.is_revert else _row(case, attempt)
        for attempt in case.attempts
        if not attempt.returns and (not attempt.is_revert or attempt is reverts[-1])
    ]
    commands = [_command(case, run) for run in case.commands]
    return Fold("Attempts", [Table(("Tried", "Result"), rows), *titled("Commands", commands)])


def _command(case: Case, run: CommandRun) -> Line:
    result = run.result
    if not result:
        ending = "no result yet"
    elif result.started and result.finished:
        ending = "no usable result" if result.problem else f"exit status {result.exit_code}"
    else:
        ending = "did not finish" if result.started else "did not start"
    linked = links.link(case, ending, result.url if result else "")
    return (Code(run.fixer.command), f", {_ASKERS[run.asker]}: ", linked, ".")


def _row(case: Case, attempt: Attempt) -> tuple[Line, Line]:
    proposal = attempt.proposal
    tried: Line = sentence(proposal.cause or _SOURCES[proposal.strategy])
    if proposal.carried and proposal.purpose is Purpose.FIX:
        tried = "The same patch, built again."
    elif proposal.strategy is Strategy.FIXER:
        tried = sentence(_SOURCES[Strategy.FIXER])
    elif proposal.purpose is Purpose.LOGGING:
        tried = ("Logging probe. ", sentence(proposal.cause))
    elif proposal.purpose is Purpose.REPRODUCTION:
        tried = ("Reproducing test ", Code(proposal.test))
    if attempt.verdict is Verdict.GREEN and not attempt.is_probe:
        return tried, (verdict(case, attempt), ".")
    if attempt.lesson.startswith(_VERDICTS[attempt.verdict]):
        return tried, sentence(attempt.lesson)
    return tried, (verdict(case, attempt), ". ", sentence(attempt.lesson))


def verdict(case: Case, attempt: Attempt) -> Line:
    word = _VERDICTS[attempt.verdict]
    return links.run(case, word, attempt.checks[0]) if attempt.checks else word


def _search(case: Case, reverts: Sequence[Attempt]) -> tuple[Line, Line]:
    search, last = case.regression, reverts[-1]
    among = f" among {count(len(search.hunks), 'hunk')}" if search and search.hunks else ""
    tried = f"Revert search{among}, in {count(len(reverts), 'step')}."
    if last.verdict is not Verdict.GREEN:
        return tried, (verdict(case, last), ". ", sentence(last.lesson))
    hunks = len(last.proposal.hunks)
    taken = f" with {count(hunks, 'hunk')} taken back." if hunks else "."
    return tried, (verdict(case, last), taken)


def hypotheses(case: Case) -> list[Block]:
    """Numbered as `try N` counts them, so those already tested keep their place."""
    leading = summary.leading(case)
    refuted = {attempt.proposal.cause for attempt in summary.ruled_out(case)}
    if summary.choices(case) or not any(
        h != leading and h.cause not in refuted for h in case.hypotheses
    ):
        return []
    lines = [
        (sentence(h.cause), " (ruled out)" if h.cause in refuted else " (leading)" * (h == leading))
        for h in case.hypotheses
    ]
    can_steer = not (links.is_local(case) or case.taken_over or case.phase is Phase.CLOSED)
    return [Items(lines, numbered=True), "Reply `/chronos try N` to test one." * can_steer]


def excused(case: Case) -> Fold:
    """A job that is red on both push and pull_request is listed once."""
    reasons = dict.fromkeys((excuse.check, excuse.reason) for excuse in case.excused)
    lines = [(Code(check), ": ", sentence(reason)) for check, reason in reasons]
    return Fold("Red checks that were set aside", [Items(lines)])


def still_red(case: Case, *, has_reasons: bool = True) -> Line:
    """Beside a green result, so that "green" is not read as "everything passed"."""
    names = joined([Code(name) for name in dict.fromkeys(e.check for e in case.excused)])
    ending = " (reasons below)." if has_reasons else "."
    return ("Not counted: ", names, ending) if case.proven and names else ""


def certainty(case: Case) -> Fold:
    blocks: list[Block] = []
    if case.last and (confidence := case.last.confidence).reasons:
        when = "in the last patch, judged before any run"
        blocks += [
            labelled("Confidence", f"{confidence.value:.0%} {when}."),
            Items(confidence.reasons),
        ]
    blocks += titled("Not verified", _unverified(case))
    return Fold("Confidence and cost", [*blocks, cost(case)])


def _unverified(case: Case) -> list[Line]:
    lines: list[Line] = []
    hypothesis = summary.leading(case)
    if hypothesis and hypothesis.unverified:
        steps = count(hypothesis.unverified, "step")
        lines.append(f"{steps} of the model's reasoning, left out: the quote was not found.")
    if case.outcome is Outcome.MITIGATED:
        lines.append("Why the reverted change fails. It still has to be corrected.")
        if case.regression and not case.regression.minimal:
            lines.append("Whether a smaller revert would do: the search ended early.")
    if case.regression:
        lines.append(sentence(case.regression.note))
    if case.proven:
        if (
            any(c.tests_merge for c in case.proven.checks)
            and not any(check.tests_merge for check in case.targets)
            and case.subject.kind is Kind.BRANCH
        ):
            lines.append("A run for the same event: a push failed, and a pull request passed.")
        lines.append("Anything that the checks do not test.")
    elif hypothesis:
        lines.append("The cause: no green run has confirmed it.")
    return lines


def remaining_chance(case: Case) -> str:
    if not case.proven or not 0 < case.flake_rate < 1:
        return ""
    passes = max(1, case.proven.passes)
    chance = (1 - case.flake_rate) ** passes
    odds = "less than 1%" if chance < 0.01 else f"{chance:.0%}"
    return (
        f"This failure is flaky, in about {case.flake_rate:.0%} of runs. The chance of "
        f"{count(passes, 'green run')} in a row with nothing mended is {odds}."
    )


def cost(case: Case) -> Line:
    spend = case.spend
    tokens = f" ({count(spend.tokens, 'token')})" if spend.tokens else ""
    model = count(spend.calls, "model call") + tokens
    runs = count(case.ci_runs, "test run" if links.is_local(case) else "CI run")
    attempts = count(case.attempt_count, "attempt")
    return labelled("Cost", f"{attempts}, {runs}, {model if spend.calls else 'no model calls'}.")


def guidance(case: Case) -> Fold:
    scope = case.scope
    limits = {
        "Not to be touched": scope.avoid,
        "Except": scope.lifted,
        "Only": scope.only,
        "To be kept": scope.keep,
    }
    said = [
        (links.link(case, Code(reply.author), reply.url), ": ", reply.instruction.text)
        for reply in case.guidance
        if reply.instruction.text
    ]
    stated = [labelled(name, joined([Code(x) for x in texts], 8)) for name, texts in limits.items()]
    return Fold("Guidance", [Items(said), *stated])
