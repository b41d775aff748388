"""Reading why a check failed: its log, its annotations, its test reports."""

import asyncio
import re
import tempfile
import zipfile
from collections.abc import AsyncIterator, Sequence
from contextlib import asynccontextmanager, suppress
from dataclasses import replace
from pathlib import Path

from tenacity import AsyncRetrying, retry_if_exception, stop_after_attempt, wait_exponential

from bot.domain.facts import Check
from bot.domain.failure import Category, Failure, Frame
from bot.github import Refused
from bot.github.client import LARGEST_ARTIFACT
from bot.github.records import CheckRun, CommitStatus
from bot.runners.site import Site
from bot.signals.logs import read_log, read_text, unproven_tests
from bot.store import codec

ACTIONS = "github-actions"
KEPT_DAYS = 30
WORDLESS = "wordless:"
REPORT_NAME = re.compile(r"junit|test|surefire", re.IGNORECASE)
MOST_REPORTS = 3
NO_LOG = {404: "GitHub has no log for it.", 410: "Its log has expired."}


def wordless(name: str, why: str = "") -> Failure:
    """A failure with no text. `why` says what kept the text from Chronos, if anything did."""
    return Failure(f"{WORDLESS}{name}", Category.OTHER, why, "", unpatchable=why)


async def recall(site: Site, check_id: int) -> Failure | None:
    stored = await site.store.note(site.repo.id, f"failure:{check_id}")
    return codec.loads(Failure, stored) if stored else None


async def _keep(site: Site, check_id: int, failure: Failure) -> Failure:
    await site.store.set_note(site.repo.id, f"failure:{check_id}", codec.dumps(failure), KEPT_DAYS)
    return failure


async def of_check_run(site: Site, sha: str, run: CheckRun) -> Failure:
    if known := await recall(site, run.id):
        return known
    paths = await _paths(site, sha)
    annotations = await _annotations(site, run.id) if run.annotations else []
    if run.app != ACTIONS:
        text = "\n".join(filter(None, (run.title, run.summary, run.text)))
        failure = await asyncio.to_thread(
            read_text, text, paths, annotations=annotations, check=run.name
        )
        return await _keep(site, run.id, failure if failure.excerpt else wordless(run.name))
    try:
        async with _log(site, run.id) as log:
            failure = await asyncio.to_thread(
                read_log, log, paths, annotations=annotations, check=run.name
            )
    except Refused as refusal:
        # A job that never began, say for billing, has no log but says why in an annotation.
        failure = read_text("", paths, annotations=annotations, check=run.name)
        if not (failure.unpatchable or failure.frames):
            why = NO_LOG.get(refusal.status, f"Its log could not be read. {refusal}")
            failure = wordless(run.name, f"{why} Re-run it to get a new one.")
    if run.conclusion == "timed_out":
        headline = failure.headline or "The job ran out of time."
        failure = replace(failure, category=Category.TIMEOUT, headline=headline)
    return await _keep(site, run.id, failure)


async def of_commit_status(site: Site, sha: str, status: CommitStatus) -> Failure:
    if known := await recall(site, status.id):
        return known
    failure = read_text(status.description, await _paths(site, sha), check=status.context)
    # "Your build failed" says nothing that the red state had not.
    telling = failure.frames or failure.failing_tests or failure.unpatchable
    names_an_error = ":" in status.description
    return await _keep(
        site, status.id, failure if telling or names_an_error else wordless(status.context)
    )


async def in_depth(site: Site, sha: str, check: Check, known: Failure, green_job: int) -> Failure:
    """Reads the log again beside its test reports and the last green log. The signature stays."""
    reports, paths = await _reports(site, check.run_id), await _paths(site, sha)
    if not (reports or green_job):
        return known
    with suppress(Refused):
        async with _log(site, check.id) as log, _optional_log(site, green_job) as green:
            failure = await asyncio.to_thread(
                read_log, log, paths, junit=reports, green_log=green, check=check.name
            )
        frames = tuple(dict.fromkeys(failure.frames + known.frames))
        return replace(failure, signature=known.signature, category=known.category, frames=frames)
    return known


async def unproven(site: Site, check: Check, tests: Sequence[str]) -> tuple[str, ...]:
    """Of a passing job: the tests that its results show to be skipped or dropped."""
    name = f"unproven:{check.id}"
    if stored := await site.note(name):
        return tuple(stored.split("\n")[1:])
    found: tuple[str, ...] = ()
    async with _optional_log(site, check.id) as log:
        if log:
            reports = await _reports(site, check.run_id)
            found = await asyncio.to_thread(unproven_tests, log, tests, reports)
    await site.set_note(name, "\n".join(("read", *found)), KEPT_DAYS)
    return found


async def _paths(site: Site, sha: str) -> dict[str, str]:
    return await asyncio.to_thread((await site.fetch(sha)).files, sha)


async def _annotations(site: Site, check_id: int) -> list[Frame]:
    return [
        Frame(found.path, found.start_line, message=found.message)
        for found in await site.github.annotations(check_id)
        if found.annotation_level == "failure"
    ]


@asynccontextmanager
async def _log(site: Site, job_id: int) -> AsyncIterator[Path]:
    with tempfile.TemporaryDirectory(prefix="chronos-") as folder:
        log = Path(folder, "log")
        # For a moment after a job ends, its log is not found.
        await AsyncRetrying(
            retry=retry_if_exception(lambda e: isinstance(e, Refused) and e.status == 404),
            stop=stop_after_attempt(4),
            wait=wait_exponential(0.3),
            reraise=True,
        )(site.github.download_log, job_id, log)
        yield log


@asynccontextmanager
async def _optional_log(site: Site, job_id: int) -> AsyncIterator[Path | None]:
    with tempfile.TemporaryDirectory(prefix="chronos-") as folder:
        log: Path | None = None
        if job_id:
            with suppress(Refused):
                await site.github.download_log(job_id, Path(folder, "log"))
                log = Path(folder, "log")
        yield log


async def _reports(site: Site, run_id: int) -> list[bytes]:
    artifacts = [
        artifact
        for artifact in await site.github.artifacts(run_id)
        if REPORT_NAME.search(artifact.name)
        and not artifact.expired
        and artifact.size_in_bytes <= LARGEST_ARTIFACT
    ]
    reports: list[bytes] = []
    for artifact in artifacts[:MOST_REPORTS]:
        with tempfile.TemporaryDirectory() as folder, suppress(Refused, zipfile.BadZipFile):
            await site.github.download_artifact(artifact.id, Path(folder, "zip"))
            reports += await asyncio.to_thread(_xml_files, Path(folder, "zip"))
    return reports


def _xml_files(archive: Path) -> list[bytes]:
    files, room = [], LARGEST_ARTIFACT
    with zipfile.ZipFile(archive) as opened:
        for member in opened.infolist():
            if member.filename.lower().endswith(".xml") and member.file_size <= room:
                files.append(opened.read(member))
                room -= member.file_size
    return files
