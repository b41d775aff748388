"""The overview: what the cases of the last days came to, and what they cost."""

import time
from collections import Counter
from collections.abc import AsyncIterator
from dataclasses import dataclass, field
from datetime import UTC, datetime
from statistics import median

from starlette.requests import Request
from starlette.responses import Response

from bot.domain.case import Case, Outcome
from bot.domain.durations import DAY
from bot.domain.effects import News
from bot.explain.summary import is_merged
from bot.memory import FlakeLedger
from bot.store import Store
from handlers.pages.cases import number
from handlers.pages.plots import Plot, plot, short
from handlers.pages.rendering import page

PERIODS = (7, 30, 90)
MOST_CASES = 5000
MOST_RUNS = 12
FLAKIEST = 10
BATCH = 20
"""Cases decoded at once. Deliveries wait meanwhile, so it is few."""


@dataclass
class _Tally:
    """Counters are by the UTC day on which a case opened."""

    cases: int = 0
    reverts: int = 0
    calls: int = 0
    merged: Counter[int] = field(default_factory=Counter)
    escalated: Counter[int] = field(default_factory=Counter)
    tokens: Counter[int] = field(default_factory=Counter)
    runs_per_fix: list[int] = field(default_factory=list)

    def add(self, case: Case) -> None:
        day = int(case.opened_at // DAY)
        self.cases += 1
        self.calls += case.spend.calls
        self.tokens[day] += case.spend.tokens
        self.escalated[day] += _was_escalated(case)
        self.reverts += case.outcome is Outcome.MITIGATED and is_merged(case)
        if case.outcome is Outcome.FIXED:
            self.merged[day] += is_merged(case)
            self.runs_per_fix.append(case.ci_runs)


def _was_escalated(case: Case) -> bool:
    """At any time: most such cases end otherwise, once a person has answered."""
    announced = any(done.startswith(f"news:{News.ESCALATED}:") for done in case.done)
    return announced or case.outcome is Outcome.ESCALATED


async def show(request: Request) -> Response:
    store: Store = request.app.state.store
    repo_id, period = number(request, "repo", 0), min(number(request, "days", 30), PERIODS[-1])
    today = int(time.time() // DAY)
    days = range(today - period + 1, today + 1)
    tally = _Tally()
    async for case in _opened_since(store, days[0] * DAY, repo_id):
        tally.add(case)
    repos, ledger = await store.repos(), FlakeLedger(store.redis)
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
        tally=tally,
        is_cut=tally.cases >= MOST_CASES,
        merged=daily(tally.merged),
        escalated=daily(tally.escalated),
        tokens=daily(tally.tokens),
        total_tokens=short(tally.tokens.total()),
        runs=plot(spread, most_labels=MOST_RUNS),
        median_runs=f"{median(tally.runs_per_fix):g}" if tally.runs_per_fix else "None",
        flakes=sorted(flakes, key=lambda found: -found[1].commits)[:FLAKIEST],
        repos=repos,
        repo_id=repo_id,
        period=period,
        periods=sorted({*PERIODS, period}),
    )


async def _opened_since(store: Store, since: float, repo_id: int) -> AsyncIterator[Case]:
    seen: set[str] = set()  # a case that opens meanwhile shifts the batches
    for offset in range(0, MOST_CASES, BATCH):
        batch = await store.recent(BATCH, offset, repo_id)
        for case in batch:
            if case.opened_at >= since and case.id not in seen:
                seen.add(case.id)
                yield case
        if not batch or batch[-1].opened_at < since:
            return


def _date(day: int) -> str:
    date = datetime.fromtimestamp(day * DAY, UTC)
    return f"{date.day} {date:%b}"
