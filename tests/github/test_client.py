"""The GitHub client, against the stand-in."""

import asyncio
import time
from contextlib import asynccontextmanager

import pytest

from bot.domain.errors import Retryable
from bot.domain.notice import Topic
from bot.domain.settings import Settings
from bot.github import App, Refused, client, connection, limits
from bot.github.records import Pull
from tests.standin import GitHub


@pytest.fixture(autouse=True)
def short_pages(monkeypatch):
    monkeypatch.setattr(connection, "PAGE", 3)


def app_of(github):
    keys = {"app_id": str(github.app_id), "private_key": github.private_key}
    return App(Settings(**keys, github_api_url=github.api_url))


@asynccontextmanager
async def client_of(repo):
    async with app_of(repo.github) as app:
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
        async with app_of(github) as app:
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


async def test_only_the_fields_that_a_record_reads_are_cached(repo):
    repo.open_pull("topic", {"a.txt": "b\n"}, title="Kept")
    async with client_of(repo) as api:
        first = [pull async for pull in api.open_pulls()]
        again = [pull async for pull in api.open_pulls()]
        whole = (await api._api.get(f"/repos/{repo.full_name}/pulls"))[0]

    assert first == again == [Pull.model_validate(whole)]
    assert len(str(Pull.pruned(whole))) < len(str(whole)) / 10


async def test_each_installations_listing_is_read_again_for_free_until_the_token_changes(github):
    ours = [github.create_repo(f"{owner}/listed").installation for owner in ("one", "two")]
    async with app_of(github) as app:
        for _ in range(2):
            for installation in (*ours, *ours):
                await app.repositories(installation.id)
            assert app.rate_limit(ours[0].id).remaining == 4999
            ours[0].new_hour()

    assert statuses(github, "/installation/repo") == [200, 200, 304, 304, 401, 200, 304, 304, 304]


async def test_the_rate_limit_is_known_from_the_newest_reply_of_any_kind(github):
    repo = github.create_repo("limited/shop", {"a.txt": "a\n"})
    repo.installation.hourly_limit = 100
    async with app_of(github) as app:
        assert app.rate_limit(repo.installation.id) is None
        api = await app.client(await app.repository_by_id(repo.installation.id, repo.id))
        await api.tip("missing")
        limit = app.rate_limit(repo.installation.id)

    assert (limit.limit, limit.remaining) == (100, 98) and limit.reset > time.time()


async def test_an_installations_writes_wait_before_github_would_refuse_them(github, monkeypatch):
    monkeypatch.setattr(limits, "WRITES_A_MINUTE", 2)
    repos = [github.create_repo(name) for name in ("busy/a", "busy/b", "calm/a")]
    async with app_of(github) as app:
        a, b, calm = [
            await app.client(await app.repository_by_id(repo.installation.id, repo.id))
            for repo in repos
        ]
        for api in (a, b, calm):
            await api.create_issue("First", "")
        with pytest.raises(Retryable) as caught:
            await a.create_issue("Second", "")

    assert 0 < caught.value.after <= 60
    assert [len(repo.issues) for repo in repos] == [1, 1, 1]


async def test_a_client_follows_its_repository_and_its_token_reaches_no_other(github, repo):
    issue, old_name = repo.open_issue("Private"), repo.full_name
    async with client_of(repo) as api:
        repo.rename(f"{old_name}-renamed")
        namesake = github.create_repo(old_name, {"b.txt": "b\n"}, private=False)
        public = namesake.open_issue("Public")
        await api.create_comment(issue.number, "The log")

        assert (len(issue.comments), public.comments) == (1, [])
        assert await api.tip("main") == repo.tip("main")
        assert (await api.current()).full_name == repo.full_name
        assert github.tokens[(await api.remote()).token].only == [repo]


async def test_a_public_repository_that_left_the_installation_is_not_found(github):
    repo = github.create_repo("acme/gone", private=False)
    installation = repo.installation.id
    github.uninstall("acme/gone")
    async with app_of(github) as app:
        with pytest.raises(Refused) as caught:
            await app.repository_by_id(installation, repo.id)

    assert caught.value.status == 404


async def test_the_lists_of_what_is_switched_off_are_empty(repo):
    repo.open_pull("topic", {"a.txt": "b\n"}).comment("Hello")
    repo.has_issues = repo.has_pull_requests = repo.has_commit_comments = False
    async with client_of(repo) as api:
        lists = [await api.comments_since(topic, 0) for topic in client.COMMENTS]
        lists += [await api.issues(), await api.comments(1), [p async for p in api.open_pulls()]]

    assert lists == [[]] * 6


@pytest.mark.parametrize(("members", "teams"), [("read", ["core"]), (None, [])])
async def test_people_are_asked_for_a_review_whatever_becomes_of_the_other_names(
    github, members, teams
):
    repo = github.create_repo(f"team-{members}/shop", {"a.txt": "a\n"})
    if not members:
        del repo.installation.permissions["members"]
    pull = repo.open_pull("topic", {"a.txt": "b\n"})
    async with client_of(repo) as api:
        assert await api.request_reviews(pull.number, ["@acme/core", "gone", "@maintainer"])
        assert not await api.request_reviews(pull.number, ["@acme/nobody"])

    assert (pull.reviewers, pull.team_reviewers) == (["maintainer"], teams)


async def test_a_new_token_that_github_does_not_know_yet_is_waited_for(github, repo, monkeypatch):
    monkeypatch.setattr(connection, "NEW_TOKEN_PAUSES", (0.01, 0.01))
    async with client_of(repo) as api:
        monkeypatch.setattr(github, "new_token_refusals", 2)
        assert await api.tip("main") == repo.tip("main")

        github.new_token_refusals = 9
        github.expire_tokens()
        with pytest.raises(Retryable, match="just issued"):
            await api.tip("main")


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
        for minted in (2, 3):  # One is the installation's, to look the repository up.
            tips = await asyncio.gather(*(api.tip("main") for _ in range(5)))
            assert tips == [repo.tip("main")] * 5
            assert len(statuses(github, "access_tokens")) == minted
            github.expire_tokens()


async def test_a_token_about_to_expire_is_replaced_before_it_is_refused(github, repo):
    github.token_seconds = 200
    async with client_of(repo) as api:
        await api.tip("main")
        await api.tip("main")

    assert len(statuses(github, "access_tokens")) == 3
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
