"""How well does the search for the smallest revert do, with no model?

    python -m benchmarks.revert BUGS WORK [ID ...]

Runs `chronos fix` on each bug with its history, then judges the branch with git and the test
command alone: it must be green, touch no test, and turn red if any one hunk is dropped.
"""

import argparse
import json
import os
import statistics
import subprocess
import sys
import tempfile
from pathlib import Path

from unidiff import PatchSet

from benchmarks.bugs import Bug, bug_ids, build, git
from bot.domain.paths import is_test


def is_green(repo: Path, command: str) -> bool:
    limited = ["timeout", "120", "sh", "-c", command]  # Without one hunk, code can loop for ever.
    return subprocess.run(limited, cwd=repo, capture_output=True).returncode == 0


def has_spare_hunk(repo: Path, command: str, patch: PatchSet) -> bool:
    hunks = [(file, hunk) for file in patch for hunk in file]
    for file, hunk in hunks if len(hunks) > 1 else ():
        alone = f"--- {file.source_file}\n+++ {file.target_file}\n{hunk}"
        git(repo, "apply", "--reverse", "--unidiff-zero", "--whitespace=nowarn", stdin=alone)
        spare = is_green(repo, command)
        git(repo, "reset", "--quiet", "--hard")
        if spare:
            return True
    return False


def measure(bug: Bug, repo: Path) -> tuple[bool, int]:
    git(bug.repo, "clone", "--quiet", ".", str(repo))
    keyless = {**os.environ, "OPENAI_API_KEY": "", "OPENAI_BASE_URL": ""}
    fix = [Path(sys.executable).with_name("chronos"), "fix", repo, "--test", bug.command, "--json"]
    result = json.loads(subprocess.run(fix, env=keyless, capture_output=True).stdout)
    problem, hunks = "no branch", 0
    if branch := result["branch"]:
        patch = PatchSet(git(repo, "diff", "--unified=0", "HEAD", branch))
        hunks = sum(map(len, patch))
        git(repo, "checkout", "--quiet", branch)
        if not is_green(repo, bug.command):
            problem = "red"
        elif any(is_test(file.path) for file in patch):
            problem = "touches a test"
        else:
            problem = "has a spare hunk" if has_spare_hunk(repo, bug.command, patch) else ""
    runs = result["test_runs"]
    print(f"{bug.id}: {result['outcome']}, {hunks} hunks, {runs} runs {problem}", flush=True)
    return not problem, runs


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("bugs", type=Path)
    parser.add_argument("work", type=Path, help="where the bugs are built, and kept for next time")
    parser.add_argument("ids", nargs="*")
    args = parser.parse_args()
    results = []
    for bug_id in args.ids or bug_ids(args.bugs):
        with tempfile.TemporaryDirectory() as scratch:
            results.append(measure(build(args.bugs, bug_id, args.work), Path(scratch, "repo")))
    median = statistics.median(runs for _, runs in results)
    print(f"{sum(good for good, _ in results)} of {len(results)} green and minimal.")
    print(f"Median test runs: {median:g}.")


if __name__ == "__main__":
    main()
