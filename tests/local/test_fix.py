"""`chronos fix` as a user runs it, on real repositories and in the real sandbox."""

import os
import pty
import signal
import subprocess
import sys
from pathlib import Path

import pytest

from sandbox.isolation import Sandbox
from tests.scenarios import calculator
from tests.scenarios.calculator import DIVIDE, TEST, breaks_division, the_fix, wrong_guess
from tests.scripted_model import (
    abstention,
    edit,
    http_error,
    patch,
    reproducing_test,
)

pytestmark = pytest.mark.slow

KEYS = ["outcome", "branch", "strategy", "attempts", "test_runs", "tokens", "explanation"]


def test_a_green_project_is_left_alone(project, fix):
    project.commit(calculator.FILES)
    status, result = fix()
    assert (status, list(result)) == (0, KEYS)
    assert (result["outcome"], result["branch"], result["test_runs"]) == ("already_green", None, 1)


def test_an_uncommitted_break_is_mitigated_on_a_branch_and_the_work_tree_stays(project, fix):
    project.commit(calculator.FILES)
    project.write(breaks_division | {"calculator/new.py": "ANSWER = 42\n"})
    before = project.git("status", "--porcelain"), project.git("rev-parse", "HEAD")
    status, result = fix()

    assert (status, result["outcome"], result["strategy"]) == (0, "mitigated", "revert")
    assert project.changed_on(result["branch"]) == [DIVIDE]
    assert project.git("show", f"{result['branch']}:calculator/new.py") == "ANSWER = 42\n"
    assert (project.git("status", "--porcelain"), project.git("rev-parse", "HEAD")) == before
    assert f"git show {result['branch']} | git apply" in result["explanation"]


def test_commits_of_prose_and_comments_cost_no_test_run(project, fix):
    project.commit(calculator.FILES)
    project.commit(breaks_division)
    for number in range(6):
        comment = f"# Note {number}\n{calculator.FILES['calculator/add.py']}"
        project.commit({"NOTES.md": f"Note {number}\n", "calculator/add.py": comment})
    assert fix()[1]["test_runs"] == 4  # Red, the re-run, the last green commit, the revert.


@pytest.mark.parametrize("needed", [(0, 63), (21, 42), (62, 55)])
def test_two_needed_hunks_of_sixty_four_are_found_within_thirty_runs(project, fix, needed):
    def tree(value):
        def settings(file):
            return "".join(f"v{n}={value}\n" + ":\n" * 7 for n in range(file * 8, file * 8 + 8))

        return {f"part{file}.sh": settings(file) for file in range(8)}

    project.commit(tree(1))
    project.commit(tree(2))
    # The log names nothing, so the ranking has nothing to go on.
    check = f"for f in part*.sh; do . ./$f; done; [ $v{needed[0]}$v{needed[1]} = 11 ]"
    _, result = fix(test=check)

    assert result["outcome"] == "mitigated"
    assert result["test_runs"] <= 30
    diff = project.git("diff", "--unified=0", "HEAD", result["branch"]).splitlines()
    assert {line for line in diff if line.startswith("+v")} == {f"+v{n}=1" for n in needed}


def test_a_partial_revert_that_hangs_is_cut_short_and_counts_as_red(project, fix, monkeypatch):
    monkeypatch.setattr("bot.effects.local_ci.HANG_SECONDS", 3)
    project.commit({"a.sh": "a=1\n", "b.sh": "b=1\n"})
    project.commit({"a.sh": "a=2\n", "b.sh": "b=2\n"})
    _, result = fix(test=". ./a.sh; . ./b.sh; [ $a = $b ] || sleep 9999; [ $a = 1 ]")
    assert project.changed_on(result["branch"]) == ["a.sh", "b.sh"]


def test_a_test_is_never_reverted(project, fix):
    project.commit(calculator.FILES)
    path = "tests/test_calculator.py"
    project.commit({path: calculator.FILES[path].replace("3.5", "4")})
    status, result = fix()
    assert (status, result["outcome"], result["branch"]) == (1, "escalated", None)
    assert "No code outside the tests has changed" in result["explanation"]


def test_a_search_that_finds_no_green_commit_says_what_it_could_not_see(project, fix, tmp_path):
    project.commit({"api/check.sh": "true\n", ".gitmodules": ""})
    project.commit({"api/check.sh": "false\n"})
    project.git("clone", "--quiet", "--depth=1", project.folder.as_uri(), tmp_path / "clone")
    status, result = fix(test="sh check.sh", folder=tmp_path / "clone/api")
    assert status == 1
    for cause in ("git fetch --unshallow", "Submodules stay", "The command ran in api", "1.\n"):
        assert cause in result["explanation"]


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_a_signal_ends_the_run_in_hand_and_leaves_no_files(project, fix, monkeypatch, number):
    project.commit({"a": "1\n"})
    project.commit({"a": "2\n"})
    runs, run = [], Sandbox.run

    def interrupted(sandbox, sha, within):
        if runs:
            signal.raise_signal(number)
        runs.append(result := run(sandbox, sha, within))
        return result

    monkeypatch.setattr(Sandbox, "run", interrupted)
    before = signal.signal(number, signal.default_int_handler)  # a shell's `&` ignores SIGINT
    with pytest.raises(SystemExit) as stop:
        fix(test="false")
    signal.signal(number, before)
    assert (stop.value.code, len(runs), runs[0].log.exists()) == (128 + number, 1, False)


def test_a_formatters_diff_is_applied_with_no_model(project, fix):
    project.commit({"shapes.py": "def area( w,h ):\n  return w*h\n"})
    _, result = fix(test=f"{Path(sys.executable).with_name('ruff')} format --no-cache --diff .")
    assert (result["outcome"], result["strategy"], result["test_runs"]) == ("fixed", "log", 2)
    assert "def area(w, h):" in project.git("show", f"{result['branch']}:shapes.py")


def test_a_failure_that_passes_when_run_again_is_flaky(project, fix, tmp_path, monkeypatch):
    project.commit(calculator.FILES | breaks_division)
    # Nothing outlives a run in the sandbox, so the change of luck has to come from outside it.
    tool = tmp_path / "bin" / "check"
    tool.parent.mkdir()
    tool.write_text('#!/bin/sh\n"$1" -m unittest\n')
    tool.chmod(0o755)
    run = Sandbox.run

    def then_lucky(sandbox, sha, within):
        result = run(sandbox, sha, within)
        tool.write_text("#!/bin/sh\n")
        return result

    monkeypatch.setattr(Sandbox, "run", then_lucky)
    status, result = fix(test=f"{tool} {sys.executable}")
    assert (status, result["outcome"], result["test_runs"]) == (1, "flaky", 2)


def test_the_model_learns_from_its_first_attempt(project, fix, model):
    project.commit(calculator.FILES | breaks_division)
    model.answers(wrong_guess, the_fix)
    status, result = fix()

    assert (status, result["outcome"], result["strategy"]) == (0, "fixed", "model")
    assert (result["attempts"], result["test_runs"]) == (2, 4)
    assert result["tokens"] > 0
    assert "0 != 3.5" in model.requests[1].text


def test_a_cheat_and_a_patch_that_needs_approval_are_never_run(project, fix, model):
    project.commit(calculator.FILES | breaks_division)
    tests = "tests/test_calculator.py"
    model.answers(
        patch(edit(tests, "    def test_divide", "    @unittest.skip('x')\n    def test_divide")),
        patch(edit(tests, "3.5", "3")),
        abstention("The test and the code disagree.", question="Should it round?"),
    )
    status, result = fix()
    assert (status, result["outcome"], result["test_runs"]) == (1, "escalated", 2)
    assert "Should it round?" in result["explanation"]


def test_a_model_error_is_named_and_the_revert_still_runs(project, fix, model):
    project.commit(calculator.FILES)
    project.commit(breaks_division)
    model.always(http_error(401, "Incorrect API key provided."))
    _, result = fix()
    assert result["outcome"] == "mitigated"
    assert "Incorrect API key" in result["explanation"]


def test_an_issue_is_reproduced_and_then_fixed_with_its_test_frozen(
    project, fix, model, tmp_path, monkeypatch
):
    # The first pass may come from warm caches, so it must set no limit for the runs after it.
    monkeypatch.setattr("bot.effects.local_ci.HANG_SECONDS", 0)
    monkeypatch.setattr("bot.effects.local_ci.HANG_FACTOR", 0.001)
    project.commit(calculator.FILES)
    issue = tmp_path / "issue.md"
    issue.write_bytes(b"\xef\xbb\xbfdivide(1, 0) crashes\r\n\r\nIt should give infinity.\r\n")
    new_test = (
        "import unittest\n\nfrom calculator.divide import divide\n\n\n"
        "class ZeroTest(unittest.TestCase):\n    def test_zero(self):\n"
        "        self.assertEqual(divide(1, 0), float('inf'))\n"
    )
    path = "tests/test_zero.py"
    mend = edit(DIVIDE, "return a / b", "return a / b if b else float('inf')")
    model.answers(
        reproducing_test(path, new_test, name="test_zero", prints="ZeroDivisionError"),
        patch(mend),
    )
    status, result = fix("--issue", issue)

    assert (status, result["outcome"]) == (0, "fixed")
    assert project.changed_on(result["branch"]) == [DIVIDE, path]
    assert project.git("show", f"{result['branch']}:{path}") == new_test


def test_an_issue_is_not_reproduced_by_a_failure_that_was_there_before(
    project, fix, model, tmp_path
):
    project.commit(calculator.FILES | breaks_division)
    (tmp_path / "issue.md").write_text("divide(1, 0) crashes")
    never_run = reproducing_test(
        "tests/zero_test.py",
        "def test_zero():\n    assert 0\n",
        name="test_zero",
        prints="assert 0",
    )
    model.answers(never_run, abstention("The tests are red already.", question="Mend them first?"))
    status, result = fix("--issue", tmp_path / "issue.md")
    assert (status, result["test_runs"]) == (1, 2)
    assert "Something other than the new test failed" in result["explanation"]


def test_an_issue_with_no_model_gets_the_likely_files(project, fix, tmp_path):
    project.commit(calculator.FILES)
    (tmp_path / "issue.md").write_text("divide(1, 0) crashes")
    status, result = fix("--issue", tmp_path / "issue.md")
    assert (status, result["outcome"]) == (1, "escalated")
    assert DIVIDE in result["explanation"]


def test_bad_input_exits_with_two_and_names_the_cause(project, fix, tmp_path):
    project.commit(calculator.FILES)
    (tmp_path / "plain").mkdir()
    (tmp_path / "wide.md").write_text("It crashes.", encoding="utf-16")
    refusals = {
        "is not a folder": fix(folder=tmp_path / "missing"),
        "not in a git repository": fix(folder=tmp_path / "plain"),
        "--test is empty": fix(test=" "),
        "no-such-program": fix(test="no-such-program"),
        "not a command that sh can read": fix(test="echo 'open"),
        "not UTF-8": fix("--issue", tmp_path / "wide.md"),
        "cannot read": fix("--issue", tmp_path / "missing.md"),
    }
    project.write({".github/chronos.yml": "attempts: 3\nattemps: 4\n"})
    refusals["chronos.yml: Line 2"] = fix()
    for cause, (status, message) in refusals.items():
        assert status == 2
        assert cause in message


def test_a_terminal_shows_progress_and_the_projects_own_modules_are_not_imported(project):
    impostors = {f"{name}/__init__.py": "raise SystemExit(9)" for name in ("handlers", "bot")}
    project.commit(calculator.FILES | impostors | {".env": "OPENAI_BASE_URL=not-an-address\n"})
    project.commit(breaks_division)
    screen, terminal = pty.openpty()
    command = [Path(sys.executable).with_name("chronos"), "fix", ".", "--test", TEST]
    options = {"cwd": project.folder, "env": os.environ | {"TERM": "xterm"}, "stderr": terminal}
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True, **options) as process:
        os.close(terminal)
        shown = b""
        with pytest.raises(OSError), os.fdopen(screen, "rb", buffering=0) as reader:
            while True:
                shown += reader.read(4096)
        assert "chronos/fix-" in process.stdout.read()
    assert process.returncode == 0
    assert b"test runs: " in shown
