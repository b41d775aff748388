"""Everything that the server keeps, apart from memory."""

import time
from collections.abc import Iterable, Sequence
from contextlib import suppress
from typing import Any, Self

from bot.domain.case import Case
from bot.domain.durations import DAY
from bot.domain.effects import Effect
from bot.domain.errors import Retryable
from bot.domain.events import Event
from bot.domain.notice import Notice, Topic
from bot.domain.settings import Settings
from bot.domain.subject import Kind, Repo, Subject
from bot.store import audit
from bot.store.budgets import Budgets
from bot.store.codec import FormatError, dumps, loads
from bot.store.connection import Command, connect, packed
from bot.store.keys import (
    CASES,
    CLOSED,
    DELAYS,
    HEALTH,
    LISTED,
    RECENT,
    REPOS,
    TOTALS,
    Actor,
    cache_key,
    labelling_key,
    lane_key,
    pushes_key,
    repo_key,
)
from bot.store.polling_state import PollingState
from bot.store.queues import Queues, saving
from bot.store.schedule import Lease, Schedule

WATCH_DAYS = 30

_OPEN = """
if redis.call('HEXISTS', ARGV[3], ARGV[4]) == 1 then return 0 end
run(ARGV[5]) wake() return 1
"""
_POST = "if redis.call('HEXISTS', actor, 'state') == 1 then run(ARGV[3]) wake() end"
_NOTIFY = """
local inbox = actor .. ':inbox'
local last = tonumber(redis.call('ZRANGE', inbox, -1, -1, 'WITHSCORES')[2]) or 0
redis.call('ZADD', inbox, ARGV[4], last + 1, ARGV[3])
if ARGV[4] == 'NX' and redis.call('HEXISTS', ARGV[5], ARGV[6]) == 1 then
  redis.call('HSET', actor, 'active_at', now)
end
wake()
"""
_SAVE_REPO = """
local new = redis.call('HSET', ARGV[3], ARGV[4], ARGV[5]) == 1
if new or not redis.call('ZSCORE', lane, actor) then wake() end
"""
_UNSCHEDULE_IF_IDLE = """
if redis.call('EXISTS', lease, actor .. ':inbox') > 0 then wake()
else redis.call('ZREM', lane, actor) end
"""
_REPLACE = "return redis.call('GET', KEYS[1]) == ARGV[1] and redis.call('SET', KEYS[1], ARGV[2])"
_CASE_PARTS = ("lease", "inbox", "effects", "audit", "audit-blocks", "spend")


class Store(Budgets, PollingState):
    def __init__(self, redis: Any, lease_seconds: float) -> None:
        super().__init__(redis)
        self.schedule = Schedule(redis, lease_seconds)

    @classmethod
    def connect(cls, settings: Settings) -> Self:
        """Use it in `async with`, or call `aclose`. It connects when it is first used."""
        return cls(connect(settings.redis_url), settings.lease_seconds)

    async def aclose(self) -> None:
        await self.redis.aclose()

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.aclose()

    def queues(self, lease: Lease) -> Queues:
        return Queues(self.redis, self.schedule, lease)

    # Cases

    async def open(
        self, case: Case, events: Sequence[Event] = (), effects: Sequence[Effect] = ()
    ) -> bool:
        """Store a new case and wake it. False, with nothing changed, if its id is taken."""
        actor = Actor.of(case)
        commands: list[Command] = [
            *saving(case),
            ("HSET", actor.name, "first", dumps(case), "subject", case.subject.key),
            ("HSET", CASES, case.id, f"{actor.installation}:{actor.repo_id}"),
            ("HSET", repo_key(actor.repo_id, "latest"), case.subject.key, case.id),
            ("ZADD", RECENT, case.opened_at, case.id),
            ("ZADD", repo_key(actor.repo_id, "cases"), case.opened_at, case.id),
            *(("RPUSH", actor.key("inbox"), dumps(event)) for event in events),
            *(("RPUSH", actor.key("effects"), dumps(effect)) for effect in effects),
        ]
        return bool(await self.schedule.call(_OPEN, actor, CASES, case.id, packed(commands)))

    async def get(self, case_id: str) -> Case | None:
        """Raises FormatError if a newer Chronos stored it. Lists of cases leave such a one out."""
        return next((loads(Case, state) for state in await self._states([case_id])), None)

    async def latest(self, subject_key: str) -> Case | None:
        """The subject's newest case, open or closed."""
        repo_id = int(subject_key.partition(":")[0])
        case_id = await self.redis.hget(repo_key(repo_id, "latest"), subject_key)
        return await self.get(case_id.decode()) if case_id else None

    async def open_cases(self, repo_id: int) -> list[Case]:
        """Oldest first."""
        cases = await self._cases(_text(await self.redis.smembers(repo_key(repo_id, "open"))))
        return sorted(cases, key=lambda case: (case.opened_at, case.id))

    async def recent(self, limit: int = 50, offset: int = 0, repo_id: int = 0) -> list[Case]:
        """Newest first, of one repository or of all."""
        index = repo_key(repo_id, "cases") if repo_id else RECENT
        case_ids = await self.redis.zrevrangebyscore(index, "+inf", "-inf", offset, limit)
        return await self._cases(_text(case_ids))

    async def post(self, case_id: str, event: Event) -> None:
        """It is heard at once, even by a case that is closed or waits to retry an effect."""
        for actor in await self._actors([case_id]):
            push = ("RPUSH", actor.key("inbox"), dumps(event))
            await self.schedule.call(_POST, actor, packed([push, ("HDEL", actor.name, "retry_at")]))

    async def yield_to_replies(self, case: Case) -> None:
        """Call it just before a push. If a reply has come meanwhile, that is decided first."""
        if await self.redis.exists(Actor.of(case).key("inbox")):
            raise Retryable("A reply came first.")

    async def wake(self, case_id: str) -> None:
        for actor in await self._actors([case_id]):
            await self.schedule.call(_POST, actor, packed([]))

    async def watch(self, case: Case, sha: str) -> None:
        """Call it before reading a commit's checks, so that none can finish unnoticed between."""
        key = repo_key(case.subject.repo.id, f"watchers:{sha}")
        async with self.redis.pipeline() as pipe:
            await pipe.sadd(key, case.id).expire(key, WATCH_DAYS * DAY).execute()

    async def watchers(self, repo_id: int, sha: str) -> list[str]:
        return _text(await self.redis.smembers(repo_key(repo_id, f"watchers:{sha}")))

    async def history(self, case_id: str) -> tuple[Case, list[audit.Step], Case]:
        """The case as it opened, each event with its effects, and the case now. Or KeyError."""
        for actor in await self._actors([case_id]):
            async with self.redis.pipeline() as pipe:
                pipe.hmget(actor.name, "first", "state").lrange(actor.key("audit-blocks"), 0, -1)
                pipe.lrange(actor.key("audit"), 0, -1)
                (first, state), blocks, entries = await pipe.execute()
            if first:
                return loads(Case, first), audit.steps(blocks, entries), loads(Case, state)
        raise KeyError(case_id)

    async def expire_cases(self, days: float) -> None:
        """Delete the cases that closed more than `days` ago."""
        expired = await self.redis.zrangebyscore(CLOSED, "-inf", time.time() - days * DAY)
        for actor in await self._actors(_text(expired)):
            await self._delete_case(actor)

    # Repositories

    async def notify(self, notice: Notice) -> None:
        """Queue a notice. An equal one that is still waiting keeps its place instead."""
        # Of removing and installing again, the later one must have the last word.
        place = "GT" if notice.topic in (Topic.INSTALLED, Topic.REMOVED) else "NX"
        actor = Actor(notice.installation, notice.repo_id)
        if notice.topic is Topic.INSTALLED:  # So that the installation's size is known early.
            await self.redis.hsetnx(pushes_key(actor.installation), actor.repo_id, 0)
        await self.schedule.call(_NOTIFY, actor, dumps(notice), place, REPOS, actor.repo_id)

    async def repo(self, repo_id: int) -> Repo | None:
        data = await self.redis.hget(REPOS, repo_id)
        return loads(Repo, data) if data else None

    async def repos(self) -> list[Repo]:
        repos = [loads(Repo, data) for data in await self.redis.hvals(REPOS)]
        return sorted(repos, key=lambda repo: repo.full_name)

    async def save_repo(self, repo: Repo) -> None:
        """From now on it is scanned. The case of a renamed default branch follows it."""
        actor, before = Actor(repo.installation, repo.id), await self.repo(repo.id)
        if before and before.default_branch != repo.default_branch:
            old, new = (Subject(r, Kind.BRANCH, r.default_branch).key for r in (before, repo))
            if case_id := await self.redis.hget(latest := repo_key(repo.id, "latest"), old):
                await self.redis.hset(latest, new, case_id)
        await self.schedule.call(_SAVE_REPO, actor, REPOS, repo.id, dumps(repo))

    async def claim_listing(self, seconds: float) -> bool:
        """Whether it is the caller's turn to list the installed repositories."""
        return bool(await self.redis.set(LISTED, 1, px=max(1, round(seconds * 1000)), nx=True))

    async def delete_cases(self, repo_id: int) -> bool:
        """True if one was running. It has lost its lease, and will have stopped a lease later."""
        case_ids = await self.redis.zrange(repo_key(repo_id, "cases"), 0, -1)
        return any([await self._delete_case(case) for case in await self._actors(_text(case_ids))])

    async def delete_repo(self, repo_id: int) -> None:
        """Delete all that is known of it."""
        await self.delete_cases(repo_id)
        repo = await self.repo(repo_id)
        actor = Actor(repo.installation if repo else 0, repo_id)
        # The caller may hold this lease, and a notice that waits may install the App again.
        spared = {actor.key("lease"), actor.key("inbox")}
        # What was read with the whole installation's token tells of this repository too.
        patterns = repo_key(repo_id, "*"), cache_key(actor.installation, 0, "*")
        found = [key for each in patterns async for key in self.redis.scan_iter(each, count=1000)]
        if doomed := [key for key in found if key.decode() not in spared]:
            await self.redis.unlink(*doomed)
        await self.redis.hdel(REPOS, repo_id)
        if repo:
            await self.redis.hdel(pushes_key(repo.installation), repo_id)
            if not await self.redis.exists(pushes_key(repo.installation)):
                await self.redis.unlink(labelling_key(repo.installation))
                await self.redis.hdel(DELAYS, repo.installation)
            await self.schedule.call(_UNSCHEDULE_IF_IDLE, actor)

    # Small facts

    async def note(self, repo_id: int, name: str) -> bytes | None:
        value: bytes | None = await self.redis.get(repo_key(repo_id, f"note:{name}"))
        return value

    async def set_note(
        self, repo_id: int, name: str, value: bytes | str, days: float = 90, only_new: bool = False
    ) -> bool:
        """False if `only_new` and the note exists."""
        key, lifetime = repo_key(repo_id, f"note:{name}"), max(1, round(days * DAY * 1000))
        return bool(await self.redis.set(key, value, px=lifetime, nx=only_new))

    async def replace_note(self, repo_id: int, name: str, old: str, new: bytes | str) -> bool:
        """False, with nothing changed, if the note no longer reads `old`."""
        key = repo_key(repo_id, f"note:{name}")
        return bool(await self.redis.eval(_REPLACE, 1, key, old, new))

    async def delete_note(self, repo_id: int, name: str) -> None:
        await self.redis.unlink(repo_key(repo_id, f"note:{name}"))

    async def count(self, *name_and_labels: str, amount: float = 1) -> None:
        await self.redis.hincrbyfloat(TOTALS, " ".join(name_and_labels), amount)

    async def totals(self) -> dict[tuple[str, ...], float]:
        totals = await self.redis.hgetall(TOTALS)
        return {tuple(name.decode().split()): float(value) for name, value in totals.items()}

    async def has_worker(self) -> bool:
        """Whether some worker has recorded its health in the last few seconds."""
        return bool(await self.redis.exists(HEALTH))

    async def census(self) -> tuple[int, int]:
        """How many repositories there are, and how many open cases."""
        async with self.redis.pipeline() as pipe:
            repos, cases, closed = await pipe.hlen(REPOS).hlen(CASES).zcard(CLOSED).execute()
        return repos, cases - closed

    async def _actors(self, case_ids: Sequence[str]) -> list[Actor]:
        homes = await self.redis.hmget(CASES, case_ids) if case_ids else []
        found = [
            (name, home.split(b":")) for name, home in zip(case_ids, homes, strict=True) if home
        ]
        return [Actor(int(installation), int(repo), name) for name, (installation, repo) in found]

    async def _cases(self, case_ids: Sequence[str]) -> list[Case]:
        cases = []
        for state in await self._states(case_ids):
            with suppress(FormatError):
                cases.append(loads(Case, state))
        return cases

    async def _states(self, case_ids: Sequence[str]) -> list[bytes]:
        async with self.redis.pipeline(transaction=False) as pipe:
            for actor in await self._actors(case_ids):
                pipe.hget(actor.name, "state")
            return [state for state in await pipe.execute() if state]

    async def _delete_case(self, actor: Actor) -> bool:
        """Whether a worker held it."""
        case_id, latest = actor.case_id, repo_key(actor.repo_id, "latest")
        subject = await self.redis.hget(actor.name, "subject") or ""
        is_latest = await self.redis.hget(latest, subject) == case_id.encode()
        async with self.redis.pipeline() as pipe:
            pipe.exists(actor.key("lease"))
            pipe.unlink(actor.name, *map(actor.key, _CASE_PARTS)).hdel(CASES, case_id)
            pipe.zrem(lane_key(actor.installation), actor.name)
            for index in (RECENT, CLOSED, repo_key(actor.repo_id, "cases")):
                pipe.zrem(index, case_id)
            if is_latest:
                pipe.hdel(latest, subject)
            return bool((await pipe.execute())[0])


def _text(values: Iterable[bytes]) -> list[str]:
    return [value.decode() for value in values]
