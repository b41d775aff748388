"""From a notice to the cases that it concerns, opening one where that is due."""

import time
from collections.abc import Sequence

from bot.ci.checks import read_status
from bot.control import waking
from bot.control.waking import Wake
from bot.domain.case import Case
from bot.domain.errors import Retryable
from bot.domain.notice import Notice, Topic
from bot.domain.settings import Settings
from bot.domain.subject import BRANCH_PREFIX, Kind, Repo, Subject
from bot.effects import case_copies, open_case, past_fixes
from bot.effects.open_case import is_open, new_case
from bot.github import App
from bot.github.client import tolerating
from bot.github.records import Pull
from bot.memory import Memory
from bot.repo_access import RepoAccess
from bot.routing import issues, labels, pacing, replies
from bot.routing.subjects import subject_of
from bot.store import Store


class Router:
    def __init__(self, app: App, store: Store, settings: Settings) -> None:
        self._app, self._store, self._settings = app, store, settings

    async def scan(self, repo: Repo) -> float | None:
        """Returns the seconds until the next scan, where that is not `scan_seconds`."""
        return await pacing.scan(self._app, await self._access(repo))

    async def handle(self, notice: Notice) -> None:
        if notice.topic is Topic.REMOVED:
            await self._remove(notice.repo_id)
            return
        repo = await self._repo_of(notice)
        if notice.topic is Topic.RED:
            await self.follow_default_branch(repo)
        access = await self._access(repo)
        if notice.comment_id:
            with tolerating(404, 410):  # It was deleted, or its issue was.
                await replies.on_comment(access, notice)
            return
        open_cases = await self._store.open_cases(notice.repo_id)
        await _wake(access, notice, open_cases)
        is_taken = any(waking.is_about_its_own(notice, case) for case in open_cases)
        if (handler := HANDLERS.get(notice.topic)) and not is_taken:
            await handler(access, notice)

    async def follow_default_branch(self, repo: Repo) -> None:
        """If the default branch is missing, it may have been renamed since the last listing."""
        access = await self._access(repo)
        if not await access.github.tip(access.repo.default_branch):
            await self._refresh(access.repo.installation, repo.id)

    async def _refresh(self, installation: int, repo_id: int) -> Repo:
        """Reads and stores the repository's present name and default branch."""
        repo = await self._app.repository_by_id(installation, repo_id)
        await self._store.save_repo(repo)
        return repo

    async def _repo_of(self, notice: Notice) -> Repo:
        """By its id: the name in a late notice may have passed to another repository."""
        repo = await self._store.repo(notice.repo_id)
        if repo and (repo.installation, repo.full_name) == (notice.installation, notice.full_name):
            return repo
        return await self._refresh(notice.installation, notice.repo_id)

    async def _access(self, repo: Repo) -> RepoAccess:
        return await RepoAccess.of(repo, self._app, self._store, self._settings)

    async def _remove(self, repo_id: int) -> None:
        store = self._store
        if await store.delete_cases(repo_id):
            # What it writes until then would be left behind.
            raise Retryable("A case is still stopping.", after=self._settings.lease_seconds)
        if repo := await store.repo(repo_id):
            await Memory(store.redis).delete_repo(repo)
        await store.delete_repo(repo_id)


async def _wake(access: RepoAccess, notice: Notice, cases: Sequence[Case]) -> None:
    store, default = access.store, access.repo.default_branch
    watchers = await store.watchers(access.repo.id, notice.sha)
    verdicts = [(case, waking.wake(notice, case, default, case.id in watchers)) for case in cases]

    def those(condition: Wake) -> list[Case]:
        return [case for case, verdict in verdicts if condition in verdict]

    for case in those(Wake.NOW):
        await store.wake(case.id)
    configured, inheriting = those(Wake.IF_SETTINGS_CHANGED), those(Wake.IF_BASE_MENDED)
    if not (tip := (configured or inheriting) and await access.github.tip(default)):
        return
    woken = set[str]()
    if configured:
        policy, error = await access.policy(tip)
        woken |= {case.id for case in configured if waking.settings_changed(case, policy, error)}
    if inheriting:
        status = await read_status(access, tip, explain=False)
        woken |= {case.id for case in inheriting if waking.base_is_mended(case, status)}
    for case_id in woken:
        await store.wake(case_id)


async def _red(access: RepoAccess, notice: Notice) -> None:
    if subject := await subject_of(access, notice.sha, notice.branch):
        await _open_if_new(access, subject, notice.sha)


async def _open_if_new(access: RepoAccess, subject: Subject, sha: str) -> None:
    previous = await open_case.latest(access, subject)
    if previous and is_open(previous):
        await access.store.wake(previous.id)
        return
    is_behind = False
    if previous and subject.kind is Kind.BRANCH:
        is_behind = await access.is_ancestor(sha, waking.newest_commit(previous))
    if waking.opens(await read_status(access, sha, explain=False), previous, is_behind):
        await open_case.start(access, new_case(subject, sha, previous))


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
        has_a_case = is_open(await access.store.latest(subject.key))
        if not has_a_case and await _is_newly_red(access, pull):
            await _open_if_new(access, subject, pull.head_sha)


async def _is_newly_red(access: RepoAccess, pull: Pull) -> bool:
    """A branch can be red before its pull request opens."""
    if (pull.head_repo, pull.head) == (access.repo.id, access.repo.default_branch):
        return False  # The branch has a case of its own.
    if not (await read_status(access, pull.head_sha, explain=False)).red:
        return False
    runs = await access.github.runs_on(pull.head_sha)
    return waking.is_newly_red(pull.created_at, (run.updated_at for run in runs), time.time())


HANDLERS = {
    Topic.RED: _red,
    Topic.REVERTED: _reverted,
    Topic.PULL: _pull,
    Topic.ISSUE: issues.on_label,
    Topic.INSTALLED: labels.on_installed,
}
