"""A workflow's jobs: what GitHub calls them, which of them run, and which deploy."""

import fnmatch
import glob
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from bot.signals.workflows.conditions import EXPRESSION, Facts, may_hold

_RUNS_AFTER_A_SKIP = re.compile(r"\b(always|cancelled|failure)\s*\(", re.IGNORECASE)
_FETCHES_THE_HEAD = re.compile(
    r"pull_request\.(?:head|merge_commit_sha)|(?i:head_ref)|\bpull/|\bpr (?:checkout|diff)\b"
)
_OF_THE_BASE = re.compile(r"\$\{\{ *+github\.[\w.]*?(?:base|sha|ref|default_branch)[\w.]*+ *+\}\}")
_DEFAULT_BRANCH = "github.event.repository.default_branch"


@dataclass(frozen=True)
class Step:
    name: str  # as GitHub displays it
    run: str
    conditions: tuple[str, ...]
    deploys: bool
    action: str  # what it uses, without the version
    title: str  # as its log displays it
    given: str  # its script, inputs and environment, as one text
    folder: str  # its working directory, which may hold expressions
    id: str
    settings: tuple[tuple[str, str], ...]  # its `with`, and its own and inherited `env`


@dataclass(frozen=True)
class Concurrency:
    group: str
    cancels: str  # a condition


@dataclass(frozen=True)
class Job:
    id: str
    name: str
    condition: str
    needs: tuple[str, ...]
    steps: tuple[Step, ...]
    deploys: bool  # whichever of its steps run
    called: tuple["Job", ...]  # the jobs of the reusable workflow that it calls
    concurrency: tuple[Concurrency, ...]  # its own, and that of the workflow that it calls
    checkout_path: str
    matrix_rows: tuple[tuple[tuple[str, str], ...], ...]  # under `include`, by "matrix.KEY"
    outputs: tuple[tuple[str, str], ...]
    inputs: tuple[tuple[str, str], ...] = ()  # from the job that calls it, by "inputs.KEY"

    def steps_shown_as(self, displayed: str) -> list[Step]:
        """By their name on GitHub's pages, or their title in the log."""
        return [
            step
            for step in (self.steps if displayed else ())
            if shows_as(step.name, displayed) or prints_as(step.title, displayed)
        ]


def running(jobs: Sequence[Job], facts: Facts) -> list[Job]:
    """The jobs that these facts do not rule out, by their own `if:` or that of one they need."""
    left = [job for job in jobs if _allows(job.condition, facts)]
    while True:
        skipped = {job.id for job in jobs} - {job.id for job in left}
        still = [
            job
            for job in left
            if skipped.isdisjoint(job.needs) or _RUNS_AFTER_A_SKIP.search(job.condition)
        ]
        if len(still) == len(left):
            return left
        left = still


def may_deploy(job: Job, facts: Facts) -> bool:
    steps = (step for step in job.steps if step.deploys)
    return (
        job.deploys
        or any(all(_allows(condition, facts) for condition in step.conditions) for step in steps)
        or any(may_deploy(inner, facts) for inner in running(job.called, facts))
    )


def checks_out_only_the_base(job: Job) -> bool:
    """Under `pull_request_target`, a checkout takes the base unless it is given another ref."""
    refs = [dict(s.settings).get("ref", "") for s in job.steps if s.action == "actions/checkout"]
    may_be_the_head = any("${{" in _OF_THE_BASE.sub("", ref) for ref in refs)
    fetching = (s.given for s in job.steps if s.action or re.search(r"\b(?:git|gh) ", s.run))
    return bool(refs) and not may_be_the_head and not any(map(_FETCHES_THE_HEAD.search, fetching))


def rerun_deploys(jobs: Sequence[Job], displayed: str, facts: Facts) -> bool:
    """Whether re-running the job deploys. GitHub also re-runs every job that needs it."""
    chosen = _named(jobs, displayed)
    ids = {job.id for job in chosen or jobs}  # an unknown name could be any of them
    followers: set[str] = set()
    while more := {job.id for job in jobs if (ids | followers) & set(job.needs)} - followers:
        followers |= more
    for job in running(jobs, facts):
        if job.id in ids - followers and job.called and not job.deploys:
            if rerun_deploys(job.called, displayed.partition(" / ")[2], facts):
                return True
        elif job.id in ids | followers and may_deploy(job, facts):
            return True
    return False


def innermost(jobs: Sequence[Job], displayed: str) -> Iterator[Job]:
    """The jobs that can have this name. For a reusable workflow, they are the called ones."""
    for job in _named(jobs, displayed):
        yield from innermost(job.called, displayed.partition(" / ")[2]) if job.called else (job,)


def needed_by(jobs: Sequence[Job], displayed: str, others: Sequence[str]) -> list[str]:
    """Of the other displayed names, those of the jobs that this one needs."""
    needs = {need for job in _named(jobs, displayed) for need in job.needs}
    needed = (name for name in others if needs.intersection(j.id for j in _named(jobs, name)))
    return list(needed) if needs else []


def shows_as(template: str, displayed: str) -> bool:
    """Whether a name from the file, with its expressions filled in, can read like this."""
    pattern = "*".join(map(glob.escape, EXPRESSION.split(template)))
    return fnmatch.fnmatchcase(displayed, pattern)


def prints_as(script: str, printed: str) -> bool:
    """As `shows_as`, for a log, which loses the space beside an empty value at either end."""
    return shows_as("${{}}".join(map(str.strip, EXPRESSION.split(script))), printed)


def _named(jobs: Sequence[Job], displayed: str) -> list[Job]:
    # A matrix adds " (values)", and a reusable workflow " / its job".
    for endings in (("",), (" (${{}}", " / ${{}}")):
        found = [
            job
            for job in jobs
            if EXPRESSION.sub("", job.name).strip()
            and any(shows_as(job.name + ending, displayed) for ending in endings)
        ]
        if found:
            return found
    return [job for job in jobs if shows_as(job.name, displayed)]


def _allows(condition: str, facts: Facts) -> bool:
    if "base" in condition.lower():  # a pull request's base may well be the default branch
        facts = {name: value for name, value in facts.items() if name != _DEFAULT_BRANCH}
    return may_hold(condition, facts)


def off_the_default_branch(facts: Facts) -> Facts:
    """Adds that the event's branch is not the default one, whatever that is called."""
    return {**facts, _DEFAULT_BRANCH: "(the default branch)"}
