"""A buildpack installs requirements.txt, and so no `chronos` command."""

import subprocess
import sys
import sysconfig
from pathlib import Path

import pytest
import yaml

ROOT = Path(__file__).parents[2]


@pytest.mark.slow
@pytest.mark.parametrize("process", ["web", "worker"])
def test_each_process_starts_from_the_checkout_alone(process, tmp_path):
    python = tmp_path / "python"
    # With -S no .pth file is read, so the editable install is out of reach.
    python.write_text(f'#!/bin/sh\nexec "{sys.executable}" -S "$@"\n')
    python.chmod(0o755)
    line = yaml.safe_load((ROOT / "Procfile").read_text())[process]
    env = {"PATH": f"{tmp_path}:/usr/bin:/bin", "PYTHONPATH": sysconfig.get_path("purelib")}

    printed = subprocess.check_output(f"{line} --help", shell=True, cwd=ROOT, env=env, text=True)

    assert f"usage: chronos {process}" in printed
