"""Deployments, secrets and settings."""

from bot.domain.case import Outcome, Phase
from bot.domain.policy import CONFIG_PATH
from tests.scenarios.calculator import FILES, TEST, breaks_division, the_fix, wrong_guess
from tests.scenarios.world import status_of
from tests.standin import workflow

DEPLOYS = workflow(TEST).replace("    steps:", "    environment: preview\n    steps:")
SECRET = "ghp_" + "aB3dE6gH9jK2mN5pQ8sT1vW4yZ7cF0iL3oR6"


def test_a_job_that_deploys_is_never_rerun_and_a_push_that_would_start_it_waits(world):
    repo = world.repo(files=FILES | {".github/workflows/ci.yml": DEPLOYS}, test=None)
    world.model.answers(the_fix)
    red = repo.push("main", breaks_division)
    world.settle()

    assert repo.runs(red)[0].attempt == 1
    assert (world.case.phase, list(repo.branches)) == (Phase.HELD, ["main"])
    assert "`CI / test`, which deploys" in repo.bot_comments[-1].body

    repo.comment_on(red, f"/chronos approve {world.case.last.proposal.code}")
    world.settle()
    assert world.case.outcome is Outcome.FIXED


def test_a_secret_in_a_log_reaches_no_comment_no_model_and_no_store(world):
    leaky = FILES["tests/test_calculator.py"].replace("3.5)", "3.5, os.environ.get('TOKEN'))")
    repo = world.repo(files=FILES | {"tests/test_calculator.py": f"import os\n{leaky}"})
    repo.ci.env["TOKEN"] = SECRET
    world.model.answers(wrong_guess, the_fix)
    red = repo.push("main", breaks_division)
    world.settle()

    assert SECRET in repo.runs(red)[0].jobs[0].log
    assert world.case.outcome is Outcome.FIXED
    written = str([call.body for call in world.github.calls])
    for place in (written, str(world.model.requests), world.stored):
        assert "3 != 3.5" in place
        assert SECRET[4:] not in place


def test_a_bad_settings_file_gets_one_comment_that_names_the_line_until_it_is_mended(world):
    repo = world.repo()
    world.model.answers(the_fix)
    red = repo.push("main", breaks_division | {CONFIG_PATH: "mode: fix\n\nattempts: many\n"})
    world.settle()
    repo.push("main", {"NOTES.md": "Unrelated.\n"})
    world.settle()

    assert "line 3" in status_of(repo, red).lower()
    assert (len(repo.bot_comments), repo.drafts, world.model.requests) == (1, [], [])

    repo.push("main", {CONFIG_PATH: "attempts: 3\n"})
    world.settle()
    assert world.cases[-1].outcome is Outcome.FIXED


def test_a_deployment_that_only_the_default_branch_has_yet_holds_a_pull_requests_patch(world):
    repo = world.repo()
    repo.push("rounding", breaks_division)
    preview = workflow("true", name="Preview", job="deploy", on="pull_request_target")
    repo.push("main", {".github/workflows/preview.yml": preview})
    world.model.answers(the_fix)
    pull = repo.open_pull("rounding")
    world.settle()

    assert "`Preview / deploy`, which deploys" in pull.bot_comments[-1].body
    assert sorted(repo.branches) == ["main", "rounding"]
