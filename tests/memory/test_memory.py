import asyncio
import math
from dataclasses import replace

import pytest

from bot.domain.diagnosis import Standing
from bot.domain.subject import Repo
from bot.memory import FlakeLedger
from bot.store import Store
from tests.memory.lessons import DAY, NO_CURRENCY, NO_DISCOUNT, NO_ROUTE, NOW, SHOP, digests, lesson

CANDIDATE, TRUSTED, REJECTED, FAILED = Standing
SIGNATURE = NO_CURRENCY.signature
PUBLIC = replace(SHOP, private=False)
SIBLING = Repo(installation=1, id=11, full_name="acme/till")


async def test_a_fix_is_trusted_only_once_its_pull_request_reaches_the_default_branch(memory):
    await memory.record(lesson("fix", CANDIDATE, via=7))
    await memory.record(lesson("other", CANDIDATE, via=8))
    assert await memory.trusted(SHOP, SIGNATURE, NOW) == []

    await memory.promote(SHOP, 7, NOW + DAY)

    assert await memory.trusted(SHOP, SIGNATURE, NOW) == [lesson("fix", via=7, at=NOW + DAY)]


@pytest.mark.parametrize(
    ("first", "second", "kept"),
    [
        *((REJECTED, later, REJECTED) for later in Standing),
        *((earlier, REJECTED, REJECTED) for earlier in Standing),
        (TRUSTED, FAILED, TRUSTED),
        (TRUSTED, CANDIDATE, TRUSTED),
        (CANDIDATE, TRUSTED, TRUSTED),
        (FAILED, CANDIDATE, CANDIDATE),
    ],
)
async def test_later_news_of_a_patch_changes_its_standing_by_the_rules(memory, first, second, kept):
    await memory.record(lesson(standing=first))
    await memory.record(lesson(standing=second, case_id="second"))

    assert [found.standing for found in await memory.recall(SHOP, NO_CURRENCY, NOW)] == [kept]


async def test_a_rejection_wins_a_race_with_other_writers(memory):
    standings = [TRUSTED, CANDIDATE, REJECTED, TRUSTED, FAILED, TRUSTED]
    await asyncio.gather(*(memory.record(lesson(standing=s)) for s in standings))

    assert await memory.trusted(SHOP, SIGNATURE, NOW) == []
    assert digests(await memory.vetoes(SHOP, "anything")) == ["fix"]


async def test_only_another_case_reinforces_a_fix(memory):
    await memory.record(lesson("old", at=NOW - 20 * DAY))
    await memory.record(lesson("new", at=NOW - DAY))

    await memory.record(lesson("old", at=NOW))
    assert digests(await memory.trusted(SHOP, SIGNATURE, NOW)) == ["new", "old"]

    await memory.record(lesson("old", CANDIDATE, at=NOW, case_id="second"))
    assert digests(await memory.trusted(SHOP, SIGNATURE, NOW)) == ["old", "new"]


def test_a_fix_decays_and_a_rejection_does_not():
    assert lesson().weight(NOW + 10 * DAY) == pytest.approx(math.exp(-1))
    assert lesson(standing=REJECTED).weight(NOW + 1000 * DAY) == 1


async def test_a_rejected_fix_is_a_veto_for_every_failure_and_keeps_its_first_reason(memory):
    await memory.record(lesson("bad"))
    await memory.record(lesson("dead-end", FAILED))
    await memory.record(replace(lesson("bad", REJECTED), note="Reverted."))
    await memory.record(replace(lesson("bad", REJECTED), note="Closed."))

    assert await memory.trusted(SHOP, SIGNATURE, NOW) == []
    assert digests(await memory.vetoes(SHOP, SIGNATURE)) == ["bad", "dead-end"]
    assert [veto.note for veto in await memory.vetoes(SHOP, "another")] == ["Reverted."]


async def test_recall_gives_the_same_failure_then_similar_ones_and_no_strangers(memory):
    await memory.record(lesson("same", at=NOW - 300 * DAY))
    await memory.record(lesson("similar", failure=NO_DISCOUNT, at=NOW - 100 * DAY))
    await memory.record(lesson("fresher", FAILED, failure=NO_DISCOUNT))
    await memory.record(lesson("stranger", failure=NO_ROUTE))

    assert digests(await memory.recall(SHOP, NO_CURRENCY, NOW)) == ["same", "fresher", "similar"]


async def test_fresh_lookalikes_do_not_oust_an_old_closer_match(memory):
    twin = replace(NO_CURRENCY, signature="moved")
    await memory.record(lesson("twin", failure=twin, at=NOW - 200 * DAY))
    for number in range(9):
        await memory.record(lesson(f"lookalike{number}", failure=NO_DISCOUNT))

    assert "twin" in digests(await memory.recall(SHOP, NO_CURRENCY, NOW))


async def test_many_dead_ends_do_not_hide_the_fix(memory):
    await memory.record(lesson("fix", at=NOW - 9 * DAY))
    for number in range(9):
        await memory.record(lesson(f"dead-end{number}", FAILED))

    recalled = digests(await memory.recall(SHOP, NO_CURRENCY, NOW))

    assert len(recalled) == 5
    assert "fix" in recalled


@pytest.mark.parametrize("failure", [NO_CURRENCY, NO_DISCOUNT])
@pytest.mark.parametrize(
    ("teacher", "pupil", "crosses"),
    [
        (PUBLIC, SIBLING, True),
        (SHOP, SIBLING, False),
        (SHOP, replace(SIBLING, private=False), False),
        (PUBLIC, replace(SIBLING, installation=2), False),
        (PUBLIC, replace(PUBLIC, installation=2), False),
    ],
)
async def test_only_public_lessons_cross_and_only_within_an_installation(
    memory, teacher, pupil, crosses, failure
):
    await memory.record(lesson(repo=teacher))

    assert digests(await memory.recall(pupil, failure, NOW)) == (["fix"] if crosses else [])
    assert await memory.trusted(pupil, SIGNATURE, NOW) == []


async def test_a_repository_that_turns_private_stops_sharing(memory, redis):
    await memory.record(lesson(repo=PUBLIC))

    await Store(redis, lease_seconds=30).save_repo(SHOP)

    assert await memory.recall(SIBLING, NO_CURRENCY, NOW) == []
    assert digests(await memory.recall(SHOP, NO_CURRENCY, NOW)) == ["fix"]


async def test_forgetting_a_case_leaves_no_trace_of_it(memory, redis):
    await memory.record(lesson("taught", CANDIDATE, repo=PUBLIC, via=3))
    await memory.promote(PUBLIC, 3, NOW + DAY)
    await memory.record(lesson("reused", case_id="earlier"))

    for found in await memory.of_case(SHOP, "first", ["reused", "unknown"]):
        assert await memory.forget(found.id)
    assert await redis.keys() == []


async def test_deleting_a_repository_spares_the_others(memory, redis):
    await memory.record(lesson("kept", repo=replace(PUBLIC, id=110)))
    before = {key: await redis.dump(key) for key in await redis.keys()}
    await memory.record(lesson(repo=PUBLIC))
    await FlakeLedger(redis).record(PUBLIC, "abc", "test", NO_CURRENCY, NOW)

    await memory.delete_repo(PUBLIC)

    assert {key: await redis.dump(key) for key in await redis.keys()} == before
