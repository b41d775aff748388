from dataclasses import replace

import pytest

from bot.domain.case import Case
from bot.domain.subject import Kind, Place, Subject
from bot.effects.apply import add_commit
from sandbox.remote import LeaseLost, PushRefused

PUSH = "POST .*git-receive-pack"


@pytest.fixture
def head(repo):
    return repo.push("topic", {"a.txt": "broken\n"})


@pytest.fixture
def fix(repo, head):
    return repo.push("chronos/fix", {"a.txt": "mended\n"}, onto=head)


@pytest.fixture
def case(access, head):
    return Case("c0ffee", Subject(access.repo, Kind.PULL, "1"), head, head, 0, place=Place.PULL)


async def test_it_adds_one_commit_however_often_it_is_repeated(
    github, repo, access, case, head, fix
):
    github.faults.fail(PUSH, after=True)
    for _ in range(2):
        assert await add_commit(access, case, "topic", head, fix) == fix
    later = repo.push("topic", {"b.txt": "more\n"})
    assert await add_commit(access, case, "topic", head, fix) == fix

    pushes = [(push.after, push.forced) for push in repo.pushes("topic")]
    assert pushes == [(head, False), (fix, False), (later, False)]


@pytest.mark.parametrize("how", ["pushed to", "pushed to meanwhile", "taken back", "deleted"])
async def test_a_branch_that_moved_is_left_alone(github, repo, access, case, head, fix, how):
    def push():
        repo.push("topic", {"b.txt": "more\n"})

    {
        "pushed to": push,
        "pushed to meanwhile": lambda: github.faults.before(PUSH, push),
        "taken back": lambda: repo.move("topic", repo.tip("main")),
        "deleted": lambda: repo.delete_branch("topic"),
    }[how]()
    with pytest.raises(LeaseLost):
        await add_commit(access, case, "topic", head, fix)

    assert github.bot not in [push.by for push in repo.pushes("topic")]


@pytest.mark.parametrize(
    "why",
    [
        "is protected, so GitHub refused the commit. Changes must be made through a pull request.$",
        "is the default branch",
        "is in a fork",
        "not made on the head",
    ],
)
async def test_a_refusal_says_why_and_moves_nothing(repo, access, case, head, fix, why):
    if "protected" in why:
        repo.protected.add("topic")
    elif "default" in why:
        repo.default_branch = "topic"
    elif "fork" in why:
        case = replace(case, place=Place.FORK)
    else:
        fix = repo.push("chronos/other", {"a.txt": "mended\n"}, onto="main")
    with pytest.raises(PushRefused, match=why) as caught:
        await add_commit(access, case, "topic", head, fix)

    assert caught.type is PushRefused and repo.tip("topic") == head
