"""How far Chronos goes by itself in each place. This is the table in docs/usage.md."""

from dataclasses import dataclass
from enum import Enum, auto

from bot.control.decision import Decision
from bot.domain import marks
from bot.domain.case import Case
from bot.domain.durations import MINUTE, in_words
from bot.domain.subject import Place


class When(Enum):
    NEVER = auto()
    IF_ASKED = auto()
    ALWAYS = auto()


@dataclass(frozen=True)
class Autonomy:
    patches: When = When.ALWAYS
    """Goes on from the diagnosis to any strategy."""
    model: When = When.ALWAYS
    """Shows the code to the model, and runs commands on it."""
    reverts: When = When.NEVER
    pushes: bool = True
    reruns: bool = True
    remembers: bool = True
    """Tries the fixes of earlier cases."""
    waits_for_author: bool = False
    has_people: bool = True
    """Someone can approve a held patch, and a case can wait for them."""
    keeps_dependencies: bool = False
    applies: bool = False
    """Can add its commit to the subject's own branch."""


TABLE = {
    Place.DEFAULT_BRANCH: Autonomy(reverts=When.ALWAYS),
    Place.PULL: Autonomy(reverts=When.IF_ASKED, waits_for_author=True, applies=True),
    Place.FORK: Autonomy(model=When.IF_ASKED, pushes=False, reruns=False, remembers=False),
    Place.DEPENDENCY_BOT: Autonomy(patches=When.IF_ASKED, keeps_dependencies=True, applies=True),
    Place.QUEUE: Autonomy(patches=When.NEVER, reruns=False),
    Place.LOCAL: Autonomy(reverts=When.ALWAYS, remembers=False, has_people=False),
}


def of(case: Case) -> Autonomy:
    return TABLE[case.place]


def may_patch(case: Case) -> bool:
    return _allows(of(case).patches, bool(case.asked_by))


def may_use_model(case: Case) -> bool:
    return _allows(of(case).model, bool(case.asked_by))


def may_revert(case: Case) -> bool:
    return _allows(of(case).reverts, marks.REVERT_ASKED in case.done)


def may_push(case: Case) -> bool:
    return not why_no_push(case)


def why_no_push(case: Case) -> str:
    """The start of a sentence that goes on to say what follows from it."""
    if not of(case).pushes:
        return "Chronos does not copy a fork's code to a branch"
    if case.policy.mode == "comment":
        return "This repository lets Chronos only comment"
    if case.targets and not any(check.runs_on_drafts for check in case.targets):
        return "No draft would run this workflow"
    return case.facts.unpushable if case.facts else ""


def _allows(when: When, asked: bool) -> bool:
    return when is When.ALWAYS or (when is When.IF_ASKED and asked)


def note_what_was_asked_on(decision: Decision) -> None:
    case, facts = decision.case, decision.facts
    if case.asked_by and not case.asked_on:
        decision.update(asked_on=(facts.head or facts.base).sha)


def drop_outdated_request(decision: Decision, head: str) -> None:
    """A maintainer has not seen what a fork pushes after they asked."""
    case = decision.case
    if of(case).model is When.IF_ASKED and (case.outcome or head != case.asked_on):
        decision.update(asked_by="", asked_on="")


def await_quiet_minutes(decision: Decision) -> None:
    case = decision.case
    if decision.wait(case.not_before, case.reason):
        return
    if case.asked_by or not of(case).waits_for_author:
        return
    if not any(attempt.proposal.base == case.base for attempt in case.attempts):
        minutes = case.policy.quiet_minutes
        reason = f"Chronos tries a fix if nothing is pushed for {in_words(minutes, 'minute')}."
        decision.wait(case.since + minutes * MINUTE, reason)
