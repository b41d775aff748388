"""Earlier patches that bind a case: from memory, and from the markers on Chronos's own drafts."""

import asyncio
import re
import time
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from itertools import islice, pairwise

from bot.domain.attempt import Attempt, Proposal, Purpose
from bot.domain.case import Case, Phase
from bot.domain.diagnosis import Aftermath, Diagnosis, Precedent, Standing
from bot.domain.durations import DAY
from bot.domain.failure import Category, Failure
from bot.domain.subject import Kind
from bot.github.client import stamp
from bot.github.records import Issue
from bot.lint import fingerprint
from bot.memory import Lesson, Memory
from bot.repo_access import RepoAccess
from bot.store import Store, marker
from sandbox.repository import Change, Commit, Repository

HISTORY = 300
MOST_EDITS_READ = 20
CLOCK_SLACK = 60
TIMING_RULES = ("sleep", "raised-timeout")
UNDOING = re.compile(r"(?i)\b(revert|undo|(back(s|ed)? out|(roll|go|take|put)\w* ?back)\b)")
REVERTED, DEMOTED = "merged:reverted", "merged:demoted"
"""What became of a merged draft, as keys of `Case.done` in its marker."""


@dataclass(frozen=True)
class PastDraft:
    pull: Issue
    case: Case
    attempt: Attempt
    """The one that was on the branch at the end."""

    @property
    def carrier(self) -> int:
        """The pull request whose merge brings it to the default branch."""
        subject = self.case.subject
        return subject.number if subject.kind is Kind.PULL else self.pull.number

    @property
    def is_standing(self) -> bool:
        """Merged, and not known to have been reverted."""
        return bool(self.pull.merged_at) and REVERTED not in self.case.done

    def precedent(self, standing: Standing) -> Precedent:
        demand = self.case.failure.headline if self.case.failure else ""
        pull, patch = self.pull, self.attempt.proposal.fingerprint
        return Precedent(patch, standing, demand, pull.number, pull.html_url, pull.merged_at)

    def was_for(self, failure: Failure) -> bool:
        before = self.case.failure
        return before is not None and (
            failure.signature == before.signature
            or not set(failure.failing_tests).isdisjoint(before.failing_tests)
        )

    def is_reverted_by(self, message: str) -> bool:
        """As git and GitHub word a revert, whichever way the draft was merged."""
        proposal = self.attempt.proposal
        titles = (proposal.message.partition("\n")[0], self.pull.title)
        number = self.pull.number
        return (
            f"This reverts commit {proposal.sha}" in message
            or f"Reverts {self.case.subject.repo.full_name}#{number}" in message.splitlines()
            or f'Revert "Merge pull request #{number} ' in message
            or any(f'Revert "{t}{end}"' in message for t in titles for end in ("", f" (#{number})"))
        )

    def is_undone_in(self, mirror: Repository, sha: str) -> bool:
        """Whether this history made the change, and then a commit took it back on purpose.

        That commit changes no other code in the fix's files, and comes soon after the merge or
        speaks of undoing. Otherwise the bug has more likely come back by accident.
        """
        fix, paths = self.attempt.proposal.fingerprint, self.attempt.proposal.paths
        soon = self.pull.merged_at + self.case.policy.watch_hours * 3600
        taken_back = False
        for commit, changes in islice(_edits_to(paths, mirror, sha), MOST_EDITS_READ):
            backwards = fingerprint([Change(c.path, c.after, c.before) for c in changes])
            if backwards.digest == fix.digest:
                taken_back = commit.time <= soon or bool(UNDOING.search(commit.message))
            elif backwards.undoes(fix) or fingerprint(changes).digest == fix.digest:
                return taken_back  # This is the commit that made it.
        return False


def _edits_to(
    paths: tuple[str, ...], mirror: Repository, sha: str
) -> Iterator[tuple[Commit, list[Change]]]:
    """What each commit did to these files, newest first."""
    for commit, parent in pairwise(mirror.history(sha, HISTORY)):
        old, new = parent.sha, commit.sha
        if edited := [path for path in paths if mirror.entry(old, path) != mirror.entry(new, path)]:
            yield commit, [Change(p, mirror.read(old, p), mirror.read(new, p)) for p in edited]


async def past_drafts(access: RepoAccess) -> list[PastDraft]:
    drafts = []
    for pull in await access.github.issues(creator=access.github.login, state="closed"):
        if pull.pull_url and (case := marker.case_in(pull.body)):
            pushed = next((a for a in reversed(case.attempts) if a.runs), None)
            if pushed and pushed.proposal.purpose is Purpose.FIX:
                drafts.append(PastDraft(pull, case, pushed))
    return drafts


async def _reject(access: RepoAccess, draft: PastDraft, fate: str, why: str) -> None:
    """The lesson is recorded whole, since memory may have lost it or not yet heard of the merge."""
    if lesson := lesson_of(draft.case, draft.attempt, Standing.REJECTED):
        await access.memory.record(replace(lesson, note=why))
    if fate not in draft.case.done:
        case = replace(draft.case, done=(*draft.case.done, fate))
        await access.github.update_pull(
            draft.pull.number, body=marker.remarked(draft.pull.body, case)
        )


async def demote(access: RepoAccess, number: int, why: str) -> None:
    for draft in await past_drafts(access):
        if draft.pull.number == number:
            await _reject(access, draft, DEMOTED, why)


async def reject_reverted(access: RepoAccess, drafts: Iterable[PastDraft], sha: str) -> set[int]:
    """Records the drafts that this commit's history reverts, before a force-push hides it."""
    merged = [draft for draft in drafts if draft.is_standing]
    if not merged:
        return set()
    history = await asyncio.to_thread((await access.fetch(sha)).history, sha, HISTORY)
    reverted = set()
    for draft in merged:
        later = (commit for commit in history if commit.time >= draft.pull.merged_at - CLOCK_SLACK)
        if any(draft.is_reverted_by(commit.message) for commit in later):
            reverted.add(draft.pull.number)
            await _reject(access, draft, REVERTED, "It was merged, then reverted.")
    return reverted


async def _reject_undone(
    access: RepoAccess, drafts: Iterable[PastDraft], case: Case, diagnosis: Diagnosis
) -> set[int]:
    """Records the drafts reverted by hand, among those that this case could come to offer again."""
    suspected = {*diagnosis.changed, *(suspect.path for suspect in diagnosis.suspects)}
    has_landed = case.subject.kind not in (Kind.PULL, Kind.QUEUE)
    undone = set()
    for draft in drafts:
        is_near = draft.was_for(diagnosis.failure) or suspected & set(draft.attempt.proposal.paths)
        # Another pull request only proposes to take the fix back.
        counts = has_landed or draft.case.subject.key == case.subject.key
        if not (draft.is_standing and is_near and counts):
            continue
        if await asyncio.to_thread(draft.is_undone_in, await access.fetch(case.base), case.base):
            undone.add(draft.pull.number)
            await _reject(access, draft, REVERTED, "It was merged, then a commit took it back.")
    return undone


def lesson_of(case: Case, attempt: Attempt, standing: Standing) -> Lesson | None:
    proposal, draft = attempt.proposal, case.draft
    failure = case.reproduction.failure if case.reproduction else case.failure
    if not failure:
        return None
    return Lesson(
        case.subject.repo,
        case.id,
        failure,
        proposal.cause,
        proposal.patch,
        proposal.message,
        proposal.fingerprint,
        standing,
        "A maintainer closed its draft." if standing is Standing.REJECTED else attempt.lesson,
        time.time(),
        draft.number if draft else 0,
        draft.url if draft else "",
    )


async def with_precedents(access: RepoAccess, case: Case, diagnosis: Diagnosis) -> Diagnosis:
    drafts = [
        draft
        for draft in await past_drafts(access)
        if draft.case.id != case.id and not await access.note(forgotten(draft.case.id))
    ]
    reverted = await reject_reverted(access, drafts, case.base)
    others = (draft for draft in drafts if draft.pull.number not in reverted)
    reverted |= await _reject_undone(access, others, case, diagnosis)
    precedents, in_force = [], []
    for draft in drafts:
        merged_at = draft.pull.merged_at
        # Chronos writes a last marker when it closes a draft. A live one means that a person did.
        declined = not merged_at and draft.case.phase not in (Phase.CLOSED, Phase.STOPPED)
        if declined or draft.pull.number in reverted or REVERTED in draft.case.done:
            precedents.append(replace(draft.precedent(Standing.REJECTED), merged_at=0))
        elif merged_at:
            in_force.append(draft)
            if DEMOTED in draft.case.done:
                precedents.append(draft.precedent(Standing.REJECTED))
            elif time.time() - merged_at <= case.policy.recent_days * DAY:
                precedents.append(draft.precedent(Standing.TRUSTED))
    precedents += [
        Precedent(lesson.fingerprint, lesson.standing, lesson.failure.headline, lesson.number)
        for lesson in await access.memory.vetoes(access.repo, diagnosis.failure.signature)
        if lesson.case_id != case.id
    ]
    aftermath = await _watch(access, case, diagnosis, in_force)
    return replace(diagnosis, precedents=tuple(precedents), aftermath=aftermath)


def forgotten(case_id: str) -> str:
    """The note that stops a draft's marker from teaching a forgotten case again."""
    return f"forgotten:{case_id}"


async def _mark_forgotten(store: Store, repo_id: int, case_id: str) -> None:
    await store.set_note(repo_id, forgotten(case_id), "yes", days=3650)


async def forget_lesson(store: Store, lesson: Lesson) -> None:
    if lesson.standing is Standing.REJECTED:
        await _mark_forgotten(store, lesson.repo.id, lesson.case_id)
    await Memory(store.redis).forget(lesson.id)


async def forget(access: RepoAccess, case: Case) -> None:
    await _mark_forgotten(access.store, access.repo.id, case.id)
    digests = [attempt.proposal.fingerprint.digest for attempt in case.attempts]
    for lesson in await access.memory.of_case(access.repo, case.id, digests):
        await forget_lesson(access.store, lesson)


async def _watch(
    access: RepoAccess, case: Case, diagnosis: Diagnosis, merged: list[PastDraft]
) -> Aftermath | None:
    """The link to a change that has just reached the default branch, if there is one."""
    if case.subject.kind is not Kind.BRANCH or not merged:
        return None
    since = time.time() - case.policy.watch_hours * 3600
    closed = await access.github.issues(state="closed", since=stamp(since))
    landed = {pull.number for pull in closed if pull.merged_at >= since}
    for draft in merged:
        if draft.carrier in landed and (found := await _aftermath(access, case, diagnosis, draft)):
            return found
    return None


async def _aftermath(
    access: RepoAccess, case: Case, diagnosis: Diagnosis, draft: PastDraft
) -> Aftermath | None:
    merge = (await access.github.pull(draft.carrier)).merge_commit_sha
    if merge and not await access.is_ancestor(merge, case.base):
        return None
    precedent = draft.precedent(Standing.TRUSTED)
    if draft.was_for(diagnosis.failure):
        link = "It is the failure that the change was meant to mend."
        return Aftermath(precedent, link, recurred=True)
    green = diagnosis.last_green
    passed_since = bool(merge and green) and await access.is_ancestor(merge, green)
    link = _link(diagnosis, draft.attempt.proposal, passed_since)
    return Aftermath(precedent, link) if link else None


def _link(diagnosis: Diagnosis, proposal: Proposal, passed_since: bool) -> str:
    """How a new failure is related to a merged change, if it is.

    Once the check has passed with the change in, a file that was edited again points at that edit.
    """
    failure, changed = diagnosis.failure, set(diagnosis.changed)
    suspected = set(proposal.paths) - changed if passed_since else set(proposal.paths)
    slows = any(finding.rule in TIMING_RULES for finding in proposal.findings)
    if slows and failure.category is Category.TIMEOUT:
        return "That change added waiting, and this is a timeout."
    if changed and changed <= suspected:
        return "Only the files that it edited have changed since this check last passed."
    if shared := [frame.path for frame in failure.frames if frame.path in suspected]:
        return f"Its trace goes through `{shared[0]}`, which the change edited."
    return ""
