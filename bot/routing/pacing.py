"""How often and how fully a repository is scanned, so that the cost follows activity.

An ETag lasts only as long as its token, so each address that is polled costs a counted call an
hour. A quiet repository therefore gets one: its list of updated issues and pull requests. Pushes
show in the installation's list of repositories, which has a hundred to a page.
"""

import random
import time
from dataclasses import dataclass, replace

from bot.domain.conclusions import MAYBE_RED
from bot.domain.durations import DAY
from bot.github import App, Client
from bot.github.client import stamp
from bot.repo_access import RepoAccess
from bot.routing import labels, polling
from bot.store.codec import dumps, loads
from bot.store.polling_state import PollingDelay

HOUR = 3600
FEW_REPOSITORIES = 50
"""An installation with no more than this has them all scanned in full."""
ACTIVE_SECONDS = HOUR
QUIET_PAUSE_IN_SCANS = 28
LONGEST_QUIET_PAUSE = 14 * 60
LONGEST_JOB_SECONDS = 6 * HOUR
RUNS_SECONDS = 4 * HOUR
"""How often a quiet repository's runs are read, for those that no push started."""
FIRST_FULL_SCAN_SECONDS = 2 * DAY
KEPT_FOR_CASES, KEPT_FOR_CASES_AND_ACTIVE = 0.2, 0.4
"""The parts of the rate limit that scans of active and of quiet repositories leave alone."""
QUIET = "quiet"


@dataclass(frozen=True)
class QuietState:
    since: float
    """The last full scan saw all that happened before this."""
    runs_due: float
    full_scan_due: float = 0
    """When it gets its first full scan even if nothing happens, or 0 if it has had one."""


async def scan(app: App, access: RepoAccess) -> float | None:
    """Returns the seconds until the next scan, where that is not `scan_seconds`."""
    activity = await access.store.activity(access.repo)
    idle_seconds = time.time() - activity.at
    is_among_many = activity.repositories > FEW_REPOSITORIES
    is_quiet = is_among_many and not activity.has_open_case and idle_seconds > ACTIVE_SECONDS
    if wait := await _wait_for_rate_limit(app, access, is_quiet):
        return wait
    await labels.create_if_due(access)
    if not is_quiet:
        await _scan_in_full(access)
        return None
    usual = access.settings.scan_seconds
    pause = max(usual, min(QUIET_PAUSE_IN_SCANS * usual, LONGEST_QUIET_PAUSE))
    if not (stored := await access.note(QUIET)):
        await _begin_quiet(access)
        return random.uniform(usual, pause)
    state = loads(QuietState, stored.encode())
    reads_runs = idle_seconds < LONGEST_JOB_SECONDS or state.runs_due <= time.time()
    github = await app.client(access.repo, narrowed=False)
    if 0 < state.full_scan_due <= time.time() or await _has_news(github, state.since, reads_runs):
        await _scan_in_full(access)
    elif reads_runs:
        state = replace(state, runs_due=time.time() + RUNS_SECONDS)
        await access.store.replace_note(access.repo.id, QUIET, stored, dumps(state))
    return pause


async def _wait_for_rate_limit(app: App, access: RepoAccess, is_quiet: bool) -> float:
    """The seconds until the limit is reset, if what is left of it is needed for other work."""
    rate = app.rate_limit(access.repo.installation)
    kept = KEPT_FOR_CASES_AND_ACTIVE if is_quiet else KEPT_FOR_CASES
    if not rate or rate.reset <= time.time() or rate.remaining >= kept * rate.limit:
        return 0
    which = (
        "Scans" if rate.remaining < KEPT_FOR_CASES * rate.limit else "Scans of quiet repositories"
    )
    reason = (
        f"{which} wait until {time.strftime('%H:%M UTC', time.gmtime(rate.reset))}: only "
        f"{rate.remaining:,} of GitHub's {rate.limit:,} calls an hour are left, and open cases "
        "come first. Receive webhooks (CHRONOS_PUBLIC_URL), or raise CHRONOS_SCAN_SECONDS."
    )
    await access.store.report_delay(PollingDelay(access.repo.installation, reason, rate.reset))
    return rate.reset - time.time() + random.uniform(1, access.settings.scan_seconds)


async def _begin_quiet(access: RepoAccess) -> None:
    """The times are spread, so that a new installation's calls do not come all at once."""
    since, now = (await polling.cursor(access)).since, time.time()
    runs_due = now + random.uniform(0, RUNS_SECONDS)
    state = QuietState(since, runs_due, now + random.uniform(0, FIRST_FULL_SCAN_SECONDS))
    await access.store.set_note(access.repo.id, QUIET, dumps(state), polling.CURSOR_DAYS)


async def _has_news(github: Client, since: float, reads_runs: bool) -> bool:
    if await github.issues(since=stamp(since)):
        return True
    runs = await github.latest_runs(per_page="20") if reads_runs else []
    return any(run.conclusion in MAYBE_RED and run.updated_at >= since for run in runs)


async def _scan_in_full(access: RepoAccess) -> None:
    began = time.time()
    if await polling.scan(access):
        state = QuietState(began - polling.OVERLAP, began + RUNS_SECONDS)
        await access.store.set_note(access.repo.id, QUIET, dumps(state), polling.CURSOR_DAYS)
