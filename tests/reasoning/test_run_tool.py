"""The `run` tool's part in a dialogue. The sandbox that runs commands is tested in tests/local."""

import pytest

from bot.domain.command import Asker, CommandResult, CommandRun, Fixer
from bot.reasoning import Ran
from bot.reasoning.run_tool import MOST_RUNS
from sandbox.repository import Change
from tests.reasoning.bench import FIXED, TEST, THE_FIX, TOKEN, contents
from tests.scripted_model import Answer, call, edit, patch

FORMATTED = TEST.replace("(6, 3)", "(6,3)").encode()
FORMATS = Ran(0, "1 file reformatted", (Change("tests/test_calc.py", TEST.encode(), FORMATTED),))
FIXING = edit("calc.py", "a * b", "a / b")


class Recorder(list):
    def __init__(self, ran):
        self.ran = ran

    async def __call__(self, command, changes):
        self.append((command, {change.path: change.after for change in changes}))
        return self.ran


def keeping(number, *edits):
    return call("submit", **patch(*edits).calls[0][1], keep_run=number)


async def test_it_is_offered_only_where_the_model_may_run(bench, model):
    runner = Recorder(FORMATS)
    model.answers(call("run", command="ls"), THE_FIX)

    await bench.propose(run=runner)

    assert "run" not in [tool["function"]["name"] for tool in model.requests[0]["tools"]]
    assert runner == [] and "no tool `run`" in model.requests[1].texts[-1]


async def test_a_run_sees_the_kept_code_and_its_edits_and_its_changes_are_dropped(bench, model):
    base, runner = bench.workspace.sha, Recorder(FORMATS)
    bench.commit({"kept.py": "x = 1\n"})
    model.answers(call("run", command="fmt", edits=[edit("calc.py", "a * b", "a - b")]), THE_FIX)

    idea = await bench.propose(run=runner, may_run=True, base=base)

    assert runner == [("fmt", {"calc.py": FIXED.replace(b"/", b"-"), "kept.py": b"x = 1\n"})]
    assert "exit code 0\n```\n1 file reformatted" in model.requests[1].texts[-1]
    assert contents(idea) == {"calc.py": FIXED}


async def test_what_a_run_changed_can_be_submitted_and_is_then_reviewed(bench, model):
    reviewed = []
    more = edit("tests/test_calc.py", "(6,3)", "(8,4)")
    model.answers(call("run", command="fmt", edits=[FIXING]), keeping(2), keeping(1, more))

    idea = await bench.propose(run=Recorder(FORMATS), may_run=True, review=reviewed.append)

    assert "no such run" in model.requests[2].texts[-1]
    assert contents(idea) == {
        "calc.py": FIXED,
        "tests/test_calc.py": FORMATTED.replace(b"6,3", b"8,4"),
    }
    assert reviewed == [idea]


async def test_runs_are_bounded_in_count_and_output(bench, model):
    runner = Recorder(Ran(1, f"start {TOKEN}\n" + "noise\n" * 100_000 + "1 failed"))
    model.answers(Answer(calls=tuple(("run", {"command": f"t {n}"}) for n in range(9))), THE_FIX)

    await bench.propose(run=runner, may_run=True)

    first, *_, last = model.requests[1].texts[-9:]
    assert len(runner) == MOST_RUNS and "Not run" in last
    assert len(first) < 9000 and "start [redacted]" in first and "1 failed" in first


async def test_a_run_that_did_not_finish_cannot_be_kept(bench, model):
    runner = Recorder(Ran(-9, "", FORMATS.changes, problem="It timed out."))
    model.answers(call("run", command="fmt"), keeping(1), THE_FIX)

    assert contents(await bench.propose(run=runner, may_run=True)) == {"calc.py": FIXED}
    assert "It timed out." in model.requests[1].texts[-1]


async def test_as_the_app_a_run_ends_the_turn_and_the_next_sees_its_result(bench, model):
    model.answers(*[call("run", command="pip show attrs")] * 2, THE_FIX)

    idea = await bench.propose(may_run=True)
    result = CommandResult("r", exit_code=3, output="Version: 26.1")
    done = CommandRun("r", Fixer(idea.command), Asker.MODEL, bench.workspace.sha, 0, result=result)
    later = await bench.propose(may_run=True, commands=(done,))

    assert (idea.command, idea.changes) == ("pip show attrs", ())
    assert "pip show attrs\n```\nIt exited with 3.\n```\nVersion: 26.1" in model.requests[1].text
    assert "asked again" in model.requests[2].texts[-1]
    assert contents(later) == {"calc.py": FIXED}


@pytest.mark.parametrize("command", [" ", "x" * 5000, "a\0b", f"echo {TOKEN}"])
async def test_a_command_that_cannot_be_run_goes_back(bench, model, command):
    model.answers(call("run", command=command), THE_FIX)

    assert contents(await bench.propose(may_run=True)) == {"calc.py": FIXED}
