"""How many effects of one worker may wait for the model at once."""

from dataclasses import dataclass

from bot.store.keys import Actor

INSTALLATION_SHARE = 2 / 3
"""The part of a worker's slots that one installation can fill."""


def share_of(slots: int) -> int:
    return max(1, int(slots * INSTALLATION_SHARE))


@dataclass(frozen=True)
class ModelCall:
    actor: Actor
    is_task: bool
    """Tasks and replies each have their own slots, so a question never waits for a patch."""


class ModelSlots:
    def __init__(self, slots: int) -> None:
        self._slots = slots
        self._calls: set[ModelCall] = set()

    @property
    def holders(self) -> set[Actor]:
        return {call.actor for call in self._calls}

    def take(self, call: ModelCall) -> bool:
        alike = [other.actor.installation for other in self._calls if other.is_task == call.is_task]
        is_full = alike.count(call.actor.installation) >= share_of(self._slots)
        if is_full or len(alike) >= self._slots:
            return False
        self._calls.add(call)
        return True

    def free(self, call: ModelCall) -> None:
        self._calls.discard(call)
