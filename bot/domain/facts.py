"""What Chronos saw when it last looked at a case's subject."""

from dataclasses import dataclass, field
from enum import StrEnum

from bot.domain.command import CommandResult, Fixer
from bot.domain.failure import Category, Failure
from bot.domain.policy import Policy
from bot.domain.subject import Place


class State(StrEnum):
    PENDING = "pending"
    PASSED = "passed"
    FAILED = "failed"
    VOID = "void"
    """Skipped, neutral, cancelled or stale: over, and proof of nothing."""
    BLOCKED = "blocked"
    """Waiting for a person's approval."""


class Role(StrEnum):
    """What a check judges. Only a red CODE check is a failure of the code."""

    CODE = "code"
    GATE = "gate"
    """It sums up other jobs, and is red because one of them did not pass."""
    REPORTER = "reporter"
    """It reports on another workflow's run."""
    PAPERWORK = "paperwork"
    """It judges the pull request's title, labels, description, branch, links or sign-off."""


@dataclass(frozen=True)
class Symptom:
    """The part of one check's failure that the controller compares."""

    signature: str
    category: Category
    headline: str
    tests: tuple[str, ...] = ()
    step_number: int = 0
    unpatchable: str = ""
    has_retried_tests: bool = False

    @classmethod
    def of(cls, failure: Failure) -> "Symptom":
        return cls(
            failure.signature,
            failure.category,
            failure.headline,
            failure.failing_tests,
            failure.step_number,
            failure.unpatchable,
            bool(failure.retried_tests),
        )


@dataclass(frozen=True)
class Check:
    name: str
    state: State
    id: int = 0
    """Changes when the check is run again."""
    url: str = ""
    run_id: int = 0
    """Its GitHub Actions workflow run, or 0."""
    symptom: Symptom | None = None
    """Set on every failed check."""
    rerunnable: bool = False
    runs_on_drafts: bool = True
    role: Role = Role.CODE
    tests_merge: bool = False
    """A pull request started it, so it tested the merge with that pull request's base."""
    rerun_cancels: bool = False
    """Just now, a re-run would cancel or evict another run of its concurrency group."""
    fixer: Fixer | None = None
    workflow: str = ""
    """The path of its workflow file. Empty for another system's check, and in older records."""
    event: str = ""
    """What started its workflow run. Empty wherever `workflow` is."""

    def is_same_job(self, other: "Check") -> bool:
        """Two workflow files can give their jobs the same name."""
        files = {self.workflow, other.workflow} - {""}
        return self.name == other.name and len(files) < 2


@dataclass(frozen=True)
class Status:
    """The checks on one commit."""

    sha: str
    checks: tuple[Check, ...] = ()
    running: bool = False
    """Some workflow run or check has not finished."""
    tree: str = ""
    failure: Failure | None = None
    """On an attempt's commit, what its red checks say together."""
    unproven_tests: tuple[str, ...] = ()
    """On an attempt's commit, the case's failing tests that were skipped, dropped or red."""
    not_run: str = ""
    """On an attempt's commit, why a passing check proves nothing: it did not run what failed."""
    differs: str = ""
    """On an attempt's commit, what its run cannot show, as a clause to follow "Not proved: "."""
    why_absent: str = ""
    """On an attempt's commit, the likely reason that a check did not start, and its cure."""
    run_versions: tuple[str, ...] = ()
    """The workflow runs that were read, as `Notice.version` names them."""

    def having(self, state: State) -> tuple[Check, ...]:
        return tuple(check for check in self.checks if check.state is state)

    @property
    def red(self) -> tuple[Check, ...]:
        return self.having(State.FAILED)

    def passed(self, names: tuple[str, ...]) -> bool:
        """Whether there are names, and every one of them ran and passed."""
        unproven = {check.name for check in self.checks if check.state is not State.PASSED}
        proven = {check.name for check in self.checks} - unproven
        return bool(names) and proven.issuperset(names)


class DraftState(StrEnum):
    OPEN = "open"
    CLOSED = "closed"
    MERGED = "merged"


@dataclass(frozen=True)
class Draft:
    number: int
    url: str
    target: str
    """The branch that it would merge into."""
    tip: str
    tree: str = ""
    state: DraftState = DraftState.OPEN
    conflicts: bool = False
    do_not_merge: bool = False
    """It aims at the default branch only to get CI, and carries a pull request's commits."""


@dataclass(frozen=True)
class Merge:
    """A newer commit that the subject is read and tested together with."""

    sha: str
    branch: str
    conflicts: bool = False
    required: bool = False
    """GitHub takes a branch only with this commit in it, since its workflows are newer."""


@dataclass(frozen=True)
class Facts:
    place: Place
    base: Status
    policy: Policy = field(default_factory=Policy)
    config_error: str = ""
    has_model: bool = False
    subject_open: bool = True
    branch: str = ""
    """The subject's branch, where a fix belongs."""
    author: str = ""
    work_in_progress: bool = False
    pull_version: str = ""
    """The subject, if it is a pull request, as `Notice.version` names it."""
    head: Status | None = None
    """The subject's newest commit, where that is not the case's base."""
    upstream: tuple[Status, ...] = ()
    """For a pull request: the tip of its base branch, then the commit that it was tested with."""
    upstream_url: str = ""
    """Where the base branch's own case speaks."""
    draft: Draft | None = None
    trial: Status | None = None
    """The commit of the attempt under test."""
    rewritten: bool = False
    """`head` does not descend from the case's base: someone forced a push."""
    head_has_patch: bool = False
    """Someone has committed the proven patch to the pull request, as from its suggestions."""
    merge: Merge | None = None
    unpushable: str = ""
    """Why GitHub would take no draft for this subject."""
    push_cancels: bool = False
    """Just now, a draft's CI would cancel someone's run of the same concurrency group."""
    branch_deployments: tuple[str, ...] | None = None
    """The deploying jobs that the draft's commit would start on the subject's branch, if read."""
    undone_by: str = ""
    """A commit that took back what Chronos added to the pull request's branch."""
    can_run: bool = False
    """Commands can be run: locally, or through the repository's workflow for them."""
    command: CommandResult | None = None
    """How the case's unfinished command stands."""
    base_branch: str = ""
    """For a pull request, the branch that it would merge into."""
