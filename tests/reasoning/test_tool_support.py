"""When a model is asked without tools, and how that is made known."""

import pytest

from bot.domain.errors import ModelError
from bot.reasoning import answer
from bot.reasoning.providers import tool_support
from tests.reasoning.bench import FIXED, THE_FIX, contents
from tests.reasoning.test_plain import DIVIDE, block
from tests.scripted_model import http_error, text

NO_TOOLS = http_error(400, "This model does not support tools.")


def offered(model):
    return ["tools" in request for request in model.requests]


async def test_a_fall_back_is_logged_and_noted_on_every_idea(bench, model, caplog):
    model.answers(NO_TOOLS, block(DIVIDE), block(DIVIDE))

    for _ in range(2):
        [note] = (await bench.propose()).notes
        assert "without tools" in note and "does not support tools" in note

    assert offered(model) == [True, False, False]
    assert "without tools for 15 minutes" in caplog.text


async def test_a_fall_back_expires(bench, model, monkeypatch):
    monkeypatch.setattr(tool_support, "PAUSE_SECONDS", 0)
    model.answers(NO_TOOLS, block(DIVIDE), THE_FIX)

    await bench.propose()

    assert (await bench.propose()).notes == ()
    assert offered(model) == [True, False, True]


@pytest.mark.parametrize("first", [[], [NO_TOOLS]])
async def test_answers_to_questions_do_not_count_against_tools(bench, model, first):
    model.answers(*[*first, text("It multiplies.")] * 3, THE_FIX)

    for _ in range(3):
        await answer(bench.model, bench.meter, bench.workspace, bench.case(), "Why?")

    assert contents(await bench.propose()) == {"calc.py": FIXED}
    assert offered(model)[-1]


async def test_the_setting_can_switch_tools_off(bench, model):
    bench.configure(model_tools="off")
    model.answers(block(DIVIDE))

    assert "CHRONOS_MODEL_TOOLS" in (await bench.propose()).notes[0]
    assert offered(model) == [False]


async def test_the_setting_can_insist_on_tools(bench, model):
    bench.configure(model_tools="on", model="tiny-135m")
    model.answers(text("Hm."), THE_FIX, NO_TOOLS)

    assert contents(await bench.propose()) == {"calc.py": FIXED}
    with pytest.raises(ModelError, match="does not support tools"):
        await bench.propose()
    assert offered(model) == [True] * 3
