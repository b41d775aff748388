"""What a repository's GitHub Actions workflows would do: start, deploy, run which command."""

import functools
import re
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass

import yaml

from bot.signals.workflows import deployments, jobs
from bot.signals.workflows.conditions import Facts
from bot.signals.workflows.jobs import Job, Step
from bot.signals.workflows.triggers import (
    Trigger,
    chained_facts,
    draft_facts,
    pull_facts,
    push_facts,
    selects,
)

_PATH = re.compile(r"\.github/workflows/[^/]+\.ya?ml")
_MAX_BYTES = 512_000
_MAX_JOBS = 2000  # with those of the workflows that it calls
_MAX_CHAIN = 3  # GitHub chains no more workflows than this through workflow_run
_DRAFT = "github.event.pull_request.draft"


@dataclass(frozen=True)
class Workflow:
    path: str
    name: str
    triggers: tuple[Trigger, ...] = ()
    jobs: tuple[Job, ...] = ()
    problem: str = ""  # why the file could not be read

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

    def command(self, job_name: str, step_name: str) -> str:
        """The script of a step, both named as GitHub displays them. "" if there is none."""
        steps = [
            step
            for step in jobs.steps_of(self.jobs, job_name)
            if step.run and jobs.shows_as(step.name, step_name)
        ]
        return min(steps, key=lambda step: step.name.count("${{")).run if steps else ""


def parse_workflows(files: Mapping[str, bytes]) -> tuple[Workflow, ...]:
    """The workflows among these files, by path. A broken one has a `problem` and no jobs."""
    reader = _Reader(files)
    return tuple(reader.workflow(path) for path in sorted(files) if _PATH.fullmatch(path))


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
            if name in trigger.workflows or selects(trigger.workflows, name)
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
    for event in ("pull_request", "pull_request_target"):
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
                2,
                f"{file} ignores new pull requests. Add `opened` and `synchronize` to its `types`.",
            )
        if not as_draft:
            return 2, f"An `if:` in {file} skips every job. Let its jobs run for `{branch}`."
    if workflow.runs_on_pull(base, changed) or workflow.runs_on_push(branch, changed):
        return 3, (
            f"{file} should have started. Check that the draft has no merge conflict, that the "
            "run does not await approval, and that Actions and the workflow are enabled."
        )
    if (pull and pull.takes_branch(base)) or (push and push.takes_branch(branch)):
        return (
            1,
            f"The path filter of {file} leaves out the patch's files. Add them to its `paths`.",
        )
    if pull:
        return 2, (
            f"The branch filter of {file} leaves out pull requests into `{base}`. "
            "Add that branch to `on.pull_request.branches`."
        )
    if push and push.branches:
        return 4, (
            f"The branch filter of {file} leaves out `{branch}`. Add a `pull_request` trigger, "
            "or add that branch to `on.push.branches`."
        )
    return 5, f"{file} runs on neither branches nor pull requests. Add a `pull_request` trigger."


class _Reader:
    def __init__(self, files: Mapping[str, bytes]) -> None:
        self._files = files
        self._read: dict[str, Workflow] = {}

    def workflow(self, path: str) -> Workflow:
        if path not in self._read:
            self._read[path] = Workflow(path, path, problem="it calls itself")
            self._read[path] = self._parse(path)
        return self._read[path]

    def _parse(self, path: str) -> Workflow:
        if len(self._files[path]) > _MAX_BYTES:
            return Workflow(path, path, problem=f"it is over {_MAX_BYTES // 1000} kB")
        try:
            document = _load(self._files[path])
        except (yaml.YAMLError, RecursionError) as error:
            mark = getattr(error, "problem_mark", None)
            place = f" at line {mark.line + 1}" if mark else ""
            return Workflow(path, path, problem=f"it is not valid YAML{place}")
        on, listed = document.get("on"), _mapping(document.get("jobs"))
        if not on or not listed:
            return Workflow(path, path, problem="it needs both `on` and `jobs`")
        events = _mapping(on) or dict.fromkeys(_texts(on))
        parsed = tuple(self._job(key, _mapping(job)) for key, job in listed.items())
        if _count(parsed) > _MAX_JOBS:
            return Workflow(path, path, problem=f"it has over {_MAX_JOBS} jobs")
        return Workflow(
            path,
            name=_text(document.get("name")) or path,
            triggers=tuple(_trigger(event, _mapping(filters)) for event, filters in events.items()),
            jobs=parsed,
        )

    def _job(self, key: str, job: Mapping[str, object]) -> Job:
        name, uses = _text(job.get("name")) or key, _text(job.get("uses"))
        callee = uses.removeprefix("./")
        inner = self.workflow(callee) if callee in self._files else None
        called = inner.jobs if inner else ()
        listed = job.get("steps")
        steps = tuple(_step(_mapping(step)) for step in listed) if isinstance(listed, list) else ()
        unreadable = inner and inner.problem
        # A name says less than steps do, whose conditions may confine the deployment.
        understood = called or any(step.deploys for step in steps)
        by_name = any(map(deployments.name_deploys, (key, name))) or deployments.action_deploys(
            uses
        )
        return Job(
            id=key,
            name=name,
            condition=_text(job.get("if")),
            needs=_texts(job.get("needs")),
            steps=steps,
            deploys=bool(job.get("environment") or unreadable or (by_name and not understood)),
            called=called,
        )


def _count(listed: Sequence[Job]) -> int:
    return sum(1 + _count(job.called) for job in listed)


@functools.lru_cache(maxsize=256)
def _load(content: bytes) -> Mapping[str, object]:
    # Every scalar stays text: other loaders take the key `on` for True, and 3.10 for 3.1.
    return _mapping(yaml.load(content, yaml.BaseLoader))


def _trigger(event: str, filters: Mapping[str, object]) -> Trigger:
    def patterns(key: str) -> tuple[str, ...] | None:
        if ignored := _texts(filters.get(f"{key}-ignore")):
            return ("**", *(p[1:] if p.startswith("!") else f"!{p}" for p in ignored))
        return _texts(filters.get(key)) or None

    return Trigger(
        event,
        branches=patterns("branches") or (() if patterns("tags") else ("**",)),
        paths=patterns("paths"),
        types=_texts(filters.get("types")),
        workflows=_texts(filters.get("workflows")),
    )


def _step(step: Mapping[str, object]) -> Step:
    run, uses = _text(step.get("run")), _text(step.get("uses"))
    # Image builders publish only when their `push` input holds.
    push = _text(_mapping(step.get("with")).get("push"))
    return Step(
        name=_text(step.get("name")) or "Run " + (run or uses).partition("\n")[0],
        run=run,
        conditions=(_text(step.get("if")), push),
        deploys=bool(push) or deployments.command_deploys(run) or deployments.action_deploys(uses),
    )


def _mapping(value: object) -> Mapping[str, object]:
    return value if isinstance(value, dict) else {}


def _text(value: object) -> str:
    return value.strip() if isinstance(value, str) else ""


def _texts(value: object) -> tuple[str, ...]:
    return tuple(filter(None, map(_text, value if isinstance(value, list) else [value])))
