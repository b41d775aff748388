"""What Chronos reads when a check is red: logs, reports, other jobs and other CI systems."""

import shutil

import pytest

from bot.ci import failures
from bot.domain.attempt import Strategy
from bot.domain.case import Outcome
from tests.scenarios.calculator import DIVIDE, FILES, TEST, breaks_division, the_fix
from tests.scenarios.world import status_of
from tests.standin import workflow

CI = ".github/workflows/ci.yml"
MATRIX = """\
name: CI
on: [pull_request]
jobs:
  test:
    runs-on: ubuntu-latest
    strategy:
      matrix:
        os: [linux, windows]
        shard: [1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15, 16, 17, 18, 19, 20]
        exclude: [EXCLUDED]
    steps:
      - run: |
          [ ${{ matrix.os }} = linux ] && exit
          echo "FAILED tests/test_calculator.py::test_divide - assert 3 == 3.5"
          exit 1
""".replace("EXCLUDED", ", ".join(f"{{os: linux, shard: {n}}}" for n in range(3, 21)))
JUNIT = """\
<testsuite tests="1" failures="1">
  <testcase classname="tests.test_calculator" name="test_divide" file="tests/test_calculator.py">
    <failure message="AssertionError: 3 != 3.5">AssertionError: 3 != 3.5</failure>
  </testcase>
</testsuite>"""
REPORTING = f"""\
name: CI
on: {{push: {{branches: [main]}}, pull_request: {{}}}}
jobs:
  test:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v4
      - run: echo "Successfully installed decimals-${{DECIMALS:-1.4.2}} six-1.17.0"
      - run: {TEST} 2> /dev/null
      - uses: actions/upload-artifact@v4
        if: failure()
        with: {{name: junit, path: report.xml}}
"""
UNFORMATTED = {DIVIDE: "def divide(a, b):\n    return a/b\n"}


def test_twenty_red_matrix_jobs_are_one_case_that_says_what_they_share(world):
    repo = world.repo(files=FILES | {CI: MATRIX}, test=None)
    pull = repo.open_pull("rounding", breaks_division, draft=True)
    world.settle()

    assert (len(world.case.targets), len(pull.bot_comments)) == (20, 1)
    assert "only on windows" in status_of(pull).replace("`", "")
    assert pull.bot_comments[0].edits < 5


def test_a_test_report_names_the_failure_and_the_last_green_log_names_what_moved(world):
    repo = world.repo(files=FILES | {CI: REPORTING, "report.xml": JUNIT}, test=None)
    world.model.answers(the_fix)
    repo.ci.env["DECIMALS"] = "2.0.0"
    red = repo.push("main", breaks_division)
    world.settle()

    for told in (status_of(repo, red), world.model.requests[0].text):
        for fact in ("test_divide", "3 != 3.5", "decimals", "1.4.2", "2.0.0"):
            assert fact in told
    assert world.case.outcome is Outcome.FIXED


def test_another_systems_check_is_read_from_its_output_and_proves_the_fix(world):
    repo = world.repo(test=None, ignore_checks=["needs-review"], base_wait_minutes=0)
    repo.ci.always_pending.append("needs-review")
    repo.ci.external("Buildkite", TEST, kind="check")
    world.model.answers(the_fix)
    red = repo.push("main", breaks_division)
    world.settle()

    assert "3 != 3.5" in world.model.requests[0].text
    assert "Buildkite" in status_of(repo, red)
    assert world.case.outcome is Outcome.FIXED


def test_a_failed_commit_status_that_quotes_its_error_starts_a_case_and_proves_the_fix(world):
    repo = world.repo(test=None)
    check = "from calculator.divide import *; assert divide(7, 2) == 3.5, 'divide() rounds down'"
    repo.ci.external("ci/jenkins", f'python -BSc "{check}"', kind="quoting status")
    world.model.answers(the_fix)
    repo.push("main", breaks_division)
    world.settle()

    assert "AssertionError: divide() rounds down" in world.model.requests[0].text
    assert world.case.outcome is Outcome.FIXED


def test_a_failed_commit_status_with_no_text_is_mentioned_once_for_the_repository(world):
    repo = world.repo(test=None)
    repo.ci.external("ci/jenkins", TEST)
    first = repo.open_pull("rounding", breaks_division)
    world.settle()
    second = repo.open_pull("flooring", breaks_division | {"NOTES.md": "Again.\n"})
    world.settle()

    assert "ci/jenkins" in status_of(first)
    assert "no failure text" in status_of(first)
    assert not (second.bot_comments or repo.drafts or world.model.requests)


def test_a_formatters_diff_is_applied_with_no_model_even_if_the_log_comes_late(world):
    repo = world.repo(test="ruff format --no-cache --diff .")
    world.github.faults.fail("GET .*/logs", times=2, status=404)
    red = repo.push("main", UNFORMATTED)
    world.settle()

    assert repo.read(repo.drafts[0].head_sha, DIVIDE) == FILES[DIVIDE]
    assert (world.case.outcome, world.case.last.proposal.strategy) == (Outcome.FIXED, Strategy.LOG)
    assert repo.drafts[0].title == "Apply what the failing check asks for"
    assert (repo.runs(red)[0].attempt, world.model.requests) == (1, [])


def test_where_only_a_command_can_mend_it_the_command_is_named(world):
    lists_files = "ruff format --no-cache --check --output-format concise ."
    world.start(openai_base_url="")  # A model would try it by hand.
    repo = world.repo(test=lists_files)
    pull = repo.open_pull("spacing", UNFORMATTED)
    world.settle()

    assert "`ruff format" in status_of(pull)
    assert world.case.failure.remedy.startswith("ruff format")
    assert not (repo.drafts or world.model.requests)


@pytest.mark.parametrize(("status", "cause"), [(410, "log has expired"), (404, "has no log")])
def test_a_log_that_cannot_be_had_ends_in_a_comment_and_a_new_run_revives_it(
    world, monkeypatch, status, cause
):
    monkeypatch.setattr(failures, "LOG_DELAY_SECONDS", 0)
    repo = world.repo(mode="comment")
    world.github.faults.fail("GET .*/logs", times=100, status=status)
    pull = repo.open_pull("rounding", breaks_division, draft=True)
    world.settle()
    assert cause in status_of(pull)

    world.github.faults.clear()
    pull.runs[0].rerun()
    world.settle()
    assert "3 != 3.5" in status_of(pull)
    assert cause not in status_of(pull)


@pytest.mark.skipif(not shutil.which("act"), reason="act is not installed")
def test_a_real_workflow_runner_goes_from_red_to_a_green_draft(world):
    repo = world.repo(files=FILES | {CI: workflow(TEST)}, test=None)
    repo.ci.use_act = True
    world.model.answers(the_fix)
    red = repo.push("main", breaks_division)
    world.settle()

    assert repo.runs(red)[0].conclusions == ["failure", "failure"]
    assert [run.conclusion for run in repo.drafts[0].runs] == ["success"]
    assert "3 != 3.5" in status_of(repo, red)
    assert world.case.outcome is Outcome.FIXED
