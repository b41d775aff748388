"""Small values for the tests of the store and the server."""

import asyncio
import inspect

from bot.domain.case import Case
from bot.domain.events import Replied
from bot.domain.notice import Notice, Topic
from bot.domain.steering import Instruction, Reply, Verb
from bot.domain.subject import Kind, Repo, Subject

REPO = Repo(7, 1, "acme/shop", default_branch="main")


def a_case(id="c1", repo=REPO, kind=Kind.BRANCH, name="main", opened_at=1.0, **fields):
    return Case(id, Subject(repo, kind, name), "a" * 40, "a" * 40, opened_at, **fields)


def a_notice(topic=Topic.RED, repo=REPO, **fields):
    return Notice(repo.installation, repo.id, repo.full_name, topic, **fields)


def a_reply(text="hint"):
    return Replied(1.0, Reply("issue_comment:1", "ana", 1.0, Instruction(Verb.GUIDE, text)))


async def eventually(condition, seconds=60):
    """The first true value of a plain or async function."""
    async with asyncio.timeout(seconds):
        while True:
            value = condition()
            if value := (await value if inspect.isawaitable(value) else value):
                return value
            await asyncio.sleep(0.02)
