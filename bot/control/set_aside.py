"""Which red checks are this case's to mend, and why the others are not."""

from bot.control import progress, reruns
from bot.domain.case import Case, Excuse, Outcome
from bot.domain.durations import in_words
from bot.domain.facts import Check, Facts, Role, State, Status, Symptom
from bot.domain.failure import Category
from bot.domain.subject import Kind

ECHOES = (Role.GATE, Role.REPORTER)
"""These only repeat what other checks say, so they are not even mentioned."""
INHERITED = "The base branch fails in the same way."
PAPERWORK = "It judges the pull request's title, labels or description, which no patch changes."


def sort_checks(case: Case, facts: Facts) -> tuple[tuple[Check, ...], tuple[Excuse, ...]]:
    if not case.subject.starts_red:
        return case.targets, tuple(
            Excuse(check.name, Outcome.INHERITED, "It is red already.", check.symptom.signature)
            for check in facts.base.red
            if check.symptom
            and check.role not in ECHOES
            and all(check.name != target.name for target in case.targets)
        )
    targets, excused = [], []
    for check in (check for check in facts.base.red if check.role not in ECHOES):
        if check.symptom and (why := _excuse(case, facts, check, check.symptom)):
            excused.append(why)
        else:
            targets.append(check)
    if any(check.runs_on_drafts for check in targets):
        unrun = [check for check in targets if not check.runs_on_drafts]
        excused += [Excuse(check.name, Outcome.IGNORED, "No draft runs it.") for check in unrun]
        targets = [check for check in targets if check.runs_on_drafts]
    return tuple(targets), tuple(excused)


def _excuse(case: Case, facts: Facts, check: Check, symptom: Symptom) -> Excuse | None:
    if excuse := _not_about_the_code(case, check):
        return excuse
    if not (symptom.headline or check.fixer):
        return Excuse(check.name, Outcome.IGNORED, "It gives no failure text.", symptom.signature)
    if _is_inherited(case, facts, symptom):
        return Excuse(check.name, Outcome.INHERITED, INHERITED, symptom.signature)
    if case.asked_by:
        return None
    if case.diagnosis and check.name in case.diagnosis.long_red:
        reason = f"It has been red for over {in_words(case.policy.long_red_days, 'day')}."
        return Excuse(check.name, Outcome.IGNORED, reason)
    if symptom.category is Category.INFRASTRUCTURE and not reruns.may_rerun(case, check):
        reason = f"The infrastructure failed, not the code: {symptom.headline}"
        return Excuse(check.name, Outcome.UNPATCHABLE, reason, symptom.signature)
    return None


def _not_about_the_code(case: Case, check: Check) -> Excuse | None:
    advice = check.symptom.unpatchable if check.symptom else ""
    if case.policy.ignores(check.name):
        return Excuse(check.name, Outcome.IGNORED, "`ignore_checks` lists it.")
    if check.role is Role.PAPERWORK:
        complaint = check.symptom.headline if check.symptom else ""
        return Excuse(check.name, Outcome.UNPATCHABLE, advice or f"{PAPERWORK} {complaint}".strip())
    if check.symptom and advice:
        return Excuse(check.name, Outcome.UNPATCHABLE, advice, check.symptom.signature)
    return None


def on_a_draft(case: Case, status: Status) -> list[Excuse]:
    """Checks such as a sign-off can be red, or wait for a person, on the draft alone."""
    targets, named = progress.names(case.targets), {excuse.check for excuse in case.excused}
    red = (c for c in status.red if c.name not in targets and not is_excused(case, c))
    waiting = {c.name for c in status.having(State.BLOCKED)} - named - set(targets)
    found = (_not_about_the_code(case, check) or _merged_in(case, check) for check in red)
    return [excuse for excuse in found if excuse] + [
        # No failure has this signature, so the check counts again if it turns red.
        Excuse(name, Outcome.UNPATCHABLE, "It waits for a person.", "waiting")
        for name in sorted(waiting)
    ]


def says_nothing(case: Case, check: Check) -> bool:
    """Whether a draft's check waits for a person, or is red for a reason other than the code."""
    is_paperwork = check.state is State.FAILED and _not_about_the_code(case, check) is not None
    return is_paperwork or check.role in ECHOES or check.state is State.BLOCKED


def red_in_the_merge(case: Case) -> tuple[Check, ...]:
    """The red checks on the tip of the branch that a draft's run is merged with."""
    facts = case.facts
    tip = facts and (facts.upstream[0] if facts.upstream else facts.head)
    return tip.red if tip else ()


def _merged_in(case: Case, check: Check) -> Excuse | None:
    """A branch's own case takes a newer failure on, so that is not set aside."""
    signature = check.symptom.signature if check.symptom else ""
    is_theirs = check.tests_merge and signature in progress.signatures(red_in_the_merge(case))
    if is_theirs and case.subject.kind is not Kind.BRANCH:
        return Excuse(check.name, Outcome.INHERITED, INHERITED, signature)
    return None


def is_excused(case: Case, check: Check) -> bool:
    signature = check.symptom.signature if check.symptom else ""
    return check.role in ECHOES or any(
        excuse.check == check.name and excuse.signature in ("", signature)
        for excuse in case.excused
    )


def _is_inherited(case: Case, facts: Facts, symptom: Symptom) -> bool:
    """Once found, it holds for this commit even after the base branch has moved on."""
    known = {e.signature for e in case.excused if e.outcome is Outcome.INHERITED}
    upstream = {c.symptom.signature for s in facts.upstream for c in s.red if c.symptom}
    return symptom.signature in known | upstream
