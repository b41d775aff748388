"""What Chronos says stays true, and no work is lost, when things happen in an awkward order."""

from dataclasses import replace

import pytest

from bot.control import decide
from bot.domain.attempt import Verdict
from bot.domain.case import Outcome, Phase
from bot.domain.diagnosis import Standing
from bot.domain.effects import Acknowledge, Announce, Investigate, News, Remember, Run
from bot.domain.events import Failed, Fault, Observed, Woken
from bot.domain.facts import DraftState, Status
from bot.domain.policy import Policy
from bot.domain.steering import Verb
from bot.domain.subject import Kind, Place
from bot.explain import news_comment, status_comment
from tests.control import ci
from tests.control.ci import CI, GREEN, PAPERWORK, Job, script
from tests.control.examples import THE_FIX, game_of, played, wrong
from tests.control.test_kept_patch import PULL, SLEEP, news
from tests.control.world import Idea

FORK = {"kind": Kind.PULL, "place": Place.FORK}


def top(game) -> str:
    return status_comment(game.case).partition("<details")[0]


def answers(game) -> list[str]:
    return [effect.change for effect in game.effects(Acknowledge)]


def ask_on_a_line(game, text="Rename this."):
    event = game.reply(Verb.GUIDE, text)
    game.send(replace(event, reply=replace(event.reply, path="src/app.py")))


def until_the_model_thinks(game):
    def is_asked():
        return any(task.strategy == "model" for task in game.effects(Investigate))

    game.until(is_asked)


def mitigated(*follow_up):
    def reverted(hunks):
        return Idea(f"revert {hunks}", GREEN if 5 in hunks else script(test=ci.BUG))

    game = played(Idea("", abstention="No idea."), *follow_up, hunks=8, reverted=reverted)
    assert game.case.outcome is Outcome.MITIGATED
    return game


@pytest.mark.parametrize(("follow_up", "pushes"), [([], 0), ([wrong("guess")], 2)])
def test_a_request_that_fails_on_a_revert_is_not_done_and_repeats_no_search(follow_up, pushes):
    game = mitigated(*follow_up)
    revert, before = game.world.tip, len(game.effects(Run))
    ask_on_a_line(game)

    assert (game.settle().outcome, game.world.tip) == (Outcome.MITIGATED, revert)
    assert answers(game)[0].startswith("Not done.")
    assert news(game) == [News.GREEN, News.KEPT]
    assert len(game.effects(Run)) - before == pushes


def test_a_revert_that_is_merged_while_a_follow_up_is_held_is_a_merged_mitigation():
    game = mitigated(Idea("sleep", findings=(SLEEP,)))
    game.say(Verb.GUIDE, "Mend it properly.")
    assert game.settle().phase is Phase.HELD
    game.world.change_draft(state=DraftState.MERGED)

    assert game.settle().outcome is Outcome.MITIGATED


def test_a_green_draft_that_is_merged_just_after_a_new_failure_is_not_called_unproved():
    game = played(THE_FIX)
    game.world.push(script(test=ci.OTHER_BUG))
    game.wake()
    game.until(lambda: game.case.phase is Phase.TRIAGE)
    game.world.change_draft(state=DraftState.MERGED)

    assert "had passed CI" in game.settle().reason


@pytest.mark.parametrize(
    ("name", "on_the_draft"),
    [(PAPERWORK, ci.WORDLESS), ("dco", ci.SIGN_OFF), ("cla", Job.NEEDS_APPROVAL)],
)
def test_paperwork_that_passed_on_the_pull_request_blocks_no_requested_change(name, on_the_draft):
    rename = Idea("rename", script(**{name: on_the_draft}))
    game = game_of(rename, base=script(**{name: Job.PASSES}), **PULL)
    game.say(Verb.FIX, "Rename it.")

    assert game.settle().outcome is Outcome.FIXED
    assert f"Not counted: `{name}`" in top(game)


def test_a_requested_change_that_the_author_commits_from_its_suggestions_ends_the_case():
    game = game_of(Idea("rename"), base=GREEN, **PULL)
    game.say(Verb.FIX, "Rename it.")
    case = game.settle()
    facts = replace(case.facts, head=Status("f" * 40, running=True), head_has_patch=True)
    case, _ = decide(case, Woken(case.updated_at))
    case, _ = decide(case, Observed(case.updated_at, case.turn, facts))

    assert (case.phase, case.outcome) == (Phase.CLOSED, Outcome.FIXED)


def breaks_meanwhile(on_the_draft, push, **world):
    game = game_of(Idea("the fix", on_the_draft), ci=CI(tests_merge=True), **world)
    until_the_model_thinks(game)
    push(game.world)
    game.until(lambda: game.case.last and game.case.attempts[0].lesson)
    assert Standing.FAILED not in {effect.standing for effect in game.effects(Remember)}
    return game


@pytest.mark.parametrize("check", ["test", "lint"])
def test_a_fix_is_kept_though_its_run_merged_a_newer_failure_of_the_default_branch(check):
    both = replace(ci.BUG, signature="both", failing_tests=("test_a", *ci.OTHER_BUG.failing_tests))
    newer = script(test=both) if check == "test" else script(test=ci.BUG, lint=ci.BUILD)
    on_the_draft = script(test=ci.OTHER_BUG) if check == "test" else script(lint=ci.BUILD)
    game = breaks_meanwhile(on_the_draft, lambda world: world.push(newer))

    kept = game.settle().kept_attempt.proposal
    assert (kept.cause, kept.base) == ("the fix", game.world.head)


def test_another_check_that_the_base_branch_broke_meanwhile_is_not_counted():
    broken = script(lint=ci.BUILD)
    game = breaks_meanwhile(broken, lambda world: world.push_upstream(broken), **PULL)

    assert game.settle().outcome is Outcome.FIXED
    assert "Not counted: `lint`" in top(game)


def test_the_failed_check_proves_nothing_while_the_base_branch_breaks_it():
    broken = script(test=ci.OTHER_BUG)
    game = breaks_meanwhile(broken, lambda world: world.push_upstream(broken), **PULL)

    assert game.settle().last.verdict is Verdict.UNVERIFIED
    assert "the base branch" in top(game) and "Ruled out" not in top(game)


def test_a_request_that_comes_while_the_model_writes_a_suggestion_is_still_followed():
    game = game_of(Idea("first"), Idea("as asked"), **FORK)
    game.say(Verb.FIX)
    until_the_model_thinks(game)
    game.say(Verb.GUIDE, "Add a test too.")

    assert game.settle().outcome is Outcome.SUGGESTED
    assert (game.case.last.proposal.cause, news(game)) == ("as asked", [News.SUGGESTED])


def test_a_thread_whose_change_is_suggested_does_not_hear_that_it_was_not_done():
    game = played(THE_FIX, **FORK)
    ask_on_a_line(game)
    game.settle()

    assert answers(game)[0].startswith("The change is written")


def test_a_thread_is_not_answered_by_a_held_patch_that_was_written_before_it():
    game = game_of(Idea("sleep", findings=(SLEEP,)), Idea("as asked"))
    until_the_model_thinks(game)
    ask_on_a_line(game)
    assert (game.settle().phase, answers(game)) == (Phase.HELD, [])

    game.say(Verb.APPROVE)
    assert game.settle().proven.proposal.cause == "as asked"
    assert answers(game)[-1].startswith("Done in")


def test_a_second_command_does_not_replace_one_that_is_still_to_run():
    game = played(THE_FIX, can_run=True)
    game.say(Verb.RUN, "make first")
    game.say(Verb.RUN, "make second")

    assert [run.fixer.command for run in game.settle().commands] == ["make first"]
    assert answers(game)[1].startswith("Nothing more is run")


def test_a_push_on_top_of_an_applied_patch_is_not_called_green_without_it():
    game = played(THE_FIX, **PULL)
    game.say(Verb.APPLY)
    game.until(lambda: game.case.applied)
    game.world.push(GREEN)
    game.until(lambda: not game.case.applied)

    assert game.settle().phase is Phase.CLOSED
    assert "without a patch" not in top(game)


def test_a_check_that_has_passed_since_is_no_longer_set_aside_as_long_red():
    game = played(THE_FIX, known={"long_red": ("lint",)})
    game.world.known.clear()
    game.world.push(script(test=ci.BUG, lint=ci.OTHER_BUG))

    assert [check.name for check in game.settle().targets] == ["test", "lint"]


def test_a_conflict_that_has_gone_is_no_longer_named():
    game = played(THE_FIX)
    for conflicts in (True, False):
        game.world.change_draft(conflicts=conflicts)
        game.settle()

    assert "conflict" not in top(game)


def test_a_cancelled_check_is_not_put_down_to_a_sign_off_that_waits():
    game = played(Idea("the fix", script(test=Job.IS_CANCELLED, cla=Job.NEEDS_APPROVAL)))

    assert "`test` was skipped or cancelled" in game.case.reason


def test_a_check_that_was_not_counted_is_still_named_after_a_failed_follow_up():
    game = played(Idea("the fix", script(dco=ci.SIGN_OFF)))
    game.say(Verb.GUIDE, "Add a test.")

    assert game.settle().outcome is Outcome.FIXED
    assert "Not counted: `dco`" in top(game)


QUESTION = "Is the rounding meant? " + "It was not so before. " * 40 + "Or is it a slip?"
EITHER_WAY = Idea("It is meant", rivals=1, abstention="Nothing says. " * 60, question=QUESTION)


@pytest.mark.parametrize("first", [[], [ci.STYLE]], ids=["at once", "after a fixer"])
def test_a_change_that_may_be_meant_gets_the_whole_question_and_both_ways(first):
    world = {"base": script(test=ci.BUG, lint=first[0])} if first else {}
    game = game_of(EITHER_WAY, **world, **PULL)
    by_model, tidied = game.world.think, Idea("tidied", script(test=ci.BUG))
    game.world.think = lambda task: tidied if task.strategy == "log" else by_model(task)
    game.world._failure = lambda case: replace(
        ci.BUG, suggestions=ci.STYLE.suggestions * len(first)
    )
    case = game.settle()

    assert len(case.attempts) == len(first)
    for text in (top(game), news_comment(case, game.effects(Announce)[-1].news, "")):
        asked, _, rest = text.partition("\n\n1. It is meant.\n2. rival 0.\n\n")
        assert asked.endswith("Or is it a slip?") and "only a person can decide" in asked
        assert "bug went wrong" in rest and "`/chronos try N`" in rest
        assert "Likely cause" not in text and "rival 0" not in rest


def test_the_question_is_shown_where_chronos_only_comments():
    game = played(EITHER_WAY, policy=Policy(mode="comment"), **PULL)

    assert "Or is it a slip?" in top(game) and "attempt a patch" not in top(game)


@pytest.mark.parametrize("verb", [Verb.RETRY, Verb.FIX, Verb.RUN])
def test_a_go_ahead_that_was_written_before_a_stop_and_heard_after_it_starts_nothing(verb):
    game = played(THE_FIX, can_run=True)
    late = game.reply(verb, "make it")
    game.world.ci.now += 5
    game.wake()
    game.say(Verb.STOP)
    game.send(late)

    assert (game.settle().phase, len(game.pushed)) == (Phase.STOPPED, 1)
    assert "stays stopped" in answers(game)[-1]
    game.say(Verb.RETRY)
    assert game.settle().outcome is Outcome.FIXED


def test_a_suggestion_keeps_its_reason_when_the_next_commit_fails_alike():
    game = played(THE_FIX, ci=CI(seconds=30), policy=Policy(mode="comment"), **PULL)
    reason = game.case.reason
    game.world.push(game.world.base)
    assert "Waiting" in game.settle().reason
    game.world.ci.now += 60

    assert (game.settle().outcome, game.case.reason) == (Outcome.SUGGESTED, reason)


def test_a_failure_that_returns_is_not_shown_the_patch_for_another():
    ideas = map(Idea, ("for the bug", "for the other", "for the bug again"))
    game = played(*ideas, policy=Policy(mode="comment"), **PULL)
    for failure in (ci.OTHER_BUG, ci.BUG):
        game.world.push(script(test=failure))
        game.settle()

    assert game.case.last.proposal.cause == "for the bug again"


@pytest.mark.parametrize("base", [GREEN, script(test=ci.BUG)], ids=["green", "red"])
def test_a_request_is_met_though_the_author_pushes_before_work_on_it_begins(base):
    game = game_of(Idea("rename"), base=base, **PULL)
    game.say(Verb.FIX, "Rename it.")
    game.world.push(GREEN)

    assert game.settle().proven.proposal.base == game.world.head


@pytest.mark.parametrize("subject", [{}, PULL], ids=["branch", "pull"])
def test_guidance_after_a_failed_diagnosis_does_not_make_a_check_that_never_ran_green(subject):
    game = game_of(THE_FIX, **subject)
    game.until(lambda: game.case.targets)
    game.send(Failed(game.world.ci.now, game.take_task().turn, Fault.OTHER, "It broke."))
    game.say(Verb.GUIDE, "Look at the parser.")
    game.world.force_push(script(test=Job.NEVER_STARTS))
    case = game.settle()

    assert ([check.name for check in case.targets], case.requested) == (["test"], False)
    assert case.outcome is not Outcome.ALREADY_GREEN


@pytest.mark.parametrize(
    ("test", "outcome"), [(Job.PASSES, Outcome.FIXED), (Job.NEEDS_APPROVAL, Outcome.ESCALATED)]
)
def test_a_requested_change_is_judged_by_the_checks_that_only_its_patch_starts(test, outcome):
    no_ci = dict.fromkeys(GREEN, (Job.NEVER_STARTS,))
    game = game_of(Idea("rename", script(test=test)), base=no_ci, **PULL)
    game.say(Verb.FIX, "Rename it.")

    assert game.settle().outcome is outcome


def test_an_applied_request_is_not_made_again_when_the_branch_gives_no_result():
    game = game_of(Idea("rename", script(test=(Job.PASSES, Job.IS_CANCELLED))), base=GREEN, **PULL)
    game.say(Verb.FIX, "Rename it.")
    calls = game.settle().spend.calls
    game.say(Verb.APPLY)

    assert (game.settle().phase, game.case.spend.calls) == (Phase.CLOSED, calls)


def from_the_log(**world):
    game = game_of(base=script(lint=ci.STYLE), **world)
    game.world.think = lambda task: None if task.strategy == "memory" else Idea(task.strategy)
    game.say(Verb.FIX)
    game.until(lambda: game.effects(Investigate))
    return game


@pytest.mark.parametrize("world", [{"has_model": False}, FORK], ids=["no model", "fork"])
def test_a_tools_patch_is_not_passed_off_as_the_change_that_a_thread_asked_for(world):
    game = from_the_log(**world)
    ask_on_a_line(game)

    assert game.settle().outcome in (Outcome.FIXED, Outcome.SUGGESTED)
    assert answers(game)[-1].startswith(("Not done.", "No model is set"))


def test_a_request_that_a_tools_suggestion_left_out_is_taken_up_on_retry():
    game = from_the_log(**FORK)
    game.say(Verb.GUIDE, "Rename it too.")
    assert "leaves out the last request" in game.settle().reason
    game.say(Verb.RETRY)

    assert game.settle().last.proposal.strategy == "model"


def test_a_suggestion_that_its_author_commits_is_not_called_green_without_a_patch():
    game = from_the_log(**FORK)
    assert game.settle().outcome is Outcome.SUGGESTED
    game.world.push(GREEN)

    assert game.settle().outcome is Outcome.ALREADY_GREEN
    assert "without a patch" not in top(game)


def test_a_command_that_never_started_is_named_and_does_not_bar_the_next():
    game = played(base=script(dco=ci.SIGN_OFF), can_run=True)
    for command in ("make first", "make second"):
        game.say(Verb.RUN, command)
        game.settle()

    assert "`make second`" in answers(game)[-1]
    assert "`make second` is not run" in top(game)


def test_an_approved_patch_that_skips_the_failing_test_is_not_called_a_plain_fix():
    deletes = replace(SLEEP, rule="test-deleted")
    game = played(Idea("drop it", script(test=Job.SKIPS_THE_TEST), findings=(deletes,)))
    game.say(Verb.APPROVE)

    assert game.settle().outcome is Outcome.FIXED
    assert "Not proved" in top(game) and "`test_a`" in top(game)


@pytest.mark.parametrize(("name", "is_named"), [("Cases.test_b", True), ("test_other", False)])
def test_a_failing_test_that_is_replaced_is_not_proved_though_the_totals_are_level(name, is_named):
    deletes = replace(SLEEP, rule="test-deleted")
    game = played(Idea("rename it", findings=(deletes,), deleted=(f"tests/test_app.py: {name}",)))
    game.say(Verb.APPROVE)

    assert game.settle().outcome is Outcome.FIXED
    assert ("Not proved" in top(game), "that `test_b` passes" in top(game)) == (is_named,) * 2


def test_a_suggestion_is_not_repeated_for_another_failure_when_a_maintainer_asks():
    game = played(THE_FIX, Idea("for the other"), policy=Policy(mode="comment"), **PULL)
    game.world.push(script(test=ci.OTHER_BUG))
    game.say(Verb.FIX)

    assert game.settle().last.proposal.cause == "for the other"


def test_a_kept_patch_that_can_no_longer_be_proved_makes_way_for_a_request():
    game = played(THE_FIX, Idea("as asked"), **PULL)
    game.world.policy = Policy(mode="comment")
    game.world.push(game.world.base)
    game.say(Verb.GUIDE, "Rename it too.")

    assert game.settle().last.proposal.cause == "as asked"


def test_a_case_that_is_stopped_before_its_first_look_makes_no_way_for_the_same_failure():
    game = game_of(THE_FIX)
    game.say(Verb.STOP)
    game.world.push(game.world.base)

    assert game.settle().phase is Phase.STOPPED


@pytest.mark.parametrize("is_done", [True, False], ids=["after the work", "before it"])
def test_what_a_fork_pushes_after_a_maintainer_asked_gets_no_model(is_done):
    game = game_of(THE_FIX, Idea("unasked"), ci=CI(seconds=30), **FORK)
    game.say(Verb.FIX)
    game.until(lambda: game.rests if is_done else not game.case.busy)
    game.world.push(script(test=ci.OTHER_BUG))
    game.settle()
    game.world.ci.now += 60
    assert game.settle().spend.calls == is_done

    game.world.push(script(test=ci.BUILD))
    game.say(Verb.FIX)
    game.settle()
    game.world.ci.now += 60
    assert game.settle().spend.calls == is_done + 1


def test_the_green_notification_names_a_check_that_was_not_counted():
    game = played(Idea("the fix", script(dco=ci.SIGN_OFF)))

    assert "Not counted: `dco`." in news_comment(game.case, News.GREEN, "")
