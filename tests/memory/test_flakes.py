from dataclasses import replace

from bot.memory import Flake, FlakeLedger
from tests.memory.lessons import DAY, NO_CURRENCY, NO_ROUTE, NOW, SHOP

TOTAL, HOME = NO_CURRENCY.failing_tests[0], NO_ROUTE.failing_tests[0]


async def test_a_flake_counts_once_for_each_commit(redis):
    ledger = FlakeLedger(redis)
    await ledger.record(SHOP, "a", "linux", NO_CURRENCY, NOW)
    await ledger.record(SHOP, "a", "linux", NO_CURRENCY, NOW + 1)
    await ledger.record(SHOP, "a", "macos", NO_CURRENCY, NOW + 2)
    await ledger.record(SHOP, "b", "linux", NO_ROUTE, NOW)
    await ledger.record(SHOP, "c", "linux", NO_ROUTE, NOW)

    assert await ledger.flakes(SHOP, since=0) == [Flake(HOME, 2), Flake(TOTAL, 1)]
    assert [flake.test for flake in await ledger.flakes(SHOP, 0, [TOTAL])] == [TOTAL]
    assert await ledger.flakes(replace(SHOP, id=11), 0) == []


async def test_a_check_that_names_no_test_flakes_under_its_own_name(redis):
    ledger = FlakeLedger(redis)
    await ledger.record(SHOP, "a", "build", replace(NO_ROUTE, failing_tests=()), NOW)

    assert [flake.test for flake in await ledger.flakes(SHOP, 0)] == ["build"]


async def test_old_and_mended_flakes_no_longer_count(redis):
    ledger = FlakeLedger(redis)
    await ledger.record(SHOP, "a", "linux", NO_ROUTE, NOW - 20 * DAY)
    await ledger.record(SHOP, "b", "linux", NO_ROUTE, NOW)
    await ledger.record(SHOP, "c", "linux", NO_CURRENCY, NOW)

    await ledger.clear(SHOP, TOTAL)

    assert await ledger.flakes(SHOP, NOW - 14 * DAY) == [Flake(HOME, 1)]
