"""What a case needs from a person, and where on GitHub they can give it."""

from dataclasses import dataclass

from bot.domain.case import Case, Outcome, Phase
from bot.domain.facts import DraftState
from bot.domain.subject import Kind
from bot.store import Store


@dataclass(frozen=True)
class Need:
    action: str
    """The link's label."""
    detail: str
    is_blocking: bool = True
    """Chronos cannot go on. Otherwise its work is done, and waits for a review."""


def need_of(case: Case) -> Need | None:
    if case.phase is Phase.CLOSED:
        return None
    if case.phase is Phase.HELD:
        findings = case.last.proposal.findings if case.last else ()
        return Need("Approve or steer", findings[0].detail if findings else case.reason)
    if case.phase is Phase.ESCALATED:
        asked = case.escalation
        return Need("Answer", f"{asked.detail} {asked.question}" if asked else case.reason)
    if case.outcome is Outcome.MISCONFIGURED:
        return Need("See the mistake", case.reason)
    if case.apply and case.apply.awaits_approval:
        return Need("Approve", case.apply.obstacle or case.reason)
    if case.phase is Phase.GREEN and case.draft and case.draft.state is DraftState.OPEN:
        cause = case.last.proposal.cause if case.last else ""
        return Need("Review the draft", cause, is_blocking=False)
    return None


async def reply_url(store: Store, case: Case) -> str:
    """The thread that the case's question is in, by the notes that its comments leave."""
    subject, draft = case.subject, case.draft

    async def note(name: str) -> str:
        return (await store.note(subject.repo.id, f"{name}-{case.id}") or b"").decode()

    if case.phase is Phase.GREEN and draft and not case.apply:
        return draft.url
    labelled = await note("label") if case.phase is Phase.ESCALATED else ""
    if labelled and labelled != str(subject.number):
        is_draft = draft and labelled == str(draft.number)
        return draft.url if draft and is_draft else f"{subject.repo.url}/issues/{labelled}"
    if status_comment := (await note("status")).partition(" ")[2]:
        return status_comment
    if subject.number:
        thread = "issues" if subject.kind is Kind.ISSUE else "pull"
        return f"{subject.repo.url}/{thread}/{subject.number}"
    return draft.url if draft else f"{subject.repo.url}/commit/{case.origin}"
