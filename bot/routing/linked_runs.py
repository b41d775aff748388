"""The workflow runs that an issue links to, read as part of its report."""

import asyncio
import re
import tempfile
from contextlib import suppress
from pathlib import Path

from bot.domain.conclusions import RED
from bot.domain.failure import Failure
from bot.github import Refused
from bot.repo_access import RepoAccess
from bot.signals.logs import read_log

MOST_LINKS = 3
MOST_LOGS = 3
EXCERPT_LENGTH = 1500


async def with_linked_runs(access: RepoAccess, report: str) -> str:
    """The report, followed by what each linked job printed when it failed."""
    sections: dict[str, str] = {}
    for job_id, name in list((await _linked_jobs(access, report)).items())[:MOST_LOGS]:
        if (failure := await _failure_of(access, job_id)) and failure.excerpt:
            section = f"From the log of {name}:\n{failure.excerpt[:EXCERPT_LENGTH]}"
            sections.setdefault(failure.signature, section)  # A matrix fails alike many times.
    return "\n\n".join((report, *sections.values()))


async def _linked_jobs(access: RepoAccess, report: str) -> dict[int, str]:
    """Of this repository only: the App can read logs that the issue's readers cannot."""
    link = rf"{re.escape(access.repo.url)}/actions/runs/(\d{{1,18}})(?:/job/(\d{{1,18}}))?"
    jobs = {}
    for run_id, job_id in list(dict.fromkeys(re.findall(link, report, re.IGNORECASE)))[:MOST_LINKS]:
        if job_id:
            jobs[int(job_id)] = f"a job of the linked run {run_id}"
            continue
        with suppress(Refused):  # The run was deleted.
            for job in await access.github.jobs(int(run_id)):
                if job.conclusion in RED:
                    jobs[job.id] = f'the job "{job.name}" of the linked run {run_id}'
    return jobs


async def _failure_of(access: RepoAccess, job_id: int) -> Failure | None:
    with tempfile.TemporaryDirectory(prefix="chronos-") as folder, suppress(Refused):
        await access.github.download_log(job_id, Path(folder, "log"))
        return await asyncio.to_thread(read_log, Path(folder, "log"))
    return None
