"""Odd JSON in a submission, and the lint's objections within the dialogue."""

import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from bot.reasoning.idea import Unusable
from bot.reasoning.prompt import ROUNDS
from bot.reasoning.submission import Submission, parse_arguments
from tests.reasoning.bench import FIXED, THE_FIX, contents
from tests.scripted_model import call, edit, patch

RIGHT = json.loads(json.dumps(THE_FIX.calls[0][1]))
CHEAT = patch(edit("tests/test_calc.py", "== 2", "> 0"))


def objects_to_test_edits(idea):
    weakens = "tests/test_calc.py" in contents(idea) and not idea.reason
    return "It weakens `test_divide`." if weakens else ""


@pytest.mark.parametrize("field", ["edits", "hypotheses"])
@pytest.mark.parametrize(
    "shape",
    [json.dumps, lambda x: x[0], lambda x: json.dumps(x[0]), lambda x: list(map(json.dumps, x))],
)
def test_a_list_that_is_encoded_twice_or_is_one_object_is_understood(field, shape):
    odd = json.dumps(RIGHT | {field: shape(RIGHT[field])})

    assert parse_arguments(Submission, odd) == parse_arguments(Submission, json.dumps(RIGHT))
    assert parse_arguments(Submission, json.dumps(odd)) == parse_arguments(Submission, odd)


@settings(max_examples=100, derandomize=True, deadline=None, database=None)
@given(st.text() | st.sampled_from(['{"a": null}', "[1]", '"x"', "null", "12"]))
def test_an_edits_own_text_is_never_decoded(replacement):
    edits = json.dumps([edit("a.json", "x", replacement)]).replace("\\n", "\n")
    if "\\" not in replacement:
        parsed = parse_arguments(Submission, json.dumps(RIGHT | {"edits": edits}))
        assert parsed.edits[0].replace == replacement


@pytest.mark.parametrize(
    "edits", ["change a * b to a / b", "[" * 5000, 7, '[{"path": "a", "replace": "\\ud800"}]']
)
def test_edits_that_mean_nothing_go_back(edits):
    with pytest.raises(Unusable, match="malformed"):
        parse_arguments(Submission, json.dumps(RIGHT | {"edits": edits}))


async def test_an_objection_is_answered_with_all_that_was_read(bench, model):
    model.answers(call("read", path="calc.py"), CHEAT, THE_FIX)

    idea = await bench.propose(review=objects_to_test_edits)

    assert contents(idea) == {"calc.py": FIXED}
    assert "It weakens `test_divide`." in model.requests[2].texts[-1]
    assert "calc.py:1-12" in model.requests[2].text


async def test_the_model_can_answer_an_objection_with_a_reason(bench, model):
    model.answers(CHEAT, call("submit", **CHEAT.calls[0][1], reason="The value is random."))

    idea = await bench.propose(review=objects_to_test_edits)

    assert (list(contents(idea)), idea.reason) == (["tests/test_calc.py"], "The value is random.")


@pytest.mark.parametrize(("then", "requests"), [(CHEAT, 2), (call("search", text="x"), ROUNDS)])
async def test_a_patch_that_is_not_bettered_is_left_to_the_controller(bench, model, then, requests):
    model.answers(CHEAT)
    model.always(then)

    idea = await bench.propose(review=objects_to_test_edits)

    assert (list(contents(idea)), len(model.requests)) == (["tests/test_calc.py"], requests)
