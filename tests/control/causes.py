"""A world in which checks fail for reasons, so that a claim can be held against the truth.

A commit holds defects, and a patch takes some away and may add others. What CI shows follows from
that. It shows less than the truth where a run lacks the base branch, or a job hides a failing test.
"""

from collections.abc import Callable
from dataclasses import dataclass, field, replace

from bot.control import proof
from bot.domain import effects
from bot.domain.attempt import Proposal, Purpose, Strategy
from bot.domain.case import Case
from bot.domain.facts import Facts, Merge
from bot.domain.failure import Category, Failure, Frame
from tests.control.ci import GATE, PAPERWORK, REPORTER, SIGN_OFF, Job, Script
from tests.control.world import Idea, World


@dataclass(frozen=True, order=True)
class Defect:
    name: str
    check: str = "test"
    is_flaky: bool = False
    needs_the_base: bool = False
    """It shows only in the merge with the pull request's base."""


A, B, C = Defect("a"), Defect("b"), Defect("c")
STYLE = Defect("style", "lint")
FLAKE = Defect("flake", is_flaky=True)
CLASH = Defect("clash", needs_the_base=True)
Defects = frozenset[Defect]


@dataclass(frozen=True)
class Patch:
    mends: Defects = frozenset()
    adds: Defects = frozenset()
    hides: bool = False
    """The test job passes, whatever its tests do."""

    def then(self, later: "Patch") -> "Patch":
        adds = (self.adds - later.mends) | later.adds
        return Patch(self.mends | later.mends, adds, self.hides or later.hides)

    def leaves(self, defects: Defects) -> Defects:
        return frozenset(d for d in (defects - self.mends) | self.adds if not d.is_flaky)

    def __str__(self) -> str:
        mends, adds = ([d.name for d in sorted(each)] for each in (self.mends, self.adds))
        return f"mends {mends}, adds {adds}" + ", hides" * self.hides


def failure_of(defects: list[Defect]) -> Failure:
    name = "+".join(defect.name for defect in defects)
    is_lint = defects[0].check == "lint"
    tests = () if is_lint else tuple(f"test_{defect.name}" for defect in defects)
    category = Category.LINT if is_lint else Category.TEST
    return Failure(name, category, f"{name} fails", name, tests, (Frame("src/app.py"),), "", 3)


@dataclass
class CausalWorld(World):
    defects: Defects = frozenset({A})
    """Of the next commit that the subject gets."""
    write: Callable[[Defects], Patch | None] = lambda seen: Patch(seen)
    """The model's patch for the defects that it can see. None abstains."""
    extras: Script = field(default_factory=dict)
    """Checks that are not about the code."""
    has_gate: bool = False
    has_second_job: bool = False
    cancels_first_run: bool = False
    conflicts_with_base: bool = False
    held: dict[str, Defects] = field(default_factory=dict)
    patches: dict[str, Patch] = field(default_factory=dict)

    def push(self, checks: Script | None = None) -> None:
        super().push(self._script(self.defects, is_first=not self.commits))
        self.held[self.head] = self.defects

    def still_red_after_merging(self, proposal: Proposal, head: str) -> set[str]:
        return {defect.check for defect in self.patches[proposal.sha].leaves(self.held[head])}

    def take_commit(self, proposal: Proposal) -> None:
        self.defects = self.held[proposal.sha] = self.patches[proposal.sha].leaves(self.defects)
        super().take_commit(proposal)

    def _script(self, defects: Defects, hides: bool = False, is_first: bool = False) -> Script:
        checks: Script = {}
        for check in ("test", "lint"):
            found = [defect for defect in sorted(defects) if defect.check == check]
            steady = [defect for defect in found if not defect.is_flaky]
            first, later = (failure_of(each) if each else Job.PASSES for each in (found, steady))
            checks[check] = (first, *[later] * 30)
            if check == "test" and self.has_second_job:
                checks["test again"] = (later,)
            if check == "test" and hides and steady:
                checks |= dict.fromkeys(set(checks), (Job.SKIPS_THE_TEST,))
        if is_first and self.cancels_first_run and checks["lint"][0] is Job.PASSES:
            checks["lint"] = (Job.IS_CANCELLED, *[Job.PASSES] * 30)
        if self.has_gate:
            is_red = any(does[0] is not Job.PASSES for does in checks.values())
            checks[GATE] = (failure_of([Defect("gate", "lint")]) if is_red else Job.PASSES,)
        return checks | self.extras

    def _facts(self, case: Case) -> Facts:
        merge = Merge(self.upstream, "main", self.conflicts_with_base) if self.upstream else None
        return replace(super()._facts(case), merge=merge)

    def _idea(self, case: Case, task: effects.Investigate, under: Proposal | None) -> Idea | None:
        below = self.patches[under.sha] if under else Patch()
        seen = below.leaves(self._seen(case, case.base))
        if task.strategy is Strategy.MODEL and task.purpose is Purpose.FIX:
            step = self.write(seen)
        elif task.strategy is Strategy.FIXER:
            step = Patch(seen & {STYLE})
        elif task.strategy is Strategy.REVERT:
            step = Patch(seen if 0 in task.hunks else frozenset())
        else:
            step = None
        if step is None:
            is_model = task.strategy is Strategy.MODEL
            return Idea("", abstention="Nothing else fits.") if is_model else None
        self._next = below.then(step)
        return Idea(f"{task.strategy} {task.hunks or ''}{step} on {below}")

    def _built(self, case: Case, name: str, base: str, checks: Script, like: str = "") -> str:
        patch = self.patches[like] if like else self._next
        sha = self.commit(f"{name} on {base}", self._script(frozenset()))
        self.patches[sha] = patch
        self.ci.scripts[sha] = self._script(patch.leaves(self._seen(case, base)), patch.hides)
        return sha

    def _seen(self, case: Case, base: str) -> Defects:
        """What the model reads and what a draft's CI tests, as the controller has chosen them."""
        has_the_base = bool(proof.base_to_test_with(case))
        return frozenset(d for d in self.held[base] if has_the_base or not d.needs_the_base)


EXTRAS: list[Script] = [
    *[{}] * 4,
    {PAPERWORK: (failure_of([Defect("label", "lint")]),)},
    {REPORTER: (failure_of([Defect("report")]),)},
    {"dco": (SIGN_OFF,)},
    {"cla": (Job.NEEDS_APPROVAL,)},
]
