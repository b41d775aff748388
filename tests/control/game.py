"""Plays one case against a world, as the driver would, with the referee watching."""

from typing import TypeVar

from bot.control import decide
from bot.domain.case import Case, Phase
from bot.domain.effects import Effect, Interpret, Task, Tidy
from bot.domain.events import Event, Interpreted, Observed, Replied, Result, Woken
from bot.domain.steering import Instruction, Meaning, Reply, Verb
from tests.control.referee import Referee
from tests.control.violation import require
from tests.control.world import World

MOST_STEPS = 1000
HOUR = 3600

E = TypeVar("E")


class Game:
    def __init__(self, world: World) -> None:
        self.world, self.referee = world, Referee(world)
        self.opening = self.case = world.open_case()
        self.log: list[tuple[Event, Case, tuple[Effect, ...]]] = []
        self._task: Task | None = None
        self.unread: list[Reply] = []

    def send(self, event: Event) -> None:
        before = self.case
        self.case, effects = decide(before, event)
        self.log.append((event, self.case, effects))
        self.referee.watch(before, event, self.case, effects)
        for effect in effects:
            if isinstance(effect, Task):
                self._task = effect
            elif isinstance(effect, Tidy):
                self.world.tidy(self.case)
            elif isinstance(effect, Interpret):
                self.unread.append(effect.reply)

    def interpret(self, meaning: Meaning) -> None:
        """The model has read the oldest reply in plain words."""
        self.send(Interpreted(self.world.ci.now, self.unread.pop(0), meaning, "Do as asked"))

    def write(self, meaning: Meaning, text: str = "Some words.") -> None:
        self.say(Verb.GUIDE, text, is_guess=True)
        if self.unread:
            self.interpret(meaning)

    def wake(self) -> None:
        self.send(Woken(self.world.ci.now))

    def reply(self, verb: Verb, text: str = "", **details) -> Replied:
        now, instruction = self.world.ci.now, Instruction(verb, text, **details)
        return Replied(now, Reply(f"comment:{len(self.log)}", "maria", now, instruction))

    def say(self, verb: Verb, text: str = "", **details) -> None:
        self.send(self.reply(verb, text, **details))

    def take_task(self) -> Task | None:
        task, self._task = self._task, None
        return task if self.case.busy else None

    def perform(self, task: Task) -> Result:
        jobs = self.world.ci.jobs
        result = self.world.perform(self.case, task)
        if self.world.ci.jobs > jobs:
            self.referee.ran(self.case, task)
        if isinstance(result, Observed):
            self.referee.looked(result.facts)
        return result

    def sleep(self) -> None:
        """Nothing happens until the case's deadline."""
        self.world.ci.now = max(self.world.ci.now, self.case.deadline)
        self.wake()

    def step(self) -> None:
        if task := self.take_task():
            self.send(self.perform(task))
        else:
            self.sleep()

    @property
    def rests(self) -> bool:
        """It is closed, or waits for a person."""
        case = self.case
        return case.phase is Phase.CLOSED or case.deadline > case.updated_at + HOUR

    def until(self, reached) -> Case:
        for _ in range(MOST_STEPS):
            if reached():
                break
            self.step()
        require(reached(), "every case ends")
        return self.case

    def settle(self) -> Case:
        self.wake()
        return self.until(lambda: self.rests)

    def finish(self) -> Case:
        return self.until(lambda: self.case.phase is Phase.CLOSED)

    def effects(self, kind: type[E]) -> list[E]:
        return [
            effect for *_, effects in self.log for effect in effects if isinstance(effect, kind)
        ]

    @property
    def pushed(self) -> list[str]:
        return [proposal.fingerprint.digest for proposal in self.world.pushed]
