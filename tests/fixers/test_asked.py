"""`/chronos run`, on the pure controller."""

from bot.domain.events import Failed, Fault
from bot.domain.steering import Verb
from bot.domain.subject import Kind, Place
from tests.control.ci import BUG, script
from tests.control.examples import played


def test_a_command_that_a_push_to_the_fork_overtakes_is_not_said_to_have_run():
    game = played(kind=Kind.PULL, place=Place.FORK, can_run=True)
    game.say(Verb.RUN, "make generate")
    game.until(lambda: game.case.command)
    game.send(Failed(game.world.ci.now, game.take_task().turn, Fault.CROWDED, "Waiting."))
    game.world.push(script(test=BUG))

    (run,) = game.settle().commands
    assert not run.result.started and "new request" in run.result.problem
