"""The tokens and replies that workers share through Redis."""

from dataclasses import replace

from redis import Redis

from bot.github import App
from bot.github.cache import Page, Scope, SharedCache, Token

SCOPE = Scope(1, 2)


async def read_as_a_new_worker(access, number):
    async with App(access.settings, access.store.redis) as app:
        return await (await app.client(access.repo)).issue(number)


async def test_another_worker_pays_for_no_read_again_and_sees_each_change(github, repo, access):
    issue = repo.open_issue("Old", "")
    github.calls.clear()
    titles = [(await read_as_a_new_worker(access, issue.number)).title for _ in range(2)]
    issue.edit(title="New")
    titles.append((await read_as_a_new_worker(access, issue.number)).title)

    assert titles == ["Old", "Old", "New"]
    assert [call.status for call in github.calls if "/issues/" in call.path] == [200, 304, 200]
    assert sum(call.path.endswith("/access_tokens") for call in github.calls) == 1


async def test_replies_go_with_their_token(github, repo, access):
    first, second = (repo.open_issue(name, "").number for name in "ab")
    await read_as_a_new_worker(access, first)
    github.expire_tokens()
    await read_as_a_new_worker(access, second)

    redis = access.store.redis
    (key,) = await redis.keys("*:cache:*")
    assert await redis.hlen(key) == 2  # The new token, and the reply that it read.
    assert 0 < await redis.ttl(key) <= 3600


async def test_a_wipe_in_the_middle_of_a_read_costs_a_token_and_that_read_again(
    github, repo, access
):
    issue = repo.open_issue("Old", "")
    await read_as_a_new_worker(access, issue.number)
    with Redis.from_url(access.settings.redis_url) as redis:
        github.faults.before(f"GET .*/issues/{issue.number}$", redis.flushall)
        github.calls.clear()
        titles = [(await read_as_a_new_worker(access, issue.number)).title for _ in range(3)]

    assert titles == ["Old"] * 3
    assert [call.status for call in github.calls if "/issues/" in call.path] == [304, 200, 304]
    assert sum(call.path.endswith("/access_tokens") for call in github.calls) == 1


async def test_redis_alone_gives_away_nothing_and_can_forge_nothing(access):
    redis, page = access.store.redis, Page(b"a private title", "etag", {})
    cache = SharedCache(redis, "the key")
    await cache.put(SCOPE, "token", Token("ghs_secret", 1))
    await cache.put(SCOPE, "/pulls/1", page)
    (key,) = await redis.keys("*:cache:*")
    stored = await redis.hgetall(key)

    assert await cache.get(SCOPE, "/pulls/1", Page) == page
    assert not any(word in repr(stored) for word in ("ghs_secret", "private", "pulls"))
    assert await SharedCache(redis, "another key").get(SCOPE, "token", Token) is None
    assert await cache.get(replace(SCOPE, repo_id=3), "token", Token) is None

    await redis.hset(key, mapping=dict(zip(stored, reversed(stored.values()), strict=True)))
    assert await cache.get(SCOPE, "/pulls/1", Page) is None
