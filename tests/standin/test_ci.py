import io
import shutil
import zipfile

import pytest

from tests.standin import workflow
from tests.standin.conftest import CHECK
from tests.standin.expressions import holds
from tests.standin.state import DAY, iso, now

CI = ".github/workflows/ci.yml"
PIPELINE = """
on: push
jobs:
  test:
    runs-on: ubuntu-latest
    strategy: {matrix: {leg: [steady, flaky]}}
    steps:
      - run: |
          echo '<testsuite/>' > junit.xml
          echo '::warning file=a.py,line=3::Look here'
          test ${{ matrix.leg }} = steady -o $GITHUB_RUN_ATTEMPT = 2
      - uses: actions/upload-artifact@v4
        if: failure()
        with: {name: results, path: junit.xml}
  deploy:
    needs: test
    environment: production
    runs-on: ubuntu-latest
    steps: [run: echo deployed]
"""


def verdicts(run):
    return {job.name: job.conclusion for job in run.jobs}


def test_a_red_commit_has_a_log_in_the_format_of_actions(github, repo, api):
    sha = repo.push("main", {"answer": "41\n"})
    github.settle()

    [run] = api.get("/actions/runs", params={"head_sha": sha, "status": "failure"}).json()[
        "workflow_runs"
    ]
    [job] = api.get(run["jobs_url"]).json()["jobs"]
    log = api.get(f"{job['url']}/logs", follow_redirects=True)

    assert log.url.port != api.base_url.port
    assert log.text.startswith("\ufeff20")
    assert "Z wrong answer in /home/runner/work/quiz/quiz\n" in log.text
    assert "Z ##[error]Process completed with exit code 3.\n" in log.text
    assert api.get(f"{job['check_run_url']}/annotations").json()[0]["path"] == ".github"
    assert api.get(f"/commits/{sha}/status").json()["state"] == "pending"
    repo.ci.logs_expired = True
    assert api.get(f"{job['url']}/logs").status_code == 410


def test_rerunning_failed_jobs_keeps_the_passed_ones_and_runs_dependants(github, repo, api):
    [run] = repo.runs(repo.push("main", {CI: PIPELINE}))
    github.settle()
    assert verdicts(run) == {
        "test (steady)": "success",
        "test (flaky)": "failure",
        "deploy": "skipped",
    }
    [artifact] = api.get(f"{run.url}/artifacts").json()["artifacts"]
    archive = api.get(artifact["archive_download_url"], follow_redirects=True).content
    assert zipfile.ZipFile(io.BytesIO(archive)).namelist() == ["junit.xml"]
    assert run.jobs[0].annotations[0]["start_line"] == 3

    repo.ci.pause()
    assert [api.post(f"{run.url}/rerun-failed-jobs").status_code for _ in range(2)] == [201, 403]
    repo.ci.resume()
    github.settle()

    assert run.conclusions == ["failure", "success"]
    checks = api.get(f"/commits/{run.head_sha}/check-runs").json()["check_runs"]
    assert [check["conclusion"] for check in checks] == ["success"] * 3
    run.backdate(days=31)
    assert "over a month ago" in api.post(f"{run.url}/rerun").text
    recent = api.get("/actions/runs", params={"created": f">={iso(now() - DAY)}"}).json()
    assert [each["id"] for each in recent["workflow_runs"]] == [repo.runs()[0].id]


def test_a_pull_request_is_tested_merged_and_not_at_all_on_a_conflict(github, repo):
    repo.push("innocent", {"notes": "1"})
    repo.push("clashing", {"answer": "40\n"})
    repo.push("main", {"answer": "41\n"})
    innocent, clashing = repo.open_pull("innocent"), repo.open_pull("clashing")
    github.settle()

    assert [run.conclusion for run in innocent.runs] == ["failure"]
    assert clashing.runs == []


@pytest.mark.parametrize(
    ("on", "message", "starts"),
    [
        ("[push]", "Edit", True),
        ("[push]", "Edit [skip ci]", False),
        ("{push: {branches: ['*']}}", "Edit", False),
        ("{push: {branches: ['**', '!chronos/**']}}", "Edit", True),
        ("{push: {tags: ['v*']}}", "Edit", False),
        ("{push: {paths: ['**.py']}}", "Edit", False),
        ("{push: {paths-ignore: ['docs/**']}}", "Edit", False),
    ],
)
def test_filters_decide_what_starts(github, on, message, starts):
    repo = github.create_repo("acme/quiz", {CI: workflow("true", on=on)})

    assert bool(repo.runs(repo.push("team/topic", {"docs/a.md": "a"}, message))) == starts


@pytest.mark.parametrize(
    ("condition", "expected"),
    [
        ("github.event.pull_request.draft == false", False),
        ("${{ !github.event.pull_request.draft || github.actor == 'ME' }}", True),
        ("!startsWith(github.head_ref, 'chronos/') && always()", False),
        ("github.event.missing.draft == false", True),
        ("github.actor != 'it''s && me'", True),
    ],
)
def test_conditions_read_as_on_actions(condition, expected):
    facts = {"event": {"pull_request": {"draft": True}}, "actor": "me", "head_ref": "chronos/1"}

    assert holds(condition, {"github": facts}, "success") == expected


def test_runs_can_await_approval_time_out_or_never_start(github, repo):
    github.settle()
    repo.ci.needs_approval = repo.ci.billing_failure = True
    [run] = repo.open_pull("topic", {"notes": "1"}, fork=True).runs
    assert run.conclusion == "action_required"
    run.approve()
    github.settle()
    assert (run.jobs[0].steps, run.jobs[0].log) == ([], None)
    assert "spending limit" in run.jobs[0].annotations[0]["message"]

    repo.ci.billing_failure = False
    slow = workflow("sleep 60").replace("    steps:", "    timeout-minutes: 0.002\n    steps:")
    runs = repo.runs(repo.push("main", {CI: slow, ".github/workflows/bad.yml": "on: ["}))
    github.settle()
    assert [run.conclusion for run in runs] == ["startup_failure", "cancelled"]
    assert verdicts(runs[1]) == {"test": "cancelled"}


def test_scheduled_and_downstream_workflows_start(github):
    files = {
        CI: workflow("true", name="Nightly", on="{schedule: [cron: '0 0 * * *']}"),
        ".github/workflows/after.yml": workflow(
            "false", on="{workflow_run: {workflows: [Nightly]}}"
        ),
    }
    repo = github.create_repo("acme/quiz", files)
    repo.ci.schedule()
    github.settle()

    outcomes = [(run.event, run.conclusion) for run in repo.runs()]
    assert outcomes == [("schedule", "success"), ("workflow_run", "failure")]


def test_a_merge_queue_ejects_an_entry_that_clashes_with_one_ahead(github):
    repo = github.create_repo("acme/quiz", test="test ! -e a -o ! -e b")
    pulls = [repo.open_pull(name, {name: "1"}) for name in "abc"]
    repo.ci.pause()
    for pull in pulls:
        pull.enqueue()
    repo.ci.resume()
    github.settle()

    assert [pull.merged for pull in pulls] == [True, False, True]
    assert repo.read("main", "b") is None


def test_other_ci_reports_a_status_or_a_check_with_output(github, repo, api):
    repo.ci.external("jenkins", CHECK)
    repo.ci.external("circle", CHECK, kind="check")
    sha = repo.push("topic", {"answer": "41\n"})
    github.settle()

    assert api.get(f"/commits/{sha}/status").json()["state"] == "failure"
    [check] = api.get(f"/commits/{sha}/check-runs").json()["check_runs"]
    assert check["output"]["text"] == "wrong answer in /build\n"


@pytest.mark.slow
@pytest.mark.skipif(not shutil.which("act"), reason="act is not installed")
def test_act_runs_the_same_workflow(github, repo):
    github.settle()
    repo.ci.use_act = True
    [red] = repo.runs(repo.push("main", {"answer": "41\n"}))
    [green] = repo.open_pull("fix", {"answer": "42\n"}).runs
    github.settle()

    assert (red.conclusion, green.conclusion) == ("failure", "success")
    assert "Z wrong answer in /home/runner/work/quiz/quiz\n" in red.jobs[0].log
    assert "##[error]Process completed with exit code 3." in red.jobs[0].log
