"""Records `first_release.json.xz`: what commit e2d8787 stores, with a case in every phase.

git worktree add /tmp/first e2d8787 && cp tests/upgrade/record.py /tmp/first/tests/scenarios
OUT=$PWD/tests/upgrade/first_release.json.xz; cd /tmp/first
OUT=$OUT python -m pytest tests/scenarios/record.py
"""

import asyncio
import itertools
import json
import lzma
import os
import time
from base64 import b64encode
from pathlib import Path

import pygit2

from bot.domain.events import Replied
from bot.domain.steering import Instruction, Reply, Verb
from bot.store import Store
from handlers.web import running_web
from tests.scenarios import test_labelled_issues as issue_story
from tests.scenarios.calculator import breaks_division, the_fix
from tests.scripted_model import Gate, abstention, edit, patch
from tests.standin import state

TEST = "python -BS -m unittest discover -s tests -t ."
ADD = "calculator/add.py"
mends_adding = patch(edit(ADD, "a - b", "a + b"), cause="It subtracts.")


def test_record(world, monkeypatch):
    monkeypatch.setattr(state, "_ids", itertools.count(4_500_000_001))
    repo = world.repo(test=TEST, open_cases=20)
    careful = world.repo("acme/careful", test=TEST, approve_every_patch=True)

    def red_pull(name, *answers, within=repo, **options):
        world.model.answers(*answers)
        broken = {ADD: f"def add(a, b):\n    return a - b  # {name}\n"}
        return within.open_pull(name, broken, **options)

    world.model.answers(the_fix)
    repo.push("main", breaks_division)
    world.settle()
    repo.drafts[0].merge()
    world.settle()
    world.model.answers(issue_story.the_test, issue_story.the_fix)
    with_an_issue = world.repo("acme/issues", test=TEST)
    with_an_issue.open_issue(issue_story.TITLE, issue_story.REPORT, labels=["chronos"])
    world.settle()
    pulls = {}
    for name, answers, options in (
        ("triage", [], {"draft": True}),
        ("held", [mends_adding], {"within": careful}),
        ("escalated", [abstention("It may be meant.", question="Is it meant?")], {}),
        ("stopped", [], {"draft": True}),
        ("green", [mends_adding], {}),
    ):
        pulls[name] = red_pull(name, *answers, **options)
        world.settle()
    pulls["stopped"].comment("/chronos stop")
    world.settle()
    green = world.cases[-1]

    red_pull("investigating", thinking := Gate(mends_adding))
    world.github.wait_for(thinking.reached.is_set)
    drafts = len(repo.drafts)
    world.github.faults.before("POST .*git-receive-pack", repo.ci.pause)
    red_pull("testing", mends_adding)
    world.github.wait_for(lambda: len(repo.drafts) > drafts, 120)
    time.sleep(5)
    world.stop()

    async def queue_work():
        asked = pulls["green"].comment("/chronos explain")
        words = (asked.user, asked.created_at, Instruction(Verb.EXPLAIN), pulls["green"].number)
        await asyncio.to_thread(world.github.settle)
        async with Store.connect(world.settings) as store, running_web(world.settings) as web:
            reply = Reply(f"issue_comment:{asked.id}", *words)
            await store.post(green.id, Replied(time.time(), reply))
            world.github.webhook_url = f"{web.state.url}/webhook"
            pulls["triage"].comment("/chronos fix")
            await asyncio.to_thread(world.github.settle)

    asyncio.run(queue_work())
    recording = {
        "at": time.time(),
        "redis": {key.decode(): _value(world.redis, key) for key in world.redis.keys("chronos:*")},
        "repositories": [_repository(each) for each in world.github.repos.values()],
    }
    text = json.dumps(recording).replace(world.github.web_url, "https://github.example")
    Path(os.environ["OUT"]).write_bytes(lzma.compress(text.encode()))


def _value(redis, key):
    match kind := redis.type(key).decode():
        case "string":
            value = redis.get(key).decode()
        case "hash":
            value = {name.decode(): data.decode() for name, data in redis.hgetall(key).items()}
        case "zset":
            value = {name.decode(): at for name, at in redis.zrange(key, 0, -1, withscores=True)}
        case _:
            items = redis.lrange(key, 0, -1) if kind == "list" else redis.smembers(key)
            value = [item.decode() for item in items]
    return kind, value


def _repository(repo):
    objects = pygit2.Repository(repo.git.path).odb
    fields = ("title", "body", "user", "state", "labels")
    of_pulls = ("head", "head_sha", "base", "draft", "merged_at", "merge_sha")
    return {
        "id": repo.id,
        "installation": repo.installation.id,
        "name": repo.full_name,
        "objects": [(int(k), b64encode(data).decode()) for k, data in map(objects.read, objects)],
        "branches": repo.branches,
        "threads": [
            {name: getattr(each, name) for name in fields + (of_pulls if each.is_pull else ())}
            for each in repo.numbered
        ],
        "comments": [
            (c.id, c.kind, c.user, c.body, c.issue and c.issue.number, c.sha) for c in repo.comments
        ],
    }
