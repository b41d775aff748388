"""A simulated CI. Its own record of what ran is the truth that the controller is held to."""

from dataclasses import dataclass, field, replace
from enum import Enum, auto
from math import inf

from bot.domain.command import Fixer
from bot.domain.facts import Check, Role, State, Status, Symptom
from bot.domain.failure import Category, Failure, Frame, Suggestion


def _failure(name: str, category: Category, *tests: str, **fields) -> Failure:
    fields = {"step_number": 3, "frames": (Frame("src/app.py"),), **fields}
    return Failure(name, category, f"{name} went wrong", f"{name} went wrong", tests, **fields)


BUG = _failure("bug", Category.TEST, "test_a", "test_b", "test_c")
LESS_OF_IT = _failure("less", Category.TEST, "test_a", "test_b")
LEAST_OF_IT = _failure("least", Category.TEST, "test_a")
OTHER_BUG = _failure("other", Category.TEST, "test_x", "test_y", "test_z")
LATER_STEP = _failure("later", Category.OTHER, step_number=4)
BUILD = _failure("build", Category.COMPILE, step_number=2)
STYLE = _failure("style", Category.LINT, suggestions=(Suggestion("src/app.py", 1, "a", "b"),))
LOCK_FILE = _failure("lock", Category.DEPENDENCY, remedy="uv lock")
OUTAGE = _failure("outage", Category.INFRASTRUCTURE)
SIGN_OFF = _failure("sign-off", Category.OTHER, unpatchable="Sign the commit off.")
WORDLESS = Failure("wordless", Category.OTHER, "", "")
PREDICTION = "the total is 7"
AS_PREDICTED = replace(BUG, excerpt=f"bug went wrong: {PREDICTION}")
REPRODUCED = replace(_failure("report", Category.TEST, "test_new"), excerpt=PREDICTION)
MISTAKEN_TEST = replace(REPRODUCED, headline="NameError: total", frames=())

OFF_DRAFTS = "nightly"
"""The check that no draft runs."""
GATE, REPORTER, PAPERWORK = "all green", "report", "label"
ROLES = {GATE: Role.GATE, REPORTER: Role.REPORTER, PAPERWORK: Role.PAPERWORK}
FORMATTER = Fixer("format src")


class Job(Enum):
    """What a job can do besides fail."""

    PASSES = auto()
    SKIPS_THE_TEST = auto()
    IS_CANCELLED = auto()
    NEVER_STARTS = auto()
    HANGS = auto()
    NEEDS_APPROVAL = auto()


Script = dict[str, tuple[Job | Failure, ...]]
"""What each check does on a commit, run after run, starting over at the end."""

GREEN: Script = {"test": (Job.PASSES,), "lint": (Job.PASSES,)}
STATES = {
    Job.PASSES: State.PASSED,
    Job.SKIPS_THE_TEST: State.PASSED,
    Job.IS_CANCELLED: State.VOID,
    Job.HANGS: State.PENDING,
    Job.NEEDS_APPROVAL: State.BLOCKED,
}


def script(**checks: Job | Failure | tuple[Job | Failure, ...]) -> Script:
    """Green, but for these."""
    return GREEN | {name: does if type(does) is tuple else (does,) for name, does in checks.items()}


@dataclass(frozen=True)
class Execution:
    does: Job | Failure
    check: Check
    appears: float
    ends: float


@dataclass
class CI:
    now: float = 1_800_000_000
    lag: float = 0
    """Until a run shows, a commit has no checks, or still has those of its last run."""
    seconds: float = 0
    rerunnable: bool = True
    hides_waiting_jobs: bool = False
    tests_merge: bool = False
    has_fixers: bool = False
    busy_until: float = 0
    """Until then a team's run is under way, which any run of Chronos's would cancel."""
    scripts: dict[str, Script] = field(default_factory=dict)
    history: dict[str, dict[str, list[Execution]]] = field(default_factory=dict)
    jobs: int = 0

    def start(self, sha: str, names: list[str] | None = None) -> None:
        history = self.history.setdefault(sha, {})
        for name in names or self.scripts[sha]:
            turns, earlier = self.scripts[sha][name], history.setdefault(name, [])
            does = turns[len(earlier) % len(turns)]
            if does is Job.NEVER_STARTS:
                continue
            self.jobs += 1
            check = Check(
                name,
                STATES[does] if isinstance(does, Job) else State.FAILED,
                self.jobs,
                symptom=None if isinstance(does, Job) else Symptom.of(does),
                rerunnable=self.rerunnable,
                runs_on_drafts=name != OFF_DRAFTS,
                role=Role.CODE if isinstance(does, Job) else ROLES.get(name, Role.CODE),
                tests_merge=self.tests_merge,
                fixer=FORMATTER if self.has_fixers and name == "lint" else None,
            )
            seconds = inf if does is Job.HANGS else self.seconds * (1 if name == "test" else 0.5)
            appears = self.now + self.lag
            earlier.append(Execution(does, check, appears, appears + seconds))

    def latest(self, sha: str) -> list[Execution]:
        visible = (
            [run for run in runs if run.appears <= self.now]
            for runs in self.history.get(sha, {}).values()
        )
        return [runs[-1] for runs in visible if runs]

    def status(self, sha: str) -> Status:
        latest = self.latest(sha)
        ended = [run for run in latest if run.ends <= self.now]
        waiting = [run.check for run in latest if run.ends > self.now]
        checks = [run.check for run in ended]
        if self.now < self.busy_until:
            checks = [replace(check, rerun_cancels=True) for check in checks]
        if not self.hides_waiting_jobs:
            checks += [Check(check.name, State.PENDING, check.id) for check in waiting]
        skipped = any(run.does is Job.SKIPS_THE_TEST for run in ended)
        return Status(
            sha,
            tuple(checks),
            running=bool(waiting),
            tree=f"tree-{sha}",
            failure=next((run.does for run in ended if isinstance(run.does, Failure)), None),
            unproven_tests=("test_a",) if skipped else (),
        )

    def results(self, sha: str, name: str) -> list[Job | Failure]:
        """How each finished run of a check ended, whether or not anyone looked."""
        runs = self.history.get(sha, {}).get(name, ())
        return [run.does for run in runs if run.ends <= self.now]
