"""The same dialogue on each API, and what is particular to one."""

import json

import pytest

from bot.domain.errors import ModelError
from bot.domain.settings import Settings
from bot.reasoning import answer
from bot.reasoning.model_check import check_model
from bot.reasoning.providers.cut_prompts import was_cut
from bot.reasoning.providers.turns import Prompt, Request
from tests.model_apis import APIS, Rejected, check_types
from tests.reasoning.bench import FIXED, THE_FIX, contents
from tests.reasoning.test_dialogue import large_project
from tests.scripted_model import HOSTED_MODELS, Answer, call, http_error, text, truncated

MODELS = {"chat": "gpt-6-luna", "responses": "gpt-6.2-sol", "anthropic": "claude-opus-5-6"}
READ = call("read", path="calc.py")
pytestmark = pytest.mark.slow


@pytest.fixture(params=MODELS)
def api(request, bench, model):
    model.hosted = True
    bench.configure(model_api=request.param, model=MODELS[request.param], model_effort="high")
    yield request.param
    assert model.rejections == []


def said(message, usage=None):
    return Answer(body={"choices": [{"message": message}], "usage": usage})


@pytest.mark.parametrize(
    ("given", "api", "name"),
    [
        ({"openai_api_key": "k"}, "responses", "gpt-6.2-sol"),
        ({"openai_base_url": "https://api.openai.com/v1/"}, "responses", "gpt-6.2-sol"),
        ({"openai_base_url": "http://localhost:11434/v1", "model": "q"}, "chat", "q"),
        ({"anthropic_api_key": "k"}, "anthropic", "claude-opus-5-6"),
        ({"anthropic_api_key": "k", "openai_api_key": "k"}, "responses", "gpt-6.2-sol"),
        ({"anthropic_api_key": "k", "model_api": "Anthropic"}, "anthropic", "claude-opus-5-6"),
    ],
)
def test_the_keys_choose_the_api_and_its_default_model(given, api, name):
    unset = {
        f"{maker}_{n}": "" for maker in ("openai", "anthropic") for n in ("api_key", "base_url")
    }
    settings = Settings(**unset | given)

    assert (settings.model_api, settings.model, settings.has_model) == (api, name, True)


async def test_a_model_reads_slips_and_then_submits(bench, model, api):
    looks = Answer("Let me look.", calls=(*READ.calls, ("search", {"text": "math"})))
    slips = Answer(calls=(("submit", '{"edits": ['),)), text(""), truncated(THE_FIX)
    model.answers(looks, *slips, THE_FIX)

    idea = await bench.propose(may_run=True)

    assert (contents(idea), idea.notes) == ({"calc.py": FIXED}, ())
    assert {request.api for request in model.requests} == {api}
    assert "calc.py:1-12 of 12 lines" in model.requests[-1].text
    assert '"high"' in json.dumps(model.requests[0])
    assert api == "anthropic" or model.requests[0]["store"] is False
    read = sum(request.size // 4 for request in model.requests)
    assert read < bench.meter.tokens < read + 500


async def test_an_overflow_in_mid_dialogue_keeps_what_was_read(bench, model, api):
    model.answers(READ, http_error(400, "prompt is too long: 9000 tokens > 8000 maximum"), THE_FIX)

    idea = await bench.propose(diagnosis=large_project(bench))

    assert (list(contents(idea)), idea.notes) == (["calc.py"], ())
    assert model.requests[2].size < model.requests[1].size * 0.7
    assert "calc.py:1-" in model.requests[2].text


async def test_a_model_without_tools_can_correct_itself(bench, model, api):
    bench.configure(model_api=api, model=MODELS[api], model_tools="off")
    model.answers(text("Hm."), text("```\ndef divide(a, b):\n    return a / b\n```"))

    assert b"a / b" in contents(await bench.propose())["calc.py"]


async def test_an_unknown_model_gets_the_setting_and_the_models_on_offer(bench, model, api):
    bench.configure(model_api=api, model="gpt-5")

    with pytest.raises(ModelError, match="CHRONOS_MODEL, which is `gpt-5`") as raised:
        await bench.propose()

    assert all(f"`{name}`" in str(raised.value) for name in HOSTED_MODELS)
    assert bench.meter.tokens == 0


async def test_doctor_holds_a_two_turn_tool_exchange(bench, model, api):
    model.answers(READ, lambda request: text(request.texts[-1].split()[-1]))

    check = await check_model(bench.settings)

    assert check.uses_tools and f"on the {api} API" in check.text


@pytest.mark.parametrize(
    ("answers", "told"),
    [
        ([text("ok")], "called no tool"),
        ([READ, text("Done.")], "did not repeat"),
        ([http_error(400, "This model does not support tools.")], "does not support tools"),
    ],
)
async def test_doctor_says_when_a_model_answers_but_cannot_use_tools(bench, model, answers, told):
    model.answers(*answers, text("ok"))

    check = await check_model(bench.settings)

    assert not check.uses_tools and told in check.text


@pytest.mark.parametrize(
    ("path", "request_body"),
    [
        ("/v1/chat/completions", {"messages": [{"role": "tool", "content": "no id"}]}),
        ("/v1/responses", {"input": "x", "tools": [{"type": "function", "function": {}}]}),
        ("/v1/messages", {"messages": [], "max_tokens": 1, "store": False}),
    ],
)
def test_the_scripted_server_rejects_what_the_sdks_types_do_not_allow(path, request_body):
    with pytest.raises(Rejected):
        check_types(APIS[path], {"model": "m"} | request_body)


async def test_a_chat_server_that_asks_for_responses_gets_it_from_then_on(bench, model):
    model.hosted = True
    bench.configure(model="gpt-6.2-sol")
    model.answers(READ, THE_FIX, THE_FIX)

    ideas = [await bench.propose(), await bench.propose()]

    assert [(contents(idea), idea.notes) for idea in ideas] == [({"calc.py": FIXED}, ())] * 2
    assert [request.api for request in model.requests] == ["responses"] * 3
    assert len(model.rejections) == 1


async def test_anthropic_is_asked_to_cache_the_case_and_the_dialogue(bench, model):
    bench.configure(model_api="anthropic")
    model.answers(READ, THE_FIX)

    await bench.propose()

    blocks = [block for message in model.requests[1]["messages"] for block in message["content"]]
    assert [block for block in blocks if "cache_control" in block] == [blocks[0], blocks[-1]]
    assert "# Code" in blocks[0]["text"] and "# Task" not in blocks[0]["text"]


async def test_a_chat_model_gets_its_own_fields_back_unredacted(bench, model):
    sealed = "ghp_" + "z9Y8" * 9
    signed = {"extra_content": {"google": {"thought_signature": sealed}}}
    reads = {"id": "c", "index": 0, "function": {"name": "read", "arguments": {"path": "calc.py"}}}
    model.answers(said({"reasoning_content": sealed, "tool_calls": [reads | signed]}), THE_FIX)

    await bench.propose()

    turn = model.requests[1]["messages"][2]
    assert turn["reasoning_content"] == sealed
    assert turn["tool_calls"][0].keys() == {"id", "type", "function", "extra_content"}
    assert turn["tool_calls"][0]["extra_content"] == signed["extra_content"]


@pytest.mark.parametrize(
    ("api_name", "field", "complaint"),
    [
        ("chat", "store", 'Invalid JSON payload received. Unknown name "store".'),
        ("responses", "include", "Encrypted content is not supported. Param: include"),
    ],
)
async def test_a_field_that_a_server_rejects_is_left_out(bench, model, api_name, field, complaint):
    bench.configure(model_api=api_name)
    model.answers(http_error(400, complaint), THE_FIX)

    assert contents(await bench.propose()) == {"calc.py": FIXED}
    assert [field in request for request in model.requests] == [True, False]


async def test_an_effort_that_the_model_rejects_names_the_setting(bench, model):
    bench.configure(model_effort="max")
    model.always(http_error(400, "Unsupported value: 'reasoning_effort' does not support 'max'."))

    with pytest.raises(ModelError, match="CHRONOS_MODEL_EFFORT"):
        await bench.propose()


async def test_a_spent_reply_limit_that_comes_as_a_400_gets_more_room(bench, model):
    spent = http_error(
        400,
        "Could not finish the message because max_tokens or model output limit was reached. "
        "Please try again with higher max_tokens.",
    )
    model.answers(spent, THE_FIX, spent, text("It multiplies."))

    assert contents(await bench.propose()) == {"calc.py": FIXED}
    assert await answer(bench.model, bench.meter, bench.workspace, bench.case(), "Why?")

    limits = [request["max_completion_tokens"] for request in model.requests]
    assert limits == [limits[0], 2 * limits[0]] * 2
    assert bench.meter.tokens > 2 * limits[0]


async def test_a_server_that_cuts_the_prompt_in_silence_is_reported(bench, model, caplog):
    bench.commit({"long.py": "".join(f"total_{n} = price({n}) + tax({n})\n" for n in range(900))})
    [(name, arguments)] = THE_FIX.calls
    submits = {"tool_calls": [{"function": {"name": name, "arguments": arguments}}]}
    read = call("read", path="long.py", start=1, end=900)
    model.answers(read, THE_FIX, read, said(submits, {"prompt_tokens": 4096}))

    whole, cut = await bench.propose(), await bench.propose()

    assert whole.notes == () and "OLLAMA_CONTEXT_LENGTH" in cut.notes[0]
    assert "read 4096 tokens" in caplog.text


@pytest.mark.parametrize(
    ("estimate", "counted", "cut"),
    [
        (5000, 4096, True),
        (5000, 2050, True),
        (5000, 2700, True),
        (5000, 3900, False),
        (4200, 4096, False),
        (5000, 0, False),
    ],
)
def test_a_cut_prompt_is_told_from_a_thrifty_tokenizer(estimate, counted, cut):
    request = Request([Prompt("        total = a + b\n" * 1000)], 100)

    assert was_cut(request, estimate, counted) is cut


async def test_a_server_that_ignores_the_reply_limit_gets_its_older_name(bench, model):
    bench.configure(model_tools="off")
    model.always(said({"content": "Hm."}, {"prompt_tokens": 200, "completion_tokens": 5000}))

    await bench.propose()

    assert ["max_tokens" in request for request in model.requests] == [False, True]
