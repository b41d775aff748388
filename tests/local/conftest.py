import json
import sys

import pytest

from handlers.cli import main
from tests.local.project import Project
from tests.scenarios.calculator import TEST
from tests.scripted_model import ScriptedModel


@pytest.fixture(autouse=True)
def no_settings(monkeypatch, tmp_path):
    for name in ("OPENAI_API_KEY", "OPENAI_BASE_URL", "ANTHROPIC_API_KEY", "ANTHROPIC_BASE_URL"):
        monkeypatch.delenv(name, raising=False)
    for name in ("XDG_CACHE_HOME", "XDG_CONFIG_HOME"):
        monkeypatch.setenv(name, str(tmp_path / name))


@pytest.fixture
def project(tmp_path):
    return Project(tmp_path / "project")


@pytest.fixture
def model(monkeypatch):
    with ScriptedModel() as model:
        monkeypatch.setenv("OPENAI_BASE_URL", model.url)
        yield model


@pytest.fixture
def fix(project, monkeypatch, capsys):
    def run(*more, test=TEST, folder=project.folder):
        words = ["chronos", "fix", str(folder), "--test", test, "--json", *map(str, more)]
        monkeypatch.setattr(sys, "argv", words)
        status = main()
        out, err = capsys.readouterr()
        return status, json.loads(out) if out else err

    return run
