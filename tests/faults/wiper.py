"""Wipes Redis just before a worker performs an effect, and just after."""

from itertools import product

from redis import ConnectionError

from bot.effects.on_github import OnGitHub
from bot.store.keys import LAST_SCAN


class Wiper:
    def __init__(self, world, monkeypatch):
        self._world, self._due, self.kinds = world, set(), set()
        perform = OnGitHub.perform

        async def perform_between_wipes(effects, case, effect):
            self._wipe_if_due("before", effect)
            result = await perform(effects, case, effect)
            self._wipe_if_due("after", effect)
            return result

        monkeypatch.setattr(OnGitHub, "perform", perform_between_wipes)

    def around(self, *kinds):
        """Once before and once after the next effect of each of these kinds."""
        self.kinds.update(kinds)
        self._due.update(product(("before", "after"), kinds))

    def has_passed(self, *kinds):
        return not any(kind in kinds for _, kind in self._due)

    def settle(self):
        """Until every wipe has come, and all that follows from the last has happened."""
        world = self._world
        try:
            world.wait_for(lambda: not self._due and world.redis.exists(LAST_SCAN), 100)
        finally:
            assert not self._due, "These effects never came."

    def _wipe_if_due(self, side, effect):
        if (side, type(effect)) in self._due:
            self._world.redis.flushall()
            self._due.remove((side, type(effect)))
            raise ConnectionError("Redis was replaced.")
