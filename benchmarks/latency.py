"""Chronos's own time from a red webhook to a pushed draft, against a plain `git clone`.

    python -m benchmarks.latency DJANGO [--rounds 7]

DJANGO is a git checkout of Django. It is copied into the GitHub stand-in, which serves both the
clones and one `chronos serve` with default settings. Each round clones it, then opens a pull
request that breaks one function. The wait for CI's re-run is left out, and the scripted model
answers at once. The time that the stand-in takes to answer counts against Chronos. A first round,
which is not counted, warms the mirror.
"""

import argparse
import os
import subprocess
import sys
import tempfile
import time
from datetime import datetime
from pathlib import Path
from statistics import median

from tests.faults.fleet import Fleet, Running, a_fleet
from tests.scripted_model import edit, patch
from tests.standin import Repo, workflow

MODULE = "django/utils/datastructures.py"
RIGHT, WRONG = "return len(self.dict)", "return len(self.dict) - 1"
TEST = """\
import unittest

from django.utils.datastructures import OrderedSet


class OrderedSetTests(unittest.TestCase):
    def test_len(self):
        self.assertEqual(len(OrderedSet([1, 2, 2])), 2)
"""


def host(fleet: Fleet, django: Path) -> Repo:
    repo = fleet.github.create_repo("django/django", private=False, installed=False)
    git = ["git", "--git-dir", str(repo.git.path)]
    subprocess.run([*git, "fetch", "--quiet", str(django), "HEAD:refs/heads/main"], check=True)
    files = {
        ".github/chronos.yml": "quiet_minutes: 0\nopen_cases: 100\n",
        ".github/workflows/ci.yml": workflow(f"{sys.executable} -BS -m unittest tests/test_set.py"),
        "tests/test_set.py": TEST,
    }
    repo.push("main", files)
    # Packed with a bitmap, as a real server keeps it, so that a clone is as quick as it can be.
    subprocess.run([*git, "repack", "-adbq"], check=True)
    fleet.github.install(repo)
    fleet.settle()
    return repo


def clone_seconds(repo: Repo) -> float:
    with tempfile.TemporaryDirectory() as folder:
        began = time.time()
        subprocess.run(["git", "clone", "--quiet", repo.clone_url, folder], check=True)
        return time.time() - began


def draft_seconds(fleet: Fleet, server: Running, repo: Repo, number: int) -> float:
    github, opened = fleet.github, []
    github.calls.clear()
    github.faults.after("POST .*/pulls$", lambda: opened.append(time.time()))
    broken = repo.read("main", MODULE).replace(RIGHT, WRONG, 1) + f"# Round {number}\n"
    pull = repo.open_pull(f"round-{number}", {MODULE: broken})
    fleet.wait_for(lambda: opened, timeout=300)
    fleet.settle()
    assert repo.drafts[-1].runs[-1].conclusion == "success"

    reds = [
        datetime.fromisoformat(entry["timestamp"]).timestamp()
        for entry in server.logged("queued")
        if (entry["topic"], entry["about"]) == ("red", pull.head_sha)
    ]
    (rerun,) = (call.at for call in github.calls if call.path.endswith("/rerun-failed-jobs"))
    red_again = min(at for at in reds if at > rerun)
    return (rerun - reds[0]) + (opened[0] - red_again)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("django", type=Path)
    parser.add_argument("--rounds", type=int, default=7)
    args = parser.parse_args()
    with a_fleet() as fleet:
        fleet.model.always(patch(edit(MODULE, WRONG, RIGHT), cause="It counts one too few."))
        server = fleet.listen(within=(), CHRONOS_PUBLIC_URL="https://chronos.example")
        repo = host(fleet, args.django.resolve())
        print(f"cold mirror: {draft_seconds(fleet, server, repo, 0):.2f} s", flush=True)
        rounds = []
        for number in range(1, args.rounds + 1):
            clone, own = clone_seconds(repo), draft_seconds(fleet, server, repo, number)
            print(f"round {number}: Chronos {own:.2f} s, git clone {clone:.2f} s", flush=True)
            rounds.append((own, clone, own / clone))
        server.stop()
    own, clone, ratio = map(median, zip(*rounds, strict=True))
    print(f"median: Chronos {own:.2f} s, git clone {clone:.2f} s, ratio {ratio:.2f}")
    print(f"load average {os.getloadavg()[0]:.1f} on {os.cpu_count()} cores")


if __name__ == "__main__":
    main()
