"""The whole of a case: as its status comment, as its draft's body, and in a terminal."""

from dataclasses import replace

from bot.domain.attempt import Attempt, Purpose, Verdict
from bot.domain.case import Case, Outcome, Phase
from bot.domain.subject import Kind, Place
from bot.explain import attempts, change, evidence, handover, links, next_step, summary
from bot.explain.defusing import title
from bot.explain.document import Block, Code, Fold, Line, Quote, Strong, Verbatim, joined
from bot.explain.markdown import to_markdown
from bot.explain.terminal import to_text

_BRIEF = (Outcome.INHERITED, Outcome.IGNORED, Outcome.MISCONFIGURED)


def status_comment(case: Case) -> str:
    return to_markdown(account(case))


def terminal_report(case: Case) -> str:
    return to_text(account(replace(case, place=Place.LOCAL)))


def draft_title(case: Case) -> str:
    pushed = _pushed(case)
    words = pushed.proposal.message.strip().partition("\n")[0] if pushed else ""
    if pushed and pushed.proposal.purpose is not Purpose.FIX:
        words = f"Only {summary.kind_of_patch(pushed)}: {words or 'gather evidence'}"
    elif pushed and pushed.is_revert and not words.startswith("Revert"):
        words = "Revert the change that turned CI red"
    warning = "Do not merge: " if case.draft and case.draft.do_not_merge else ""
    if change.is_test_update(case):
        what = "code and tests" if change.code_beside_tests(case) else "tests"
        words = f"Update {what}: {words}" if "test" not in words.lower() else words
    return title(warning + (words or "Address the failing checks"))


def draft_body(case: Case) -> str:
    its_own = (
        (summary.open_draft(case), *change.diff(case))
        if case.proven
        else (summary.open_draft(case),)
    )
    mirrored = [block for block in overview(case, on_draft=True) if block not in its_own]
    return to_markdown([Quote(_warnings(case)), _subject(case), *mirrored, *details(case)])


def account(case: Case) -> list[Block]:
    if case.outcome is Outcome.FLAKY:
        return [_flake(case)]
    return [*overview(case), *details(case)]


def overview(case: Case, *, on_draft: bool = False) -> list[Block]:
    """What fits on a phone's first screen."""
    if case.phase is Phase.ESCALATED or case.outcome is Outcome.ESCALATED:
        opening = [summary.state(case), *handover.why(case), *handover.question(case)]
    else:
        opening = [summary.opening(case)]
    return [
        *opening,
        summary.setback(case),
        *change.expectations(case),
        change.what(case),
        summary.cause(case),
        *change.side_effects(case),
        summary.clues(case),
        summary.model_trouble(case),
        summary.fixer_trouble(case),
        summary.remedy(case),
        *attempts.cautions(case),
        summary.open_draft(case),
        next_step.not_applied(case),
        next_step.line(case, on_draft=on_draft),
        *change.diff(case),
        (summary.proof(case), " ", attempts.still_red(case)),
        attempts.remaining_chance(case),
        *summary.notes(case),
        summary.credits(case),
        *next_step.settings(case),
    ]


def details(case: Case) -> list[Fold]:
    if case.outcome in _BRIEF:
        return [evidence.log(case), attempts.excused(case)]
    return [
        evidence.chain(case),
        evidence.log(case),
        attempts.history(case),
        Fold("Hypotheses", attempts.hypotheses(case)),
        attempts.guidance(case),
        attempts.excused(case),
        attempts.certainty(case),
    ]


def _flake(case: Case) -> Line:
    tests = case.failure.failing_tests if case.failure else ()
    what: Line = links.runs(case, case.targets) or "A check"
    if tests:
        what = (joined([Code(test) for test in tests], 2), (" in ", what) if case.targets else "")
    names = {check.name for check in case.targets}
    later = [c for c in case.facts.base.checks if c.name in names] if case.facts else []
    passed = links.run(case, "passed", later[0]) if later else "passed"
    same = ("on the same commit, ", links.commit(case, case.base), ". No patch is needed.")
    return (summary.state(case), ": ", what, " failed, then ", passed, " ", same)


def _pushed(case: Case) -> Attempt | None:
    """The attempt that the draft holds, or is about to."""
    if case.last and case.last.verdict in (Verdict.READY, Verdict.PENDING):
        return case.last
    found = (a for a in reversed(case.attempts) if a.proposal.sha == case.branch_tip != "")
    return next(found, case.last)


def _warnings(case: Case) -> list[Block]:
    warnings: list[Block] = []
    if case.draft and case.draft.do_not_merge:
        why = " only so that CI runs, and it carries a pull request's unreviewed commits."
        warnings.append((Strong("Do not merge."), " This aims at ", Code(case.draft.target), why))
    pushed = _pushed(case)
    is_rewritten = bool(case.facts and case.facts.rewritten)
    is_behind = case.subject.kind is Kind.PULL and pushed and pushed.proposal.base != case.base
    if (is_rewritten or is_behind) and case.phase is not Phase.CLOSED:
        why = " It is built on an earlier state of the branch, and may bring back what was dropped."
        warnings.append((Strong("Do not merge."), why))
    if pushed and pushed.proposal.purpose is Purpose.LOGGING:
        why = " It gathers evidence, mends nothing, and will be replaced."
        warnings.append((Strong("This draft holds only a logging probe."), why))
    elif pushed and pushed.proposal.purpose is Purpose.REPRODUCTION:
        why = " The test is meant to fail, to show the reported bug."
        warnings.append((Strong("This draft holds only a test."), why))
    return warnings


def _subject(case: Case) -> Line:
    subject = case.subject
    if subject.kind is Kind.ISSUE:
        pushed = _pushed(case)
        closes = pushed and pushed.verdict is Verdict.GREEN and not pushed.is_probe
        closes = closes and (case.proven or case.kept is not None)
        return Verbatim(f"{'Fixes' if closes else 'For'} #{subject.number}")
    if subject.number:
        return Verbatim(f"For #{subject.number}")
    what = "For the flaky test " if subject.kind is Kind.FLAKE else "For the red checks on "
    return (what, Code(subject.name), ".")
