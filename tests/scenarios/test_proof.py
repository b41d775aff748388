"""What green means, and red that no patch can mend."""

import pytest

from bot.domain.attempt import Verdict
from bot.domain.case import Outcome
from tests.scenarios.calculator import DIVIDE, FILES, TEST, breaks_division, the_fix
from tests.scenarios.world import status_of
from tests.scripted_model import edit, patch
from tests.standin import workflow

CI = ".github/workflows/ci.yml"
SKIPS_DRAFTS = workflow(
    TEST,
    on="{push: {branches: [main]}, pull_request: {types: [opened, synchronize, ready_for_review]}}",
).replace("    steps:", "    if: github.event.pull_request.draft != true\n    steps:")


def test_a_quick_lint_that_passes_is_no_proof_while_the_failing_job_never_reports(world):
    lint = workflow("true", name="Lint", job="lint")
    tests = workflow(TEST, on="{push: {branches: [main]}, pull_request: {paths: ['tests/**']}}")
    files = FILES | {CI: tests, ".github/workflows/lint.yml": lint}
    repo = world.repo(files=files, test=None, ci_start_minutes=0.03)
    world.model.answers(the_fix)
    red = repo.push("main", breaks_division)
    world.wait_for(lambda: repo.drafts and repo.drafts[0].bot_comments)

    assert [(run.name, run.conclusion) for run in repo.drafts[0].runs] == [("Lint", "success")]
    assert (world.case.outcome, world.case.last.verdict) == (Outcome.ESCALATED, Verdict.UNVERIFIED)
    assert "never reported" in status_of(repo, red)
    assert "path filter" in status_of(repo, red)


def test_a_green_run_in_which_the_failing_test_was_skipped_is_no_fix(world):
    guarded = "    @unittest.skipUnless(calculator.DIVIDES, 'off')\n    def test_divide"
    tests = FILES["tests/test_calculator.py"].replace("    def test_divide", guarded)
    flag = "calculator/__init__.py"
    files = {flag: "DIVIDES = 1\n", "tests/test_calculator.py": f"import calculator\n{tests}"}
    repo = world.repo(files=FILES | files, test=f"{TEST} -v")
    world.model.answers(patch(edit(flag, "DIVIDES = 1", "DIVIDES = 0")), the_fix)
    repo.push("main", breaks_division)
    world.settle()

    assert [run.conclusion for run in repo.drafts[0].runs] == ["success", "success"]
    assert "skipped, dropped" in world.case.attempts[0].lesson
    assert (world.case.outcome, repo.drafts[0].changed_files) == (Outcome.FIXED, [DIVIDE])


@pytest.mark.parametrize("obstacle", ["skips drafts", "approve"])
def test_where_ci_never_starts_the_cure_is_named_and_works(world, obstacle):
    ci = SKIPS_DRAFTS if obstacle == "skips drafts" else workflow(TEST)
    repo = world.repo(files=FILES | {CI: ci}, test=None, ci_start_minutes=0.02)
    repo.ci.needs_approval = obstacle == "approve"
    world.model.answers(the_fix)
    repo.push("main", breaks_division)
    (news,) = world.wait_for(lambda: repo.drafts and repo.drafts[0].bot_comments)
    assert obstacle in news.body
    assert world.case.last.verdict is Verdict.UNVERIFIED

    (draft,) = repo.drafts
    draft.runs[0].approve() if obstacle == "approve" else draft.ready()
    world.settle()
    assert (world.case.outcome, len(world.model.requests)) == (Outcome.FIXED, 1)


def test_a_job_that_billing_kept_from_starting_is_not_taken_for_a_bug(world):
    repo = world.repo()
    repo.ci.billing_failure = True
    red = repo.push("main", {"NOTES.md": "Harmless.\n"})
    world.settle()

    assert "billing" in status_of(repo, red).lower()
    assert (len(repo.bot_comments), repo.issues, repo.drafts) == (1, [], [])
    assert (world.case.attempts, world.model.requests) == ((), [])


def test_a_missing_sign_off_gets_advice_and_no_draft(world):
    repo = world.repo()
    repo.ci.external(
        "DCO", "[ ! -f NOTES.md ] || { echo 'The sign-off is missing.'; false; }", "check"
    )
    pull = repo.open_pull("notes", {"NOTES.md": "Harmless.\n"})
    world.settle()

    assert world.case.outcome is Outcome.UNPATCHABLE
    assert "--signoff" in status_of(pull)
    assert (len(repo.bot_comments), repo.drafts, world.model.requests) == (1, [], [])


def test_a_job_that_the_patch_makes_hang_is_red_though_github_calls_it_cancelled(world):
    hangs = f"! grep -q 'float(a)' {DIVIDE} || sleep 600"
    slow = workflow(hangs, name="Slow").replace(
        "    steps:", "    timeout-minutes: 0.05\n    steps:"
    )
    # Each run's name differs too, as it does with `run-name`.
    named = "run-name: ${{ github.actor }} is testing\n" + workflow(TEST)
    repo = world.repo(files=FILES | {CI: named, ".github/workflows/slow.yml": slow}, test=None)
    world.model.answers(patch(edit(DIVIDE, "a // b", "float(a) / b")), the_fix)
    repo.push("main", breaks_division)
    world.settle()

    assert [attempt.verdict for attempt in world.case.attempts] == [Verdict.RED, Verdict.GREEN]
    assert [check.name for check in world.case.targets] == ["CI / test"]
