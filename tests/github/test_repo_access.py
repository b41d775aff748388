import threading

import pytest

from bot import repo_access
from bot.domain.errors import Retryable
from bot.github import connection
from sandbox.repository import AUTHOR, Change
from tests.standin import workflow


async def test_git_follows_a_rename_although_the_old_name_is_taken(github, repo, access):
    old_name, base = repo.full_name, repo.tip("main")
    fix = (await access.fetch(base)).write(base, [Change("a.txt", b"a\n", b"b\n")], "Mend", AUTHOR)
    repo.rename(f"{old_name}-renamed")
    namesake = github.create_repo(old_name, {"other.txt": "x\n"}, private=False)

    await access.push(fix, "fix", None)

    assert (repo.tip("fix"), list(namesake.branches)) == (fix, ["main"])
    assert not namesake.git.has(fix)
    assert (await access.store.repo(repo.id)).full_name == repo.full_name


async def test_git_waits_for_a_new_token_and_keeps_one_that_is_not_at_fault(
    github, repo, access, monkeypatch
):
    monkeypatch.setattr(connection, "NEW_TOKEN_PAUSES", (0.01, 0.01))
    monkeypatch.setattr(github, "new_token_refusals", 2)
    assert (await access.fetch(repo.tip("main"))).has(repo.tip("main"))

    github.calls.clear()
    github.faults.fail("GET .*/info/refs", times=2)
    with pytest.raises(Retryable, match="502"):
        await access.fetch(repo.push("main", {"a.txt": "b\n"}))
    assert not any("access_tokens" in call.path for call in github.calls)


async def test_workflows_are_parsed_once_and_off_the_event_loop(repo, access, monkeypatch):
    threads, parse = [], repo_access.parse_workflows
    monkeypatch.setattr(
        repo_access,
        "parse_workflows",
        lambda files: threads.append(threading.current_thread()) or parse(files),
    )
    files = {".github/workflows/a.yml": workflow("true", name=repo.name, on="fork")}
    shas = [repo.push("main", files), repo.push("main", {"a.txt": "b\n"})]

    for sha in shas:
        assert [each.name for each in await access.workflows(sha)] == [repo.name]
    assert len(threads) == 1 and threads[0] is not threading.current_thread()
