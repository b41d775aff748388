from dataclasses import replace

from bot.domain.command import Asker, CommandRun, Fixer
from handlers.progress import Progress
from tests.explain.cases import BASE, CASES


def test_slow_work_gets_one_line_when_it_starts(capsys):
    asking = replace(CASES["investigating"], busy=True)
    run = CommandRun("r", Fixer("make fmt"), Asker.CHECK, BASE, 2)
    fixing = replace(asking, commands=(run,), reason="Running `make fmt`.")
    with Progress() as progress:
        for case in (asking, asking, fixing, fixing):
            progress.show(case)

    lines = [line for line in capsys.readouterr().err.splitlines() if line.startswith("…")]
    assert lines == ["… Looking for a fix.", "… Running `make fmt`."]
