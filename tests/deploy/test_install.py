"""An installed Chronos needs nothing from the checkout."""

import json
import os
import shutil
import subprocess
import sys
import sysconfig
from pathlib import Path

import pytest

from tests.local.project import Project
from tests.scenarios import calculator
from tests.scripted_model import ScriptedModel

pytestmark = pytest.mark.slow

ROOT = Path(__file__).parents[2]


def test_the_wheel_runs_fix_with_its_prompts_from_outside_the_checkout(tmp_path):
    build = [sys.executable, "-m", "hatchling", "build", "-t", "wheel", "-d", tmp_path]
    subprocess.run(build, cwd=ROOT, check=True, capture_output=True)
    shutil.unpack_archive(next(tmp_path.glob("*.whl")), tmp_path / "site", "zip")
    assert (tmp_path / "site/handlers/app-manifest.yml").is_file()
    assert not (tmp_path / "site/tests").exists()
    project = Project(tmp_path / "project")
    project.commit(calculator.FILES | calculator.breaks_division)

    # With -S no .pth file is read, so the editable install cannot stand in for the wheel.
    chronos = [sys.executable, "-SP", "-c", "from handlers.cli import main; main()"]
    search = os.pathsep.join([str(tmp_path / "site"), sysconfig.get_path("purelib")])
    with ScriptedModel() as model:
        model.answers(calculator.the_fix)
        env = {"PYTHONPATH": search, "OPENAI_BASE_URL": model.url, "XDG_CACHE_HOME": str(tmp_path)}
        printed = subprocess.check_output(
            [*chronos, "fix", ".", "--test", calculator.TEST, "--json"],
            cwd=project.folder,
            env=os.environ | env,
        )
    assert json.loads(printed)["outcome"] == "fixed"
