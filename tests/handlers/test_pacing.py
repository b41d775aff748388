"""Which repositories a scan reads, and how much of each. The test takes the sweeper's place."""

import time
from types import SimpleNamespace

import pytest

from bot.domain.durations import DAY
from bot.domain.notice import Notice, Topic
from bot.domain.settings import Settings
from bot.github import App
from bot.routing import pacing
from bot.routing.router import Router
from bot.store.codec import loads
from bot.store.keys import Actor
from handlers.upkeep import Upkeep
from tests.standin import GitHub

pytestmark = pytest.mark.slow


@pytest.fixture
async def quiet(store, tmp_path, monkeypatch):
    """One of two repositories, where more than one is many. Nothing has happened for a day."""
    monkeypatch.setattr(pacing, "FEW_REPOSITORIES", 1)
    monkeypatch.setattr(pacing, "random", SimpleNamespace(uniform=max))
    with GitHub(tmp_path / "github") as github:
        repo = github.create_repo(
            "acme/a", {"a": ""}, test="test $GITHUB_RUN_ATTEMPT = 1", days_ago=1
        )
        github.create_repo("acme/b", {"b": ""})
        github.settle()
        repo.pushed_at -= DAY
        keys = {name.lower(): value for name, value in github.environment.items()}
        settings = Settings(**keys, data_dir=tmp_path, scan_seconds=30)
        async with App(settings) as app:
            relist = Upkeep(store, settings, app).list_repositories
            actor = Actor(repo.installation.id, repo.id)

            async def scan():
                """The pause that it asks for, the calls that it made, and the topics it queued."""
                github.calls.clear()
                await store.redis.delete(actor.key("inbox"))
                pause = await Router(app, store, settings).scan(await store.repo(repo.id))
                queued = await store.redis.zrange(actor.key("inbox"), 0, -1)
                topics = {loads(Notice, notice).topic for notice in queued}
                return pause, [(c.status, c.path.rpartition("/")[2]) for c in github.calls], topics

            await relist()
            await scan()
            yield SimpleNamespace(repo=repo, scan=scan, relist=relist, actor=actor)


async def test_a_quiet_repository_costs_one_read_until_someone_speaks(quiet):
    assert await quiet.scan() == (14 * 60, [(200, "issues")], set())
    assert await quiet.scan() == (14 * 60, [(304, "issues")], set())

    quiet.repo.open_issue("Help").comment("/chronos help")
    assert (await quiet.scan())[2] == {Topic.ISSUE_COMMENT}
    assert (await quiet.scan())[0] is None, "it is now active"


async def test_a_push_shows_in_the_listing_and_cuts_the_pause_short(quiet, store):
    queues = store.queues(await store.schedule.take(quiet.actor.installation))
    assert queues.actor == quiet.actor
    await queues.scanned(began := time.time(), pause=840)
    await quiet.relist()
    assert await queues.next_scan(30) == began + 840

    quiet.repo.push("main", {"a": "new"})
    await quiet.relist()
    assert await queues.next_scan(30) == began + 30
    assert (await quiet.scan())[0] is None


async def test_a_red_run_that_no_push_started_is_found_when_the_runs_are_next_read(
    quiet, monkeypatch
):
    quiet.repo.runs()[0].rerun()
    quiet.repo.github.settle()
    assert (await quiet.scan())[2] == set()

    monkeypatch.setattr(pacing, "time", SimpleNamespace(time=lambda: time.time() + 5 * 3600))
    assert (await quiet.scan())[2] == {Topic.RED}


async def test_scans_leave_the_end_of_the_rate_limit_to_cases_and_say_so(quiet, store):
    installation = quiet.repo.installation
    installation.hourly_limit = 1000
    for _ in range(700):
        installation.count()
    await quiet.relist()
    pause, calls, _ = await quiet.scan()
    (delay,) = await store.polling_delays()
    assert (pause > 1800, calls) == (True, [])
    assert delay.reason.startswith("Scans of quiet repositories wait until")

    quiet.repo.push("main", {"a": "new"})
    await quiet.relist()
    assert (await quiet.scan())[1], "an active repository is still scanned"
    for _ in range(150):
        installation.count()
    await quiet.relist()
    assert (await quiet.scan())[1] == []
    assert (await store.polling_delays())[0].reason.startswith("Scans wait until")
