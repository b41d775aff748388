"""Redis loses everything: around each effect, in the middle of a scan, and with no draft."""

from typing import get_args

import pytest

from bot.domain.case import Guard, Outcome, Phase
from bot.domain.effects import (
    Acknowledge,
    Announce,
    Apply,
    Demote,
    DropCommand,
    Effect,
    Forget,
    Interpret,
    RecordFlake,
    RunCommand,
    Tidy,
)
from bot.domain.marks import DEMOTED
from bot.domain.subject import ESCALATION_LABEL
from bot.routing import polling
from bot.store import marker
from tests.faults.stories import EFFECTS_OF_A_FIX, FLAKY_ONCE, said
from tests.faults.wiper import Wiper
from tests.scenarios.calculator import DIVIDE, FILES, TEST, breaks_division, rewrite, the_fix
from tests.scenarios.conftest import world
from tests.scenarios.talk import answers_to, heard
from tests.scenarios.test_fixers import dispatched, initialised
from tests.scenarios.world import status_of
from tests.scripted_model import Gate

__all__ = ["world"]

EFFECTS_OF_CI = EFFECTS_OF_A_FIX | {RecordFlake, Demote}
EFFECTS_OF_REPLIES = {Interpret, RunCommand, DropCommand, Apply, Forget}


@pytest.fixture
def wiper(world, monkeypatch):
    return Wiper(world, monkeypatch)


def test_every_kind_of_effect_has_a_wipe():
    assert set(get_args(Effect)) == EFFECTS_OF_CI | EFFECTS_OF_REPLIES


def test_a_wipe_before_and_after_each_effect_of_a_fix_its_merge_and_a_flake(world, wiper):
    repo, wait_for = world.repo(test=FLAKY_ONCE), world.github.wait_for
    world.model.always(the_fix)
    wiper.around(*EFFECTS_OF_A_FIX)
    repo.push("main", breaks_division)
    wait_for(lambda: wiper.has_passed(Announce), 100)
    world.wait_for(lambda: world.cases and world.case.outcome)
    (draft,) = repo.drafts
    assert (world.case.outcome, draft.runs[-1].conclusion) == (Outcome.FIXED, "success")

    question = draft.comment("/chronos explain")
    wait_for(lambda: answers_to(repo, question))
    world.wait_for(lambda: world.cases)
    draft.merge()
    wiper.settle()
    assert (repo.drafts, repo.read("main", DIVIDE)) == ([draft], FILES[DIVIDE])
    assert (list(repo.branches), len(repo.pushes(draft.head))) == (["main"], 2)
    assert list(said(repo).values()) == [1, 1, 1]

    wiper.around(RecordFlake)
    flaky = repo.open_pull("flaky", {"flaky": ""})
    wiper.settle()
    assert flaky.runs[0].conclusions == ["failure", "success"]
    assert "Flaky" in status_of(flaky)
    assert world.redis.keys("*:memory:flakes")

    wiper.around(Demote)
    repo.push("main", {DIVIDE: "def divide(a, b):\n    return int(a / b)\n"})
    wiper.settle()
    assert world.cases[-1].escalation.guard is Guard.AFTER_MERGE
    assert DEMOTED in marker.case_in(draft.body).done
    assert draft.labels == [ESCALATION_LABEL]
    assert (repo.drafts, list(said(repo).values())) == ([draft], [1] * 6)
    assert wiper.kinds == EFFECTS_OF_CI


def test_a_wipe_before_and_after_each_effect_of_a_reply(world, wiper):
    repo = world.repo(files=initialised(FILES, TEST), test=None, ci_start_minutes=10)
    world.model.answers(the_fix, rewrite("a / b", "(a / b)"))
    pull = repo.open_pull("rounding", breaks_division)
    world.settle()
    (draft,) = repo.drafts

    wiper.around(Interpret)
    words = draft.comment("Please put it in brackets")
    wiper.settle()
    assert "On it" in heard(world, repo, words)

    wiper.around(Acknowledge, RunCommand, DropCommand)
    order = draft.comment("/chronos run false")
    wiper.settle()
    assert "will run `false`" in heard(world, repo, order)
    assert "`false` gave no patch" in status_of(pull)
    assert (len(dispatched(repo)), set(repo.branches)) == (1, {"main", pull.head, draft.head})

    wiper.around(Apply, Tidy)
    draft.comment("/chronos apply")
    wiper.settle()
    assert (world.case.phase, world.case.outcome) == (Phase.CLOSED, Outcome.FIXED)
    assert "(a / b)" in repo.read(pull.head, DIVIDE) and len(repo.pushes(pull.head)) == 2
    assert (draft.state, set(repo.branches)) == ("closed", {"main", pull.head})
    assert said(repo)[f"applied-{pull.head_sha[:7]}"] == 1

    wiper.around(Forget)
    order = pull.comment("/chronos forget")
    wiper.settle()
    assert "has forgotten" in heard(world, repo, order)
    assert "forgotten:" in world.stored
    assert {times for key, times in said(repo).items() if key} == {1}
    assert wiper.kinds >= EFFECTS_OF_REPLIES


def test_cases_with_no_draft_come_back_after_a_wipe_in_the_middle_of_a_scan(world, monkeypatch):
    monkeypatch.setattr("handlers.jobs.GRACE_SECONDS", 0.01)
    repo = world.repo()
    world.start(scan_seconds=2)
    world.model.always(thinking := Gate(the_fix))
    pull = repo.open_pull("sums", {"calculator/add.py": "def add(a, b):\n    return a - b\n"})
    repo.push("main", breaks_division)
    world.github.wait_for(lambda: len(world.model.requests) == 2)
    known = {case.id for case in world.cases}

    # As if it had all happened too long ago for a first scan to see.
    monkeypatch.setattr(polling, "FIRST_LOOK_BACK", -3600)
    world.github.webhook_url = None
    wipe = world.github.faults.after(r"GET .*/issues\?.*since=", world.redis.flushall)
    world.github.wait_for(lambda: not wipe.left)
    world.github.wait_for(lambda: {case.id for case in world.cases} == known)
    world.github.wait_for(lambda: len(world.model.requests) >= 4)
    assert [case.phase for case in world.cases] == [Phase.INVESTIGATING] * 2
    assert len(pull.bot_comments) == 1
    world.stop()
    thinking.release()
