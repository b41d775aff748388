"""`chronos lint`, on real git repositories."""

import json
import subprocess

import pytest

from handlers.cli import main

TEST = "def test_total():\n    assert total(7, 6) == {}\n"
COMMITS = {
    "root": {"cart.py": "def total(a, b):\n    return a + b\n", "test_cart.py": TEST.format(13)},
    "fix": {"cart.py": "def total(a, b):\n    return a * b  # noqa\n"},
    "update": {"test_cart.py": TEST.format(42)},
    "skip": {"test_cart.py": "@pytest.mark.skip\n" + TEST.format(42)},
    "lock": {"\x1b[31m.lock": "a\n"},
}


def git(folder, *words):
    settings = ["-c", "user.name=A", "-c", "user.email=a@localhost", "-c", "commit.gpgsign=false"]
    return subprocess.check_output(["git", *settings, *words], cwd=folder, text=True).strip()


@pytest.fixture(scope="module")
def repo(tmp_path_factory):
    folder = tmp_path_factory.mktemp("shop")
    git(folder, "init", "-q")
    for name, files in COMMITS.items():
        for path, text in files.items():
            (folder / path).write_text(text)
        git(folder, "add", ".")
        git(folder, "commit", "-qm", name)
        git(folder, "branch", name)
    return folder


@pytest.fixture
def chronos_lint(repo, monkeypatch, capsys):
    def run(*words):
        monkeypatch.chdir(repo)
        monkeypatch.setattr("sys.argv", ["chronos", "lint", *map(str, words)])
        return main(), *capsys.readouterr()

    return run


@pytest.mark.parametrize(
    ("words", "result", "status"),
    [
        ("root", "passed", 0),
        ("--mends Test fix", "passed", 0),
        ("--mends lint fix", "held", 1),
        ("update", "held", 1),
        ("--pull-request update", "flagged", 0),
        ("--pull-request skip", "held", 1),
        ("lock", "refused", 1),
    ],
)
def test_a_commit_gets_the_furthest_result_that_it_could(chronos_lint, repo, words, result, status):
    code, out, _ = chronos_lint("--json", *words.split())
    answer = json.loads(out)

    assert (code, answer["result"]) == (status, result)
    assert answer["commit"] == git(repo, "rev-parse", words.split()[-1])
    assert bool(answer["findings"]) == (result != "passed")


def test_the_text_names_each_finding_and_keeps_escapes_from_the_terminal(chronos_lint):
    _, out, _ = chronos_lint("--pull-request", "update", "lock")

    assert "flagged changed-expectation test_cart.py: " in out
    assert "After: `assert total(7, 6) == 42`." in out
    assert "refused lock-file \\x1b[31m.lock: " in out


@pytest.mark.parametrize(
    ("name", "cause"),
    [("absent", "no single commit"), ("", "no single commit"), ("fix..skip", "is a range")],
)
def test_a_bad_name_is_explained_and_the_other_commits_are_judged(chronos_lint, name, cause):
    status, out, err = chronos_lint(name, "root")

    assert (status, out.split()[1]) == (2, "passed")
    assert cause in err


def test_bare_shallow_and_missing_repositories(chronos_lint, repo, tmp_path):
    git(tmp_path, "clone", "-q", "--bare", "--depth=2", repo.as_uri(), "two")

    assert chronos_lint("--repo", tmp_path / "two", "HEAD")[0] == 1
    assert "shallow clone" in chronos_lint("--repo", tmp_path / "two", "HEAD~")[2]
    assert "not in a git repository" in chronos_lint("--repo", tmp_path / "none", "HEAD")[2]
