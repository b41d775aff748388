"""What the first hour of polling costs, for one installation of many repositories.

    python -m benchmarks.scale [--repositories 100 1000] [--step 30]

Each repository has 100 workflow runs and 60 open pull requests. One in twenty is active: in the
hour it gets a push to its default branch and one to a pull request, and CI runs on each. One active
and one quiet repository also get a red push, whose case is counted too. There are no webhooks and
no model. The real driver, router and Redis work against the GitHub stand-in, whose ETags change
with the token. The clock moves in steps, so an hour takes minutes.
"""

import argparse
import asyncio
import random
import re
import tempfile
import time
from collections import Counter, defaultdict
from functools import cache
from pathlib import Path
from unittest.mock import patch

import structlog

from bot.domain.durations import DAY
from bot.domain.settings import Settings
from bot.github import App, limits
from bot.store import Store
from handlers.private_redis import with_redis
from handlers.upkeep import Upkeep
from handlers.worker import wired_driver
from tests.standin import GitHub, Pull, Repo, Run, workflow
from tests.standin.rest.routing import Operation

HOUR = 3600
FILES = {".github/chronos.yml": "mode: comment\n"}
TEST = "if [ -e broken ]; then echo 'error: it is broken'; exit 1; fi"


class Clock:
    def __init__(self) -> None:
        self.now = time.time()

    def __call__(self) -> float:
        self.now += 1e-6
        return self.now


def a_repository(github: GitHub, name: str) -> Repo:
    """Its past runs are not really run, and its pull requests hold no commits."""
    repo = github.create_repo(name)
    repo.ci.pause()
    repo.push("main", FILES | {".github/workflows/ci.yml": workflow(TEST)})
    (newest,) = repo.runs()
    newest.status, newest.conclusion = "completed", "success"
    repo.ci.resume()
    older = repo.git.write(repo.git.tree_with("main", {}), [], "Older", "author", 0)
    for _ in range(99):
        run = Run(repo, newest.workflow, newest.trigger)
        run.id, run.status, run.conclusion = newest.id - len(repo.ci.runs), "completed", "success"
        run.head_sha, run.payload = older, cache(run.payload)
        repo.ci.runs.insert(0, run)
    for n in range(60):
        place = {"head": f"topic-{n}", "head_sha": newest.head_sha, "base": "main"}
        repo.numbered.append(Pull(repo, "Change", "", "author", **place, draft=False, fork=False))
    return repo


class Hour:
    def __init__(self, github: GitHub, clock: Clock, size: int, step: int) -> None:
        self.github, self.clock, self.step = github, clock, step
        repos = [a_repository(github, f"acme/r{n}") for n in range(size)]
        # GitHub's limit for an installation grows with its repositories.
        repos[0].installation.hourly_limit = min(5000 + 50 * size, 12_500)
        github.settle(HOUR)
        clock.now += 3 * DAY
        active, dice = repos[::20], random.Random(1)
        self.pushes = defaultdict(list)
        for repo in active:
            repo.push("main", {"earlier": ""})
            for branch in ("main", "topic-0"):
                self.pushes[dice.randrange(HOUR // step)].append((repo, branch, {branch: ""}))
        self.red = {"active": active[0], "quiet": repos[1]}
        for repo in self.red.values():
            self.pushes[HOUR // step // 2].append((repo, "main", {"broken": ""}))
        github.settle(HOUR)
        clock.now += 1800
        self.red_at, self.noticed = 0.0, {}

    def act(self, turn: int, running: list[Repo]) -> None:
        """A run takes one step, so a scan sees it both running and finished."""
        while running:
            running.pop().ci.resume()
        self.github.settle()
        for repo, branch, files in self.pushes[turn]:
            repo.ci.pause()
            repo.push(branch, files)
            running.append(repo)
            self.red_at = self.clock.now if "broken" in files else self.red_at

    async def run(self, settings: Settings) -> dict[str, float]:
        async with Store.connect(settings) as store, App(settings, store.redis) as app:
            driver, upkeep = wired_driver(app, store, settings), Upkeep(store, settings, app)
            empty, running, calls = (await store.redis.info())["used_memory"], [], Counter()
            seconds, delayed = 0.0, 0
            for turn in range(HOUR // self.step):
                self.act(turn, running)
                began = time.thread_time()
                await upkeep.list_repositories()
                for installation in await store.schedule.waiting():
                    while lease := await store.schedule.take(installation):
                        await store.schedule.release(lease, await driver.advance(lease))
                seconds += time.thread_time() - began
                for kind, repo in self.red.items():
                    if await store.recent(repo_id=repo.id):
                        self.noticed.setdefault(kind, self.clock.now - self.red_at)
                delayed += bool(await store.polling_delays())
                calls.update(map(kind_of, self.github.calls))
                self.github.calls.clear()
                self.clock.now += self.step
            print(*(f"{count:8} {kind}" for kind, count in calls.most_common(16)), sep="\n")
            return {
                "counted calls": self.github.installations[0].requests,
                "all requests": calls.total(),
                "CPU seconds of the worker's event loop": seconds,
                "KB in Redis": ((await store.redis.info())["used_memory"] - empty) / 1000,
                "KB of that in cached replies": await bytes_in(store, "*:cache:*") / 1000,
                "steps in which polling was delayed": delayed,
                **{f"seconds from a red push to its case, {k}": s for k, s in self.noticed.items()},
            }


async def bytes_in(store: Store, pattern: str) -> int:
    keys = await store.redis.keys(pattern)
    return sum([await store.redis.memory_usage(key, samples=0) for key in keys])


def kind_of(call) -> str:
    path = re.sub(r"[0-9a-f]{40}|\d+", "N", call.path)
    return "answered 304" if call.status == 304 else f"{call.method} {path}"


async def measure(size: int, step: int) -> dict[str, float]:
    clock = Clock()
    with (
        tempfile.TemporaryDirectory(dir="/tmp") as folder,
        patch("time.time", clock),
        patch.object(limits, "WRITES_A_MINUTE", 10**9),  # It counts real minutes.
        patch("bot.driver.repository_job.LATE_SCAN_SECONDS", 2 * step),
        # Checking replies against GitHub's schemas would take most of the time.
        patch.object(Operation, "_conform", lambda _self, _call, payload: payload),
        GitHub(Path(folder, "github")) as github,
    ):
        hour = Hour(github, clock, size, step)
        keys = {name.lower(): value for name, value in github.environment.items()}
        settings = Settings(**keys, data_dir=folder, lease_seconds=HOUR, scan_seconds=30)
        async with with_redis(settings) as own:
            async with Store.connect(own) as store:
                await store.redis.config_set("appendonly", "no")
            return await hour.run(own)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("--repositories", type=int, nargs="+", default=[100, 1000])
    parser.add_argument("--step", type=int, default=30, help="seconds; more is quicker and coarser")
    args = parser.parse_args()
    structlog.configure(wrapper_class=structlog.make_filtering_bound_logger("warning"))
    baseline: dict[str, float] = {}
    for size in args.repositories:
        print(f"{size} repositories", flush=True)
        figures = asyncio.run(measure(size, args.step))
        for name, value in figures.items():
            ratio = f" ({value / baseline[name]:.1f} times the first)" if baseline.get(name) else ""
            print(f"{name}: {value:,.0f}{ratio}", flush=True)
        baseline = baseline or figures


if __name__ == "__main__":
    main()
