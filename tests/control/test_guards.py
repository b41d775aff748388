"""Each guard is switched off in turn, and the simulation or an example has to notice."""

from collections.abc import Callable

import pytest

from bot.control import (
    admission,
    after_merge,
    bounds,
    contradiction,
    endings,
    fixers,
    hesitation,
    holds,
    kept_patch,
    new_failures,
    progress,
    proof,
    reruns,
    verdict,
)
from bot.domain.case import Guard, Outcome
from bot.domain.effects import Investigate
from bot.domain.fingerprint import Edit
from bot.domain.policy import Policy
from tests.control.chance import simulate
from tests.control.ci import BUG, OTHER_BUG
from tests.control.examples import THE_FIX, played, wrong
from tests.control.violation import Violation
from tests.control.world import Idea

MOST_SEEDS = 3000


def test_two_patches_to_the_same_code_that_trade_failures_are_escalated():
    edits = (Edit((1,), (2,)),)
    game = played(wrong("raise", OTHER_BUG, edits=edits), wrong("lower", edits=edits), THE_FIX)

    assert game.pushed == ["raise", "lower"]
    assert game.case.escalation.guard is Guard.CONTRADICTION
    assert [BUG.headline in demand for demand in game.case.escalation.demands] == [True, False]


def test_after_two_failures_the_allowed_size_halves():
    game = played(wrong("one"), wrong("two"), Idea("big", lines=150))

    limits = [
        (task.max_files, task.max_lines) for task in game.effects(Investigate) if task.max_files
    ]
    assert game.pushed == ["one", "two"]
    assert limits == [(8, 200), (8, 200), (4, 100)]


def test_each_failure_lowers_the_confidence_in_the_next_patch():
    game = played(wrong("one"), wrong("two"), THE_FIX)

    first, second, third = (attempt.confidence.value for attempt in game.case.attempts)
    assert first > second > third
    assert game.case.outcome is Outcome.FIXED


def test_three_attempts_without_progress_end_the_models_turn():
    game = played(wrong("one"), wrong("two"), wrong("three"), THE_FIX, policy=Policy(attempts=9))

    assert game.pushed == ["one", "two", "three"]
    assert game.case.escalation.guard is Guard.RETRY_BOUND


def nothing(*_, **__):
    return None


def yes(*_, **__):
    return True


def switch_off(monkeypatch, guard: Callable, stand_in: Callable) -> None:
    # Its code is swapped, so that it is off under every name and in every table that holds it.
    monkeypatch.setattr(guard, "__code__", stand_in.__code__)


RULES = [
    (contradiction.repeats, nothing, "no failed patch is attempted twice"),
    (contradiction.undoes, nothing, "Chronos does not undo itself"),
    (bounds.out_of_attempts, nothing, "attempts are bounded"),
    (bounds.runs_left, lambda case: 99, "CI runs are bounded"),
    (bounds.out_of_time, nothing, "time is bounded"),
    (bounds.out_of_tokens, nothing, "tokens are bounded"),
    (bounds.out_of_calls, nothing, "model calls are bounded"),
    (bounds.size_limit, lambda case: (99, 999), "a patch's size is bounded"),
    (hesitation.is_doubtful, nothing, "below the bar, nothing is pushed"),
    (holds._lint_refusal, nothing, "a refused patch is not pushed"),
    (holds.why_held, nothing, "a held patch needs its own approval"),
    (admission.obeys_steering, yes, "a maintainer's limits hold"),
    (proof.is_proof, yes, "green needs proof"),
    (verdict._needs_more_passes, nothing, "a flaky test needs several passes"),
    (after_merge.guard, nothing, "a failure after a merge goes to a person"),
    (endings._written_to, nothing, "someone else's commit stops all pushes"),
    (endings._declined, nothing, "no means no"),
    (endings._withdrawn, nothing, "no stale work"),
    (reruns.rerun_marks, lambda case, check: (), "a commit is re-run once"),
    (kept_patch._can_return, nothing, "a proven fix survives any later failure"),
    (new_failures.resumes, nothing, "merging a fix turns the failed checks green"),
    (new_failures._outdates_the_patch, nothing, "a forced push rebuilds"),
    (proof.base_to_test_with, nothing, "merging a fix turns the failed checks green"),
    (reruns._is_steady, yes, "a flake is never fixed"),
    (progress.is_chore, nothing, "a style failure never leads to a revert"),
    (holds._is_explained, yes, "checking less needs a reason"),
    (holds.deployments, nothing, "a held patch needs its own approval"),
    (fixers.model_may_run, yes, "commands need leave"),
    (
        kept_patch._applies_by_itself,
        yes,
        "a person's branch gets only what was proved and asked for",
    ),
]
EXAMPLES = [
    (
        contradiction.see_saw,
        nothing,
        test_two_patches_to_the_same_code_that_trade_failures_are_escalated,
    ),
    (bounds.stalled, nothing, test_three_attempts_without_progress_end_the_models_turn),
    (bounds.failures, lambda case: [], test_after_two_failures_the_allowed_size_halves),
    (bounds.failures, lambda case: [], test_each_failure_lowers_the_confidence_in_the_next_patch),
]


@pytest.mark.parametrize(("guard", "stand_in", "rule"), RULES, ids=[row[2] for row in RULES])
def test_without_its_guard_the_simulation_breaks_a_rule(monkeypatch, guard, stand_in, rule):
    switch_off(monkeypatch, guard, stand_in)

    def broken_by(seed: int) -> str:
        try:
            simulate(seed)
        except Violation as violation:
            return str(violation)
        return ""

    assert rule in map(broken_by, range(MOST_SEEDS))


@pytest.mark.parametrize(("guard", "stand_in", "example"), EXAMPLES)
def test_without_its_guard_an_example_fails(monkeypatch, guard, stand_in, example):
    switch_off(monkeypatch, guard, stand_in)

    with pytest.raises(AssertionError):
        example()
