"""What ends or stops a case in any phase. Fresh facts pass through here first."""

from dataclasses import replace

from bot.control import answers, applying, kept_patch, strategies
from bot.control.decision import Decision
from bot.control.progress import names, signatures
from bot.control.set_aside import is_excused
from bot.domain import marks
from bot.domain.attempt import Attempt, Purpose, Verdict
from bot.domain.case import Case, Escalation, Guard, Outcome, Phase
from bot.domain.diagnosis import Standing
from bot.domain.effects import Acknowledge, RecordFlake
from bot.domain.facts import Check, DraftState, Status
from bot.domain.subject import Kind


def check(decision: Decision) -> None:
    if decision.facts.draft:
        decision.update(draft=decision.facts.draft)
    endings = (_applied, _merged, _withdrawn, _flaky, _mended, _replaced, _declined, _written_to)
    for ending in endings:
        ending(decision)
        if decision.settled:
            return


def _applied(decision: Decision) -> None:
    """The commit reached the pull request's branch, and Redis was lost before the case heard."""
    case, head = decision.case, decision.facts.head
    is_wanted = case.phase is Phase.GREEN and case.wants_to_apply
    if is_wanted and head and head.sha == decision.attempt.proposal.sha:
        applying.applied(decision)


def _merged(decision: Decision) -> None:
    case, draft = decision.case, decision.facts.draft
    if not draft or draft.state is not DraftState.MERGED:
        return
    index = _green_at(case, draft.tip)
    if index is None:
        decision.close(Outcome.WITHDRAWN, "The draft was merged with changes that were not proved.")
        return
    merged = case.attempts[index]
    if not _is_still_proven(case, index):
        reason = "The draft was merged. Its patch had passed CI, but was no longer on offer."
        decision.close(Outcome.WITHDRAWN, reason)
        return
    if index < len(case.attempts) - 1:  # Work on a follow-up had begun.
        decision.abandon_attempt("The draft was merged first.")
        decision.add_attempt(replace(merged, returns=True))
    outcome = Outcome.of_green(merged)
    if outcome is Outcome.FIXED:
        on_default = draft.target == case.subject.repo.default_branch
        kept_patch.remember(decision, index, Standing.TRUSTED if on_default else Standing.CANDIDATE)
    decision.close(outcome, f"The draft was merged into `{draft.target}`.")


def _green_at(case: Case, sha: str) -> int | None:
    """The latest fix or revert that passed CI as this commit."""
    green = (n for n, attempt in enumerate(case.attempts) if attempt.verdict is Verdict.GREEN)
    proposals = ((n, case.attempts[n].proposal) for n in green)
    return max((n for n, p in proposals if (p.sha, p.purpose) == (sha, Purpose.FIX)), default=None)


def _is_still_proven(case: Case, index: int) -> bool:
    """A new failure or head makes a kept patch stale, and discards the search for a revert."""
    if case.attempts[index].is_revert:
        return bool(case.proven or case.regression)
    return bool(case.proven) or (index == case.kept and kept_patch.is_proven(case))


def _withdrawn(decision: Decision) -> None:
    if not decision.facts.subject_open:
        reasons = {
            Kind.ISSUE: "The issue was closed, or lost its label.",
            Kind.BRANCH: "The branch is gone.",
        }
        reason = reasons.get(decision.case.subject.kind, "The pull request was closed.")
        decision.close(Outcome.WITHDRAWN, reason)


def _flaky(decision: Decision) -> None:
    case = decision.case
    if case.subject.starts_red and decision.facts.base.passed(names(case.targets)):
        decision.emit(RecordFlake(case.base, case.targets))
        _close_green(decision, Outcome.FLAKY, "It failed and then passed on the same commit.")


def _mended(decision: Decision) -> None:
    case, facts = decision.case, decision.facts
    newest = facts.head or facts.base
    if case.requested and case.proven and facts.head_has_patch:
        decision.close(Outcome.FIXED, f"This branch has Chronos's patch, as of `{newest.sha[:7]}`.")
    if not case.subject.starts_red or case.requested or case.applied or awaits_a_request(case):
        return
    if case.phase is Phase.TRIAGE and case.targets and _unexcused(case, newest):
        return  # Red in another way: the base moves, and the counters stay.
    excused = tuple(excuse.check for excuse in case.excused)
    were_red = names(case.targets) or excused or names(facts.base.red)
    if newest.passed(were_red) and (case.targets or not _unexcused(case, newest)):
        outcome, reason = Outcome.ALREADY_GREEN, f"What had failed passes on `{newest.sha[:7]}`"
        if facts.head_has_patch and case.proven and case.outcome:
            outcome, reason = case.outcome, f"{reason}, which has Chronos's patch"
        _close_green(decision, outcome, f"{reason}.")


def _close_green(decision: Decision, outcome: Outcome, reason: str) -> None:
    """A request that was still waiting its turn is declined in words."""
    case = decision.case
    is_waiting = strategies.has_unused_guidance(case) or case.following_up
    if is_waiting and case.subject.kind is Kind.PULL and case.guidance:
        reply = case.guidance[-1]
        if reply.id not in case.open_threads:
            decision.emit(Acknowledge(replace(reply, id=f"closing-{reply.id}"), answers.OVERTAKEN))
    decision.close(outcome, reason)


def awaits_a_request(case: Case) -> bool:
    """Whether nothing was red to begin with, and someone may be asking for a change."""
    is_asked = bool(case.guidance or case.unread or case.asked_to_run)
    return is_asked and not (case.targets or case.diagnosis)


def _replaced(decision: Decision) -> None:
    """A case that is doing nothing makes way for a different failure, which gets its own."""
    case, facts = decision.case, decision.facts
    if case.outcome is Outcome.MISCONFIGURED:
        return  # It has sorted no checks, so every failure would look new.
    idle = case.phase in (Phase.STOPPED, Phase.TRIAGE) and case.outcome
    if not (idle and case.outcome and facts.head and case.subject.kind is Kind.BRANCH):
        return
    if signatures(_unexcused(case, facts.head)) - signatures(case.targets or facts.base.red):
        decision.close(case.outcome, case.reason)


def _declined(decision: Decision) -> None:
    case, draft = decision.case, decision.facts.draft
    if not draft or draft.state is not DraftState.CLOSED or case.phase is Phase.STOPPED:
        return
    for index, attempt in enumerate(case.attempts):
        proposal = attempt.proposal
        if proposal.sha == case.branch_tip and proposal.purpose is Purpose.FIX:
            kept_patch.remember(decision, index, Standing.REJECTED)
            for fix in case.fixes(index):
                decision.once(marks.rejected(case.attempts[fix].proposal.fingerprint.digest))
    kept_patch.drop(decision)
    decision.update(apply=None)
    decision.halt(
        Phase.STOPPED, "The draft was closed, which Chronos takes as a no.", Outcome.DECLINED
    )
    decision.tidy()


def _written_to(decision: Decision) -> None:
    case, draft = decision.case, decision.facts.draft
    if not draft or draft.state is not DraftState.OPEN or case.taken_over:
        return
    if any(draft.tip == attempt.proposal.sha for attempt in case.attempts if attempt.runs):
        decision.update(branch_tip=draft.tip)
        return
    seen = {decision.facts.base.tree, *(a.proposal.tree for a in case.attempts if _given_up(a))}
    if draft.tree and draft.tree in seen:
        decision.update(taken_over=True)
        detail = (
            f"The branch was reset to a tree that it has held before (`{draft.tip[:7]}`). "
            "Pushing again could start a loop with whatever did that."
        )
        decision.escalate(Escalation(Guard.CONTRADICTION, detail, "Is another bot writing to it?"))
    else:
        take_over(decision, f"Someone else pushed `{draft.tip[:7]}` to Chronos's branch.")


def _given_up(attempt: Attempt) -> bool:
    return attempt.verdict is Verdict.RED or attempt.is_revert


def take_over(decision: Decision, what: str) -> None:
    decision.update(taken_over=True)
    detail = f"{what} Their work stays, and Chronos pushes nothing more in this case."
    if decision.case.phase in (Phase.GREEN, Phase.ESCALATED, Phase.STOPPED):
        decision.halt(Phase.STOPPED, detail, Outcome.STOPPED)
    else:
        decision.escalate(Escalation(Guard.TAKEN_OVER, detail, "Will you take it from here?"))


def _unexcused(case: Case, status: Status) -> tuple[Check, ...]:
    return tuple(check for check in status.red if not is_excused(case, check))
