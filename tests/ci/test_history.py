"""Whether a red job's commit passed in an earlier attempt."""

import asyncio
from unittest.mock import AsyncMock

import pytest

from bot.ci.history import earlier_passes
from bot.domain.facts import Check, State
from bot.github.records import CheckRun
from tests.ci.test_run_rules import run


@pytest.mark.parametrize(
    ("attempts", "passed"),
    [
        ([["success"], ["failure"]], True),
        ([["success", "success"], ["success", "failure"]], True),
        ([["success", "failure"], ["success", "failure"]], False),
        ([["success", "cancelled"], ["success", "failure"]], False),
    ],
)
def test_a_name_passed_before_only_if_all_its_legs_did_in_one_attempt(attempts, passed):
    access = AsyncMock()
    access.workflows.return_value = []
    access.github.runs_on.return_value = [run(1, name="CI", run_attempt=len(attempts))]
    access.github.jobs_of_every_attempt.return_value = [
        CheckRun(id=10 * n + leg, name="test", status="completed", conclusion=end)
        for n, ends in enumerate(attempts, 1)
        for leg, end in enumerate(ends)
    ]
    red = [Check("CI / test", State.FAILED, run_id=1)]
    assert bool(asyncio.run(earlier_passes(access, "a", red))) == passed
