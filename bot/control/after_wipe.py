"""What a case may still owe when it is taken up from its marker, after Redis was lost."""

from bot.domain import marks
from bot.domain.case import Case, Outcome, Phase
from bot.domain.durations import DAY
from bot.domain.effects import Announce, News, Tidy

NEWS_OF_PHASE = {Phase.GREEN: News.GREEN, Phase.HELD: News.HELD, Phase.ESCALATED: News.ESCALATED}


def owed(case: Case, now: float) -> list[Announce | Tidy]:
    """The effects that follow the marker's own write, and so may never have run."""
    if now - case.updated_at > DAY:
        return []
    if case.phase is Phase.CLOSED or (case.phase is Phase.STOPPED and not case.draft):
        return [Tidy()]
    news = News.SUGGESTED if case.outcome is Outcome.SUGGESTED else NEWS_OF_PHASE.get(case.phase)
    if not news:
        return []
    prefix = marks.announced(news, "")
    keys = [mark.removeprefix(prefix) for mark in case.done if mark.startswith(prefix)]
    return [Announce(news, f"{news}-{key}") for key in keys[-1:]]
