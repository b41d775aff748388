"""Handles a repository's notices, retries those that failed, and scans it when that is due."""

import time

from structlog.contextvars import bound_contextvars

from bot.domain.errors import Retryable
from bot.domain.notice import Notice
from bot.domain.subject import Repo
from bot.driver import retries
from bot.driver.wiring import Wiring
from bot.store.polling_state import PollingDelay
from bot.store.queues import FailedNotice, Queues, Streak

LATE_SCAN_SECONDS = 120


class _Paused(Exception):
    """The whole repository waits: for a rate limit to end, or for another worker."""

    def __init__(self, until: float) -> None:
        self.until = until


class RepositoryJob:
    """A notice that fails is set aside and retried by itself, so that it holds up no other."""

    def __init__(self, wiring: Wiring, queues: Queues) -> None:
        self._wiring, self._queues = wiring, queues

    async def run(self, due: float) -> float | None:
        began = time.time()
        try:
            await self._handle_new()
            for failed in await self._queues.failed_notices():
                if failed.retry_at <= time.time() and failed in await self._queues.failed_notices():
                    await self._handle_in_order(failed.notice)
                    await self._handle_new()
            next_scan = await self._scan_if_due(late=began - due)
        except _Paused as paused:
            return paused.until
        retry_times = [failed.retry_at for failed in await self._queues.failed_notices()]
        return min(filter(None, [next_scan, *retry_times]), default=None)

    async def _handle_new(self) -> None:
        while notice := await self._queues.next_notice():
            await self._handle_in_order(notice)
            await self._queues.handled()

    async def _handle_in_order(self, notice: Notice) -> None:
        """The failed replies that came earlier in its thread get one more try first."""
        streak = Streak(since=notice.failing_since)
        for failed in await self._queues.failed_notices():
            if failed.notice == notice:
                streak = failed.streak
                break
            if notice.thread and failed.notice.thread == notice.thread:
                await self._handle(failed.notice, failed.streak)
        await self._handle(notice, streak)

    async def _handle(self, notice: Notice, streak: Streak) -> None:
        wiring, queues = self._wiring, self._queues
        self._pause_if_stopping()
        try:
            with bound_contextvars(topic=notice.topic, sha=notice.sha):
                await wiring.timed("notice", wiring.handle(notice))
        except Exception as error:
            await self._pause_if_limited("notice", error)
            retry = retries.next_retry(error, streak, retries.NOTICE_PATIENCE_SECONDS)
            if retry and time.time() - retry[1].since > retries.PATIENCE_SECONDS:
                retry = max(retry[0], time.time() + wiring.settings.scan_seconds), retry[1]
            await wiring.note_failure("notice", error, retry[0] if retry else None)
            if retry:
                await queues.set_aside(FailedNotice(notice, *retry))
                return
        if streak.count:
            await queues.drop_failed(notice)

    async def _scan_if_due(self, late: float) -> float | None:
        """Returns when the next is due."""
        wiring, queues, usual = self._wiring, self._queues, self._wiring.settings.scan_seconds
        if not (repo := await wiring.store.repo(queues.actor.repo_id)):
            return None
        if (began := time.time()) >= await queues.next_scan(usual):
            self._pause_if_stopping()
            try:
                pause = await wiring.timed("scan", wiring.scan(repo))
            except Exception as error:
                await self._pause_if_limited("scan", error)
                retry = retries.next_retry(error, await queues.streak(), patience=float("inf"))
                await wiring.note_failure("scan", error, retry[0] if retry else None)
                pause, streak = (retry[0] - began, retry[1]) if retry else (usual, Streak())
                await queues.scan_failed(began, pause, streak)
            else:
                await queues.scanned(began, pause or usual)
            if late > LATE_SCAN_SECONDS:
                await wiring.store.report_delay(_late_scan(repo, late))
        return await queues.next_scan(usual)

    def _pause_if_stopping(self) -> None:
        if self._wiring.stopping.is_set():
            raise _Paused(time.time())

    async def _pause_if_limited(self, kind: str, error: Exception) -> None:
        if isinstance(error, Retryable) and error.after > 0:
            until = time.time() + max(error.after, retries.FIRST_RETRY_SECONDS)
            await self._queues.postpone(until, Streak())
            await self._wiring.note_failure(kind, error, until)
            raise _Paused(until) from error


def _late_scan(repo: Repo, seconds: float) -> PollingDelay:
    reason = (
        f"A scan waited {seconds / 60:.0f} minutes for a worker. Unless the workers were stopped, "
        "add one or raise CHRONOS_WORKER_SLOTS."
    )
    return PollingDelay(repo.installation, reason, time.time() + 5 * LATE_SCAN_SECONDS)
