"""A pull request's draft is read, built and proved together with its base branch."""

from bot.domain.case import Outcome
from tests.scenarios.calculator import (
    ADD,
    DIVIDE,
    FILES,
    TEST,
    breaks_division,
    the_fix,
    wrong_guess,
)
from tests.scenarios.world import status_of
from tests.scripted_model import edit, patch
from tests.standin import workflow

CI = ".github/workflows/ci.yml"
CALLER = "calculator/total.py"
NEWER_ON_MAIN = {
    CALLER: "from calculator.add import add\n\n\ndef total():\n    return add(a=1, b=2)\n",
    "tests/test_total.py": (
        "import unittest\n\nfrom calculator.total import total\n\n\n"
        "class TotalTest(unittest.TestCase):\n"
        "    def test_total(self):\n        self.assertEqual(total(), 3)\n"
    ),
}


def pushes_of_chronos(world):
    return [
        call for call in world.github.calls if "POST" in call.line and "receive-pack" in call.line
    ]


def test_a_clash_with_the_base_is_read_and_proved_on_the_merge(world):
    repo = world.repo()
    repo.push("rename", {ADD: "def add(x, y):\n    return x + y\n"})
    repo.push("main", NEWER_ON_MAIN)
    world.settle()
    needless = patch(edit(ADD, "x + y", "y + x"), cause="The order is wrong.")
    world.model.answers(needless, patch(edit(CALLER, "a=1, b=2", "x=1, y=2")))
    pull = repo.open_pull("rename")
    world.settle()

    (draft,) = repo.drafts
    assert "add(a=1, b=2)" in world.model.requests[0].text
    assert [run.conclusion for run in draft.runs] == ["failure", "success"]
    assert "The commit also merges `main`" in status_of(pull)
    assert draft.base == "rename"
    draft.merge()
    world.settle()
    assert pull.runs[-1].conclusion == "success"


def test_a_check_that_depends_on_the_base_branch_is_proved_against_that_branch(world):
    only_into_main = f'[ "$GITHUB_BASE_REF" != main ] || {TEST}'
    repo = world.repo(files=FILES | {CI: workflow(only_into_main)}, test=None)
    world.model.answers(wrong_guess, the_fix)
    pull = repo.open_pull("rounding", breaks_division)
    world.settle()

    (draft,) = repo.drafts
    assert [run.conclusion for run in draft.runs] == ["failure", "success"]
    assert (draft.base, draft.changed_files) == ("rounding", [DIVIDE])
    assert "Not proved" not in status_of(pull)


def test_a_branch_that_lags_behind_a_workflow_change_gets_a_draft_that_github_takes(world):
    repo = world.repo()
    repo.push("rounding", breaks_division)
    repo.push("main", {CI: workflow(f"{TEST} -v")})
    world.settle()
    world.model.answers(the_fix)
    pull = repo.open_pull("rounding")
    world.settle()

    (draft,) = repo.drafts
    assert repo.read(draft.head, CI) == repo.read("main", CI)
    assert "A fix passes CI" in status_of(pull)
    assert len(pushes_of_chronos(world)) == 1


def test_a_pull_request_that_edits_a_workflow_gets_unverified_suggestions_and_no_push(world):
    repo = world.repo()
    world.model.answers(the_fix)
    pull = repo.open_pull("rounding", breaks_division | {CI: workflow(f"{TEST} -v")})
    world.settle()

    (suggestion,) = pull.review_comments
    assert "Unverified" in suggestion.body
    assert "return a / b" in suggestion.body
    assert "workflows differ" in status_of(pull)
    assert (world.case.outcome, pushes_of_chronos(world)) == (Outcome.SUGGESTED, [])
