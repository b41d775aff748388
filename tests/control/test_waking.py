"""Which notices wake a case, and which red commits open one."""

from dataclasses import replace

import pytest

from bot.control import waking
from bot.control.waking import Wake
from bot.domain.attempt import Attempt, Proposal, Purpose, Strategy, Verdict
from bot.domain.case import Excuse, Outcome, Phase
from bot.domain.command import Asker, CommandRun, Fixer
from bot.domain.durations import DAY
from bot.domain.facts import Check, Draft, Facts, State, Status
from bot.domain.notice import Topic
from bot.domain.policy import Policy
from bot.domain.subject import Kind, Place
from tests.store.samples import a_case, a_notice

BASE, NEW = "a" * 40, "b" * 40
RED = Check("CI / test", State.FAILED, id=1)
DRAFT = Draft(9, "", "main", "c" * 40)
ON_MAIN = Facts(Place.DEFAULT_BRANCH, Status(BASE, (RED,)), branch="main")
ON_PULL = replace(ON_MAIN, place=Place.PULL, branch="topic", upstream=(Status("d" * 40),))

working = a_case(kind=Kind.PULL, name="5", facts=ON_PULL, busy=True)
parked = replace(working, busy=False, outcome=Outcome.DIAGNOSED)
inherited = replace(
    parked, outcome=Outcome.INHERITED, excused=(Excuse(RED.name, Outcome.INHERITED, ""),)
)
issue = a_case(kind=Kind.ISSUE, name="5", facts=ON_MAIN, outcome=Outcome.ESCALATED)
closed = a_case(phase=Phase.CLOSED, facts=ON_MAIN, targets=(RED,))


def wake(case, topic, is_watching=False, **fields):
    return waking.wake(a_notice(topic, **fields), case, "main", is_watching)


@pytest.mark.parametrize(
    ("case", "pushed", "green", "red"),
    [
        (working, Wake.NOW, Wake.NOW, Wake.NOW),
        (parked, Wake.IF_SETTINGS_CHANGED, Wake.NEVER, Wake.NOW),
        (
            inherited,
            Wake.IF_SETTINGS_CHANGED | Wake.IF_BASE_MENDED,
            Wake.IF_BASE_MENDED,
            Wake.NEVER,
        ),
        (issue, Wake.IF_SETTINGS_CHANGED, Wake.NEVER, Wake.NEVER),
        (replace(issue, draft=DRAFT), Wake.NOW, Wake.NEVER, Wake.NEVER),
    ],
)
def test_what_happens_on_the_default_branch_wakes_only_cases_that_it_can_change(
    case, pushed, green, red
):
    assert wake(case, Topic.PUSHED, branch="main") == pushed
    assert wake(case, Topic.CHECKED, sha=NEW, branch="main") == green
    assert wake(case, Topic.RED, sha=NEW, branch="main") == red


@pytest.mark.parametrize(("case", "topic"), [(parked, Topic.RED), (inherited, Topic.CHECKED)])
def test_another_base_branch_wakes_a_case_whose_failure_it_may_explain_or_mend(case, topic):
    case = replace(case, facts=replace(ON_PULL, base_branch="release"))
    topics = Topic.PUSHED, Topic.CHECKED, Topic.RED

    assert [each for each in topics if wake(case, each, sha=NEW, branch="release")] == [topic]
    assert wake(case, topic, sha=NEW, branch="another") is Wake.NEVER


@pytest.mark.parametrize("phase", [Phase.GREEN, Phase.HELD, Phase.ESCALATED])
@pytest.mark.parametrize("case", [a_case(facts=ON_MAIN), parked])
def test_a_case_that_waits_for_a_person_still_watches_its_subject(case, phase):
    case, branch = replace(case, phase=phase, outcome=Outcome.FIXED), case.facts.branch

    assert wake(case, Topic.PUSHED, branch=branch) is Wake.NOW
    assert wake(case, Topic.RED, sha=NEW, branch=branch) is Wake.NOW
    assert wake(case, Topic.CHECKED, sha=NEW, is_watching=True) is Wake.NOW
    assert wake(case, Topic.RED, sha=NEW, branch="another") is Wake.NEVER


def test_a_thread_wakes_its_own_case_and_a_command_the_case_that_awaits_one():
    awaiting = replace(parked, commands=(CommandRun("1", Fixer("make"), Asker.CHECK, BASE, 0),))

    assert [
        n for n in range(1, 11) if wake(replace(parked, draft=DRAFT), Topic.PULL, number=n)
    ] == [5, 9]
    assert wake(awaiting, Topic.COMMAND_RAN) is Wake.NOW
    assert wake(parked, Topic.COMMAND_RAN) is Wake.NEVER


def test_a_case_that_has_yet_to_look_is_not_woken_by_other_pull_requests():
    new = replace(working, facts=None)

    assert wake(new, Topic.PULL, number=5) is Wake.NOW
    assert wake(new, Topic.PUSHED, branch="main") is Wake.NOW
    assert wake(new, Topic.RED, sha=new.base, branch="topic") is Wake.NOW
    assert wake(new, Topic.CHECKED, sha=NEW, branch="topic", is_watching=True) is Wake.NOW
    assert wake(new, Topic.PULL, number=6) is Wake.NEVER
    assert wake(new, Topic.RED, sha=NEW, branch="another") is Wake.NEVER


def test_one_more_pass_of_a_proven_patch_tells_its_case_nothing():
    attempt = Attempt(Proposal(Strategy.MODEL, Purpose.FIX, BASE, sha=DRAFT.tip), Verdict.GREEN, 1)
    green = replace(parked, phase=Phase.GREEN, outcome=Outcome.FIXED, attempts=(attempt,))
    sha, its = attempt.proposal.sha, green.branch

    assert wake(green, Topic.CHECKED, sha=sha, branch=its) is Wake.NEVER
    assert wake(green, Topic.CHECKED, sha=NEW, branch=its) is Wake.NOW
    assert wake(green, Topic.CHECKED, sha=sha, branch="topic") is Wake.NOW
    assert wake(replace(green, outcome=None), Topic.CHECKED, sha=sha, branch=its) is Wake.NOW


def test_the_conditions_for_waking():
    green = Status(NEW, (replace(RED, state=State.PASSED),))

    assert wake(inherited, Topic.CHECKED, sha=NEW) is Wake.IF_BASE_MENDED
    assert waking.base_is_mended(inherited, green)
    assert not waking.base_is_mended(inherited, Status(NEW, (RED,)))
    assert not waking.settings_changed(parked, Policy(), "")
    assert waking.settings_changed(parked, Policy(attempts=1), "")
    assert waking.settings_changed(parked, Policy(), "Line 2 is wrong.")


@pytest.mark.parametrize(
    ("status", "previous", "is_behind", "opens"),
    [
        (Status(BASE, (RED,)), None, False, True),
        (Status(BASE), None, False, False),
        (Status(BASE, (RED,)), closed, True, False),
        (Status(BASE, (replace(RED, id=2),)), closed, True, True),
        (Status(NEW, (RED,)), closed, True, False),
        (Status(NEW, (RED,)), closed, False, True),
        (Status(BASE, (RED,)), replace(closed, targets=()), True, False),
        (
            Status(BASE, (RED,)),
            replace(closed, facts=replace(ON_MAIN, subject_open=False)),
            True,
            True,
        ),
        (Status(BASE, (replace(RED, id=2),)), a_case(kind=Kind.QUEUE, name="5"), False, False),
    ],
)
def test_a_failure_that_a_closed_case_handled_opens_no_other(status, previous, is_behind, opens):
    assert waking.opens(status, previous, is_behind) is opens


def test_a_pull_request_is_newly_red_for_a_day_after_it_opens_or_runs():
    now = 10 * DAY

    assert waking.is_newly_red(now - 60, [0], now)
    assert waking.is_newly_red(0, [0, now - 60], now)
    assert not waking.is_newly_red(0, [now - 2 * DAY], now)


@pytest.mark.parametrize(
    ("version", "running", "expected"),
    [
        ("read", False, Wake.NEVER),
        ("read", True, Wake.NOW),
        ("newer", False, Wake.NOW),
        ("", False, Wake.NOW),
    ],
)
def test_a_finished_run_that_the_case_has_read_does_not_wake_it(version, running, expected):
    base = Status(BASE, (RED,), running, run_versions=("read",))
    case = replace(working, facts=replace(ON_PULL, base=base))

    assert wake(case, Topic.RED, sha=case.base, version=version) == expected


def test_a_pull_request_wakes_its_case_only_if_it_differs_from_what_the_case_saw():
    case = replace(working, facts=replace(ON_PULL, pull_version="read"), draft=DRAFT)
    versions = {
        (5, "read"): Wake.NEVER,
        (5, "newer"): Wake.NOW,
        (5, ""): Wake.NOW,
        (9, waking.draft_version(9, DRAFT.tip, "main")): Wake.NEVER,
        (9, waking.draft_version(9, NEW, "main")): Wake.NOW,
        (9, waking.draft_version(9, DRAFT.tip, "release")): Wake.NOW,
    }

    assert {(n, v): wake(case, Topic.PULL, number=n, version=v) for n, v in versions} == versions
