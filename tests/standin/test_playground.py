import subprocess

import pytest
from rich.console import Console

from tests.standin import importing
from tests.standin.conftest import CHECK
from tests.standin.playground import News, act_on


def test_a_copy_keeps_its_history_and_runs_ancestors_until_one_is_green(github, tmp_path):
    folder = tmp_path / "my quiz"
    (folder / ".github/workflows").mkdir(parents=True)
    (folder / ".github/workflows/deploy.yml").write_text("on: push")
    git = ["git", "-C", folder, "-c", "user.name=Ada", "-c", "user.email=ada@example.com"]
    subprocess.run([*git, "init", "-q"], check=True)
    for answer in ("1", "42", "41"):
        (folder / "answer").write_text(answer)
        subprocess.run([*git, "add", "."], check=True)
        subprocess.run([*git, "commit", "-qm", f"Say {answer}"], check=True)
    (folder / "answer").write_text("40")

    repo, (head, *ancestors) = importing.copy(github, folder, CHECK)
    runs = list(importing.run_ancestors(repo, ancestors))

    assert [run.conclusion for run in runs] == ["failure", "success"]
    assert repo.read(head, "answer") == "40"
    assert repo.git.changed(ancestors[1], head) == ["answer"]
    assert [commit.author.name for commit in repo.git.log("main")] == ["Ada"] * 3


def test_a_folder_without_git_is_refused_by_name(github, tmp_path):
    with pytest.raises(importing.NotImportable, match="nowhere is not in a git work tree"):
        importing.copy(github, tmp_path / "nowhere", "true")


def test_each_change_is_shown_once_and_a_reply_lands_where_chronos_spoke(github, repo):
    def shown():
        console = Console(width=100)
        with console.capture() as screen:
            for item in news.latest():
                console.print(item)
        return screen.get()

    news = News(repo)
    draft = repo.open_pull("chronos/main", {"answer": "42"}, by=github.bot, draft=True)
    comment = draft.comment("<!-- marker -->Looking", by=github.bot)
    github.settle()
    first = shown()
    comment.edit("<details><summary>Why</summary>A typo</details>")

    assert all(part in first for part in ("Looking", "+42", "CI success on chronos/main"))
    assert "marker" not in first
    assert "A typo" in shown()
    assert shown() == ""
    act_on(repo, "try the cache")
    assert draft.comments[-1].body == "@chronos try the cache"
    act_on(repo, ":merge")
    assert draft.merged
