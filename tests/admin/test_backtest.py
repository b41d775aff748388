import json

import pytest
from redis import Redis

from bot import backtest
from tests.scenarios.calculator import DIVIDE, FILES, TEST, breaks_division
from tests.scripted_model import ScriptedModel

pytestmark = pytest.mark.slow

MENDED = {DIVIDE: FILES[DIVIDE]}


def pushed(github, repo, files, days_ago, branch="main"):
    sha = repo.push(branch, files, days_ago=days_ago)
    github.settle()
    return sha


@pytest.fixture
def repo(github):
    repo = github.create_repo(
        "acme/calculator", FILES, test=f'{TEST} && test -z "$STORM"', days_ago=60
    )
    github.settle()
    return repo


def report(chronos, github, *options):
    status, output, errors = chronos(
        "backtest", "acme/calculator", "--json", *options, **github.environment
    )
    assert status == 0, errors
    return json.loads(output)


def test_each_red_run_is_scored_against_its_fix_and_nothing_is_written(
    chronos, github, repo, redis_url, tmp_path
):
    pushed(github, repo, breaks_division, 50)
    pushed(github, repo, MENDED, 33)
    named = pushed(github, repo, breaks_division, 20)
    fix = pushed(github, repo, MENDED, 19)
    missed = pushed(github, repo, breaks_division, 15)
    test = "tests/test_calculator.py"
    pushed(github, repo, {test: FILES[test].replace("3.5", "3")}, 14)
    repo.runs()[-1].rerun()  # of a green run, which is no flake
    github.settle()
    repo.ci.env["STORM"] = "yes"
    flaky = pushed(github, repo, {"README.md": "Sums."}, 10)
    repo.ci.env.clear()
    repo.runs(flaky)[0].rerun()
    github.settle()
    unfixed = pushed(github, repo, MENDED, 2)

    github.calls.clear()
    with ScriptedModel() as model:
        variables = github.environment | {"REDIS_URL": redis_url, "OPENAI_BASE_URL": model.url}
        status, output, _ = chronos("backtest", "Acme/Calculator", "--json", **variables)
    found = json.loads(output)
    assert [(run["sha"], run["score"]) for run in found["runs"]] == [
        (unfixed, "unfixed"),
        (flaky, "flaky"),
        (missed, "missed"),
        (named, "named"),
    ]
    hit = found["runs"][-1]
    assert (hit["named_files"][0], hit["fix_sha"], hit["fixed_files"]) == (DIVIDE, fix, [DIVIDE])
    assert "3 != 3.5" in hit["said"] and f"Look first at {DIVIDE}" in hit["said"]
    counted = {"red_runs": 4, "scored": 2, "named": 1, "named_first": 1, "flaky": 1, "expired": 0}
    assert status == 0 and counted.items() <= found["summary"].items()

    posts = {call.path.rpartition("/")[2] for call in github.calls if call.method != "GET"}
    assert posts == {"access_tokens", "git-upload-pack"}  # a log-in and a fetch
    assert not model.requests and not (tmp_path / "data").exists()
    with Redis.from_url(redis_url) as redis:
        assert redis.dbsize() == 0

    repo.ci.logs_expired = True
    totals = report(chronos, github, "--days", "55")["summary"]
    assert (totals["expired"], totals["flaky"], totals["scored"]) == (4, 1, 0)


def test_a_pull_request_is_scored_against_its_own_branch_with_a_token_and_no_app(
    chronos, github, repo
):
    pull = repo.open_pull("rounding", files=breaks_division)
    github.settle()
    pushed(github, repo, {"README.md": "A green commit on another branch."}, 0)
    pull.push(MENDED | {"NEWS": "Mended."})
    github.settle()
    github.faults.rate_limit("GET .*/check-runs")
    github.faults.fail("GET .*/actions/runs")

    variables = {"GITHUB_API_URL": github.api_url, "GITHUB_TOKEN": repo.installation.token()}
    status, output, errors = chronos("backtest", f"{repo.html_url}.git", **variables)
    assert status == 0 and errors.count("Trying again") == 2
    assert f"The fix, {pull.head_sha[:7]}, changed: NEWS and {DIVIDE}" in output
    assert "in 1 of 1 scored run (100%): first in 1, and every one in 0." in output


def test_runs_that_prove_nothing_are_counted_apart(chronos, github, repo, monkeypatch):
    pushed(github, repo, breaks_division, 9)
    pushed(github, repo, MENDED | {f"docs/{n}.md": "Words." for n in range(20)}, 8)
    repo.ci.env["STORM"] = "yes"
    pushed(github, repo, breaks_division, 7)
    pushed(github, repo, MENDED, 6)
    repo.ci.env.clear()
    pushed(github, repo, {}, 5)  # an empty commit
    repo.ci.billing_failure = True
    pushed(github, repo, {"README.md": "Sums."}, 4)
    repo.open_pull("chronos/branch-1", files=breaks_division)
    github.settle()

    monkeypatch.setattr(backtest, "LISTING_LIMIT", 2)
    scores = [run["score"] for run in report(chronos, github)["runs"]]
    assert scores == ["left_alone", "flaky", "named", "too_wide"]
    assert report(chronos, github, "--days", "1")["runs"] == []


def test_bad_input_exits_2_and_names_the_cause(chronos, github):
    github.create_repo("acme/calculator")
    causes = {
        "not a repository's name": (["calculator"], github.environment),
        "such as acme/shop": (["acme/.."], github.environment),
        "--days must be": (["acme/calculator", "--days", "0"], github.environment),
        "It is installed on acme/calculator": (["acme/shop"], github.environment),
        "Set GITHUB_TOKEN": (["acme/calculator"], {}),
        "401": (["acme/calculator"], {"GITHUB_API_URL": github.api_url, "GITHUB_TOKEN": "wrong"}),
    }
    for cause, (args, variables) in causes.items():
        status, output, errors = chronos("backtest", *args, **variables)
        assert (status, output) == (2, "") and cause in errors
