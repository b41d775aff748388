"""Where a rule asks for signatures, GitHub signs Chronos's commits."""

from bot.domain.case import Outcome
from tests.scenarios.calculator import DIVIDE, FILES, breaks_division, the_fix, wrong_guess


def test_each_attempt_is_signed_once_and_the_draft_can_be_merged(world):
    repo, github = world.repo(), world.github
    repo.require_signatures = {"main"}
    github.faults.fail("POST .*git-receive-pack", times=2, after=True)
    world.model.answers(wrong_guess, the_fix)
    repo.push("main", breaks_division)
    world.settle()
    (draft,) = repo.drafts
    proven = draft.head_sha
    assert world.case.proven.proposal.sha == proven and draft.runs[-1].head_sha == proven

    draft.merge()
    world.settle()

    assert sum(call.line.endswith("/git/commits") for call in github.calls) == 2
    assert (world.case.outcome, list(repo.branches)) == (Outcome.FIXED, ["main"])


def test_the_commit_put_on_a_persons_branch_is_signed_too(world):
    repo = world.repo()
    repo.classic_signatures = {"main"}
    world.model.answers(the_fix)
    pull = repo.open_pull("rounding", breaks_division)
    head = pull.head_sha
    world.settle()
    pull.comment("/chronos apply")
    world.settle()

    assert repo.read("rounding", DIVIDE) == FILES[DIVIDE]
    assert repo.git.parent(pull.head_sha) == head and repo.unsigned(pull.head_sha, [head]) == []
