import os
import subprocess

import pygit2
import pytest


@pytest.fixture
def git(repo, tmp_path):
    """Runs git in a clone made with the App's token."""
    folder = tmp_path / "clone"
    folder.mkdir()

    def run(*args):
        argv = ["git", "-c", "user.name=App", "-c", "user.email=app@example.com", *args]
        env = {"PATH": os.environ["PATH"], "GIT_TERMINAL_PROMPT": "0"}
        return subprocess.run(argv, cwd=folder, env=env, capture_output=True, text=True)

    login = f"//x-access-token:{repo.installation.token()}@"
    assert run("clone", repo.clone_url.replace("//", login), ".").returncode == 0
    run.folder = folder
    return run


def commit_and_push(git, path, text):
    (git.folder / path).write_text(text)
    git("commit", "-am", "Change")
    return git("push", "origin", "HEAD:refs/heads/fix")


def test_the_apps_push_moves_its_pull_request_and_starts_ci(github, repo, git):
    commit_and_push(git, "answer", "41\n")
    pull = repo.open_pull("fix")
    commit_and_push(git, "answer", "42")
    github.settle()

    assert [run.conclusion for run in pull.runs] == ["failure", "success"]
    assert [push.by for push in repo.pushes("fix")] == [github.bot] * 2
    assert git("push", "origin", "HEAD:refs/pull/9/head").returncode != 0


def test_the_app_cannot_edit_a_workflow(repo, git):
    refused = commit_and_push(git, ".github/workflows/ci.yml", "on: push")

    assert "without `workflows` permission" in refused.stderr
    assert repo.tip("fix") is None


def test_a_signature_rule_reaches_pygit2_as_the_refs_status(repo, git):
    repo.require_signatures = True
    assert "rule violations" in commit_and_push(git, "answer", "41\n").stderr
    statuses = []

    class Callbacks(pygit2.RemoteCallbacks):
        def push_update_reference(self, refname, message):
            statuses.append(message)

    remote = pygit2.Repository(git.folder).remotes["origin"]
    remote.push(["refs/heads/main:refs/heads/fix"], Callbacks())

    assert statuses == ["push declined due to repository rule violations"]


def test_an_expired_token_cannot_fetch(github, git):
    github.expire_tokens()

    assert "Authentication failed" in git("fetch").stderr


def test_a_hook_can_slip_a_persons_commit_in_before_the_apps_push(github, repo, git):
    github.faults.before("POST .*git-receive-pack", lambda: repo.push("fix", {"mine": "1"}))

    assert commit_and_push(git, "answer", "41\n").returncode != 0
    assert repo.read("fix", "mine") == "1"


def test_the_api_refuses_a_new_branch_that_lags_behind_a_workflow(repo, api):
    old = repo.tip("main")
    new = repo.push("main", {".github/workflows/other.yml": "on: fork"})

    answers = [api.post("git/refs", json={"ref": "refs/heads/a", "sha": sha}) for sha in (old, new)]

    assert [answer.status_code for answer in answers] == [403, 201]
    assert repo.tip("a") == new
