"""Lessons in Redis: recorded, recalled, promoted and forgotten."""

from collections.abc import AsyncIterator, Callable, Iterable, Sequence
from dataclasses import replace

from redis.asyncio import Redis
from redis.asyncio.client import Pipeline

from bot.domain.diagnosis import Standing
from bot.domain.failure import Failure
from bot.domain.subject import Repo
from bot.memory import index
from bot.memory.lesson import Lesson, lesson_id
from bot.memory.similarity import likeness, traits
from bot.store import codec
from bot.store.keys import REPOS

_SHORTLIST = 30
_MOST_VETOES = 200
_ALIKE = 0.25


class Memory:
    def __init__(self, redis: Redis) -> None:
        self._redis = redis

    async def record(self, lesson: Lesson) -> None:
        """Safe to repeat. `Lesson.revised` decides between this and what is known."""
        await self._update(lesson.id, lambda known: known.revised(lesson) if known else lesson)

    async def recall(
        self, repo: Repo, failure: Failure, now: float, limit: int = 5
    ) -> list[Lesson]:
        """Lessons of any standing: those of the same signature first, then of similar failures."""
        indexes = (index.own_index(repo), index.shared_index(repo))
        signed = [index.signed(failure.signature, standing) for standing in Standing]
        ids, weights = await index.search(self._redis, indexes, traits(failure), _SHORTLIST)
        for key in indexes:
            ids += await index.newest(self._redis, key, signed, limit)
        lessons = await self._visible(repo, ids)

        same = [lesson for lesson in lessons if lesson.failure.signature == failure.signature]
        same.sort(key=lambda lesson: (lesson.repo.id == repo.id, lesson.weight(now)), reverse=True)
        others = [lesson for lesson in lessons if lesson.failure.signature != failure.signature]
        similar = _most_alike(others, weights, now, places=max(limit - len(same), 0))
        return _with_a_fix(same + similar, limit)

    async def trusted(self, repo: Repo, signature: str, now: float) -> list[Lesson]:
        """This repository's trusted fixes for a signature, best first."""
        lessons = await self._own(repo, [index.signed(signature, Standing.TRUSTED)], _SHORTLIST)
        return sorted(lessons, key=lambda lesson: lesson.weight(now), reverse=True)

    async def fixes_for(self, repo: Repo, failure: Failure, now: float) -> list[Lesson]:
        """The trusted fixes for this signature, then those for some or all of its tests.

        Two bugs on one commit have one signature together, and each can come back alone.
        """
        tests = set(failure.failing_tests)
        alike = await self.recall(repo, failure, now, _SHORTLIST) if tests else []
        return await self.trusted(repo, failure.signature, now) + [
            lesson
            for lesson in alike
            if (lesson.repo.id, lesson.standing) == (repo.id, Standing.TRUSTED)
            and lesson.failure.signature != failure.signature
            and lesson.failure.failing_tests
            and tests.issuperset(lesson.failure.failing_tests)
        ]

    async def vetoes(self, repo: Repo, signature: str) -> list[Lesson]:
        """Patches never to offer here: the rejected, and those that failed on this signature."""
        signed = [index.signed(signature, s) for s in (Standing.REJECTED, Standing.FAILED)]
        return await self._own(repo, [index.REJECTED, *signed], _MOST_VETOES)

    async def promote(self, repo: Repo, via: int, now: float) -> None:
        """Pull request `via` reached the default branch, with the fixes merged into it."""

        def promoted(known: Lesson | None) -> Lesson | None:
            if known and known.standing is Standing.CANDIDATE:
                return replace(known, standing=Standing.TRUSTED, at=now)
            return known

        for lesson in await self._own(repo, [index.merged_via(via)]):
            await self._update(lesson.id, promoted)

    async def of_case(self, repo: Repo, case_id: str, digests: Iterable[str]) -> list[Lesson]:
        """What a case taught, and these patches whichever case taught them."""
        ids = await index.newest(self._redis, index.own_index(repo), [index.from_case(case_id)])
        return await self._load([*ids, *(lesson_id(repo, digest) for digest in digests)])

    async def forget(self, id: str) -> bool:
        return await self._update(id, lambda _: None) is not None

    async def get(self, id: str) -> Lesson | None:
        return next(iter(await self._load([id])), None)

    async def everything(self) -> AsyncIterator[Lesson]:
        """Every lesson on this server, for its operator. Newest first within a repository."""
        keys = {key async for key in self._redis.scan_iter("chronos:r*:memory:index", count=5000)}
        for key in sorted(keys):
            ids = await index.newest(self._redis, key.decode(), [index.EVERYTHING])
            for start in range(0, len(ids), 500):
                for lesson in await self._load(ids[start : start + 500]):
                    yield lesson

    async def delete_repo(self, repo: Repo) -> None:
        """Its lessons and its flakes."""
        await index.withdraw(self._redis, repo)
        pattern = f"chronos:r{repo.id}:memory:*"
        if keys := [key async for key in self._redis.scan_iter(pattern, count=5000)]:
            await self._redis.unlink(*keys)

    async def _update(
        self, id: str, change: Callable[[Lesson | None], Lesson | None]
    ) -> Lesson | None:
        """Change a lesson and its index entries as one write. Returns what it was."""

        async def swap(pipeline: Pipeline) -> Lesson | None:
            stored = await pipeline.get(_key(id))
            old = codec.loads(Lesson, stored) if stored else None
            new = change(old)
            pipeline.multi()  # type: ignore[no-untyped-call]
            if old and old != new:
                _erase(pipeline, old)
            if new and new != old:
                write(pipeline, new)
            return old

        was: Lesson | None = await self._redis.transaction(swap, _key(id), value_from_callable=True)
        return was

    async def _load(self, ids: Iterable[str]) -> list[Lesson]:
        keys = [_key(id) for id in dict.fromkeys(ids)]
        stored = await self._redis.mget(keys) if keys else []
        return [codec.loads(Lesson, data) for data in stored if data]

    async def _own(self, repo: Repo, terms: Sequence[str], limit: int = -1) -> list[Lesson]:
        ids = await index.newest(self._redis, index.own_index(repo), terms, limit)
        return await self._visible(repo, ids)

    async def _visible(self, repo: Repo, ids: Iterable[str]) -> list[Lesson]:
        return [
            lesson
            for lesson in await self._load(ids)
            if lesson.repo.installation == repo.installation
            and (lesson.repo.id == repo.id or await self._is_public(lesson.repo))
        ]

    async def _is_public(self, then: Repo) -> bool:
        """Whether it was public when the lesson was learnt, and the last scan found it so too."""
        if then.private:
            return False
        stored = await self._redis.hget(REPOS, str(then.id))  # type: ignore[misc]
        now = codec.loads(Repo, stored) if stored else then
        return not now.private and now.installation == then.installation


def write(pipeline: Pipeline, lesson: Lesson) -> None:
    """Queue the commands that store a lesson that is not stored yet."""
    pipeline.set(_key(lesson.id), codec.dumps(lesson))
    for key, members in index.entries(lesson).items():
        pipeline.zadd(key, dict.fromkeys(members, 0))


def _erase(pipeline: Pipeline, lesson: Lesson) -> None:
    pipeline.delete(_key(lesson.id))
    for key, members in index.entries(lesson).items():
        pipeline.zrem(key, *members)


def _key(id: str) -> str:
    repo_id, _, digest = id.partition("-")
    return f"chronos:r{repo_id}:memory:lesson:{digest}"


def _most_alike(
    lessons: Sequence[Lesson], weights: dict[str, float], now: float, places: int
) -> list[Lesson]:
    """Likeness earns a place and decay orders the places: no fresh stranger ousts an old twin."""
    scored = [(likeness(weights, traits(x.failure)), x.weight(now), x) for x in lessons]
    alike = sorted((s for s in scored if s[0] >= _ALIKE), key=lambda s: s[:2], reverse=True)
    alike[:places] = sorted(alike[:places], key=lambda s: s[0] * s[1], reverse=True)
    return [lesson for _, _, lesson in alike]


def _with_a_fix(ranked: list[Lesson], limit: int) -> list[Lesson]:
    """The first few, except that a long run of dead ends never hides the best fix."""
    fixes = (x for x in ranked if x.standing in (Standing.TRUSTED, Standing.CANDIDATE))
    best = next(fixes, None)
    if best and limit and best not in ranked[:limit]:
        return [*ranked[: limit - 1], best]
    return ranked[:limit]
