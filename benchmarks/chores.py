"""How many real formatting and lint failures does `chronos fix` mend, with no model?

    python -m benchmarks.chores ROWS REPOS WORK

ROWS is a JSON Lines file. In each row, the parent of `commit` fails `tool arguments files` at that
`version` of the tool. REPOS holds a clone of each `repo`, as OWNER+NAME. A chore counts as mended
if the branch passes that command, outside the sandbox, and changes only those files.
Needs uv and npm.
"""

import argparse
import json
import os
import shlex
import shutil
import statistics
import subprocess
import sys
from pathlib import Path

from benchmarks.bugs import git

NODE_PACKAGES = {"prettier": "prettier", "eslint": "eslint", "biome": "@biomejs/biome"}
KEYS = ("OPENAI_API_KEY", "OPENAI_BASE_URL", "ANTHROPIC_API_KEY", "ANTHROPIC_BASE_URL")


def install(tool: str, version: str, work: Path) -> Path:
    folder = work / f"{tool}-{version}"
    if package := NODE_PACKAGES.get(tool):
        program = folder / "node_modules/.bin" / tool
        steps = [["npm", "install", "--silent", "--prefix", folder, f"{package}@{version}"]]
    else:
        program = folder / "bin" / tool
        steps = [
            ["uv", "venv", "--quiet", "--allow-existing", folder],
            ["uv", "pip", "install", "--quiet", "--python", folder, f"{tool}=={version}"],
        ]
    for step in steps if not program.exists() else ():
        subprocess.run(step, check=True)
    return program


def measure(row: dict, repos: Path, work: Path) -> tuple[bool, int]:
    program, repo = install(row["tool"], row["version"], work), work / "checkout"
    command = f"{shlex.quote(str(program))} {row['arguments']} {shlex.join(row['files'])}"
    shutil.rmtree(repo, ignore_errors=True)
    source = repos / row["repo"].replace("/", "+")
    git(work, "clone", "--quiet", "--no-checkout", str(source), str(repo))
    git(repo, "checkout", "--quiet", f"{row['commit']}~")
    fix = [Path(sys.executable).with_name("chronos"), "fix", repo, "--test", command, "--json"]
    keyless = os.environ | dict.fromkeys(KEYS, "")
    result = json.loads(subprocess.run(fix, env=keyless, stdout=subprocess.PIPE).stdout)
    problem = "" if result["outcome"] == "fixed" else result["outcome"]
    if not problem:
        changed = git(repo, "diff", "--name-only", "HEAD", result["branch"]).splitlines()
        git(repo, "checkout", "--quiet", result["branch"])
        if subprocess.run(command, shell=True, cwd=repo, capture_output=True).returncode:
            problem = "still red"
        elif not set(changed) <= set(row["files"]):
            problem = "changed other files"
    what = f"{row['repo']} {row['commit'][:7]} {row['tool']} {row['version']}"
    print(f"{what}: {problem or result['strategy']}, {result['test_runs']} runs", flush=True)
    return not problem, result["test_runs"]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    for name in ("rows", "repos", "work"):
        parser.add_argument(name, type=lambda text: Path(text).resolve())
    args = parser.parse_args()
    args.work.mkdir(parents=True, exist_ok=True)
    rows = map(json.loads, args.rows.read_text().splitlines())
    mended, runs = zip(*(measure(row, args.repos, args.work) for row in rows), strict=True)
    print(f"Mended {sum(mended)} of {len(mended)}, in a median of {statistics.median(runs)} runs.")


if __name__ == "__main__":
    main()
