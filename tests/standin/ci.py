"""A repository's CI: starts runs for events, and takes them through their jobs.

State changes under the lock; commands run outside it, on the stand-in's worker threads.
"""

from __future__ import annotations

import dataclasses
import os
import re
import sys
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from tests.standin import payloads
from tests.standin.expressions import expand, holds
from tests.standin.runner import JobRunner, annotation, workspace
from tests.standin.runs import Check, Run, Status
from tests.standin.state import DAY, MAINTAINER, Refusal, locked, new_id, now
from tests.standin.workflows import (
    Trigger,
    Workflow,
    concurrency,
    job_name,
    legs,
    listed,
    workflows_at,
)

if TYPE_CHECKING:
    from tests.standin.pulls import Pull
    from tests.standin.repo import Push, Repo

_SKIP = re.compile(
    r"\[(skip ci|ci skip|no ci|skip actions|actions skip)\]|^skip-checks: ?true$", re.I | re.M
)
_BILLING = (
    "The job was not started because recent account payments have failed or your spending limit "
    "needs to be increased. Please check the 'Billing & plans' section in your settings"
)
_SUPERSEDED = "Canceling since a higher priority waiting request for {} exists"
_FAILED_FAST = 'The strategy configuration was canceled because "{}" failed'
_OTHER_CI = "other-ci[bot]"


class CI:
    def __init__(self, repo: Repo):
        self._repo, self.lock = repo, repo.lock
        self.runs: list[Run] = []
        self.checks: list[Check] = []
        self.statuses: list[Status] = []
        self.use_act = False
        self.needs_approval = False  # for the runs of pull requests
        self.billing_failure = False
        self.logs_expired = False
        self.staggered_legs = False  # a matrix's legs end in turn, so fail-fast cancels the later
        self.protected_environments: set[str] = set()  # their jobs wait for `run.approve()`
        self.lagging: Callable[[Run], bool] = lambda run: False  # filtered lists lack these runs
        self.enterprise_server = False  # with its older limits on a dispatch
        self.dispatch_barred = False  # by an organisation's policy
        self.always_pending: list[str] = []  # statuses that each push gets, and that never end
        self.env = {
            "PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}",
            "CI": "true",
            "LANG": "C.UTF-8",
            "PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1",  # our own plug-ins would triple its start-up
        }
        self._external: list[tuple[str, str, str]] = []
        self._held: list[Callable] | None = None

    @locked
    def pause(self) -> None:
        """New runs stay queued until `resume`."""
        self._held = self._held or []

    @locked
    def resume(self) -> None:
        held, self._held = self._held or [], None
        for work in held:
            self._submit(work)

    @locked
    def schedule(self, event: str = "schedule") -> list[Run]:
        """Start the workflows that wait for the clock, or for "workflow_dispatch"."""
        branch = self._repo.default_branch
        sha = self._repo.tip(branch)
        return self.start(Trigger(event, sha, sha, branch, branch, MAINTAINER))

    @locked
    def external(self, name: str, command: str, kind: str = "status") -> None:
        """Add another CI system, which tests the default branch now and then every push.

        A "status" says only that the build failed, and a "quoting status" ends as its output did.
        """
        self._external.append((name, command, kind))
        branch = self._repo.default_branch
        if sha := self._repo.tip(branch):
            self._start_external(name, command, kind, sha, branch)

    @locked
    def post_check(self, sha: str, name: str, conclusion: str, summary: str = "") -> None:
        """As an action does through the API. It lands in the commit's first suite of Actions."""
        first = self._repo.runs(sha)[0]
        check = Check(self._repo, name, sha, first.head_branch, first.suite_id, posted=True)
        check.output = {"title": name, "summary": summary} if summary else {}
        self._open(check)
        self._close(check, conclusion)

    def on_push(self, push: Push, days_ago: float) -> None:
        git, sha, branch = self._repo.git, push.after, push.branch
        if _SKIP.search(git.commit(sha).message):
            return
        before = push.before or git.merge_base(self._repo.default_branch, sha)
        changed = git.changed(git.parent(sha) if before == sha else before, sha)
        payload = {
            "ref": f"refs/heads/{branch}",
            "head_commit": payloads.short_commit(self._repo, sha),
        }
        details = {"changed": changed, "payload": payload, "days_ago": days_ago}
        self.start(Trigger("push", sha, sha, branch, branch, push.by, **details))
        for name in self.always_pending:
            self._post(Status(self._repo, sha, name, "pending", "Waiting for a person"))
        for system in self._external:
            self._start_external(*system, sha, branch)

    def on_pull(self, pull: Pull, action: str, by: str) -> None:
        if pull.state != "open" or _SKIP.search(self._repo.git.commit(pull.head_sha).message):
            return
        merge, base = pull.update_merge_ref(), self._repo.tip(pull.base)
        payload = {"action": action, "number": pull.number, "pull_request": payloads.pull(pull)}
        details = (pull.head, pull.base, by, action, pull.changed_files, pull, payload)
        for event, checked_out in (("pull_request", merge), ("pull_request_target", base)):
            if checked_out:
                self.start(Trigger(event, pull.head_sha, checked_out, *details))
        if pull.fork and action in ("opened", "synchronize"):
            for system in self._external:
                self._start_external(*system, pull.head_sha, None)

    @locked
    def start(self, trigger: Trigger) -> list[Run]:
        workflows = workflows_at(self._repo.git, trigger.sha)
        return [self.begin(each, trigger) for each in workflows if each.starts_on(trigger)]

    @locked
    def begin(self, workflow: Workflow, trigger: Trigger) -> Run:
        run = Run(self._repo, workflow, trigger)
        self.runs.append(run)
        if not workflow.spec:
            self._finish(run, "startup_failure")
        elif self.needs_approval and trigger.event == "pull_request":
            run.status, run.conclusion = "completed", "action_required"
            self._announce(run, "requested")
        else:
            self.queue(run)
        return run

    @locked
    def queue(self, run: Run) -> None:
        """A concurrency group holds one run under way and one pending. A re-run joins it too."""
        run.group, cancels = concurrency(run.workflow.spec, run.context)
        rivals = [other for other in self._members(run.group) if other is not run]
        run.status, run.conclusion = "pending" if rivals else "queued", None
        if run.attempt == 1:  # GitHub announces no request for a re-run
            self._announce(run, "requested")
        if not rivals:
            self._submit(partial(self._execute, run, run.attempt))
        for rival in sorted(rivals, key=lambda rival: rival.status != "pending"):
            if cancels or rival.status == "pending":
                self.cancel(rival, _SUPERSEDED.format(run.group))
        self._admit(run.group)

    def _members(self, group: str) -> list[Run]:
        return (
            [r for r in self.runs if r.group == group and r.status != "completed"] if group else []
        )

    def _admit(self, group: str) -> None:
        match self._members(group):
            case [run] if run.status == "pending":
                run.status = "queued"
                self._submit(partial(self._execute, run, run.attempt))

    @locked
    def approve(self, run: Run) -> None:
        if run.status != "waiting":
            self.queue(run)
            return
        run.approved, run.status = True, "queued"
        self._submit(partial(self._execute, run, run.attempt))

    @locked
    def cancel(self, run: Run, why: str) -> None:
        """A run in progress goes on to its jobs with `if: always()`."""
        if run.status == "completed":
            raise Refusal(409, "Cannot cancel a workflow run that is completed.")
        run.cancelled = why
        for job in run.jobs:
            if job.status == "waiting":
                self._close(job, "cancelled")
            elif job.status != "completed":
                job.cancelled = why
        if run.status != "in_progress":
            self._finish(run, "cancelled")

    @locked
    def rerun(self, run: Run, jobs: list[Check], by: str) -> None:
        """Run these jobs and those that need them again. The others carry over under new ids."""
        if run.status != "completed":
            raise Refusal(403, "This workflow is already running")
        if run.created_at < now() - 30 * DAY:
            why = "Unable to retry this workflow run because it was created over a month ago"
            raise Refusal(403, why)
        if not jobs or run.attempt > 50:
            raise Refusal(403, "This workflow run cannot be retried")
        stale, dependants = {job.key for job in jobs}, set()
        for key, spec in run.workflow.jobs().items():
            if (stale | dependants) & set(listed(spec.get("needs"))):
                dependants.add(key)
        kept = [job for job in run.jobs if job not in jobs and job.key not in dependants]
        run.attempt += 1
        run.started_by, run.age, run.cancelled = by, 0, ""
        run.started_at = run.updated_at = now()
        copies = [dataclasses.replace(job, id=new_id(), attempt=run.attempt) for job in kept]
        run.all_jobs += copies
        self.checks += copies
        self.queue(run)

    def _submit(self, work: Callable) -> None:
        if self._held is None:
            self._repo.github.in_background(work)
        else:
            self._held.append(work)

    def _execute(self, run: Run, attempt: int) -> None:
        with self.lock:
            if (run.status, run.attempt) != ("queued", attempt):
                return  # it was cancelled first
            run.status = "in_progress"
            self._announce(run, "in_progress")
        ended: dict[str, dict] = {}
        for key, spec in run.workflow.jobs().items():
            if not ended.keys() >= set(listed(spec.get("needs"))):
                continue  # behind a job that waits for a person
            self._run_legs(run, key, spec, {k: ended[k] for k in listed(spec.get("needs"))})
            jobs = [job for job in run.jobs if job.key == key]
            if all(job.conclusion for job in jobs):
                result = _overall([job.conclusion for job in jobs])
                ended[key] = {"result": result, "outputs": jobs[-1].outputs}
        with self.lock:
            if any(job.status == "waiting" for job in run.jobs):
                run.status = "waiting"
            else:
                conclusion = _overall([job["result"] for job in ended.values()])
                self._finish(run, "cancelled" if run.cancelled else conclusion)

    def _run_legs(self, run: Run, key: str, spec: dict, needs: dict[str, dict]) -> None:
        context, results = run.context | {"needs": needs}, {n["result"] for n in needs.values()}
        status = "skipped" if {"skipped", "cancelled"} & results else "success"
        status = "failure" if "failure" in results else status
        wanted = holds(spec.get("if"), context, "cancelled" if run.cancelled else status)
        fails_fast = self.staggered_legs and spec.get("strategy", {}).get("fail-fast", True)
        why_cancelled = "" if wanted else run.cancelled
        was_cancelled = run.cancelled
        for leg in legs(spec) if wanted else [{}]:
            context["matrix"] = leg
            job = self._job(run, key, job_name(key, spec, context))
            if job.conclusion:
                continue  # carried over from the attempt before
            if wanted and not run.approved and self._is_protected(spec, context):
                job.status = "queued"
                self._open(job)
                job.status = "waiting"  # of which no webhook tells
                continue
            self._start(job, *concurrency(spec, context))
            if why := why_cancelled or (not was_cancelled and run.cancelled):
                job.annotations = [annotation(why, "failure", {})]
                self._close(job, "cancelled")
                continue
            self._close(job, self._run_job(job, spec, context) if wanted else "skipped")
            if fails_fast and job.conclusion == "failure":
                why_cancelled = _FAILED_FAST.format(job.name)

    def _job(self, run: Run, key: str, name: str) -> Check:
        if known := [job for job in run.jobs if (job.key, job.name) == (key, name)]:
            return known[0]
        place = (run.head_sha, run.trigger.own_branch, run.suite_id)
        return Check(self._repo, name, *place, run, key, run.attempt, started_at=now() - run.age)

    def _is_protected(self, spec: dict, context: dict) -> bool:
        environment = spec.get("environment")
        name = environment["name"] if isinstance(environment, dict) else environment
        return expand(name, context) in self.protected_environments

    @locked
    def _start(self, job: Check, group: str, cancels: bool) -> None:
        """Of a job's own concurrency group, only `cancel-in-progress` is modelled."""
        for other in self.checks if group and cancels else ():
            if other.group == group and other.status == "in_progress":
                other.cancelled = _SUPERSEDED.format(group)
        was_waiting, job.status, job.group = job.status == "waiting", "in_progress", group
        if not was_waiting:
            self._open(job)

    def _run_job(self, job: Check, spec: dict, context: dict) -> str:
        if self.billing_failure:
            job.annotations = [annotation(_BILLING, "failure", {})]
            return "failure"
        with workspace(self._repo) as folder:
            return JobRunner(job, spec, context, folder).run()

    @locked
    def _open(self, check: Check) -> None:
        self.checks.append(check)
        if check.run:
            check.run.all_jobs.append(check)
        self._announce_check(check, "created")

    @locked
    def _close(self, check: Check, conclusion: str) -> None:
        check.conclusion, check.status = conclusion, "completed"
        check.completed_at = now() - (check.run.age if check.run else 0)
        self._announce_check(check, "completed")

    def _announce_check(self, check: Check, action: str) -> None:
        by = check.run.started_by if check.run else _OTHER_CI
        self._repo.announce("check_run", action, by, check_run=check.payload())

    @locked
    def _finish(self, run: Run, conclusion: str) -> None:
        run.conclusions.append(conclusion)
        run.conclusion, run.status, run.updated_at = conclusion, "completed", now() - run.age
        self._announce(run, "completed")
        self._admit(run.group)
        self._repo.merge_queue.advance()
        branch = self._repo.default_branch
        if run.event != "workflow_run" and (sha := self._repo.tip(branch)):
            details = {"action": "completed", "payload": {"workflow_run": run.payload()}}
            self.start(
                Trigger(
                    "workflow_run", sha, sha, branch, run.head_branch, run.started_by, **details
                )
            )

    def _announce(self, run: Run, action: str) -> None:
        workflow = {"id": run.workflow.id, "name": run.name, "path": run.workflow.path}
        self._repo.announce(
            "workflow_run", action, run.started_by, workflow=workflow, workflow_run=run.payload()
        )

    def _start_external(self, name: str, command: str, kind: str, sha: str, branch) -> None:
        check = Check(self._repo, name, sha, branch, new_id()) if kind == "check" else None
        if check:
            self._open(check)
        else:
            self._post(Status(self._repo, sha, name, "pending", "The build has started"))
        self._submit(partial(self._run_external, name, command, kind, sha, check))

    def _run_external(
        self, name: str, command: str, kind: str, sha: str, check: Check | None
    ) -> None:
        with workspace(self._repo) as folder:
            self._repo.git.check_out(sha, folder)
            argv = ["bash", "-ec", command]
            code, output = self._repo.github.processes.run(argv, folder, self.env, 600)
        verdict, summary = ("success", "passed") if code == 0 else ("failure", "failed")
        summary = f"The build {summary}"
        if check:
            text = output.replace(str(folder), "/build")[-65_535:]
            check.output = {"title": summary, "summary": summary, "text": text}
            self._close(check, verdict)
        else:
            quote = output.strip().rpartition("\n")[2][:140] if kind == "quoting status" else ""
            self._post(Status(self._repo, sha, name, verdict, quote or summary))

    @locked
    def _post(self, status: Status) -> None:
        self.statuses.append(status)
        repo, sha = self._repo, status.sha
        holders = [name for name, tip in repo.branches.items() if repo.git.contains(tip, sha)]
        payload = status.payload() | {
            "name": repo.full_name,
            "commit": payloads.commit(repo, sha),
            "branches": [
                {"name": name, "commit": {"sha": repo.tip(name)}} for name in holders[:10]
            ],
        }
        repo.announce("status", None, _OTHER_CI, **payload)


def _overall(conclusions: list[str]) -> str:
    return next((c for c in ("failure", "cancelled", "success") if c in conclusions), "skipped")
