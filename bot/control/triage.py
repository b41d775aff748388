"""Whether to patch, and when. Every attempt comes back through here, with fresh facts."""

from dataclasses import replace

from bot.control import after_merge, applying, autonomy, endings, reruns, set_aside
from bot.control.decision import Decision
from bot.control.progress import failure_key, names, signatures
from bot.domain import marks
from bot.domain.attempt import Verdict
from bot.domain.case import Case, Outcome, Phase
from bot.domain.durations import MINUTE
from bot.domain.effects import Diagnose, News, Observe, RecordFlake
from bot.domain.facts import Facts, Status
from bot.domain.subject import Kind, Place

READING_SECONDS = 15 * MINUTE


def advance(decision: Decision) -> None:
    for step in STEPS:
        step(decision)
        if decision.settled:
            return
    decision.enter(Phase.INVESTIGATING)


def question(case: Case) -> str:
    """What a diagnosis answers. When this changes, a new one is needed."""
    return f"{case.base}:{failure_key(case)}"


def _check_config(decision: Decision) -> None:
    if decision.facts.config_error:
        decision.park(Outcome.MISCONFIGURED, decision.facts.config_error)


def _await_replies(decision: Decision) -> None:
    """The comments of one review are read one by one, and worked on together."""
    case = decision.case
    if case.unread and not case.outcome:
        decision.wait(case.since + READING_SECONDS, case.reason)


def _follow_head(decision: Decision) -> None:
    case, facts, head = decision.case, decision.facts, decision.facts.head
    if not case.subject.starts_red:
        if decision.once(marks.REBASED) and head:
            _rebase(decision, head)
    elif head and _moves_on(case, facts, head):
        fails_alike = signatures(head.red) == signatures(facts.base.red)
        if case.subject.kind is Kind.PULL or not fails_alike:
            decision.update(regression=None)
        _rebase(decision, head)
        decision.update(targets=(), excused=())
    elif head and (case.subject.kind is Kind.PULL or facts.rewritten):
        decision.enter(Phase.TRIAGE, "Waiting for the checks on the newest commit.")
        decision.rest()


def _moves_on(case: Case, facts: Facts, head: Status) -> bool:
    """Otherwise it stays with its failure, until the head's checks end the case or turn red."""
    is_about_no_failure = endings.awaits_a_request(case) or not (case.targets or facts.base.red)
    is_outdated = case.subject.kind is Kind.PULL or facts.rewritten
    is_red = any(check.role not in set_aside.ECHOES for check in head.red)
    return is_red or case.requested or (is_outdated and is_about_no_failure)


def _rebase(decision: Decision, head: Status) -> None:
    autonomy.drop_outdated_request(decision, head.sha)
    if decision.facts.rewritten:
        decision.update(regression=None, kept_for="")
    facts = replace(decision.facts, base=head, head=None, rewritten=False)
    decision.update(base=head.sha, facts=facts, since=decision.now, superseded=())
    if facts.merge or decision.case.subject.kind is Kind.PULL:
        # What it merges with was worked out for the commit before.
        decision.ask(Observe())


def _sort_checks(decision: Decision) -> None:
    case, base = decision.case, decision.facts.base
    if case.subject.starts_red and (
        flaked := tuple(check for check in case.targets if base.passed((check.name,)))
    ):
        decision.emit(RecordFlake(case.base, flaked))
    if case.diagnosis:
        still_red = tuple(name for name in case.diagnosis.long_red if not base.passed((name,)))
        decision.update(diagnosis=replace(case.diagnosis, long_red=still_red))
    targets, excused = set_aside.sort_checks(decision.case, decision.facts)
    if (targets or case.requested) and any(a.verdict is Verdict.GREEN for a in case.attempts):
        # A green patch can come back with no new run, so what its run left out stays named.
        excused += tuple(each for each in case.excused if each.check not in names(base.red))
    # Once a check is red, the case is about that, and the request is guidance like any other.
    decision.update(targets=targets, excused=excused, requested=case.requested and not targets)


def _take_request(decision: Decision) -> None:
    """A maintainer can ask for a change to a pull request on which nothing is red."""
    case, facts = decision.case, decision.facts
    is_asked = case.requested or (not case.diagnosis and (case.guidance or case.asked_to_run))
    if case.targets or case.subject.kind is not Kind.PULL or not is_asked:
        return
    until = case.since + case.policy.ci_minutes * MINUTE
    if not (facts.has_model or case.asked_to_run or case.requested):
        decision.close(Outcome.DIAGNOSED, "No model is set, so Chronos cannot write that change.")
    elif not (facts.base.running and decision.wait(until, "Waiting for this commit's checks.")):
        decision.update(requested=True)


def _nothing_to_mend(decision: Decision) -> None:
    case, facts = decision.case, decision.facts
    if case.targets or case.requested or not case.subject.starts_red:
        return
    inherited = tuple(e.check for e in case.excused if e.outcome is Outcome.INHERITED)
    if inherited and facts.upstream and facts.upstream[0].passed(inherited):
        if marks.SPOKEN in case.done:
            decision.announce(News.BASE_MENDED, case.id)
        reason = "This failure came from the base branch, which is green again. Update the branch."
        decision.close(Outcome.INHERITED, reason)
    elif case.excused:
        order = (Outcome.INHERITED, Outcome.UNPATCHABLE, Outcome.IGNORED)
        first = min(case.excused, key=lambda excuse: order.index(excuse.outcome))
        decision.once(marks.SPOKEN)
        # A queue's commit is thrown away, and the next ejection needs a case of its own.
        end = decision.close if case.place is Place.QUEUE else decision.park
        reason = f"`{first.check}` failed. {first.reason}"
        if run := case.asked_to_run:
            reason += f" `{run.command}` is not run while there is nothing for a patch to mend."
        end(first.outcome, reason)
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
    case = decision.case
    if case.diagnosed == question(case):
        return
    if retried := tuple(c for c in case.targets if c.symptom and c.symptom.has_retried_tests):
        decision.emit(RecordFlake(case.base, retried, within_run=True))
    decision.ask(Diagnose())


def _explain_ejection(decision: Decision) -> None:
    case = decision.case
    if autonomy.of(case).patches is not autonomy.When.NEVER or not case.diagnosis:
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
    if marks.shown(failure_key(case)) in case.done:
        suggested = case.last and case.last.verdict is Verdict.UNVERIFIED
        outcome = Outcome.SUGGESTED if suggested else Outcome.DIAGNOSED
        decision.park(outcome, case.last_word or case.reason)
    elif case.asked_by:
        return
    elif not autonomy.may_patch(case):
        reason = "If asked, Chronos adapts the calling code to this update. It never reverts it."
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


STEPS = (
    _check_config,
    _await_replies,
    applying.follow_authors_ci,
    _follow_head,
    reruns.await_result,
    _sort_checks,
    _take_request,
    _nothing_to_mend,
    _diagnose,
    after_merge.guard,
    _explain_ejection,
    _leave_to_people,
    _await_checks,
    reruns.start,
    after_merge.guard,  # Again, in case it waited for a re-run that was then given up.
    autonomy.await_quiet_minutes,
)
