"""What is read first: the state, the cause, the proof, and what a person can do next."""

from bot.control.strategies import has_unused_guidance
from bot.domain.attempt import Attempt, Hypothesis, Purpose, Strategy, Verdict
from bot.domain.case import Case, Guard, Outcome, Phase
from bot.domain.facts import DraftState
from bot.domain.subject import Kind, Place
from bot.explain import links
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
_STEER = "Nothing is needed. To steer, reply `/chronos` and a sentence, or `/chronos stop`."
_ANSWER = "Reply `/chronos` and a sentence with what you know, or `/chronos retry`."
_ANSWER_ON_ISSUE = (
    "Chronos listens only to people with write access. One of them can reply `/chronos` and the "
    "answer, or remove the label and add it again once the issue has been edited."
)
_AFTER_GUARD = {
    Guard.STEERING: "If it may go, reply `/chronos approve`. If not, `/chronos retry` or a hint.",
    Guard.UNVERIFIED: "Once CI has run on the draft, Chronos reads the result by itself. After "
    "changing a workflow, reply `/chronos retry`.",
    Guard.FAULT: "Once that is mended, reply `/chronos retry`.",
}
_SPEAK_UP = "Have it put its output in a check run, or list it in `ignore_checks`."
_SEARCH = "Reply `/chronos fix` to have Chronos look for the smallest revert that passes."
_ADAPT = "Reply `/chronos approve` to have Chronos adapt the calling code."
_RETRY = "Reply `/chronos retry` to have Chronos start again."
_PATCH = "Reply `/chronos fix` to have Chronos attempt a patch."
_NEXT = {
    None: _STEER,
    Outcome.SUGGESTED: "Read the patch, and apply it yourself if it looks right.",
    Outcome.INHERITED: "Nothing for now. Chronos will say when the base branch is mended.",
    Outcome.MISCONFIGURED: "Correct `.github/chronos.yml` on the default branch.",
    Outcome.ESCALATED: _ANSWER,
    Outcome.STOPPED: _RETRY,
    Outcome.DECLINED: _RETRY,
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
    elif case.outcome is Outcome.UNPATCHABLE and _is_wordless(case):
        words = "Nothing to go on"
    elif case.proven and case.outcome is Outcome.FIXED and not is_merged(case):
        words = "Fixed" if links.is_local(case) else "A fix passes CI"
    return (f"{emoji} " if emoji and not links.is_local(case) else "", Strong(words))


def opening(case: Case) -> Line:
    """The state, and the controller's reason for it where that says more."""
    reason = "" if case.phase is Phase.HELD else sentence(case.reason)
    return (state(case), (". ", reason) if reason else "")


def kind_of_patch(attempt: Attempt) -> str:
    if attempt.proposal.purpose is Purpose.LOGGING:
        return "a logging probe"
    if attempt.proposal.purpose is Purpose.REPRODUCTION:
        return "a reproducing test"
    return "a revert" if attempt.proposal.strategy is Strategy.REVERT else "a patch"


def is_merged(case: Case) -> bool:
    return case.draft is not None and case.draft.state is DraftState.MERGED


def ruled_out(case: Case) -> list[Attempt]:
    """The attempts whose hypothesis CI refuted, unless a later patch took it up again."""
    latest = {a.proposal.cause: a for a in case.attempts if a.proposal.cause and not a.is_probe}
    return [a for a in latest.values() if a.verdict is Verdict.RED and not a.progress]


def leading(case: Case) -> Hypothesis | None:
    """The hypothesis that the case now rests on."""
    refuted = {attempt.proposal.cause for attempt in ruled_out(case)}
    tested = case.last.proposal.hypotheses[:1] if case.last else ()
    # A green patch proves its own hypothesis, and none that is left over from another.
    others = () if case.proven else case.hypotheses
    return next((h for h in (*tested, *others) if h.cause not in refuted), None)


def cause(case: Case) -> Line:
    if case.outcome is Outcome.MITIGATED and case.proven:
        return labelled("Cause", *_reverted(case, case.proven))
    is_over = case.phase is Phase.CLOSED and case.outcome is not Outcome.DIAGNOSED
    suspects = case.diagnosis.suspects if case.diagnosis and not is_over else ()
    places = [links.source(case, s.path, s.line, case.base) for s in suspects[:2]]
    where: Line = ("Look first at ", joined(places), ".") if places else ""
    if hypothesis := leading(case):
        label = "Cause" if case.outcome is Outcome.FIXED else "Likely cause"
        is_a_guess = case.outcome and _lacks_reproduction(case)
        return labelled(label, sentence(hypothesis.cause), (" ", where) if is_a_guess else "")
    headline = case.failure.headline if case.failure else ""
    headline = headline or next((c.symptom.headline for c in case.targets if c.symptom), "")
    if not headline or case.subject.kind is Kind.ISSUE:
        return where
    tests = case.failure.failing_tests if case.failure else ()
    named = (" in ", joined([Code(test) for test in tests], 2)) if tests else ""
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
    if not case.failure or not case.failure.remedy or case.proven:
        return ""
    return labelled("Remedy", "run ", Code(case.failure.remedy), " and commit the result.")


def open_draft(case: Case) -> Line:
    draft = case.draft
    if draft and is_merged(case):
        return ("Merged from ", links.draft(case, draft), ".")
    if not draft or draft.state is not DraftState.OPEN or case.proven:
        return ""
    if case.phase is Phase.CLOSED:
        return "" if case.taken_over else ("Chronos has closed ", links.draft(case, draft), ".")
    return ("The work so far is in ", links.draft(case, draft), ".")


def next_step(case: Case) -> Line:
    return "" if links.is_local(case) else labelled("Next", _next(case))


def _next(case: Case) -> Line:
    if case.phase is Phase.CLOSED:
        return ""
    if case.taken_over:
        return "The branch is yours now. Chronos will not push to it again."
    if case.outcome is Outcome.INHERITED and case.facts and case.facts.upstream_url:
        follow = links.link(case, "the base branch's case", case.facts.upstream_url)
        return ("Follow ", follow, ". Chronos will say here when that is mended.")
    if case.phase is Phase.HELD and case.last:
        approve = Code(f"/chronos approve {case.last.proposal.code}")
        return ("Read the patch, then reply ", approve, " to push it, or say what to change.")
    if case.proven:
        return _merge(case)
    if case.escalation and case.escalation.guard in _AFTER_GUARD:
        return _AFTER_GUARD[case.escalation.guard]
    if case.outcome is Outcome.IGNORED and _is_wordless(case):
        return _SPEAK_UP
    if case.outcome is Outcome.ESCALATED and _lacks_reproduction(case):
        return _ANSWER_ON_ISSUE
    return _go_further(case) if case.outcome is Outcome.DIAGNOSED else _NEXT.get(case.outcome, "")


def _is_wordless(case: Case) -> bool:
    """Whether the checks that were set aside for this outcome gave no failure text."""
    ours = {e.check for e in case.excused if e.outcome is case.outcome and e.signature}
    symptoms = [c.symptom for c in case.facts.base.red if c.name in ours] if case.facts else []
    return bool(symptoms) and all(s and s.headline == s.unpatchable for s in symptoms)


def _lacks_reproduction(case: Case) -> bool:
    return case.subject.kind is Kind.ISSUE and not case.reproduction


def _go_further(case: Case) -> str:
    """Only a command that would change something is offered."""
    if case.failure and case.failure.remedy:
        return ""
    if case.facts and not case.facts.has_model:
        may_revert = case.place is Place.PULL and case.policy.mode == "fix" and not case.asked_by
        return _SEARCH if may_revert and case.subject.starts_red else ""
    if case.asked_by or not case.subject.starts_red:
        return _ANSWER
    return _ADAPT if case.place is Place.DEPENDENCY_BOT else _PATCH


def _merge(case: Case) -> Line:
    if not case.draft:
        return ""
    draft = links.draft(case, case.draft)
    if case.draft.do_not_merge:
        return ("Do not merge ", draft, " yet: it still carries the pull request's own commits.")
    if case.draft.conflicts:
        return (
            "The base now conflicts with ",
            draft,
            ". Reply `/chronos retry` to prove it again.",
        )
    if case.outcome is Outcome.MITIGATED:
        return ("Merge ", draft, " to get back to green, or correct the change and close it.")
    return ("Review and merge ", draft, ". Closing it tells Chronos not to offer this again.")


def clues(case: Case) -> Line:
    """What comparing jobs and runs showed, while the cause is still to be found."""
    notes = case.failure.notes[:2] if case.failure and not case.proven else ()
    return tuple((sentence(note), " ") for note in notes)


def model_trouble(case: Case) -> Line:
    """A revert can follow the model's error, and must not hide it."""
    stop = case.model_stop
    is_told = stop and case.escalation and stop.detail in case.escalation.detail
    if not stop or is_told or stop.detail in case.reason:
        return ""
    return labelled("The model's turn ended", sentence(stop.detail))


def unused_guidance(case: Case) -> str:
    if case.phase is not Phase.GREEN or links.is_local(case) or not has_unused_guidance(case):
        return ""
    return (
        "This patch was made without the latest guidance, though it keeps to any stated limit. "
        "Reply `/chronos retry` for one that follows it."
    )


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
