"""From a notice to the case that it concerns, opening one where that is due."""

import re
import time
from dataclasses import replace

from bot import explain
from bot.control import decide
from bot.domain.case import Case, Outcome, Phase
from bot.domain.durations import DAY
from bot.domain.effects import Acknowledge, Forget
from bot.domain.errors import Retryable
from bot.domain.events import Replied
from bot.domain.notice import Notice, Topic
from bot.domain.settings import Settings
from bot.domain.steering import Reply, Verb
from bot.domain.subject import BRANCH_PREFIX, ESCALATION_LABEL, LABEL, Kind, Repo, Subject
from bot.github import App
from bot.github.client import tolerating
from bot.github.records import Pull
from bot.memory import Memory
from bot.runners import listening, marker, opening, precedents, scanning, voice
from bot.runners.checks import read_status
from bot.runners.linked_runs import with_linked_runs
from bot.runners.opening import is_open, new_case
from bot.runners.site import Site
from bot.signals.redaction import redact
from bot.store import Store

QUEUE_BRANCH = re.compile(r"gh-readonly-queue/.+/pr-(\d+)-[0-9a-f]+")
LABELS = {
    LABEL: ("5319e7", "Chronos reproduces and fixes this"),
    ESCALATION_LABEL: ("d93f0b", "Chronos has stopped, and has a question"),
}
EDITED = (
    "This issue was edited after it was labelled, and Chronos works only from text that a "
    "maintainer has seen. If it reads right as it is now, reply `/chronos fix`."
)
EDITED_SINCE = "The issue was edited after that. If it still reads right, reply `/chronos fix`."
CLOSED = "This issue is closed. Reopen it, then reply `/chronos fix`."


class Router:
    def __init__(self, app: App, store: Store, settings: Settings) -> None:
        self._app, self._store, self._settings = app, store, settings

    async def scan(self, repo: Repo) -> None:
        await scanning.scan(await Site.of(repo, self._app, self._store, self._settings))

    async def handle(self, notice: Notice) -> None:
        if notice.topic is Topic.REMOVED:
            await self._remove(notice.repo_id)
            return
        repo = await self._store.repo(notice.repo_id)
        known = repo and (repo.installation, repo.full_name)
        if not repo or known != (notice.installation, notice.full_name):
            repo = await self._app.repository(notice.installation, notice.full_name)
            await self._store.save_repo(repo)
        site = await Site.of(repo, self._app, self._store, self._settings)
        if notice.comment_id:
            with tolerating(404):  # It was deleted.
                await _commented(site, notice)
            return
        watchers = await self._store.watchers(repo.id, notice.sha)
        open_cases = await self._store.open_cases(repo.id)
        woken = [case for case in open_cases if _concerns(notice, case, case.id in watchers)]
        for case in woken:
            await self._store.wake(case.id)
        is_taken = any(_is_about_its_own(notice, case) for case in open_cases)
        if (handler := HANDLERS.get(notice.topic)) and not is_taken:
            await handler(site, notice)

    async def _remove(self, repo_id: int) -> None:
        store = self._store
        if await store.delete_cases(repo_id):
            # What it writes until then would be left behind.
            raise Retryable("A case is still stopping.", after=self._settings.lease_seconds)
        if repo := await store.repo(repo_id):
            await Memory(store.redis).delete_repo(repo)
        await store.delete_repo(repo_id)


def _is_about_its_own(notice: Notice, case: Case) -> bool:
    """Waking the case is then all that there is to do."""
    if notice.topic is Topic.PULL:
        return bool(case.draft and case.draft.number == notice.number)
    if notice.topic is Topic.RED and case.subject.starts_red and notice.sha == case.base:
        return case.subject.kind is not Kind.QUEUE  # Its commit may land on the default branch.
    return bool(notice.sha) and any(a.proposal.sha == notice.sha for a in case.attempts)


def _concerns(notice: Notice, case: Case, is_watching: bool) -> bool:
    facts = case.facts
    if facts is None:
        return True
    if notice.number:
        return notice.number in (case.subject.number, case.draft and case.draft.number)
    on_default = notice.branch == case.subject.repo.default_branch
    if case.outcome is Outcome.INHERITED and on_default:
        return notice.topic is not Topic.RED  # There can be dozens, and more red is no news.
    if notice.branch == case.branch:
        return notice.topic is not Topic.PUSHED or not case.trial
    return (
        is_watching
        or notice.sha in (case.base, *(attempt.proposal.sha for attempt in case.attempts))
        or notice.branch == facts.branch
        or bool(on_default and facts.upstream and not case.attempts)
    )


async def _subject_of(site: Site, sha: str, branch: str) -> Subject | None:
    """Decided by the commit: a fork's branch can have any name."""
    repo, github = site.repo, site.github
    if queued := QUEUE_BRANCH.fullmatch(branch):
        return Subject(repo, Kind.QUEUE, queued[1])
    if branch.startswith(BRANCH_PREFIX):
        return None
    tip = await github.tip(repo.default_branch)
    if tip and await site.is_ancestor(sha, tip):
        return Subject(repo, Kind.BRANCH, repo.default_branch)
    async for pull in github.open_pulls():
        is_ours = pull.head_repo == repo.id and pull.head.startswith(BRANCH_PREFIX)
        if pull.head_sha == sha and not is_ours:
            return Subject(repo, Kind.PULL, str(pull.number))
    return None


async def _red(site: Site, notice: Notice) -> None:
    if subject := await _subject_of(site, notice.sha, notice.branch):
        await _open_if_new(site, subject, notice.sha)


async def _open_if_new(site: Site, subject: Subject, sha: str) -> None:
    previous = await opening.latest(site, subject)
    if previous and is_open(previous):
        await site.store.wake(previous.id)
    elif not (previous and await _was_handled(site, previous, sha)) and (
        (await read_status(site, sha, explain=False)).red
    ):
        await opening.start(site, new_case(subject, sha, previous))


async def _was_handled(site: Site, closed: Case, sha: str) -> bool:
    """A late or repeated webhook must not open the same case again."""
    if closed.facts and not closed.facts.subject_open:
        return False  # It has been opened again.
    newest = closed.facts.head.sha if closed.facts and closed.facts.head else closed.base
    if sha != newest and closed.subject.kind is Kind.BRANCH:
        return await site.is_ancestor(sha, newest)
    if sha != closed.base:
        return False
    if closed.subject.kind is Kind.QUEUE:
        return True  # One note for an ejection, however many of its jobs go on to fail.
    known = {check.id for check in closed.targets}
    known |= {check.id for check in closed.facts.base.red} if closed.facts and not known else set()
    excused = {excuse.check for excuse in closed.excused}
    status = await read_status(site, sha, explain=False)
    return all(check.id in known or check.name in excused for check in status.red)


async def _reverted(site: Site, notice: Notice) -> None:
    await precedents.reject_reverted(site, await precedents.past_drafts(site), notice.sha)


async def _pull(site: Site, notice: Notice) -> None:
    pull = await site.github.pull(notice.number)
    if pull.author == site.github.login:
        if its := marker.case_in(pull.body):
            await opening.latest(site, its.subject)  # Takes it up again if Redis lost it.
    elif pull.merged_at and pull.base == site.repo.default_branch:
        await site.memory.promote(site.repo, pull.number, time.time())
    elif pull.state == "open" and not pull.head.startswith(BRANCH_PREFIX):
        subject = Subject(site.repo, Kind.PULL, str(pull.number))
        if not is_open(await site.store.latest(subject.key)) and await _is_newly_red(site, pull):
            await _open_if_new(site, subject, pull.head_sha)


async def _is_newly_red(site: Site, pull: Pull) -> bool:
    """A branch can be red before its pull request opens. A word on an old one starts nothing."""
    if (pull.head_repo, pull.head) == (site.repo.id, site.repo.default_branch):
        return False  # The branch has a case of its own.
    if not (await read_status(site, pull.head_sha, explain=False)).red:
        return False
    ran_at = [run.updated_at for run in await site.github.runs_on(pull.head_sha)]
    return max([pull.created_at, *ran_at]) > time.time() - DAY


async def _issue(site: Site, notice: Notice) -> None:
    github = site.github
    issue = await github.issue(notice.number)
    if issue.state != "open" or LABEL not in issue.labels or issue.pull_url:
        return
    subject = Subject(site.repo, Kind.ISSUE, str(issue.number))
    previous = await opening.latest(site, subject)
    events = [] if is_open(previous) else await github.issue_events(issue.number)
    labelled = [e for e in events if e.event == "labeled" and e.label.lower() == LABEL]
    if not labelled or (previous and f"label:{labelled[-1].id}" in previous.heard):
        return
    label = labelled[-1]
    if label.actor.endswith("[bot]") or not await github.can_write(label.actor):
        return
    await github.react(Topic.ISSUE, issue.number)
    edited = await _was_edited(site, issue.number, label.created_at)
    report = notice.text if edited else redact(f"{issue.title}\n\n{issue.body}")
    if not report:
        await voice.say(site, issue.number, f"edited-{label.id}", EDITED)
        return
    case = new_case(subject, await github.tip(site.repo.default_branch), previous)
    report, heard = await with_linked_runs(site, report), (f"label:{label.id}",)
    await opening.start(site, replace(case, report=report, asked_by=label.actor, heard=heard))


async def _was_edited(site: Site, number: int, since: float) -> bool:
    """Times are in whole seconds, so an edit in the same second may have come later."""
    events = await site.github.issue_events(number)
    renamed = max((event.created_at for event in events if event.event == "renamed"), default=0)
    return max(renamed, await site.github.last_edited(number)) >= since


async def _installed(site: Site, _: Notice) -> None:
    for name, (color, description) in LABELS.items():
        await site.github.create_label(name, color, description)


HANDLERS = {
    Topic.RED: _red,
    Topic.REVERTED: _reverted,
    Topic.PULL: _pull,
    Topic.ISSUE: _issue,
    Topic.INSTALLED: _installed,
}


async def _commented(site: Site, notice: Notice) -> None:
    github = site.github
    comment = await github.comment(notice.topic, notice.comment_id, notice.number)
    issue = await github.issue(notice.number) if notice.number else None
    own = marker.case_in(issue.body) if issue and issue.author == github.login else None
    subject: Subject | None
    if own:
        subject = replace(own.subject, repo=site.repo)
    elif issue:
        subject = Subject(site.repo, Kind.PULL if issue.pull_url else Kind.ISSUE, str(issue.number))
    else:
        subject = await _subject_of_commit(site, comment.commit_id)
    if own:
        known: Case | None = await site.store.get(own.id) or own
    else:
        known = await site.store.latest(subject.key) if subject else None
    reply = await listening.reply_in(site, notice, comment, issue, known)
    # The answer on GitHub outlives the case's own record of what it has heard.
    if not reply or await voice.is_answered(site, reply):
        return
    if notice.topic is not Topic.REVIEW:  # A review takes no reactions.
        await github.react(notice.topic, comment.id)
    case = await opening.latest(site, subject) if subject else None
    verb = reply.instruction.verb
    if subject and verb in (Verb.FIX, Verb.RETRY) and not is_open(case):
        await _start_by_hand(site, subject, case, reply)
    elif own and not (case and case.id == own.id):
        await _reply_to_earlier(site, own, reply)
    elif case:
        await site.store.post(case.id, Replied(time.time(), reply))
    else:
        await voice.answer(site, reply, explain.no_case_comment(reply))


async def _reply_to_earlier(site: Site, own: Case, reply: Reply) -> None:
    """A reply on an old draft is about that draft, and never steers its branch's newest case."""
    if await site.store.get(own.id):
        await site.store.post(own.id, Replied(time.time(), reply))
        return
    # All that is left of the case is the draft's marker, so no worker will answer for it.
    case, effects = decide(replace(own, phase=Phase.CLOSED), Replied(time.time(), reply))
    for effect in effects:
        if isinstance(effect, Forget):
            await precedents.forget(site, case)
        elif isinstance(effect, Acknowledge):
            await voice.acknowledge(site, case, effect, "")


async def _subject_of_commit(site: Site, sha: str) -> Subject | None:
    for case in await site.store.open_cases(site.repo.id):
        speaks_here = not case.subject.number and sha == case.origin
        if speaks_here or any(attempt.proposal.sha == sha for attempt in case.attempts):
            return case.subject
    return await _subject_of(site, sha, "")


async def _start_by_hand(site: Site, subject: Subject, previous: Case | None, reply: Reply) -> None:
    github, report = site.github, ""
    if subject.kind is Kind.PULL:
        sha = (await github.pull(subject.number)).head_sha
    else:
        sha = await github.tip(site.repo.default_branch)
    if subject.kind is Kind.ISSUE:
        issue = await github.issue(subject.number)
        if issue.state != "open" or await _was_edited(site, issue.number, reply.written_at):
            await voice.answer(site, reply, EDITED_SINCE if issue.state == "open" else CLOSED)
            return
        report = await with_linked_runs(site, redact(f"{issue.title}\n\n{issue.body}"))
        await github.add_label(issue.number, LABEL)
    case = replace(new_case(subject, sha, previous), report=report)
    if previous and subject.kind is Kind.FLAKE:
        case = replace(case, targets=previous.targets, diagnosis=previous.diagnosis)
    await opening.start(site, case, [Replied(time.time(), reply)])
