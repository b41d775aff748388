"""When the proven patch goes on a pull request's own branch, and what follows there."""

from dataclasses import replace

from bot.control import autonomy, holds, kept_patch, progress
from bot.control.decision import Decision
from bot.control.set_aside import is_excused
from bot.domain.attempt import Verdict
from bot.domain.case import ApplyRequest, Case, Outcome, Phase
from bot.domain.diagnosis import Standing
from bot.domain.durations import MINUTE
from bot.domain.effects import Apply, News, Observe
from bot.domain.facts import Status
from bot.domain.steering import Reply
from bot.domain.subject import Kind, Place

WAITING = "The patch is on this branch. Waiting for its checks."


def request(decision: Decision, reply: Reply) -> str:
    """Takes `/chronos apply`, and returns the answer."""
    case = decision.case
    if case.subject.kind is not Kind.PULL:
        return "Chronos never writes to the default branch. Merge its draft instead."
    if case.place is Place.FORK:
        return "Chronos cannot write to a fork. Its author can commit the suggestions or the diff."
    if case.applied:
        return "The patch is on this branch already."
    kept = case.kept_attempt
    is_proved_again = kept and kept.verdict is Verdict.GREEN and kept_patch.is_stale(case)
    if case.phase is not Phase.GREEN and not (is_proved_again and case.outcome is None):
        return "No patch is proved yet, so nothing is applied. Ask again once the draft is green."
    decision.update(apply=ApplyRequest(reply.author), asked_by=case.asked_by or reply.author)
    return "On it: Chronos will add the patch to this branch, as one commit proved on its head."


def approve(decision: Decision, request: ApplyRequest) -> str:
    proposal = decision.attempt.proposal
    decision.update(apply=ApplyRequest(request.by, approved=proposal.sha))
    return f"Approved: Chronos will add patch `{proposal.code}` to this branch."


def advance(decision: Decision) -> None:
    """For a green case. Its head has not moved, or it would have been proved again by now."""
    case, facts, request = decision.case, decision.facts, decision.case.apply
    if not request or request.obstacle:
        return
    proposal = decision.attempt.proposal
    deploying = holds.deployments(case, facts.branch_deployments or ())
    if not decision.fresh or facts.branch_deployments is None:
        decision.ask(Observe())
    elif facts.config_error or not (autonomy.of(case).applies and autonomy.may_push(case)):
        refused(decision, f"{autonomy.why_no_push(case) or 'Its settings cannot be read'}.")
    elif facts.branch == case.subject.repo.default_branch:
        refused(decision, "Chronos never writes to the default branch.")
    elif facts.undone_by and not request.by:
        why = f"`{facts.undone_by[:7]}` took back its last commit there, so this could be a loop."
        refused(decision, why)
    elif deploying and request.approved != proposal.sha:
        refused(decision, f"A push there would start `{deploying[0]}`, which deploys.", asks=True)
    else:
        decision.ask(Apply())


def refused(decision: Decision, why: str, asks: bool = False) -> None:
    case = decision.case
    if case.apply:
        decision.update(apply=replace(case.apply, obstacle=why, awaits_approval=asks))
        decision.announce(News.NOT_APPLIED, f"{case.id}-{case.turn}")
    decision.rest()


def applied(decision: Decision) -> None:
    case, proposal = decision.case, decision.attempt.proposal
    kept_patch.drop(decision)
    decision.update(apply=None, applied=proposal.sha, regression=None)
    decision.tidy()
    decision.enter(Phase.TRIAGE, WAITING)
    decision.announce(News.APPLIED, proposal.code)
    if case.outcome is Outcome.FIXED:
        kept_patch.remember(decision, len(case.attempts) - 1, Standing.CANDIDATE)
    decision.ask(Observe())


def follow_authors_ci(decision: Decision) -> None:
    """The commit has the draft's green checks too, so only new ones tell how the branch stands."""
    case, head = decision.case, decision.facts.head
    if not case.applied:
        return
    if head and head.sha != case.applied:
        _stop_following(decision)
        return
    has_run = head is not None and _has_new_checks(case, head)
    is_running = head is not None and head.running
    minutes = case.policy.ci_minutes if has_run or is_running else case.policy.ci_start_minutes
    if (is_running or not has_run) and decision.wait(case.since + minutes * MINUTE, WAITING):
        return
    if head and not all(is_excused(case, check) for check in head.red):
        decision.update(applied="")
    elif head and head.passed(progress.names(decision.attempt.checks)):
        whose = "This branch's own checks pass" if has_run else "The draft's checks passed"
        outcome = Outcome.of_green(decision.attempt)
        decision.close(outcome, f"{whose} on `{head.sha[:7]}`, which Chronos added.")
    else:
        _stop_following(decision)


def _stop_following(decision: Decision) -> None:
    """A requested change has no failure to go back to, and must not be made a second time."""
    case = decision.case
    if case.requested:
        decision.close(Outcome.FIXED, f"Chronos added `{case.applied[:7]}` to this branch.")
    decision.update(applied="")


def _has_new_checks(case: Case, head: Status) -> bool:
    proof = case.attempts[-1].checks
    known = {check.id for check in proof}
    return any(c.name in progress.names(proof) and c.id not in known for c in head.checks)
