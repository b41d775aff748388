"""A green draft proves a fix only if its run was like the one that failed."""

from bot.ci import failures
from bot.domain.case import Outcome
from tests.scenarios.calculator import ADD, FILES, TEST, breaks_division, guess, the_fix
from tests.scenarios.test_check_roles import CI, flow, job
from tests.scenarios.world import status_of


def test_a_step_that_runs_no_tests_on_a_draft_proves_nothing(world):
    script = '[ "$GITHUB_EVENT_NAME" = push ] || exit 0\n' + TEST
    repo = world.repo(files=FILES | {"check.sh": script}, test="sh check.sh")
    world.model.answers(guess("int(a / b)"))
    red = repo.push("main", breaks_division)
    world.settle()

    assert world.case.outcome is not Outcome.FIXED
    assert "its log has no test summary" in status_of(repo, red)


def test_a_setting_that_depends_on_the_event_is_named_as_not_proved(world):
    env = {"BACKEND": "${{ github.event_name == 'push' && 'postgres' || 'sqlite' }}"}
    ci = flow({"test": job({"name": "Test", "run": TEST}, env=env)})
    repo = world.repo(files=FILES | {CI: ci}, test=None)
    world.model.answers(the_fix)
    red = repo.push("main", breaks_division)
    world.settle()

    assert "on a push, since the step `Test` reads `github.event_name`" in status_of(repo, red)


def test_a_passing_log_that_is_too_large_to_read_is_named_as_not_proved(world):
    repo = world.repo(test="printf '%02000d\\n' $(seq 1000); " + TEST)
    world.model.answers(the_fix)
    red = repo.push("main", breaks_division)
    world.settle()

    assert world.case.outcome is Outcome.FIXED
    assert "is too large to read whole" in status_of(repo, red)


def test_a_base_that_ci_never_ran_on_is_not_called_green(world):
    repo = world.repo(files=FILES, test=TEST)
    repo.push("main", breaks_division, "Speed up [skip ci]")
    world.model.answers(the_fix)
    pull = repo.open_pull("tidy", {ADD: "def add(a, b):\n    return b + a\n"})
    world.settle()

    status = status_of(pull)
    assert "The base branch has no result for this check" in status.partition("<details")[0]
    assert "Branched from" in status and "Last green" not in status


def test_a_passing_job_whose_log_cannot_be_had_proves_nothing_until_it_runs_again(
    world, monkeypatch
):
    def fix_and_lose_the_logs(request):
        world.github.faults.fail("GET .*/logs", times=100, status=404)
        return the_fix

    monkeypatch.setattr(failures, "LOG_DELAY_SECONDS", 0)
    repo = world.repo()
    world.model.answers(fix_and_lose_the_logs)
    red = repo.push("main", breaks_division)
    world.settle()
    assert world.case.outcome is Outcome.ESCALATED
    assert "passed, but GitHub did not serve its log" in status_of(repo, red)

    world.github.faults.clear()
    repo.drafts[0].runs[0].rerun()
    world.settle()
    assert world.case.outcome is Outcome.FIXED


def test_a_run_that_skipped_the_job_is_not_its_last_green(world):
    unless_docs = {"if": "${{ !contains(github.event.head_commit.message, 'docs') }}"}
    ci = flow({"test": job({"run": TEST}, **unless_docs), "other": job({"run": "true"})})
    repo = world.repo(files=FILES | {CI: ci}, test=None, mode="comment")
    green = repo.tip("main")
    repo.push("main", breaks_division, "Only docs")
    world.settle()
    repo.push("main", {ADD: "def add(a, b):\n    return b + a\n"})
    world.settle()

    assert world.case.diagnosis.last_green == green
