from time import time

from bot.domain.case import Outcome, Phase
from bot.memory import Memory
from tests.scenarios.calculator import DIVIDE, FILES, breaks_division, guess, wrong_guess
from tests.scenarios.talk import green_draft, heard
from tests.scenarios.world import status_of, visible
from tests.scripted_model import edit, patch

CONVENTION = "Commit subjects start with the package's name and a colon."


def test_the_green_draft_is_one_tidy_commit_and_merging_it_earns_trust(world):
    repo = world.repo(files=FILES | {"AGENTS.md": CONVENTION})
    message = "calculator: keep the fraction\n\nFloor division lost it."
    world.model.answers(wrong_guess, guess("a / b", message=message))
    red = repo.push("main", breaks_division, by="author")
    world.settle()

    (draft,) = repo.drafts
    (commit,) = repo.git.log(draft.head_sha, [red])
    assert CONVENTION in world.model.requests[0].text
    assert (commit.message.strip(), draft.title) == (message, "calculator: keep the fraction")
    assert (draft.draft, draft.reviewers) == (True, ["author"])

    draft.merge()
    world.settle()
    assert list(repo.branches) == ["main"]

    repo.push("main", {"README.md": "A calculator."})
    world.settle()
    pull = repo.open_pull("rounding", breaks_division)
    world.settle()
    assert len(world.model.requests) == 2
    assert repo.read(repo.drafts[-1].head, DIVIDE) == FILES[DIVIDE]
    assert "merged for the same failure before" in status_of(pull)

    assert "forgotten" in heard(world, repo, draft.comment("/chronos forget"))
    failure, home = world.cases[0].failure, world.cases[0].subject.repo
    assert not world.with_store(lambda s: Memory(s.redis).trusted(home, failure.signature, time()))


def test_a_draft_in_conflict_is_proved_again_on_retry_and_names_who_steered_it(world):
    repo, draft = green_draft(world, reviewers=["admin"])
    proved = draft.head_sha
    repo.push("main", {DIVIDE: "def divide(x, y):\n    return x // y\n"})
    world.settle()
    assert "now conflicts" in draft.bot_comments[-1].body
    repo.ci.pause()
    moved = repo.push("main", {"README.md": "A calculator."})
    world.github.wait_for(lambda: world.case.facts.head.sha == moved)
    assert world.case.draft.conflicts  # Although GitHub does not know yet.
    repo.ci.resume()
    world.settle()
    assert draft.head_sha == proved

    world.model.answers(patch(edit(DIVIDE, "x // y", "x / y")))
    heard(world, repo, draft.comment("/chronos retry, and keep the new names", by="author"))
    assert repo.git.parent(draft.head_sha) == moved
    assert (draft.runs[-1].head_sha, draft.runs[-1].conclusion) == (draft.head_sha, "success")
    assert (repo.drafts, draft.reviewers, world.case.phase) == ([draft], ["admin"], Phase.GREEN)
    assert "Steered by [`author`]" in visible(draft.body)
    assert "conflict" not in visible(draft.body)


def test_retry_carries_a_patch_to_a_newer_base_and_a_persons_own_fix_closes_the_draft(world):
    repo, draft = green_draft(world)
    moved = repo.push("main", {"README.md": "A calculator."})
    world.settle()
    heard(world, repo, draft.comment("/chronos retry"))
    assert (repo.git.parent(draft.head_sha), len(world.model.requests)) == (moved, 1)
    assert world.case.outcome is Outcome.FIXED

    repo.push("main", {DIVIDE: "def divide(a, b):\n    return float(a) / b\n"})
    world.settle()
    assert (draft.state, draft.merged, list(repo.branches)) == ("closed", False, ["main"])
    assert "Green again" in visible(draft.body)
