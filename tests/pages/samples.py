"""A month of cases in a store."""

import time
from dataclasses import replace

from bot.domain import marks
from bot.domain.case import Outcome, Phase, Spend
from bot.domain.facts import DraftState
from bot.domain.subject import Kind, Repo, Subject
from bot.memory import FlakeLedger
from bot.store.keys import Actor
from bot.store.polling_state import PollingDelay
from tests.explain.cases import CASES

TOKEN = "an operator's token, long enough"
DAY = 86_400
SHOP = CASES["fixed"].subject.repo
BLOG = Repo(1, 3, "acme/blog", "https://github.test/acme/blog", "main")


def merged(case):
    return replace(case, phase=Phase.CLOSED, draft=replace(case.draft, state=DraftState.MERGED))


def declined(case):
    stopped = {"phase": Phase.STOPPED, "outcome": Outcome.DECLINED, "draft": None}
    return replace(case, **stopped, done=(marks.rejected("digest"),))


async def a_month(store):
    """Within 30 days: 3 merged fixes of 4, a merged revert, 2 escalations, 2 flaky tests."""
    fixed, escalated = CASES["fixed"], CASES["escalated"]
    answered = replace(
        CASES["stopped"], outcome=Outcome.ALREADY_GREEN, done=("news:escalated:c1-4",)
    )
    elsewhere = replace(merged(fixed), subject=Subject(BLOG, Kind.PULL, "41"))
    month = [
        (0, fixed, 2),
        (1, merged(fixed), 3),
        (1, elsewhere, 3),
        (4, escalated, 12),
        (9, merged(CASES["mitigated"]), 7),
        (12, answered, 5),
        (20, merged(fixed), 15),
        (45, merged(fixed), 1),
    ]
    for number, (days, case, runs) in enumerate(month):
        at, spend = time.time() - days * DAY, Spend(10_000 * runs, runs)
        await store.open(replace(case, id=f"c{number}", opened_at=at, ci_runs=runs, spend=spend))
    for repo in (SHOP, BLOG):
        await store.save_repo(repo)
    for repo, test, commits in ((SHOP, "test_cart.py::test_timeout", 2), (BLOG, "TestFeed", 5)):
        failure = replace(fixed.failure, failing_tests=(test,))
        for commit in range(commits):
            await FlakeLedger(store.redis).record(repo, str(commit), "CI", failure, time.time())


async def a_busy_week(store):
    """500 cases, among which four wait for a person, and one was stored by a newer Chronos."""
    await store.save_repo(SHOP)
    special = {
        130: CASES["fixed"],
        250: CASES["held"],
        380: replace(CASES["escalated"], draft=None),
        440: replace(CASES["misconfigured"], subject=Subject(SHOP, Kind.PULL, "440")),
        470: declined(CASES["fixed"]),
    }
    for number in range(500):
        usual = merged(CASES["fixed"]) if number % 3 else CASES["flaky"]
        facts = replace(usual.facts, branch=f"feature/{number}-x")
        case = replace(usual, subject=Subject(SHOP, Kind.PULL, str(1000 + number)), facts=facts)
        at = time.time() - 1000 * number
        await store.open(replace(special.get(number, case), id=f"c{number}", opened_at=at))
    await store.set_note(SHOP.id, "status-c250", f"5 {SHOP.url}/commit/a#commitcomment-5")
    await store.set_note(SHOP.id, "label-c380", "77")
    newer = Actor(SHOP.installation, SHOP.id, "c1")
    await store.redis.hset(newer.name, "state", '{"v":99,"type":"Case","data":{}}')
    await store.report_delay(PollingDelay(1, "Polling cannot keep up.", time.time() + 600))
