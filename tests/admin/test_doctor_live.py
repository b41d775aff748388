"""`chronos doctor --live`, with each step broken in turn."""

import os
import signal

import pytest

from handlers.doctor import live
from tests.admin.printed import faults
from tests.standin import workflow

pytestmark = pytest.mark.slow
CI = ".github/workflows/ci.yml"


@pytest.fixture
def repo(github):
    return github.create_repo("acme/shop", {"a.txt": "a\n"}, test="echo fine")


@pytest.fixture
def doctor(chronos, github, redis_url, worker, monkeypatch):
    monkeypatch.setattr(live, "POLL_SECONDS", 0.05)

    def run(name="acme/shop", wait=60):
        arguments = "doctor", "--live", name, "--wait", str(wait)
        return chronos(*arguments, REDIS_URL=redis_url, **github.environment)

    return run


def is_clean(repo):
    return list(repo.branches) == ["main"] and all(each.state == "closed" for each in repo.numbered)


def test_every_step_is_tried_and_nothing_stays_open(repo, doctor):
    repo.require_signatures = True
    repo.open_pull(live.BRANCH, {"left": "by a killed check"}, title=live.TITLE)
    status, output, _ = doctor(f"{repo.html_url}.git")

    steps = [line.split(None, 2) for line in output.splitlines() if " Live " in line]
    assert status == 0 and [health for health, *_ in steps] == ["ok"] * 11
    assert {each.kind for each in repo.bot_comments} == {
        "issue_comment",
        "commit_comment",
        "pull_request_review_comment",
    }
    assert repo.drafts[0].runs and len(repo.pushes("main")) == 1 and is_clean(repo)


@pytest.mark.parametrize(
    ("refused", "step", "cure"),
    [
        ("GET .*upload-pack", "The fetch", "contents: write"),
        ("POST .*/git/commits", "The signed commit", "contents: write"),
        ("POST .*/issues$", "The issue", "issues: write"),
        ("POST .*receive-pack", "The branch", "chronos/**"),
        ("POST .*/commits/.*/comments", "The commit comment", "contents: write"),
        ("POST .*/pulls$", "The draft", "pull_requests: write"),
        ("PATCH .*/issues/comments", "The comment", "pull_requests: write"),
        ("POST .*/replies", "The review", "pull_requests: write"),
        ("GET .*/check-runs", "Starting CI", "checks: read"),
        ("GET .*/logs", "Reading a log", "actions: write"),
    ],
)
def test_a_refused_step_is_named_with_its_cure(github, repo, doctor, refused, step, cure):
    github.faults.fail(refused, times=9, status=400)
    status, output, _ = doctor()

    (fault,) = faults(output)
    assert status == 1 and f"{step} failed." in fault and cure in fault.partition("->")[2]
    assert is_clean(repo)


@pytest.mark.parametrize(
    ("trouble", "words"),
    [
        ("no signing", "web commit signing"),
        ("no pull requests", "Pull requests are switched off"),
        ("approval", "waits for a maintainer's approval"),
        ("no trigger", "No CI started in 0 seconds"),
        ("deployment", "`Preview / deploy` would deploy"),
        ("not installed", "that the App is installed"),
    ],
)
def test_a_repositorys_own_settings_are_explained(github, repo, doctor, trouble, words):
    repo.classic_signatures, repo.signs_commits = {"main"}, trouble != "no signing"
    repo.has_pull_requests = trouble != "no pull requests"
    repo.ci.needs_approval = trouble == "approval"
    if trouble == "no trigger":
        repo.push("main", {CI: workflow("true", on="workflow_dispatch")})
    elif trouble == "deployment":
        repo.push("main", {CI: workflow("true", name="Preview", job="deploy", on="pull_request")})
    name = "acme/other" if trouble == "not installed" else "acme/shop"
    status, output, _ = doctor(name, wait=0)

    assert status == 1 and words in faults(output)[0] and is_clean(repo)
    assert bool(repo.pushes(live.BRANCH)) is (trouble not in ("deployment", "not installed"))


def test_what_has_a_next_best_way_is_only_a_note(repo, doctor):
    repo.has_issues = repo.has_commit_comments = repo.allow_drafts = repo.signs_commits = False
    repo.ci.pause()
    status, output, _ = doctor(wait=0)

    notes = " ".join(line for line in output.splitlines() if line.startswith("note   Live"))
    for words in ("did not sign", "Issues are", "Commit comments are", "no drafts", "no log"):
        assert words in notes
    assert status == 0 and is_clean(repo)


def test_writes_whose_answers_were_lost_are_cleaned_up_too(github, repo, doctor):
    github.faults.fail("POST .*/(issues|pulls)$", times=2, after=True)
    github.faults.fail("PATCH .*/(issues|pulls)/[0-9]+$", times=2)
    _, output, _ = doctor(wait=0)

    assert "try later" in faults(output)[0] and len(repo.numbered) == 2 and is_clean(repo)


def test_ctrl_c_still_cleans_up(github, repo, doctor, request):
    # A background job inherits an ignored SIGINT.
    inherited = signal.signal(signal.SIGINT, signal.default_int_handler)
    request.addfinalizer(lambda: signal.signal(signal.SIGINT, inherited))
    repo.ci.pause()
    github.faults.before("GET .*/jobs", lambda: os.kill(os.getpid(), signal.SIGINT))

    assert doctor()[0] == 130 and repo.drafts and is_clean(repo)


def test_a_persons_commit_on_its_branch_is_left_alone_and_reported(github, repo, doctor):
    github.faults.before("POST .*/reviews", lambda: repo.push(live.BRANCH, {"mine": "work"}))
    _, output, _ = doctor(wait=0)

    assert "someone else's commit" in faults(output)[-1] and "Delete the branch" in output
    assert repo.read(live.BRANCH, "mine") == "work"


@pytest.mark.parametrize("arguments", [("--live", "shop"), ("--live", ""), ("--wait", "nan")])
def test_bad_arguments_are_refused_before_anything_is_tried(chronos, arguments):
    status, output, errors = chronos("doctor", *arguments)
    assert (status, output) == (2, "") and "chronos doctor:" in errors
