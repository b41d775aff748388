import asyncio
import time
from dataclasses import replace

import pytest

from bot.domain.case import Allowance, Phase, Spend
from bot.domain.effects import Observe, Report
from bot.domain.errors import BudgetSpent
from bot.domain.notice import Topic
from bot.domain.policy import Policy
from bot.domain.subject import Kind, Place, Repo
from bot.store import Store
from bot.store.codec import FormatError
from bot.store.keys import Actor
from bot.store.queues import Streak
from bot.store.schedule import LeaseLapsed
from tests.store.samples import REPO, a_case, a_notice, a_reply, eventually


async def take(store):
    return await store.schedule.take(REPO.installation)


async def close(store, case):
    lease = await take(store)
    await store.queues(lease).decided(a_reply(), replace(case, phase=Phase.CLOSED), ())
    await store.schedule.release(lease, None)


async def drain(queues):
    notices = []
    while notice := await queues.next_notice():
        notices.append(notice)
        await queues.handled()
    return notices


def a_pull(id, **fields):
    return a_case(id, kind=Kind.PULL, name="5", place=Place.PULL, **fields)


async def test_of_many_openers_one_wins_and_its_events_are_posted_once(store):
    case = a_case(name="naïve:branch")
    opened = await asyncio.gather(*(store.open(case, [a_reply()]) for _ in range(10)))

    assert sum(opened) == 1
    assert await store.get("c1") == await store.latest(case.subject.key) == case
    assert await store.open_cases(REPO.id) == [case]
    queues = store.queues(await take(store))
    await queues.decided(a_reply(), case, (Observe(turn=1), Report()))
    assert await queues.pending() == (None, [Observe(turn=1), Report()])
    assert await store.history("c1") == (case, [(a_reply(), (Observe(turn=1), Report()))], case)


async def test_an_unknown_case_is_absent_and_leaves_no_keys(store):
    await store.post("nope", a_reply())
    await store.wake("nope")

    assert await store.get("nope") is None
    assert await store.redis.keys() == []
    with pytest.raises(KeyError):
        await store.history("nope")


async def test_recent_cases_come_newest_first_in_pages(store):
    for n in range(5):
        await store.open(a_case(f"c{n}", Repo(7, 1 + n % 2, "acme/x"), opened_at=n))

    assert [case.id for case in await store.recent(2, offset=1)] == ["c3", "c2"]
    assert [case.id for case in await store.recent(repo_id=2)] == ["c3", "c1"]


async def test_a_lapsed_lease_passes_on_and_its_holder_can_write_nothing(store):
    await store.open(a_case(), [a_reply()])
    first = await take(Store(store.redis, lease_seconds=0.05))
    second = await eventually(lambda: take(store))

    with pytest.raises(LeaseLapsed):
        await store.queues(first).decided(a_reply(), a_case(reason="late"), (Report(),))
    await store.schedule.release(first, 0)
    assert not await store.schedule.renew(first)
    assert await take(store) is None
    assert await store.queues(second).pending() == (a_reply(), [])
    assert await store.get("c1") == a_case()


async def test_a_wake_up_during_a_lease_is_kept_for_its_release(store):
    await store.open(a_case())
    lease = await take(store)
    await store.wake("c1")
    assert await take(store) is None

    await store.schedule.release(lease, time.time() + 999)
    await store.schedule.release(await take(store), time.time() + 999)
    assert await take(store) is None
    assert await store.schedule.waiting() == []


async def test_no_wake_up_cuts_a_rate_limit_short(store):
    await store.open(a_case())
    lease, until = await take(store), time.time() + 999
    await store.queues(lease).postpone(until, Streak(1))
    await store.wake("c1")
    await store.schedule.release(lease, until)
    await store.wake("c1")

    assert await take(store) is None


async def test_equal_notices_merge_and_keep_their_order(store):
    notices = [a_notice(sha=sha) for sha in "zab"]
    for notice in notices + notices[::-1]:
        await store.notify(notice)

    assert await drain(store.queues(await take(store))) == notices


async def test_a_notice_that_comes_again_while_in_hand_is_handled_again(store):
    await store.notify(a_notice())
    queues = store.queues(await take(store))
    await queues.next_notice()
    await store.notify(a_notice())

    assert await drain(queues) == [a_notice(), a_notice()]


async def test_installing_again_has_the_last_word_over_a_removal(store):
    for topic in (Topic.INSTALLED, Topic.REMOVED, Topic.INSTALLED):
        await store.notify(a_notice(topic))
    queues = store.queues(await take(store))

    assert await queues.next_notice() == a_notice(Topic.REMOVED)
    await store.delete_repo(REPO.id)
    await queues.handled()
    assert await drain(queues) == [a_notice(Topic.INSTALLED)]


async def test_deleting_a_repository_leaves_nothing_of_it_and_all_of_another(store):
    other = Repo(8, 11, "acme/other")
    for repo in (REPO, other):
        case = a_case(f"c{repo.id}", repo)
        await store.save_repo(repo)
        await store.open(case, [a_reply()])
        await store.charge(case, 5)
        await store.take_slot(case)
        await store.set_note(repo.id, "cursor", "x")
    await store.delete_repo(REPO.id)

    assert await store.redis.keys("chronos:r1:*") == []
    assert await take(store) is None
    assert await store.repos() == [other]
    assert await store.census() == (1, 1)
    assert [case.id for case in await store.recent()] == ["c11"]
    assert await store.note(11, "cursor") == b"x"


async def test_only_cases_closed_long_enough_ago_expire(store):
    old, new = a_case("old"), a_case("new")
    await store.open(old)
    await close(store, old)
    await store.open(new)

    await store.expire_cases(days=1)
    assert (await store.get("old")).phase is Phase.CLOSED
    await store.expire_cases(days=0)
    assert await store.redis.keys("*old*") == []
    assert await store.recent() == [new] == [await store.latest(old.subject.key)]


async def test_a_note_can_be_set_only_once(store):
    assert await store.set_note(1, "said", "first", only_new=True)
    assert not await store.set_note(1, "said", "second", only_new=True)
    assert await store.note(1, "said") == b"first"


async def test_calls_made_at_once_cannot_pass_the_token_bound(store):
    case = a_case(policy=Policy(tokens=350))
    charges = (store.charge(case, 100) for _ in range(9))
    results = await asyncio.gather(*charges, return_exceptions=True)

    assert sum(isinstance(result, BudgetSpent) for result in results) == 6
    assert await store.spend(case) == Spend(300, 3)
    await store.settle(case, charged=100, used=40)
    await store.charge(case, 100)
    assert await store.spend(case) == Spend(340, 4)


async def test_spend_outlives_a_wipe_and_only_a_new_allowance_lifts_the_bound(store):
    case = a_case(policy=Policy(model_calls=2), spend=Spend(10, 2))
    with pytest.raises(BudgetSpent, match="2 model calls"):
        await store.charge(case, 1)

    await store.charge(replace(case, allowance=Allowance(spend=case.spend)), 1)
    assert await store.spend(case) == Spend(11, 3)


async def test_a_share_of_the_days_tokens_is_kept_for_the_default_branch(store):
    policy = Policy(daily_tokens=1000)
    await store.charge(a_pull("p1", policy=policy), 700)
    with pytest.raises(BudgetSpent, match="default_branch_share"):
        await store.charge(a_case("i", kind=Kind.ISSUE, name="3", policy=policy), 1)

    await store.charge(a_case(policy=policy), 300)
    with pytest.raises(BudgetSpent, match="daily_tokens"):
        await store.charge(a_case(policy=policy), 1)


async def test_a_share_of_the_slots_is_kept_and_closing_frees_one(store):
    policy = Policy(open_cases=3, default_branch_share=0.34)
    pulls = [a_pull(f"p{n}", policy=policy) for n in range(3)]

    assert [await store.take_slot(pull) for pull in pulls * 2] == [True, True, False] * 2
    assert await store.take_slot(a_case(policy=policy))
    assert not await store.take_slot(a_case("c2", policy=policy))
    await store.open(pulls[0])
    await close(store, pulls[0])
    assert await store.take_slot(pulls[2])


async def test_a_case_in_a_newer_format_hides_no_other(store):
    for name in ("old", "new"):
        await store.open(a_case(name, name=name))
    await store.redis.hset(Actor.of(a_case("new")).name, "state", '{"v":99}')

    assert await store.recent() == await store.open_cases(REPO.id) == [a_case("old", name="old")]
    with pytest.raises(FormatError, match="newer Chronos"):
        await store.get("new")
