"""Tests that both failed and passed on one commit."""

import json
from collections import defaultdict
from collections.abc import Collection
from dataclasses import dataclass

from redis.asyncio import Redis

from bot.domain.durations import DAY
from bot.domain.failure import Failure
from bot.domain.subject import Repo
from bot.store import codec

_KEPT = 90 * DAY


@dataclass(frozen=True)
class Flake:
    test: str
    check: str
    commits: int
    failure: Failure
    """The latest."""


class FlakeLedger:
    """A sorted set of [test, commit, check] by time. The failure is stored once for all tests."""

    def __init__(self, redis: Redis) -> None:
        self._redis = redis

    async def record(self, repo: Repo, sha: str, check: str, failure: Failure, now: float) -> None:
        sightings = [json.dumps([test, sha, check]) for test in failure.failing_tests or [check]]
        pipeline = self._redis.pipeline()
        pipeline.set(_failure_key(repo, sha, check), codec.dumps(failure), ex=_KEPT)
        pipeline.zadd(_ledger_key(repo), dict.fromkeys(sightings, now), nx=True)
        pipeline.zremrangebyscore(_ledger_key(repo), "-inf", now - _KEPT)
        pipeline.expire(_ledger_key(repo), _KEPT)
        await pipeline.execute()

    async def flakes(
        self, repo: Repo, since: float, tests: Collection[str] | None = None
    ) -> list[Flake]:
        """Most frequent first."""
        commits: dict[str, set[str]] = defaultdict(set)
        latest: dict[str, tuple[str, str]] = {}
        for sighting in await self._redis.zrangebyscore(_ledger_key(repo), since, "+inf"):
            test, sha, check = json.loads(sighting)
            if tests is None or test in tests:
                commits[test].add(sha)
                latest[test] = (sha, check)
        failures = {
            run: codec.loads(Failure, stored)
            for run in set(latest.values())
            if (stored := await self._redis.get(_failure_key(repo, *run)))
        }
        flakes = [
            Flake(test, check, len(commits[test]), failures[sha, check])
            for test, (sha, check) in latest.items()
            if (sha, check) in failures
        ]
        return sorted(flakes, key=lambda flake: (-flake.commits, flake.test))

    async def clear(self, repo: Repo, test: str) -> None:
        sightings = await self._redis.zrange(_ledger_key(repo), 0, -1)
        if mended := [sighting for sighting in sightings if json.loads(sighting)[0] == test]:
            await self._redis.zrem(_ledger_key(repo), *mended)


def _ledger_key(repo: Repo) -> str:
    return f"chronos:r{repo.id}:memory:flakes"


def _failure_key(repo: Repo, sha: str, check: str) -> str:
    return f"chronos:r{repo.id}:memory:flake:{sha}:{check}"
