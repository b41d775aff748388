"""Workers that die, and workers that are asked to stop."""

import threading
from itertools import product

from bot.domain.attempt import Strategy
from bot.domain.effects import Investigate
from tests.faults.stories import EFFECTS, WRITES, ends_well, whole_life
from tests.faults.tripwire import Tripwire
from tests.scenarios.calculator import breaks_division, the_fix
from tests.scripted_model import Gate
from tests.standin.state import Refusal


class Victim:
    """The only worker. Each time that it is killed, another takes its place."""

    def __init__(self, fleet, **variables):
        variables["CHRONOS_SCAN_SECONDS"] = 300  # No webhook is lost, so scans only cost time.
        self._fleet, self._variables, self._lock = fleet, variables, threading.Lock()
        self._worker = fleet.start("worker", **variables)

    def kill(self):
        with self._lock:
            self._worker.kill()
            self._fleet.skip_the_leases()
            self._worker = self._fleet.start("worker", **self._variables)


def test_a_worker_is_killed_before_and_after_every_kind_of_effect(fleet, redis_url):
    struck = set()

    def tripped(side, effect):
        is_idle = isinstance(effect, Investigate) and effect.strategy is not Strategy.MODEL
        if is_idle or (side, type(effect)) in struck:
            return False
        struck.add((side, type(effect)))
        victim.kill()
        return True

    fleet.listen("web")
    with Tripwire(fleet.folder / "relay.sock", redis_url, tripped) as relay:
        victim = Victim(fleet, REDIS_URL=relay.url)
        whole_life(fleet)

    assert struck == set(product(("before", "after"), EFFECTS))
    assert fleet.cases[0].spend.calls == len(fleet.model.requests) == 2


def test_a_worker_is_killed_before_and_after_each_write_to_github(fleet):
    def kill_and_lose_the_request():
        victim.kill()
        raise Refusal(502, "Server Error")

    fleet.listen("web")
    victim, faults = Victim(fleet), fleet.github.faults
    traps = [faults.before(write, kill_and_lose_the_request) for write in WRITES]
    traps += [faults.after(write, victim.kill) for write in WRITES]
    faults.after("POST .*/comments$", victim.kill, times=6)
    whole_life(fleet)

    assert [trap.pattern for trap in traps if trap.left] == []


def test_another_worker_takes_over_a_model_call_once_the_lease_lapses(fleet):
    fleet.listen("web")
    first = fleet.start("worker", CHRONOS_LEASE_SECONDS=3)
    fleet.model.answers(thinking := Gate(the_fix))
    repo = fleet.repo()
    repo.push("main", breaks_division)
    fleet.wait_for(thinking.reached.is_set)
    fleet.start("worker", CHRONOS_DATA_DIR=fleet.folder / "another disk")
    first.kill()

    ends_well(fleet, repo)
    assert fleet.cases[0].spend.calls == len(fleet.model.requests) == 2


def test_sigterm_lets_a_write_finish_and_hands_over_a_long_model_call(fleet):
    def stop_meanwhile():
        second.process.terminate()

    fleet.listen("web")
    first = fleet.start("worker")
    fleet.model.answers(thinking := Gate(the_fix))
    repo = fleet.repo()
    repo.push("main", breaks_division)
    fleet.wait_for(thinking.reached.is_set)
    assert (first.stop(), fleet.redis.keys("*:case:*:lease")) == (0, [])

    trap = fleet.github.faults.before("POST .*git-receive-pack", stop_meanwhile)
    second = fleet.start("worker", CHRONOS_LEASE_SECONDS=600)
    fleet.wait_for(lambda: not trap.left)
    assert (second.process.wait(120), fleet.redis.keys("*:case:*:lease")) == (0, [])
    assert (len(repo.drafts), fleet.total("work run done")) == (1, 1)

    fleet.start("worker")
    ends_well(fleet, repo)
