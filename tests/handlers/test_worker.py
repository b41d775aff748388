"""The whole worker, in polling mode against the stand-in."""

import os
import time

import pytest

from handlers.mirrors import mark_used, prune
from handlers.worker import running_worker
from tests.standin import GitHub
from tests.store.samples import eventually

pytestmark = pytest.mark.slow


@pytest.fixture
def github(tmp_path):
    with GitHub(tmp_path / "github") as github:
        yield github


def worker(settings, github, **changes):
    app = {"app_id": str(github.app_id), "private_key": github.private_key}
    return running_worker(
        settings.model_copy(update={**app, "github_api_url": github.api_url, **changes})
    )


async def test_repositories_are_found_despite_an_outage_or_a_refusal_and_again_after_a_wipe(
    settings, github
):
    walled = github.create_repo("walled/shop", {"a.py": ""}).installation
    github.faults.fail(f"POST .*/installations/{walled.id}/access_tokens", times=1000, status=403)
    github.create_repo("acme/shop", {"a.py": ""})
    github.faults.fail("GET /.*app/installations")
    async with worker(settings, github) as store:
        [repo] = await eventually(store.repos)
        await store.redis.flushall()

        assert await eventually(store.repos) == [repo]
        assert repo.full_name == "acme/shop"


async def test_uninstalling_deletes_data_but_a_suspension_does_not(settings, github):
    gone, suspended = (github.create_repo(name, {"a.py": ""}) for name in ("gone/a", "paused/b"))
    async with worker(settings, github, scan_seconds=0.3) as store:

        async def only(*repos):
            return [repo.id for repo in await store.repos()] == [repo.id for repo in repos]

        await eventually(lambda: only(gone, suspended))
        for repo in (gone, suspended):
            await store.set_note(repo.id, "fact", "kept")
        # As GitHub does: a suspended installation gets no token, and its old ones stop working.
        tokens = f"POST .*/installations/{suspended.installation.id}/access_tokens"
        github.faults.fail(tokens, times=1000, status=403)
        github.uninstall("paused")
        github.uninstall("gone")
        await eventually(lambda: only(suspended))

        assert await store.note(gone.id, "fact") is None
        assert await store.note(suspended.id, "fact") == b"kept"


def test_only_unused_and_uninstalled_mirrors_are_pruned(tmp_path):
    for name, days in {"1": 20, "2": 20, "3": 1, "4": 1, "notes": 99}.items():
        (tmp_path / "mirrors" / name / "objects").mkdir(parents=True)
        os.utime(tmp_path / "mirrors" / name, (0, time.time() - days * 86400))
    mark_used(tmp_path, 2)
    prune(tmp_path, installed={1, 2, 3}, days=14)

    assert sorted(path.name for path in tmp_path.glob("mirrors/*")) == ["2", "3", "notes"]
