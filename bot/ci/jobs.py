"""What one job's result means, beside its workflow file and the other jobs of its run."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

from bot.domain.conclusions import RED
from bot.domain.facts import Role
from bot.domain.failure import Failure
from bot.domain.subject import BRANCH_PREFIX
from bot.github.records import CheckRun, WorkflowRun
from bot.signals.workflows import Workflow, role_of


def name_of(job: CheckRun, run: WorkflowRun | None) -> str:
    return f"{run.name} / {job.name}" if run else job.name


def family_of(name: str) -> str:
    """What the legs of a matrix have in common."""
    return re.sub(r" \(.*\)|\d+", "", name)


@dataclass(frozen=True)
class RunWithJobs:
    run: WorkflowRun
    jobs: Sequence[CheckRun]
    workflow: Workflow | None
    """None where the file was not read, or lives in another repository."""

    def role(self, job: CheckRun, failure: Failure | None = None) -> Role:
        """Of a red job. One that names a failing test judged the code, whatever its shape."""
        if not self.workflow or (failure and failure.failing_tests):
            return Role.CODE
        names_a_place = failure and failure.frames
        if not names_a_place and self.workflow.needed_by(job.name, self._ended_as("cancelled")):
            return Role.GATE
        role = role_of(self.workflow, job.name, self.run.event, failure.step if failure else "")
        others = [other for other in self.jobs if other.id != job.id]
        has_needs = any(each.needs for each in self.workflow.jobs_shown_as(job.name))
        if role is Role.GATE and has_needs and all(o.conclusion == "success" for o in others):
            return Role.CODE
        return role

    def is_red_over_cancelling(self, job: CheckRun) -> bool:
        """A gate with `if: always()` fails in a run that a person or a newer run cancelled."""
        was_cancelled = self.run.conclusion == "cancelled"
        return was_cancelled and job.conclusion in RED and self.role(job) is Role.GATE

    def is_rerunnable(self, job: CheckRun) -> bool:
        """GitHub re-runs unsuccessful jobs together, and a passed job with its whole run."""
        return self._may_rerun_all if job.conclusion == "success" else self._may_rerun_failed

    def runs_on_drafts(self, job: CheckRun, target: str, default_branch: str) -> bool:
        """Path filters are left aside, since there is no patch yet."""
        if not (workflow := self.workflow):
            return True
        sees_head = not workflow.checks_out_only_the_base(job.name)
        if self.run.event == "pull_request_target":
            return sees_head
        pull, push = workflow.on("pull_request"), workflow.on("push")
        on_pull = pull and (pull.takes_branch(target) or pull.takes_branch(default_branch))
        on_push = push and push.takes_branch(f"{BRANCH_PREFIX}fix")
        on_target = workflow.on("pull_request_target") and sees_head
        return bool(on_pull or on_push or on_target or workflow.problem)

    def _ended_as(self, conclusion: str) -> list[str]:
        return [job.name for job in self.jobs if job.conclusion == conclusion]

    @cached_property
    def _may_rerun_all(self) -> bool:
        return not self._may_deploy(None)

    @cached_property
    def _may_rerun_failed(self) -> bool:
        unsuccessful = (job for job in self.jobs if job.conclusion not in ("success", "skipped"))
        return not any(self._may_deploy(job.name) for job in unsuccessful)

    def _may_deploy(self, name: str | None) -> bool:
        run, workflow = self.run, self.workflow
        return not workflow or workflow.deploys(name, event=run.event, branch=run.head_branch)
