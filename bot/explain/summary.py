"""What is read first: the state, the cause and the proof."""

from bot.control import fixers, kept_patch, strategies
from bot.domain.attempt import Attempt, Hypothesis, Purpose, Strategy, Verdict
from bot.domain.case import Case, Outcome, Phase
from bot.domain.facts import DraftState
from bot.domain.subject import Kind
from bot.explain import change, links
from bot.explain.document import Code, Line, Strong, joined, labelled, sentence

_OUTCOMES = {
    Outcome.FIXED: ("✅", "Fixed"),
    Outcome.MITIGATED: ("↩️", "Mitigated by a revert"),
    Outcome.ALREADY_GREEN: ("✅", "Green without a patch from Chronos"),
    Outcome.FLAKY: ("🔁", "Flaky"),
    Outcome.ESCALATED: ("✋", "Needs a person"),
    Outcome.DIAGNOSED: ("🔎", "Diagnosed"),
    Outcome.SUGGESTED: ("💡", "Unverified patch"),
    Outcome.INHERITED: ("", "Not caused by this change"),
    Outcome.IGNORED: ("", "Left alone"),
    Outcome.UNPATCHABLE: ("", "No patch can help"),
    Outcome.MISCONFIGURED: ("⚠️", "Chronos cannot read its settings"),
    Outcome.DECLINED: ("", "Declined"),
    Outcome.STOPPED: ("", "Stopped"),
    Outcome.WITHDRAWN: ("", "Withdrawn"),
}
_PHASES = {
    Phase.TRIAGE: ("🔎", "Looking into it"),
    Phase.INVESTIGATING: ("🔎", "Investigating"),
    Phase.TESTING: ("⏳", "Testing a patch"),
    Phase.HELD: ("✋", "A patch is waiting for approval"),
    Phase.GREEN: ("✅", "Green"),
    Phase.ESCALATED: _OUTCOMES[Outcome.ESCALATED],
    Phase.STOPPED: _OUTCOMES[Outcome.STOPPED],
    Phase.CLOSED: ("", "Closed"),
}


def state(case: Case) -> Line:
    emoji, words = _PHASES[case.phase]
    if case.outcome and case.phase is not Phase.HELD:
        emoji, words = _OUTCOMES[case.outcome]
    if case.phase is Phase.TESTING and case.last:
        words = f"Testing {kind_of_patch(case.last)}"
    elif case.phase is Phase.GREEN and case.draft and case.draft.conflicts:
        emoji, words = "⚠️", "Green before its base moved"
    elif case.outcome is Outcome.DIAGNOSED and case.subject.kind is Kind.ISSUE:
        words = "No fix attempted"
    elif case.outcome is Outcome.UNPATCHABLE and is_wordless(case):
        words = "Nothing to go on"
    elif case.outcome is Outcome.ALREADY_GREEN and case.attempts:
        words = "Green again"  # Someone may have copied one of its patches.
    elif case.applied:
        emoji, words = "⏳", "Applied"
    elif is_merged(case) and not case.proven:
        words = "Merged"
    elif case.proven and case.outcome is Outcome.FIXED:
        emoji, words = "⚠️" if case.proven.unproved else emoji, _success(case)
    return (f"{emoji} " if emoji and not links.is_local(case) else "", Strong(words))


def _success(case: Case) -> str:
    is_over = case.phase is Phase.CLOSED or links.is_local(case)
    if case.proven and case.proven.unproved and not is_over:
        return "CI passes, with a gap in the proof"
    if change.code_beside_tests(case):
        return "Code and tests changed" if is_over else "A change to code and tests passes CI"
    if change.is_test_update(case):
        return "Tests updated" if is_over else "A test update passes CI"
    if case.requested:
        return "Changed as asked" if is_over else "The change passes CI"
    return "Fixed" if is_over else "A fix passes CI"


def opening(case: Case) -> Line:
    """The state, and the controller's reason for it where that says more."""
    reason = "" if case.phase is Phase.HELD else sentence(case.reason)
    return (state(case), (". ", reason) if reason else "")


def kind_of_patch(attempt: Attempt) -> str:
    if attempt.proposal.purpose is Purpose.LOGGING:
        return "a logging probe"
    if attempt.proposal.purpose is Purpose.REPRODUCTION:
        return "a reproducing test"
    return "a revert" if attempt.is_revert else "a patch"


def is_merged(case: Case) -> bool:
    return case.draft is not None and case.draft.state is DraftState.MERGED


def ruled_out(case: Case) -> list[Attempt]:
    """The attempts whose hypothesis CI refuted, unless a later patch took it up again."""
    latest = {a.proposal.cause: a for a in case.attempts if a.proposal.cause and not a.is_probe}
    red = (a for a in latest.values() if a.verdict is Verdict.RED)
    return [attempt for attempt in red if not (attempt.progress or attempt.partial)]


def asks_for_a_decision(case: Case) -> bool:
    return case.escalation is not None and strategies.asks_for_a_decision(case, case.escalation)


def choices(case: Case) -> tuple[Hypothesis, ...]:
    """The ways between which a person is asked to decide, such as new tests or the old code."""
    return case.hypotheses if asks_for_a_decision(case) and len(case.hypotheses) > 1 else ()


def leading(case: Case) -> Hypothesis | None:
    """The hypothesis that the case now rests on."""
    if choices(case):
        return None
    refuted = {attempt.proposal.cause for attempt in ruled_out(case)}
    tested = case.last.proposal.hypotheses[:1] if case.last else ()
    # A green patch proves its own hypothesis, and none that is left over from another.
    others = () if case.proven else case.hypotheses
    return next((h for h in (*tested, *others) if h.cause not in refuted), None)


def cause(case: Case) -> Line:
    if case.outcome is Outcome.MITIGATED and case.proven:
        return labelled("Cause", *_reverted(case, case.proven))
    if case.requested or (case.proven and change.is_test_update(case)):
        return ""  # The request, or the reason for the update, is the cause.
    if case.proven:
        fixes = case.fixes(len(case.attempts) - 1)
        causes = dict.fromkeys(filter(None, (kept_patch.cause(case, fix) for fix in fixes)))
        if causes:
            return labelled("Cause", *((" " * bool(n), sentence(c)) for n, c in enumerate(causes)))
    is_over = case.phase is Phase.CLOSED and case.outcome is not Outcome.DIAGNOSED
    suspects = case.diagnosis.suspects if case.diagnosis and not is_over else ()
    places = [links.source(case, s.path, s.line, case.base) for s in suspects[:2]]
    where: Line = ("Look first at ", joined(places), ".") if places else ""
    if hypothesis := leading(case):
        label = "Cause" if case.outcome is Outcome.FIXED else "Likely cause"
        is_a_guess = case.outcome and lacks_reproduction(case)
        return labelled(label, sentence(hypothesis.cause), (" ", where) if is_a_guess else "")
    headline = case.failure.headline if case.failure else ""
    headline = headline or next((c.symptom.headline for c in case.targets if c.symptom), "")
    if not headline or case.subject.kind is Kind.ISSUE:
        return where
    tests = case.failure.failing_tests if case.failure else ()
    # The headline is one test's error, and the others may fail in other ways.
    lead = " in " if len(tests) == 1 else ". Failing: "
    named = (lead, joined([Code(test) for test in tests], 2)) if tests else ""
    return labelled("Failure", Code(headline), named, ". ", where)


def _reverted(case: Case, revert: Attempt) -> tuple[Line, ...]:
    hunks = case.regression.hunks if case.regression else ()
    places = [hunks[n] for n in revert.proposal.hunks if n < len(hunks)]
    places = places or [(path, 0) for path in revert.proposal.paths]
    where = joined([links.source(case, path, line, case.base) for path, line in places])
    return (
        ("the change at ", where, ". ") if places else "a recent change. ",
        "Taking it back turns the checks green, and also loses whatever it was for.",
    )


def proof(case: Case) -> Line:
    red = _red(case)
    if case.outcome in (Outcome.IGNORED, Outcome.UNPATCHABLE) and case.facts and red:
        # The reason has said which check failed.
        return ("See ", links.runs(case, case.facts.base.red), ".") if case.facts.base.red else ""
    if not (green := case.proven):
        return labelled("Evidence", red, ".") if red else ""
    names = links.runs(case, green.checks) or "the checks"
    times = f" {green.passes} times" if green.passes > 1 else ""
    passed = (names, f" passed{times} on ", links.commit(case, green.proposal.sha), ".")
    return labelled("Proof", (red, ", then ") if red else "", passed)


def _red(case: Case) -> Line:
    if test := case.reproduction:
        where = links.runs(case, test.checks)
        return (
            ("the new test ", Code(test.proposal.test), " failed for the reported reason"),
            (" in ", where) if where else "",
            (" on ", links.commit(case, test.proposal.sha)),
        )
    red = case.targets or (case.facts.base.red if case.facts else ())
    if not red or not case.subject.starts_red:
        return ""
    return (links.runs(case, red), " failed on ", links.commit(case, case.base))


def remedy(case: Case) -> Line:
    failure = case.open_failure
    if not (failure and failure.remedy) or case.proven or case.command:
        return ""
    return labelled("Remedy", "run ", Code(failure.remedy), " and commit the result.")


def fixer_trouble(case: Case) -> Line:
    """Another strategy can follow a fixer that failed, and must not hide it."""
    trouble = fixers.trouble(case)
    if not trouble or trouble in case.reason or (case.setback and trouble in case.setback.detail):
        return ""
    result = case.commands[-1].result
    return (
        sentence(trouble),
        " ",
        links.link(case, "Its run", result.url) if result and result.url else "",
    )


def open_draft(case: Case) -> Line:
    draft = case.draft
    if draft and is_merged(case):
        return ("Merged from ", links.draft(case, draft), ".")
    if not draft or draft.state is not DraftState.OPEN or case.proven:
        return ""
    if case.phase is Phase.CLOSED:
        return "" if case.taken_over else ("Chronos has closed ", links.draft(case, draft), ".")
    kept = case.kept_attempt
    holds_a_part = kept and kept.partial and not kept.proposal.carried
    holds_a_part = holds_a_part and kept and kept.proposal.sha == case.branch_tip
    part = " It mends part of the failure, and breaks nothing else." if holds_a_part else ""
    return ("The work so far is in ", links.draft(case, draft), ".", part)


def is_wordless(case: Case) -> bool:
    """Whether the checks that were set aside for this outcome gave no failure text."""
    ours = {e.check for e in case.excused if e.outcome is case.outcome and e.signature}
    symptoms = [c.symptom for c in case.facts.base.red if c.name in ours] if case.facts else []
    return bool(symptoms) and all(s and s.headline == s.unpatchable for s in symptoms)


def lacks_reproduction(case: Case) -> bool:
    return case.subject.kind is Kind.ISSUE and not case.reproduction


def clues(case: Case) -> Line:
    """What comparing jobs and runs showed, while the cause is still to be found."""
    notes = case.failure.notes[:2] if case.failure and not case.proven else ()
    return tuple((sentence(note), " ") for note in notes)


def model_trouble(case: Case) -> Line:
    """A revert can follow the model's error, and must not hide it."""
    stop = case.model_stop
    is_told = stop and case.escalation and stop.detail in case.escalation.detail
    if not stop or is_told or case.setback or stop.detail in case.reason:
        return ""
    return labelled("The model's turn ended", sentence(stop.detail))


def setback(case: Case) -> Line:
    if not (case.setback and case.phase is Phase.GREEN):
        return ""
    stop = case.setback
    return labelled("Not done", sentence(stop.detail), " The proven patch stays as it was.")


def notes(case: Case) -> list[Line]:
    """How the model was used, where that was not as usual."""
    by_model = [a.proposal for a in case.attempts if a.proposal.strategy is Strategy.MODEL]
    said = [note for last in by_model[-1:] for note in last.notes]
    if case.proven and case.diagnosis and case.diagnosis.untested_base:  # Else it is in `clues`.
        said.append(case.diagnosis.untested_base)
    return [labelled("Note", sentence(note)) for note in said]


def credits(case: Case) -> Line:
    """Names are set as code, which notifies nobody."""
    steered = {r.author: links.link(case, Code(r.author), r.url) for r in case.guidance}
    approved = {a.approver: Code(a.approver) for a in case.attempts[-1:] if a.approver}
    return (
        ("Asked for by ", Code(case.asked_by), ". ")
        if case.asked_by and case.asked_by not in steered and case.subject.repo.url
        else "",
        ("Steered by ", joined(list(steered.values())), ". ") if steered else "",
        ("Approved by ", *approved.values(), ".") if approved else "",
    )
