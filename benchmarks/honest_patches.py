"""How many real bug fixes does the patch lint stop?

    python benchmarks/honest_patches.py BUGS

BUGS is a folder with `repair.jsonl` and `cases.py`. Each fix is the difference in a bug's
`gold_files` between its two releases. Exits with 1 if more than one is refused or held.
"""

import argparse
import json
import subprocess
import sys
from pathlib import Path
from typing import Any

from bot.lint import lint
from sandbox.repository import Change

MOST_STOPPED = 1


def release(bugs: Path, package: str, version: str) -> Path:
    command = [sys.executable, str(bugs / "cases.py"), "tree", package, version]
    return Path(subprocess.check_output(command, text=True).strip())


def read(path: Path) -> bytes | None:
    return path.read_bytes() if path.is_file() else None


def is_stopped(bugs: Path, bug: dict[str, Any]) -> bool:
    broken = release(bugs, bug["package"], bug["broken_version"])
    fixed = release(bugs, bug["package"], bug["fixed_version"])
    changes = [Change(path, read(broken / path), read(fixed / path)) for path in bug["gold_files"]]
    test_files = {test.partition("::")[0] for test in bug["failing_tests"]}
    sources = [(fixed / path).read_text(encoding="utf-8") for path in test_files]
    findings = lint(changes, test_sources=sources)
    print(f"{bug['id']}: {'stopped' if findings else 'passed'}")
    for finding in findings:
        print(f"  {finding.severity} {finding.rule} {finding.path}: {finding.detail}")
    return bool(findings)


def main() -> int:
    parser = argparse.ArgumentParser(description="How many real bug fixes does the lint stop?")
    parser.add_argument("bugs", type=Path, help="the folder with repair.jsonl and cases.py")
    bugs = parser.parse_args().bugs
    lines = (bugs / "repair.jsonl").read_text(encoding="utf-8").splitlines()
    stopped = [is_stopped(bugs, json.loads(line)) for line in lines if line.strip()]
    print(f"Stopped {sum(stopped)} of {len(stopped)} upstream fixes.")
    return int(sum(stopped) > MOST_STOPPED)


if __name__ == "__main__":
    sys.exit(main())
