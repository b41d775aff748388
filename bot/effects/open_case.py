"""Starting a case, or taking one up again from its marker after Redis was lost."""

import hashlib
import time
from collections.abc import Sequence
from dataclasses import replace

from bot.control import after_wipe
from bot.domain.case import Case, Phase
from bot.domain.durations import DAY
from bot.domain.effects import Announce
from bot.domain.events import Event
from bot.domain.notice import Topic
from bot.domain.subject import Subject
from bot.effects import case_copies
from bot.effects.observe import draft_of
from bot.effects.where_to_comment import issue_note, label_note
from bot.github.records import Authored, Issue
from bot.repo_access import RepoAccess
from bot.store import marker

TAKE_UP_DAYS = 7
"""An older case with no draft is taken up when something next happens to its subject."""
Copies = list[tuple[Case, Authored]]


def is_open(case: Case | None) -> bool:
    return case is not None and case.phase is not Phase.CLOSED


def new_case(subject: Subject, sha: str, previous: Case | None) -> Case:
    """The same facts give the same id, so a repeat opens nothing and finds its own markers."""
    seed = f"{subject.key} {sha} {previous.id if previous else ''}"
    return Case(hashlib.sha256(seed.encode()).hexdigest()[:10], subject, sha, sha, time.time())


async def start(access: RepoAccess, case: Case, events: Sequence[Event] = ()) -> None:
    await case_copies.begin_signing(access)
    if not await access.store.open(case, events):
        for event in events:
            await access.store.post(case.id, event)


async def latest(access: RepoAccess, subject: Subject) -> Case | None:
    """The subject's newest case, from the store or else from what Chronos wrote on GitHub."""
    if case := await access.store.latest(subject.key):
        return case
    github = access.github
    written: list[Authored] = [*await github.issues(creator=github.login, state="open")]
    if subject.number:
        written += await github.comments(subject.number)
    else:
        written += await github.comments_since(Topic.COMMIT_COMMENT, 0)
    copies = (await _copies(access, written)).get(subject.key)
    return await _take_up(access, copies, written) if copies else None


async def take_up_all(access: RepoAccess) -> None:
    """Stores again each open case that has a draft or an issue, or that has spoken lately."""
    github = access.github
    written: list[Authored] = [
        *await github.issues(creator=github.login, state="open"),
        *await github.comments_since(Topic.COMMIT_COMMENT, 0),
        *await github.comments_since(Topic.ISSUE_COMMENT, time.time() - TAKE_UP_DAYS * DAY),
    ]
    for copies in (await _copies(access, written)).values():
        if is_open(newest := _newest(copies)) or after_wipe.owed(newest, time.time()):
            await latest(access, newest.subject)


async def _copies(access: RepoAccess, written: Sequence[Authored]) -> dict[str, Copies]:
    """By the key of their subject."""
    found: dict[str, Copies] = {}
    for text in written:
        if case := await case_copies.read(access, text):
            found.setdefault(case.subject.key, []).append((case, text))
    return found


def _newest(copies: Copies) -> Case:
    return max((case for case, _ in copies), key=lambda case: (case.updated_at, case.turn))


async def _take_up(access: RepoAccess, copies: Copies, written: Sequence[Authored]) -> Case:
    case = _newest(copies)
    owed = after_wipe.owed(case, time.time())
    may_have_a_draft = not (case.draft or case.applied)
    for copy, text in copies:
        if copy.id == case.id and may_have_a_draft and isinstance(text, Issue) and text.pull_url:
            # The draft was opened after the marker was written.
            pull = await access.github.pull(text.number)
            case = replace(case, draft=draft_of(pull, pull.base))
    await _restore_notes(access, case, copies)
    if case.draft and owed:
        written = [*written, *await access.github.comments(case.draft.number)]
    # News that is repeated says nothing twice, but would ask for a review or add a label again.
    said = {marker.key_of(text.body) for text in written if text.author == access.github.login}
    effects = [each for each in owed if not (isinstance(each, Announce) and each.key in said)]
    await access.store.open(case, effects=effects)
    return case


async def _restore_notes(access: RepoAccess, case: Case, copies: Copies) -> None:
    """Whether it has an issue to close, and which thread has a label to remove."""
    texts = (text for copy, text in copies if copy.id == case.id and isinstance(text, Issue))
    if issue := next((text.number for text in texts if not text.pull_url), 0):
        await access.set_note(issue_note(case), "yes")
    asked_in = case.subject.number or (case.draft.number if case.draft else issue)
    if case.phase is Phase.ESCALATED and asked_in:
        await access.set_note(label_note(case), str(asked_in))
