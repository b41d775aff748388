"""A repository without commit comments, issues or pull requests still hears from Chronos."""

import pytest

from bot.domain.case import Outcome
from bot.domain.subject import ESCALATION_LABEL
from tests.scenarios.calculator import FILES, breaks_division, the_fix
from tests.scenarios.world import status_of
from tests.scripted_model import abstention


def test_without_commit_comments_a_fix_is_told_in_its_draft_alone(world):
    repo = world.repo()
    repo.has_commit_comments = False
    world.model.answers(the_fix)
    repo.push("main", breaks_division)
    world.settle()

    (draft,) = repo.drafts
    assert world.case.outcome is Outcome.FIXED and repo.issues == []
    assert "It rounds the quotient down." in draft.bot_comments[-1].body


def test_without_commit_comments_a_diagnosis_gets_an_issue_until_the_branch_is_green(world):
    repo = world.repo(mode="comment")
    repo.has_commit_comments = False
    world.model.always(the_fix)
    repo.push("main", breaks_division)
    world.settle()
    (issue,) = repo.issues
    assert "test_divide" in status_of(issue) and issue.state == "open"

    repo.push("main", FILES)
    world.settle()
    assert (repo.issues, issue.state) == ([issue], "closed")


@pytest.mark.parametrize("has_commit_comments", [True, False])
def test_without_issues_the_hand_over_goes_to_the_commit_or_its_pull_request(
    world, has_commit_comments
):
    repo = world.repo(notify=["alice"], protected_paths=["calculator/"])
    repo.has_issues, repo.has_commit_comments = False, has_commit_comments
    world.model.always(abstention("Either could be meant.", question="Should it round?"))
    repo.ci.pause()
    pull = repo.open_pull("rounding", breaks_division)
    red = pull.merge("squash")
    repo.ci.resume()
    world.settle()

    said = repo.commit_comments(red) if has_commit_comments else pull.bot_comments
    (hand_over,) = (each for each in said if "@alice" in each.body)
    assert "Should it round?" in hand_over.body
    assert (ESCALATION_LABEL in pull.labels) is not has_commit_comments


def test_without_pull_requests_the_patch_is_shown_on_the_commit_and_no_branch_stays(world):
    repo = world.repo()
    repo.has_pull_requests = False
    world.model.answers(the_fix)
    red = repo.push("main", breaks_division)
    world.settle()

    assert "Pull requests are switched off" in status_of(repo, red)
    assert "+    return a / b" in status_of(repo, red) and list(repo.branches) == ["main"]
