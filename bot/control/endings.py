"""What ends or stops a case in any phase. Fresh facts pass through here first."""

from bot.control.move import Move
from bot.domain.attempt import Attempt, Purpose, Strategy, Verdict
from bot.domain.case import Case, Escalation, Guard, Outcome, Phase
from bot.domain.diagnosis import Standing
from bot.domain.effects import RecordFlake, Remember
from bot.domain.facts import Check, DraftState, Status
from bot.domain.subject import Kind


def check(move: Move) -> None:
    if move.facts.draft:
        move.update(draft=move.facts.draft)
    for ending in (_merged, _withdrawn, _flaky, _mended, _replaced, _declined, _written_to):
        ending(move)
        if move.settled:
            return


def _merged(move: Move) -> None:
    case, draft = move.case, move.facts.draft
    if not draft or draft.state is not DraftState.MERGED:
        return
    if case.proven and case.outcome and draft.tip == case.proven.proposal.sha:
        if case.outcome is Outcome.FIXED:
            on_default = draft.target == case.subject.repo.default_branch
            standing = Standing.TRUSTED if on_default else Standing.CANDIDATE
            move.emit(Remember(len(case.attempts) - 1, standing))
        move.close(case.outcome, f"The draft was merged into `{draft.target}`.")
    else:
        move.close(
            Outcome.WITHDRAWN, "The draft was merged in a state that Chronos had not proved."
        )


def _withdrawn(move: Move) -> None:
    if not move.facts.subject_open:
        reasons = {
            Kind.ISSUE: "The issue was closed, or lost its label.",
            Kind.BRANCH: "The branch is gone.",
        }
        reason = reasons.get(move.case.subject.kind, "The pull request was closed.")
        move.close(Outcome.WITHDRAWN, reason)


def _flaky(move: Move) -> None:
    case = move.case
    if case.subject.starts_red and move.facts.base.passed(names(case.targets)):
        move.emit(RecordFlake(case.base, case.targets))
        move.close(Outcome.FLAKY, "It failed and then passed on the same commit.")


def _mended(move: Move) -> None:
    case, facts = move.case, move.facts
    if not case.subject.starts_red:
        return
    newest = facts.head or facts.base
    if case.phase is Phase.TRIAGE and case.targets and _unexcused(case, newest):
        return  # Red in another way: the base moves, and the counters stay.
    excused = tuple(excuse.check for excuse in case.excused)
    were_red = names(case.targets) or excused or names(facts.base.red)
    if newest.passed(were_red) and (case.targets or not _unexcused(case, newest)):
        move.close(Outcome.ALREADY_GREEN, f"The checks pass on `{newest.sha[:7]}`.")


def _replaced(move: Move) -> None:
    """A case that is doing nothing makes way for a different failure, which gets its own."""
    case, facts = move.case, move.facts
    if case.outcome is Outcome.MISCONFIGURED:
        return  # It has sorted no checks, so every failure would look new.
    idle = case.phase in (Phase.STOPPED, Phase.TRIAGE) and case.outcome
    if not (idle and case.outcome and facts.head and case.subject.kind is Kind.BRANCH):
        return
    if signatures(_unexcused(case, facts.head)) - signatures(case.targets):
        move.close(case.outcome, case.reason)


def _declined(move: Move) -> None:
    case, draft = move.case, move.facts.draft
    if not draft or draft.state is not DraftState.CLOSED or case.phase is Phase.STOPPED:
        return
    for index, attempt in enumerate(case.attempts):
        if attempt.proposal.sha == case.branch_tip and attempt.proposal.purpose is Purpose.FIX:
            move.emit(Remember(index, Standing.REJECTED))
            move.once(rejection(attempt.proposal.fingerprint.digest))
    move.halt(Phase.STOPPED, "The draft was closed, which Chronos takes as a no.", Outcome.DECLINED)
    move.tidy()


def _written_to(move: Move) -> None:
    case, draft = move.case, move.facts.draft
    if not draft or draft.state is not DraftState.OPEN or case.taken_over:
        return
    if any(draft.tip == attempt.proposal.sha for attempt in case.attempts if attempt.runs):
        move.update(branch_tip=draft.tip)
        return
    seen = {move.facts.base.tree, *(a.proposal.tree for a in case.attempts if _given_up(a))}
    if draft.tree and draft.tree in seen:
        move.update(taken_over=True)
        detail = (
            f"The branch was reset to a tree that it has held before (`{draft.tip[:7]}`). "
            "Pushing again could start a loop with whatever did that."
        )
        move.escalate(Escalation(Guard.CONTRADICTION, detail, "Is another bot writing to it?"))
    else:
        take_over(move, f"Someone else pushed `{draft.tip[:7]}` to Chronos's branch.")


def _given_up(attempt: Attempt) -> bool:
    return attempt.verdict is Verdict.RED or attempt.proposal.strategy is Strategy.REVERT


def take_over(move: Move, what: str) -> None:
    move.update(taken_over=True)
    detail = f"{what} Their work stays, and Chronos pushes nothing more in this case."
    if move.case.phase in (Phase.GREEN, Phase.ESCALATED, Phase.STOPPED):
        move.halt(Phase.STOPPED, detail, Outcome.STOPPED)
    else:
        move.escalate(Escalation(Guard.TAKEN_OVER, detail, "Will you take it from here?"))


def rejection(digest: str) -> str:
    return f"rejected:{digest}"


def names(checks: tuple[Check, ...]) -> tuple[str, ...]:
    return tuple(check.name for check in checks)


def signatures(checks: tuple[Check, ...]) -> set[str]:
    return {check.symptom.signature for check in checks if check.symptom}


def is_excused(case: Case, check: Check) -> bool:
    signature = check.symptom.signature if check.symptom else ""
    return any(e.check == check.name and e.signature in ("", signature) for e in case.excused)


def _unexcused(case: Case, status: Status) -> tuple[Check, ...]:
    return tuple(check for check in status.red if not is_excused(case, check))
