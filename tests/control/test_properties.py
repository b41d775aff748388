"""A quick slice of benchmarks/controller.py. The rules are in referee.py."""

import pytest

from bot.domain.case import Outcome
from tests.control.chance import replay, simulate

SLICE = 250


@pytest.mark.parametrize("first", range(0, 6 * SLICE, SLICE))
def test_no_order_repeat_or_loss_of_events_breaks_a_rule_or_keeps_a_case_open(first):
    for seed in range(first, first + SLICE):
        try:
            simulate(seed)
        except Exception as error:
            error.add_note(f"simulate({seed}) shows it again.")
            raise


def test_stored_events_replay_to_the_same_decisions():
    for seed in range(40):
        replay(simulate(seed))


def test_a_cancelled_re_run_after_a_lost_diagnosis_is_not_called_green():
    assert simulate(67873).case.outcome is not Outcome.ALREADY_GREEN


def test_a_revert_is_not_offered_once_the_branch_is_reset_to_an_earlier_patch():
    game = simulate(1516)

    offered = [case for _, case, _ in game.log if case.proven and case.draft]
    assert any(case.rechecked for _, case, _ in game.log)
    assert all(case.branch_tip == case.proven.proposal.sha for case in offered)
