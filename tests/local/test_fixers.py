"""`chronos fix` with real formatters, lockers and generators."""

import subprocess

import pytest

from sandbox.isolation import isolation_problem
from tests.fixers import projects
from tests.fixers.programs import path_with
from tests.scenarios import calculator
from tests.scenarios.calculator import DIVIDE, TEST, breaks_division, guess
from tests.scripted_model import call, patch

pytestmark = pytest.mark.slow

MESSY_PYTHON = ("my app.py", "x = {  'a':1}\n", 'x = {"a": 1}\n')
UNUSED_IMPORT = ("app.py", "import os\nx = 1\n", "x = 1\n")
MESSY_SCRIPT = ("app.js", "console.log( 1 )\n", "console.log(1);\n")
ESLINT = {"eslint.config.mjs": 'export default [{ rules: { semi: "error" } }];\n'}


@pytest.fixture
def using(monkeypatch):
    return lambda *programs, age="new": monkeypatch.setenv("PATH", path_with(*programs, age=age))


@pytest.mark.parametrize(
    ("age", "check", "file"),
    [
        ("new", "ruff format --check .", MESSY_PYTHON),
        ("old", "ruff --no-fix .", UNUSED_IMPORT),
        ("old", "black --check .", MESSY_PYTHON),
        ("new", "isort --check-only .", ("app.py", "import b\nimport a\n", "import a\nimport b\n")),
        ("old", "prettier --list-different app.js", MESSY_SCRIPT),
        ("old", "biome ci app.js", MESSY_SCRIPT),
        ("new", "biome ci app.js", MESSY_SCRIPT),
        ("new", "eslint app.js", ("app.js", "alert(1)\n", "alert(1);\n")),
    ],
)
def test_a_tool_mends_what_it_reports(project, fix, using, age, check, file):
    using(check.split()[0], age=age)
    path, before, after = file
    project.commit(ESLINT | {path: before})
    status, result = fix(test=check)
    assert (status, result["outcome"], result["test_runs"] <= 3) == (0, "fixed", True)
    assert project.git("show", f"{result['branch']}:{path}") == after


def test_a_chain_of_checks_is_mended_one_complaint_after_another(project, fix, using):
    using("black", "isort")
    project.commit({"a.py": "x=1\n", "b.py": "import b\nimport a\n"})
    status, result = fix(test="black --check . && isort --check .")
    assert (status, project.changed_on(result["branch"])) == (0, ["a.py", "b.py"])


def test_a_wider_command_changes_only_the_files_that_the_check_named(project, fix, using):
    using("black")
    settings = {".github/chronos.yml": "fixers:\n  '*': black .\n"}
    project.commit(settings | {"new.py": "x=1\n", "legacy.py": "y=2\n"})
    status, result = fix(test="black --check new.py")
    assert (status, project.changed_on(result["branch"])) == (0, ["new.py"])


def test_a_generated_file_is_regenerated(project, fix):
    project.commit(projects.GENERATED | projects.changes_the_schema)
    status, result = fix(test=projects.GENERATE)
    assert (status, project.changed_on(result["branch"])) == (0, ["colours.py"])


def test_a_stale_lock_file_is_written_again(project, fix, using):
    using("uv")
    project.write(projects.LOCKED)
    subprocess.run(["uv", "lock", "--quiet", "--offline"], cwd=project.folder, check=True)
    project.commit(projects.adds_a_dependency)
    status, result = fix(test="uv lock --check")
    assert (status, project.changed_on(result["branch"])) == (0, ["uv.lock"])


def test_what_no_fixer_can_mend_is_not_reverted(project, fix):
    project.commit({"app.py": "x = 1\n"})
    project.commit({"app.py": "import os\nx = undefined\n"})
    status, result = fix(test="ruff check .")
    assert (status, result["outcome"]) == (1, "escalated")
    assert "undefined" in result["explanation"]


def test_a_missing_program_is_named(project, fix):
    project.commit({".github/chronos.yml": "fixers:\n  '*': tidy-everything\n"})
    status, result = fix(test="echo 'Error: untidy'; false")
    assert (status, result["branch"]) == (1, None)
    assert "tidy-everything is not installed" in result["explanation"]


def test_the_fixer_tidies_the_models_patch_and_spends_no_attempt(project, fix, model, using):
    using("black")
    project.commit(calculator.FILES | breaks_division | {".github/chronos.yml": "attempts: 1\n"})
    model.answers(guess("a/b"))
    status, result = fix(test=f"{TEST} && black --check calculator")
    assert (status, result["outcome"]) == (0, "fixed")
    assert project.git("show", f"{result['branch']}:{DIVIDE}") == calculator.FILES[DIVIDE]


def test_the_model_runs_a_command_and_only_what_it_submits_is_kept(project, fix, model):
    if problem := isolation_problem():
        pytest.skip(problem)
    project.commit(calculator.FILES | breaks_division)
    model.answers(
        call("run", command="echo $((6 * 7))0; echo scrap > scrap.txt"),
        call("run", command=f"sed -i 's|//|/|' {DIVIDE}"),
        call("submit", **patch(quotes=[(DIVIDE, "return a // b")]).calls[0][1], keep_run=2),
    )
    status, result = fix()
    assert "420" in str(model.requests[1]["messages"][-1])
    assert (status, result["strategy"]) == (0, "model")
    assert project.changed_on(result["branch"]) == [DIVIDE]
    assert project.git("status", "--porcelain") == ""
