"""The GitHub client, against the stand-in."""

import asyncio
from contextlib import asynccontextmanager

import pytest

from bot.domain.errors import Retryable
from bot.domain.notice import Topic
from bot.domain.settings import Settings
from bot.github import App, Refused, client, connection
from tests.standin import GitHub


@pytest.fixture(scope="module")
def shared(tmp_path_factory):
    with GitHub(tmp_path_factory.mktemp("github")) as github:
        yield github


@pytest.fixture
def github(shared, monkeypatch):
    monkeypatch.setattr(connection, "PAGE", 3)
    shared.faults.clear()
    shared.calls.clear()
    shared.token_seconds = 3600
    return shared


@pytest.fixture
def repo(github):
    return github.create_repo(f"acme/r{len(github.repos)}", {"a.txt": "a\n"})


@asynccontextmanager
async def client_of(repo):
    github = repo.github
    settings = Settings(
        app_id=str(github.app_id), private_key=github.private_key, github_api_url=github.api_url
    )
    async with App(settings) as app:
        yield await app.client(await app.repository(repo.installation.id, repo.full_name))


def statuses(github, part):
    return [call.status for call in github.calls if part in call.line]


async def test_every_page_is_read_and_read_again_for_free(github, repo):
    issue = repo.open_issue("Long thread")
    said = [issue.comment(str(number)).body for number in range(7)]
    async with client_of(repo) as api:
        for _ in range(2):
            assert [comment.body for comment in await api.comments(issue.number)] == said

    assert statuses(github, "/comments") == [200] * 3 + [304] * 3


async def test_an_installations_repositories_are_listed_past_the_usual_last_page(
    tmp_path, monkeypatch
):
    monkeypatch.setattr(connection, "PAGE", 1)
    with GitHub(tmp_path) as github:
        repos = [github.create_repo(f"acme/r{number}") for number in range(32)]
        keys = {"app_id": str(github.app_id), "private_key": github.private_key}
        async with App(Settings(**keys, github_api_url=github.api_url)) as app:
            (installation,) = await app.installations()
            listed = await app.repositories(installation)

    assert [repo.id for repo in listed] == [repo.id for repo in repos]


async def test_an_unchanged_full_page_does_not_hide_a_new_one(repo):
    issue, tip = repo.open_issue("Growing thread"), repo.tip("main")
    async with client_of(repo) as api:
        for body in map(str, range(14)):
            issue.comment(body)
            repo.comment_on(tip, body)
            assert (await api.comments(issue.number))[-1].body == body
            assert (await api.comments_since(Topic.COMMIT_COMMENT, 0))[-1].body == body


async def test_a_read_is_never_stale(repo):
    async with client_of(repo) as api:
        assert await api.tip("main") == repo.tip("main")
        pushed = repo.push("main", {"a.txt": "b\n"})
        assert (await api.tip("main"), await api.tip("no/such branch")) == (pushed, "")


def test_the_cache_drops_what_was_read_longest_ago(monkeypatch):
    monkeypatch.setattr(connection, "CACHE_BYTES", 10)
    cache = connection.PageCache()
    for key in "abac":
        cache.put(key, connection.Page(b"1234", "etag", {}))

    assert [key for key in "abc" if cache.get(key)] == ["a", "c"]


@pytest.mark.parametrize(
    ("limit", "wait"),
    [
        ({"seconds": 900}, 900),
        ({"secondary": True, "seconds": 7}, 7),
        ({"secondary": True, "seconds": None}, 60),
    ],
)
async def test_a_rate_limit_says_how_long_to_wait_and_is_not_slept_out(github, repo, limit, wait):
    github.faults.rate_limit("GET .*/git/ref", **limit)
    async with client_of(repo) as api:
        with pytest.raises(Retryable) as caught:
            await api.tip("main")

    assert 0.9 * wait <= caught.value.after <= wait
    assert statuses(github, "/git/ref") == [403]


async def test_a_write_that_may_have_taken_effect_is_not_sent_twice(github, repo):
    issue = repo.open_issue("Once")
    github.faults.fail("POST .*/comments", after=True)
    async with client_of(repo) as api:
        with pytest.raises(Retryable, match="502"):
            await api.create_comment(issue.number, "Hello")

    assert len(issue.comments) == 1


async def test_a_refusal_carries_githubs_own_words(repo):
    repo.move("same", repo.tip("main"))
    async with client_of(repo) as api:
        with pytest.raises(Refused, match="No commits between main and same"):
            await api.create_draft("same", "main", "Title", "Body")


async def test_one_token_serves_everyone_until_it_is_refused(github, repo):
    async with client_of(repo) as api:
        for minted in (1, 2):
            tips = await asyncio.gather(*(api.tip("main") for _ in range(5)))
            assert tips == [repo.tip("main")] * 5
            assert len(statuses(github, "access_tokens")) == minted
            github.expire_tokens()


async def test_a_token_about_to_expire_is_replaced_before_it_is_refused(github, repo):
    github.token_seconds = 200
    async with client_of(repo) as api:
        await api.tip("main")

    assert len(statuses(github, "access_tokens")) == 2
    assert 401 not in statuses(github, "")


async def test_a_log_is_streamed_to_a_file_up_to_a_limit(github, tmp_path, monkeypatch):
    repo = github.create_repo("acme/logs", {"a.txt": "a\n"}, test="seq 1000")
    github.settle()
    (job,) = repo.runs()[0].jobs
    async with client_of(repo) as api:
        await api.download_log(job.id, tmp_path / "log")
        assert (tmp_path / "log").read_text() == job.log

        monkeypatch.setattr(client, "LARGEST_LOG", 1000)
        with pytest.raises(Refused, match="over the limit"):
            await api.download_log(job.id, tmp_path / "log")
