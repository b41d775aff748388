"""A patch arrives where a person can act on it."""

import re

from bot.domain.case import Outcome
from tests.scenarios.calculator import DIVIDE, FILES, breaks_division, the_fix
from tests.scenarios.talk import green_draft
from tests.scenarios.world import visible
from tests.scripted_model import Gate, edit, patch
from tests.standin import workflow


def test_a_small_proven_patch_can_be_committed_from_its_suggestion(world):
    repo = world.repo()
    world.model.answers(the_fix)
    pull = repo.open_pull("rounding", breaks_division)
    world.settle()
    (draft,), (review,) = repo.drafts, pull.reviews
    assert f"#{draft.number}" in visible(review.body)

    pull.commit_suggestions(review.comments)
    world.settle()

    assert repo.read("rounding", DIVIDE) == FILES[DIVIDE]
    assert (draft.state, sorted(repo.branches)) == ("closed", ["main", "rounding"])
    assert world.case.outcome == "fixed" and "has Chronos's patch" in world.case.reason


def test_a_proven_patch_outside_the_diff_comes_as_a_draft_alone(world):
    caller = {DIVIDE: "from calculator.exact import exact as divide\n"}
    repo = world.repo(
        files=FILES | {"calculator/exact.py": "def exact(a, b):\n    return a // b\n"}
    )
    world.model.answers(patch(edit("calculator/exact.py", "a // b", "a / b")))
    pull = repo.open_pull("reuse", caller)
    world.settle()

    assert (world.case.outcome, pull.reviews) == (Outcome.FIXED, [])


def test_a_patch_held_for_the_default_branch_is_shown_in_an_issue_and_approved_there(world):
    preview = workflow("true", name="Preview", job="deploy", on="pull_request")
    repo = world.repo(files=FILES | {".github/workflows/preview.yml": preview})
    world.model.answers(the_fix)
    repo.push("main", breaks_division)
    world.settle()
    (issue,) = repo.issues
    assert "+    return a / b" in issue.body and repo.drafts == []

    issue.comment(re.search(r"`(/chronos approve[^`]*)`", issue.body)[1])
    world.settle()
    repo.drafts[0].merge()
    world.settle()

    assert (world.case.outcome, issue.state) == (Outcome.FIXED, "closed")


def test_without_access_to_teams_the_author_is_asked_for_the_review(world):
    world.github.manifest["default_permissions"].pop("members")
    _, draft = green_draft(world, reviewers=["acme/core"])

    assert (draft.reviewers, draft.team_reviewers) == (["maintainer"], [])


def test_a_case_stays_in_its_repository_when_a_public_one_takes_the_name(world):
    repo = world.repo()
    world.model.answers(answer := Gate(the_fix))
    repo.push("main", breaks_division)
    assert answer.reached.wait(60)
    repo.rename("acme/private-calculator")
    namesake = world.github.create_repo("acme/calculator", FILES, private=False)
    answer.release()
    world.settle()

    assert world.case.outcome is Outcome.FIXED and len(repo.drafts) == 1
    assert (namesake.comments, namesake.numbered, list(namesake.branches)) == ([], [], ["main"])


def test_suggestions_are_taken_back_when_their_patch_is_replaced_or_applied(world):
    repo = world.repo()
    world.model.answers(
        the_fix, patch(edit(DIVIDE, "a / b", "(a / b)"), message="Keep the fraction.")
    )
    pull = repo.open_pull("rounding", breaks_division)
    world.settle()
    pull.comment("/chronos fix put it in brackets")
    world.settle()

    old, new = pull.review_comments
    assert old.body.startswith("No longer offered") and "```suggestion" not in old.body
    assert "```suggestion\n    return (a / b)" in new.body
    assert world.case.last.proposal.message == "Keep the fraction"

    world.redis.flushall()
    pull.comment("/chronos apply")
    world.settle()
    assert new.body.startswith("No longer offered") and "```suggestion" not in new.body
