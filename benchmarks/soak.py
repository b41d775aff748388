"""Many cases at once, while a worker is killed at random and webhooks are lost.

    python -m benchmarks.soak [--cases 200] [--repositories 20] [--minutes 20]

One `chronos web`, two `chronos worker` and the private Redis run against the GitHub stand-in, with
the default lease and a scan every 30 seconds. Each case is a red pull request that a scripted model
mends. One worker gets `kill -9` at random times and is started again. The other is spared, so that
its memory shows the whole run. Needs Linux. Exits 1 if a case is lost or anything is posted twice.
"""

import argparse
import os
import random
import re
import sys
import time
from collections import Counter
from pathlib import Path

from bot.store import marker
from tests.faults.fleet import Fleet, Running, a_fleet
from tests.scripted_model import edit, patch
from tests.standin import Pull, Repo

FILES = {
    "calculator.py": "def divide(a, b):\n    return a / b\n",
    "test_divide.py": "from calculator import divide\n\nassert divide(7, 2) == 3.5\n",
}
TEST = f"{sys.executable} -BS test_divide.py"
BROKEN = "def divide(a, b):\n    return a // b\n"
IN_FLIGHT = 40
KILL_SECONDS = (10, 40)
LEASE_SECONDS = 30
SCANS = re.compile(
    r"GET .*(/actions/runs\?per_page=100$|/(issues|comments)\?.*since=|/r\d+/comments\?"
    r"|/installations\?|/installation/repositories)"
)
"""Reads that only scans and listings make. Those that cases make too count against the cases."""


class Soak:
    def __init__(self, fleet: Fleet, repositories: int) -> None:
        self.fleet, self.dice = fleet, random.Random(1)
        fleet.environment["CHRONOS_SCAN_SECONDS"] = "30"
        fleet.model.always(patch(edit("calculator.py", "a // b", "a / b"), cause="It rounds."))
        self.web = fleet.listen("web", within=())
        fleet.use_redis(f"unix://{fleet.data}/redis/redis.sock")  # The one that web started.
        self.spared, self.victim = fleet.start("worker", within=()), self.new_victim()
        self.repos: list[Repo] = [
            fleet.repo(f"owner{n % 4}/r{n}", FILES, TEST, open_cases=1000)
            for n in range(repositories)
        ]
        fleet.settle()
        self.pulls: list[Pull] = []
        self.kills = 0
        self.held: dict[tuple[bytes, bytes], float] = {}
        """The leases that were held at a kill, with their tokens, and the time of that kill."""
        self.resumptions = [0.0]
        self.memory: dict[int, int] = {}

    def new_victim(self) -> Running:
        return self.fleet.start("worker", CHRONOS_DATA_DIR=self.fleet.folder / "another disk")

    @property
    def finished(self) -> int:
        return sum(len(pull.bot_comments) >= 2 for pull in self.pulls)

    def run(self, cases: int, seconds: float) -> None:
        self.fleet.github.calls.clear()
        self.fleet.github.webhooks.disturb(drop=0.1, seed=1)
        end, next_kill = time.time() + seconds, time.time() + KILL_SECONDS[0]
        while ((finished := self.finished) < cases or self.held) and time.time() < end:
            if len(self.pulls) < min(cases, finished + IN_FLIGHT):
                self.open_a_case()
            if time.time() > next_kill and finished < cases:
                self.kill()
                next_kill = time.time() + self.dice.uniform(*KILL_SECONDS)
            self.watch_leases()
            if (tenth := 10 * finished // cases) not in self.memory:
                self.memory[tenth] = megabytes(self.spared, "VmRSS")
                print(f"{finished} cases done, {self.memory[tenth]} MB", flush=True)
            time.sleep(0.25)

    def open_a_case(self) -> None:
        number = len(self.pulls)
        repo = self.repos[number % len(self.repos)]
        files = {"calculator.py": f"{BROKEN}# Change {number}\n"}
        self.pulls.append(repo.open_pull(f"change-{number}", files))

    def kill(self) -> None:
        redis = self.fleet.redis
        self.victim.kill()
        now = time.time()
        for key in redis.keys("chronos:*:lease"):
            if token := redis.get(key):
                self.held.setdefault((key, token), now)
        self.victim, self.kills = self.new_victim(), self.kills + 1

    def watch_leases(self) -> None:
        """Work has resumed once another lease has replaced that one, or nothing is due."""
        redis = self.fleet.redis
        for (key, token), killed in list(self.held.items()):
            if (holder := redis.get(key)) == token:
                if time.time() + redis.pttl(key) / 1000 > killed + LEASE_SECONDS + 1:
                    del self.held[key, token]  # It was renewed, so a live worker holds it.
                continue
            dues = (redis.zscore(lane, key[:-6]) for lane in redis.keys("chronos:due:*"))
            if holder or not any(due and due < time.time() + 0.1 for due in dues):
                self.resumptions.append(time.time() - killed)
                del self.held[key, token]

    def report(self, cases: int) -> bool:
        github = self.fleet.github
        # Until it is green, a draft aims at main, which says nothing of its pull request.
        drafts = Counter(
            (draft.repo.id, draft.head if draft.base == "main" else draft.base)
            for repo in self.repos
            for draft in repo.drafts
        )
        green = {
            (draft.repo.id, draft.base)
            for repo in self.repos
            for draft in repo.drafts
            if draft.runs and draft.runs[-1].conclusion == "success"
        }
        mended = sum((p.repo.id, p.head) in green and len(p.bot_comments) >= 2 for p in self.pulls)
        twice = drafts.total() - len(drafts)
        for pull in self.pulls:
            kinds = Counter(marker.key_of(c.body).startswith("status-") for c in pull.bot_comments)
            if extra := kinds.total() - len(kinds) + max(0, pull.runs[0].attempt - 2):
                twice += extra
                keys = [marker.key_of(comment.body) for comment in pull.bot_comments]
                print(f"{pull}: run {pull.runs[0].attempt} times, comments {keys}")
        outcomes = Counter(str(case.outcome) for case in self.fleet.cases)
        calls = Counter(map(kind_of, github.calls))
        deliveries = github.webhooks.deliveries
        print(f"cases: {dict(outcomes)}; lost: {cases - mended}; posted twice: {twice}")
        print(f"webhooks lost: {sum(d.dropped for d in deliveries)} of {len(deliveries)}")
        print(f"kills: {self.kills}; longest resumption: {max(self.resumptions):.1f} s")
        for kind, count in sorted(calls.items()):
            print(f"{kind}: {count / cases:.1f} a case")
        counted = Counter(what(c) for c in github.calls if kind_of(c) == "API, cases")
        for line, count in counted.most_common():
            print(f"  {count / cases:5.1f} {line}")
        print(f"model calls: {len(self.fleet.model.requests)}")
        print(f"spared worker's MB at each tenth of the cases: {list(self.memory.values())}")
        print(f"its peak: {megabytes(self.spared, 'VmHWM')} MB")
        return mended == cases and not twice


def kind_of(call) -> str:
    if ".git/" in call.path or call.path.startswith("/downloads/"):
        return "git and downloads"
    if call.path.endswith(("/access_tokens", "/graphql")) or call.path == "/app":
        return "tokens and GraphQL, which have other limits"
    who = "API, scans" if SCANS.match(call.line) else "API, cases"
    return f"{who}, 304" if call.status == 304 else who


def what(call) -> str:
    address = re.sub(r"^/repos/[^/]+/[^/]+|(?<=heads/).+|(?<=branches/).+", "", call.path)
    return f"{call.method} {re.sub(r'[0-9a-f]{40}|[0-9]+', 'N', address)} {sorted(call.query)}"


def megabytes(running: Running, field: str) -> int:
    status = Path(f"/proc/{running.process.pid}/status").read_text()
    return int(re.search(rf"{field}:\s+(\d+)", status)[1]) // 1024


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("--cases", type=int, default=200)
    parser.add_argument("--repositories", type=int, default=20)
    parser.add_argument("--minutes", type=float, default=20, help="give up after this long")
    args = parser.parse_args()
    with a_fleet() as fleet:
        soak, began = Soak(fleet, args.repositories), time.time()
        soak.run(args.cases, args.minutes * 60)
        print(f"{time.time() - began:.0f} s, load average {os.getloadavg()[1]:.1f}")
        is_sound = soak.report(args.cases)
        for running in fleet.started:
            for entry in running.logged("gave up"):
                print("gave up:", entry["exception"].splitlines()[-1])
    return 0 if is_sound else 1


if __name__ == "__main__":
    sys.exit(main())
