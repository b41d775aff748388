"""Compares red runs: progress, a new failure, a confirmed prediction, a reproduction."""

import re

from bot.domain.attempt import Proposal, Strategy, Verdict
from bot.domain.case import Case
from bot.domain.facts import Check
from bot.domain.failure import Category, Failure

MISTAKE = re.compile(
    r"^\W*(?:E +)?(?:(?P<typo>NameError|ReferenceError|fixture '\w+' not found)"
    r"|(?:Error: )?(?P<loading>ImportError|ModuleNotFoundError|Cannot find module|SyntaxError"
    r"|IndentationError)|(?P<misuse>AttributeError|TypeError))(?!\w).*",
    re.MULTILINE,
)
MISSING = (
    r"(?i)(?:no (?:attribute|method|field|function|exported member)|unexpected keyword|undefined"
    r"|cannot (?:find|import)|unresolved|unknown field|symbol:)"
    r"(?: argument| name| named| function| method| value| type| member|\W)*{}\b"
)
NOT_A_TEST_RESULT = (Category.COMPILE, Category.LINT, Category.TYPES, Category.DEPENDENCY)


def names(checks: tuple[Check, ...]) -> tuple[str, ...]:
    return tuple(check.name for check in checks)


def signatures(checks: tuple[Check, ...]) -> set[str]:
    return {check.symptom.signature for check in checks if check.symptom}


def failure_key(case: Case) -> str:
    return ",".join(sorted(signatures(case.targets))) if case.subject.starts_red else ""


def is_chore(check: Check) -> bool:
    """Formatting, lint, or anything else that a tool mends."""
    return bool(check.fixer or (check.symptom and check.symptom.category is Category.LINT))


def is_new_failure(known: tuple[Check, ...], red: tuple[Check, ...]) -> bool:
    """A test fails that did not before, or a check without tests fails in another kind of way."""
    kinds = {(c.name, c.symptom.category) for c in known if c.symptom}
    # The signature goes first, since a case's marker holds only the first of its failing tests.
    red = tuple(c for c in red if c.symptom and c.symptom.signature not in signatures(known))
    return not tests_of(red) <= tests_of(known) or any(
        (check.name, check.symptom.category) not in kinds
        for check in red
        if check.symptom and not check.symptom.tests
    )


def mends_part(case: Case, proposal: Proposal, red: tuple[Check, ...]) -> bool:
    """Less is wrong than with the kept patch, and nothing is wrong that was not.

    A tool's fix, or a patch that was good before, need only break nothing: the output of a check
    does not always show that fewer errors remain.
    """
    kept = None if proposal.carried else case.kept_attempt
    before = {check.name: check for check in (kept.checks if kept else case.targets)}
    if (kept and kept.verdict is Verdict.GREEN) or not set(names(red)) <= before.keys():
        return False
    trends = [_trend(before[check.name], check) for check in red]
    is_trusted = proposal.carried or proposal.strategy is Strategy.FIXER
    is_better = 1 in trends or len(set(names(red))) < len(before)
    return -1 not in trends and (is_better or is_trusted)


def _trend(before: Check, now: Check) -> int:
    """1 if the check got further, -1 if something new fails in it, else 0."""
    old, new = before.symptom, now.symptom
    if not (old and new):
        return -1
    if 0 < old.step_number != new.step_number > 0:
        return 1 if new.step_number > old.step_number else -1
    if old.tests or new.tests:
        # A patch that breaks the build fails no named test, which is not "fewer".
        is_subset = bool(new.tests) and set(new.tests) <= set(old.tests)
        return int(set(new.tests) < set(old.tests)) if is_subset else -1
    is_alike = old.signature == new.signature or (is_chore(before) and is_chore(now))
    return 0 if is_alike else -1


def made_progress(case: Case, red: tuple[Check, ...]) -> bool:
    """Better, in some way, than the base and every earlier attempt."""
    earlier = [case.targets]
    earlier += [a.checks for a in case.attempts if a.verdict is Verdict.RED and not a.is_probe]
    tests, at_first = tests_of(red), tests_of(case.targets)
    # A patch that breaks the build fails no named test, which is not "fewer".
    fewer_tests = 0 < len(tests) < len(at_first) and not any(
        tests_of(checks) and tests_of(checks) <= tests for checks in earlier
    )
    fewer_checks = all(len(red) < len(checks) for checks in earlier)
    later_step = {c.name for c in red} <= {c.name for c in case.targets} and all(
        _step(red) > _step(checks) > 0 for checks in earlier
    )
    return fewer_tests or fewer_checks or later_step


def tests_of(checks: tuple[Check, ...]) -> set[str]:
    return {test for check in checks if check.symptom for test in check.symptom.tests}


def _step(checks: tuple[Check, ...]) -> int:
    return min((check.symptom.step_number for check in checks if check.symptom), default=0)


def confirms(case: Case, proposal: Proposal, failure: Failure | None) -> bool:
    """The run printed the prediction, and the base had not."""
    before = case.failure.excerpt if case.failure else ""
    return bool(failure and _predicted(proposal, failure.excerpt)) and not _predicted(
        proposal, before
    )


def _predicted(proposal: Proposal, output: str) -> bool:
    prediction = " ".join(proposal.hypotheses[0].prediction.split()) if proposal.hypotheses else ""
    return bool(prediction) and prediction in " ".join(output.split())


def why_no_reproduction(case: Case, proposal: Proposal, failure: Failure | None) -> str:
    """Empty if the new test failed for the reported reason."""
    if failure and _lacks_what_is_asked_for(case, proposal, failure):
        return ""
    if failure is None or failure.category in NOT_A_TEST_RESULT:
        return "The run failed before the new test could."
    if mistake := _own_mistake(case, proposal, failure):
        return f"The test has a mistake of its own: {mistake}"
    name = re.split(r"::|[./]", proposal.test.split("[")[0])[-1]
    if not name or not any(name in text for text in failure.failing_tests or (failure.excerpt,)):
        return f"Something other than the new test failed: {failure.headline}"
    if not (proposal.carried or _predicted(proposal, failure.excerpt)):
        return f"The test failed, but not in the predicted way: {failure.headline}"
    return ""


def _lacks_what_is_asked_for(case: Case, proposal: Proposal, failure: Failure) -> bool:
    """A test of a new feature fails, or does not compile, for want of a name in the request."""
    asked_for = set(re.findall(r"`\W*(\w{3,})\W*`", case.report))
    prediction = proposal.hypotheses[0].prediction if proposal.hypotheses else ""
    missing = [name for name in asked_for if re.search(MISSING.format(name), failure.excerpt)]
    return any(name in prediction for name in missing) and _predicted(proposal, failure.excerpt)


def _own_mistake(case: Case, proposal: Proposal, failure: Failure) -> str:
    """The whole excerpt is read, since a test that fails to load has a headline that hides why."""
    reported = " ".join((case.report, *(reply.instruction.text for reply in case.guidance)))
    raised_in_test = not failure.frames or failure.frames[0].path in proposal.paths
    for error in MISTAKE.finditer(f"{failure.headline}\n{failure.excerpt}"):
        is_reported = (error["typo"] or error["loading"] or error["misuse"]) in reported
        if error["loading"]:
            is_own = not is_reported
        else:
            is_own = raised_in_test and bool(error["typo"] or not is_reported)
        if is_own:
            return error[0].strip()
    return ""
