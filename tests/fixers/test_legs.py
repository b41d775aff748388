"""A fixer is built from one whole matrix leg, and keeps the values of its variables."""

import subprocess

import pytest

from bot.fixers.jobs import document
from bot.fixers.matrix import leg_of
from tests.fixers.finding import of_check, of_step

UNFORMATTED = "Would reformat: src/a.py\n1 file would be reformatted"
PARTS = "include: [{name: web, dir: apps/web}, {name: api, dir: services/api}]"
SYSTEMS = "os: [ubuntu-latest, macos-14]\npy: ['3.1', '3.10']"


@pytest.mark.parametrize(
    ("matrix", "name", "check", "values"),
    [
        (PARTS, "lint", "lint (api)", "api services/api"),
        (PARTS, "lint", "lint (api, services/api)", "api services/api"),
        (PARTS, "web lint ${{ matrix.name }}", "web lint api", "api services/api"),
        ("part: [web, api]\ninclude: [{part: api, dir: b}]", "a", "a (api)", "api b"),
        ("part: [web, api]\ninclude: [{part: api, dir: b}]", "a", "a (web)", "web "),
        ("cmd: [ruff, ruff format]", "a", "a (ruff format)", "ruff format"),
        ("cmd: [ruff format, ruff]", "a", "a (ruff)", "ruff"),
        ("old: [a, b]\nnew: [a, b]", "up", "up (b, a) / inner", "a b"),
        (SYSTEMS, "py${{ matrix.py }}", "py3.1", "ubuntu-latest 3.1"),
        (SYSTEMS, "a", "", "ubuntu-latest 3.10"),
        (SYSTEMS + "\nexclude: [{os: ubuntu-latest, py: '3.10'}]", "a", "", "ubuntu-latest 3.1"),
        ("os: ${{ fromJSON(needs.plan.outputs.os) }}", "a", "a (b)", ""),
        ("a: &a [*a]\ninclude: [{a: *a}, 7]", "a", "a (b)", ""),
    ],
)
def test_one_whole_leg_is_chosen(matrix, name, check, values):
    leg = leg_of(document(matrix), name, check)
    assert sorted(" ".join(leg.values()).split()) == sorted(values.split())


def fixer_of(check, job):
    files = {".github/workflows/ci.yml": f"name: CI\non: push\njobs:\n  lint:\n{job}"}
    return of_check(check, "ruff format --check .", UNFORMATTED, files)


def test_the_folder_is_that_of_the_named_row():
    job = f"""\
    strategy: {{matrix: {{{PARTS}}}}}
    steps:
      - run: ruff format --check .
        working-directory: ${{{{ matrix.dir }}}}
"""
    assert fixer_of("CI / lint (api)", job).folder == "services/api"


def test_the_command_is_that_of_the_named_leg():
    job = """\
    strategy: {matrix: {cmd: ["ruff check .", "ruff format --check ."]}}
    steps:
      - run: ${{ matrix.cmd }}
"""
    assert fixer_of("CI / lint (ruff format --check .)", job).command == "ruff format ."


@pytest.mark.parametrize(
    "setting",
    [
        "export DIRS='src\ntests'",
        'DIRS="src\n  tests"',
        "DIRS=$(printf '%s ' \\\n  src tests)",
        "if [ -d . ]\nthen\n  DIRS='src tests';\nfi",
        "if [ -d . ]; then\n  DIRS='src\ntests'\nfi",
        "if [ -d . ]; then\n  # Both.\n  DIRS='src tests'\nfi",
    ],
)
def test_a_variable_over_several_lines_keeps_its_value(setting):
    command = of_step(f"{setting}\nruff format --check $DIRS", UNFORMATTED).command
    script = f'ruff() {{ echo "$@"; }}; {command}'
    assert subprocess.check_output(["bash", "-c", script], text=True) == "format src tests\n"
