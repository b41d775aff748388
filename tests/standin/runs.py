"""What CI leaves behind: workflow runs, check runs and statuses, each with its payload."""

from __future__ import annotations

import zlib
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

from tests.standin import payloads
from tests.standin.expressions import expand
from tests.standin.state import DAY, MAINTAINER, iso, new_id, now

if TYPE_CHECKING:
    from tests.standin.repo import Repo
    from tests.standin.workflows import Trigger, Workflow

ACTIONS = "github-actions"


def _open_pulls(repo: Repo, branch: str | None) -> list[dict]:
    """Never a fork's, and only while they are open."""
    pulls = [pull for pull in repo.pulls if pull.state == "open" and not pull.fork]
    return [payloads.pull(pull) for pull in pulls if pull.head == branch]


@dataclass(eq=False)
class Check:
    """A check run. One of Actions is also a job, under the same id."""

    repo: Repo = field(repr=False)
    name: str
    head_sha: str
    branch: str | None  # None for a fork
    suite_id: int
    run: Run | None = field(default=None, repr=False)
    key: str = ""  # the job's key in its workflow file
    attempt: int = 1
    id: int = field(default_factory=new_id)
    status: str = "in_progress"
    conclusion: str | None = None
    started_at: int = field(default_factory=now)
    completed_at: int | None = None
    steps: list[dict] = field(default_factory=list, repr=False)
    annotations: list[dict] = field(default_factory=list, repr=False)
    output: dict = field(default_factory=dict, repr=False)
    log: str | None = field(default=None, repr=False)
    outputs: dict = field(default_factory=dict, repr=False)  # for the jobs that need this one
    group: str = ""  # its own concurrency group
    cancelled: str = ""  # why
    posted: bool = False  # an action made it through the API, so it is no job

    def payload(self) -> dict:
        page = f"{self.run.html_url}/job" if self.run else f"{self.repo.html_url}/runs"
        slug = ACTIONS if self.run or self.posted else "other-ci"
        app = {"id": zlib.crc32(slug.encode()), "slug": slug, "name": slug}
        app["owner"] = payloads.user(slug, "Organization")
        pulls = _open_pulls(self.repo, self.branch)
        suite = {"id": self.suite_id, "head_sha": self.head_sha, "head_branch": self.branch}
        return {
            "id": self.id,
            "name": self.name,
            "head_sha": self.head_sha,
            "status": self.status,
            "conclusion": self.conclusion,
            "started_at": iso(self.started_at),
            "completed_at": iso(self.completed_at),
            "url": f"{self.repo.url}/check-runs/{self.id}",
            "html_url": f"{page}/{self.id}",
            "details_url": f"{page}/{self.id}",
            "output": self.output | {"annotations_count": len(self.annotations)},
            "check_suite": suite | {"pull_requests": pulls},
            "app": app,
            "pull_requests": pulls,
        }

    def job_payload(self) -> dict:
        return self.payload() | {
            "url": f"{self.repo.url}/actions/jobs/{self.id}",
            "check_run_url": f"{self.repo.url}/check-runs/{self.id}",
            "run_id": self.run.id,
            "run_url": self.run.url,
            "run_attempt": self.attempt,
            "workflow_name": self.run.name,
            "head_branch": self.run.head_branch,
            "created_at": iso(self.started_at),
            "steps": self.steps,
        }


@dataclass(frozen=True)
class Status:
    repo: Repo = field(repr=False)
    sha: str
    context: str
    state: str
    description: str
    id: int = field(default_factory=new_id)
    created_at: int = field(default_factory=now)

    def payload(self) -> dict:
        return {
            "id": self.id,
            "sha": self.sha,
            "context": self.context,
            "state": self.state,
            "description": self.description,
            "target_url": f"{self.repo.github.web_url}/other-ci/{self.id}",
            "created_at": iso(self.created_at),
            "updated_at": iso(self.created_at),
        }


@dataclass(frozen=True)
class Artifact:
    run: Run
    name: str
    archive: bytes = field(repr=False)
    id: int = field(default_factory=new_id)
    created_at: int = field(default_factory=now)

    def payload(self) -> dict:
        url = f"{self.run.repo.url}/actions/artifacts/{self.id}"
        return {
            "id": self.id,
            "name": self.name,
            "size_in_bytes": len(self.archive),
            "url": url,
            "archive_download_url": f"{url}/zip",
            "expired": self.run.repo.ci.logs_expired,
            "created_at": iso(self.created_at),
            "workflow_run": {"id": self.run.id, "head_sha": self.run.head_sha},
        }


class Run:
    def __init__(self, repo: Repo, workflow: Workflow, trigger: Trigger):
        self.repo, self.workflow, self.trigger = repo, workflow, trigger
        self.id, self.suite_id = new_id(), new_id()
        self.number = 1 + sum(run.workflow.path == workflow.path for run in repo.ci.runs)
        self.name, self.event = workflow.name, trigger.event
        self.head_sha, self.head_branch = trigger.head_sha, trigger.branch
        self.url = f"{repo.url}/actions/runs/{self.id}"
        self.html_url = f"{repo.html_url}/actions/runs/{self.id}"
        self.status = "queued"
        self.conclusion: str | None = None
        self.conclusions: list[str] = []
        self.attempt = 1
        self.group = ""  # its concurrency group
        self.cancelled = ""  # why the current attempt was
        self.approved = False  # for a protected environment
        self.started_by = trigger.actor
        self.age = int(trigger.days_ago * DAY)  # how long ago the current attempt seems to happen
        self.created_at = self.started_at = self.updated_at = now() - self.age
        self.all_jobs: list[Check] = []
        self.artifacts: list[Artifact] = []

    def __repr__(self) -> str:
        outcome = self.conclusion or self.status
        return f"<Run {self.name} {self.event} {self.head_branch}@{self.head_sha[:7]} {outcome}>"

    @property
    def jobs(self) -> list[Check]:
        """Of the latest attempt."""
        return [job for job in self.all_jobs if job.attempt == self.attempt]

    def rerun(self, failed_only: bool = False, by: str = MAINTAINER) -> None:
        failed = [job for job in self.jobs if job.conclusion not in ("success", "skipped")]
        self.repo.ci.rerun(self, failed if failed_only else self.jobs, by)

    def approve(self) -> None:
        self.repo.ci.approve(self)

    def cancel(self, by: str = MAINTAINER) -> None:
        self.repo.ci.cancel(self, f"The run was canceled by @{by}.")

    @property
    def context(self) -> dict:
        """What the workflow's expressions can read."""
        trigger, pull = self.trigger, self.trigger.pull
        ref = f"refs/heads/{pull.base if pull else trigger.branch}"
        ref = f"refs/pull/{pull.number}/merge" if self.event == "pull_request" else ref
        github = {
            "event_name": trigger.event,
            "event": trigger.payload,
            "sha": trigger.sha,
            "ref": ref,
            "ref_name": ref.split("/", 2)[2],
            "head_ref": trigger.branch if pull else "",
            "base_ref": trigger.filtered_branch if pull else "",
            "actor": trigger.actor,
            "repository": self.repo.full_name,
            "workflow": self.name,
            "run_id": self.id,
            "run_number": self.number,
            "run_attempt": self.attempt,
        }
        inputs = trigger.payload.get("inputs", {})
        return {"github": github, "runner": {"os": "Linux"}, "inputs": inputs}

    def backdate(self, days: float) -> None:
        shift = int(days * DAY)
        with self.repo.lock:
            self.age += shift
            self.created_at -= shift
            self.started_at -= shift
            self.updated_at -= shift
            for job in self.all_jobs:
                job.started_at -= shift
                job.completed_at = job.completed_at and job.completed_at - shift

    def payload(self) -> dict:
        repo, pull = self.repo, self.trigger.pull
        head = payloads.short_commit(repo, self.head_sha)
        title = expand(self.workflow.spec.get("run-name", ""), self.context)
        return {
            "id": self.id,
            "name": title or self.name,
            "path": self.workflow.path,
            "workflow_id": self.workflow.id,
            "check_suite_id": self.suite_id,
            "run_number": self.number,
            "run_attempt": self.attempt,
            "event": self.event,
            "status": self.status,
            "conclusion": self.conclusion,
            "head_sha": self.head_sha,
            "head_branch": self.head_branch,
            "head_commit": head,
            "display_title": title or (pull.title if pull else head["message"].partition("\n")[0]),
            "url": self.url,
            "html_url": self.html_url,
            "jobs_url": f"{self.url}/jobs",
            "actor": payloads.user(self.trigger.actor),
            "triggering_actor": payloads.user(self.started_by),
            "created_at": iso(self.created_at),
            "run_started_at": iso(self.started_at),
            "updated_at": iso(self.updated_at),
            "pull_requests": _open_pulls(repo, self.trigger.own_branch),
            "repository": payloads.minimal_repository(repo),
            "head_repository": payloads.minimal_repository(repo, pull and pull.head_owner),
        }
