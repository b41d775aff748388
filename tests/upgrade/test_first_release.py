"""What the first release stored is read, shown, and carried on to its end."""

import argparse
import asyncio
import re

import httpx
import pytest

from bot.domain.case import Outcome, Phase
from bot.domain.diagnosis import Standing
from bot.memory import Memory
from bot.store import Store, marker
from handlers.commands import case as case_command
from handlers.web import running_web
from tests.scenarios.conftest import world
from tests.scripted_model import edit, patch
from tests.upgrade.first_release import restore

__all__ = ["world"]
pytestmark = pytest.mark.slow

mends_adding = patch(edit("calculator/add.py", "a - b", "a + b"), cause="It subtracts.")


def pull_from(repos, branch):
    return next(pull for repo in repos for pull in repo.pulls if pull.head == branch)


async def test_every_phase_and_lesson_is_read_and_shown(world, capsys, monkeypatch, tmp_path):
    restore(world)
    monkeypatch.chdir(tmp_path)
    settings = world.configured(admin_token="sesame")
    async with Store.connect(settings) as store, running_web(settings) as web:
        cases = await store.recent()
        lessons = [lesson async for lesson in Memory(store.redis).everything()]
        async with httpx.AsyncClient(base_url=web.state.url, trust_env=False) as browser:
            await browser.post("/sign-in", data={"token": "sesame"})
            listed = (await browser.get("/cases")).text
            assert (await browser.get("/")).status_code == 200
            for case in cases:
                page = await browser.get(f"/cases/{case.id}")
                assert (page.status_code, case.id in listed) == (200, True)
                assert case.subject.repo.full_name in page.text

    assert {case.phase for case in cases} == set(Phase)
    assert Standing.TRUSTED in {lesson.standing for lesson in lessons}
    monkeypatch.setenv("REDIS_URL", settings.redis_url)
    for case in cases:
        # A newer controller may decide otherwise, which is exit code 1.
        code = await asyncio.to_thread(case_command.run, argparse.Namespace(id=case.id, json=False))
        assert code in (0, 1)
        assert re.search(r"Replay of \d+ events", capsys.readouterr().out)


def test_every_case_and_all_queued_work_is_carried_on_to_its_end(world):
    repos = restore(world)
    world.model.always(mends_adding)
    world.start(scan_seconds=10)  # A scan finds the run that ended during the upgrade.
    world.wait_for(lambda: all(case.phase is not Phase.TESTING for case in world.cases), 120)
    known = [case.id for case in world.cases]
    held, green = pull_from(repos, "held"), pull_from(repos, "green")
    assert marker.key_of(green.bot_comments[-1].body).startswith("answer-")

    held.comment(re.search("/chronos approve [0-9a-f]+", held.bot_comments[-1].body)[0])
    for name in ("escalated", "stopped"):
        pull_from(repos, name).comment("/chronos retry")
    world.settle()
    assert [(c.subject.name, c.reason) for c in world.cases if c.outcome is not Outcome.FIXED] == []
    for draft in (draft for repo in repos for draft in repo.drafts if draft.state == "open"):
        draft.merge()
    world.settle()

    assert [(case.id, case.phase, case.outcome) for case in world.cases] == [
        (case_id, Phase.CLOSED, Outcome.FIXED) for case_id in known
    ]
    assert sum(len(repo.drafts) for repo in repos) == len(known) == 9


def test_with_redis_lost_too_the_open_cases_come_back_from_their_unsigned_markers(world):
    repos = restore(world, with_redis=False)
    written = (text.body for repo in repos for text in repo.bot_comments)
    were_open = {c.id for c in map(marker.case_in, written) if c and c.phase is not Phase.CLOSED}
    world.model.always(mends_adding)
    world.start()
    world.wait_for(lambda: were_open <= {case.id for case in world.cases}, 120)

    now = {case.subject.name: case for case in world.cases if case.subject.repo.id == repos[0].id}
    names = ("escalated", "stopped", "green", "investigating", "testing")
    phases = [now[str(pull_from(repos, name).number)].phase for name in names]
    assert len(were_open) == 8
    assert sum(len(repo.drafts) for repo in repos) == 6
    assert phases == [Phase.ESCALATED, Phase.STOPPED, Phase.GREEN, Phase.GREEN, Phase.GREEN]
