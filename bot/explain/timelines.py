"""A case's audit log in plain words: a line for each event, and what Chronos did about it."""

import re
from collections.abc import Iterable, Sequence
from datetime import UTC, datetime

from bot.domain import effects, events
from bot.domain.attempt import Proposal, Purpose, Strategy
from bot.domain.case import Case
from bot.domain.diagnosis import Standing
from bot.domain.effects import News
from bot.domain.events import Fault
from bot.domain.facts import Draft, DraftState, Facts, State, Status
from bot.domain.steering import Meaning
from bot.domain.subject import Kind
from bot.explain.defusing import clean_line
from bot.explain.document import count, sentence

_LINE_LENGTH = 300
_SUBJECTS = {
    Kind.BRANCH: "the branch `{}`",
    Kind.PULL: "pull request #{}",
    Kind.QUEUE: "pull request #{} in the merge queue",
    Kind.ISSUE: "issue #{}",
    Kind.FLAKE: "the flaky test `{}`",
}
_STATES = {State.PENDING: "running", State.VOID: "skipped", State.BLOCKED: "awaiting approval"}
_SOURCES = {
    Strategy.LOG: "The log",
    Strategy.FIXER: "The fixer",
    Strategy.MEMORY: "An earlier case",
    Strategy.MODEL: "The model",
    Strategy.REVERT: "The search for a revert",
}
_NOTHING: dict[Strategy | None, str] = {
    Strategy.LOG: "The log holds no fix",
    Strategy.MEMORY: "No earlier fix applies",
    Strategy.FIXER: "The fixer gave no patch",
    Strategy.REVERT: "There is nothing to revert",
}
_SEARCHES = {
    Strategy.LOG: "looked for a fix in the log",
    Strategy.FIXER: "collected what the command changed",
    Strategy.MEMORY: "looked for an earlier fix",
    Strategy.REVERT: "looked for the last green commit",
}
_PURPOSES = {Purpose.LOGGING: "a logging probe", Purpose.REPRODUCTION: "a reproducing test"}
_FAULTS = {
    Fault.MODEL: "The model failed",
    Fault.BUDGET: "A budget is spent",
    Fault.CROWDED: "Too many cases are open",
    Fault.LEASE_LOST: "Someone else wrote to the branch",
    Fault.STALE: "Things changed meanwhile",
    Fault.RERUN_REFUSED: "GitHub refused the re-run",
    Fault.UNPUSHABLE: "GitHub refused the push",
    Fault.COMMAND: "The command could not be run",
    Fault.APPLY_REFUSED: "The patch could not be added to the branch",
}
_MEANINGS = {Meaning.APPLY: "asks for the patch on the branch", Meaning.UNREAD: "could not be read"}
_NEWS = {
    News.GREEN: "said that the draft is green",
    News.HELD: "asked for approval",
    News.ESCALATED: "handed the case to a person",
    News.SUGGESTED: "suggested the patch",
    News.BASE_MENDED: "said that the base branch is mended",
    News.CONFLICT: "said that the draft has a conflict",
    News.KEPT: "said that the proven patch stays",
    News.APPLIED: "said that the patch is on the branch",
    News.NOT_APPLIED: "said why the patch is not on the branch",
}
_LESSONS = {
    Standing.CANDIDATE: "passed",
    Standing.TRUSTED: "was merged",
    Standing.REJECTED: "was turned down",
    Standing.FAILED: "failed",
}
_PLAIN_EFFECTS: dict[type, str] = {
    effects.Observe: "looked at the checks",
    effects.Diagnose: "read the failure",
    effects.Run: "sent the patch to CI",
    effects.RunCommand: "ran a command",
    effects.Apply: "began to add the patch to the pull request's branch",
    effects.Interpret: "asked the model what the reply means",
    effects.Report: "updated its comment",
    effects.RecordFlake: "recorded a flake",
    effects.Forget: "forgot this case's lessons",
}


def timeline(
    first: Case, steps: Iterable[tuple[events.Event, Sequence[effects.Effect]]]
) -> list[str]:
    subject, draft = first.subject, first.draft
    opened = f"Opened for {_SUBJECTS[subject.kind].format(subject.name)}"
    lines = [_line(first.opened_at, f"{opened} of {subject.repo.full_name}, at `{first.base[:7]}`")]
    known: list[str] = []
    strategy = None
    for event, decided in steps:
        if isinstance(event, events.Observed):
            seen, draft = _facts(event.facts), event.facts.draft
            what, known = ". ".join(each for each in seen if each not in known), seen
        else:
            what = _event(event, strategy)
        if isinstance(event, events.Started) and event.draft:
            draft = event.draft
        elif isinstance(event, events.Started):
            known = []  # A re-run's result is news, even if it is the same.
        deeds = [deed for effect in decided if (deed := _effect(effect, draft))]
        if what or deeds:  # A look that changed nothing is left out.
            lines.append(_line(event.at, what, deeds))
        asked = (effect.strategy for effect in decided if isinstance(effect, effects.Investigate))
        strategy = next(asked, strategy)
    return lines


def _line(at: float, what: str, deeds: Sequence[str] = ()) -> str:
    listed = " and ".join(filter(None, [", ".join(deeds[:-1]), *deeds[-1:]]))
    then = f" Chronos {clean_line(listed, _LINE_LENGTH)}." if deeds else ""
    when = f"{datetime.fromtimestamp(at, UTC):%Y-%m-%d %H:%M:%S}Z"
    return f"{when}  {(sentence(clean_line(what, _LINE_LENGTH)) + then).strip()}"


def _event(event: events.Event, asked: Strategy | None) -> str:
    match event:
        case events.Woken():
            return "Something may have changed"
        case events.Replied(reply=reply):
            return f"`{reply.author}` replied: {reply.instruction.text or reply.instruction.verb}"
        case events.Diagnosed(diagnosis=diagnosis):
            return f"The failure is: {diagnosis.failure.headline}"
        case events.Investigated(proposal=Proposal() as proposal):
            return _proposal(proposal)
        case events.Investigated(regression=search) if search:
            return f"Since the last green commit, {count(len(search.hunks), 'hunk')} changed"
        case events.Investigated():
            return _NOTHING.get(asked, "That gave no patch")
        case events.Interpreted(reply=reply, meaning=meaning):
            how = _MEANINGS.get(meaning, f"is a {meaning}")
            return f"The reply of `{reply.author}` {how}"
        case events.Signed(sha=sha):
            return f"GitHub signed the patch, as `{sha[:7]}`"
        case events.Started(draft=draft):
            return f"CI started on draft #{draft.number}" if draft else "The run started"
        case events.Failed(fault=fault, cause=cause):
            return f"{_FAULTS.get(fault, 'That failed')}: {cause}"
        case _:
            return _spelt(event).capitalize()


def _facts(facts: Facts) -> list[str]:
    if facts.draft and facts.draft.state is not DraftState.OPEN:
        return [f"Draft #{facts.draft.number} was {facts.draft.state}"]
    if not facts.subject_open:
        return ["The pull request, issue or branch was closed"]
    seen = {"On": facts.base, "On the newer commit": facts.head, "On the patch": facts.trial}
    return [f"{where} {_status(status)}" for where, status in seen.items() if status]


def _status(status: Status) -> str:
    tally = [
        f"{count(len(checks), 'check')} {_STATES.get(state, state)}"
        for state in State
        if (checks := status.having(state))
    ]
    return f"`{status.sha[:7]}`: {', '.join(tally) or 'no checks yet'}"


def _proposal(proposal: Proposal) -> str:
    source = _SOURCES.get(proposal.strategy, "Chronos")
    if proposal.command:
        return f"{source} asked to run `{proposal.command}`"
    if not proposal.sha:
        why = proposal.problem or proposal.abstention or proposal.question
        return _NOTHING.get(proposal.strategy, f"{source} gave no patch") + (why and f": {why}")
    what = f"{_PURPOSES.get(proposal.purpose, 'the patch')} `{proposal.code}`"
    return f"{source} gave {what}" + (proposal.cause and f": {proposal.cause}")


def _effect(effect: effects.Effect, draft: Draft | None) -> str:
    match effect:
        case effects.Investigate(strategy=Strategy.REVERT, hunks=hunks) if hunks:
            return f"took back {count(len(hunks), 'hunk')}"
        case effects.Investigate(carries=True):
            return "built an earlier patch again"
        case effects.Investigate(strategy=strategy, purpose=purpose):
            asked = f"asked the model for {_PURPOSES.get(purpose, 'a fix')}"
            return _SEARCHES.get(strategy, asked)
        case effects.Rerun(checks=checks):
            return f"re-ran {count(len(checks), 'check')}"
        case effects.Announce(news=news):
            return _NEWS.get(news, "told the maintainers")
        case effects.Acknowledge(reply=reply):
            return f"answered `{reply.author}`"
        case effects.Remember(attempt=position, standing=standing):
            return f"noted that patch {position + 1} {_LESSONS[standing]}"
        case effects.Demote(reason=reason):
            return f"stopped trusting an earlier patch ({reason})"
        case effects.Tidy():
            is_open = draft and draft.state is DraftState.OPEN
            return f"withdrew draft #{draft.number}" if draft and is_open else ""
        case _:
            return _PLAIN_EFFECTS.get(type(effect)) or f"took the step `{_spelt(effect)}`"


def _spelt(value: object) -> str:
    """The name of its class, in words."""
    return re.sub(r"(?<!^)(?=[A-Z])", " ", type(value).__name__).lower()
