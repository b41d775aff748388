"""From red to a green draft on each model API, against a server that is as strict as a real one."""

import pytest

from bot.domain.case import Outcome
from tests.scenarios.calculator import DIVIDE, FILES, breaks_division, the_fix
from tests.scenarios.world import status_of
from tests.scripted_model import call, http_error, text


@pytest.mark.parametrize("api", ["responses", "anthropic"])
def test_the_default_model_reads_a_file_and_then_mends_it(world, api):
    world.model.hosted = True
    world.start(model_api=api, anthropic_base_url=world.model.url)
    repo = world.repo()
    world.model.answers(call("read", path=DIVIDE), the_fix)
    repo.push("main", breaks_division)
    world.settle()

    assert world.case.outcome is Outcome.FIXED
    assert repo.read(repo.drafts[0].head_sha, DIVIDE) == FILES[DIVIDE]
    assert [request.api for request in world.model.requests] == [api, api]
    assert world.model.rejections == []


def test_the_case_says_that_the_model_was_asked_without_tools(world):
    repo = world.repo()
    world.model.answers(
        http_error(400, "This model does not support tools."),
        text("It rounds down.\n```python\ndef divide(a, b):\n    return a / b\n```"),
    )
    pull = repo.open_pull("rounding", breaks_division)
    world.settle()

    assert world.case.outcome is Outcome.FIXED
    assert "asked without tools" in status_of(pull)
