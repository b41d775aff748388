"""What a repository can set in `.github/chronos.yml`."""

from collections.abc import Iterable
from fnmatch import fnmatchcase
from glob import escape
from typing import Annotated, Literal

from pydantic import BaseModel, ConfigDict, Field

CONFIG_PATH = ".github/chronos.yml"

Login = Annotated[str, Field(pattern=r"^@?[A-Za-z0-9][\w-]*(/[\w.-]+)?$")]


class Policy(BaseModel):
    """Chronos's settings for one repository."""

    model_config = ConfigDict(
        frozen=True, extra="forbid", use_attribute_docstrings=True, allow_inf_nan=False
    )

    mode: Literal["fix", "comment"] = "fix"
    """`comment` diagnoses and shows patches, but never pushes or re-runs."""
    approve_every_patch: bool = False
    """Hold every patch until a maintainer approves it."""
    ignore_checks: tuple[str, ...] = ()
    """Names of checks to leave alone. `*` matches any text."""
    protected_paths: tuple[str, ...] = ()
    """Paths that no patch may touch, beyond the built-in ones."""
    notify: tuple[Login, ...] = ()
    """People and teams to mention in an escalation."""
    reviewers: tuple[Login, ...] = ()
    """People and teams to ask for a review of a green draft."""

    fixers: dict[str, str] = {}
    """Commands that mend checks, by the check's name. `*` matches any text."""
    apply_fixers: bool = False
    """Add a fixer's proven result to the pull request's own branch."""
    model_may_run: bool = False
    """Let the model run commands, in the repository's workflow for fixers."""
    test_updates: Literal["push", "ask"] = "push"
    """`ask` holds a patch that updates a pull request's tests, instead of testing it."""
    allow_deployments: tuple[str, ...] = ()
    """Deploying jobs that a draft may start without approval. `*` matches any text."""

    attempts: int = Field(default=5, ge=1, le=20)
    """Patches to try in a case."""
    extra_attempts: int = Field(default=3, ge=0, le=20)
    """Further attempts that progress can earn, one each time."""
    ci_runs: int = Field(default=12, ge=1, le=200)
    """CI runs that a case can start, probes and re-runs included."""
    tokens: int = Field(default=400_000, ge=0)
    """Model tokens for a case."""
    model_calls: int = Field(default=60, ge=0)
    """Model calls for a case."""
    case_minutes: float = Field(default=360, gt=0)
    """How long a case can work before it hands over."""
    max_files: int = Field(default=8, ge=1)
    """Files in a model's patch."""
    max_lines: int = Field(default=200, ge=1)
    """Added and removed lines in a model's patch."""
    min_confidence: float = Field(default=0.3, ge=0, le=1)
    """Below this, Chronos hesitates instead of pushing."""

    open_cases: int = Field(default=10, ge=1)
    """Cases that can be making patches, or holding a draft, at once."""
    daily_tokens: int = Field(default=5_000_000, ge=0)
    """Model tokens for the repository in a UTC day."""
    default_branch_share: float = Field(default=0.3, ge=0, le=1)
    """The part of `open_cases` and `daily_tokens` that only the default branch can use."""

    quiet_minutes: float = Field(default=10, ge=0)
    """How long a red pull request is left to its author."""
    base_wait_minutes: float = Field(default=15, ge=0)
    """How long to wait for running checks on a red commit, or on a pull request's base."""
    ci_start_minutes: float = Field(default=5, gt=0)
    """How long CI has to start on a pushed patch."""
    ci_minutes: float = Field(default=120, gt=0)
    """How long CI has to finish."""
    transient_minutes: float = Field(default=30, ge=0)
    """How long to watch a failure that may pass by itself."""
    watch_hours: float = Field(default=24, ge=0)
    """How long after a merge a related failure counts against the fix."""
    recent_days: float = Field(default=14, ge=0)
    """How long a merged Chronos change is protected from being undone."""
    long_red_days: float = Field(default=7, gt=0)
    """A check that has been red for this long is left alone."""
    idle_days: float = Field(default=30, gt=0)
    """A case that has waited this long for a person is closed."""

    flaky_passes: int = Field(default=5, ge=2, le=5)
    """Passes that prove a fix for a flaky test."""
    flakes_before_case: int = Field(default=3, ge=1)
    """Commits on which a test must flake, within `recent_days`, to get a case of its own."""

    def ignores(self, check: str) -> bool:
        # A check that an action posts has no workflow in its name, but may be listed with one.
        without_workflow = {each.lower().partition(" / ")[2] for each in self.ignore_checks}
        return is_named(check, self.ignore_checks) or check.lower() in without_workflow


def is_named(check: str, globs: Iterable[str]) -> bool:
    # Check names are full of brackets and question marks, so only `*` is special.
    patterns = (escape(pattern).replace("[*]", "*") for pattern in globs)
    names = (check.lower(), check.lower().partition(" / ")[2])  # "workflow / job", or "job"
    return any(fnmatchcase(name, p.lower()) for p in patterns for name in names if name)
