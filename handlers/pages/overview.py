"""The overview: what needs a person, then what the cases of the last days came to and cost."""

import time
from collections import Counter
from datetime import UTC, datetime
from statistics import median

from starlette.requests import Request
from starlette.responses import Response

from bot.domain.durations import DAY
from bot.memory import FlakeLedger
from bot.store import Store
from handlers.pages.listing import Row, row_of
from handlers.pages.plots import Plot, plot, short
from handlers.pages.reading import Reader, case_ids, number
from handlers.pages.rendering import page, unknown_repository
from handlers.pages.status import troubles
from handlers.pages.tally import Tally
from handlers.pages.waiting import need_of

PERIODS = (7, 30, 90)
MOST_RUNS = 12
FLAKIEST = 10
MOST_WAITING = 10


async def show(request: Request) -> Response:
    store: Store = request.app.state.store
    repo_id, period = number(request, "repo", 0), min(number(request, "days", 30), PERIODS[-1])
    repos, ledger = await store.repos(), FlakeLedger(store.redis)
    if repo_id not in (0, *(repo.id for repo in repos)):
        return unknown_repository(request)
    today = int(time.time() // DAY)
    days = range(today - period + 1, today + 1)
    reader, tally = Reader(store), Tally()
    waiting, waiting_count = await _waiting(store, reader, repo_id)
    async for case in reader.cases(await case_ids(store, repo_id, days[0] * DAY)):
        tally.add(case)
    flakes = [
        (repo, flake)
        for repo in repos
        if repo_id in (0, repo.id)
        for flake in await ledger.flakes(repo, days[0] * DAY)
    ]

    def daily(counter: Counter[int]) -> Plot:
        return plot([(_date(day), counter[day]) for day in days], most_labels=4)

    runs = Counter(min(count, MOST_RUNS) for count in tally.runs_per_fix)
    spread = [(f"{n}{'+' * (n == MOST_RUNS)}", runs[n]) for n in range(1, MOST_RUNS + 1)]
    return page(
        request,
        "overview",
        waiting=waiting,
        waiting_count=waiting_count,
        troubles=await troubles(request.app.state.settings, store),
        reader=reader,
        tally=tally,
        merged=daily(tally.merged),
        escalated=daily(tally.escalated),
        tokens=daily(tally.tokens),
        total_tokens=short(tally.tokens.total()),
        runs=plot(spread, most_labels=MOST_RUNS),
        median_runs=f"{median(tally.runs_per_fix):g}" if tally.runs_per_fix else "",
        flakes=sorted(flakes, key=lambda found: -found[1].commits)[:FLAKIEST],
        repos=repos,
        repo_id=repo_id,
        period=period,
        periods=sorted({*PERIODS, period}),
    )


async def _waiting(store: Store, reader: Reader, repo_id: int) -> tuple[list[Row], int]:
    """The first few, and how many there are. Questions precede reviews, and old precedes new."""
    found = [
        ((not need.is_blocking, case.since or case.opened_at), case)
        async for case in reader.cases(await case_ids(store, repo_id, only_open=True))
        if (need := need_of(case))
    ]
    first = sorted(found, key=lambda each: each[0])[:MOST_WAITING]
    return [await row_of(store, case) for _, case in first], len(found)


def _date(day: int) -> str:
    date = datetime.fromtimestamp(day * DAY, UTC)
    return f"{date.day} {date:%b}"
