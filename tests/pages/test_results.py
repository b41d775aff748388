"""How cases are counted and found."""

from dataclasses import replace

import pytest

from bot.domain import marks
from bot.domain.case import Escalation, Guard, Outcome, Phase
from bot.domain.effects import News
from bot.domain.policy import Policy
from bot.domain.steering import Verb
from bot.domain.subject import Kind, Place, Subject
from handlers.pages.listing import matches
from handlers.pages.results import why_not_mended
from handlers.pages.tally import Tally
from tests.control.ci import GREEN, Job, script
from tests.control.examples import THE_FIX, played, wrong
from tests.explain.cases import CASES
from tests.pages.samples import SHOP, declined, merged

FIXED, DIAGNOSED = CASES["fixed"], CASES["diagnosed"]


def overtaken(case, **changes):
    """As it is stored once a person has mended the failure."""
    closed = {"phase": Phase.CLOSED, "outcome": Outcome.ALREADY_GREEN, "escalation": None}
    return replace(case, **closed, **changes)


def tally(*cases):
    figures = Tally()
    for case in cases:
        figures.add(case)
    return figures


def test_drafts_that_people_closed_count_against_the_merged_ones():
    figures = tally(merged(FIXED), declined(FIXED), overtaken(declined(FIXED)), CASES["testing"])
    assert (figures.merged.total(), figures.offered, figures.turned_down) == (1, 3, 2)
    assert (figures.mended.total(), figures.red.total()) == (1, 3)


def test_a_draft_counts_as_merged_after_an_added_commit_or_an_earlier_no():
    added_to = replace(merged(FIXED), outcome=Outcome.WITHDRAWN)
    figures = tally(added_to, replace(merged(FIXED), done=declined(FIXED).done))
    assert (figures.merged.total(), figures.offered, figures.turned_down) == (2, 2, 0)


def test_a_revert_mends_nothing_and_an_issue_is_no_red_commit():
    revert = CASES["mitigated"]
    figures = tally(merged(revert), declined(revert), merged(CASES["issue fixed"]))
    assert (figures.reverts, figures.reverts_turned_down, figures.merged.total()) == (1, 1, 1)
    assert (figures.mended.total(), figures.red.total()) == (0, 2)


@pytest.mark.parametrize(
    ("case", "reason"),
    [
        (CASES["held"], "needed approval"),
        (CASES["escalated"], "contradicted"),
        (CASES["flaky"], "flake"),
        (CASES["inherited"], "base branch"),
        (CASES["misconfigured"], "settings"),
        (CASES["mitigated"], "only a revert"),
        (CASES["stopped"], "stopped"),
        (CASES["suggested"], "only suggest"),
        (overtaken(CASES["remedy"]), "Only a command"),
        (overtaken(DIAGNOSED), "mended it first"),
        (overtaken(DIAGNOSED, facts=replace(DIAGNOSED.facts, has_model=False)), "No model"),
        (overtaken(DIAGNOSED, policy=Policy(mode="comment")), "only comment"),
        (overtaken(DIAGNOSED, place=Place.FORK), "not asked"),
        (overtaken(CASES["escalated"], model_stop=Escalation(Guard.BUDGET, "", "")), "budget"),
        (overtaken(CASES["escalated"], done=(marks.announced(News.ESCALATED, "1"),)), "asked a"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_the_reason_for_not_mending_outlives_the_case(case, reason):
    assert reason in why_not_mended(case).text


def test_a_case_is_found_by_what_a_person_has_at_hand():
    facts = replace(FIXED.facts, branch="Maria/Discounts")
    case = replace(FIXED, id="0123456789", subject=Subject(SHOP, Kind.PULL, "41"), facts=facts)
    hits = ["41", "#41", "PR 41", "12", "acme/shop#41", f"{SHOP.url}/pull/41/files", "discounts"]
    hits += ["0123456789", "012345", case.branch, "aaaaaaa", "18.99 =="]
    misses = ["4", "141", "0", "acme/blog#41", "main", "0123", ".*"]
    assert [search for search in hits + misses if matches(case, search)] == hits


def test_a_stop_turns_down_only_a_green_draft_which_is_still_found_by_its_number():
    for idea, refusals in ((THE_FIX, 1), (wrong("one"), 0)):
        game = played(idea, hunks=0)
        draft = game.case.draft.number
        game.say(Verb.STOP)
        game.world.push_upstream(GREEN)

        figures = tally(game.finish())
        assert game.case.outcome is not Outcome.STOPPED and not game.case.draft
        assert (figures.turned_down, figures.mended.total()) == (refusals, 0)
        assert matches(game.case, f"#{draft}")


def test_the_guard_that_fired_is_still_the_reason_once_a_person_has_mended_it():
    game = played(replace(THE_FIX, script=script(test=Job.HANGS)), hunks=0)
    reason = why_not_mended(game.case)
    game.world.push_upstream(GREEN)
    assert game.finish().escalation is None
    assert why_not_mended(game.case) == reason and "did not test" in reason.text
