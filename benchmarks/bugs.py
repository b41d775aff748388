"""Real bugs to measure on. BUGS is a folder with `repair.jsonl` and its builder, `cases.py`."""

import json
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path


@dataclass(frozen=True)
class Bug:
    id: str
    repo: Path
    command: str
    failing_tests: list[str]


def bug_ids(bugs: Path) -> list[str]:
    lines = (bugs / "repair.jsonl").read_text(encoding="utf-8").splitlines()
    return [json.loads(line)["id"] for line in lines if line.strip()]


def build(bugs: Path, bug_id: str, work: Path, squash: bool = False) -> Bug:
    """Builds the red repository and its environment under `work`, unless they are there."""
    name = f"{bug_id}-squash" if squash else bug_id
    record = work / f"{name}.json"
    if not record.exists():
        work.mkdir(parents=True, exist_ok=True)
        builder = [sys.executable, bugs / "cases.py", "repair", bugs / "repair.jsonl"]
        flags = ["--squash"] if squash else []
        record.write_bytes(subprocess.check_output([*builder, bug_id, work / name, *flags]))
    built = json.loads(record.read_text())
    return Bug(bug_id, Path(built["repo"]), built["test_command"], built["failing_tests"])


def git(repo: Path, *args: str, stdin: str | None = None) -> str:
    identity = ["-c", "user.name=Benchmark", "-c", "user.email=benchmark@example.invalid"]
    return subprocess.check_output(["git", "-C", repo, *identity, *args], input=stdin, text=True)
