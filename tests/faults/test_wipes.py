"""Redis loses everything: around each effect, in the middle of a scan, and with no draft."""

from itertools import product

from redis import ConnectionError

from bot.domain.case import Outcome, Phase
from bot.domain.effects import Announce, Tidy
from bot.effects.on_github import OnGitHub
from bot.routing import polling
from tests.faults.stories import EFFECTS_OF_A_FIX, said
from tests.scenarios.calculator import DIVIDE, FILES, breaks_division, the_fix
from tests.scenarios.conftest import world
from tests.scenarios.talk import answers_to
from tests.scripted_model import Gate

__all__ = ["world"]


def test_a_wipe_before_and_after_each_effect_of_a_fix(world, monkeypatch):
    struck, perform = set(), OnGitHub.perform

    def wipe_once(side, effect):
        if (side, type(effect)) not in struck:
            struck.add((side, type(effect)))
            world.redis.flushall()
            raise ConnectionError("Redis was replaced.")

    async def perform_between_wipes(self, case, effect):
        wipe_once("before", effect)
        result = await perform(self, case, effect)
        wipe_once("after", effect)
        return result

    repo, wait_for = world.repo(), world.github.wait_for
    world.model.always(the_fix)
    monkeypatch.setattr(OnGitHub, "perform", perform_between_wipes)
    repo.push("main", breaks_division)
    wait_for(lambda: ("after", Announce) in struck, 100)
    world.wait_for(lambda: world.cases and world.case.outcome)
    (draft,) = repo.drafts
    assert (world.case.outcome, draft.runs[-1].conclusion) == (Outcome.FIXED, "success")

    question = draft.comment("/chronos explain")
    wait_for(lambda: answers_to(repo, question))
    world.wait_for(lambda: world.cases)
    draft.merge()
    wait_for(lambda: list(repo.branches) == ["main"], 120)
    world.wait_for(lambda: ("after", Tidy) in struck)

    assert struck == set(product(("before", "after"), EFFECTS_OF_A_FIX))
    assert (repo.drafts, repo.read("main", DIVIDE)) == ([draft], FILES[DIVIDE])
    assert (list(said(repo).values()), len(repo.pushes(draft.head))) == ([1, 1, 1], 2)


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
