"""The variants of keeping a patch, running fixers and re-running, on the pure controller."""

from dataclasses import replace
from typing import get_type_hints

import pytest

from bot.control import after_merge
from bot.control.decision_fields import AttemptChanges, CaseChanges
from bot.domain import marks
from bot.domain.attempt import Attempt, Strategy, Verdict
from bot.domain.case import Case, Outcome, Phase
from bot.domain.diagnosis import Diagnosis, RecentMerge, Standing
from bot.domain.effects import Acknowledge, Announce, Apply, News, Remember, Report, Rerun
from bot.domain.facts import DraftState
from bot.domain.failure import Frame
from bot.domain.patch import Finding, Severity
from bot.domain.policy import Policy
from bot.domain.steering import Meaning, Scope, Verb
from bot.domain.subject import Kind, Place
from tests.control import chance, ci
from tests.control.causes import CLASH, FLAKE, STYLE, A, B, CausalWorld, Patch
from tests.control.ci import CI, GREEN, Job, script
from tests.control.examples import THE_FIX, game_of, played, wrong
from tests.control.game import Game
from tests.control.world import Idea

PULL = {"kind": Kind.PULL, "place": Place.PULL}
SLEEP = Finding("sleep", Severity.HOLD, "src/app.py", "It sleeps.")


def causal(*defects, **world) -> Game:
    game = Game(CausalWorld(defects=frozenset(defects), **world))
    if game.world.kind is Kind.PULL:
        game.world.push_upstream(GREEN)
    game.settle()
    return game


def news(game):
    return [effect.news for effect in game.effects(Announce)]


@pytest.mark.parametrize(
    "follow_up",
    [
        [],
        [wrong("one"), wrong("two"), wrong("three")],
        [Idea("hangs", script(test=Job.HANGS))],
        [Idea("", abstention="Two ways.", question="Which?")],
        [Idea("empty", patch="")] * 3,
    ],
    ids=["abstains", "red", "hangs", "asks", "refused"],
)
def test_however_a_follow_up_fails_the_proven_commit_is_on_offer_again(follow_up):
    game = played(THE_FIX, *follow_up, hunks=1)
    proved = game.world.tip
    game.write(Meaning.REQUEST)

    assert (game.settle().outcome, game.world.tip) == (Outcome.FIXED, proved)
    assert news(game) == [News.GREEN, News.KEPT]
    assert {effect.standing for effect in game.effects(Remember)} == {Standing.CANDIDATE}


def test_the_proven_commit_comes_back_even_when_no_ci_run_is_left():
    game = played(THE_FIX, wrong("follow-up"), policy=Policy(ci_runs=1))
    proved = game.world.tip
    game.write(Meaning.REQUEST)

    assert (game.settle().outcome, game.world.tip) == (Outcome.FIXED, proved)


def test_a_draft_that_is_merged_while_a_follow_up_is_held_is_a_merged_fix():
    game = played(THE_FIX, Idea("sleep", findings=(SLEEP,)))
    game.write(Meaning.REQUEST)
    assert game.settle().phase is Phase.HELD
    game.world.change_draft(state=DraftState.MERGED)

    assert game.settle().outcome is Outcome.FIXED
    assert game.effects(Remember)[-1] == Remember(0, Standing.TRUSTED)


def test_a_limit_that_the_proven_patch_breaks_drops_it_and_brings_no_revert():
    game = played(THE_FIX, hunks=1)
    game.world.reverted = lambda hunks: Idea("revert", paths=("src/other.py",))
    game.say(Verb.GUIDE, "don't touch src/app.py", scope=Scope(avoid=("src/app.py",)))

    assert (game.settle().phase, game.pushed) == (Phase.ESCALATED, ["the fix"])


def test_a_case_that_format_1_left_green_keeps_its_patch():
    game = played(THE_FIX, hunks=1)
    game.case = replace(game.case, kept=None, kept_for="")
    game.write(Meaning.REQUEST)

    assert (game.settle().outcome, game.pushed) == (Outcome.FIXED, ["the fix"])


def test_an_escalation_leaves_the_patch_that_mended_most_on_the_branch():
    patches = iter([Patch(frozenset({A})), Patch(), None])
    game = causal(A, B, write=lambda seen: next(patches), policy=Policy(attempts=9))

    assert game.case.phase is Phase.ESCALATED
    assert game.world.patches[game.world.tip] == Patch(frozenset({A}))


def test_with_no_model_a_fixer_mends_the_style_and_a_revert_on_top_mends_the_rest():
    game = causal(A, STYLE, has_model=False, hunks=2, can_run=True, ci=CI(has_fixers=True))

    assert [p.strategy for p in game.world.pushed] == [Strategy.FIXER, Strategy.REVERT]
    assert game.case.outcome is Outcome.MITIGATED


def test_a_patch_that_is_red_only_for_style_gets_the_fixer_though_no_attempt_is_left():
    game = causal(
        A,
        write=lambda seen: Patch(seen, frozenset({STYLE})),
        can_run=True,
        ci=CI(has_fixers=True),
        policy=Policy(attempts=1, extra_attempts=0),
    )

    assert [p.strategy for p in game.world.pushed] == [Strategy.MODEL, Strategy.FIXER]
    assert (game.case.outcome, game.case.attempt_count) == (Outcome.FIXED, 1)


@pytest.mark.parametrize(
    ("result", "words"),
    [
        ({"started": False, "finished": False}, "did not start in 5 minutes"),
        ({"finished": False}, "did not finish in 120 minutes"),
        ({"problem": "The tool is missing."}, "The tool is missing."),
        ({}, "It changed nothing."),
    ],
)
def test_a_fixer_that_gives_no_patch_is_named_and_no_revert_follows(result, words):
    world = {"can_run": True, "ci": CI(has_fixers=True), "command_gives": lambda: result}
    game = causal(STYLE, has_model=False, hunks=1, **world)

    assert words in game.case.escalation.detail
    assert (game.pushed, game.case.ci_runs) == ([], 1)


@pytest.mark.parametrize("first", [None, Patch(frozenset({A}))], ids=["escalated", "green"])
def test_a_new_failure_is_worked_on_with_an_allowance_of_its_own(first):
    game = causal(A, write=lambda seen: first, policy=Policy(attempts=1))
    game.world.write, game.world.defects = Patch, frozenset({A, B})
    game.world.push()

    assert game.settle().outcome is Outcome.FIXED
    assert game.case.proven.proposal.base == game.world.head


def test_a_new_failure_sets_a_held_patch_aside_and_the_same_one_again_does_not():
    game = played(Idea("sleep", findings=(SLEEP,)), THE_FIX)
    game.world.push(game.world.base)
    assert game.settle().phase is Phase.HELD

    game.world.push(script(test=ci.OTHER_BUG))
    assert (game.settle().outcome, game.pushed) == (Outcome.FIXED, ["the fix"])


def test_a_pull_request_that_conflicts_with_its_base_is_told_what_was_not_proved():
    game = causal(CLASH, conflicts_with_base=True, ci=CI(tests_merge=True), **PULL)

    assert "together with `main`" in game.case.proven.unproved[0]


@pytest.mark.parametrize(
    ("world", "reruns"),
    [
        ({}, 1),
        ({"has_second_job": True}, 0),
        ({"known": {"failed_before": ("test_a",)}}, 0),
        ({"known": {"failed_before": ("test_b",)}}, 1),
        ({"has_second_job": True, "known": {"passed_before": True}}, 2),
    ],
)
def test_the_re_run_is_skipped_only_where_the_failure_is_known_to_be_steady(world, reruns):
    game = causal(A, **world)

    assert (game.case.outcome, len(game.effects(Rerun))) == (Outcome.FIXED, reruns)


def test_a_flake_in_one_job_of_two_is_still_re_run():
    assert causal(FLAKE, has_second_job=True).case.outcome is Outcome.FLAKY


def test_a_gate_over_a_cancelled_job_ends_without_a_word():
    game = causal(has_gate=True, cancels_first_run=True)

    assert (game.case.phase, game.world.spend.calls) == (Phase.CLOSED, 0)
    assert not game.effects(Report)


@pytest.mark.parametrize(
    ("finding", "reason", "policy", "verdict"),
    [
        (chance.CHECKS_LESS, "", {}, Verdict.REFUSED),
        (chance.CHECKS_LESS, "The branch is dead.", {}, Verdict.HELD),
        (chance.UPDATES_A_TEST, "It is on purpose.", {}, Verdict.GREEN),
        (chance.UPDATES_A_TEST, "", {}, Verdict.HELD),
        (chance.UPDATES_A_TEST, "It is on purpose.", {"test_updates": "ask"}, Verdict.HELD),
    ],
)
def test_a_change_to_the_tests_needs_its_reason(finding, reason, policy, verdict):
    idea = Idea("tests", findings=(finding,), reason=reason)
    game = played(idea, policy=Policy(**policy), **PULL)

    assert game.case.attempts[0].verdict is verdict


@pytest.mark.parametrize(("allowed", "phase"), [((), Phase.HELD), (("preview",), Phase.GREEN)])
def test_a_deployment_is_held_unless_the_repository_allows_it(allowed, phase):
    game = played(Idea("fix", deployments=("preview",)), policy=Policy(allow_deployments=allowed))

    assert game.case.phase is phase


def test_applying_waits_for_approval_where_the_branch_deploys():
    game = played(THE_FIX, branch_deployments=("preview",), **PULL)
    game.say(Verb.APPLY)
    game.settle()
    assert (game.effects(Apply), news(game)[-1]) == ([], News.NOT_APPLIED)

    game.say(Verb.APPROVE, code=game.case.last.proposal.code)
    assert (game.settle().outcome, game.world.head) == (Outcome.FIXED, game.world.pushed[0].sha)


@pytest.mark.parametrize(
    ("world", "words"), [({}, "default branch"), ({"kind": Kind.PULL, "place": Place.FORK}, "fork")]
)
def test_apply_says_where_it_cannot_write(world, words):
    game = played(THE_FIX, **world)
    game.say(Verb.APPLY)
    game.settle()

    assert words in game.effects(Acknowledge)[0].change
    assert not game.effects(Apply)


@pytest.mark.parametrize("meaning", [m for m in Meaning if m is not Meaning.REQUEST])
def test_plain_words_that_are_no_request_push_nothing(meaning):
    game = played(Idea("sleep", findings=(SLEEP,)), THE_FIX)
    game.write(meaning)

    assert (game.settle().phase, game.pushed) == (Phase.HELD, [])


def test_with_no_model_plain_words_do_nothing():
    game = played(has_model=False, hunks=1)
    game.write(Meaning.REQUEST)

    assert (game.settle().outcome, len(game.pushed)) == (Outcome.MITIGATED, 1)
    assert not game.effects(Acknowledge)


@pytest.mark.parametrize(("changes", "kind"), [(CaseChanges, Case), (AttemptChanges, Attempt)])
def test_a_decision_changes_only_fields_that_exist_with_their_own_types(changes, kind):
    assert get_type_hints(changes).items() <= get_type_hints(kind).items()


def test_marks_keep_the_spelling_that_format_1_stored():
    assert [
        *(marks.SPOKEN, marks.AFTER_MERGE, marks.REVERT_ASKED, marks.REVERTED, marks.DEMOTED),
        *(marks.CARRY, marks.CARRIED, marks.PROBE, marks.WATCHED, marks.REBASED),
        *(marks.shown("k"), marks.tried_log(2), marks.tried_memory("s"), marks.told(1)),
        *(marks.rejected("d"), marks.rerun("s"), marks.judged("c", [2, 1])),
        marks.announced(News.HELD, "k"),
    ] == [
        *("spoken", "after-merge", "revert-asked", "merged:reverted", "merged:demoted"),
        *("plan:carry", "plan:tried:carry", "plan:probe", "plan:watch", "plan:rebase"),
        *("plan:shown:k", "plan:tried:log:2", "plan:tried:memory:s", "told:1"),
        *("rejected:d", "rerun:s", "judged:c:[1, 2]"),
        "news:held:k",
    ]


def test_a_right_fix_is_not_ruled_out_by_another_tests_flake():
    game = played(Idea("the fix", script(test=(ci.OTHER_BUG, Job.PASSES))))

    assert (game.case.outcome, game.case.attempt_count) == (Outcome.FIXED, 1)


@pytest.mark.parametrize(
    "world", [{"known": {"changed": ("README.md",)}}, {"has_model": False, "hunks": 1}]
)
@pytest.mark.parametrize("clears", [True, False])
def test_nothing_gets_the_credit_or_the_blame_for_an_outside_fault_that_cleared(world, clears):
    base = script(test=(ci.BUG, ci.BUG, Job.PASSES if clears else ci.BUG))
    game = played(THE_FIX, base=base, **world)

    assert (game.case.outcome is Outcome.FLAKY) == clears
    assert news(game) == ([] if clears else [News.GREEN])


def test_a_pull_requests_fix_is_proved_again_on_each_red_head_however_many_there_are():
    game = played(THE_FIX, policy=Policy(ci_runs=2), **PULL)
    for _ in range(4):
        game.world.push(game.world.base)
        assert game.settle().proven.proposal.base == game.world.head


def test_a_trace_through_newer_code_is_not_held_against_a_fix_that_has_passed_since():
    merge = RecentMerge(chance.MERGED, ("src/fixed.py",), passed_since=True)
    failure = replace(ci.BUG, frames=(Frame("src/fixed.py"), Frame("src/new.py")))
    diagnosis = Diagnosis(failure, changed=("src/new.py",), recent_merges=(merge,))

    assert not after_merge.linked(diagnosis).aftermath
    assert after_merge.linked(replace(diagnosis, changed=("src/other.py",))).aftermath


def test_a_test_that_a_maintainer_agreed_to_delete_need_not_run():
    deletes = replace(chance.CHECKS_LESS, rule="test-deleted")
    idea = Idea("drop", script(test=Job.SKIPS_THE_TEST), findings=(deletes,), reason="It is gone.")
    game = played(idea)
    game.say(Verb.APPROVE)

    assert game.settle().outcome is Outcome.FIXED


def test_a_wish_to_apply_one_patch_does_not_apply_the_next():
    game = causal(A, ci=CI(tests_merge=True), **PULL)
    game.world.defects = frozenset({A, B})
    game.world.push()
    game.say(Verb.APPLY)

    assert (game.settle().phase, game.effects(Apply)) == (Phase.GREEN, [])
    assert news(game) == [News.GREEN, News.GREEN]


def test_nothing_is_applied_on_a_look_that_did_not_read_the_deployments():
    game = played(THE_FIX, branch_deployments=None, **PULL)
    game.wake()
    game.say(Verb.APPLY)
    game.step()

    assert not game.effects(Apply)


def test_a_request_is_still_made_when_the_author_pushes_meanwhile():
    game = played(THE_FIX, Idea("overtaken"), Idea("the test"), **PULL)
    game.write(Meaning.REQUEST)
    game.until(lambda: game.case.phase is Phase.INVESTIGATING)
    game.world.push(game.world.base)

    assert game.settle().proven.proposal.cause == "the test"


def test_a_draft_in_conflict_whose_patch_no_longer_applies_goes_back_to_the_model():
    game = played(THE_FIX, Idea("anew"))
    game.world.push(game.world.base)
    game.world.change_draft(conflicts=True)
    game.settle()
    game.world._carry = lambda case, task: None
    game.say(Verb.RETRY)

    assert game.settle().proven.proposal.cause == "anew"


@pytest.mark.parametrize("can_run", [True, False])
def test_a_command_that_gives_nothing_on_a_green_pull_request_asks_no_model(can_run):
    game = game_of(THE_FIX, base=GREEN, can_run=can_run, command_gives=dict, **PULL)
    game.say(Verb.RUN, "make generate")

    assert "`make generate` gave no patch" in game.settle().reason
    assert game.world.spend.calls == 0


def test_a_cut_list_of_failing_tests_is_no_new_failure():
    game = played()
    (target,) = game.case.targets
    cut = replace(target, symptom=replace(target.symptom, tests=target.symptom.tests[:1]))
    game.case = replace(game.case, targets=(cut,))

    assert (game.settle().phase, game.world.spend.calls) == (Phase.ESCALATED, 1)


def test_a_pull_request_with_a_requested_change_on_offer_still_hears_of_red():
    game = game_of(Idea("rename"), THE_FIX, base=GREEN, **PULL)
    game.say(Verb.FIX, "Rename it.")
    assert game.settle().requested
    game.world.push(script(test=ci.BUG))

    assert (game.settle().requested, game.case.proven.proposal.base) == (False, game.world.head)


def test_a_fix_that_a_fruitless_hint_delayed_is_announced_as_green():
    game = game_of(THE_FIX)
    game.until(lambda: game.pushed)
    game.write(Meaning.REQUEST)

    assert (game.settle().outcome, news(game)) == (Outcome.FIXED, [News.GREEN])
    assert [effect.standing for effect in game.effects(Remember)] == [Standing.CANDIDATE]


def test_no_command_closes_an_issue_that_was_never_reproduced():
    game = played(kind=Kind.ISSUE, base=GREEN, can_run=True)
    game.say(Verb.RUN, "make generate")

    assert not game.settle().commands


def test_a_request_that_a_passing_re_run_overtakes_is_declined_in_words():
    game = game_of(base=script(test=(ci.BUG, Job.PASSES)), **PULL)
    game.say(Verb.FIX, "Add a changelog entry.")

    assert game.settle().outcome is Outcome.FLAKY
    assert "If you still want that change" in game.effects(Acknowledge)[-1].change


def test_leave_to_show_a_forks_code_to_the_model_ends_with_its_next_push():
    game = played(THE_FIX, THE_FIX, kind=Kind.PULL, place=Place.FORK)
    game.say(Verb.FIX)
    game.settle()
    game.world.push(script(test=ci.OTHER_BUG))
    game.settle()

    assert game.world.spend.calls == 1
