"""Tests that both failed and passed on one commit."""

import json
from collections import Counter
from collections.abc import Collection
from dataclasses import dataclass

from redis.asyncio import Redis

from bot.domain.durations import DAY
from bot.domain.failure import Failure
from bot.domain.subject import Repo

_KEPT = 90 * DAY


@dataclass(frozen=True)
class Flake:
    test: str
    commits: int


class FlakeLedger:
    """For each repository, a sorted set of [test, commit] by time."""

    def __init__(self, redis: Redis) -> None:
        self._redis = redis

    async def record(self, repo: Repo, sha: str, check: str, failure: Failure, now: float) -> None:
        """A check that names no test flakes under its own name."""
        sightings = [json.dumps([test, sha]) for test in failure.failing_tests or [check]]
        pipeline = self._redis.pipeline()
        pipeline.zadd(_ledger_key(repo), dict.fromkeys(sightings, now), nx=True)
        pipeline.zremrangebyscore(_ledger_key(repo), "-inf", now - _KEPT)
        pipeline.expire(_ledger_key(repo), _KEPT)
        await pipeline.execute()

    async def flakes(
        self, repo: Repo, since: float, tests: Collection[str] | None = None
    ) -> list[Flake]:
        """Most frequent first."""
        sightings = await self._redis.zrangebyscore(_ledger_key(repo), since, "+inf")
        commits = Counter(json.loads(sighting)[0] for sighting in sightings)
        flakes = [Flake(test, n) for test, n in commits.items() if tests is None or test in tests]
        return sorted(flakes, key=lambda flake: (-flake.commits, flake.test))

    async def clear(self, repo: Repo, test: str) -> None:
        sightings = await self._redis.zrange(_ledger_key(repo), 0, -1)
        if mended := [sighting for sighting in sightings if json.loads(sighting)[0] == test]:
            await self._redis.zrem(_ledger_key(repo), *mended)


def _ledger_key(repo: Repo) -> str:
    return f"chronos:r{repo.id}:memory:flakes"
