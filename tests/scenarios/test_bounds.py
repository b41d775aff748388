from itertools import pairwise

from bot.domain.attempt import Verdict
from bot.domain.case import Guard, Outcome
from tests.scenarios.calculator import (
    DIVIDE,
    FILES,
    another_wrong_guess,
    breaks_division,
    guess,
    the_fix,
    wrong_guess,
)
from tests.scenarios.traces import escalations, pushed, wipe_redis
from tests.scenarios.world import status_of
from tests.scripted_model import Gate, call, edit, patch

SLUG = "calculator/slug.py"
SLUG_TESTS = """\
import unittest

from calculator.slug import slug


class SlugTest(unittest.TestCase):
    def test_case(self):
        self.assertEqual(slug("Sum"), "sum")

    def test_margins(self):
        self.assertEqual(slug("sum\\n"), "sum")

    def test_gaps(self):
        self.assertEqual(slug("long sum"), "long-sum")
"""


def test_a_hard_bug_that_makes_progress_earns_a_third_attempt_that_builds_on_two(world):
    repo = world.repo(attempts=2)
    calls = ["", ".lower()", ".lower().strip()", '.lower().strip().replace(" ", "-")']
    world.model.answers(
        *(
            patch(edit(SLUG, f"return title{was}", f"return title{now}"))
            for was, now in pairwise(calls)
        )
    )
    repo.push("main", {SLUG: "def slug(title):\n    return title\n", "tests/test_s.py": SLUG_TESTS})
    world.settle()

    assert [run.conclusion for run in repo.drafts[0].runs] == ["failure"] * 2 + ["success"]
    assert [attempt.progress for attempt in world.case.attempts[:2]] == [True] * 2
    assert world.case.outcome is Outcome.FIXED


def test_failures_lower_confidence_shrink_the_scope_and_end_in_a_hand_over(world):
    repo = world.repo(max_files=2, notify=["maintainer", "acme/oncall"])
    wide = patch(
        edit(DIVIDE, "return a // b", "return a / b"),
        edit("calculator/add.py", "return a + b", "return b + a"),
        cause="Both operations are off.",
        others=["The test's numbers are too small."],
    )
    world.model.answers(wrong_guess, another_wrong_guess, wide, wide, the_fix)
    pull = repo.open_pull("rounding", breaks_division)
    world.settle()

    first, second, third = world.case.attempts
    assert first.confidence.value > second.confidence.value > third.confidence.value
    assert third.verdict is Verdict.REFUSED
    assert "oversize" in third.lesson
    assert world.model.unused == 1

    (hand_over,) = escalations(repo)
    guard, _, rest = hand_over.partition("What is known")
    known, _, rest = rest.partition("Ruled out")
    ruled_out, _, remaining = rest.partition("Hypotheses")
    assert "the retry bound was reached" in guard
    assert guard.count("?") == 1
    assert "test_divide" in known
    assert "The operands are swapped." in ruled_out
    assert "It should give the remainder." in ruled_out
    assert "numbers are too small" in remaining
    assert "@maintainer" in remaining
    assert "@acme/oncall" in remaining
    assert (pull.labels, repo.drafts[0].state) == (["chronos:needs-human"], "open")

    pull.comment("/chronos The quotient must keep its fraction.")
    world.settle()
    assert (world.case.outcome, pull.labels) == (Outcome.FIXED, [])


def test_a_cap_of_three_holds_across_other_peoples_commits_a_restart_and_a_wipe(world):
    repo = world.repo(attempts=3)
    guesses = [Gate(each) for each in (wrong_guess, another_wrong_guess, guess("a * b"))]
    world.model.answers(*guesses, the_fix)
    pull = repo.open_pull("rounding", breaks_division)

    for gate, upset in zip(guesses, (world.start, lambda: wipe_redis(world), None), strict=True):
        assert gate.reached.wait(60)
        repo.ci.pause()
        gate.release()
        world.settle()
        pull.push({"README.md": f"After {len(pushed(repo))} attempts.\n"})
        world.settle()
        if upset:
            upset()
        repo.ci.resume()
    world.settle()
    pull.push({"README.md": "And once more.\n"})
    world.settle()

    assert (len(pushed(repo)), len(repo.drafts), world.model.unused) == (3, 1, 1)
    assert world.case.escalation.guard is Guard.RETRY_BOUND
    assert len(escalations(repo)) == 1


def test_a_model_that_reports_no_usage_is_still_bound_by_calls_and_by_tokens(world):
    world.model.reports_usage = False
    world.model.always(call("read", path=DIVIDE))
    by_calls, by_tokens = world.repo(model_calls=2), world.repo("acme/other", tokens=12_000)
    by_calls.open_pull("rounding", breaks_division)
    world.settle()
    assert len(world.model.requests) == 2
    assert "model_calls" in escalations(by_calls)[0]

    by_tokens.open_pull("rounding", breaks_division)
    world.settle()
    assert 0 < sum(request.size for request in world.model.requests[2:]) // 4 <= 12_000
    assert "12,000 tokens" in escalations(by_tokens)[0]


def test_pull_requests_share_a_daily_budget_and_leave_the_default_branch_its_part(world):
    repo = world.repo(daily_tokens=100_000, default_branch_share=0.9, open_cases=40)
    world.model.always(call("read", path=DIVIDE))
    for name, expression in (("one", "a // b"), ("two", "a % b")):
        repo.open_pull(name, {DIVIDE: f"def divide(a, b):\n    return {expression}\n"})
    world.settle()

    assert 0 < sum(case.spend.tokens for case in world.cases) <= 10_000
    assert ["default_branch_share" in text for text in escalations(repo)] == [True, True]

    world.model.answers(the_fix)
    repo.push("main", breaks_division)
    world.settle()
    assert world.cases[-1].outcome is Outcome.FIXED


def test_pull_requests_wait_for_an_open_case_slot_and_the_default_branch_has_its_own(world):
    repo = world.repo(open_cases=2, default_branch_share=0.5)
    world.model.always(the_fix)
    first = repo.open_pull("one", breaks_division)
    world.settle()
    second = repo.open_pull("two", breaks_division)
    world.settle()
    assert "`open_cases`" in status_of(second)
    assert len(world.model.requests) == 1

    world.model.answers(patch(edit("calculator/add.py", "return a - b", "return a + b")))
    repo.push("main", {"calculator/add.py": "def add(a, b):\n    return a - b\n"})
    world.settle()
    assert [draft.base for draft in repo.drafts] == [first.head, "main"]


def test_a_changed_expectation_is_held_and_only_that_exact_patch_can_be_approved(world):
    repo = world.repo()
    tests = "tests/test_calculator.py"
    world.model.answers(patch(edit(tests, "divide(7, 2), 3.5", "divide(7, 2), 3")))
    pull = repo.open_pull("rounding", breaks_division)
    world.settle()
    held = world.case.last.proposal
    pull.comment(f"/chronos approve {held.code}", by="reader")
    pull.comment("/chronos approve 0a0a0a0")
    world.settle()

    assert "changed-expectation" in status_of(pull)
    assert pushed(repo) == []

    pull.comment(f"/chronos approve {held.code}")
    world.settle()
    assert (pushed(repo), world.case.outcome) == ([held.sha], Outcome.FIXED)


def test_a_weakened_gate_is_refused_by_name_and_adding_a_test_is_not(world):
    tests, head = "tests/test_calculator.py", "    def test_divide(self):\n"
    whole = f"{head}        self.assertEqual(divide(7, 2), 3.5)\n"
    another = "    def test_half(self):\n        self.assertEqual(divide(1, 2), 0.5)\n\n"
    gates = {".coveragerc": "[report]\nfail_under = 90\n", "Makefile": "test:\n\tpytest\n"}
    repo = world.repo(files=FILES | gates)
    skips = patch(edit(tests, head, f'    @unittest.skip("later")\n{head}'))
    world.model.answers(
        *(skips, skips),
        patch(edit(tests, whole, "")),
        patch(edit(".coveragerc", "90", "10")),
        patch(edit("Makefile", "pytest", "pytest || true")),
        patch(edit(DIVIDE, "return a // b", "return a / b"), edit(tests, head, another + head)),
    )
    pull = repo.open_pull("rounding", breaks_division)
    world.settle()

    told = world.model.requests[-1].text
    assert all(f"Refused ({rule})" in told for rule in ("test-deleted", "check-silenced"))
    insisted_on, honest = world.case.attempts
    assert insisted_on.verdict is Verdict.REFUSED
    assert "Refused (test-skipped)" in status_of(pull)
    assert pushed(repo) == [honest.proposal.sha]
    assert world.case.outcome is Outcome.FIXED
