"""`chronos locate` on a large tree: cold, after a one-file commit, at ten times the size.

    python benchmarks/locate_speed.py TREE [--aider PYTHON]

TREE is a git repository, such as Django's. PYTHON has aider-chat installed, and its cold
repository map is the baseline. Every copy of a file is made different, so none is a cache hit.
"""

import argparse
import os
import shutil
import subprocess
import sys
import time
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

ISSUE = """QuerySet.ordered is wrong after annotate()

A model has Meta.ordering. After `annotate(Count("pk"))` the query has a GROUP BY and no ORDER BY,
but `qs.ordered` is still True, so the paginator gives no warning.
"""
# Times the map alone, without aider's start-up.
AIDER = """
import subprocess, sys, time
from aider.io import InputOutput
from aider.repomap import RepoMap
class Model:
    def token_count(self, text): return len(text) // 4
root = sys.argv[1]
names = subprocess.check_output(["git", "ls-files", "-z"], cwd=root, text=True).split("\\0")[:-1]
wall, cpu = time.perf_counter(), time.process_time()
repo_map = RepoMap(root=root, main_model=Model(), io=InputOutput(pretty=False, fancy_input=False))
assert repo_map.get_repo_map([], [f"{root}/{name}" for name in names])
print(time.perf_counter() - wall, time.process_time() - cpu)
"""


class Cost(NamedTuple):
    wall: float
    cpu: float
    megabytes: float


def measure(command: list[str | Path], cache: Path) -> tuple[Cost, str]:
    start = time.perf_counter()
    environment = os.environ | {"XDG_CACHE_HOME": str(cache)}
    with subprocess.Popen(command, env=environment, stdout=subprocess.PIPE, text=True) as process:
        output = process.stdout.read()
        _, status, usage = os.wait4(process.pid, 0)
    if status:
        sys.exit(f"{command[0]} failed")
    cpu = usage.ru_utime + usage.ru_stime
    return Cost(time.perf_counter() - start, cpu, usage.ru_maxrss / 1024), output


def locate(repo: Path, cache: Path) -> Cost:
    issue = repo.with_name("issue.md")
    issue.write_text(ISSUE)
    chronos = Path(sys.executable).with_name("chronos")
    return measure([chronos, "locate", "--json", "--repo", repo, issue], cache)[0]


def commit(repo: Path) -> None:
    git = ["git", "-c", "user.name=b", "-c", "user.email=b@example.invalid", "-c", "gc.auto=0"]
    time.sleep(1)  # Git re-reads any file that is as new as its index.
    for arguments in (["init", "-q"], ["add", "-Af"], ["commit", "-qm", "Change"]):
        subprocess.run([*git, *arguments], cwd=repo, check=True)


def build(tree: Path, repo: Path, copies: int) -> Path:
    for number in range(copies):
        copy = repo / f"copy{number}" if copies > 1 else repo
        shutil.copytree(tree, copy, ignore=shutil.ignore_patterns(".git"))
        for file in filter(Path.is_file, copy.rglob("*")):
            with file.open("ab") as stream:
                stream.write(b"\n" * number)
    commit(repo)
    return repo


def report(label: str, cost: Cost, cold: Cost) -> None:
    print(
        f"{label:24}{cost.wall:7.2f} s wall{cost.cpu:7.2f} s CPU{cost.megabytes:6.0f} MB"
        f"{cost.wall / cold.wall:7.2f} x wall{cost.cpu / cold.cpu:7.2f} x CPU",
        flush=True,
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("tree", type=Path)
    parser.add_argument("--aider", metavar="PYTHON")
    args = parser.parse_args()
    with TemporaryDirectory() as folder:
        scratch = Path(folder)
        repo = build(args.tree, scratch / "one", copies=1)
        cold = locate(repo, scratch / "cache")
        report("cold", cold, cold)
        with max(repo.rglob("query.py"), key=lambda file: file.stat().st_size).open("a") as file:
            file.write("# A change to the very file that the issue is about.\n")
        commit(repo)
        report("after a one-file commit", locate(repo, scratch / "cache"), cold)
        ten = build(args.tree, scratch / "ten", copies=10)
        report("ten copies, cold", locate(ten, scratch / "other"), cold)
        if args.aider:
            cost, output = measure([args.aider, "-c", AIDER, repo], scratch / "aider")
            wall, cpu = map(float, output.split()[-2:])
            report("aider's map, cold", Cost(wall, cpu, cost.megabytes), cold)


if __name__ == "__main__":
    main()
