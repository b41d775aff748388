"""The list of cases, with its filters and its search."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from urllib.parse import urlencode

from starlette.requests import Request
from starlette.responses import Response

from bot.domain.case import Case, Outcome, Phase
from bot.domain.subject import Kind
from bot.store import Store
from handlers.pages import results
from handlers.pages.reading import Reader, case_ids, number
from handlers.pages.rendering import message, page, unknown_repository
from handlers.pages.waiting import Need, need_of, reply_url

PAGE = 50
LONGEST_SEARCH = 300
_THREAD = re.compile(r"(?:https?://[^/]+/)?([\w.-]+/[\w.-]+)(?:#|/pull/|/issues/)(\d+)(?:[/?#].*)?")
_NUMBER = re.compile(r"(?:(?:pr|pull request|pull|issue|draft) *)?#?(\d+)")


@dataclass(frozen=True)
class Filter:
    label: str
    keeps: Callable[[Case], object]
    only_open: bool = False


FILTERS = {
    "": Filter("Any state", lambda case: True),
    "waiting": Filter("Needs you", need_of, only_open=True),
    "held": Filter("Held for approval", lambda case: case.phase is Phase.HELD, only_open=True),
    "escalated": Filter("Escalated", lambda case: case.phase is Phase.ESCALATED, only_open=True),
    "green": Filter("Green draft", lambda case: case.phase is Phase.GREEN, only_open=True),
    "working": Filter("At work", results.is_working, only_open=True),
    "merged": Filter("Merged", results.is_accepted),
    "declined": Filter("Turned down", results.is_turned_down),
    "stopped": Filter("Stopped", lambda case: case.outcome is Outcome.STOPPED),
    "flaky": Filter("Flaky", lambda case: case.outcome is Outcome.FLAKY),
    "open": Filter("Open", lambda case: case.phase is not Phase.CLOSED, only_open=True),
    "closed": Filter("Closed", lambda case: case.phase is Phase.CLOSED),
}


@dataclass(frozen=True)
class Row:
    case: Case
    need: Need | None
    reply_url: str

    @property
    def title(self) -> str:
        return _title(self.case)


async def row_of(store: Store, case: Case) -> Row:
    need = need_of(case)
    return Row(case, need, await reply_url(store, case) if need else "")


def _title(case: Case) -> str:
    """An issue's title, or else the failure."""
    if case.subject.kind is Kind.ISSUE and case.report:
        return case.report.partition("\n")[0]
    return case.failure.headline if case.failure else case.reason


def matches(case: Case, search: str) -> bool:
    """By the number of its subject or draft, the start of its id or commit, or part of a name."""
    search, subject = search.lower(), case.subject
    drafts = (*case.former_drafts, case.draft.number if case.draft else 0)
    numbers = {str(each) for each in (subject.number, *drafts) if each}
    if thread := _THREAD.fullmatch(search):
        return thread[1] == subject.repo.full_name.lower() and thread[2] in numbers
    hashes = (case.id, case.origin, case.base)
    if search == case.id or (len(search) >= 6 and any(h.startswith(search) for h in hashes)):
        return True
    branch = case.facts.branch if case.facts else ""
    if found := _NUMBER.fullmatch(search):
        return found[1] in numbers or search in (subject.name, branch)
    names = (subject.repo.full_name, subject.name, branch, _title(case))
    return search == case.branch or any(search in name.lower() for name in names)


async def show(request: Request) -> Response:
    store: Store = request.app.state.store
    repo_id, position = number(request, "repo", 0), number(request, "page", 1)
    state = request.query_params.get("state", "").strip().lower()
    search = request.query_params.get("q", "").strip()
    repos = await store.repos()
    if repo_id not in (0, *(repo.id for repo in repos)):
        return unknown_repository(request)
    if state not in FILTERS:
        known = ", ".join(f"`{name}`" for name in FILTERS if name)
        return message(request, 400, "There is no such state", f"The states are {known}.")
    if len(search) > LONGEST_SEARCH:
        return message(request, 400, f"A search can have {LONGEST_SEARCH} characters")

    reader, skipped = Reader(store), (position - 1) * PAGE
    ids = await case_ids(store, repo_id, only_open=FILTERS[state].only_open)
    if state or search:
        ids = [search] if search in ids else ids
        cases, has_older = await _found(reader, ids, FILTERS[state], search, skipped)
    else:
        cases = [case async for case in reader.cases(ids[skipped : skipped + PAGE])]
        has_older = len(ids) > skipped + PAGE
    choices = {"q": search, "state": state, "repo": repo_id}
    return page(
        request,
        "cases",
        rows=[await row_of(store, case) for case in cases],
        reader=reader,
        has_older=has_older,
        position=position,
        query=urlencode({name: value for name, value in choices.items() if value}),
        repos=repos,
        repo_id=repo_id,
        filters=FILTERS,
        state=state,
        search=search,
    )


async def _found(
    reader: Reader, ids: list[str], chosen: Filter, search: str, skipped: int
) -> tuple[list[Case], bool]:
    """One page of the cases that match, and whether more follow."""
    shown: list[Case] = []
    async for case in reader.cases(ids):
        if not (chosen.keeps(case) and matches(case, search)):
            continue
        if skipped:
            skipped -= 1
        elif len(shown) == PAGE:
            return shown, True
        else:
            shown.append(case)
    return shown, False
