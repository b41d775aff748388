from collections.abc import Callable
from itertools import combinations
from random import Random

import pytest

from bot.control.revert_search import Hunks, next_probe, smallest_green, with_result
from bot.domain.attempt import Regression
from bot.domain.case import Outcome
from bot.domain.policy import Policy
from tests.control.ci import BUILD, GREEN, script
from tests.control.game import Game
from tests.control.world import Idea, World


def search(count: int, is_green: Callable[[set[int]], bool]) -> tuple[Hunks | None, int]:
    regression = Regression("red", "green", (("app.py", 1),) * count)
    while probe := next_probe(regression):
        assert probe not in dict(regression.results)
        regression = with_result(regression, probe, is_green(set(probe)))
    return smallest_green(regression), len(regression.results)


def test_the_prime_suspect_costs_one_probe():
    assert search(64, {0}.issubset) == ((0,), 1)


def test_any_one_of_64_hunks_is_found_in_at_most_12_probes():
    for culprit in range(64):
        found, probes = search(64, {culprit}.issubset)
        assert found == (culprit,)
        assert probes <= 12


def test_any_two_of_64_hunks_are_found_in_at_most_25_probes():
    for culprits in combinations(range(64), 2):
        found, probes = search(64, set(culprits).issubset)
        assert found == culprits
        assert probes <= 25


def test_the_result_is_green_and_has_no_spare_hunk_however_hunks_mask_each_other():
    random = Random(1)
    for _ in range(400):
        count, share = random.randint(1, 7), random.choice((0.05, 0.3, 0.7))
        sets = (frozenset(c) for n in range(1, count + 1) for c in combinations(range(count), n))
        green = {hunks for hunks in sets if len(hunks) == count or random.random() < share}
        found, _ = search(count, green.__contains__)
        assert set(found) in green
        assert not any(set(found) - {spare} in green for spare in found)


def test_a_lone_hunk_is_found_even_though_reverting_everything_is_red():
    assert search(6, lambda hunks: hunks == {4})[0] == (4,)


@pytest.mark.parametrize("count", [0, 1, 64])
def test_the_search_gives_up_soon_when_no_revert_is_green(count):
    found, probes = search(count, lambda hunks: False)
    assert found is None
    assert probes <= 12


@pytest.mark.parametrize("runs", [1, 2, 3, 5, 6, 7, 8, 12, 30])
def test_out_of_runs_it_offers_the_smallest_green_set_so_far(runs):
    def reverted(hunks):
        return Idea(str(hunks), GREEN if {5, 11}.issubset(hunks) else script(test=BUILD))

    world = World(policy=Policy(ci_runs=runs), base=script(test=BUILD), has_model=False)
    world.hunks, world.reverted = 40, reverted
    case = Game(world).settle()

    green = [p.hunks for p in world.pushed if {5, 11}.issubset(p.hunks)]
    assert len(world.pushed) <= runs
    assert case.outcome is Outcome.MITIGATED
    assert case.proven.proposal.hunks == min(green, key=len) == world.pushed[-1].hunks
    assert case.regression.minimal == (runs == 30)
