"""A model that is weak, wrong or away."""

from bot.domain.attempt import Verdict
from bot.domain.case import Guard, Outcome
from bot.domain.subject import ESCALATION_LABEL
from tests.scenarios.calculator import (
    DIVIDE,
    FILES,
    another_wrong_guess,
    breaks_division,
    guess,
    the_fix,
    wrong_guess,
)
from tests.scenarios.world import status_of
from tests.scripted_model import http_error, text, truncated


def test_a_model_that_ignores_tools_fixes_it_by_rewriting_the_function(world):
    repo = world.repo()
    world.model.answers(text("Happy to help with your calculator!"))
    world.model.always(text("It rounds down.\n```python\ndef divide(a, b):\n    return a / b\n```"))
    repo.push("main", breaks_division)
    world.settle()

    assert "tools" not in world.model.requests[-1]
    assert repo.read(repo.drafts[0].head_sha, DIVIDE) == FILES[DIVIDE]
    assert world.case.outcome is Outcome.FIXED


def test_the_retry_bound_hands_the_case_to_a_person(world):
    repo = world.repo(attempts=2)
    world.model.answers(wrong_guess, another_wrong_guess, the_fix)
    pull = repo.open_pull("rounding", breaks_division)
    world.settle()

    assert [run.conclusion for run in repo.drafts[0].runs] == ["failure", "failure"]
    assert (world.case.escalation.guard, world.model.unused) == (Guard.RETRY_BOUND, 1)
    assert (len(pull.bot_comments), pull.labels) == (2, [ESCALATION_LABEL])
    assert "The operands are swapped." in status_of(pull)


def test_a_patch_that_changes_nothing_and_a_reply_cut_short_each_count_and_are_never_pushed(world):
    repo = world.repo(attempts=2)
    world.model.always(lambda _: truncated(the_fix) if world.case.attempts else guess("a // b"))
    pull = repo.open_pull("rounding", breaks_division)
    world.settle()

    assert [attempt.verdict for attempt in world.case.attempts] == [Verdict.REFUSED] * 2
    assert (world.case.outcome, repo.drafts) == (Outcome.ESCALATED, [])
    assert "nothing" in status_of(pull)
    assert "token limit" in status_of(pull)


def test_a_model_error_ends_in_a_comment_that_names_it(world):
    repo = world.repo()
    world.model.always(http_error(429, "You exceeded your current quota.", "insufficient_quota"))
    pull = repo.open_pull("rounding", breaks_division)
    world.settle()

    assert "You exceeded your current quota." in pull.bot_comments[-1].body
    assert "3 != 3.5" in status_of(pull)
    assert (len(world.model.requests), repo.drafts) == (1, [])
