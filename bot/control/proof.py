"""Which of a draft's checks count, and whether they prove the patch."""

import re

from bot.control import autonomy, set_aside
from bot.control.progress import names, signatures, tests_of
from bot.domain.attempt import Attempt
from bot.domain.case import Case
from bot.domain.facts import Check, Role, State, Status


def base_to_test_with(case: Case) -> str:
    """The branch that the draft has to aim at, so that CI tests the merge that failed."""
    merge = case.facts.merge if case.facts else None
    tests_merge = case.requested or any(check.tests_merge for check in case.targets)
    return merge.branch if merge and tests_merge and not merge.conflicts else ""


def required(case: Case, status: Status) -> tuple[str, ...]:
    return names(_expected(case, status) or status.having(State.PASSED))


def _expected(case: Case, status: Status) -> tuple[Check, ...]:
    """What failed has to pass. For a requested change, so does all that passed without it."""
    if not (case.requested and case.facts):
        return case.targets
    # Only a red or waiting check shows what it is, so the draft tells which to leave out.
    others = {check.name for check in status.checks if set_aside.says_nothing(case, check)}
    passed = case.facts.base.having(State.PASSED)
    return tuple(c for c in passed if c.runs_on_drafts and c.name not in others)


def is_proof(case: Case, status: Status) -> bool:
    """With no check to go by, the one that waits for a person may be the one that tells."""
    is_held_up = not _expected(case, status) and status.having(State.BLOCKED)
    return status.passed(required(case, status)) and not is_held_up


def red_checks(case: Case, status: Status) -> tuple[Check, ...]:
    """Those that count against the patch. `chronos fix` has one check, which is never set aside."""
    if not autonomy.of(case).has_people:
        return status.red
    needed = required(case, status)
    return tuple(c for c in status.red if c.name in needed or not set_aside.is_excused(case, c))


def unexplained_gates(case: Case, status: Status) -> tuple[Check, ...]:
    """Red gates with no red check under them: a job was cancelled, so part of CI has not run."""
    gates = tuple(c for c in status.red if c.role is Role.GATE and not case.policy.ignores(c.name))
    is_explained = any(c.role is not Role.GATE for c in status.red) or status.having(State.BLOCKED)
    return () if is_explained else gates


def came_with_the_merge(case: Case, red: tuple[Check, ...]) -> bool:
    """What had failed is gone, and what is red fails on the newer commit that CI merged in."""
    newer = set_aside.red_in_the_merge(case)
    for check in red:
        symptom = check.symptom
        if not (symptom and check.tests_merge) or symptom.signature in signatures(case.targets):
            return False
        tests = set(symptom.tests)
        is_theirs = symptom.signature in signatures(newer) or (tests and tests <= tests_of(newer))
        if not (is_theirs and tests.isdisjoint(case.failing_tests)):
            return False
    return True


def removes_tests_openly(case: Case) -> bool:
    """A maintainer has approved a patch that deletes or skips a test, so that test will not run."""
    steps = (case.attempts[step] for step in case.steps(len(case.attempts) - 1))
    approved = (f for attempt in steps if attempt.approver for f in attempt.proposal.findings)
    return any(finding.rule in ("test-deleted", "test-skipped") for finding in approved)


def why_unproven(case: Case, status: Status) -> str:
    if case.branch_tip != status.sha:
        return "Someone reset Chronos's branch to an earlier attempt."
    missing = [name for name in required(case, status) if not status.passed((name,))]
    if status.having(State.BLOCKED) and set(missing).isdisjoint(names(status.having(State.VOID))):
        return "CI is waiting for a maintainer to approve its run."
    if case.draft and case.draft.conflicts:
        return "The draft conflicts with its base, and GitHub starts no CI on a conflict."
    if not (missing and status.checks):
        return f"No CI ran on the patch. {status.why_absent}".strip()
    ran = missing[0] in names(status.checks)
    what = "was skipped or cancelled" if ran else "never reported"
    return f"`{missing[0]}` {what} on the patch. {status.why_absent}".strip()


def differences(case: Case, attempt: Attempt) -> tuple[str, ...]:
    """What was not proved, because the green run could not be like the red one."""
    facts, trial = case.facts, case.facts and case.facts.trial
    tests = (trial and trial.unproven_tests) or _deleted_tests(case, attempt)
    if tests or (trial and trial.not_run):
        what = f"`{tests[0]}`" if tests else "what had failed"
        return (f"that {what} passes, since the approved patch deletes or skips a test.",)
    if trial and trial.differs:
        return (trial.differs,)
    if not (facts and facts.merge and any(check.tests_merge for check in case.targets)):
        return ()
    base = f"`{facts.merge.branch}`"
    if facts.merge.conflicts:
        return (f"that it passes together with {base}, since this branch conflicts with it.",)
    if not any(check.tests_merge for check in attempt.checks):
        return (f"that it passes together with {base}, since CI tested the draft's branch alone.",)
    return ()


def _deleted_tests(case: Case, attempt: Attempt) -> tuple[str, ...]:
    """Failing tests that are gone. The totals hide one that is renamed, or replaced by another."""
    deleted = attempt.proposal.deleted if removes_tests_openly(case) else ()
    return tuple(
        test
        for test in case.failing_tests
        for path, _, scope in (each.rpartition(": ") for each in deleted)
        if scope.rpartition(".")[2] in re.findall(r"\w+", test.removeprefix(path))
    )


def has_a_newer_base(case: Case) -> bool:
    """The draft was tested with a later commit of the base branch than the one that failed."""
    has_moved = case.facts is not None and len(case.facts.upstream) > 1
    return has_moved and bool(case.targets and base_to_test_with(case))


def may_have_passed_by_itself(case: Case) -> bool:
    """Whether the red commit should fail once more before the last attempt gets the credit.

    An outside fault can clear while a patch is tested. That matters before a change is blamed,
    and is likely where nothing that has changed since the last green commit is near the failure.
    """
    diagnosis, proposal = case.diagnosis, case.attempts[-1].proposal
    if not (diagnosis and case.subject.starts_red and autonomy.of(case).has_people):
        return False
    if case.flake_rate or case.attempts[-1].approver:
        return False  # A known flake has its own proof, and a person has judged an approved patch.
    near = {each.path for each in diagnosis.suspects} | {f.path for f in diagnosis.failure.frames}
    is_known = bool(diagnosis.changed) or diagnosis.passed_before
    is_unexplained = is_known and not (near | set(proposal.paths)) & set(diagnosis.changed)
    return case.attempts[-1].is_revert or is_unexplained
