"""Below the bar: wait and watch, probe with logging, ask, or change nothing."""

from bot.domain.attempt import Purpose
from bot.domain.case import Guard, Outcome
from tests.scenarios import weather
from tests.scenarios.calculator import DIVIDE, breaks_division, guess
from tests.scenarios.traces import escalations, pushed
from tests.scenarios.world import status_of
from tests.scripted_model import edit, logging_patch, patch

HEAD = "def divide(a, b):"
unconfirmed_probe = logging_patch(DIVIDE, HEAD, "a", prediction="chronos-probe 99", nature="race")


def test_a_possible_transient_is_watched_and_a_pass_by_anyone_ends_it(world):
    repo = weather.repo(world, ".FF.")
    cached = edit(weather.CLIENT, "request(day)", "request(day, cached=True)")
    world.model.answers(patch(cached, cause="The server is busy.", nature="transient"))
    red = repo.push("main", {"README.md": "Forecasts.\n"})
    world.settle()
    assert "Possible transient" in status_of(repo, red)

    repo.runs(red)[0].rerun()
    world.settle()
    assert (world.case.outcome, pushed(repo)) == (Outcome.FLAKY, [])


def test_what_a_logging_probe_prints_feeds_the_next_patch_and_does_not_stay_in_it(world):
    repo = world.repo()
    doubted = guess("a / b", nature="race")
    probe = logging_patch(DIVIDE, HEAD, "a * 1000 + b", prediction="chronos-probe 7")
    world.model.answers(doubted, probe, doubted)
    repo.push("main", breaks_division)
    world.settle()

    (draft,) = repo.drafts
    logged, fixed = pushed(repo)
    assert "chronos-probe" in repo.read(logged, DIVIDE)
    assert "chronos-probe 7002" in world.model.requests[2].text
    assert repo.read(fixed, DIVIDE) == "def divide(a, b):\n    return a / b\n"
    assert (draft.head_sha, world.case.outcome) == (fixed, Outcome.FIXED)


def test_rival_hypotheses_are_offered_and_the_chosen_one_is_tried(world):
    repo = world.repo()
    doubted = guess("b // a", nature="domain_rule", others=["Prices keep their fraction."])
    world.model.answers(doubted, unconfirmed_probe, doubted, guess("a / b", nature="domain_rule"))
    repo.push("main", breaks_division)
    world.settle()

    (question,) = escalations(repo)
    assert "Which of these hypotheses fits?" in question
    assert "2. Prices keep their fraction." in question
    assert [a.proposal.purpose for a in world.case.attempts if a.runs] == [Purpose.LOGGING]

    repo.drafts[0].comment("/chronos try 2")
    world.settle()
    assert "Follow this hypothesis: Prices keep their fraction." in world.model.requests[3].text
    assert world.case.outcome is Outcome.FIXED


def test_with_one_weak_hypothesis_and_no_run_to_spare_nothing_is_changed(world):
    repo = world.repo(ci_runs=1)
    world.model.answers(guess("b // a", nature="hardware"))
    repo.open_pull("rounding", breaks_division)
    world.settle()

    (hand_over,) = escalations(repo)
    assert "Unable to isolate the cause." in hand_over
    assert (world.case.escalation.guard, pushed(repo)) == (Guard.HESITATION, [])
