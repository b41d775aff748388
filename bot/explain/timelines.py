"""A case's audit log, a line for each event and what was decided on it."""

from collections.abc import Iterable, Sequence
from datetime import UTC, datetime

from bot.domain import effects, events
from bot.domain.attempt import Proposal, Purpose, Strategy
from bot.domain.case import Case
from bot.domain.facts import State, Status
from bot.explain.defusing import clean_line
from bot.explain.document import count

_LINE_LENGTH = 300
_PLAIN_EFFECTS: dict[type, str] = {
    effects.Observe: "look at the checks",
    effects.Diagnose: "diagnose",
    effects.Run: "run the patch",
    effects.Report: "update the status",
    effects.RecordFlake: "record a flake",
    effects.Forget: "forget this case's lessons",
    effects.Tidy: "close the draft and delete its branch",
}


def timeline(
    first: Case, steps: Iterable[tuple[events.Event, Sequence[effects.Effect]]]
) -> list[str]:
    subject = first.subject
    opened = f"opened for {subject.kind} {subject.name} of {subject.repo.full_name}"
    return [
        _line(first.opened_at, f"{opened} at {first.base[:7]}", ()),
        *(_line(event.at, _event(event), decided) for event, decided in steps),
    ]


def _line(at: float, what: str, decided: Sequence[effects.Effect]) -> str:
    then = " -> " + ", ".join(map(_effect, decided)) if decided else ""
    when = f"{datetime.fromtimestamp(at, UTC):%Y-%m-%d %H:%M:%S}Z"
    return f"{when}  {clean_line(what, _LINE_LENGTH)}{clean_line(then, _LINE_LENGTH)}"


def _event(event: events.Event) -> str:
    match event:
        case events.Woken():
            return "woken"
        case events.Replied(reply=reply):
            said = reply.instruction
            return f"{reply.author} replied ({said.verb}) {said.text}".strip()
        case events.Observed(facts=facts):
            seen = {"base": facts.base, "head": facts.head, "patch": facts.trial}
            return "saw " + "; ".join(f"{name} {_status(s)}" for name, s in seen.items() if s)
        case events.Diagnosed(diagnosis=diagnosis):
            return f"diagnosed ({diagnosis.failure.category}): {diagnosis.failure.headline}"
        case events.Investigated(proposal=Proposal() as proposal):
            return _proposal(proposal)
        case events.Investigated(regression=search):
            return (
                f"found {count(len(search.hunks), 'hunk')} to search" if search else "found nothing"
            )
        case events.Started(draft=draft):
            return "run started" + (f" in draft #{draft.number}" if draft else "")
        case events.Failed(fault=fault, cause=cause):
            return f"failed ({fault}): {cause}"


def _status(status: Status) -> str:
    tally = [f"{len(checks)} {state}" for state in State if (checks := status.having(state))]
    return f"{status.sha[:7]}: {', '.join(tally) or 'no checks'}"


def _proposal(proposal: Proposal) -> str:
    if not proposal.sha:
        why = proposal.problem or proposal.abstention or proposal.question
        return f"{proposal.strategy} gave no patch" + (why and f": {why}")
    what = "patch" if proposal.purpose is Purpose.FIX else f"{proposal.purpose} patch"
    return f"{proposal.strategy} proposed {what} {proposal.code}" + (
        proposal.cause and f": {proposal.cause}"
    )


def _effect(effect: effects.Effect) -> str:
    match effect:
        case effects.Investigate(strategy=Strategy.REVERT, hunks=hunks):
            return f"revert {count(len(hunks), 'hunk')}" if hunks else "find the last green commit"
        case effects.Investigate(strategy=strategy, purpose=purpose):
            return f"investigate ({strategy}, {purpose})"
        case effects.Rerun(checks=checks):
            return f"re-run {count(len(checks), 'check')}"
        case effects.Announce(news=news):
            return f"announce ({news})"
        case effects.Acknowledge(reply=reply):
            return f"answer {reply.author}"
        case effects.Remember(attempt=position, standing=standing):
            return f"remember patch {position + 1} as {standing}"
        case effects.Demote(reason=reason):
            return f"reject an earlier patch ({reason})"
        case _:
            return _PLAIN_EFFECTS[type(effect)]
