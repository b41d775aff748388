"""What a case may still owe when it is taken up from its marker, after Redis was lost."""

from bot.control import answers
from bot.domain import marks
from bot.domain.case import Case, Outcome, Phase
from bot.domain.durations import DAY
from bot.domain.effects import Acknowledge, Announce, News, Tidy

NEWS_OF_PHASE = {
    Phase.GREEN: (News.GREEN, News.KEPT, News.CONFLICT, News.NOT_APPLIED),
    Phase.HELD: (News.HELD,),
    Phase.ESCALATED: (News.ESCALATED,),
    Phase.CLOSED: (News.BASE_MENDED,),
}


def owed(case: Case, now: float) -> list[Acknowledge | Announce | Tidy]:
    """The effects that follow the marker's own write, and so may never have run."""
    if now - case.updated_at > DAY:
        return []
    is_stopped = case.phase is Phase.STOPPED and not case.draft
    tidying = [Tidy()] if case.phase is Phase.CLOSED or is_stopped or case.applied else []
    return [*_results_of_requests(case), *_latest_news(case), *tidying]


def _results_of_requests(case: Case) -> list[Acknowledge]:
    """For each request on a line of the diff. One that has its answer gets no second."""
    if not (case.outcome or case.phase is Phase.HELD):
        return []
    return [Acknowledge(r, answers.result_of_request(case)) for r in case.guidance if r.path]


def _latest_news(case: Case) -> list[Announce]:
    """Only if it still describes the case."""
    fitting = NEWS_OF_PHASE.get(case.phase, ())
    if case.applied:
        fitting = (News.APPLIED,)
    elif case.outcome is Outcome.SUGGESTED:
        fitting = (News.SUGGESTED,)
    told = [
        Announce(news, f"{news}-{mark.removeprefix(prefix)}")
        for mark in case.done
        for news in fitting
        if mark.startswith(prefix := marks.announced(news, ""))
    ]
    return told[-1:]
