"""The list of cases, and one case's page. Their words are `bot.explain`'s, as in a comment."""

import re

from starlette.requests import Request
from starlette.responses import Response

from bot.domain.events import Investigated, Woken
from bot.explain import attempts, evidence, links, status, timeline
from bot.store import Store
from handlers.pages.rendering import message, page

PAGE = 50


def number(request: Request, name: str, default: int) -> int:
    given = request.query_params.get(name, "")
    return int(given) if re.fullmatch(r"[1-9][0-9]{0,14}", given) else default


async def listing(request: Request) -> Response:
    store: Store = request.app.state.store
    repo_id, position = number(request, "repo", 0), number(request, "page", 1)
    cases = await store.recent(PAGE + 1, (position - 1) * PAGE, repo_id)
    return page(
        request,
        "cases",
        cases=cases[:PAGE],
        has_older=len(cases) > PAGE,
        position=position,
        repos=await store.repos(),
        repo_id=repo_id,
    )


async def show(request: Request) -> Response:
    store: Store = request.app.state.store
    try:
        first, steps, case = await store.history(request.path_params["id"])
    except KeyError:
        days = request.app.state.settings.case_retention_days
        why = f"A case is deleted {days:g} days after it closes, or when the App is uninstalled."
        return message(request, 404, "There is no such case", why)
    # The state drops the text of old patches, and the audit log keeps it.
    proposals = (event.proposal for event, _ in steps if isinstance(event, Investigated))
    patches = {proposal.sha: proposal.patch for proposal in proposals if proposal}
    told = [step for step in steps if not isinstance(step[0], Woken)]
    return page(
        request,
        "case",
        case=case,
        spend=await store.spend(case),
        overview=status.overview(case),
        base=links.commit(case, case.base),
        chain=evidence.chain(case).blocks,
        hypotheses=attempts.hypotheses(case),
        guidance=attempts.guidance(case).blocks if case.guidance else (),
        attempts=[
            (a, attempts.verdict(case, a), a.proposal.patch or patches.get(a.proposal.sha, ""))
            for a in case.attempts
        ],
        timeline=[line.split("  ", 1) for line in timeline(first, told)],
    )
