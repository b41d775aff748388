"""Recall by similarity, at 10,000 and 100,000 lessons in one repository.

    python benchmarks/recall.py [--sizes 10000 100000] [--queries 200] [--seed 1]

Failures are generated from a small, skewed vocabulary, so thousands share a file, a function or an
error. A query is a stored failure of any age, seen again with another signature, other numbers and
two further differences. It is a hit if that lesson is among the five recalled.
"""

import argparse
import asyncio
import random
import shutil
import statistics
import subprocess
import tempfile
import time
from collections.abc import AsyncIterator
from contextlib import AsyncExitStack, asynccontextmanager
from dataclasses import dataclass, replace
from itertools import accumulate
from pathlib import Path

from redis.asyncio import Redis

from bot.domain.diagnosis import Standing
from bot.domain.durations import DAY
from bot.domain.failure import Category, Failure, Frame
from bot.domain.fingerprint import Fingerprint
from bot.domain.subject import Repo
from bot.memory import Lesson, Memory
from bot.memory.recall import write

NOW = 1_800_000_000
REPO = Repo(1, 1, "acme/monolith")
MOST_SLOWDOWN, LEAST_HITS = 3, 0.9

NOUNS = """user order cart item price token session cache query record field schema route config
event job queue file path stream buffer account invoice payment refund report filter index page
message channel template locale address coupon stock shipment review rating asset""".split()  # noqa: SIM905
VERBS = "get load save parse build update delete render validate merge send find".split()  # noqa: SIM905
ERRORS = (
    "AssertionError: assert {n} == {m}",
    "KeyError: '{a}_{b}'",
    "AttributeError: 'NoneType' object has no attribute '{a}_{b}'",
    "TypeError: {function}() got an unexpected keyword argument '{a}'",
    "AssertionError: expected status {n}, got {m}",
    "ValueError: invalid {a} for {b}: {n}",
    "IndexError: list index out of range",
    "TimeoutError: {a} did not answer within {n} ms",
    "IntegrityError: duplicate key value violates unique constraint {a}_{b}_key",
    "ImportError: cannot import name '{function}'",
)


@dataclass(frozen=True)
class Bug:
    package: str
    module: str
    function: str
    caller: tuple[str, str]
    test: str
    error: str
    words: tuple[str, str]


class Generator:
    def __init__(self, seed: int) -> None:
        self.random = random.Random(seed)
        self._zipf = list(accumulate(1 / rank for rank in range(1, len(NOUNS) + 1)))

    def pick(self, words: list[str] | tuple[str, ...]) -> str:
        return self.random.choices(words, cum_weights=self._zipf[: len(words)])[0]

    def bug(self) -> Bug:
        noun = lambda: self.pick(NOUNS)  # noqa: E731
        function = f"{self.pick(VERBS)}_{noun()}"
        return Bug(
            package=noun(),
            module=noun(),
            function=function,
            caller=(f"src/{noun()}/{noun()}.py", f"{self.pick(VERBS)}_{noun()}"),
            test=f"test_{function}_with_{noun()}",
            error=self.pick(ERRORS),
            words=(noun(), noun()),
        )

    def relative(self, bug: Bug) -> Bug:
        """Two of: another test, another caller, other words in the error, a renamed file."""
        other = self.bug()
        changes = {
            "test": f"test_{bug.function}_without_{other.module}",
            "caller": other.caller,
            "words": other.words,
            "module": f"{bug.module}_core",
        }
        return replace(bug, **dict(self.random.sample(sorted(changes.items()), 2)))

    def failure(self, bug: Bug) -> Failure:
        n, m, *lines = (self.random.randrange(1, 600) for _ in range(5))
        a, b = bug.words
        headline = bug.error.format(n=n, m=m, a=a, b=b, function=bug.function)
        tests = f"tests/{bug.package}/test_{bug.module.removesuffix('_core')}.py"
        frames = (
            Frame(f"src/{bug.package}/{bug.module}.py", lines[0], bug.function),
            Frame(bug.caller[0], lines[1], bug.caller[1]),
            Frame(tests, lines[2], bug.test),
        )
        signature = f"{self.random.getrandbits(64):016x}"
        return Failure(
            signature, Category.TEST, headline, headline, (f"{tests}::{bug.test}",), frames
        )

    def lesson(self, bug: Bug) -> Lesson:
        digest = f"{self.random.getrandbits(64):016x}"
        standing = self.random.choices(list(Standing), (2, 4, 1, 6))[0]
        at = NOW - self.random.uniform(0, 365 * DAY)
        return Lesson(
            REPO, digest, self.failure(bug), "", "", "", Fingerprint(digest), standing, "", at
        )


@asynccontextmanager
async def private_redis() -> AsyncIterator[Redis]:
    program = shutil.which("redis-server") or "valkey-server"
    with tempfile.TemporaryDirectory() as folder:
        socket = Path(folder, "redis.sock")
        command = [program, "--port", "0", "--unixsocket", socket, "--save", "", "--dir", folder]
        with subprocess.Popen(command, stdout=subprocess.DEVNULL) as server:
            try:
                while not socket.exists() and server.poll() is None:
                    await asyncio.sleep(0.01)
                async with Redis(unix_socket_path=str(socket)) as redis:
                    yield redis
            finally:
                server.kill()


async def fill(redis: Redis, size: int, queries: int, seed: int) -> list[tuple[Failure, str]]:
    """Store the lessons. Returns the queries, each with the id that it should recall."""
    generator, planted = Generator(seed), []
    pipeline = redis.pipeline(transaction=False)
    for number in range(size):
        bug = generator.bug()
        lesson = generator.lesson(bug)
        write(pipeline, lesson)
        if number < queries:
            planted.append((generator.failure(generator.relative(bug)), lesson.id))
        if number % 1000 == 0:
            await pipeline.execute()
    await pipeline.execute()
    return planted


async def main(sizes: list[int], queries: int, seed: int) -> int:
    async with AsyncExitStack() as stack:
        servers = {size: await stack.enter_async_context(private_redis()) for size in sizes}
        planted = {size: await fill(servers[size], size, queries, seed) for size in sizes}
        seconds: dict[int, list[float]] = {size: [] for size in sizes}
        hits = dict.fromkeys(sizes, 0)
        # The sizes take turns, so that a busy machine slows them alike.
        for number in range(queries):
            for size in sizes:
                failure, wanted = planted[size][number]
                start = time.perf_counter()
                recalled = await Memory(servers[size]).recall(REPO, failure, NOW)
                seconds[size].append(time.perf_counter() - start)
                hits[size] += wanted in [lesson.id for lesson in recalled]
        medians = [statistics.median(seconds[size]) for size in sizes]
        for size, median in zip(sizes, medians, strict=True):
            megabytes = (await servers[size].info("memory"))["used_memory"] / 1e6
            share = hits[size] / queries
            print(f"{size:>7}: {median * 1000:.1f} ms, top five {share:.1%}, {megabytes:.0f} MB")
    ratio = medians[-1] / medians[0]
    print(f"Time at the largest size over the smallest: {ratio:.2f}")
    return int(ratio > MOST_SLOWDOWN or min(hits.values()) < LEAST_HITS * queries)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("--sizes", type=int, nargs="+", default=[10_000, 100_000])
    parser.add_argument("--queries", type=int, default=200)
    parser.add_argument("--seed", type=int, default=1)
    raise SystemExit(asyncio.run(main(**vars(parser.parse_args()))))
