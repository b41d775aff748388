"""`chronos doctor --live`: tries each risky step of a case on a real repository."""

import asyncio
import time
from collections.abc import Awaitable, Callable
from contextlib import AsyncExitStack
from pathlib import Path
from tempfile import TemporaryDirectory

from bot.domain.errors import Retryable
from bot.domain.notice import Topic
from bot.domain.policy import is_named
from bot.domain.settings import Settings, SettingsError
from bot.domain.subject import BRANCH_PREFIX, ESCALATION_LABEL
from bot.effects import signing
from bot.explain.document import count
from bot.github import App, Refused
from bot.github.client import stamp, tolerating
from bot.repo_access import RepoAccess
from bot.signals.redaction import redact
from bot.signals.workflows import deployments_started, why_no_ci
from bot.store import Store
from handlers.doctor.signs import Health, Sign, show
from handlers.private_redis import with_redis
from sandbox.repository import Change, GitError

BRANCH = f"{BRANCH_PREFIX}doctor"
FILE = "chronos-doctor.txt"
TITLE = "Chronos doctor: a live check"
TEXT = "`chronos doctor --live` wrote this to check its access. It needs no answer."
POLL_SECONDS = 5.0
CLEAN_UP_TRIES = 3
_TROUBLE = (Refused, Retryable, GitError)


async def check_live(settings: Settings, full_name: str, wait: float) -> int:
    """Prints each step as it ends, and returns the number of faults."""
    if not settings.has_app:
        return show("Live", [Sign(Health.NOTE, "Not tried: there is no App.")])
    async with AsyncExitStack() as stack:
        app = await stack.enter_async_context(App(settings))
        try:
            repo = await app.repository(await app.installation_of(full_name), full_name)
            github = await app.client(repo)
            settings = await stack.enter_async_context(with_redis(settings))
        except _TROUBLE as error:
            cure = "Check the name, and that the App is installed on that repository."
            return show("Live", [_fault(f"Finding {full_name}", error, cure)])
        except SettingsError:
            return show("Live", [Sign(Health.NOTE, "Not tried: it needs Redis.")])
        store = await stack.enter_async_context(Store.connect(settings))
        # A mirror of its own, so that the fetch really happens and the server's is left alone.
        folder = Path(stack.enter_context(TemporaryDirectory()))
        access = RepoAccess(github, store, settings.model_copy(update={"data_dir": folder}))
        return await _LiveCheck(access, wait).run()


def _fault(step: str, error: Exception, cure: str) -> Sign:
    if isinstance(error, Retryable):
        cure = "Check the network and GitHub's status, or try later."
    return Sign(Health.FAULT, f"{step} failed. {redact(str(error))}", cure)


def _grant(permission: str) -> str:
    return f"Check that the installation has accepted the permission `{permission}`."


class _LiveCheck:
    def __init__(self, access: RepoAccess, wait: float) -> None:
        self.access, self.github, self.wait = access, access.github, wait
        self.default = access.repo.default_branch
        self.base = self.sha = ""
        self.number = self.faults = 0
        self.deadline = 0.0

    async def run(self) -> int:
        if not await self.step("The fetch", self.fetch, _grant("contents: write")):
            self.skip("the other steps", "the fetch")
            return self.faults
        try:
            await self._try_the_rest()
        finally:
            cure = f"Delete the branch `{BRANCH}`, and close whatever is titled `{TITLE}`."
            await self.step("Cleaning up", self.clean_up, cure)
        return self.faults

    async def _try_the_rest(self) -> None:
        await self.step("The signed commit", self.sign, _grant("contents: write"))
        await self.step("The issue", self.issue, _grant("issues: write"))
        cure = f"{_grant('contents: write')} Let the App create and delete `{BRANCH_PREFIX}**`."
        if not await self.step("The branch", self.branch, cure):
            self.skip("the draft, comments and CI", "the branch")
            return
        await self.step("The commit comment", self.commit_comment, _grant("contents: write"))
        pulls = _grant("pull_requests: write")
        if not await self.step("The draft", self.draft, pulls):
            self.skip("the other comments, and CI", "the draft")
            return
        await self.step("The comment", self.comment, pulls)
        await self.step("The review", self.review, pulls)
        reads = _grant("actions: write") + " It also needs `checks: read` and `statuses: read`."
        if await self.step("Starting CI", self.ci_start, reads):
            await self.step("Reading a log", self.log, _grant("actions: write"))
        else:
            self.skip("the log", "a CI run")

    async def step(self, name: str, attempt: Callable[[], Awaitable[Sign]], cure: str) -> bool:
        try:
            sign = await attempt()
        except _TROUBLE as error:
            sign = _fault(name, error, cure)
        self.faults += show("Live", [sign])
        return sign.health is not Health.FAULT

    def skip(self, what: str, needed: str) -> None:
        show("Live", [Sign(Health.NOTE, f"Not tried without {needed}: {what}.")])

    async def fetch(self) -> Sign:
        if not (base := await self.github.tip(self.default)):
            return Sign(Health.FAULT, "The repository is empty.", "Name one that has a commit.")
        mirror, login = await self.access.fetch(base), self.github.login
        # The time makes it a new commit, on which no CI has run.
        added = Change(FILE, None, f"{TITLE}, {stamp(time.time())}\n".encode())
        author = login, f"{login}@users.noreply.github.com"
        self.base, self.sha = base, mirror.write(base, [added], TITLE, author)
        return Sign(Health.OK, f"Fetched `{self.default}` of {self.access.repo.full_name}.")

    async def sign(self) -> Sign:
        required = await signing.rules_require_it(self.access, BRANCH, self.default)
        try:
            signed = await signing.sign(self.access, self.sha)
        except signing.NotSigned as error:
            if required:
                cure = "Or exempt the App from the rule that requires signatures."
                return Sign(Health.FAULT, str(error), cure)
            return Sign(Health.NOTE, "GitHub did not sign a commit. No rule here asks for that.")
        self.sha = signed if required else self.sha
        rule = "as a rule here requires" if required else "though no rule here asks for that"
        return Sign(Health.OK, f"GitHub signed a commit, {rule}.")

    async def issue(self) -> Sign:
        with tolerating(410):
            issue = await self.github.create_issue(TITLE, TEXT)
            await self.github.add_label(issue.number, ESCALATION_LABEL)
            await self.github.remove_label(issue.number, ESCALATION_LABEL)
            return Sign(Health.OK, f"Opened and labelled issue #{issue.number}.")
        return Sign(Health.NOTE, "Issues are switched off, so a hand-over goes on the commit.")

    async def branch(self) -> Sign:
        workflows = await self.access.workflows(self.base)
        policy, _ = await self.access.policy(self.base)
        started = deployments_started(workflows, BRANCH, self.default, [FILE])
        if jobs := [job for job in started if not is_named(job, policy.allow_deployments)]:
            cure = "Name another repository, or list that job under `allow_deployments`."
            return Sign(Health.FAULT, f"Nothing was pushed: `{jobs[0]}` would deploy.", cure)
        await self._remove_draft_and_branch()  # An earlier check may have been killed.
        await self.access.push(self.sha, BRANCH, None)
        self.deadline = time.monotonic() + self.wait
        return Sign(Health.OK, f"Pushed `{BRANCH}`.")

    async def commit_comment(self) -> Sign:
        with tolerating(403):
            comment = await self.github.create_comment(self.sha, TITLE)
            await self.github.update_comment(self.sha, comment.id, TEXT)
            return Sign(Health.OK, "Wrote and edited a comment on the commit.")
        text = "Commit comments are switched off, so Chronos reports in the draft or an issue."
        return Sign(Health.NOTE, text)

    async def draft(self) -> Sign:
        with tolerating(404):
            pull = await self.github.create_draft(BRANCH, self.default, TITLE, TEXT)
            self.number = pull.number
            if pull.draft:
                return Sign(Health.OK, f"Opened draft #{pull.number}.")
            return Sign(
                Health.NOTE, f"This plan has no drafts, so #{pull.number} is an ordinary one."
            )
        text = "Pull requests are switched off, so no patch can be proved."
        return Sign(Health.FAULT, text, "Switch them on in the repository's settings.")

    async def comment(self) -> Sign:
        comment = await self.github.create_comment(self.number, TITLE)
        await self.github.update_comment(self.number, comment.id, TEXT)
        await self.github.react(Topic.ISSUE_COMMENT, comment.id)
        return Sign(Health.OK, "Wrote and edited a comment on the draft.")

    async def review(self) -> Sign:
        suggestion = {"path": FILE, "line": 1, "body": f"```suggestion\n{TITLE}\n```"}
        await self.github.review(self.number, self.sha, TEXT, [suggestion])
        for comment in await self.github.inline_comments(self.number):
            if comment.author == self.github.login:
                await self.github.reply_inline(self.number, comment, TEXT)
        return Sign(Health.OK, "Posted a review with a suggestion, and replied in its thread.")

    async def ci_start(self) -> Sign:
        github, sha = self.github, self.sha
        while True:
            runs = await github.runs_on(sha)
            checks = [*await github.check_runs(sha), *await github.statuses(sha)]
            if any(run.conclusion == "action_required" for run in runs):
                cure = "In the repository's Actions settings, let the App's runs start unapproved."
                return Sign(Health.FAULT, "CI waits for a maintainer's approval.", cure)
            if runs or checks:
                return Sign(Health.OK, "CI started.")
            if not await self._pause():
                why = why_no_ci(
                    await self.access.workflows(self.base), BRANCH, self.default, [FILE]
                )
                text = f"No CI started in {self.wait:g} seconds, for a change to `{FILE}`."
                return Sign(Health.FAULT, text, why)

    async def log(self) -> Sign:
        while True:
            runs = await self.github.runs_on(self.sha)
            jobs = [job for run in runs for job in await self.github.jobs(run.id)]
            for job in jobs:
                if job.conclusion in ("success", "failure"):
                    # A log can lag a moment behind its job.
                    with tolerating(*((404,) if time.monotonic() < self.deadline else ())):
                        return await self._read_log(job.id, job.name)
            if not await self._pause():
                text = f"No Actions job ended in {self.wait:g} seconds, so no log was read."
                return Sign(Health.NOTE, text, "If CI is on Actions, give a longer --wait.")

    async def _read_log(self, job_id: int, name: str) -> Sign:
        target = self.access.settings.data_dir / "log"
        await self.github.download_log(job_id, target)
        return Sign(Health.OK, f"Read the log of `{name}`: {count(target.stat().st_size, 'byte')}.")

    async def _pause(self) -> bool:
        """False once the time to wait for CI is over."""
        left = self.deadline - time.monotonic()
        await asyncio.sleep(min(POLL_SECONDS, left))
        return left > 0

    async def clean_up(self) -> Sign:
        """It goes by what GitHub has, since a write whose answer was lost may have happened."""
        troubles = []
        for remove in (self._remove_draft_and_branch, self._close_issues):
            for tries_left in reversed(range(CLEAN_UP_TRIES)):
                try:
                    await remove()
                    break
                except _TROUBLE as error:
                    if not (tries_left and isinstance(error, Retryable)):
                        troubles.append(error)
                        break
                    await asyncio.sleep(POLL_SECONDS)
        if troubles:
            raise GitError(" ".join(map(str, troubles)))
        return Sign(Health.OK, "No branch, open draft or open issue is left.")

    async def _remove_draft_and_branch(self) -> None:
        if not (tip := await self.github.tip(BRANCH)):
            return
        if (await self.access.fetch(tip)).commit(tip).message.strip() != TITLE:
            raise GitError(f"`{BRANCH}` holds someone else's commit, so it was left alone.")
        try:
            if pull := await self.github.open_pull_from(BRANCH):
                await self.github.update_pull(pull.number, state="closed")
        finally:
            await self.access.push(None, BRANCH, tip)

    async def _close_issues(self) -> None:
        for issue in await self.github.issues(creator=self.github.login, state="open"):
            if issue.title == TITLE and not issue.pull_url:
                await self.github.close_issue(issue.number)
