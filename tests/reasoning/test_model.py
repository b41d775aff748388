import socket

import pytest

from bot.domain.errors import BudgetSpent, ModelError
from tests.reasoning.bench import FIXED, THE_FIX, contents
from tests.reasoning.test_dialogue import large_project
from tests.scripted_model import Answer, Gate, call, http_error

AT_ONCE = {"Retry-After": "0"}


@pytest.mark.parametrize(
    "hiccup",
    [
        http_error(429, "Rate limit reached."),
        http_error(429, "Too many tokens, please wait."),
        http_error(503, "Loading model"),
        http_error(500, "error parsing tool call: raw='unknown model'"),
        http_error(400, "Failed to call a function.", "tool_use_failed"),
        Answer(body={"error": {"message": "Upstream failed", "code": 502}}, headers=AT_ONCE),
        Answer(body="<html>Bad gateway</html>", headers=AT_ONCE),
    ],
)
async def test_a_passing_error_is_retried_and_every_send_is_charged(bench, model, hiccup):
    model.answers(hiccup, THE_FIX)

    assert contents(await bench.propose()) == {"calc.py": FIXED}
    assert len(bench.meter.charges) == 2
    assert model.requests[0] == model.requests[1]
    assert 0 < bench.meter.tokens - model.requests[1].size // 4 < 200


@pytest.mark.parametrize(
    ("error", "told", "sends"),
    [
        (http_error(429, "Check your plan.", "insufficient_quota"), "quota is used up", 1),
        (http_error(401, "Wrong key: hunter2hunter2"), r"key: \[redacted\].*OPENAI_API_KEY", 1),
        (http_error(404, "No such model."), "CHRONOS_MODEL", 1),
        (Answer(body={"error": {"message": "No credit", "code": 402}}), "402: No credit", 1),
        (http_error(500, "Broken."), "500: Broken", 5),
        (Answer(body="<html>Welcome</html>", headers=AT_ONCE), "with no completion: <html>", 5),
    ],
)
async def test_a_lasting_error_names_its_cause(bench, model, error, told, sends):
    bench.configure(openai_api_key="hunter2hunter2")
    model.always(error)

    with pytest.raises(ModelError, match=told):
        await bench.propose()

    assert (len(model.requests), bench.meter.tokens) == (sends, 0)


async def test_a_server_that_is_down_costs_no_tokens(bench, monkeypatch):
    monkeypatch.setattr("bot.reasoning.providers.model._BACKOFF", lambda _: 0)
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        bench.configure(openai_base_url=f"http://127.0.0.1:{deaf.getsockname()[1]}/v1")
        with pytest.raises(ModelError, match=r"could not be reached.*OPENAI_BASE_URL"):
            await bench.propose()

    assert (len(bench.meter.charges), bench.meter.tokens) == (3, 0)


async def test_a_silent_server_is_given_up_on(bench, model):
    bench.configure(model_timeout=0.05)
    model.always(Gate(THE_FIX))

    with pytest.raises(ModelError, match="CHRONOS_MODEL_TIMEOUT"):
        await bench.propose()

    assert len(bench.meter.charges) == 3  # once with tools, and twice without


async def test_nothing_is_sent_once_the_budget_is_spent(bench, model):
    bench.meter.most_calls = 2
    model.always(call("search", text="divide"))

    with pytest.raises(BudgetSpent):
        await bench.propose()

    assert len(model.requests) == 2


async def test_a_server_that_reports_no_usage_is_charged_by_estimate(bench, model):
    model.reports_usage = False
    model.answers(THE_FIX)

    await bench.propose()

    assert bench.meter.tokens == pytest.approx(model.requests[0].size / 4, rel=0.2)


async def test_an_older_server_gets_max_tokens_from_then_on(bench, model):
    model.answers(http_error(400, "Unrecognized argument: max_completion_tokens"), THE_FIX, THE_FIX)

    await bench.propose()
    await bench.propose()

    assert ["max_tokens" in request for request in model.requests] == [False, True, True]
    assert "max_completion_tokens" not in model.requests[-1]


@pytest.mark.parametrize(
    "overflow",
    [
        http_error(400, "The request exceeds the available context size."),
        http_error(429, "Request too large for the limit on tokens per minute."),
    ],
)
async def test_a_request_shrinks_until_it_fits(bench, model, overflow):
    model.always(lambda request: overflow if request.size > 17_000 else THE_FIX)

    idea = await bench.propose(diagnosis=large_project(bench))

    assert list(contents(idea)) == ["calc.py"]
    assert {"tools" in request for request in model.requests} == {True}


async def test_a_model_that_can_hold_nothing_ends_in_an_error(bench, model):
    model.always(http_error(400, "Too long.", "context_length_exceeded"))

    with pytest.raises(ModelError, match="Too long"):
        await bench.propose()

    assert "tools" not in model.requests[-1]
