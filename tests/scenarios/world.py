"""Chronos, Redis, the stand-in and a scripted model, wired together for one scenario."""

import asyncio
import threading
import time
from collections.abc import Awaitable, Callable
from pathlib import Path

import uvloop
import yaml
from redis import Redis

from bot.domain.case import Case
from bot.domain.settings import Settings
from bot.store import Store
from handlers.web import running_web
from handlers.worker import running_worker
from tests.scenarios import calculator
from tests.scripted_model import ScriptedModel
from tests.standin import GitHub, Issue, Repo

IMPATIENT = {"quiet_minutes": 0, "ci_start_minutes": 0.05}


class World:
    """Chronos runs in a thread of its own, so a test reads as a plain conversation."""

    def __init__(self, github: GitHub, model: ScriptedModel, redis_url: str, folder: Path):
        self.github, self.model = github, model
        self.redis = Redis.from_url(redis_url)
        self._settings = {
            "app_id": str(github.app_id),
            "private_key": github.private_key,
            "webhook_secret": github.webhook_secret,
            "github_api_url": github.api_url,
            "redis_url": redis_url,
            "data_dir": folder,
            "host": "127.0.0.1",
            "port": 0,
            "public_url": "https://chronos.example",
            "openai_api_key": "",
            "openai_base_url": model.url,
        }
        self._thread = None
        self.expects_failures = False

    def configured(self, **settings) -> Settings:
        self._settings |= settings
        return Settings(**self._settings)

    def start(self, **settings):
        """Starts or restarts Chronos. `openai_base_url=""` leaves it without a model."""
        self.stop()
        self.settings = self.configured(**settings)
        started = threading.Event()
        self._thread = threading.Thread(target=uvloop.run, args=(self._serve(started),))
        self._thread.start()
        assert started.wait(30), "Chronos did not start"

    async def _serve(self, started):
        self._loop, self._stopping = asyncio.get_running_loop(), asyncio.Event()
        async with running_web(self.settings) as web, running_worker(self.settings) as self._store:
            self.url = web.state.url
            self.github.webhook_url = f"{self.url}/webhook"
            started.set()
            await self._stopping.wait()

    def stop(self):
        if self._thread:
            self._loop.call_soon_threadsafe(self._stopping.set)
            self._thread.join()
            self._thread = None

    def repo(self, name="acme/calculator", files=None, test=calculator.TEST, **policy) -> Repo:
        """A repository whose first commit CI has judged. `policy` goes in its chronos.yml."""
        if not self._thread:
            self.start()
        config = {".github/chronos.yml": yaml.safe_dump(IMPATIENT | policy)}
        repo = self.github.create_repo(name, config | (files or calculator.FILES), test=test)
        self.settle()
        return repo

    def settle(self, timeout=180):
        """Until nothing is left to happen but at a later deadline."""

        def activity():
            return len(self.github.calls), len(self.github.webhooks.deliveries)

        def is_quiet():
            before = activity()
            if not (self.github.idle and self._is_idle()):
                return False
            time.sleep(0.03)
            return self.github.idle and self._is_idle() and activity() == before

        self.github.wait_for(is_quiet, timeout)

    def _is_idle(self):
        for lane in self.redis.keys("chronos:due:*"):
            for actor, due in self.redis.zrange(lane, 0, -1, withscores=True):
                has_work = self.redis.exists(
                    actor + b":lease", actor + b":failed", actor + b":effects"
                )
                if due <= time.time() or has_work or self.redis.hexists(actor, "streak"):
                    return False
        return True

    def wait_for(self, condition, timeout=60):
        """For what a deadline brings about."""
        found = self.github.wait_for(condition, timeout)
        self.settle()
        return found

    def with_store(self, question: Callable[[Store], Awaitable]):
        return asyncio.run_coroutine_threadsafe(question(self._store), self._loop).result(30)

    @property
    def stored(self) -> str:
        """All that Redis holds."""
        redis = self.redis
        readers = {
            b"string": redis.get,
            b"hash": redis.hgetall,
            b"set": redis.smembers,
            b"list": lambda key: redis.lrange(key, 0, -1),
            b"zset": lambda key: redis.zrange(key, 0, -1),
            b"stream": redis.xrange,
            b"none": str,
        }
        return str({key: readers[redis.type(key)](key) for key in redis.scan_iter()})

    @property
    def cases(self) -> list[Case]:
        """Oldest first."""
        return self.with_store(lambda store: store.recent(1000))[::-1]

    @property
    def case(self) -> Case:
        (only,) = self.cases
        return only


def visible(text: str) -> str:
    """A comment or a body without its hidden marker."""
    return text.partition("-->\n")[2]


def status_of(place: Issue | Repo, sha: str = "") -> str:
    """The one status comment on a pull request or an issue, or on a repository's commit."""
    comments = place.commit_comments(sha) if sha else place.bot_comments
    (status,) = (each for each in comments if each.body.startswith("<!-- chronos:status-"))
    return visible(status.body)
