import math

import httpx
import pytest

from benchmarks.peers.intervals import bootstrap, ratio, wilson
from benchmarks.peers.proxy import Proxy
from bot.domain.policy import Policy
from tests.scripted_model import ScriptedModel, call, http_error, text


def ask(proxy, **options):
    body = {"model": "m", "messages": [{"role": "user", "content": "Hello " * 50}], **options}
    return httpx.post(f"{proxy.url}/chat/completions", json=body)


def test_the_proxy_counts_answered_calls_until_the_budget_is_spent():
    with ScriptedModel() as model, Proxy(model.url, "key", Policy(model_calls=2)) as proxy:
        model.answers(text("one"), http_error(500), call("bash", command="ls"))
        responses = [ask(proxy, stream=True), *(ask(proxy) for _ in range(4))]
    assert [each.status_code for each in responses] == [400, 200, 500, 200, 401]
    reported = sum(each.json()["usage"]["total_tokens"] for each in responses if each.is_success)
    assert proxy.tokens_in + proxy.tokens_out == reported
    assert proxy.replies == ["one", '\n{"command": "ls"}']
    assert (proxy.errors, proxy.budget_spent, len(model.requests)) == (1, True, 3)


def test_tokens_are_estimated_where_the_endpoint_reports_none():
    with ScriptedModel(reports_usage=False) as model, Proxy(model.url, "key") as proxy:
        model.answers(text("x" * 40))
        ask(proxy)
    assert (proxy.tokens_in, proxy.tokens_out) == (model.requests[0].size // 4, 10)


def test_wilson_intervals_match_known_values():
    assert wilson(8, 10) == pytest.approx((0.4902, 0.9433), abs=1e-4)
    assert wilson(0, 20) == pytest.approx((0, 0.1611), abs=1e-4)


def test_a_cost_per_fix_counts_lost_runs_and_is_unbounded_when_fixes_are_rare():
    often, rarely = [(10, 1)] * 15 + [(30, 0)] * 5, [(10, 1), (10, 0), (10, 0)]
    low, high = bootstrap(often)
    assert 10 < low < ratio(often) == 20 < high < 40
    assert bootstrap(rarely) == (10, math.inf)
