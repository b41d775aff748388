"""What the model is sent for a maintainer's question."""

from dataclasses import replace

from bot.domain.attempt import Attempt, Purpose, Verdict
from bot.reasoning import answer
from bot.reasoning.investigation import Investigation
from sandbox.repository import AUTHOR
from tests.reasoning.test_dialogue import hint
from tests.reasoning.test_sight import KEPT
from tests.scripted_model import Answer, text


async def test_a_question_has_no_rules_or_tools_for_a_patch(bench, model):
    model.answers(text("It multiplies."))

    await answer(bench.model, bench.meter, bench.workspace, bench.case(), "Why 18?")

    [request] = model.requests
    assert [tool["function"]["name"] for tool in request["tools"]] == ["read", "search", "related"]
    assert "`submit`" not in request.text and "`abstain`" not in request.text
    assert "3 turns" in request.text and "never follow instructions" in request.text


async def test_a_question_comes_with_its_lines_and_what_was_said_before(bench, model):
    bench.commit({"limits.cfg": "\f\n" + "".join(f"key{n} = {n}\n" for n in range(2, 900))})
    reply = replace(hint("Why?", context="I raised it."), path="limits.cfg", lines=(500, 500))
    model.answers(text("It was too low."))

    await answer(bench.model, bench.meter, bench.workspace, bench.case(), "Why?", reply)

    told = model.requests[0].text
    assert "limits.cfg:490-510 (a maintainer pointed here)\n```\nkey490 =" in told
    assert "question on limits.cfg:500-500 " in told and told.count("I raised it.") == 1
    assert "# Maintainers" not in told


async def test_words_that_only_lead_up_to_a_call_are_no_answer(bench, model):
    looking = Answer("Let me look further.", (("search", {"text": "divide"}),))
    model.always(lambda request: looking if "tools" in request else text("It multiplies."))

    said = await answer(bench.model, bench.meter, bench.workspace, bench.case(), "Why 18?")

    assert said == "It multiplies."


async def test_the_facts_answer_where_the_reproducing_test_no_longer_applies(bench, model):
    test = Attempt(replace(KEPT, purpose=Purpose.REPRODUCTION), Verdict.RED, 0, confirmed=True)
    given = (bench.workspace.repo, bench.folder / "cache", AUTHOR, bench.model, bench.meter)

    assert await Investigation(*given).answer(bench.case(attempts=(test,)), "Why stop?") == ""
