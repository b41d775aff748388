"""Reading why a check failed: its log, its annotations, its test reports."""

import asyncio
import mmap
import re
import tempfile
import time
import zipfile
from collections.abc import AsyncIterator, Collection, Sequence
from contextlib import AsyncExitStack, asynccontextmanager, suppress
from dataclasses import replace
from functools import partial
from pathlib import Path

from bot.ci.jobs import RunWithJobs
from bot.ci.runs import ACTIONS
from bot.domain.errors import Retryable
from bot.domain.facts import Check
from bot.domain.failure import Category, Failure, Frame
from bot.github import Refused
from bot.github.client import LARGEST_ARTIFACT
from bot.github.records import CheckRun, CommitStatus, JobStep
from bot.repo_access import RepoAccess
from bot.signals.logs import Proof, read_log, read_proof, read_text
from bot.signals.workflows import folder_of
from bot.store import codec

KEPT_DAYS = 30
WORDLESS = "wordless:"
REPORT_NAME = re.compile(r"junit|test|surefire|report|result", re.IGNORECASE)
UPLOADED = re.compile(rb"Artifact (.{1,256}?) has been successfully uploaded")
EXIT_CODE = re.compile(rb"##\[error\]Process completed with exit code")
MOST_REPORTS = 3
LOG_DELAY_SECONDS = 60
"""For a while after a job ends, its log may not be found."""
NO_LOG_YET = "GitHub has no log for the job yet."
NO_LOG = {404: "GitHub has no log for it.", 410: "Its log has expired."}


def wordless(name: str, why: str = "") -> Failure:
    """A failure with no text. `why` says what kept the text from Chronos, if anything did."""
    return Failure(f"{WORDLESS}{name}", Category.OTHER, why, "", unpatchable=why)


async def recall(access: RepoAccess, check_id: int) -> Failure | None:
    stored = await access.store.note(access.repo.id, f"failure:{check_id}")
    return codec.loads(Failure, stored) if stored else None


async def _keep(access: RepoAccess, check_id: int, failure: Failure) -> Failure:
    await access.store.set_note(
        access.repo.id, f"failure:{check_id}", codec.dumps(failure), KEPT_DAYS
    )
    return failure


async def of_check_run(
    access: RepoAccess, sha: str, run: CheckRun, within: RunWithJobs | None = None
) -> Failure:
    """`within` is its workflow run, if it is a job."""
    if known := await recall(access, run.id):
        return known
    paths = await _paths(access, sha)
    # A check that a job posts, such as a test report, belongs to Actions too but has no log.
    text = "\n".join(dict.fromkeys(filter(None, (run.title, run.summary, run.text))))
    if run.app == ACTIONS and not text:
        folder = await _folder(access, run, within, paths) if within else ""
        failure = await _of_job(access, run, within.run.id if within else 0, paths, folder)
        if within and within.workflow and not failure.command:
            failure = replace(failure, command=within.workflow.command(run.name, failure.step))
    else:
        annotations = await _annotations(access, run)
        failure = await asyncio.to_thread(
            read_text, text, paths, annotations=annotations, check=run.name
        )
        failure = failure if failure.excerpt else wordless(run.name)
    if run.conclusion == "timed_out":
        headline = failure.headline or "The job ran out of time."
        failure = replace(failure, category=Category.TIMEOUT, headline=headline)
    return await _keep(access, run.id, failure)


async def _folder(
    access: RepoAccess, job: CheckRun, within: RunWithJobs, paths: Collection[str]
) -> str:
    """Where the failed step ran. GitHub is asked which step that was only if it matters."""
    steps = [
        (each, step)
        for each in (within.workflow.jobs_shown_as(job.name) if within.workflow else ())
        for step in each.steps
        if step.run or step.folder
    ]
    if len({step.folder for _, step in steps}) > 1:
        ran: Sequence[JobStep] = ()
        with suppress(Refused):  # Its run was deleted.
            ran = (await access.github.job(job.id)).steps
        place = next((i for i, step in enumerate(ran) if step.conclusion == "failure"), None)
        if place is None:
            return ""
        namesakes = [(e, step) for e, step in steps if step in e.steps_shown_as(ran[place].name)]
        steps = namesakes[sum(step.name == ran[place].name for step in ran[:place]) :]
    return folder_of(*steps[0], job.name, paths) if steps else ""


async def _of_job(
    access: RepoAccess, job: CheckRun, run_id: int, paths: Collection[str], folder: str
) -> Failure:
    try:
        async with _log(access, job.id) as log:
            exits = await asyncio.to_thread(_found_in, log, EXIT_CODE)
            only_the_exit_code = exits and job.annotations == 1
            annotations = [] if only_the_exit_code else await _annotations(access, job)
            uploads = await asyncio.to_thread(_uploads, log)
            await access.set_note(f"uploads:{job.id}", "\n".join(uploads), KEPT_DAYS)
            if folder:  # `Failure.folder` adds to it what the script and its tools say.
                await access.set_note(f"folder:{job.id}", folder, KEPT_DAYS)
            read = partial(
                read_log, log, paths, annotations=annotations, check=job.name, folder=folder
            )
            failure = await asyncio.to_thread(read)
            # Some runners print little, and leave the failing tests to their report.
            if not failure.failing_tests and (reports := await _reports(access, run_id, uploads)):
                return await asyncio.to_thread(read, junit=reports)
            return failure
    except Refused as refusal:
        why = NO_LOG.get(refusal.status, f"Its log could not be read. {refusal}")
        may_come = refusal.status == 404 and _has_just_ended(job)
    # A job that never began, say for billing, has no log but says why in an annotation.
    failure = read_text("", paths, annotations=await _annotations(access, job), check=job.name)
    if failure.unpatchable or failure.frames or failure.category is Category.INFRASTRUCTURE:
        return failure
    if may_come:
        raise Retryable(NO_LOG_YET)
    return wordless(job.name, f"{why} Re-run it to get a new one.")


def _has_just_ended(job: CheckRun) -> bool:
    return time.time() < job.completed_at + LOG_DELAY_SECONDS


async def of_commit_status(access: RepoAccess, sha: str, status: CommitStatus) -> Failure:
    if known := await recall(access, status.id):
        return known
    failure = read_text(status.description, await _paths(access, sha), check=status.context)
    # "Your build failed" says nothing that the red state had not.
    telling = failure.frames or failure.failing_tests or failure.unpatchable
    names_an_error = ":" in status.description
    return await _keep(
        access, status.id, failure if telling or names_an_error else wordless(status.context)
    )


async def in_depth(
    access: RepoAccess, sha: str, check: Check, known: Failure, green_job: int
) -> Failure:
    """Reads the log again beside its test reports and the last green log. The signature stays."""
    uploads = (await access.note(f"uploads:{check.id}")).splitlines()
    reports, paths = await _reports(access, check.run_id, uploads), await _paths(access, sha)
    if not (reports or green_job):
        return known
    folder = await access.note(f"folder:{check.id}")
    with suppress(Refused):
        async with _log(access, check.id) as log, AsyncExitStack() as stack:
            green = None
            if green_job:
                with suppress(Refused):  # It may have expired.
                    green = await stack.enter_async_context(_log(access, green_job))
            failure = await asyncio.to_thread(
                read_log,
                log,
                paths,
                junit=reports,
                green_log=green,
                check=check.name,
                folder=folder,
            )
        frames = tuple(dict.fromkeys(failure.frames + known.frames))
        failure = replace(failure, command=known.command, frames=frames)
        return replace(failure, signature=known.signature, category=known.category)
    return known


async def proof_in(access: RepoAccess, passed: Check, target: Check) -> Proof:
    """What a passing job's results say of the tests that failed in the target."""
    if not (target.symptom and target.symptom.tests):
        return Proof()
    name = f"unproven:{passed.id}:{target.id}"
    if stored := await access.note(name):
        first, *tests = stored.split("\n")
        return Proof(tuple(tests), first.partition(" ")[2], first.startswith("sampled"))
    before = await recall(access, target.id)
    try:
        found = await _read_proof(access, passed, target.symptom.tests, before)
    except Refused as refusal:
        with suppress(Refused):  # Its run was deleted.
            if refusal.status == 404 and _has_just_ended(await access.github.job(passed.id)):
                raise Retryable(NO_LOG_YET) from refusal
        return Proof(shortfall="GitHub did not serve its log")
    first = f"{'sampled' if found.is_too_large else 'read'} {found.shortfall}"
    await access.set_note(name, "\n".join((first, *found.unproven)), KEPT_DAYS)
    return found


async def _read_proof(
    access: RepoAccess, check: Check, tests: Sequence[str], before: Failure | None
) -> Proof:
    async with _log(access, check.id) as log:
        reports = await _reports(access, check.run_id, await asyncio.to_thread(_uploads, log))
        return await asyncio.to_thread(read_proof, log, tests, reports, before, check.name)


async def _paths(access: RepoAccess, sha: str) -> dict[str, str]:
    return await asyncio.to_thread((await access.fetch(sha)).files, sha)


def _found_in(log: Path, pattern: re.Pattern[bytes]) -> list[bytes]:
    if not log.stat().st_size:
        return []
    with log.open("rb") as file, mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as content:
        return pattern.findall(content)


def _uploads(log: Path) -> list[str]:
    """The artifacts that this job made. Its run also lists those of other matrix legs."""
    return [name.decode(errors="replace") for name in _found_in(log, UPLOADED)]


async def _annotations(access: RepoAccess, run: CheckRun) -> list[Frame]:
    if not run.annotations:
        return []
    return [
        Frame(found.path, found.start_line, message=found.message)
        for found in await access.github.annotations(run.id)
        if found.annotation_level == "failure"
    ]


@asynccontextmanager
async def _log(access: RepoAccess, job_id: int) -> AsyncIterator[Path]:
    with tempfile.TemporaryDirectory(prefix="chronos-") as folder:
        log = Path(folder, "log")
        await access.github.download_log(job_id, log)
        yield log


async def _reports(access: RepoAccess, run_id: int, uploads: Sequence[str]) -> list[bytes]:
    names = set(filter(REPORT_NAME.search, uploads))
    if not (run_id and names):
        return []
    artifacts = [
        artifact
        for artifact in await access.github.artifacts(run_id)
        if artifact.name in names
        and not artifact.expired
        and artifact.size_in_bytes <= LARGEST_ARTIFACT
    ]
    reports: list[bytes] = []
    for artifact in artifacts[:MOST_REPORTS]:
        with tempfile.TemporaryDirectory() as folder, suppress(Refused, zipfile.BadZipFile):
            await access.github.download_artifact(artifact.id, Path(folder, "zip"))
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
