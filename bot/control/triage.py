"""Whether to patch, and when. Every attempt comes back through here, with fresh facts."""

from dataclasses import replace

from bot.control import set_aside
from bot.control.decision import MINUTE, PLAN, Decision
from bot.control.endings import names, signatures
from bot.domain.attempt import Verdict
from bot.domain.case import Case, Escalation, Guard, Outcome, Phase
from bot.domain.effects import Demote, Diagnose, News, RecordFlake, Rerun
from bot.domain.facts import State, Status
from bot.domain.subject import Kind, Place


def advance(decision: Decision) -> None:
    for step in STEPS:
        step(decision)
        if decision.settled:
            return
    decision.enter(Phase.INVESTIGATING)


def question(case: Case) -> str:
    """What a diagnosis answers. When this changes, a new one is needed."""
    return f"{case.base}:{_failure_key(case)}"


def shown(case: Case) -> str:
    """The key for "Chronos has said all that it can about this failure"."""
    return f"{PLAN}shown:{_failure_key(case)}"


def _failure_key(case: Case) -> str:
    return ",".join(sorted(signatures(case.targets))) if case.subject.starts_red else ""


def _check_config(decision: Decision) -> None:
    if decision.facts.config_error:
        decision.park(Outcome.MISCONFIGURED, decision.facts.config_error)


def _follow_head(decision: Decision) -> None:
    case, head = decision.case, decision.facts.head
    if not case.subject.starts_red:
        if decision.once(f"{PLAN}rebase") and head:
            _rebase(decision, head)
    elif head and head.red:
        if case.subject.kind is Kind.PULL or signatures(head.red) != signatures(
            decision.facts.base.red
        ):
            decision.update(regression=None)
        _rebase(decision, head)
        decision.update(targets=(), excused=())
    elif head and case.subject.kind is Kind.PULL:
        decision.enter(Phase.TRIAGE, "Waiting for the checks on the newest commit.")
        decision.rest()


def _rebase(decision: Decision, head: Status) -> None:
    facts = replace(decision.facts, base=head, head=None)
    decision.update(base=head.sha, facts=facts, since=decision.now, superseded=())


def _await_rerun(decision: Decision) -> None:
    """Chronos's own re-run, or anyone's."""
    case = decision.case
    under_way = any(
        check.id in case.superseded or check.state is State.PENDING
        for check in decision.facts.base.checks
        if check.name in names(case.targets)
    )
    vanished = decision.facts.base.running and set(names(case.targets)) - set(
        names(decision.facts.base.checks)
    )
    until = case.since + case.policy.ci_minutes * MINUTE
    reason = "Re-running the failed checks once, to rule out a flake."
    if not (case.subject.starts_red and (under_way or vanished) and decision.wait(until, reason)):
        decision.update(superseded=())


def _sort_checks(decision: Decision) -> None:
    case, base = decision.case, decision.facts.base
    if case.subject.starts_red and (
        flaked := tuple(check for check in case.targets if base.passed((check.name,)))
    ):
        decision.emit(RecordFlake(case.base, flaked))
    targets, excused = set_aside.sort_checks(case, decision.facts)
    decision.update(targets=targets, excused=excused)


def _nothing_to_mend(decision: Decision) -> None:
    case, facts = decision.case, decision.facts
    if case.targets or not case.subject.starts_red:
        return
    inherited = tuple(e.check for e in case.excused if e.outcome is Outcome.INHERITED)
    if inherited and facts.upstream and facts.upstream[0].passed(inherited):
        if "spoken" in case.done:
            decision.announce(News.BASE_MENDED, case.id)
        reason = "This failure came from the base branch, which is green again. Update the branch."
        decision.close(Outcome.INHERITED, reason)
    elif case.excused:
        order = (Outcome.INHERITED, Outcome.UNPATCHABLE, Outcome.IGNORED)
        first = min(case.excused, key=lambda excuse: order.index(excuse.outcome))
        decision.once("spoken")
        # A queue's commit is thrown away, and the next ejection needs a case of its own.
        end = decision.close if case.place is Place.QUEUE else decision.park
        end(first.outcome, f"`{first.check}` failed. {first.reason}")
    elif not (
        facts.base.running and decision.wait(case.since + case.policy.ci_minutes * MINUTE, "")
    ):
        if facts.base.running or case.diagnosis:
            decision.close(
                Outcome.WITHDRAWN, "No check is red, but the failed ones have not passed."
            )
        else:
            green = facts.base.passed(names(facts.base.checks))
            decision.close(
                Outcome.ALREADY_GREEN if green else Outcome.WITHDRAWN, "No check is red."
            )


def _diagnose(decision: Decision) -> None:
    if decision.case.diagnosed != question(decision.case):
        decision.ask(Diagnose())


def _after_merge(decision: Decision) -> None:
    diagnosis = decision.case.diagnosis
    if not (diagnosis and diagnosis.aftermath):
        return
    # An unrelated flake must not cost a good fix its trust, so the re-run comes first.
    may_flake = any(set_aside.may_rerun(decision.case, check) for check in decision.case.targets)
    if (may_flake and not diagnosis.aftermath.recurred) or not decision.once("after-merge"):
        return
    fix, link = diagnosis.aftermath.precedent, diagnosis.aftermath.link
    decision.emit(
        Demote(fix, f"A related failure followed its merge: {diagnosis.failure.headline}")
    )
    escalation = Escalation(
        Guard.AFTER_MERGE,
        f"This failure follows the merge of Chronos's pull request {fix.number}. {link} "
        "That change is no longer trusted, and Chronos does not revert itself.",
        "Should that change be reverted, or does this failure need a fix of its own?",
        (f"The merged change was for: {fix.demand}", f"Now failing: {diagnosis.failure.headline}"),
    )
    decision.escalate(escalation, key=f"after-merge-{fix.number}")


def _explain_ejection(decision: Decision) -> None:
    case = decision.case
    if case.place is not Place.QUEUE or not case.diagnosis:
        return
    if case.diagnosis.red_alone:
        why = "It is this pull request's own fault: its own commit fails too."
    elif case.flake_rate:
        why = "It looks like a flake: this test has failed and then passed on other commits."
    elif case.diagnosis.ahead:
        ahead = ", ".join(map(str, case.diagnosis.ahead))
        why = f"It is not red alone, so it likely clashes with an entry ahead of it: {ahead}."
    else:
        why = "It is likely this pull request's own fault: no entry was ahead of it."
    decision.close(Outcome.DIAGNOSED, f"The merge queue's checks failed. {why}")


def _leave_to_people(decision: Decision) -> None:
    case = decision.case
    if shown(case) in case.done:
        suggested = case.last and case.last.verdict is Verdict.UNVERIFIED
        decision.park(Outcome.SUGGESTED if suggested else Outcome.DIAGNOSED, case.reason)
    elif case.asked_by:
        return
    elif case.place is Place.DEPENDENCY_BOT:
        reason = (
            "Once approved, Chronos adapts the calling code to this update. It never reverts it."
        )
        decision.park(Outcome.DIAGNOSED, reason)
    elif decision.facts.work_in_progress:
        decision.park(Outcome.DIAGNOSED, "This is work in progress, so Chronos opens no draft.")


def _await_checks(decision: Decision) -> None:
    """A half-finished matrix would give half the evidence, and cannot be re-run."""
    case, facts = decision.case, decision.facts
    until = case.since + case.policy.base_wait_minutes * MINUTE
    if case.attempts or not case.subject.starts_red:
        return
    if facts.base.running:
        decision.wait(until, "Waiting for the other checks to finish.")
    elif facts.upstream and facts.upstream[0].running:
        decision.wait(until, "Waiting for the base branch's checks, in case it fails too.")


def _rerun(decision: Decision) -> None:
    case = decision.case
    checks = tuple(check for check in case.targets if set_aside.may_rerun(case, check))
    if not (checks and case.subject.starts_red):
        return
    for key in (key for check in checks for key in set_aside.rerun_keys(case, check)):
        decision.once(key)
    decision.enter(Phase.TRIAGE, "Re-running the failed checks once, to rule out a flake.")
    decision.update(superseded=tuple(check.id for check in checks), ci_runs=case.ci_runs + 1)
    decision.ask(Rerun(case.base, checks))


def _await_quiet(decision: Decision) -> None:
    case = decision.case
    if decision.wait(case.not_before, case.reason) or case.asked_by or case.place is not Place.PULL:
        return
    if not any(attempt.proposal.base == case.base for attempt in case.attempts):
        minutes = case.policy.quiet_minutes
        reason = f"Chronos tries a fix if nothing is pushed for {minutes:g} minutes."
        decision.wait(case.since + minutes * MINUTE, reason)


STEPS = (
    _check_config,
    _follow_head,
    _await_rerun,
    _sort_checks,
    _nothing_to_mend,
    _diagnose,
    _after_merge,
    _explain_ejection,
    _leave_to_people,
    _await_checks,
    _rerun,
    _await_quiet,
)
