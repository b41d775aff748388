"""The concurrency groups that a workflow's run joins."""

from collections.abc import Iterable
from dataclasses import dataclass

from bot.signals.workflows import jobs
from bot.signals.workflows.conditions import Facts, filled_in, may_hold
from bot.signals.workflows.jobs import Concurrency
from bot.signals.workflows.triggers import PULL_EVENTS, pull_facts, push_facts
from bot.signals.workflows.workflow import Workflow


@dataclass(frozen=True)
class Start:
    """What set a run off, as far as the name of a group can depend on it."""

    event: str
    branch: str
    sha: str
    run_id: int
    head_repo: int
    default_branch: str


@dataclass(frozen=True)
class Group:
    name: str
    """An expression whose value is unknown stays in it, so it is equal in any two runs."""
    cancels: bool
    """Joining it may cancel the run in progress. A pending run is evicted in any case."""
    of_a_job: bool


def groups_joined(workflow: Workflow, start: Start) -> list[Group]:
    facts = {**_facts(start), "github.workflow": workflow.name}
    settings = [(workflow.concurrency, False)]
    settings += [(setting, True) for setting in _of_jobs(workflow.jobs, facts)]
    return [
        Group(filled_in(setting.group, facts).lower(), may_hold(setting.cancels, facts), of_a_job)
        for setting, of_a_job in settings
        if setting
    ]


def _of_jobs(listed: tuple[jobs.Job, ...], facts: Facts) -> Iterable[Concurrency]:
    for job in jobs.running(listed, facts):
        yield from job.concurrency
        yield from _of_jobs(job.called, facts)


def _facts(start: Start) -> Facts:
    run = dict.fromkeys(("github.run_id", "github.run_number"), str(start.run_id))
    if start.event not in PULL_EVENTS:
        facts = push_facts(start.branch, start.event)
        return {**facts, **run, "github.sha": start.sha, "github.event.number": ""}
    # A run does not give a fork's pull request, so the head branch stands for the number.
    pull = f"{start.head_repo}:{start.branch}"
    on_base = start.event == "pull_request_target"
    ref = f"refs/heads/{start.default_branch}" if on_base else f"refs/pull/{pull}/merge"
    return {
        **pull_facts(start.branch),
        **run,
        **{f"github.event.pull_request.{key}": pull for key in ("number", "id", "head.label")},
        "github.event.pull_request.head.sha": start.sha,
        "github.event.number": pull,
        "github.event_name": start.event,
        "github.ref": ref,
        "github.ref_name": ref.split("/", 2)[2],
        "github.sha": start.default_branch if on_base else f"merge of {start.sha}",
    }
