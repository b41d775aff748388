from bot.domain.case import Outcome
from bot.effects import on_github
from tests.scenarios.calculator import (
    DIVIDE,
    another_wrong_guess,
    breaks_division,
    the_fix,
    wrong_guess,
)
from tests.scenarios.world import visible


def test_a_red_run_feeds_the_next_attempt_until_the_draft_is_green(world):
    repo = world.repo()
    world.model.answers(wrong_guess, another_wrong_guess, the_fix)
    red = repo.push("main", breaks_division)
    world.settle()

    (draft,) = repo.drafts
    assert [run.conclusion for run in draft.runs] == ["failure", "failure", "success"]
    assert draft.changed_files == [DIVIDE]
    assert "0 != 3.5" in world.model.requests[1].text
    (status,) = repo.commit_comments(red)
    assert "It rounds the quotient down." in visible(status.body)
    assert len(draft.bot_comments) == 1


def test_with_no_model_the_smallest_revert_is_offered_as_a_mitigation(world):
    world.start(openai_base_url="")
    repo = world.repo()
    repo.push("main", breaks_division | {"calculator/add.py": "def add(a, b):\n    return b + a\n"})
    world.settle()

    (draft,) = repo.drafts
    assert draft.runs[-1].conclusion == "success"
    assert draft.changed_files == [DIVIDE]
    assert world.case.outcome is Outcome.MITIGATED


def test_one_draft_outlives_a_delayed_push_and_a_release_and_its_merge_ends_the_case(
    world, monkeypatch
):
    monkeypatch.setattr(on_github, "FRESH_SECONDS", 0)
    repo = world.repo(ci_runs=2)
    repo.push("release", {"RELEASE.md": "Next.\n"})
    world.model.answers(the_fix)
    world.github.faults.before("GET .*git-receive-pack", lambda: repo.push("main", {"NEWS": ""}))
    world.github.faults.fail("GET .*git-receive-pack", times=2)
    repo.push("main", breaks_division)
    world.settle()
    repo.open_pull("main", base="release")
    world.settle()
    repo.drafts[0].merge("squash")
    world.settle()

    assert (world.case.outcome, world.case.deadline) == (Outcome.FIXED, 0)
    assert sorted(repo.branches) == ["main", "release"]


def test_a_plain_case_takes_few_api_calls_and_outlives_its_token(world):
    repo = world.repo()
    world.github.calls.clear()
    world.model.answers(lambda _: world.github.expire_tokens() or the_fix)
    red = repo.push("main", breaks_division)
    world.settle()

    assert repo.runs(red)[0].conclusions == ["failure", "failure"]
    assert (world.case.outcome, len(world.model.requests)) == (Outcome.FIXED, 1)
    api = [call for call in world.github.calls if call.path.startswith("/repos/")]
    # How many webhooks fall together varies from run to run, so this leaves some room.
    assert sum(call.status != 304 for call in api) < 40
