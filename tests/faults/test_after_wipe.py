"""What the pure controller makes of a case that comes back from its marker."""

from dataclasses import replace

from bot.control import after_wipe
from bot.domain.command import CommandResult
from bot.domain.effects import Acknowledge, Announce, News, RunCommand
from bot.domain.steering import Verb
from tests.control.examples import THE_FIX, played
from tests.control.world import Idea


def owed(game, kind):
    effects = after_wipe.owed(game.case, game.case.updated_at)
    return [effect for effect in effects if isinstance(effect, kind)]


def test_a_command_that_was_never_sent_is_sent_once_and_counted_once():
    game = played(THE_FIX, can_run=True, command_gives=dict)
    game.say(Verb.RUN, "make generate")
    game.until(lambda: game.case.command)
    lost, run, counted = game.take_task(), game.case.command.id, game.case.ci_runs
    game.case = replace(game.case, busy=False, facts=None)
    game.world.commands[run] = CommandResult(run, started=False, finished=False, is_sent=False)

    assert game.settle().ci_runs == counted
    assert [task.turn > lost.turn for task in game.effects(RunCommand)] == [False, True]
    assert owed(game, Announce) == game.effects(Announce)[-1:]
    assert owed(game, Announce)[0].news is News.KEPT


def test_a_request_on_a_line_is_still_owed_its_result():
    game = played(THE_FIX, Idea("renamed"))
    request = game.reply(Verb.GUIDE, "Rename this.")
    game.send(replace(request, reply=replace(request.reply, path="src/app.py")))
    assert not owed(game, Acknowledge)

    game.settle()
    assert owed(game, Acknowledge) == game.effects(Acknowledge) != []
