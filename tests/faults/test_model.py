"""The model's server throttles, stalls, cuts replies short and runs out of context."""

from tests.faults.stories import ends_well
from tests.scenarios.calculator import breaks_division, the_fix, wrong_guess
from tests.scripted_model import Gate, call, http_error, truncated


def test_one_attempt_outlives_a_429_a_timeout_a_cut_reply_and_an_overflow(fleet):
    overflow = "This model's maximum context length is 8192 tokens."
    fleet.model.answers(
        http_error(429, "Rate limit reached.", "rate_limit_exceeded"),
        http_error(503),
        call("search", query="divide"),
        Gate(wrong_guess),
        truncated(wrong_guess),
        http_error(400, overflow, "context_length_exceeded"),
        the_fix,
    )
    fleet.listen(CHRONOS_MODEL_TIMEOUT=4)
    repo = fleet.repo()
    repo.push("main", breaks_division)

    ends_well(fleet, repo)
    assert fleet.model.unused == 0
    assert fleet.cases[0].spend.calls == len(fleet.model.requests)
