"""The real formatters, which script/test-tools installs in a new and an old version."""

import os
import shutil
import sys
from pathlib import Path

import pytest

TOOLS = Path(__file__).parents[2] / ".tools"


def path_with(*programs, age="new"):
    """A PATH that has these programs. The test is skipped if one is missing."""
    folders = [TOOLS / age / "bin", TOOLS / age / "node_modules/.bin"]
    own = os.pathsep.join(map(str, folders))
    others = (
        Path(sys.executable).parent,
        os.environ["PATH"],
        TOOLS / "conda/bin",
        TOOLS / "uv/bin",
    )
    whole = os.pathsep.join([own, *map(str, others)])
    for program in programs:
        if not shutil.which(program, path=own if age == "old" else whole):
            pytest.skip(f"{program} is not installed: run script/test-tools")
    return whole
