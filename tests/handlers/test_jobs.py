"""The driver under real arq workers, with a small controller in place of the real one."""

import asyncio
import errno
import json
import os
import signal
import time
from contextlib import asynccontextmanager, suppress
from dataclasses import replace

import pytest
from redis import RedisError

from bot.control.scheduling import calls_model
from bot.domain.attempt import Strategy
from bot.domain.case import Phase
from bot.domain.effects import Acknowledge, Diagnose, Investigate, Observe, Report, Run, Tidy
from bot.domain.errors import Retryable
from bot.domain.events import Failed, Fault, Replied, Started, Woken
from bot.domain.notice import Topic
from bot.domain.steering import Instruction, Reply, Verb
from bot.domain.subject import Repo
from bot.driver import Driver, retries
from bot.store import Store
from bot.store.keys import Actor, lane_key
from handlers.jobs import QUEUE, Jobs
from handlers.private_redis import with_redis
from tests.store.samples import REPO, a_case, a_notice, a_reply, eventually

TOKEN = "ghp_" + "a1B2" * 9


class Script:
    """Answers a wake-up with `plan`, and has each piece of work meet the next of `troubles`."""

    def __init__(self, *troubles, plan=(Observe,), rest=999):
        self.troubles, self.plan, self.rest = list(troubles), plan, rest
        self.began, self.ended = [], []

    def decide(self, case, event):
        case = replace(case, deadline=time.time() + self.rest)
        if isinstance(event, Woken):
            turn = case.turn + 1
            effects = tuple(e(turn=turn) if isinstance(e, type) else e for e in self.plan)
            return replace(case, turn=turn, busy=True), effects
        return (case if isinstance(event, Replied) else replace(case, busy=False)), ()

    async def work(self, what):
        self.began.append(what)
        trouble = self.troubles.pop(0) if self.troubles else None
        if isinstance(trouble, Exception):
            raise trouble
        try:
            if trouble:
                await trouble.wait()
        finally:
            self.ended.append(what)

    async def perform(self, case, effect):
        await self.work(effect)
        return Started(0, effect.turn) if hasattr(effect, "turn") else None

    @asynccontextmanager
    async def worker(self, settings, **changes):
        settings = settings.model_copy(update=changes)
        async with Store.connect(settings) as store:
            driver = Driver(store, settings, self.decide, self.perform, self.work, self.work)
            async with Jobs(driver).running():
                yield


@pytest.fixture(autouse=True)
def quick_retries(monkeypatch):
    monkeypatch.setattr(retries, "FIRST_RETRY_SECONDS", 0.005)


async def events(store, case_id="c1"):
    """The audit log's events, once the case rests until its deadline."""
    actor = Actor.of(await store.get(case_id))

    async def rests():
        due = await store.redis.zscore(lane_key(actor.installation), actor.name)
        return due is None or due > time.time() + 500

    await eventually(rests)
    return [event for event, _ in (await store.history(case_id))[1]]


def kinds(values):
    return [type(value) for value in values]


async def test_two_workers_advance_each_case_once(settings, store):
    script = Script()
    async with script.worker(settings), script.worker(settings):
        for n in range(20):
            await store.open(a_case(f"c{n}"))
        logs = [kinds(await events(store, f"c{n}")) for n in range(20)]

    assert logs == [[Woken, Started]] * 20
    assert len(script.began) == 20


async def test_stale_tasks_and_all_but_the_last_report_are_dropped(settings, store):
    script = Script(plan=(Report(), Diagnose(turn=9), Run, Observe, Tidy(), Report()))
    await store.open(a_case())
    async with script.worker(settings):
        await events(store)

    assert kinds(script.began) == [Run, Tidy, Report]


async def test_a_reply_during_a_task_is_heard_before_its_result(settings, store):
    async def is_heard():
        return len((await store.history("c1"))[1]) == 2

    script = Script(gate := asyncio.Event())
    await store.open(a_case())
    async with script.worker(settings):
        await eventually(lambda: script.began)
        await store.post("c1", a_reply())
        for _ in range(10):
            await store.wake("c1")
        await eventually(is_heard)
        assert script.ended == []
        gate.set()

        assert kinds(await events(store)) == [Woken, Replied, Started, Woken, Started]


class SlowModel(Script):
    """Each case asks a model that never answers. A stop drops its task, as the controller does."""

    def __init__(self):
        super().__init__()
        self.asking, self.answered = [], []

    def decide(self, case, event):
        if isinstance(event, Woken):
            task = () if case.turn else (Investigate(Strategy.MODEL, turn=1),)
            return replace(case, turn=1, busy=bool(task), deadline=time.time() + 999), task
        stops = event.reply.instruction.verb is Verb.STOP
        return replace(case, busy=case.busy and not stops), (Acknowledge(event.reply),)

    async def perform(self, case, effect):
        if not calls_model(effect):
            self.answered.append((case.id, effect.reply.instruction.verb))
            return
        self.asking.append(case.id)
        try:
            await asyncio.Event().wait()
        finally:
            self.asking.remove(case.id)


def saying(verb):
    return Replied(1.0, Reply(f"issue_comment:{verb}", "ana", 1.0, Instruction(verb)))


async def test_with_every_model_slot_stuck_all_else_goes_on(settings, store, monkeypatch):
    async def all_want_the_model():
        return len(await store.redis.keys("*:effects")) == 5 and len(script.asking) == 2

    monkeypatch.setattr("handlers.jobs.GRACE_SECONDS", 0.01)
    script, names = SlowModel(), {f"c{n}" for n in range(5)}
    for name in names:
        await store.open(a_case(name))
    async with script.worker(settings, worker_slots=3, openai_api_key="key"):
        await eventually(all_want_the_model)
        stuck, waiting = script.asking[0], min(names - set(script.asking))
        await store.save_repo(REPO)
        await store.notify(a_notice())
        await store.post(stuck, saying(Verb.ASK))
        await eventually(lambda: script.asking.count(stuck) == 2)
        await store.post(stuck, saying(Verb.HELP))
        await store.post(waiting, saying(Verb.STOP))
        await eventually(lambda: len(script.answered) == len(script.ended) == 2)
        assert len(script.asking) == 3

        await store.post(stuck, saying(Verb.STOP))
        await eventually(lambda: (stuck, Verb.STOP) in script.answered)
        assert stuck not in script.asking
        await eventually(lambda: len(script.asking) == 2)
        assert waiting not in script.asking


async def test_a_reply_is_heard_by_a_case_that_waits_to_retry(settings, store):
    async def is_postponed():
        return await store.redis.hexists(Actor.of(a_case()).name, "retry_at")

    await store.open(a_case())
    async with Script(Retryable("limit", after=400)).worker(settings):
        await eventually(is_postponed)
        await store.post("c1", a_reply())

        assert kinds(await events(store))[:3] == [Woken, Replied, Started]


async def test_a_running_worker_shows_in_arqs_health_check(settings, store):
    assert not await store.has_worker()
    async with Script().worker(settings):
        await eventually(store.has_worker)
        await store.redis.flushall()
        await eventually(store.has_worker)
    assert not await store.has_worker()


async def test_a_closed_case_hears_replies_and_is_never_woken(settings, store):
    await store.open(a_case(phase=Phase.CLOSED), [a_reply()])
    async with Script().worker(settings):
        assert await events(store) == [a_reply()]
        assert await store.redis.zcard(lane_key(REPO.installation)) == 0


async def test_a_deadline_wakes_the_case(settings, store):
    script = Script(rest=0.05)
    await store.open(a_case())
    async with script.worker(settings):
        await eventually(lambda: len(script.began) >= 3)

    assert script.began[:3] == [Observe(turn=1), Observe(turn=2), Observe(turn=3)]


async def test_outages_and_a_full_disk_are_retried(settings, store):
    full = os.strerror(errno.ENOSPC)
    script = Script(Retryable("502"), OSError(errno.ENOSPC, full), Exception(f"git: {full}"))
    await store.open(a_case())
    async with script.worker(settings):
        assert kinds(await events(store)) == [Woken, Started]

    assert script.began == [Observe(turn=1)] * 4
    assert (await store.totals())["work", "observe", "retried"] == 3


async def test_patience_ends_for_an_outage_but_not_for_a_rate_limit(settings, store, monkeypatch):
    monkeypatch.setattr(retries, "PATIENCE_SECONDS", 0.001)
    limits = [Retryable("limit", after=0.02)] * 3
    script = Script(*limits, Retryable("GitHub is down."), Retryable("GitHub is down."))
    await store.open(a_case())
    async with script.worker(settings):
        *_, failed = await events(store)

    assert (failed.fault, failed.cause, len(script.began)) == (Fault.OTHER, "GitHub is down.", 5)


async def test_a_crash_fails_a_task_with_a_redacted_cause_and_drops_a_report(settings, store):
    script = Script(KeyError("x"), ValueError(f"bad {TOKEN}"), plan=(Report(), Observe))
    await store.open(a_case())
    async with script.worker(settings):
        _, failed = await events(store)

    assert (failed.turn, failed.cause) == (1, "ValueError: bad [redacted]")


async def test_a_result_that_the_controller_chokes_on_becomes_a_failure(settings, store):
    class Choking(Script):
        def decide(self, case, event):
            assert not isinstance(event, Started | Replied)
            return super().decide(case, event)

    await store.open(a_case(), [a_reply()])
    async with Choking().worker(settings):
        assert kinds(await events(store)) == [Woken, Failed]


async def test_work_outlasts_its_lease_time_and_is_cancelled_when_the_lease_goes(settings, store):
    script = Script(asyncio.Event())
    await store.open(a_case())
    async with script.worker(settings, lease_seconds=2):
        await eventually(lambda: script.began)
        await asyncio.sleep(2.2)
        assert (len(script.began), script.ended) == (1, [])
        await store.redis.delete(Actor.of(a_case()).key("lease"))

        assert kinds(await events(store)) == [Woken, Started]
        assert script.ended == [Observe(turn=1)] * 2


async def test_a_case_whose_holder_died_is_resumed(settings, store):
    await store.open(a_case())
    assert await Store(store.redis, lease_seconds=0.1).schedule.take(REPO.installation)
    async with Script().worker(settings):
        assert kinds(await events(store)) == [Woken, Started]


async def test_stopping_releases_the_lease_and_keeps_the_effect(settings, store, monkeypatch):
    monkeypatch.setattr("handlers.jobs.GRACE_SECONDS", 0.01)
    script = Script(asyncio.Event())
    await store.open(a_case())
    async with script.worker(settings):
        await eventually(lambda: script.began)

    lease = await store.schedule.take(REPO.installation)
    assert await store.queues(lease).pending() == (None, [Observe(turn=1)])


async def test_a_noisy_installation_leaves_room_for_another(settings, store):
    script = Script(*[gate := asyncio.Event()] * 2)
    for n in range(30):
        await store.open(a_case(f"noisy{n}"))
    async with script.worker(settings, worker_slots=3):
        await eventually(lambda: len(script.began) == 2)
        await store.open(a_case("quiet", Repo(8, 2, "other/repo")))

        assert kinds(await events(store, "quiet")) == [Woken, Started]
        assert len(script.began) == 3
        gate.set()


async def test_a_wake_up_is_queued_as_json(settings, store):
    await store.open(a_case())
    script = Script()
    await Jobs(Driver(store, settings, script.decide, script.perform, None, None))._sweep()

    [job_id] = await store.redis.zrange(QUEUE, 0, -1)
    assert json.loads(await store.redis.get(b"arq:job:" + job_id))["f"] == "wake"


async def test_a_repository_hears_notices_in_order_and_is_scanned(settings, store):
    notices = [a_notice(sha=sha) for sha in "cba"]
    script = Script(None, ValueError("dropped"))
    for notice in notices:
        await store.notify(notice)
    await store.save_repo(REPO)
    async with script.worker(settings, scan_seconds=0.05):
        await eventually(lambda: len(script.began) >= 5)

    assert script.began[:5] == [*notices, REPO, REPO]


class Unreachable(Script):
    """Fails on whatever is in `down`."""

    def __init__(self, *down):
        super().__init__()
        self.down, self.done = list(down), []

    async def work(self, what):
        self.began.append(what)
        if what in self.down:
            raise Retryable("502")
        self.done.append(what)


def a_comment(comment_id, number=1):
    return a_notice(Topic.ISSUE_COMMENT, number=number, comment_id=comment_id)


async def test_a_failing_reply_or_scan_holds_up_nothing_else(settings, store, monkeypatch):
    monkeypatch.setattr(retries, "FIRST_RETRY_SECONDS", 999)
    monkeypatch.setattr(retries, "LONGEST_RETRY_SECONDS", 999)
    bad, others = a_comment(1), [a_comment(2, number=2), a_comment(3), a_notice(sha="a")]
    await store.notify(bad)
    await store.save_repo(REPO)
    async with (script := Unreachable(bad, REPO)).worker(settings):
        await eventually(lambda: REPO in script.began)
        for notice in others:
            await store.notify(notice)
        await eventually(lambda: script.done == others)

        script.down.clear()
        await store.notify(a_comment(4))
        await eventually(lambda: len(script.done) >= 5)

    assert script.done[3:5] == [bad, a_comment(4)], "a thread that is back is heard in order"


async def test_a_notice_outlasts_an_outage_of_over_an_hour_but_not_a_week(
    settings, store, monkeypatch
):
    async def is_given_up():
        return ("work", "notice", "failed") in await store.totals()

    monkeypatch.setattr(retries, "PATIENCE_SECONDS", 0)
    red, lost = a_notice(sha="red"), a_notice(sha="lost")
    await store.notify(red)
    await store.notify(lost)
    async with (script := Unreachable(red, lost)).worker(settings, scan_seconds=0.02):
        await eventually(lambda: script.began.count(red) > 3)
        script.down.remove(red)
        await eventually(lambda: script.done)
        monkeypatch.setattr(retries, "NOTICE_PATIENCE_SECONDS", 0)
        await eventually(is_given_up)

    assert script.done == [red]
    assert await store.redis.keys("*:failed") == []


async def test_a_rate_limit_pauses_the_whole_repository(settings, store):
    first, second = a_notice(sha="a"), a_notice(sha="b")
    await store.notify(first)
    await store.notify(second)
    async with (script := Script(Retryable("limit", after=0.05))).worker(settings):
        await eventually(lambda: len(script.began) == 3)

    assert script.began == [first, first, second]


async def test_a_repository_that_deletes_itself_leaves_no_key(settings, store):
    class Removing(Script):
        async def work(self, what):
            await store.delete_repo(REPO.id)
            await super().work(what)

    async def is_unscheduled():
        return not await store.redis.exists(lane_key(REPO.installation))

    await store.save_repo(REPO)
    await store.notify(a_notice(Topic.REMOVED))
    async with (script := Removing()).worker(settings):
        await eventually(is_unscheduled)

    assert script.ended == [a_notice(Topic.REMOVED)]
    assert await store.redis.keys("chronos:r1:*") == []


async def test_a_worker_and_its_work_survive_a_killed_redis(settings):
    script = Script(gate := asyncio.Event())
    unset = settings.model_copy(update={"redis_url": "", "lease_seconds": 3})
    async with with_redis(unset) as own, Store.connect(own) as store, script.worker(own):
        await store.open(a_case())
        await eventually(lambda: script.began)
        killed = (await store.redis.info())["process_id"]
        os.kill(killed, signal.SIGKILL)
        gate.set()

        async def is_restarted():
            with suppress(RedisError):
                return (
                    await store.redis.ping() and (await store.redis.info())["process_id"] != killed
                )

        await eventually(is_restarted)
        assert kinds(await events(store))[:2] == [Woken, Started]
