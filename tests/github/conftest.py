from contextlib import AsyncExitStack

import pytest

from bot.domain.settings import Settings
from bot.github import App
from bot.repo_access import RepoAccess
from bot.store import Store
from tests.standin import GitHub


@pytest.fixture(scope="module")
def shared(tmp_path_factory):
    with GitHub(tmp_path_factory.mktemp("github")) as github:
        yield github


@pytest.fixture
def github(shared):
    shared.faults.clear()
    shared.calls.clear()
    shared.token_seconds = 3600
    return shared


@pytest.fixture
def repo(github):
    return github.create_repo(f"acme/r{len(github.repos)}", {"a.txt": "a\n"})


@pytest.fixture
async def access(github, repo, redis_url, tmp_path):
    keys = {"app_id": str(github.app_id), "private_key": github.private_key}
    settings = Settings(
        **keys, github_api_url=github.api_url, redis_url=redis_url, data_dir=tmp_path
    )
    async with AsyncExitStack() as stack:
        store = await stack.enter_async_context(Store.connect(settings))
        app = await stack.enter_async_context(App(settings))
        found = await app.repository(repo.installation.id, repo.full_name)
        yield await RepoAccess.of(found, app, store, settings)
