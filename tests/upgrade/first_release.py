"""Puts Redis and the stand-in into the state that `record.py` recorded from commit e2d8787.

Only the clock and the stand-in's address are changed. CI runs again on each branch.
"""

import json
import lzma
import re
import time
import zlib
from base64 import b64decode, b64encode
from pathlib import Path

import pygit2

from tests.standin import Comment, Issue, Pull

RECORDING = Path(__file__).with_name("first_release.json.xz")


def restore(world, with_redis=True):
    """Returns the repositories."""
    text = lzma.decompress(RECORDING.read_bytes()).decode()
    then = json.loads(text)["at"]
    shift = int(time.time() - then)

    def moved(text):
        def later(found):
            return str(int(found[0]) + shift) if abs(int(found[0]) - then) < 10**7 else found[0]

        return re.sub(r"(?<![\w.])\d{10}(?!\w)", later, text)

    def moved_marker(found):
        case = moved(zlib.decompress(b64decode(found[2])).decode())
        return f"{found[1]}{b64encode(zlib.compress(case.encode())).decode()} -->"

    text = re.sub(r"(<!-- chronos:\S+ )([\w+/=]+) -->", moved_marker, moved(text))
    recording = json.loads(text.replace("https://github.example", world.github.web_url))
    repos = [_repository(world.github, recorded) for recorded in recording["repositories"]]
    world.github.settle()
    for key, (kind, value) in recording["redis"].items() if with_redis else ():
        _store(world.redis, key, kind, value)
    return repos


def _store(redis, key, kind, value):
    if kind == "hash":
        redis.hset(key, mapping=value)
    elif kind in ("string", "zset"):
        (redis.set if kind == "string" else redis.zadd)(key, value)
    else:
        (redis.rpush if kind == "list" else redis.sadd)(key, *value)


def _repository(github, recorded):
    repo = github.create_repo(recorded["name"])
    repo.id, repo.installation.id = recorded["id"], recorded["installation"]
    objects = pygit2.Repository(repo.git.path).odb
    for kind, data in recorded["objects"]:
        objects.write(kind, b64decode(data))
    for branch, sha in ({"main": ""} | recorded["branches"]).items():  # The default one first.
        repo.move(branch, sha)
    for fields in recorded["threads"]:
        written = (repo, fields["title"], fields["body"], fields["user"])
        if "head" in fields:
            place = {name: fields[name] for name in ("head", "head_sha", "base", "draft")}
            thread = Pull(*written, **place, fork=False)
        else:
            thread = Issue(*written)
        vars(thread).update(fields, labels=[])
        repo.numbered.append(thread)
        for label in fields["labels"]:
            thread.label(label)
        if thread.is_pull:
            repo.git.set_ref(f"refs/pull/{thread.number}/head", thread.head_sha)
            repo.ci.on_pull(thread, "opened", thread.user)
    for comment_id, kind, user, body, number, sha in recorded["comments"]:
        thread = repo.numbered[number - 1] if number else None
        comment = Comment(repo, kind, user, body, thread, sha, id=comment_id, versions=[body])
        repo.comments.append(comment)
    return repo
