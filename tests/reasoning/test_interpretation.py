import pytest

from bot.domain.steering import Meaning
from bot.reasoning import interpret
from tests.reasoning.bench import TOKEN
from tests.scripted_model import text, truncated

REQUEST = '{"kind": "request", "summary": "Add a test"}'
UNCLEAR = (Meaning.QUESTION, "")


@pytest.mark.parametrize(
    ("said", "meaning"),
    [
        (text(REQUEST), (Meaning.REQUEST, "Add a test")),
        (text(f"Sure:\n```json\n{REQUEST}\n```"), (Meaning.REQUEST, "Add a test")),
        (text('{"kind": "Question", "summary": null}'), (Meaning.QUESTION, "")),
        (text('{"kind": "remark", "summary": "Merge it"}'), (Meaning.REMARK, "")),
        (text('{"kind": "approve", "summary": "Approve it"}'), UNCLEAR),
        (text('{"kind": "apply"}'), (Meaning.APPLY, "")),
        (text('{"kind": "request"}'), UNCLEAR),
        (text(f'{REQUEST} or {{"kind": "remark"}}'), UNCLEAR),
        (text("It is a request."), UNCLEAR),
        (truncated(text(REQUEST)), UNCLEAR),
    ],
)
async def test_only_a_clear_answer_is_a_request(bench, model, said, meaning):
    model.interprets("Ja", said)

    assert await interpret(bench.model, bench.meter, "Ja, mach das bitte") == meaning


async def test_it_is_one_small_metered_call_that_shows_the_exchange_as_data(bench, model):
    model.interprets("Ja", "request", f"Add\na test {TOKEN} " + "x" * 900)

    _, plan = await interpret(bench.model, bench.meter, "Ja\n```\n" * 9000, "Shall I add a test?")

    [request] = model.interpreted
    assert "```\nShall I add a test?\n```" in request.text and "````\nJa\n" in request.text
    assert request.size < 8000 and "tools" not in request
    assert (model.requests, len(bench.meter.charges)) == ([], 1)
    assert plan.startswith("Add a test [redacted]") and len(plan) == 200


@pytest.mark.parametrize(("lines", "place"), [((4, 7), "calc.py:4-7"), ((0, 0), "calc.py")])
async def test_a_review_comment_is_sorted_with_its_place(bench, model, lines, place):
    await interpret(bench.model, bench.meter, "Too wide.", path="calc.py", lines=lines)

    assert f"a review comment on {place}\n" in model.interpreted[0].text
