"""Short ways to write one case's story."""

from bot.domain.attempt import Strategy
from bot.domain.effects import Investigate
from bot.domain.failure import Failure
from tests.control.ci import BUG, script
from tests.control.game import Game
from tests.control.world import Idea, World

THE_FIX = Idea("the fix")


def wrong(name: str, failure: Failure = BUG, **details) -> Idea:
    return Idea(name, script(test=failure), **details)


def game_of(*answers: Idea, **world) -> Game:
    """The model gives these answers in turn, and then abstains."""
    left = iter(answers)

    def think(task: Investigate) -> Idea | None:
        if task.strategy is not Strategy.MODEL:
            return None
        return next(left, Idea("", abstention="Nothing else fits."))

    return Game(World(**{"think": think, **world}))


def played(*answers: Idea, **world) -> Game:
    game = game_of(*answers, **world)
    game.settle()
    return game
