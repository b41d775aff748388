from dataclasses import dataclass, replace

from bot.domain import effects, events
from bot.domain.attempt import Strategy
from bot.domain.facts import DraftState
from bot.domain.steering import Instruction, Reply, Verb
from bot.explain import timeline
from tests.explain.cases import CASES

CASE = CASES["fixed"]


def told(*steps):
    return [line.partition("  ")[2] for line in timeline(CASES["new"], steps)[1:]]


def test_each_event_is_a_line_with_what_chronos_did_about_it():
    reply = Reply("c:1", "maria", 65, Instruction(Verb.GUIDE, "the\n\x1b[2Jcache"))
    assert timeline(CASES["new"], ()) == [
        "1970-01-01 00:00:01Z  Opened for the branch `main` of acme/shop, at `aaaaaaa`."
    ]
    assert told(
        (events.Observed(61, 1, CASE.facts), [effects.Rerun(CASE.base, CASE.targets)]),
        (events.Observed(61, 1, CASE.facts), []),
        (events.Diagnosed(62, 2, CASE.diagnosis), [effects.Investigate(Strategy.MEMORY)]),
        (events.Investigated(63, 3), [effects.Investigate(Strategy.MODEL)]),
        (events.Investigated(63, 3, CASE.last.proposal), [effects.Report(), effects.Run()]),
        (events.Started(64, 4, CASE.draft), []),
        (events.Replied(65, reply), []),
        (events.Failed(66, 5, events.Fault.MODEL, "No answer."), [effects.Tidy()]),
    ) == [
        "On `aaaaaaa`: 1 check failed. Chronos re-ran 1 check.",
        "The failure is: AssertionError: assert 18.99 == 17.99. Chronos looked for an earlier fix.",
        "No earlier fix applies. Chronos asked the model for a fix.",
        "The model gave the patch `ddddddd`: `discounted` floors the discount, so cents are lost."
        " Chronos updated its comment and sent the patch to CI.",
        "CI started on draft #12.",
        "`maria` replied: the cache.",
        "The model failed: No answer. Chronos withdrew draft #12.",
    ]


def test_a_rerun_that_fails_alike_has_its_result_told():
    red = (events.Observed(1, 1, CASE.facts), [])
    first, _, again = told(red, (events.Started(2, 2), []), red)
    assert first == again == "On `aaaaaaa`: 1 check failed."


def test_no_draft_is_withdrawn_where_there_was_none_or_it_was_merged():
    merged = replace(CASE.facts, draft=replace(CASE.draft, state=DraftState.MERGED))
    flake = effects.RecordFlake(CASE.base, CASE.targets)
    assert told((events.Observed(1, 1, CASES["flaky"].facts), [flake, effects.Tidy()])) == [
        "On `aaaaaaa`: 1 check passed. Chronos recorded a flake."
    ]
    assert told(
        (events.Started(1, 1, CASE.draft), []), (events.Observed(2, 2, merged), [effects.Tidy()])
    ) == ["CI started on draft #12.", "Draft #12 was merged."]


def test_a_kind_that_has_no_words_yet_is_told_by_its_name():
    @dataclass
    class BranchRenamed:
        at: float

    class FollowBranch:
        pass

    assert told((BranchRenamed(1), [FollowBranch()])) == [
        "Branch renamed. Chronos took the step `follow branch`."
    ]
