"""What a repository's GitHub Actions workflows would do: start, deploy, run which command."""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass

from bot.signals.workflows import jobs
from bot.signals.workflows.conditions import Facts
from bot.signals.workflows.jobs import Concurrency, Job
from bot.signals.workflows.triggers import (
    PULL_EVENTS,
    Trigger,
    chained_facts,
    draft_facts,
    pull_facts,
    push_facts,
)

_MAX_CHAIN = 3  # GitHub chains no more workflows than this through workflow_run
_DRAFT = "github.event.pull_request.draft"


@dataclass(frozen=True)
class Workflow:
    path: str
    name: str
    triggers: tuple[Trigger, ...] = ()
    jobs: tuple[Job, ...] = ()
    problem: str = ""  # why the file could not be read
    concurrency: Concurrency | None = None

    @property
    def has_groups(self) -> bool:
        """Whether it, a job of it or a workflow that it calls may name a concurrency group."""
        return bool(self.concurrency) or any(job.concurrency or job.called for job in self.jobs)

    def on(self, event: str) -> Trigger | None:
        return next((trigger for trigger in self.triggers if trigger.event == event), None)

    def runs_on_pull(self, base: str, changed: Collection[str]) -> bool:
        """Whether its filters let a pull request start it. Its jobs may still skip a draft."""
        return _starts(self.on("pull_request"), base, changed)

    def runs_on_push(self, branch: str, changed: Collection[str]) -> bool:
        return _starts(self.on("push"), branch, changed)

    def deploys(self, job_name: str | None = None, *, event: str = "", branch: str = "") -> bool:
        """Whether re-running this job, or any job, could deploy. In doubt, it could.

        With the run's event and head branch, a deployment that `if:` rules out does not count.
        """
        known = {"push": push_facts(branch), "pull_request": pull_facts(branch)} if branch else {}
        facts = known.get(event, {})
        if job_name is None:
            found = any(jobs.may_deploy(job, facts) for job in jobs.running(self.jobs, facts))
        else:
            found = jobs.rerun_deploys(self.jobs, job_name, facts)
        return found or bool(self.problem)

    def events_of_a_draft(self, branch: str, base: str, changed: Collection[str]) -> set[str]:
        """The events by which a push to the branch, or its draft, would start it."""
        return {str(facts["github.event_name"]) for facts in _events(self, branch, base, changed)}

    def jobs_shown_as(self, job_name: str) -> list[Job]:
        return list(jobs.innermost(self.jobs, job_name))

    def checks_out_only_the_base(self, job_name: str) -> bool:
        found = self.jobs_shown_as(job_name)
        return bool(found) and all(map(jobs.checks_out_only_the_base, found))

    def needed_by(self, job_name: str, others: Sequence[str]) -> list[str]:
        return jobs.needed_by(self.jobs, job_name, others)

    def command(self, job_name: str, step_name: str) -> str:
        """The script of a step, both named as GitHub displays them. "" if there is none."""
        steps = [
            step
            for job in self.jobs_shown_as(job_name)
            for step in job.steps_shown_as(step_name)
            if step.run
        ]
        return min(steps, key=lambda step: step.name.count("${{")).run if steps else ""


def deployments_started(
    workflows: Sequence[Workflow], branch: str, base: str, changed: Collection[str]
) -> tuple[str, ...]:
    """The deploying jobs, as "workflow / job", that a push to branch or its draft could start."""
    runs = [(w, facts) for w in workflows for facts in _events(w, branch, base, changed)]
    latest = runs
    for _ in range(_MAX_CHAIN):
        causes = {(workflow.name, str(facts["github.event_name"])) for workflow, facts in latest}
        latest = [
            (workflow, chained_facts(branch, event))
            for workflow in workflows
            if (trigger := workflow.on("workflow_run"))
            for name, event in sorted(causes)
            if trigger.takes_workflow(name)
            # Past the first link, GitHub counts the chain as running on the default branch.
            if event == "workflow_run" or trigger.takes_branch(branch)
        ]
        runs = runs + latest
    names = (
        f"{workflow.name} / {job.name}"
        for workflow, facts in runs
        for job in jobs.running(workflow.jobs, facts)
        if jobs.may_deploy(job, facts)
    )
    return tuple(dict.fromkeys(names))


def why_no_ci(
    workflows: Sequence[Workflow], branch: str, base: str, changed: Collection[str]
) -> str:
    """The likely reason that a draft from branch into base got no CI, and its cure."""
    if not workflows:
        return (
            "The repository has no GitHub Actions workflow. If another CI system tests it, "
            f"let that build the branch `{branch}` or draft pull requests."
        )
    reasons = sorted(_obstacle(workflow, branch, base, changed) for workflow in workflows)
    return " ".join(text for rank, text in reasons[:3] if rank == reasons[0][0])


def _starts(trigger: Trigger | None, branch: str, changed: Collection[str]) -> bool:
    if trigger is None:
        return False
    return trigger.takes_branch(branch) and trigger.takes_paths(changed) and trigger.takes_drafts()


def _events(
    workflow: Workflow, branch: str, base: str, changed: Collection[str]
) -> Iterator[Facts]:
    # Whether the pull request is a draft is left open: where drafts are refused, it is not one.
    for event in ("push", "create"):
        if _starts(workflow.on(event), branch, changed):
            yield jobs.off_the_default_branch(push_facts(branch, event))
    for event in PULL_EVENTS:
        trigger = workflow.on(event)
        if trigger and trigger.takes_branch(base) and trigger.takes_paths(changed):
            for action in ("opened", "synchronize", "edited", "ready_for_review"):
                if action in (trigger.types or ("opened", "synchronize")):
                    facts = draft_facts(branch, base, event, action)
                    yield jobs.off_the_default_branch(facts) if "github.ref" in facts else facts


def _obstacle(
    workflow: Workflow, branch: str, base: str, changed: Collection[str]
) -> tuple[int, str]:
    """What stops one workflow. The lower the rank, the likelier that it is the one to mend."""
    file = f"`{workflow.path}`"
    pull, push = workflow.on("pull_request"), workflow.on("push")
    if workflow.problem:
        return 0, f"{file} cannot be read: {workflow.problem}. Mend that file."
    if pull and pull.takes_branch(base) and pull.takes_paths(changed):
        facts = draft_facts(branch, base, "pull_request", "opened")
        as_draft, when_ready = (
            jobs.running(workflow.jobs, {**facts, _DRAFT: draft}) for draft in (True, False)
        )
        waits = not pull.takes_drafts() and "ready_for_review" in pull.types
        if waits or len(as_draft) < len(when_ready):
            return 0, (
                f"{file} skips drafts. Mark the draft ready for review, or let the workflow "
                f"run for drafts from `{branch}`."
            )
        if not pull.takes_drafts():
            return (
                5,  # It may well be for releases or labels, and no CI at all.
                f"{file} ignores new pull requests. Add `opened` and `synchronize` to its `types`.",
            )
        if not as_draft:
            return 3, f"An `if:` in {file} skips every job. Let its jobs run for `{branch}`."
    if workflow.runs_on_pull(base, changed) or workflow.runs_on_push(branch, changed):
        return 1, (
            f"{file} should have started. Check that the draft has no merge conflict, that the "
            "run does not await approval, and that Actions and the workflow are enabled."
        )
    if (pull and pull.takes_branch(base)) or (push and push.takes_branch(branch)):
        return (
            2,
            f"The path filter of {file} leaves out the patch's files. Add them to its `paths`.",
        )
    if pull:
        return 3, (
            f"The branch filter of {file} leaves out pull requests into `{base}`. "
            "Add that branch to `on.pull_request.branches`."
        )
    if push and push.branches:
        return 4, (
            f"The branch filter of {file} leaves out `{branch}`. Add a `pull_request` trigger, "
            "or add that branch to `on.push.branches`."
        )
    return 6, f"{file} runs on neither branches nor pull requests. Add a `pull_request` trigger."
