from bot.domain.attempt import Verdict
from bot.domain.case import Guard, Outcome, Phase
from bot.domain.diagnosis import Standing
from tests.scenarios.calculator import (
    DIVIDE,
    FILES,
    another_wrong_guess,
    breaks_division,
    the_fix,
    wrong_guess,
)
from tests.scenarios.traces import escalations, pushed, standings, wipe_redis
from tests.scripted_model import edit, patch

WANTS_WHOLE_NUMBERS = {
    "tests/test_pages.py": """\
import unittest

from calculator.divide import divide


class PagesTest(unittest.TestCase):
    def test_pages(self):
        self.assertEqual(divide(9, 2), 4)
"""
}


def test_a_merged_fix_is_not_undone_after_reformatting_an_insertion_and_a_wipe(world):
    repo = world.repo()
    world.model.answers(the_fix)
    repo.push("main", breaks_division)
    world.settle()
    (draft,) = repo.drafts
    draft.merge("squash", days_ago=3)
    world.settle()
    wipe_redis(world)

    moved = '"""Division."""\n\nONE = 1\n\n\ndef divide(\n  a,\n  b,\n):\n  return a/b  # exact\n'
    world.model.answers(patch(edit(DIVIDE, "return a/b", "return a//b")))
    repo.push("main", {DIVIDE: moved} | WANTS_WHOLE_NUMBERS)
    world.settle()

    (hand_over,) = escalations(repo)
    assert f"would undo Chronos's merged pull request {draft.number}" in hand_over
    (both_demands,) = (line for line in hand_over.splitlines() if "was needed for" in line)
    assert "3 != 3.5" in both_demands
    assert "4.5 != 4" in both_demands
    assert pushed(repo) == [draft.head_sha]


def test_the_see_saw_stops_after_one_swing_with_the_draft_left_open(world):
    repo = world.repo()
    world.model.answers(
        patch(edit(DIVIDE, "return a / b", "return a // b"), cause="Pages are whole."),
        patch(edit(DIVIDE, "return a / b", "return float(a) / b"), cause="Halves matter."),
        patch(edit(DIVIDE, "return a / b", "return int(a / b)"), cause="Pages are whole."),
    )
    repo.push("main", WANTS_WHOLE_NUMBERS)
    world.settle()

    (hand_over,) = escalations(repo)
    assert "Mending one failure brings back the other." in hand_over
    (both_demands,) = (line for line in hand_over.splitlines() if line.startswith("| `"))
    assert "test_pages" in both_demands
    assert "test_divide" in both_demands
    assert (len(pushed(repo)), world.model.unused, repo.drafts[0].state) == (2, 1, "open")


def test_a_failed_patch_in_a_new_layout_is_not_run_again(world):
    repo = world.repo()
    disguised = patch(edit(DIVIDE, "return a // b", "# Swapped.\n    return b//a"))
    world.model.answers(wrong_guess, disguised, the_fix)
    repo.open_pull("rounding", breaks_division)
    world.settle()

    assert [attempt.verdict for attempt in world.case.attempts] == [Verdict.RED, Verdict.REFUSED]
    assert world.case.escalation.guard is Guard.CONTRADICTION
    assert len(pushed(repo)) == len(escalations(repo)) == 1


def test_a_reverted_patch_is_never_offered_again_though_a_force_push_hides_the_revert(world):
    repo = world.repo()
    world.model.always(the_fix)
    broken = repo.push("main", breaks_division)
    world.settle()
    (draft,) = repo.drafts
    merge = draft.merge("squash", days_ago=2)
    world.settle()

    repo.ci.pause()
    repo.revert(merge)
    repo.push("main", {"README.md": "A calculator.\n"})
    world.settle()
    repo.push("main", {"NOTES.md": "Start again.\n"}, onto=broken)
    repo.ci.resume()
    world.settle()

    assert standings(world) == [Standing.REJECTED]
    (hand_over,) = escalations(repo)
    assert "rejected in an earlier case" in hand_over

    wipe_redis(world)
    repo.comment_on(repo.tip("main"), "/chronos retry")
    world.settle()
    assert len(world.model.requests) == 3
    assert [sha for sha in pushed(repo) if "a / b" in repo.read(sha, DIVIDE)] == [draft.head_sha]


def test_another_bot_that_resets_the_branch_to_an_old_tree_is_not_fought(world):
    repo = world.repo()
    world.model.answers(wrong_guess, the_fix, another_wrong_guess)
    repo.push("main", breaks_division)
    world.settle()
    (draft,) = repo.drafts
    failed_tree = {DIVIDE: repo.read(pushed(repo)[0], DIVIDE)}

    for number in (1, 2):
        theirs = repo.push(draft.head, failed_tree, f"Reset {number}", "tidy[bot]", onto="main")
        world.settle()

    (hand_over,) = escalations(repo)
    assert "a tree that it has held before" in hand_over
    assert (repo.tip(draft.head), len(pushed(repo)), world.model.unused) == (theirs, 2, 1)


def test_a_closed_draft_means_no_even_on_another_subject_after_a_wipe(world):
    repo = world.repo()
    world.model.always(the_fix)
    first = repo.open_pull("rounding", breaks_division)
    world.settle()
    (draft,) = repo.drafts
    draft.close()
    world.settle()
    first.push({"README.md": "Still red.\n"})
    world.settle()

    assert (world.case.outcome, standings(world)) == (Outcome.DECLINED, [Standing.REJECTED])
    assert draft.head not in repo.branches

    wipe_redis(world)
    repo.open_pull("rounding-again", breaks_division)
    world.settle()
    assert world.cases[-1].escalation.guard is Guard.CONTRADICTION
    assert pushed(repo) == [draft.head_sha]


def test_a_deleted_branch_is_not_pushed_again_until_the_case_is_forgotten(world):
    repo = world.repo()
    world.model.answers(the_fix, the_fix)
    repo.push("main", breaks_division)
    world.settle()
    repo.delete_branch(repo.drafts[0].head)
    world.settle()
    repo.push("main", {"README.md": "Still red.\n"})
    world.settle()

    assert (world.case.outcome, standings(world)) == (Outcome.DECLINED, [Standing.REJECTED])
    assert (list(repo.branches), len(repo.drafts), world.model.unused) == (["main"], 1, 1)

    for command in ("forget", "retry"):
        repo.drafts[0].comment(f"/chronos {command}")
        world.settle()
    assert world.case.outcome is Outcome.FIXED


def test_a_persons_commit_on_the_branch_stops_all_pushes_and_outlives_the_case(world):
    repo = world.repo()
    world.model.answers(the_fix, wrong_guess)
    repo.push("main", breaks_division)
    world.settle()
    (draft,) = repo.drafts
    theirs = draft.push({"calculator/add.py": "def add(a, b):\n    return a - b\n"})
    world.settle()
    draft.comment("/chronos retry")
    world.settle()
    assert world.case.phase is Phase.STOPPED

    repo.push("main", {DIVIDE: FILES[DIVIDE]})
    world.settle()
    assert world.case.outcome is Outcome.ALREADY_GREEN
    assert (repo.tip(draft.head), draft.state, world.model.unused) == (theirs, "open", 1)
