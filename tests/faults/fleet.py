"""Real `chronos` processes around the stand-in and a scripted model."""

import json
import os
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

import yaml
from redis import Redis, RedisError

from bot.domain.case import Case
from bot.store.codec import loads
from bot.store.keys import CASES, LANES, TOTALS, Actor
from tests.faults.launch import Forked
from tests.scenarios import calculator
from tests.scripted_model import ScriptedModel
from tests.standin import GitHub, Repo

CHRONOS = [sys.executable, "-c", "from handlers.cli import main; raise SystemExit(main())"]
PATIENCE = 120


@dataclass(frozen=True)
class Running:
    process: Forked | subprocess.Popen
    log: Path

    def logged(self, event: str) -> list[dict]:
        lines = self.log.read_text().split("\n")[:-1]
        entries = (json.loads(line) for line in lines if line.startswith("{"))
        return [entry for entry in entries if entry["event"] == event]

    def kill(self) -> None:
        self.process.kill()
        self.process.wait(PATIENCE)

    def stop(self) -> int | None:
        self.process.terminate()
        return self.process.wait(PATIENCE)


class Fleet:
    def __init__(self, github: GitHub, model: ScriptedModel, folder: Path) -> None:
        self.github, self.model, self.folder = github, model, folder
        self.data = folder / "data"
        self.started: list[Running] = []
        self.environment = github.environment | {
            "PATH": os.environ["PATH"],
            "PYTHONPATH": str(Path(__file__).parents[2]),
            "TMPDIR": str(folder),
            "PORT": "0",
            "OPENAI_BASE_URL": model.url,
            "CHRONOS_DATA_DIR": str(self.data),
        }
        self.use_redis("")
        self._starting = threading.Lock()

    def use_redis(self, url: str) -> None:
        """With no address, the private one."""
        self.environment["REDIS_URL"] = url
        self.redis = Redis.from_url(url or f"unix://{self.data}/redis/redis.sock")

    def start(self, command: str, within: Sequence[str] | None = None, **variables) -> Running:
        """`within` starts a new interpreter, under that command if it is not empty."""
        environment = self.environment | {name: str(value) for name, value in variables.items()}
        with self._starting:
            log = self.folder / f"{len(self.started)}-{command}.log"
            with log.open("ab") as output:
                if within is None:
                    process = Forked([command], environment, log)
                else:
                    argv, streams = [*within, *CHRONOS, command], {"stdout": output}
                    process = subprocess.Popen(
                        argv, env=environment, cwd=self.folder, stderr=subprocess.STDOUT, **streams
                    )
            self.started.append(running := Running(process, log))
        return running

    def listen(self, command: str = "serve", **options) -> Running:
        """Starts `serve` or `web`, and points GitHub's webhooks at it."""
        running = self.start(command, **options)
        self.url = self.wait_for(lambda: running.logged("listening"))[0]["url"]
        self.github.webhook_url = f"{self.url}/webhook"
        return running

    def repo(self, name="acme/calculator", files=None, test=calculator.TEST, **policy) -> Repo:
        config = {".github/chronos.yml": yaml.safe_dump({"quiet_minutes": 0} | policy)}
        repo = self.github.create_repo(name, config | (files or calculator.FILES), test=test)
        self.wait_for(lambda: repo.runs()[0].conclusion)
        return repo

    def wait_for(self, condition, timeout: float = PATIENCE):
        def holds():
            time.sleep(0.03)
            with suppress(RedisError):
                return condition()

        return self.github.wait_for(holds, timeout)

    def settle(self) -> None:
        """Until no notice, event or effect is left."""

        def is_idle():
            queues = ("*:inbox", "*:effects", "*:failed", "*:case:*:lease")
            return self.github.idle and not any(map(self.redis.keys, queues))

        self.wait_for(lambda: is_idle() and (time.sleep(0.1) or is_idle()))

    @property
    def cases(self) -> list[Case]:
        """Oldest first."""
        actors = (
            Actor(*map(int, home.split(b":")), case_id.decode())
            for case_id, home in self.redis.hgetall(CASES).items()
        )
        states = filter(None, (self.redis.hget(actor.name, "state") for actor in actors))
        return sorted((loads(Case, state) for state in states), key=lambda case: case.opened_at)

    def total(self, name: str) -> float:
        return float(self.redis.hget(TOTALS, name) or 0)

    def skip_the_leases(self) -> None:
        """With every worker dead, leaves Redis as it would be one lease later."""
        for lane in self.redis.keys(f"{LANES}:*"):
            for actor in self.redis.zrange(lane, 0, -1):
                if self.redis.delete(actor + b":lease"):
                    self.redis.zadd(lane, {actor: time.time()})
                    self.redis.zadd(LANES, {lane.rpartition(b":")[2]: time.time()})


@contextmanager
def a_fleet() -> Iterator[Fleet]:
    # Not under tmp_path, which can pass the length limit of a socket's path.
    with (
        tempfile.TemporaryDirectory(dir="/tmp", ignore_cleanup_errors=True) as folder,
        GitHub(Path(folder, "github")) as github,
        ScriptedModel() as model,
    ):
        fleet = Fleet(github, model, Path(folder))
        try:
            yield fleet
        finally:
            github.faults.clear()
            for running in fleet.started:
                running.kill()
            fleet.redis.close()
