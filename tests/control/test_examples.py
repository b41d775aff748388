"""What is right, where the simulation's rules can only say what is wrong."""

from dataclasses import replace

import pytest

from bot.domain.attempt import Nature, Purpose, Strategy, Verdict
from bot.domain.case import Guard, Outcome, Phase
from bot.domain.diagnosis import Standing
from bot.domain.effects import Announce, Investigate, News, RecordFlake, Remember, Report, Run
from bot.domain.events import Failed, Fault
from bot.domain.facts import DraftState
from bot.domain.patch import Finding, Severity
from bot.domain.policy import Policy
from bot.domain.steering import Verb
from bot.domain.subject import Kind, Place
from tests.control import ci
from tests.control.ci import BUG, GREEN, Job, script
from tests.control.examples import THE_FIX, game_of, played, wrong
from tests.control.game import Game
from tests.control.world import Idea, World

SLEEP = Idea("sleep", findings=(Finding("sleep", Severity.HOLD, "src/app.py", "It sleeps."),))
RACE = Idea("lock it", nature=Nature.RACE)


def test_strategies_go_cheapest_first():
    suggested = replace(ci.BUILD, suggestions=ci.STYLE.suggestions)
    game = Game(World(base=script(lint=suggested), hunks=1))
    game.world.think = lambda task: wrong(task.strategy)
    game.settle()

    assert [p.strategy for p in game.world.pushed] == ["log", "memory", "model", "revert"]
    assert game.case.outcome is Outcome.MITIGATED


def test_a_pass_on_the_re_run_ends_the_case_as_flaky():
    game = played(THE_FIX, base=script(test=(BUG, Job.PASSES)))

    assert (game.case.outcome, game.pushed) == (Outcome.FLAKY, [])
    assert len(game.effects(RecordFlake)) == 1


def test_a_commit_that_is_green_at_the_first_look_ends_without_a_word():
    game = played(base=GREEN)

    assert game.case.outcome is Outcome.ALREADY_GREEN
    assert not game.effects(Report)


def test_progress_earns_a_hard_bug_its_fourth_attempt():
    steps = wrong("one"), wrong("two", ci.LESS_OF_IT), wrong("three", ci.LEAST_OF_IT)
    game = played(*steps, THE_FIX, policy=Policy(attempts=2))

    assert game.pushed == ["one", "two", "three", "the fix"]
    assert game.case.outcome is Outcome.FIXED


def test_breaking_the_build_is_not_fewer_failing_tests():
    game = played(wrong("one", ci.BUILD), THE_FIX, policy=Policy(attempts=1))

    assert game.pushed == ["one"]


def test_a_doubtful_patch_is_pushed_once_logging_confirms_its_prediction():
    game = played(RACE, wrong("logging", ci.AS_PREDICTED), RACE)

    assert [p.purpose for p in game.world.pushed] == [Purpose.LOGGING, Purpose.FIX]
    assert (game.case.outcome, game.case.attempt_count) == (Outcome.FIXED, 2)


@pytest.mark.parametrize(("rivals", "words"), [(2, "Which of these"), (0, "Unable to isolate")])
def test_a_patch_that_stays_doubtful_goes_to_a_person(rivals, words):
    game = played(RACE, wrong("logging"), replace(RACE, rivals=rivals))

    stop = game.case.escalation
    assert (game.pushed, stop.guard) == (["logging"], Guard.HESITATION)
    assert words in stop.detail + stop.question


def test_a_possible_transient_is_watched_and_may_pass_by_itself():
    game = game_of(Idea("retry it", nature=Nature.TRANSIENT), THE_FIX)
    game.until(lambda: "Possible transient" in game.case.reason)
    game.world.push(GREEN)

    assert (game.settle().outcome, game.pushed) == (Outcome.ALREADY_GREEN, [])


def test_a_pull_request_is_left_to_its_author_for_the_quiet_minutes():
    game = played(THE_FIX, kind=Kind.PULL, place=Place.PULL)

    began = next(event.at for event, case, _ in game.log if case.phase is Phase.INVESTIGATING)
    assert began - game.case.opened_at == 600
    assert game.case.outcome is Outcome.FIXED


def test_a_newer_red_commit_moves_the_base_and_keeps_the_counters():
    game = game_of(wrong("one"), wrong("two"), THE_FIX, policy=Policy(attempts=2))
    game.until(lambda: game.pushed)
    game.world.push(game.world.base)
    game.settle()

    assert [p.base for p in game.world.pushed] == game.world.commits
    assert game.case.escalation.guard is Guard.RETRY_BOUND


def test_an_outage_on_the_patch_is_run_again_and_costs_no_attempt():
    game = played(Idea("the fix", script(test=(ci.OUTAGE, Job.PASSES))))

    assert (game.case.outcome, game.case.attempt_count) == (Outcome.FIXED, 1)


def test_a_run_that_a_maintainer_allows_late_still_counts():
    game = played(Idea("the fix", script(test=(Job.NEEDS_APPROVAL, Job.PASSES))))
    assert game.case.escalation.guard is Guard.UNVERIFIED

    game.world.ci.start(game.world.tip)

    assert game.settle().outcome is Outcome.FIXED


def test_a_push_whose_answer_is_lost_is_made_again():
    game = game_of(THE_FIX)
    game.until(lambda: game.effects(Run))
    game.perform(game.take_task())
    game.sleep()

    assert game.settle().outcome is Outcome.FIXED
    assert game.case.draft == game.world.draft


def test_a_merge_whose_webhook_is_lost_is_seen_before_the_case_expires():
    game = played(THE_FIX)
    game.world.change_draft(state=DraftState.MERGED)

    assert game.finish().outcome is Outcome.FIXED
    assert [e.standing for e in game.effects(Remember)] == [Standing.CANDIDATE, Standing.TRUSTED]


def test_a_case_that_nobody_answers_is_withdrawn_with_its_draft():
    game = played(wrong("one"))
    escalated_at = game.case.updated_at

    assert game.finish().outcome is Outcome.WITHDRAWN
    assert game.case.updated_at - escalated_at == 30 * 86_400
    assert game.world.draft.state is DraftState.CLOSED


def test_waiting_for_an_approval_does_not_use_up_the_cases_time():
    game = played(SLEEP)
    game.world.ci.now += 86_400
    game.say(Verb.APPROVE)

    assert game.settle().outcome is Outcome.FIXED
    assert [effect.news for effect in game.effects(Announce)] == [News.HELD, News.GREEN]


def test_an_approved_patch_is_only_shown_if_the_repository_has_since_forbidden_pushes():
    game = played(SLEEP)
    game.world.policy = Policy(mode="comment")
    game.say(Verb.APPROVE)

    assert (game.settle().outcome, game.pushed) == (Outcome.SUGGESTED, [])


def test_a_patch_that_takes_back_a_bots_update_cannot_even_be_approved():
    pin = Finding("dependency-change", Severity.HOLD, "uv.lock", "It pins the old version.")
    game = played(Idea("pin", findings=(pin,)), THE_FIX, kind=Kind.PULL, place=Place.DEPENDENCY_BOT)
    game.say(Verb.APPROVE)

    assert [a.verdict for a in game.settle().attempts] == [Verdict.REFUSED, Verdict.GREEN]


def test_a_strategy_that_was_crowded_out_is_tried_again():
    game = Game(World(think=lambda task: THE_FIX))
    game.until(lambda: game.effects(Investigate))
    game.send(Failed(game.world.ci.now, game.take_task().turn, Fault.CROWDED, "Too many cases."))

    assert game.settle().proven.proposal.strategy is Strategy.MEMORY


def test_work_that_keeps_getting_lost_goes_to_a_person():
    game = game_of(THE_FIX)
    for _ in range(5):
        game.sleep()

    assert game.case.escalation.guard is Guard.FAULT


def test_a_push_that_finds_someone_elses_commit_is_the_last():
    game = game_of(wrong("one"), THE_FIX)
    game.until(lambda: len(game.effects(Run)) == 2)
    game.world.write_to_branch("f" * 40)
    assert game.settle().escalation.guard is Guard.TAKEN_OVER

    game.say(Verb.RETRY)
    game.finish()

    assert (game.pushed, game.world.tip) == (["one"], "f" * 40)
