"""The short new comments that notify people, since an edited one does not."""

from bot.control.bounds import WHERE_NEXT
from bot.domain.case import Case, Outcome
from bot.domain.effects import News
from bot.domain.subject import Kind
from bot.explain import attempts, change, handover, links, next_step, summary
from bot.explain.defusing import title
from bot.explain.document import Block, Line, Strong, Verbatim, joined, labelled
from bot.explain.markdown import to_markdown

_MOST_MENTIONS = 50  # GitHub notifies no more from one comment


def news_comment(case: Case, news: News, status_url: str) -> str:
    more = links.link(case, "Details", status_url) if status_url else ""
    return to_markdown([*_WRITERS[news](case), more])


def issue_title(case: Case) -> str:
    if case.subject.kind is Kind.FLAKE:
        return title(f"Flaky test needs a person: {case.subject.name}")
    headline = case.failure.headline if case.failure else ""
    return title(f"CI is red on {case.subject.name}" + (headline and f": {headline}"))


def _green(case: Case) -> list[Block]:
    is_revert = case.outcome is Outcome.MITIGATED
    caveat = ". This is a mitigation: the change still has to be corrected." if is_revert else ""
    return [
        (summary.state(case), caveat),
        *change.expectations(case),
        "" if change.is_test_update(case) else change.what(case),
        summary.cause(case),
        *change.side_effects(case),
        summary.model_trouble(case),
        attempts.still_red(case, has_reasons=False),
        attempts.remaining_chance(case),
        next_step.line(case),
    ]


def _kept(case: Case) -> list[Block]:
    asks = case.setback and case.setback.question not in ("", WHERE_NEXT)
    question = labelled("Question", case.setback.question) if case.setback and asks else ""
    return [summary.setback(case) or summary.state(case), question, next_step.line(case)]


def _applied(case: Case) -> list[Block]:
    commit = links.commit(case, case.applied) if case.applied else "its patch"
    pull = " Pull it before you push again."
    return [(Strong("Applied."), " Chronos added ", commit, " to this branch.", pull)]


def _not_applied(case: Case) -> list[Block]:
    return [summary.state(case), next_step.not_applied(case), next_step.line(case)]


def _held(case: Case) -> list[Block]:
    return [*_suggested(case), *next_step.settings(case), _mentions(case)]


def _escalated(case: Case) -> list[Block]:
    return [
        summary.state(case),
        *handover.why(case),
        *handover.question(case),
        *handover.knowledge(case),
        summary.remedy(case),
        summary.open_draft(case),
        next_step.line(case),
        *next_step.settings(case),
        _mentions(case),
    ]


def _suggested(case: Case) -> list[Block]:
    return [
        summary.opening(case),
        *change.expectations(case),
        change.what(case),
        summary.cause(case),
        *change.side_effects(case),
        *attempts.cautions(case),
        next_step.line(case),
        *change.diff(case),
    ]


def _base_mended(case: Case) -> list[Block]:
    return [(Strong("The base branch is mended."), " Update this branch to take in the change.")]


def _conflict(case: Case) -> list[Block]:
    draft = links.draft(case, case.draft) if case.draft else "the draft"
    return [
        (Strong("The base has moved"), " and now conflicts with ", draft, "."),
        "" if links.is_local(case) else "Reply `/chronos retry` to rebuild it and prove it again.",
    ]


def _mentions(case: Case) -> Line:
    """The policy admits nothing but logins and team names here."""
    names = dict.fromkeys(name.removeprefix("@") for name in case.policy.notify)
    people = [Verbatim(f"@{name}") for name in names if len(name) <= 140]
    return ("cc ", joined(people, _MOST_MENTIONS)) if people else ""


_WRITERS = {
    News.GREEN: _green,
    News.HELD: _held,
    News.ESCALATED: _escalated,
    News.SUGGESTED: _suggested,
    News.BASE_MENDED: _base_mended,
    News.CONFLICT: _conflict,
    News.KEPT: _kept,
    News.APPLIED: _applied,
    News.NOT_APPLIED: _not_applied,
}
