"""Reads what the pages show from the store: cases in order, and the choices in an address."""

import asyncio
import re
from collections.abc import AsyncIterator, Sequence
from dataclasses import replace

from starlette.requests import Request

from bot.domain.case import Case
from bot.store import Store
from bot.store.codec import FormatError
from bot.store.keys import CLOSED, RECENT, repo_key

MOST_CASES = 5000
"""The most that one list or tally reads."""
BATCH = 20
"""Cases decoded at once. Deliveries wait meanwhile, so it is few."""


def number(request: Request, name: str, default: int) -> int:
    given = request.query_params.get(name, "")
    return int(given) if re.fullmatch(r"[1-9][0-9]{0,14}", given) else default


async def case_ids(
    store: Store, repo_id: int, since: float = 0, only_open: bool = False
) -> list[str]:
    """Newest first, of one repository or of all."""
    index = repo_key(repo_id, "cases") if repo_id else RECENT
    found = await store.redis.zrevrangebyscore(index, "+inf", since)
    closed = set(await store.redis.zrange(CLOSED, 0, -1)) if only_open else set()
    return [case_id.decode() for case_id in found if case_id not in closed]


async def with_spend(store: Store, case: Case) -> Case:
    """The state lags behind the store's meter, which also counts answers and unfinished calls."""
    return replace(case, spend=await store.spend(case))


class Reader:
    """Reads cases for one page, and notes what that page has to leave out."""

    def __init__(self, store: Store) -> None:
        self._store = store
        self.unreadable: set[str] = set()
        self.is_cut = False

    async def cases(self, ids: Sequence[str]) -> AsyncIterator[Case]:
        for start in range(0, min(len(ids), MOST_CASES), BATCH):
            for case in await asyncio.gather(*map(self._case, ids[start : start + BATCH])):
                if case:
                    yield case
        self.is_cut |= len(ids) > MOST_CASES

    async def _case(self, case_id: str) -> Case | None:
        try:
            case = await self._store.get(case_id)
        except FormatError:
            self.unreadable.add(case_id)
            return None
        return case and await with_spend(self._store, case)
