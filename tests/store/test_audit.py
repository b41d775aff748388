"""The audit log stays whole, and small."""

import random

import pytest

from bot.domain.effects import Observe, Report
from bot.domain.events import Observed, Woken
from bot.domain.facts import Check, Facts, State, Status
from bot.domain.subject import Place
from tests.store.samples import REPO, a_case


def a_status(dice):
    run, job = dice.randrange(10**11), dice.randrange(10**11)
    checks = []
    for n in range(300):
        job += dice.randrange(1, 200)
        url = f"https://github.com/acme/shop/actions/runs/{run}/job/{job}"
        checks.append(Check(f"CI / test (shard {n})", State.PASSED, job, url, run, rerunnable=True))
    return Status(dice.randbytes(20).hex(), tuple(checks))


@pytest.mark.slow
async def test_a_hundred_pushes_with_300_checks_take_under_a_megabyte_and_lose_nothing(store):
    dice, case, steps = random.Random(1), a_case(), []
    base = a_status(dice)
    for push in range(100):
        facts = Facts(Place.DEFAULT_BRANCH, base, head=a_status(dice))
        steps += [(Woken(push), (Observe(turn=push),)), (Observed(push, push, facts), (Report(),))]
    await store.open(case)
    queues = store.queues(await store.schedule.take(REPO.installation))
    for event, effects in steps[:-1]:
        await queues.decided(event, case, effects)
    await queues.decided(steps[-1][0], a_case(facts=facts), steps[-1][1])

    assert (await store.history("c1"))[1] == steps
    sizes = [await store.redis.memory_usage(key, samples=0) for key in await store.redis.keys()]
    assert sum(sizes) < 1_000_000
