"""From a notice to the case that it concerns, opening one where that is due."""

import time

from bot.ci.checks import read_status
from bot.domain.case import Case, Outcome
from bot.domain.durations import DAY
from bot.domain.errors import Retryable
from bot.domain.notice import Notice, Topic
from bot.domain.settings import Settings
from bot.domain.subject import BRANCH_PREFIX, ESCALATION_LABEL, LABEL, Kind, Repo, Subject
from bot.effects import case_copies, open_case, past_fixes
from bot.effects.open_case import is_open, new_case
from bot.github import App
from bot.github.client import tolerating
from bot.github.records import Pull
from bot.memory import Memory
from bot.repo_access import RepoAccess
from bot.routing import issues, polling, replies
from bot.routing.subjects import subject_of
from bot.store import Store

LABELS = {
    LABEL: ("5319e7", "Chronos reproduces and fixes this"),
    ESCALATION_LABEL: ("d93f0b", "Chronos has stopped, and has a question"),
}


class Router:
    def __init__(self, app: App, store: Store, settings: Settings) -> None:
        self._app, self._store, self._settings = app, store, settings

    async def scan(self, repo: Repo) -> None:
        await polling.scan(await RepoAccess.of(repo, self._app, self._store, self._settings))

    async def handle(self, notice: Notice) -> None:
        if notice.topic is Topic.REMOVED:
            await self._remove(notice.repo_id)
            return
        repo = await self._store.repo(notice.repo_id)
        known = repo and (repo.installation, repo.full_name)
        if not repo or known != (notice.installation, notice.full_name):
            repo = await self._app.repository(notice.installation, notice.full_name)
            await self._store.save_repo(repo)
        access = await RepoAccess.of(repo, self._app, self._store, self._settings)
        if notice.comment_id:
            with tolerating(404):  # It was deleted.
                await replies.on_comment(access, notice)
            return
        watchers = await self._store.watchers(repo.id, notice.sha)
        open_cases = await self._store.open_cases(repo.id)
        woken = [case for case in open_cases if _concerns(notice, case, case.id in watchers)]
        for case in woken:
            await self._store.wake(case.id)
        is_taken = any(_is_about_its_own(notice, case) for case in open_cases)
        if (handler := HANDLERS.get(notice.topic)) and not is_taken:
            await handler(access, notice)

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


async def _red(access: RepoAccess, notice: Notice) -> None:
    if subject := await subject_of(access, notice.sha, notice.branch):
        await _open_if_new(access, subject, notice.sha)


async def _open_if_new(access: RepoAccess, subject: Subject, sha: str) -> None:
    previous = await open_case.latest(access, subject)
    if previous and is_open(previous):
        await access.store.wake(previous.id)
    elif not (previous and await _was_handled(access, previous, sha)) and (
        (await read_status(access, sha, explain=False)).red
    ):
        await open_case.start(access, new_case(subject, sha, previous))


async def _was_handled(access: RepoAccess, closed: Case, sha: str) -> bool:
    """A late or repeated webhook must not open the same case again."""
    if closed.facts and not closed.facts.subject_open:
        return False  # It has been opened again.
    newest = closed.facts.head.sha if closed.facts and closed.facts.head else closed.base
    if sha != newest and closed.subject.kind is Kind.BRANCH:
        return await access.is_ancestor(sha, newest)
    if sha != closed.base:
        return False
    if closed.subject.kind is Kind.QUEUE:
        return True  # One note for an ejection, however many of its jobs go on to fail.
    known = {check.id for check in closed.targets}
    known |= {check.id for check in closed.facts.base.red} if closed.facts and not known else set()
    excused = {excuse.check for excuse in closed.excused}
    status = await read_status(access, sha, explain=False)
    return all(check.id in known or check.name in excused for check in status.red)


async def _reverted(access: RepoAccess, notice: Notice) -> None:
    await past_fixes.reject_reverted(access, await past_fixes.past_drafts(access), notice.sha)


async def _pull(access: RepoAccess, notice: Notice) -> None:
    pull = await access.github.pull(notice.number)
    if pull.author == access.github.login:
        if its := await case_copies.read(access, pull):
            await open_case.latest(access, its.subject)  # Takes it up again if Redis lost it.
    elif pull.merged_at and pull.base == access.repo.default_branch:
        await access.memory.promote(access.repo, pull.number, time.time())
    elif pull.state == "open" and not pull.head.startswith(BRANCH_PREFIX):
        subject = Subject(access.repo, Kind.PULL, str(pull.number))
        if not is_open(await access.store.latest(subject.key)) and await _is_newly_red(
            access, pull
        ):
            await _open_if_new(access, subject, pull.head_sha)


async def _is_newly_red(access: RepoAccess, pull: Pull) -> bool:
    """A branch can be red before its pull request opens. A word on an old one starts nothing."""
    if (pull.head_repo, pull.head) == (access.repo.id, access.repo.default_branch):
        return False  # The branch has a case of its own.
    if not (await read_status(access, pull.head_sha, explain=False)).red:
        return False
    ran_at = [run.updated_at for run in await access.github.runs_on(pull.head_sha)]
    return max([pull.created_at, *ran_at]) > time.time() - DAY


async def _installed(access: RepoAccess, _: Notice) -> None:
    for name, (color, description) in LABELS.items():
        await access.github.create_label(name, color, description)


HANDLERS = {
    Topic.RED: _red,
    Topic.REVERTED: _reverted,
    Topic.PULL: _pull,
    Topic.ISSUE: issues.on_label,
    Topic.INSTALLED: _installed,
}
