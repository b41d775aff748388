"""The workflow that runs commands: how it is written, and when it is refused."""

import random
import subprocess
import sys

import pytest
import yaml

from bot.domain.command import COMMAND_WORKFLOW, CommandError, Fixer
from bot.domain.policy import CONFIG_PATH
from bot.fixers.dispatching import check_workflow, inputs_for
from bot.fixers.workflow import workflow_text
from bot.signals.config import parse_policy
from handlers.cli import main
from tests.fixers.finding import files_of
from tests.fixers.programs import path_with
from tests.local.project import Project

CI = """\
name: CI
on: [push, pull_request]
env:
  RETRIES: 3
  TOKEN: ${{ secrets.TOKEN }}
jobs:
  lint:
    runs-on: ubuntu-latest
    strategy: {matrix: {python: ["3.9", "3.10"]}}
    steps:
      - uses: actions/checkout@v5
      - uses: actions/setup-python@v6
        with:
          python-version: ${{ matrix.python }}
          token: ${{ secrets.TOKEN }}
          cache: pip
      - run: pip install private --index-url https://${{ secrets.INDEX }}/simple
      - run: uv sync --locked
      - run: uv run pytest
      - run: uv run ruff format --check .
  preview:
    runs-on: ubuntu-latest
    environment: preview
    steps:
      - run: prettier --write dist && ./ship
"""
FILES = {".github/workflows/ci.yml": CI, "uv.lock": ""}
SAFE = workflow_text(files_of(FILES))
FOUND = {"CI / lint (*)": "uv run ruff format ."}


def test_it_has_the_repositorys_set_up_steps_and_none_of_its_secrets():
    job = yaml.safe_load(SAFE)["jobs"]["run"]
    assert job["env"] == {"RETRIES": "3"}
    assert job["steps"][2:-2] == [
        {
            "uses": "actions/setup-python@v6",
            "with": {"python-version": "3.10"},
            "continue-on-error": True,
        },
        {"run": "uv sync --locked", "continue-on-error": True},
    ]
    check_workflow(SAFE)


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ('RETRIES: "3"', "A: ${{ secrets.NPM }}", "names a secret"),
        ('RETRIES: "3"', "A: ${{ toJSON(SECRETS) }}", "names a secret"),
        ('RETRIES: "3"', "A: ${{ '}}' && secrets['NPM'] }}", "names a secret"),
        ('RETRIES: "3"', 'A: "${{ \\x73ecrets.NPM }}"', "names a secret"),
        ("    steps:", "    environment: production\n    steps:", "names an environment"),
        ("contents: read", "contents: write", "write permission"),
        ("    steps:", "    permissions: write-all\n    steps:", "write permission"),
        ("    steps:", "    permissions: {id-token: write}\n    steps:", "write permission"),
        ("permissions:\n  contents: read", "", "sets no `permissions`"),
        ("jobs:", "jobs:\n  other:\n    uses: a/b/.github/workflows/c.yml@v1", "another workflow"),
        ("persist-credentials: false", "", "persist-credentials"),
        ('"$CHRONOS_COMMAND"', "'${{ inputs.command }}'", "writes an input into a script"),
        ("      patch:", "      diff:", "lacks the `workflow_dispatch` inputs `patch`"),
        ("jobs:", "jobs: [", "cannot be read"),
        ("jobs:", "loop: &a [*a]\njobs:", "cannot be read"),
    ],
)
def test_an_unsafe_copy_is_refused(old, new, cause):
    assert old in SAFE
    with pytest.raises(CommandError, match=cause):
        check_workflow(SAFE.replace(old, new))


def test_prettier_leaves_it_as_it_is():
    command, path = ["prettier", "--stdin-filepath", "run.yml"], {"PATH": path_with("prettier")}
    assert subprocess.check_output(command, input=SAFE, text=True, env=path) == SAFE


def test_a_patch_past_githubs_limit_is_refused():
    with pytest.raises(CommandError, match="65,000"):
        inputs_for("sha", random.Random(1).randbytes(60_000).hex(), Fixer("tidy"))


@pytest.fixture
def project(tmp_path):
    project = Project(tmp_path / "project")
    project.commit(FILES)
    return project


@pytest.fixture
def init(project, monkeypatch, capsys):
    def run(folder=project.folder):
        monkeypatch.setattr(sys, "argv", ["chronos", "init", str(folder)])
        return main(), "".join(capsys.readouterr())

    return run


def test_init_writes_a_valid_workflow_and_says_what_chronos_would_do(project, init):
    status, said = init()
    assert status == 0
    assert "CI / lint\n    uv run ruff format ." in said
    assert "with uv lock" in said and "\n  CI / preview" in said
    assert parse_policy((project.folder / CONFIG_PATH).read_bytes()).fixers == FOUND
    lint = ["actionlint", COMMAND_WORKFLOW]
    subprocess.run(lint, cwd=project.folder, env={"PATH": path_with("actionlint")}, check=True)


@pytest.mark.parametrize(
    "settings",
    [
        "# Ours\nattempts: 2",
        "\ufeffattempts: 2\r\n",
        "fixers:\n    # Ours\n    docs: make docs\nattempts: 2\n",
        "fixers:\nattempts: 2\n",
    ],
)
def test_init_keeps_what_a_person_wrote(project, init, settings):
    project.write({CONFIG_PATH: settings, COMMAND_WORKFLOW: "# mine\n"})
    status, said = init()
    written = (project.folder / CONFIG_PATH).read_bytes()
    policy = parse_policy(written)
    assert (status, policy.attempts) == (0, 2) and policy.fixers.items() >= FOUND.items()
    assert set(settings.encode().splitlines()) <= set(written.splitlines())
    assert (project.folder / COMMAND_WORKFLOW).read_text() == "# mine\n"
    assert "will not start" in said
    init()
    assert (project.folder / CONFIG_PATH).read_bytes() == written


@pytest.mark.parametrize("settings", ["fixers: {docs: make docs}\n", "fixers:\n  lint*: mine\n"])
def test_init_leaves_settings_that_it_cannot_add_to_or_need_not(project, init, settings):
    project.write({CONFIG_PATH: settings})
    assert init()[0] == 0
    assert (project.folder / CONFIG_PATH).read_text() == settings


def test_init_needs_a_repository(init, tmp_path):
    status, said = init(tmp_path)
    assert status == 2 and "not in a git repository" in said
