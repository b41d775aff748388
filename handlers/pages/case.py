"""One case's page. Its words are `bot.explain`'s, as in a comment."""

from starlette.requests import Request
from starlette.responses import Response

from bot.domain.attempt import Attempt, Purpose, Strategy
from bot.domain.events import Investigated, Woken
from bot.explain import attempts, evidence, links, status, timeline
from bot.store import Store
from handlers.pages.listing import row_of
from handlers.pages.reading import with_spend
from handlers.pages.rendering import message, page

_PROBES = {Purpose.LOGGING: "A logging probe", Purpose.REPRODUCTION: "A reproducing test"}
_SOURCES = {
    Strategy.LOG: "The log's own correction",
    Strategy.FIXER: "A fixer's result",
    Strategy.MEMORY: "A remembered patch",
    Strategy.MODEL: "The model's patch",
    Strategy.REVERT: "A revert",
}


async def show(request: Request) -> Response:
    store: Store = request.app.state.store
    try:
        first, steps, case = await store.history(request.path_params["id"])
    except KeyError:
        days = request.app.state.settings.case_retention_days
        why = f"A case is deleted {days:g} days after it closes, or when the App is uninstalled."
        return message(request, 404, "There is no such case", why)
    case = await with_spend(store, case)
    # The state drops the text of old patches, and the audit log keeps it.
    proposals = (event.proposal for event, _ in steps if isinstance(event, Investigated))
    patches = {proposal.sha: proposal.patch for proposal in proposals if proposal}
    told = [step for step in steps if not isinstance(step[0], Woken)]
    return page(
        request,
        "case",
        case=case,
        row=await row_of(store, case),
        overview=status.overview(case),
        base=links.commit(case, case.base),
        chain=evidence.chain(case).blocks,
        hypotheses=attempts.hypotheses(case),
        guidance=attempts.guidance(case).blocks if case.guidance else (),
        attempts=[
            (
                attempt,
                _name(attempt),
                attempts.verdict(case, attempt),
                attempt.proposal.patch or patches.get(attempt.proposal.sha, ""),
            )
            for attempt in case.attempts
        ],
        timeline=[line.split("  ", 1) for line in timeline(first, told)],
    )


def _name(attempt: Attempt) -> str:
    proposal = attempt.proposal
    if attempt.returns or proposal.carried:
        return "An earlier patch again"
    if proposal.flags:
        return "A test update"
    return _PROBES.get(proposal.purpose) or _SOURCES.get(proposal.strategy, "A patch")
