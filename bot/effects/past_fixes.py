"""Earlier patches that bind a case: from memory, and from the markers on Chronos's own drafts."""

import asyncio
import re
import time
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from itertools import islice, pairwise

from bot.control import kept_patch
from bot.domain.attempt import Attempt, Proposal, Purpose
from bot.domain.case import Case, Phase
from bot.domain.diagnosis import Diagnosis, Precedent, RecentMerge, Standing
from bot.domain.durations import DAY, HOUR
from bot.domain.failure import Failure
from bot.domain.marks import DEMOTED, REVERTED, Mark
from bot.domain.subject import Kind
from bot.effects import case_copies
from bot.github.client import stamp
from bot.github.records import Issue
from bot.lint import fingerprint
from bot.memory import Lesson, Memory
from bot.repo_access import RepoAccess
from bot.store import Store
from sandbox.repository import Change, Commit, Repository

HISTORY = 300
MOST_EDITS_READ = 20
CLOCK_SLACK = 60
FOR_GOOD = 3650
TIMING_RULES = ("sleep", "raised-timeout")
UNDOING = re.compile(r"(?i)\b(revert|undo|(back(s|ed)? out|(roll|go|take|put)\w* ?back)\b)")


@dataclass(frozen=True)
class PastDraft:
    """One fix in a closed draft. A draft that mended two failures gives two of these."""

    pull: Issue
    case: Case
    index: int
    tip: Proposal
    """What was on the branch at the end."""

    @property
    def attempt(self) -> Attempt:
        return self.case.attempts[self.index]

    @property
    def paths(self) -> tuple[str, ...]:
        steps = kept_patch.own_steps(self.case, self.index)
        return tuple(dict.fromkeys(path for step in steps for path in step.paths))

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
        mended = _mended_by(self.case, self.index)
        demand = mended.headline if mended else ""
        pull, patch = self.pull, self.attempt.proposal.fingerprint
        return Precedent(patch, standing, demand, pull.number, pull.html_url, pull.merged_at)

    def was_for(self, failure: Failure) -> bool:
        before = _mended_by(self.case, self.index)
        return before is not None and (
            failure.signature == before.signature
            or not set(failure.failing_tests).isdisjoint(before.failing_tests)
        )

    def is_reverted_by(self, message: str) -> bool:
        """As git and GitHub word a revert, where that names the draft's commit or its number."""
        number = self.pull.number
        return (
            f"This reverts commit {self.tip.sha}" in message
            or f"Reverts {self.case.subject.repo.full_name}#{number}" in message.splitlines()
            or f'Revert "Merge pull request #{number} ' in message
            or self.has_title_in(message, f" (#{number})")
        )

    def has_title_in(self, message: str, ending: str = "") -> bool:
        titles = (self.tip.message.partition("\n")[0], self.pull.title)
        return any(f'Revert "{title}{ending}"' in message for title in titles)

    def is_undone_in(self, mirror: Repository, sha: str) -> bool:
        """Whether this history made the change, and then a commit took it back on purpose.

        That commit changes no other code in the fix's files, and comes soon after the merge or
        speaks of undoing. Otherwise the bug has more likely come back by accident.
        """
        fix, paths = self.attempt.proposal.fingerprint, self.paths
        soon = self.pull.merged_at + self.case.policy.watch_hours * HOUR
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
        if pull.pull_url and (case := await case_copies.read(access, pull)):
            last = max((n for n, attempt in enumerate(case.attempts) if attempt.runs), default=None)
            if last is not None and (tip := case.attempts[last].proposal).purpose is Purpose.FIX:
                drafts += [PastDraft(pull, case, index, tip) for index in case.fixes(last)]
    return drafts


async def _reject(access: RepoAccess, draft: PastDraft, fate: Mark, why: str) -> None:
    """The lesson is recorded whole, since memory may have lost it or not yet heard of the merge."""
    if lesson := lesson_of(draft.case, draft.index, Standing.REJECTED):
        await access.memory.record(replace(lesson, note=why, number=draft.pull.number))
    if fate not in draft.case.done:
        case = replace(draft.case, done=(*draft.case.done, fate))
        await access.github.update_pull(
            draft.pull.number, body=case_copies.remarked(access, draft.pull.body, case)
        )


async def demote(access: RepoAccess, number: int, why: str) -> None:
    for draft in await past_drafts(access):
        if draft.pull.number == number:
            await _reject(access, draft, DEMOTED, why)


async def reject_reverted(access: RepoAccess, drafts: Iterable[PastDraft], sha: str) -> set[int]:
    """Records the drafts that this commit's history reverts, before a force-push hides it."""
    merged = [draft for draft in drafts if draft.pull.merged_at]
    if not any(draft.is_standing for draft in merged):
        return set()
    history = await asyncio.to_thread((await access.fetch(sha)).history, sha, HISTORY)
    numbers = {number for commit in history for number in reverted_by(commit, merged)}
    reverted = [draft for draft in merged if draft.is_standing and draft.pull.number in numbers]
    for draft in reverted:
        await _reject(access, draft, REVERTED, "It was merged, then reverted.")
    return {draft.pull.number for draft in reverted}


def reverted_by(commit: Commit, merged: Iterable[PastDraft]) -> set[int]:
    """A rebase leaves only a title to go by. Many drafts can share one, so it means the latest."""
    earlier = [draft for draft in merged if commit.time >= draft.pull.merged_at - CLOCK_SLACK]
    named = [draft for draft in earlier if draft.is_reverted_by(commit.message)]
    titled = [draft for draft in earlier if draft.has_title_in(commit.message)]
    titled.sort(key=lambda draft: draft.pull.merged_at)
    return {draft.pull.number for draft in named or titled[-1:]}


async def _reject_undone(
    access: RepoAccess, drafts: Iterable[PastDraft], case: Case, diagnosis: Diagnosis
) -> set[int]:
    """Records the drafts reverted by hand, among those that this case could come to offer again."""
    suspected = {*diagnosis.changed, *(suspect.path for suspect in diagnosis.suspects)}
    has_landed = case.subject.kind not in (Kind.PULL, Kind.QUEUE)
    undone = set()
    for draft in drafts:
        is_near = draft.was_for(diagnosis.failure) or suspected & set(draft.paths)
        # Another pull request only proposes to take the fix back.
        counts = has_landed or draft.case.subject.key == case.subject.key
        if not (draft.is_standing and is_near and counts):
            continue
        if await asyncio.to_thread(draft.is_undone_in, await access.fetch(case.base), case.base):
            undone.add(draft.pull.number)
            await _reject(access, draft, REVERTED, "It was merged, then a commit took it back.")
    return undone


def _mended_by(case: Case, index: int) -> Failure | None:
    """The failure that one fix in a patch was for."""
    *under, _ = case.fixes(index)
    first = case.reproduction.failure if case.reproduction else case.failure
    failure = (case.attempts[under[-1]].failure if under else None) or first
    attempt = case.attempts[index]
    if not (failure and attempt.partial and attempt.failure):
        return failure
    left = attempt.failure.failing_tests
    return replace(failure, failing_tests=tuple(t for t in failure.failing_tests if t not in left))


def lesson_of(case: Case, index: int, standing: Standing) -> Lesson | None:
    attempt, draft, failure = case.attempts[index], case.draft, _mended_by(case, index)
    proposal, cause = attempt.proposal, kept_patch.cause(case, index)
    if not failure:
        return None
    return Lesson(
        case.subject.repo,
        case.id,
        failure,
        cause,
        proposal.own_patch or proposal.patch,
        cause if proposal.own_patch else proposal.message,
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
        if draft.case.id != case.id and not await _is_forgotten(access, draft)
    ]
    reverted = await reject_reverted(access, drafts, case.base)
    others = (draft for draft in drafts if draft.pull.number not in reverted)
    reverted |= await _reject_undone(access, others, case, diagnosis)
    precedents, in_force = [], []
    for draft in drafts:
        merged_at = draft.pull.merged_at
        # Chronos writes a last marker when it closes a draft. A live one means that a person did.
        by_chronos = draft.case.phase in (Phase.CLOSED, Phase.STOPPED) or draft.case.applied
        declined = not (merged_at or by_chronos)
        if declined or draft.pull.number in reverted or REVERTED in draft.case.done:
            precedents.append(replace(draft.precedent(Standing.REJECTED), merged_at=0))
        elif merged_at and not kept_patch.is_a_fixers(draft.case, draft.index):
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
    recent = await _recent_merges(access, case, diagnosis, in_force)
    return replace(diagnosis, precedents=tuple(precedents), recent_merges=recent)


def _forgotten(number: int, digest: str) -> str:
    """The note that stops a closed draft's marker from teaching a forgotten patch again."""
    return f"forgotten:{number}:{digest}"


async def _is_forgotten(access: RepoAccess, draft: PastDraft) -> bool:
    patch = _forgotten(draft.pull.number, draft.attempt.proposal.fingerprint.digest)
    whole_case = f"forgotten:{draft.case.id}"  # As format 1 wrote it.
    return bool(await access.note(patch) or await access.note(whole_case))


async def forget_lesson(store: Store, lesson: Lesson) -> None:
    if lesson.standing is Standing.REJECTED:
        note = _forgotten(lesson.number, lesson.fingerprint.digest)
        await store.set_note(lesson.repo.id, note, "yes", days=FOR_GOOD)
    await Memory(store.redis).forget(lesson.id)


async def forget(access: RepoAccess, case: Case) -> None:
    """Only what has happened so far. A patch that is merged or turned down later counts again."""
    digests = [attempt.proposal.fingerprint.digest for attempt in case.attempts]
    for draft in await past_drafts(access):
        digest = draft.attempt.proposal.fingerprint.digest
        if draft.case.id == case.id or (digest in digests and not draft.is_standing):
            await access.set_note(_forgotten(draft.pull.number, digest), "yes", FOR_GOOD)
    for lesson in await access.memory.of_case(access.repo, case.id, digests):
        await forget_lesson(access.store, lesson)


async def _recent_merges(
    access: RepoAccess, case: Case, diagnosis: Diagnosis, merged: list[PastDraft]
) -> tuple[RecentMerge, ...]:
    """The changes that have just reached the default branch, and are in the failing commit."""
    if case.subject.kind is not Kind.BRANCH or not merged:
        return ()
    since = time.time() - case.policy.watch_hours * HOUR
    closed = await access.github.issues(state="closed", since=stamp(since))
    landed = {pull.number for pull in closed if pull.merged_at >= since}
    recent, green = [], diagnosis.last_green
    for draft in (draft for draft in merged if draft.carrier in landed):
        merge = (await access.github.pull(draft.carrier)).merge_commit_sha
        if merge and not await access.is_ancestor(merge, case.base):
            continue
        findings = (f for s in kept_patch.own_steps(draft.case, draft.index) for f in s.findings)
        recent.append(
            RecentMerge(
                draft.precedent(Standing.TRUSTED),
                draft.paths,
                draft.was_for(diagnosis.failure),
                any(finding.rule in TIMING_RULES for finding in findings),
                bool(merge and green) and await access.is_ancestor(merge, green),
            )
        )
    return tuple(recent)
