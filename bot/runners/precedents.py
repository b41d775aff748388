"""Earlier patches that bind a case: from memory, and from the markers on Chronos's own drafts."""

import asyncio
import time
from collections.abc import Iterable
from dataclasses import dataclass, replace

from bot.domain.attempt import Attempt, Purpose
from bot.domain.case import Case, Phase
from bot.domain.diagnosis import Aftermath, Diagnosis, Precedent, Standing
from bot.domain.failure import Category
from bot.domain.subject import Kind
from bot.github.records import Issue
from bot.memory import Lesson
from bot.runners import marker
from bot.runners.site import Site

HISTORY = 300
TIMING_RULES = ("sleep", "raised-timeout")


@dataclass(frozen=True)
class PastDraft:
    pull: Issue
    case: Case
    attempt: Attempt
    """The one that was on the branch at the end."""

    def precedent(self, standing: Standing) -> Precedent:
        demand = self.case.failure.headline if self.case.failure else ""
        pull, fingerprint = self.pull, self.attempt.proposal.fingerprint
        return Precedent(fingerprint, standing, demand, pull.number, pull.html_url, pull.merged_at)

    def is_reverted_by(self, message: str) -> bool:
        """As git and GitHub word a revert, whichever way the draft was merged."""
        proposal = self.attempt.proposal
        subject = proposal.message.partition("\n")[0]
        lines = message.splitlines()
        return (
            f"This reverts commit {proposal.sha}" in message
            or f"Reverts {self.case.subject.repo.full_name}#{self.pull.number}" in lines
            or any(
                f'Revert "{title}' in message
                for title in (subject, self.pull.title, f"Merge pull request #{self.pull.number} ")
            )
        )


async def past_drafts(site: Site) -> list[PastDraft]:
    drafts = []
    for pull in await site.github.issues(creator=site.github.login, state="closed"):
        if pull.pull_url and (case := marker.case_in(pull.body)):
            pushed = next((a for a in reversed(case.attempts) if a.runs), None)
            if pushed and pushed.proposal.purpose is Purpose.FIX:
                drafts.append(PastDraft(pull, case, pushed))
    return drafts


async def reject_reverted(site: Site, drafts: Iterable[PastDraft], sha: str) -> set[int]:
    """Records the drafts that this commit's history reverts, before a force-push hides it."""
    merged = [draft for draft in drafts if draft.pull.merged_at]
    if not merged:
        return set()
    history = await asyncio.to_thread((await site.fetch(sha)).history, sha, HISTORY)
    reverted = set()
    for draft in merged:
        later = (commit for commit in history if commit.time >= draft.pull.merged_at - 60)
        if any(draft.is_reverted_by(commit.message) for commit in later):
            reverted.add(draft.pull.number)
            if lesson := lesson_of(draft.case, draft.attempt, Standing.REJECTED):
                await site.memory.record(replace(lesson, note="It was merged, then reverted."))
    return reverted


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


async def with_precedents(site: Site, case: Case, diagnosis: Diagnosis) -> Diagnosis:
    drafts = [draft for draft in await past_drafts(site) if draft.case.id != case.id]
    reverted = await reject_reverted(site, drafts, case.base)
    now, precedents, aftermath = time.time(), [], None
    for draft in drafts:
        if await site.note(forgotten(draft.case.id)):
            continue
        merged_at = draft.pull.merged_at
        # Chronos writes a last marker when it closes a draft. A live one means that a person did.
        declined = not merged_at and draft.case.phase not in (Phase.CLOSED, Phase.STOPPED)
        if declined or draft.pull.number in reverted:
            precedents.append(replace(draft.precedent(Standing.REJECTED), merged_at=0))
        elif merged_at:
            if now - merged_at <= case.policy.recent_days * 86_400:
                precedents.append(draft.precedent(Standing.TRUSTED))
            if not aftermath and now - merged_at <= case.policy.watch_hours * 3600:
                aftermath = await _aftermath(site, case, diagnosis, draft)
    precedents += [
        Precedent(lesson.fingerprint, lesson.standing, lesson.failure.headline, lesson.number)
        for lesson in await site.memory.vetoes(site.repo, diagnosis.failure.signature)
        if lesson.case_id != case.id
    ]
    return replace(diagnosis, precedents=tuple(precedents), aftermath=aftermath)


def forgotten(case_id: str) -> str:
    return f"forgotten:{case_id}"


async def _aftermath(
    site: Site, case: Case, diagnosis: Diagnosis, draft: PastDraft
) -> Aftermath | None:
    if case.subject.kind is not Kind.BRANCH or not (link := _link(diagnosis, draft)):
        return None
    pull = await site.github.pull(draft.pull.number)
    if pull.merge_commit_sha and not await site.is_ancestor(pull.merge_commit_sha, case.base):
        return None
    return Aftermath(draft.precedent(Standing.TRUSTED), link)


def _link(diagnosis: Diagnosis, draft: PastDraft) -> str:
    """How a failure is related to a merged change, if it is."""
    failure, before, proposal = diagnosis.failure, draft.case.failure, draft.attempt.proposal
    if before and (
        failure.signature == before.signature
        or set(failure.failing_tests) & set(before.failing_tests)
    ):
        return "It is the failure that the change was meant to mend."
    slows = any(finding.rule in TIMING_RULES for finding in proposal.findings)
    if slows and failure.category is Category.TIMEOUT:
        return "That change added waiting, and this is a timeout."
    if diagnosis.changed and set(diagnosis.changed) <= set(proposal.paths):
        return "Only the files that it edited have changed since this check last passed."
    if shared := [frame.path for frame in failure.frames if frame.path in proposal.paths]:
        return f"Its trace goes through `{shared[0]}`, which the change edited."
    return ""
