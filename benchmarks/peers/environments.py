"""Virtual environments under the work folder, made when they are missing."""

import fcntl
import shutil
import subprocess
import sys
from pathlib import Path

from benchmarks.peers.cases import BenchmarkError

PINS = {
    "mini-swe-agent": ("mini", ["mini-swe-agent==2.4.6", "litellm==1.114.2"]),
    "aider": ("aider", ["aider-chat==0.86.2"]),
    "pytest": ("pytest", ["pytest==8.3.5"]),
}
"""For each environment, a program that shows it is whole, and its requirements."""


def environment(work: Path, name: str) -> Path:
    program, requirements = PINS[name]
    folder = work / name
    with (work / f"{name}.lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not (folder / "bin" / program).exists():
            subprocess.run([sys.executable, "-m", "venv", "--clear", folder], check=True)
            pip = [folder / "bin/python", "-m", "pip", "install", "--quiet"]
            if subprocess.run([*pip, *requirements], check=False).returncode:
                shutil.rmtree(folder)  # half an install could pass for a whole one next time
                raise BenchmarkError(f"pip could not install {' '.join(requirements)}.")
    return folder
