"""A project with a flaky test: its server is slow now and then, on the same commit."""

import random
from itertools import count

from tests.scenarios.calculator import TEST

CLIENT = "weather/client.py"
FILES = {
    "weather/__init__.py": "",
    CLIENT: """\
from weather import network


def fetch(day):
    reply = network.request(day)
    return reply.result(timeout=0.05)
""",
    "weather/network.py": """\
import time

latency = 0


class Reply:
    def __init__(self, latency):
        self.latency = latency

    def result(self, timeout):
        if self.latency:
            time.sleep(min(self.latency, timeout))
        if self.latency > timeout:
            raise TimeoutError("the server did not answer")
        return "sunny"


def request(day, cached=False):
    return Reply(0 if cached else latency)
""",
    "tests/__init__.py": "",
    "tests/test_client.py": """\
import os
import random
import unittest

from weather import client, network


class ClientTest(unittest.TestCase):
    def test_today(self):
        with open(os.environ["RUNS"], "a") as runs:
            dice = random.Random(f"{os.environ['SEED']} {runs.tell()}")
            runs.write(".")
        network.latency = dice.choice([0, 0.06])
        self.assertEqual(client.fetch(0), "sunny")
""",
}


def repo(world, luck: str, files=FILES, **policy):
    """Seeded so that the first runs of the unmended test go as `luck` says: "." passes, "F" not."""

    def runs(seed):
        return "".join(random.Random(f"{seed} {n}").choice(".F") for n in range(len(luck)))

    seed = next(seed for seed in count() if runs(seed) == luck)
    runs_file = world.github.folder / "runs"
    test = f"SEED={seed} RUNS={runs_file} {TEST}"
    return world.repo("acme/weather", files, test, **policy)
