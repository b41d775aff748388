"""Past red runs, diagnosed as they stood, and compared with the change that turned them green.

It only reads GitHub, keeps nothing and calls no model. The fix is looked at after the diagnosis,
which sees only the red commit, its logs and earlier runs.
"""

import asyncio
import tempfile
import time
from collections import defaultdict
from collections.abc import AsyncIterator, Awaitable, Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from enum import StrEnum
from functools import partial
from pathlib import Path
from typing import TypeVar

from tenacity import AsyncRetrying, RetryCallState, retry_if_exception_type, stop_after_attempt

from bot.ci import failures
from bot.ci.checks import read_run
from bot.ci.jobs import name_of
from bot.ci.runs import testing
from bot.control.set_aside import sort_checks
from bot.domain.case import Case, Outcome
from bot.domain.conclusions import RED
from bot.domain.durations import DAY
from bot.domain.errors import BudgetSpent, Retryable
from bot.domain.facts import Facts, State
from bot.domain.failure import Failure
from bot.domain.policy import Policy
from bot.domain.settings import Settings
from bot.domain.subject import BRANCH_PREFIX, Kind, Place, Subject
from bot.explain import summary
from bot.explain.terminal import to_text
from bot.github import Client, Refused
from bot.github.client import stamp
from bot.github.records import WorkflowRun
from bot.reasoning import Model
from bot.reasoning.investigation import Investigation
from bot.repo_access import RepoAccess
from bot.signals.logs import combine
from bot.store import Store
from sandbox.repository import GitError

T = TypeVar("T")

LOOK_BACK_DAYS = 7
"""Runs from before the period are read too, for the last green commit."""
LISTING_LIMIT = 1000
WIDEST_FIX = 20
"""A fix that changes more files than this would include a suspect by chance."""
MOST_TRIES = 5


class Score(StrEnum):
    NAMED = "named"
    MISSED = "missed"
    FLAKY = "flaky"
    EXPIRED = "expired"
    LEFT_ALONE = "left_alone"
    UNFIXED = "unfixed"
    TOO_WIDE = "too_wide"
    UNREADABLE = "unreadable"


@dataclass(frozen=True)
class Replay:
    run: WorkflowRun
    score: Score
    said: str = ""
    checks: tuple[str, ...] = ()
    named: tuple[str, ...] = ()
    """The files that Chronos suspects, best first."""
    fix_sha: str = ""
    fixed: tuple[str, ...] = ()
    """The files that differ between the red commit and `fix_sha`."""


@dataclass(frozen=True)
class _Episode:
    """A run, among the runs of its workflow for the same event on the same branch."""

    run: WorkflowRun
    last_green: str
    next_green: str


async def backtest(
    github: Client, settings: Settings, since: float, waiting: Callable[[str], None]
) -> AsyncIterator[Replay]:
    """Newest first. `waiting` is told of each pause for a rate limit or an outage."""
    patiently = partial(_patiently, waiting)
    with tempfile.TemporaryDirectory(prefix="chronos-backtest-") as folder:
        access = RepoAccess(
            github, _Notes(), settings.model_copy(update={"data_dir": Path(folder)})
        )
        runs = await patiently(partial(_runs_since, github, since - LOOK_BACK_DAYS * DAY))
        episodes = [episode for episode in _episodes(runs) if episode.run.created_at >= since]
        if not episodes:
            return
        tip = await patiently(partial(github.tip, access.repo.default_branch))
        policy, _ = await patiently(partial(access.policy, tip))
        for episode in sorted(episodes, key=lambda each: _order(each.run), reverse=True):
            try:
                replay = await patiently(partial(_replay, access, policy, episode))
            except (Refused, GitError) as error:
                replay = Replay(episode.run, Score.UNREADABLE, str(error))
            if replay:
                yield replay


async def _runs_since(github: Client, since: float) -> list[WorkflowRun]:
    """GitHub ends a filtered list at 1,000 runs, so a busy period is read in several."""
    found: dict[int, WorkflowRun] = {}
    until = time.time() + DAY  # GitHub's clock may be ahead
    while True:
        runs = [run async for run in github.runs(created=f"{stamp(since)}..{stamp(until)}")]
        is_last = len(runs) < LISTING_LIMIT or all(run.id in found for run in runs)
        found |= {run.id: run for run in runs}
        if is_last:
            return list(found.values())
        until = min(run.created_at for run in runs)


def _order(run: WorkflowRun) -> tuple[float, int]:
    return run.created_at, run.id


def _episodes(runs: Sequence[WorkflowRun]) -> Iterator[_Episode]:
    """The red runs, and the green re-runs, which may have been red at first."""
    series = defaultdict(list)
    for run in sorted(testing(runs, {}), key=_order):
        if not run.head_branch.startswith(BRANCH_PREFIX):
            series[run.path, run.event, run.head_repo, run.head_branch].append(run)
    for in_order in series.values():
        last_green, red = "", list[WorkflowRun]()
        for run in in_order:
            if run.conclusion in RED:
                red.append(run)
            elif run.conclusion == "success":
                yield from (_Episode(each, last_green, run.head_sha) for each in red)
                if run.run_attempt > 1:
                    yield _Episode(run, last_green, run.head_sha)
                last_green, red = run.head_sha, []
        yield from (_Episode(each, last_green, "") for each in red)


async def _replay(access: RepoAccess, policy: Policy, episode: _Episode) -> Replay | None:
    run = episode.run
    if episode.next_green == run.head_sha:
        jobs = await access.github.jobs_of_every_attempt(run.id)
        red = tuple(dict.fromkeys(name_of(job, run) for job in jobs if job.conclusion in RED))
        said = "It failed and then passed on the same commit. No patch is needed."
        return Replay(run, Score.FLAKY, said, red) if red or run.conclusion in RED else None

    case, failed = await _observed(access, policy, run)
    checks = tuple(failed)
    if not case.targets:
        reasons = list(dict.fromkeys(excuse.reason for excuse in case.excused))
        lost = any(why in reason for why in failures.NO_LOG.values() for reason in reasons)
        said = " ".join(reasons) or "No job failed: the workflow itself could not run."
        return Replay(run, Score.EXPIRED if lost else Score.LEFT_ALONE, to_text([said]), checks)

    case = await _diagnosed(access, case, failed, episode)
    said = to_text([summary.cause(case), summary.remedy(case)])
    replay = Replay(run, Score.UNFIXED, said, checks, _named(access, case))
    return await _scored(access, replay, episode.next_green) if episode.next_green else replay


async def _observed(
    access: RepoAccess, policy: Policy, run: WorkflowRun
) -> tuple[Case, dict[str, Failure]]:
    """The case that this run alone would have opened, and the failure of each red check."""
    sha, status = run.head_sha, await read_run(access, run)
    failed = {
        check.name: await failures.recall(access, check.id) or failures.wordless(check.name)
        for check in status.red
    }
    facts = Facts(Place.DEFAULT_BRANCH, status, policy)
    subject = Subject(access.repo, Kind.BRANCH, run.head_branch)
    case = Case(str(run.id), subject, sha, sha, run.created_at, facts=facts, policy=policy)
    targets, excused = sort_checks(case, facts)
    return replace(case, targets=targets, excused=excused), failed


async def _diagnosed(
    access: RepoAccess, case: Case, failed: dict[str, Failure], episode: _Episode
) -> Case:
    assert case.facts, "a case is observed before it is diagnosed"
    mirror = await access.fetch(case.base)
    passed = [check.name for check in case.facts.base.having(State.PASSED)]
    failure = combine({check.name: failed[check.name] for check in case.targets}, passed)
    cache = mirror.path / "chronos-cache"
    investigation = Investigation(mirror, cache, ("", ""), Model(access.settings), _NoSpending())
    diagnosis = await investigation.diagnose(case, failure, await _last_green(access, episode))
    if episode.last_green == case.base:  # It passed before, so it is not the cause.
        diagnosis = replace(diagnosis, passed_before=True, suspects=())
    return replace(case, diagnosis=diagnosis, outcome=Outcome.DIAGNOSED)


async def _last_green(access: RepoAccess, episode: _Episode) -> str:
    """The last green ancestor, or else the commit at which an unmerged branch began."""
    run, green = episode.run, episode.last_green
    if green and green != run.head_sha and await access.is_ancestor(green, run.head_sha):
        return green
    tip = await access.github.tip(access.repo.default_branch)
    fork = await asyncio.to_thread((await access.fetch(tip)).merge_base, tip, run.head_sha)
    return fork if fork and fork != run.head_sha else ""


def _named(access: RepoAccess, case: Case) -> tuple[str, ...]:
    assert case.diagnosis, "only a diagnosis names files"
    corrected = [each.path for each in case.diagnosis.failure.suggestions]
    paths = dict.fromkeys([*corrected, *(suspect.path for suspect in case.diagnosis.suspects)])
    return tuple(path for path in paths if access.mirror.entry(case.base, path))


async def _scored(access: RepoAccess, replay: Replay, fix_sha: str) -> Replay:
    mirror = await access.fetch(fix_sha)
    fixed = tuple(await asyncio.to_thread(mirror.changed_paths, replay.run.head_sha, fix_sha))
    if not fixed:
        score = Score.FLAKY  # an empty commit, or an amended message, started CI again
    elif len(fixed) > WIDEST_FIX:
        score = Score.TOO_WIDE
    else:
        score = Score.NAMED if set(fixed) & set(replay.named) else Score.MISSED
    return replace(replay, score=score, fix_sha=fix_sha, fixed=fixed)


async def _patiently(waiting: Callable[[str], None], work: Callable[[], Awaitable[T]]) -> T:
    def error_of(state: RetryCallState) -> Retryable:
        error = state.outcome and state.outcome.exception()
        assert isinstance(error, Retryable)
        return error

    retrying = AsyncRetrying(
        retry=retry_if_exception_type(Retryable),
        stop=stop_after_attempt(MOST_TRIES),
        wait=lambda state: error_of(state).after or 2**state.attempt_number / 8,
        before_sleep=lambda state: waiting(
            f"{error_of(state)} Trying again in {state.upcoming_sleep:.1f} seconds."
        ),
        reraise=True,
    )
    return await retrying(work)


class _Notes(Store):
    """Takes the live store's place, for the parsed logs that `bot.ci.failures` keeps as notes."""

    def __init__(self) -> None:
        self._notes: dict[str, bytes] = {}

    async def note(self, repo_id: int, name: str) -> bytes | None:
        return self._notes.get(name)

    async def set_note(
        self, repo_id: int, name: str, value: bytes | str, days: float = 90, only_new: bool = False
    ) -> bool:
        if only_new and name in self._notes:
            return False
        self._notes[name] = value.encode() if isinstance(value, str) else value
        return True


class _NoSpending:
    """A model call is charged before it is made, so with this meter none can be."""

    async def charge(self, tokens: int) -> None:
        raise BudgetSpent("A backtest calls no model.")

    async def settle(self, charged: int, used: int) -> None:
        pass
