"""The App's diagnosis: the failure in depth, beside the repository's earlier runs."""

import asyncio
import re
import time
from collections.abc import Collection
from dataclasses import replace

from bot.ci import failures, history
from bot.ci.checks import read_status
from bot.ci.jobs import name_of
from bot.ci.runs import path_of
from bot.domain.case import Case
from bot.domain.conclusions import RED
from bot.domain.diagnosis import Diagnosis
from bot.domain.durations import DAY
from bot.domain.facts import Check, Facts, State, Status
from bot.domain.subject import Kind
from bot.github.client import stamp
from bot.github.connection import PAGE
from bot.github.records import WorkflowRun
from bot.reasoning.investigation import Investigation
from bot.repo_access import RepoAccess
from bot.signals.logs import combine, read_text

ANCESTORS_READ = 8
RECENT_RUNS_READ = 8
QUEUE_DEPTH = 50
MOST_AHEAD = 5
PASSED_BEFORE = "This commit passed before, so its own changes are not the cause."
UNTESTED_BASE = "The base branch has no result for this check, so the failure may come from there."
MERGED_PULL = re.compile(r"Merge pull request #(\d+)|\(#(\d+)\)$", re.MULTILINE)


async def diagnose(access: RepoAccess, investigation: Investigation, case: Case) -> Diagnosis:
    facts = case.facts
    assert facts, "a case is observed before it is diagnosed"
    mirror = await access.fetch(case.base)
    if case.subject.kind is Kind.ISSUE:
        paths = await asyncio.to_thread(mirror.files, case.base)
        failure = await asyncio.to_thread(read_text, case.report, paths)
        return await investigation.diagnose(case, failure, "")

    runs = await access.github.latest_runs(branch=facts.branch)
    if case.subject.kind is Kind.FLAKE:
        assert case.failure, "a flaky test's case opens with its last failure"
        diagnosis = await investigation.diagnose(case, case.failure, "")
    else:
        diagnosis = await _of_red_checks(access, investigation, case, facts, runs)
    if case.subject.kind is Kind.BRANCH:
        diagnosis = replace(diagnosis, long_red=await _long_red(access, case, facts, runs))
    elif case.subject.kind is Kind.QUEUE:
        diagnosis = await _in_the_queue(access, case, diagnosis)
    rate = await _flake_rate(access, case, len(runs))
    return replace(diagnosis, flake_rate=rate)


async def _of_red_checks(
    access: RepoAccess,
    investigation: Investigation,
    case: Case,
    facts: Facts,
    runs: list[WorkflowRun],
) -> Diagnosis:
    known = {check.name: await failures.recall(access, check.id) for check in case.targets}
    first = next((check for check in case.targets if known[check.name]), case.targets[0])
    passes = await history.earlier_passes(access, case.base, case.targets)
    passed_before = passes.keys() == known.keys()
    if passed_before:
        last_green, green_job = case.base, passes[first.name]
    else:
        last_green, green_job = await _last_green(access, case, facts, first, runs)
    only_branched, untested = False, ""
    if not last_green and facts.upstream:
        last_green, only_branched, untested = await _branching_point(access, case, facts, first)
    failed = {name: failure or failures.wordless(name) for name, failure in known.items()}
    if first.run_id:
        shallow = failed[first.name]
        failed[first.name] = await failures.in_depth(access, case.base, first, shallow, green_job)
    failure = combine(failed, [check.name for check in facts.base.having(State.PASSED)])
    if passed_before:
        failure = replace(failure, notes=(PASSED_BEFORE, *failure.notes))
        diagnosis = await investigation.diagnose(case, failure, last_green)
        return replace(diagnosis, passed_before=True, suspects=())
    if untested:
        failure = replace(failure, notes=(*failure.notes, untested))
    diagnosis = await investigation.diagnose(case, failure, last_green)
    again = await history.failed_before(access, case.base, first, _same_workflow(first, runs))
    return replace(
        diagnosis, failed_before=again, only_branched=only_branched, untested_base=untested
    )


def _same_workflow(check: Check, runs: list[WorkflowRun]) -> list[WorkflowRun]:
    named = (run for run in runs if check.run_id and check.name.startswith(f"{run.name} / "))
    return [run for run in named if check.workflow in ("", path_of(run))]


async def _last_green(
    access: RepoAccess, case: Case, facts: Facts, target: Check, runs: list[WorkflowRun]
) -> tuple[str, int]:
    """The older commit on which the target last passed, and that job if it was on Actions."""
    mirror = access.mirror
    for run in _same_workflow(target, runs):
        if run.conclusion != "success" or run.head_sha == case.base:
            continue
        if await access.is_ancestor(run.head_sha, case.base):
            jobs = await access.github.jobs(run.id)
            job = next((j for j in jobs if name_of(j, run) == target.name), None)
            if not (job and job.conclusion == "skipped"):
                return run.head_sha, job.id if job else 0
    if facts.upstream:
        return "", 0
    for commit in mirror.history(case.base, ANCESTORS_READ + 1)[1:]:
        if _states(await read_status(access, commit.sha, explain=False), target) == {State.PASSED}:
            return commit.sha, 0
    return "", 0


async def _branching_point(
    access: RepoAccess, case: Case, facts: Facts, target: Check
) -> tuple[str, bool, str]:
    """A pull request's merge base, whether the target was not seen to pass there, and a note."""
    mirror = await access.fetch(facts.upstream[0].sha)
    start = await asyncio.to_thread(mirror.merge_base, facts.upstream[0].sha, case.base)
    if not start:
        return "", False, ""
    known = {status.sha: status for status in facts.upstream}
    there = known.get(start) or await read_status(access, start, explain=False)
    tested = facts.upstream[-1] if target.tests_merge else there
    has_result = _states(tested, target) & {State.PASSED, State.FAILED}
    return start, _states(there, target) != {State.PASSED}, "" if has_result else UNTESTED_BASE


def _states(status: Status, target: Check) -> set[State]:
    return {check.state for check in status.checks if check.is_same_job(target)}


async def _long_red(
    access: RepoAccess, case: Case, facts: Facts, runs: list[WorkflowRun]
) -> tuple[str, ...]:
    """Checks that failed before the cut-off, and are not seen to have passed since."""
    cutoff = time.time() - case.policy.long_red_days * DAY
    names: list[str] = []
    for check in {check.run_id: check for check in facts.base.red}.values():
        mine = _same_workflow(check, runs)
        if len(runs) == PAGE and all(run.conclusion != "success" for run in mine):
            for older in ({"status": "success"}, {"created": f"<{stamp(cutoff)}"}):
                mine += _same_workflow(
                    check, await access.github.latest_runs(branch=facts.branch, **older)
                )
        if any(run.conclusion == "success" and run.created_at > cutoff for run in mine):
            continue
        before = (r for r in mine if r.created_at <= cutoff and r.conclusion in ("success", *RED))
        if then := max(before, key=lambda run: run.created_at, default=None):
            red = await _jobs_that_ended(access, then, RED)
            # One job that stays red keeps its workflow red, while the others come and go.
            for run in [run for run in mine if run.created_at > cutoff][:RECENT_RUNS_READ]:
                if not red:
                    break
                red -= await _jobs_that_ended(access, run, ("success",))
            names += sorted(red)
    return tuple(names)


async def _jobs_that_ended(access: RepoAccess, run: WorkflowRun, how: Collection[str]) -> set[str]:
    return {name_of(job, run) for job in await access.github.jobs(run.id) if job.conclusion in how}


async def _flake_rate(access: RepoAccess, case: Case, runs: int) -> float:
    """Flakes for each recent run, if every failing test is in the ledger. At most a half."""
    tests = case.failing_tests or tuple(check.name for check in case.targets)
    since = time.time() - case.policy.recent_days * DAY
    flakes = await access.ledger.flakes(access.repo, since, tests)
    if not flakes or len(flakes) < len(set(tests)):
        return 0
    return flakes[-1].commits / max(runs, 2 * flakes[-1].commits)


async def _in_the_queue(access: RepoAccess, case: Case, diagnosis: Diagnosis) -> Diagnosis:
    pull = await access.github.pull(case.subject.number)
    own = await read_status(access, pull.head_sha, explain=False)
    # Entries ahead may have landed, so count from the base that the pull request was tested with.
    mirror = await access.fetch(pull.base_sha)
    tested_with = await asyncio.to_thread(mirror.merge_base, pull.base_sha, case.base)
    ahead = []
    for commit in mirror.history(case.base, QUEUE_DEPTH):
        if commit.sha == tested_with:
            break
        if found := MERGED_PULL.search(commit.message):
            ahead.append(int(found[1] or found[2]))
    others = tuple(number for number in dict.fromkeys(ahead) if number != pull.number)
    red_alone = any(State.FAILED in _states(own, target) for target in case.targets)
    return replace(diagnosis, ahead=others[:MOST_AHEAD], red_alone=red_alone)
