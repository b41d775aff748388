"""Runs that cancel each other, wait for a person, or are dispatched."""

import io
import shutil
import zipfile

import pytest

from tests.standin.test_ci import CI, verdicts

GROUPED = """
on: push
concurrency: {group: 'ci-${{ github.ref }}', cancel-in-progress: CANCELS}
jobs:
  test:
    steps:
      - uses: actions/checkout@v4
      - run: test ! -e slow || sleep 600
  gate:
    needs: test
    if: always()
    steps:
      - if: contains(needs.*.result, 'cancelled')
        run: exit 1
"""
BY_HAND = """
run-name: Say ${{ inputs.word }}
on: {workflow_dispatch: {inputs: {word: {required: true}, commit: {default: main}}}}
jobs:
  say:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v4
        with: {ref: '${{ inputs.commit }}'}
      - run: mkdir "$RUNNER_TEMP/out"; echo "OUT=$RUNNER_TEMP/out" >> "$GITHUB_ENV"
      - env: {WORD: '${{ inputs.word }}'}
        run: echo "$WORD $(cat answer)" | tee "$OUT/said" "$OUT/.hidden"; exit 1
      - uses: actions/upload-artifact@v4
        if: always()
        with: {name: result, path: '${{ runner.temp }}/out'}
"""
DISPATCH = "/actions/workflows/ci.yml/dispatches"


def test_a_newer_run_cancels_one_in_progress_whose_gate_then_fails(github, repo):
    [old] = repo.runs(repo.push("main", {CI: GROUPED.replace("CANCELS", "true"), "slow": ""}))
    github.wait_for(lambda: old.jobs)
    [new] = repo.runs(repo.push("main", {"slow": None}))
    github.settle()

    assert (old.conclusion, new.conclusion) == ("cancelled", "success")
    assert verdicts(old) == {"test": "cancelled", "gate": "failure"}


def test_a_rerun_joins_its_group_and_evicts_the_pending_run(github, repo):
    [old] = repo.runs(repo.push("main", {CI: GROUPED.replace("CANCELS", "false")}))
    github.settle()
    repo.ci.pause()
    first, second = (repo.runs(repo.push("main", {"notes": word}))[0] for word in "ab")
    assert (first.status, second.status) == ("queued", "pending")
    old.rerun()
    repo.ci.resume()
    github.settle()

    assert [run.conclusions for run in (old, first, second)] == [
        ["success", "success"],
        ["success"],
        ["cancelled"],
    ]


def test_fail_fast_cancels_later_legs_and_an_environment_waits(github, repo):
    repo.ci.staggered_legs, repo.ci.protected_environments = True, {"live"}
    jobs = """
  test: {strategy: {matrix: {leg: [a, b]}}, steps: [run: exit 1]}
  ship: {environment: live, steps: [run: 'true']}
"""
    [run] = repo.runs(repo.push("main", {CI: f"on: push\njobs:{jobs}"}))
    github.settle()
    assert run.status == "waiting"
    assert verdicts(run) == {"test (a)": "failure", "test (b)": "cancelled", "ship": None}

    run.approve()
    github.settle()
    assert (run.conclusion, verdicts(run)["ship"]) == ("failure", "success")


def test_a_step_runs_in_its_default_folder_and_can_diff_against_the_base(github, repo):
    flow = """
on: pull_request
defaults: {run: {working-directory: shop}}
jobs:
  test:
    steps:
      - uses: actions/checkout@v4
      - run: git fetch -q origin $GITHUB_BASE_REF; pwd
      - run: echo changed $(git diff --name-only origin/${{ github.base_ref }}...HEAD)
"""
    repo.push("main", {CI: flow})
    [run] = repo.open_pull("topic", {"shop/a": "1"}).runs
    github.settle()

    assert "Z /home/runner/work/quiz/quiz/shop\n" in run.jobs[0].log
    assert "Z changed shop/a\n" in run.jobs[0].log


@pytest.mark.parametrize("use_act", [False, pytest.param(True, marks=pytest.mark.slow)])
def test_a_dispatched_run_takes_inputs_and_leaves_an_artifact(github, repo, api, use_act):
    if use_act and not shutil.which("act"):
        pytest.skip("act is not installed")
    repo.push("main", {CI: BY_HAND})
    inputs = {"word": "hello", "commit": repo.push("topic", {"answer": "7"})}
    github.settle()
    repo.ci.use_act = use_act
    assert api.post(DISPATCH, json={"ref": "main", "inputs": inputs}).status_code == 204
    github.settle()

    [run] = api.get("/actions/runs", params={"event": "workflow_dispatch"}).json()["workflow_runs"]
    assert (run["display_title"], run["conclusion"]) == ("Say hello", "failure")
    [artifact] = api.get(f"{run['url']}/artifacts").json()["artifacts"]
    content = api.get(artifact["archive_download_url"], follow_redirects=True).content
    archive = zipfile.ZipFile(io.BytesIO(content))
    assert {name: archive.read(name) for name in archive.namelist()} == {"said": b"hello 7\n"}


def test_a_dispatch_is_held_to_githubs_limits(repo, api):
    def refusal(ref="main", **inputs):
        return api.post(DISPATCH, json={"ref": ref, "inputs": inputs}).json()["message"]

    assert "does not have 'workflow_dispatch'" in refusal()
    sha = repo.push("main", {CI: BY_HAND})
    assert "No ref found" in refusal(sha, word="a")
    assert "Required input 'word'" in refusal()
    assert "Unexpected inputs" in refusal(word="a", other="b")
    assert "too large" in refusal(word="a" * 65_536)
    assert api.post(DISPATCH.replace("ci.", "no."), json={"ref": "main"}).status_code == 404
