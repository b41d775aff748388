"""What a command leaves behind is a stranger's text."""

import pytest

from bot.domain.command import Asker, CommandError, CommandRun, Fixer
from bot.fixers.results import OUTPUT_LENGTH, Leftovers, changes_of, judge
from sandbox.capture import LARGEST_DIFF
from sandbox.repository import AUTHOR, Change, Repository


def diff(path, header=""):
    names = f"diff --git a/{path} b/{path}\n{header}--- a/{path}\n+++ b/{path}\n"
    return f"{names}@@ -1 +1 @@\n-a\n+b\n".encode()


def judged(diff, exit_code=0, output="", paths=(), asker=Asker.CHECK):
    run = CommandRun("1", Fixer("tidy", paths=paths), asker, "base", 0)
    return judge(run, Leftovers(exit_code, output, diff), ["legal/"], "Install it.")


@pytest.mark.parametrize(
    ("left", "cause"),
    [
        ((b"",), "changed nothing"),
        ((b"", 2), "exit code 2"),
        ((b"", 127, "bash: line 1: ruff: command not found"), "`ruff` is not installed. Install"),
        ((b"", 2, "error: Failed to spawn: `black`"), "`black` is not installed"),
        ((diff("a.py"), 124), "did not finish in time"),
        ((b"x" * (LARGEST_DIFF + 1),), "over the limit of 4 MB"),
        ((b"hello\n",), "malformed"),
        ((diff("a.py") + b"+more\n",), "malformed"),
        ((diff("a.py") + b"\xff",), "not UTF-8"),
        ((diff("../a.py"),), "outside the checkout"),
        ((diff(".git/hooks/pre-push"),), "outside the checkout"),
        ((diff("/etc/passwd"),), "outside the checkout"),
        ((diff("link", "index 1111111..2222222 120000\n"),), "symlink"),
        ((diff(".github/workflows/ci.yml"),), "protected"),
        ((diff("legal/terms.md"),), "protected"),
        ((diff("b.py"), 0, "", ("a.py",)), "did not complain of, such as `b.py`"),
    ],
)
def test_a_bad_result_changes_nothing_and_names_its_cause(left, cause):
    result = judged(*left)
    assert cause in result.problem
    assert not result.changed


def test_a_tool_that_mends_part_and_fails_has_still_changed_something():
    result = judged(diff("a.py") + diff(".github/workflows/ci.yml"), 1, paths=("a.py",))
    assert (result.changed, result.problem) == (True, "")


def test_for_the_model_the_output_is_the_result():
    token = "ghp_" + "a1B2c3D4e5" * 3 + "f6G7h8"
    result = judged(b"", 1, f"{token}\n" + "line\n" * 10_000 + "last", asker=Asker.MODEL)
    assert (result.problem, result.exit_code) == ("", 1)
    assert token not in result.output and result.output.endswith("last")
    assert len(result.output) < OUTPUT_LENGTH + 10


def test_only_the_files_complained_of_are_changed(tmp_path):
    repo = Repository(tmp_path / "repo")
    sha = repo.write(None, [Change(name, None, b"a\n") for name in ("a.py", "b.py")], "A", AUTHOR)
    changes = changes_of(repo, sha, diff("a.py") + diff("b.py"), ["a.py"])
    assert changes == [Change("a.py", b"a\n", b"b\n")]
    with pytest.raises(CommandError, match="does not apply"):
        changes_of(repo, sha, diff("c.py"))
